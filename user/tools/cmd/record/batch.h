/* SPDX-License-Identifier: MIT */
/* Events on their way to a file. */
#ifndef CMD_RECORD_BATCH_H
#define CMD_RECORD_BATCH_H

#include <stdlib.h>

#include "format/perfetto.h"

#define BATCH_EVENTS 512

struct batch {
	struct batch *next;
	size_t count;
	struct trace_event events[BATCH_EVENTS];
};

/* A zeroed one is empty. */
struct batch_queue {
	struct batch *first;
	struct batch *last;
	size_t count;
};

static inline void batch_queue_push(struct batch_queue *queue, struct batch *batch)
{
	batch->next = NULL;
	*(queue->first ? &queue->last->next : &queue->first) = batch;
	queue->last = batch;
	queue->count++;
}

/* NULL if there is none. */
static inline struct batch *batch_queue_pop(struct batch_queue *queue)
{
	struct batch *batch = queue->first;

	if (batch) {
		queue->first = batch->next;
		queue->count--;
	}
	return batch;
}

static inline void batch_queue_free(struct batch_queue *queue)
{
	while (queue->first)
		free(batch_queue_pop(queue));
}

/* Among the first @count events. */
static inline size_t batch_jobs(const struct batch *batch, size_t count)
{
	size_t jobs = 0;

	for (size_t i = 0; i < count; i++)
		jobs += batch->events[i].kind == EVENT_JOB;
	return jobs;
}

#endif

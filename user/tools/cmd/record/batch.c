// SPDX-License-Identifier: MIT
#include "cmd/record/event_buffer.h"

void batch_queue_push(struct batch_queue *queue, struct batch *batch)
{
	batch->next = NULL;
	*(queue->first ? &queue->last->next : &queue->first) = batch;
	queue->last = batch;
	queue->count++;
}

struct batch *batch_queue_pop(struct batch_queue *queue)
{
	struct batch *batch = queue->first;

	if (batch) {
		queue->first = batch->next;
		queue->count--;
	}
	return batch;
}

void batch_queue_free(struct batch_queue *queue)
{
	while (queue->first)
		free(batch_queue_pop(queue));
}

size_t batch_jobs(const struct batch *batch, size_t count)
{
	size_t jobs = 0;

	for (size_t i = 0; i < count; i++)
		jobs += batch->events[i].kind == EVENT_JOB;
	return jobs;
}

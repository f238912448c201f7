/* SPDX-License-Identifier: MIT */
/*
 * How trace events get to a file. An event buffer collects them in batches. It either passes those
 * to a writer, or keeps the most recent ones for the flight recorder. A writer is a thread that
 * encodes and writes one trace, so that a slow disk delays nothing else.
 */
#ifndef CMD_RECORD_EVENT_BUFFER_H
#define CMD_RECORD_EVENT_BUFFER_H

#include "common/message.h"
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

/* The queue must not be empty. */
static inline struct batch *batch_queue_pop(struct batch_queue *queue)
{
	struct batch *batch = queue->first;

	queue->first = batch->next;
	queue->count--;
	return batch;
}

struct writer_settings {
	const char *path; /* must last until the program ends */
	uint64_t start_ns;
	bool replace;	     /* an existing file of that name */
	bool publish_at_end; /* rather than at writer_commit() */
};

enum writer_stage {
	WRITER_OPENING,
	WRITER_WRITING,
	WRITER_DONE, /* after writer_end(), or after an error */
};

struct writer_status {
	enum writer_stage stage;
	int err;
	const char *name; /* of the file; NULL until it is published */
	uint64_t jobs;	  /* in the file */
	uint64_t bytes;
};

struct writer;

int writer_start(const struct writer_settings *settings, struct writer **started);
/* Discards what is not yet written, and never waits for the disk. Accepts NULL. */
void writer_free(struct writer *writer);
/* Takes ownership of @batch, unless @max_batches are waiting already. */
bool writer_push(struct writer *writer, struct batch *batch, size_t max_batches);
/* Gives the file its final name. If this is never called, the file is removed. */
void writer_commit(struct writer *writer);
/* No more batches will come. */
void writer_end(struct writer *writer);
/* Waits for @stage until the monotonic @deadline_ns, which may be 0. */
struct writer_status writer_wait(struct writer *writer, enum writer_stage stage,
				 uint64_t deadline_ns);

struct event_buffer {
	struct writer *writer; /* borrowed; NULL to keep the batches in `history` */
	size_t max_batches;    /* in `history`, or waiting for the writer */
	struct batch *open;
	struct batch_queue history;
	bool is_backed_up;	 /* the writer refused the latest batch */
	uint64_t overwritten_ns; /* events up to this time were removed to make room */
	uint64_t dropped_jobs;	 /* because the writer was too far behind */
};

void event_buffer_init(struct event_buffer *buffer, struct writer *writer, size_t max_batches);
void event_buffer_free(struct event_buffer *buffer);
/* Appends an event for the caller to fill in, before its next call of any function here. */
struct trace_event *event_buffer_add(struct event_buffer *buffer);
/* Appends a mark in the same way. @detail may be NULL. */
struct trace_event *event_buffer_mark(struct event_buffer *buffer, const struct trace_track *track,
				      uint64_t time_ns, const char *name, const char *detail);
/* Adds a mark about @job to its card's track. */
void event_buffer_mark_job(struct event_buffer *buffer, struct trace_event job, uint64_t time_ns,
			   const char *name);
/* Passes the open batch to the writer, if there is one. */
void event_buffer_flush(struct event_buffer *buffer);
void event_buffer_forget_before(struct event_buffer *buffer, uint64_t time_ns);
/* Adds the kept events from @time_ns on to @to. */
void event_buffer_copy_since(const struct event_buffer *buffer, uint64_t time_ns,
			     struct event_buffer *to);

#endif

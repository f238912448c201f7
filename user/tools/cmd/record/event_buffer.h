/* SPDX-License-Identifier: MIT */
/* Where events go: to a writer as they come, or into a memory of the recent past. */
#ifndef CMD_RECORD_EVENT_BUFFER_H
#define CMD_RECORD_EVENT_BUFFER_H

#include "cmd/record/writer.h"

/* Zero it, then set either `writer` or `most_batches`. */
struct event_buffer {
	struct writer *writer; /* borrowed */
	size_t most_batches;
	bool urgent; /* the writer is to take batches whatever its backlog */

	struct batch *open;
	bool refused; /* the writer would not take the latest batch */
	struct batch_queue past;
	uint64_t crowded_out_ns; /* the latest time that `past` has forgotten for want of room */
	uint64_t dropped_jobs;	 /* for which there was no room on the way to the writer */
};

void event_buffer_free(struct event_buffer *journal);

void event_buffer_add(struct event_buffer *journal, const struct trace_event *event);
/* Hands the writer, if there is one, what has been added so far. */
void event_buffer_flush(struct event_buffer *journal);

void event_buffer_forget_before(struct event_buffer *journal, uint64_t time_ns);
/* Adds to @to what is remembered from @time_ns on. */
void event_buffer_copy_since(const struct event_buffer *journal, uint64_t time_ns,
			     struct event_buffer *to);

#endif

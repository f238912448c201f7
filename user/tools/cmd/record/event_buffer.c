// SPDX-License-Identifier: MIT
#include "cmd/record/event_buffer.h"

#include <stdlib.h>

void event_buffer_init(struct event_buffer *buffer, struct writer *writer, size_t max_batches)
{
	*buffer = (struct event_buffer){ .writer = writer, .max_batches = max_batches };
}

void event_buffer_free(struct event_buffer *buffer)
{
	while (buffer->history.first)
		free(batch_queue_pop(&buffer->history));
	free(buffer->open);
	buffer->open = NULL;
}

/* Keep the marks about the recording itself, because they say what else the trace lacks. */
static void drop(struct event_buffer *buffer, struct batch *batch)
{
	size_t kept = 0;

	for (size_t i = 0; i < batch->count; i++) {
		buffer->dropped_jobs += batch->events[i].kind == EVENT_JOB;
		if (batch->events[i].track->kind == TRACK_NOTES && kept < BATCH_EVENTS / 2)
			batch->events[kept++] = batch->events[i];
	}
	batch->count = kept;
}

void event_buffer_flush(struct event_buffer *buffer)
{
	struct batch *batch = buffer->open;

	if (!buffer->writer || !batch || !batch->count)
		return;
	buffer->is_backed_up = !writer_push(buffer->writer, batch, buffer->max_batches);
	if (!buffer->is_backed_up)
		buffer->open = NULL;
	else if (batch->count == BATCH_EVENTS)
		drop(buffer, batch);
}

static void move_to_history(struct event_buffer *buffer)
{
	batch_queue_push(&buffer->history, buffer->open);
	buffer->open = NULL;
	if (buffer->history.count < buffer->max_batches)
		return;
	buffer->open = batch_queue_pop(&buffer->history);
	/* Events are added in roughly the order of their times. */
	buffer->overwritten_ns = buffer->open->events[BATCH_EVENTS - 1].time_ns;
	buffer->open->count = 0;
}

struct trace_event *event_buffer_add(struct event_buffer *buffer)
{
	if (buffer->open && buffer->open->count == BATCH_EVENTS)
		(buffer->writer ? event_buffer_flush : move_to_history)(buffer);
	if (!buffer->open) {
		buffer->open = need_memory(malloc(sizeof(*buffer->open)));
		buffer->open->count = 0;
	}
	return &buffer->open->events[buffer->open->count++];
}

struct trace_event *event_buffer_mark(struct event_buffer *buffer, const struct trace_track *track,
				      uint64_t time_ns, const char *name, const char *detail)
{
	struct trace_event *event = event_buffer_add(buffer);

	*event = (struct trace_event){ EVENT_MARK, .track = track, .time_ns = time_ns,
				       .mark = { name, detail, 0 } };
	return event;
}

void event_buffer_mark_job(struct event_buffer *buffer, struct trace_event job, uint64_t time_ns,
			   const char *name)
{
	event_buffer_mark(buffer, job.track->card, time_ns, name, job.track->name)->owner =
		job.owner;
}

static bool is_before(const struct batch *batch, uint64_t time_ns)
{
	for (size_t i = batch->count; i--;)
		if (batch->events[i].time_ns >= time_ns)
			return false;
	return true;
}

void event_buffer_forget_before(struct event_buffer *buffer, uint64_t time_ns)
{
	while (buffer->history.first && is_before(buffer->history.first, time_ns))
		free(batch_queue_pop(&buffer->history));
}

static void copy_since(const struct batch *batch, uint64_t time_ns, struct event_buffer *to)
{
	for (size_t i = 0; i < batch->count; i++)
		if (batch->events[i].time_ns >= time_ns)
			*event_buffer_add(to) = batch->events[i];
}

void event_buffer_copy_since(const struct event_buffer *buffer, uint64_t time_ns,
			     struct event_buffer *to)
{
	for (const struct batch *batch = buffer->history.first; batch; batch = batch->next)
		copy_since(batch, time_ns, to);
	if (buffer->open)
		copy_since(buffer->open, time_ns, to);
}

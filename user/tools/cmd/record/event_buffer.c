// SPDX-License-Identifier: MIT
#include "cmd/record/event_buffer.h"

#include "base/util.h"

void event_buffer_free(struct event_buffer *journal)
{
	batch_queue_free(&journal->past);
	free(journal->open);
	journal->open = NULL;
}

/* Events are added at about their time, so the last one stands for a batch. */
static uint64_t time_of(const struct batch *batch)
{
	return batch->events[batch->count - 1].time_ns;
}

/* The notes stay, as they tell what else the trace lacks. */
static void drop(struct event_buffer *journal, struct batch *batch)
{
	size_t kept = 0;

	journal->dropped_jobs += batch_jobs(batch, batch->count);
	for (size_t i = 0; i < batch->count && kept < BATCH_EVENTS / 2; i++)
		if (batch->events[i].track->kind == TRACK_NOTES)
			batch->events[kept++] = batch->events[i];
	batch->count = kept;
}

void event_buffer_flush(struct event_buffer *journal)
{
	struct batch *batch = journal->open;

	if (!journal->writer || !batch || !batch->count)
		return;
	journal->refused = !writer_push(journal->writer, batch, journal->urgent);
	if (!journal->refused)
		journal->open = NULL;
	else if (batch->count == BATCH_EVENTS)
		drop(journal, batch);
}

static void remember(struct event_buffer *journal)
{
	batch_queue_push(&journal->past, journal->open);
	journal->open = NULL;
	if (journal->past.count < journal->most_batches)
		return;
	journal->open = batch_queue_pop(&journal->past);
	journal->crowded_out_ns = time_of(journal->open);
	journal->open->count = 0;
}

void event_buffer_add(struct event_buffer *journal, const struct trace_event *event)
{
	if (!journal->open) {
		journal->open = malloc(sizeof(*journal->open));
		if (!journal->open) {
			journal->dropped_jobs += event->kind == EVENT_JOB;
			return;
		}
		journal->open->count = 0;
	}
	journal->open->events[journal->open->count++] = *event;
	if (journal->open->count < BATCH_EVENTS)
		return;
	if (journal->writer)
		event_buffer_flush(journal);
	else
		remember(journal);
}

static bool is_before(const struct batch *batch, uint64_t time_ns)
{
	for (size_t i = batch->count; i--;)
		if (batch->events[i].time_ns >= time_ns)
			return false;
	return true;
}

void event_buffer_forget_before(struct event_buffer *journal, uint64_t time_ns)
{
	while (journal->past.first && is_before(journal->past.first, time_ns))
		free(batch_queue_pop(&journal->past));
}

static void copy_since(const struct batch *batch, uint64_t time_ns, struct event_buffer *to)
{
	for (size_t i = 0; i < batch->count; i++)
		if (batch->events[i].time_ns >= time_ns)
			event_buffer_add(to, &batch->events[i]);
}

void event_buffer_copy_since(const struct event_buffer *journal, uint64_t time_ns,
			     struct event_buffer *to)
{
	for (const struct batch *batch = journal->past.first; batch; batch = batch->next)
		copy_since(batch, time_ns, to);
	if (journal->open)
		copy_since(journal->open, time_ns, to);
}

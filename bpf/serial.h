/* SPDX-License-Identifier: (MIT OR GPL-2.0) */
/*
 * Applies one device's events one at a time, without anyone ever waiting.
 *
 * Events come on any CPU, and a done may interrupt any other event, so nobody can spin for a lock;
 * nor may a raw tracepoint's program take BPF's own. Instead, an event that finds its device's turn
 * taken is left in a backlog, which whoever has the turn applies before going on.
 */
#ifndef BPF_SERIAL_H
#define BPF_SERIAL_H

#include "events.h"

#define BACKLOG_EVENTS 128
#define MAX_DRAINED    4096
#define POST_ATTEMPTS  32

/* A device's `turn` has a bit for being taken, and above it the number of events in the backlog. */
#define TURN_TAKEN  1
#define TURN_POSTED 2

static struct backlog {
	__u32 head; /* the next ticket to apply; moved only by whoever has the turn */
	__u32 tail; /* the next ticket to give out */
	/* An entry is ready once its `ticket` is one more than the ticket that it was given. */
	struct event events[BACKLOG_EVENTS];
} backlogs[MAX_DEVICES];

static __always_inline struct backlog *backlog_of(__u32 device_slot)
{
	return &backlogs[device_slot % MAX_DEVICES];
}

static __always_inline bool backlog_ready(const struct backlog *backlog)
{
	__u32 head = READ_ONCE(backlog->head);

	return READ_ONCE(backlog->events[head % BACKLOG_EVENTS].ticket) == head + 1;
}

/*
 * Applies the backlog's first event. False if there is none, or somebody else will: the atomic
 * operations are full barriers, so a poster that finds the turn taken is seen by its holder.
 */
GLOBAL int drain_one(__u32 device_slot)
{
	struct device_counts *device = table_at(devices, device_slot);
	struct backlog *backlog = backlog_of(device_slot);
	__u64 release = TURN_TAKEN;

	if (!device || !backlog_ready(backlog) ||
	    (__sync_fetch_and_or(&device->turn, TURN_TAKEN) & TURN_TAKEN))
		return false;
	if (backlog_ready(backlog)) {
		apply_event(&backlog->events[backlog->head % BACKLOG_EVENTS]);
		__sync_lock_test_and_set(&backlog->head, backlog->head + 1);
		release += TURN_POSTED;
	}
	return __sync_fetch_and_add(&device->turn, -release) != release;
}

static long drain_step(__u32 index, const __u32 *device_slot)
{
	return loop_while(drain_one(*device_slot));
}

/* What is left after this many events waits for the next event or the next reader. */
static __always_inline void drain(__u32 device_slot)
{
	bpf_loop(MAX_DRAINED, drain_step, &device_slot, 0);
}

GLOBAL int post(__u32 device_slot, const struct event *event)
{
	struct device_counts *device = table_at(devices, device_slot);
	struct backlog *backlog = backlog_of(device_slot);

	for (int i = 0; device && event && i < POST_ATTEMPTS; i++) {
		__u32 head = READ_ONCE(backlog->head), ticket = READ_ONCE(backlog->tail);
		struct event *entry = &backlog->events[ticket % BACKLOG_EVENTS];

		if (ticket - head >= BACKLOG_EVENTS ||
		    __sync_val_compare_and_swap(&backlog->tail, ticket, ticket + 1) != ticket)
			continue;
		__sync_fetch_and_add(&device->turn, TURN_POSTED);
		entry->key = event->key;
		entry->time_ns = event->time_ns;
		entry->job_slot = event->job_slot;
		entry->kind = event->kind;
		entry->cause = event->cause;
		__sync_lock_test_and_set(&entry->ticket, ticket + 1);
		return 0;
	}
	return count_loss(device_slot);
}

/* It takes a copy, so that the caller's event can stay in registers. */
static __always_inline void post_and_drain(__u32 device_slot, struct event event)
{
	if (event.kind == EVENT_RUN)
		event.time_ns = bpf_ktime_get_ns();
	post(device_slot, &event);
	drain(device_slot);
}

/* Applies a queue, a run or a faultless done at once if it can, and posts it if not. */
static __always_inline void deliver(const struct subject *s, const struct event *event)
{
	/* With a backlog, the event must get in line even if the turn is free. */
	if (likely(!__sync_val_compare_and_swap(&s->device->turn, 0, TURN_TAKEN))) {
		if (likely(apply_if_plain(s, event))) {
			if (unlikely(__sync_fetch_and_add(&s->device->turn, -TURN_TAKEN) !=
				     TURN_TAKEN))
				drain(s->ring->device_slot);
			return;
		}
		__sync_fetch_and_add(&s->device->turn, -TURN_TAKEN);
	}
	post_and_drain(s->ring->device_slot, *event);
}

#endif

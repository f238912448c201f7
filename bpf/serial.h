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
#define POST_ATTEMPTS  16

static struct turn {
	__u32 taken;
	__u32 head; /* the next ticket to apply; moved only by whoever has the turn */
	__u32 tail; /* the next ticket to give out */
	__u32 unused;
	/* An entry is ready once its `ticket` is one more than the ticket that it was given. */
	struct event backlog[BACKLOG_EVENTS];
} turns[MAX_DEVICES];

static __always_inline struct turn *turn_of(__u32 device_slot)
{
	return &turns[device_slot % MAX_DEVICES];
}

/* The exchanges are full barriers: a poster that fails to take the turn is seen by its holder. */
static __always_inline bool turn_take(struct turn *turn)
{
	return !__sync_lock_test_and_set(&turn->taken, 1);
}

static __always_inline void turn_leave(struct turn *turn)
{
	__sync_lock_test_and_set(&turn->taken, 0);
}

static __always_inline bool backlog_is_empty(const struct turn *turn)
{
	return READ_ONCE(turn->head) == READ_ONCE(turn->tail);
}

static __always_inline __u32 backlog_length(const struct turn *turn)
{
	__u32 head = READ_ONCE(turn->head);

	return READ_ONCE(turn->tail) - head;
}

static __always_inline bool backlog_ready(const struct turn *turn)
{
	__u32 head = READ_ONCE(turn->head);

	return READ_ONCE(turn->backlog[head % BACKLOG_EVENTS].ticket) == head + 1;
}

/* Applies the backlog's first event. False if there is none, or somebody else will. */
GLOBAL int drain_one(__u32 device_slot)
{
	struct turn *turn = turn_of(device_slot);

	if (!backlog_ready(turn) || !turn_take(turn))
		return false;
	if (backlog_ready(turn)) {
		apply_event(&turn->backlog[turn->head % BACKLOG_EVENTS]);
		__sync_lock_test_and_set(&turn->head, turn->head + 1);
	}
	turn_leave(turn);
	return true;
}

static long drain_step(__u32 index, const __u32 *device_slot)
{
	return drain_one(*device_slot) ? LOOP_ON : LOOP_STOP;
}

/* What is left after this many events waits for the next event or the next reader. */
static __always_inline void drain(__u32 device_slot)
{
	if (device_slot != NO_SLOT) {
		__u32 context = device_slot;

		bpf_loop(MAX_DRAINED, drain_step, &context, 0);
	}
}

GLOBAL int post(__u32 device_slot, const struct event *event)
{
	struct turn *turn = turn_of(device_slot);

#pragma GCC unroll 1
	for (int i = 0; event && i < POST_ATTEMPTS; i++) {
		__u32 head = READ_ONCE(turn->head), ticket = READ_ONCE(turn->tail);
		struct event *entry = &turn->backlog[ticket % BACKLOG_EVENTS];

		if (ticket - head >= BACKLOG_EVENTS ||
		    __sync_val_compare_and_swap(&turn->tail, ticket, ticket + 1) != ticket)
			continue;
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

/*
 * Applies a plain event at once if it can, and posts any other. Returns NO_SLOT, or the slot of the
 * device if the caller must drain() it, which it can do with less on its stack.
 */
static __always_inline __u32 deliver(const struct subject *s, const struct event *event,
				     enum event_kind kind)
{
	__u32 device_slot = s->ring->device_slot;
	struct turn *turn = turn_of(device_slot);

	/* With a backlog, the event must get in line even if the turn is free. */
	if (backlog_is_empty(turn) && turn_take(turn)) {
		if (is_plain(s, event, kind)) {
			apply_plain(s, event, kind);
			turn_leave(turn);
			return backlog_is_empty(turn) ? NO_SLOT : device_slot;
		}
		turn_leave(turn);
	}
	post(device_slot, event);
	return device_slot;
}

#endif

/* SPDX-License-Identifier: (MIT OR GPL-2.0) */
/* Finding the jobs that are over although no event said so. */
#ifndef BPF_SWEEP_H
#define BPF_SWEEP_H

#include "serial.h"

/* The entries that each new client has looked at. */
#define SWEEP_BATCH 64

static __u32 sweep_cursor;

/* If the job is over, posts an event to say so and returns its device's slot; else NO_SLOT. */
GLOBAL int post_if_over(__u32 slot)
{
	struct event event = { .job_slot = slot, .kind = EVENT_REAP };
	struct subject s;
	__u64 now_ns;

	if (!subject_of(&s, slot))
		return NO_SLOT;
	event.key = READ_ONCE(s.job->key);
	if (!event.key || !READ_ONCE(s.job->fence))
		return NO_SLOT;
	now_ns = bpf_ktime_get_ns();
	if (now_ns < s.job->queued_ns + SUSPECT_AFTER_NS ||
	    job_fence_fate(s.job, now_ns) == FENCE_PENDING || READ_ONCE(s.job->key) != event.key)
		return NO_SLOT;
	/* The event may have to wait for its device's next, which must find room. */
	if (backlog_length(backlog_of(s.ring->device_slot)) < BACKLOG_EVENTS / 2)
		post(s.ring->device_slot, &event);
	return s.ring->device_slot;
}

static long sweep_a_little_step(__u32 index, void *unused)
{
	post_if_over(1 + sweep_cursor++ % (JOB_SLOTS - 1));
	return LOOP_ON;
}

/* Called for each new client, so that leftovers go even if there is never a reader. */
static __always_inline void sweep_a_little(void)
{
	bpf_loop(SWEEP_BATCH, sweep_a_little_step, NULL, 0);
}

/* Returns whether the job was over. */
static __always_inline bool reap(__u32 slot)
{
	__u32 device_slot = post_if_over(slot);

	if (device_slot == NO_SLOT)
		return false;
	drain(device_slot);
	return true;
}

static __always_inline bool may_hide_dead_jobs(const struct ring_counts *ring, __u32 state_flags)
{
	return ring->queued && (!ring->running || !(state_flags & STATE_KILL_HOOK));
}

struct sweep {
	__u32 state_flags;
	__u32 suspects;
};

static long sweep_ring_step(__u32 slot, struct sweep *sweep)
{
	const struct ring_counts *ring = table_at(rings, slot);

	if (!ring)
		return LOOP_STOP;
	if ((ring->oldest && reap(ring->oldest)) || may_hide_dead_jobs(ring, sweep->state_flags))
		sweep->suspects = true;
	return LOOP_ON;
}

static long sweep_job_step(__u32 index, void *unused)
{
	const struct job *job = job_at(1 + index);

	if (job && job->key)
		reap(1 + index);
	return LOOP_ON;
}

static long drain_device_step(__u32 slot, void *unused)
{
	drain(slot);
	return LOOP_ON;
}

/* Called for a reader, so that what it is about to see is right. */
static __always_inline void sweep_all(void)
{
	const struct state *shared = table_at(state, 0);
	struct sweep sweep = {};

	if (!shared)
		return;
	sweep.state_flags = shared->flags;
	sweep.suspects = __sync_lock_test_and_set(&lost_since_sweep, false);
	bpf_loop(shared->devices_used, drain_device_step, NULL, 0);
	bpf_loop(shared->rings_used, sweep_ring_step, &sweep, 0);
	if (sweep.suspects)
		bpf_loop(JOB_SLOTS - 1, sweep_job_step, NULL, 0);
}

#endif

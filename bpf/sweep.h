/* SPDX-License-Identifier: (MIT OR GPL-2.0) */
/* Finding the jobs that are over although no event said so. */
#ifndef BPF_SWEEP_H
#define BPF_SWEEP_H

#include "serial.h"

/*
 * With no reader, the queueing of jobs drives a slow sweep. It is quicker without the kill hook,
 * since whole backlogs can then be left behind.
 */
#define SWEEP_PERIOD_NS	    (250 * NS_PER_MS)
#define SWEEP_RINGS	    16
#define SWEEP_JOBS	    32
#define SWEEP_JOBS_UNHOOKED 1024

/* Not a struct: clang 14 would split that up, and describe the parts wrongly in the BTF. */
static __u64 sweep_due_ns;
static __u32 sweep_next_ring;
static __u32 sweep_next_job;

/* If the job is over, posts an event to say so and returns its device's slot; else NO_SLOT. */
GLOBAL int post_if_over(__u32 slot)
{
	struct event event = { .job_slot = slot, .kind = EVENT_REAP };
	struct subject s;
	__u64 now_ns;

	s.job = job_at(slot);
	event.key = s.job ? READ_ONCE(s.job->key) : 0;
	if (!s.job || !event.key || !READ_ONCE(s.job->fence) ||
	    !subject_on_ring(&s, s.job->ring_slot))
		return NO_SLOT;
	now_ns = bpf_ktime_get_ns();
	if (now_ns < s.job->queued_ns + SUSPECT_AFTER_NS ||
	    job_fence_fate(s.job, now_ns) == FENCE_PENDING || READ_ONCE(s.job->key) != event.key)
		return NO_SLOT;
	post(s.ring->device_slot, &event);
	return s.ring->device_slot;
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

/* The first steps go to rings' oldest jobs, which would keep their devices busy; the rest to any
 * job. */
static long slow_sweep_step(__u32 index, const __u32 *rings_used)
{
	const struct ring_counts *ring = NULL;

	if (index < SWEEP_RINGS && index < *rings_used)
		ring = table_at(rings, sweep_next_ring++ % *rings_used);
	reap(ring ? ring->oldest : 1 + sweep_next_job++ % (JOB_SLOTS - 1));
	return LOOP_ON;
}

static __always_inline void sweep_if_due(__u64 now_ns)
{
	const struct state *shared;
	__u32 rings_used;

	if (likely(now_ns < sweep_due_ns))
		return;
	sweep_due_ns = now_ns + SWEEP_PERIOD_NS;
	shared = table_at(state, 0);
	if (!shared)
		return;
	rings_used = shared->rings_used;
	bpf_loop(shared->flags & STATE_KILL_HOOK ? SWEEP_JOBS : SWEEP_JOBS_UNHOOKED,
		 slow_sweep_step, &rings_used, 0);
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

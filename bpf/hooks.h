/* SPDX-License-Identifier: (MIT OR GPL-2.0) */
/*
 * From a tracepoint's sighting of a job to that job's entry and an event for it. job_queued(),
 * job_run(), job_done() and job_killed() return what their caller must pass to drain().
 */
#ifndef BPF_HOOKS_H
#define BPF_HOOKS_H

#include "rings.h"
#include "sweep.h"

/* amdgpu numbers its own jobs down from the top. */
#define FIRST_KERNEL_CLIENT_ID (~0ULL - 255)
#define NO_CLIENT_ID	       (1ULL << 63)

/* After this long, a job that was not seen queued cannot date from before counting began. */
#define ATTACH_GRACE_NS (120 * NS_PER_SEC)

/* What the done tracepoint tells besides the sighting. */
struct outcome {
	__u64 done_ns;	 /* the hardware fence's timestamp, or 0 */
	__u64 scheduled; /* the address of the `scheduled` fence */
	int error;
	bool fenced;
};

static __always_inline enum cause cause_of(int error)
{
	switch (error) {
	case 0:
		return CAUSE_NONE;
	case -ETIME:
	case -ETIMEDOUT:
	case -ENODATA: /* amdgpu's soft recovery */
		return CAUSE_TIMEOUT;
	case -ECANCELED:
		return CAUSE_CANCELED;
	case -EINVAL:
	case -EFAULT:
		return CAUSE_FAULT;
	default:
		return CAUSE_OTHER;
	}
}

static __always_inline void own_as(struct job *job, __u32 device_slot, enum tenant_kind kind)
{
	job->tenant_slots[TABLE_PROCESSES] = tenant_hold_fixed(TABLE_PROCESSES, device_slot, kind);
	job->tenant_slots[TABLE_CGROUPS] = tenant_hold_fixed(TABLE_CGROUPS, device_slot, kind);
}

/* Drivers submit from side threads with names of their own, so the leader stands for a process. */
static __always_inline void own_as_current(struct job *job, __u32 device_slot,
					   struct task_struct *task)
{
	struct task_struct *leader = task->group_leader;
	struct process_counts *process;
	const struct tenant *cgroup;

	/* A pid has at most 22 bits. With the start time beside it, a reused one is a new process.
	 */
	process = (struct process_counts *)tenant_get(
		TABLE_PROCESSES, leader->start_boottime << 22 | task->tgid, device_slot,
		&job->tenant_slots[TABLE_PROCESSES]);
	cgroup = tenant_get(TABLE_CGROUPS, bpf_get_current_cgroup_id(), device_slot,
			    &job->tenant_slots[TABLE_CGROUPS]);
	if (!process || !cgroup || process->kind != TENANT_NAMED)
		return;
	/* Both can change at any time, and copying costs less than comparing. */
	((__u64 *)process->name)[0] = ((const __u64 *)leader->comm)[0];
	((__u64 *)process->name)[1] = ((const __u64 *)leader->comm)[1];
	process->cgroup_slot = job->tenant_slots[TABLE_CGROUPS];
	process->cgroup_generation = cgroup->generation;
}

/* Kernel jobs are pushed by kernel threads, but also by a task that evicts another's buffers. */
static __always_inline bool is_kernel_job(const struct sighting *seen,
					  const struct ring_counts *ring,
					  const struct task_struct *task)
{
	return (task->flags & PF_KTHREAD) || seen->client_id >= FIRST_KERNEL_CLIENT_ID ||
	       (!seen->client_id && (ring->flags & RING_KERNEL_ID_ZERO));
}

/* Claims an entry for a job on this ring. False if it is not to be counted, or cannot be. */
static __always_inline bool admit_job(struct subject *s, const struct sighting *seen,
				      __u32 ring_slot, __u64 now_ns)
{
	s->ring = table_at(rings, ring_slot);
	if (!s->ring)
		return false;
	s->device = table_at(devices, s->ring->device_slot);
	if (!s->device)
		return false;
	s->slot = job_claim(seen->key);
	s->job = job_at(s->slot);
	if (!s->job) {
		count_loss(s->ring->device_slot);
		return false;
	}
	s->job->fence = seen->fence;
	s->job->queued_ns = now_ns;
	s->job->ring_slot = ring_slot;
	s->job->watched_by = 0;
	return true;
}

GLOBAL int job_queued(const struct sighting *seen)
{
	struct event event = { .kind = EVENT_QUEUE };
	__u64 now_ns = bpf_ktime_get_ns(), hash;
	struct task_struct *task;
	struct ring_hint *hint;
	struct subject s;
	__u32 ring_slot;

	if (!seen)
		return NO_SLOT;
	hash = hint_hash(seen);
	hint = hint_of(hash);
	ring_slot = hinted_ring(hint, hash);
	if (ring_slot == NO_SLOT) {
		ring_slot = ring_discover(seen);
		set_hint(hint, hash, ring_slot, seen->key);
		sweep_a_little();
	}
	if (!admit_job(&s, seen, ring_slot, now_ns))
		return NO_SLOT;

	task = bpf_get_current_task_btf();
	if (is_kernel_job(seen, s.ring, task))
		own_as(s.job, s.ring->device_slot, TENANT_KERNEL);
	else
		own_as_current(s.job, s.ring->device_slot, task);
	if (anyone_watches(now_ns))
		s.job->watched_by = watchers_of_current(s.job->tenant_slots[TABLE_PROCESSES]);

	event.key = seen->key;
	event.job_slot = s.slot;
	return deliver(&s, &event, EVENT_QUEUE);
}

/* Makes an entry for a job that was not seen queued, and returns its slot or NO_JOB. */
GLOBAL int adopt_job(const struct sighting *seen, __u64 now_ns)
{
	const struct state *shared = table_at(state, 0);
	struct ring_hint *hint;
	struct subject s;
	__u32 ring_slot;
	__u64 hash;

	if (!seen || !shared)
		return NO_JOB;
	hash = hint_hash(seen);
	hint = hint_of(hash);
	ring_slot = hinted_ring(hint, hash);
	if (ring_slot == NO_SLOT) {
		ring_slot = ring_discover(seen);
		set_hint(hint, hash, ring_slot, 0);
	}
	if (!admit_job(&s, seen, ring_slot, now_ns))
		return NO_JOB;
	own_as(s.job, s.ring->device_slot, TENANT_UNKNOWN);

	/* It is a loss only if its queueing should have been seen, as an earlier job's was. */
	if ((hint->first_queued && (__s32)(seen->key - hint->first_queued) > 0) ||
	    now_ns > shared->since_ns + ATTACH_GRACE_NS)
		count_loss(s.ring->device_slot);
	return s.slot;
}

static __always_inline bool find_or_adopt(struct subject *s, const struct sighting *seen,
					  __u64 now_ns)
{
	__u32 slot = job_find(seen->key);

	return subject_of(s, slot ? slot : (__u32)adopt_job(seen, now_ns));
}

GLOBAL int job_run(const struct sighting *seen)
{
	struct event event = { .kind = EVENT_RUN, .time_ns = bpf_ktime_get_ns() };
	struct subject s;

	if (!seen || !find_or_adopt(&s, seen, event.time_ns))
		return NO_SLOT;
	event.key = seen->key;
	event.job_slot = s.slot;
	return deliver(&s, &event, EVENT_RUN);
}

/* Makes up a run that was not seen, from the time at which the `scheduled` fence was signalled. */
GLOBAL int recall_run(__u32 device_slot, const struct event *done, __u64 scheduled)
{
	const struct dma_fence *fence = (const struct dma_fence *)scheduled;
	const struct state *shared = table_at(state, 0);
	struct event run;

	if (!done || !shared)
		return 0;
	run = *done;
	run.kind = done->kind == EVENT_DONE ? EVENT_LATE_RUN : EVENT_RUN;
	if (BPF_CORE_READ(fence, flags) & FENCE_FLAG(TIMESTAMP))
		run.time_ns = earlier(run.time_ns, BPF_CORE_READ(fence, timestamp));
	run.time_ns = later(run.time_ns, shared->since_ns);
	post(device_slot, &run);
	return 0;
}

GLOBAL int job_done(const struct sighting *seen, const struct outcome *outcome)
{
	struct event event = {};
	struct subject s;

	if (!seen || !outcome)
		return NO_SLOT;
	event.time_ns = outcome->done_ns ? outcome->done_ns : bpf_ktime_get_ns();
	if (!find_or_adopt(&s, seen, event.time_ns))
		return NO_SLOT;
	event.key = seen->key;
	event.job_slot = s.slot;
	event.kind = outcome->fenced ? EVENT_DONE : EVENT_DONE_UNFENCED;
	event.cause = cause_of(outcome->error);
	/* Its run may only be waiting in the backlog, and then the second one does nothing. */
	if (s.job->state < JOB_RUNNING)
		recall_run(s.ring->device_slot, &event, outcome->scheduled);
	return deliver(&s, &event, EVENT_DONE);
}

GLOBAL int job_killed(__u64 key)
{
	struct event event = { .key = key, .job_slot = job_find(key), .kind = EVENT_KILL };
	struct subject s;

	if (!subject_of(&s, event.job_slot))
		return NO_SLOT;
	post(s.ring->device_slot, &event);
	return s.ring->device_slot;
}

#endif

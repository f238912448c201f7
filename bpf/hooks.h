/* SPDX-License-Identifier: (MIT OR GPL-2.0) */
/* From a tracepoint's argument to its job's entry, and an event for that. */
#ifndef BPF_HOOKS_H
#define BPF_HOOKS_H

#include "arguments.h"
#include "sweep.h"

/* After this long, a context's first job is unlikely to date from before counting began. */
#define ATTACH_GRACE_NS (120 * NS_PER_SEC)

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
	const struct tenant_counts *cgroup;

	/* A pid has at most 22 bits. With the start time beside it, a reused one is a new process.
	 */
	process = (struct process_counts *)tenant_get(
		TABLE_PROCESSES, leader->start_boottime << 22 | (__u32)task->tgid, device_slot,
		&job->tenant_slots[TABLE_PROCESSES]);
	cgroup = tenant_get(TABLE_CGROUPS, bpf_get_current_cgroup_id(), device_slot,
			    &job->tenant_slots[TABLE_CGROUPS]);
	if (unlikely(!process || !cgroup || process->kind != TENANT_NAMED))
		return;
	/* A process can be renamed or moved at any time. Once for each burst of jobs is enough. */
	if (process->outstanding > 1 && process->cgroup_slot == job->tenant_slots[TABLE_CGROUPS])
		return;
	((__u64 *)process->name)[0] = ((const __u64 *)leader->comm)[0];
	((__u64 *)process->name)[1] = ((const __u64 *)leader->comm)[1];
	process->cgroup_slot = job->tenant_slots[TABLE_CGROUPS];
	process->cgroup_generation = cgroup->generation;
}

/* Kernel jobs are pushed by kernel threads, but also by a task that evicts another's buffers. */
static __always_inline bool is_kernel_job(__u64 client_id, const struct ring_counts *ring,
					  const struct task_struct *task)
{
	return (task->flags & PF_KTHREAD) || client_id >= FIRST_KERNEL_CLIENT_ID ||
	       (!client_id && (ring->flags & RING_KERNEL_ID_ZERO));
}

/* Claims an entry for a job on this ring. False if it is not to be counted, or cannot be. */
static __always_inline bool admit_job(struct subject *s, __u64 key, __u32 ring_slot, __u64 now_ns)
{
	if (unlikely(!subject_on_ring(s, ring_slot)))
		return false;
	s->job = job_claim(key, &s->slot);
	if (unlikely(!s->job)) {
		count_loss(s->ring->device_slot);
		return false;
	}
	s->job->queued_ns = now_ns;
	s->job->ring_slot = ring_slot;
	s->job->watched_by = 0;
	return true;
}

static __always_inline void on_queue(struct argument a)
{
	__u64 now_ns = bpf_ktime_get_ns(), key = key_of(a);
	__u64 ring_slot = hinted_ring(hint_hash(key, as_number((__u64)sched_of(a))));
	struct task_struct *task;
	struct subject s;

	if (unlikely(ring_slot >= NO_SLOT)) {
		struct sighting seen = sighting_of(a, key);

		ring_slot = (__u32)ring_of_sighting(&seen, true);
	}
	sweep_if_due(now_ns);
	if (unlikely(!admit_job(&s, key, ring_slot, now_ns)))
		return;

	task = bpf_get_current_task_btf();
	if (unlikely(is_kernel_job(client_id_of(a), s.ring, task)))
		own_as(s.job, s.ring->device_slot, TENANT_KERNEL);
	else
		own_as_current(s.job, s.ring->device_slot, task);
	if (unlikely(anyone_watches(now_ns)))
		s.job->watched_by = watchers_of_current(s.job->tenant_slots[TABLE_PROCESSES]);
	WRITE_ONCE(s.job->fence, (__u64)finished_of(a));
	deliver(&s, &(struct event){ .key = key, .job_slot = s.slot, .kind = EVENT_QUEUE });
}

/* Makes an entry for a job that was not seen queued, and returns its slot or NO_JOB. */
GLOBAL int adopt_job(const struct sighting *seen)
{
	const struct state *shared = table_at(state, 0);
	__u64 now_ns = bpf_ktime_get_ns(), first_queued;
	struct subject s;

	if (!seen || !shared || !admit_job(&s, seen->key, ring_of_sighting(seen, false), now_ns))
		return NO_JOB;
	own_as(s.job, s.ring->device_slot, TENANT_UNKNOWN);
	WRITE_ONCE(s.job->fence, seen->fence);

	/* It is a loss only if its queueing should have been seen, as an earlier job's was. */
	first_queued = hint_of(hint_hash(seen->key, seen->sched))->first_queued;
	if ((first_queued >> 32 == seen->key >> 32 && (__s32)(seen->key - first_queued) > 0) ||
	    ((__u32)seen->key == 1 && now_ns > shared->since_ns + ATTACH_GRACE_NS))
		count_loss(s.ring->device_slot);
	return s.slot;
}

static __always_inline void on_run(struct argument a)
{
	__u64 key = key_of(a);
	struct subject s;

	s.job = job_find(key, &s.slot);
	if (unlikely(!s.job)) {
		struct sighting seen = sighting_of(a, key);

		s.slot = (__u32)adopt_job(&seen);
		s.job = job_at(s.slot);
	}
	if (likely(s.job && subject_on_ring(&s, s.job->ring_slot)))
		deliver(&s, &(struct event){ .key = key, .job_slot = s.slot, .kind = EVENT_RUN });
}

/* Posts the done of a job that failed, has no fence or was not seen to run. Returns its device's
 * slot. */
GLOBAL int post_unusual_done(const struct sighting *seen, __u64 done_ns, int error, bool fenced)
{
	const struct state *shared = table_at(state, 0);
	struct event event = {};
	struct subject s;

	if (!seen || !shared ||
	    !subject_of(&s, job_find(seen->key, &s.slot) ? s.slot : (__u32)adopt_job(seen)))
		return NO_SLOT;
	if (!done_ns)
		done_ns = bpf_ktime_get_ns();
	event.key = seen->key;
	event.job_slot = s.slot;

	/* The run may only be waiting in the backlog, and then this second one does nothing. */
	if (s.job->state < JOB_RUNNING) {
		const struct dma_fence *scheduled = (const struct dma_fence *)seen->s_fence;

		event.kind = fenced ? EVENT_LATE_RUN : EVENT_RUN;
		event.time_ns = done_ns;
		if (BPF_CORE_READ(scheduled, flags) & FENCE_FLAG(TIMESTAMP))
			event.time_ns = earlier(done_ns, BPF_CORE_READ(scheduled, timestamp));
		event.time_ns = later(event.time_ns, shared->since_ns);
		post(s.ring->device_slot, &event);
	}
	event.kind = fenced ? EVENT_DONE : EVENT_DONE_UNFENCED;
	event.time_ns = done_ns;
	event.cause = cause_of(error);
	post(s.ring->device_slot, &event);
	return s.ring->device_slot;
}

static __always_inline void on_done(struct argument a)
{
	struct outcome outcome = outcome_of(a);
	__u64 key = key_of(a);
	struct sighting seen;
	struct subject s;

	s.job = likely(outcome.done_ns && !outcome.error) ? job_find(key, &s.slot) : NULL;
	if (likely(s.job && s.job->state == JOB_RUNNING)) {
		if (likely(subject_on_ring(&s, s.job->ring_slot)))
			deliver(&s, &(struct event){ .key = key,
						     .time_ns = outcome.done_ns,
						     .job_slot = s.slot,
						     .kind = EVENT_DONE,
						     .cause = CAUSE_NONE });
		return;
	}
	seen = sighting_of(a, key);
	drain(post_unusual_done(&seen, outcome.done_ns, outcome.error, outcome.fenced));
}

static __always_inline void on_kill(__u64 key)
{
	struct subject s;

	s.job = job_find(key, &s.slot);
	if (s.job && subject_on_ring(&s, s.job->ring_slot))
		post_and_drain(
			s.ring->device_slot,
			(struct event){ .key = key, .job_slot = s.slot, .kind = EVENT_KILL });
}

#endif

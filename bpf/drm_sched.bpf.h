/* SPDX-License-Identifier: (MIT OR GPL-2.0) */
/* The front end for the DRM scheduler: from its tracepoints to the calls of core.bpf.h. */
#ifndef BPF_DRM_SCHED_H
#define BPF_DRM_SCHED_H

#include "core.bpf.h"
#include "drm_sched_fence.bpf.h"
#include "drm_sched_rings.bpf.h"

/* After this long, a context's first job is unlikely to date from before the attach. */
#define ATTACH_GRACE_NS (120 * NS_PER_SEC)
/* A job from before the attach is at most this many ahead of the first that was seen queued. */
#define MAX_QUEUE_LENGTH (1U << 20)

/* Opening a card makes amdgpu clear page tables with copy jobs, and our sampler opens it. */
static __always_inline bool is_register_sampler(const struct task_struct *task)
{
	static const char name[COMM_BYTES] __attribute__((aligned(8))) = SAMPLER_THREAD_NAME;

	return ((const __u64 *)task->comm)[0] == ((const __u64 *)name)[0] &&
	       ((const __u64 *)task->comm)[1] == ((const __u64 *)name)[1];
}

/* Kernel jobs are pushed by kernel threads, but also by a task that evicts another's buffers. */
static __always_inline bool is_kernel_job(__u64 client_id, const struct ring_counts *ring)
{
	const struct task_struct *task = bpf_get_current_task_btf();

	return (task->flags & PF_KTHREAD) || client_id >= FIRST_KERNEL_CLIENT_ID ||
	       (!client_id && (ring->flags & RING_KERNEL_ID_ZERO)) ||
	       (ring->engine == ENGINE_COPY && is_register_sampler(task));
}

/* Remembers who uses the queue with @hash, for its jobs whose queue event the kernel skips. */
static __always_inline void note_user(__u64 hash, __u64 id, __u64 owner)
{
	struct ring_hint *hint = hint_of(hash);
	__u64 earlier = READ_ONCE(hint->user);

	WRITE_ONCE(hint->user, !earlier || context_has_owner(earlier ^ hash, owner) ?
				       id ^ hash :
				       SEVERAL_OWNERS);
}

/* Returns the word of a job_owner, with its tenants held. */
__noinline __u64 resolve_owner(__u64 id, __u64 key, __u64 s_fence, __u64 client_id)
{
	__u64 sched = read_word(s_fence + offsets.sched), owner;
	__u32 ring_slot = ring_of_job(key, sched, true);
	const struct ring_counts *ring = table_at(rings, ring_slot);

	if (ring_slot == NO_SLOT)
		return owner_fixed(NO_SLOT, TENANT_UNKNOWN);
	owner = context_resolve(id, ring_slot, ring && is_kernel_job(client_id, ring));
	note_user(queue_hash(key, sched), id, owner);
	return owner;
}

static __always_inline void on_queue(struct fence_ref ref)
{
	__u64 key = key_of(ref), id = context_id(queue_hash(key, sched_of(ref))), owner, now_ns;

	if (unlikely(!context_hold(id, &owner, true)))
		owner = resolve_owner(id, key, address_with_offsets(ref), client_id_of(ref));
	now_ns = bpf_ktime_get_ns();
	job_queued(key, (__u64)ref.s_fence, owner, now_ns);
	sweep_if_due(now_ns);
}

/* Whether a job's queueing came after the attach, as that of an earlier job of its queue did. */
static __always_inline bool should_have_seen_queue(__u64 key, struct ring_hint *hint)
{
	const struct state *shared = table_at(state, 0);
	__u64 first_queued = hint->first_queued;

	if (shared && (__u32)key == 1 &&
	    bpf_ktime_get_ns() > shared->attached_ns + ATTACH_GRACE_NS) {
		hint->first_queued = key;
		return true;
	}
	return first_queued >> 32 == key >> 32 && (__u32)(first_queued - key) > MAX_QUEUE_LENGTH;
}

#define ADOPTED (1U << 16)

/* Returns the job's slot, with ADOPTED if it had none so far. NO_SLOT if it is not counted. */
__noinline int find_or_adopt(__u64 key, __u64 s_fence, bool at_done)
{
	__u64 sched = read_word(s_fence + offsets.sched), hash = queue_hash(key, sched), owner;
	__u32 slot, ring_slot, missed;

	if (hint_of(hash)->word == (hash << 16 | RING_IGNORED))
		return NO_SLOT;
	slot = job_search(key);
	if (slot != NO_SLOT)
		return slot;
	ring_slot = ring_of_job(key, sched, false);
	missed = should_have_seen_queue(key, hint_of(hash)) ? 1 + at_done : 0;
	owner = missed ? owner_cached(READ_ONCE(hint_of(hash)->user) ^ hash, ring_slot) :
			 owner_fixed(ring_slot, TENANT_UNKNOWN);
	return job_adopt(key, s_fence, owner, missed, at_done) | ADOPTED;
}

static __always_inline void on_run(struct fence_ref ref)
{
	__u64 key = key_of(ref), slot = job_home(key);
	struct job *job = &jobs[slot];

	if (unlikely(READ_ONCE(job->key) != key)) {
		slot = (__u16)find_or_adopt(key, address_with_offsets(ref), false);
		job = job_at(slot);
		if (!job)
			return;
	}
	job_ran(job, slot, bpf_ktime_get_ns());
}

static __always_inline void on_done(struct fence_ref ref)
{
	__u64 key = key_of(ref), done_ns;
	struct job *job = &jobs[job_home(key)];
	struct job_status status;
	__u32 found = 0;
	bool executed;

	if (unlikely(READ_ONCE(job->key) != key)) {
		found = find_or_adopt(key, address_with_offsets(ref), true);
		job = job_at((__u16)found);
		if (!job)
			return;
	}
	done_ns = success_time_ns(ref);
	if (likely(done_ns && job_ended_in_order(job, done_ns)))
		return;

	status = (struct job_status){};
	executed = read_unfinished(job->handle, &status);
	if (!status.done_ns)
		status.done_ns = bpf_ktime_get_ns();
	job_ended(job, &status, executed, found & ADOPTED);
}

#endif

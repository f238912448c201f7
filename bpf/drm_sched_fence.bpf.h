/* SPDX-License-Identifier: (MIT OR GPL-2.0) */
/*
 * Reading a job's `s_fence`. Where BTF describes the scheduler it is `typed`, and plain loads will
 * do; no_btf.bpf.h has the other way. That is a constant in each program, so only one branch
 * remains.
 */
#ifndef BPF_DRM_SCHED_FENCE_H
#define BPF_DRM_SCHED_FENCE_H

#include "no_btf.bpf.h"

struct fence_ref {
	struct drm_sched_fence *s_fence;
	bool typed;
};

#define READ_MEMBER(typed, pointer, member) \
	((typed) ? (pointer)->member : BPF_CORE_READ(pointer, member))

static __always_inline const struct dma_fence *finished_at(__u64 s_fence)
{
	return (const struct dma_fence *)(s_fence + fence_bytes());
}

static __always_inline const struct dma_fence *parent_at(__u64 s_fence)
{
	return (const struct dma_fence *)read_word(s_fence + offsets.sched - WORD);
}

static __always_inline __u64 sched_of(struct fence_ref ref)
{
	return ref.typed ? as_number((__u64)ref.s_fence->sched) :
			   read_word((__u64)ref.s_fence + offsets.sched);
}

static __always_inline __u64 key_of(struct fence_ref ref)
{
	if (ref.typed)
		return job_key(ref.s_fence->finished.context, ref.s_fence->finished.seqno);
	return key_of_fence((__u64)finished_at((__u64)ref.s_fence));
}

static __always_inline __u64 client_id_of(struct fence_ref ref)
{
	if (!ref.typed)
		return untyped_client_id((__u64)ref.s_fence);
	return bpf_core_field_exists(ref.s_fence->drm_client_id) ? ref.s_fence->drm_client_id :
								   NO_CLIENT_ID;
}

/* Returns the fence's address, for the functions that read it through `offsets`. */
static __always_inline __u64 address_with_offsets(struct fence_ref ref)
{
	if (ref.typed) {
		offsets.name = bpf_core_field_offset(struct drm_gpu_scheduler, name);
		if (bpf_core_field_exists(ref.s_fence->sched->dev))
			offsets.device = bpf_core_field_offset(struct drm_gpu_scheduler, dev);
		offsets.sched = bpf_core_field_offset(struct drm_sched_fence, sched);
	}
	return as_number((__u64)ref.s_fence);
}

/*
 * At a done: the timestamp of the hardware's fence, or 0 if there is none or the job failed. The
 * error may be in either fence: the driver's is copied to `finished` after the tracepoint, or
 * never.
 */
static __always_inline __u64 success_time_ns(struct fence_ref ref)
{
	const struct dma_fence *finished =
		ref.typed ? &ref.s_fence->finished : finished_at((__u64)ref.s_fence);
	const struct dma_fence *parent =
		ref.typed ? ref.s_fence->parent : parent_at((__u64)ref.s_fence);
	__s64 time_ns;

	if (unlikely(!parent || READ_MEMBER(ref.typed, finished, error) ||
		     READ_MEMBER(ref.typed, parent, error)))
		return 0;
	/* Until the timestamp is set, its place holds a kernel address, which is negative. */
	time_ns = as_number(READ_MEMBER(ref.typed, parent, timestamp));
	return likely(time_ns > 0) ? time_ns : 0;
}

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

/* Reads the fences of a job whose `finished` is not signalled yet. Returns whether it has a parent.
 */
__noinline int read_unfinished(__u64 s_fence, struct job_status *status)
{
	const struct dma_fence *finished = finished_at(s_fence), *parent = parent_at(s_fence);
	int error;

	if (!status)
		return false;
	status->run_ns = fence_time_ns(s_fence);
	status->done_ns = fence_time_ns((__u64)parent);
	status->state = status->done_ns ? JOB_ENDING : JOB_PENDING;
	order_memory();
	error = BPF_CORE_READ(finished, error);
	status->cause = cause_of(error || !parent ? error : BPF_CORE_READ(parent, error));
	return parent != NULL;
}

/*
 * A job's handle is its `s_fence`. The scheduler signals `finished` only after the done tracepoint
 * has returned. The fence may have been freed and reused, and then shows another key.
 */
__noinline int job_probe(const struct job *job, struct job_status *status)
{
	const struct dma_fence *finished;

	if (!job || !status)
		return 0;
	finished = finished_at(job->handle);
	read_unfinished(job->handle, status);
	order_memory();
	if (BPF_CORE_READ(finished, flags) & FENCE_FLAG(SIGNALED)) {
		status->state = BPF_CORE_READ(finished, error) == -ESRCH ? JOB_KILLED : JOB_OVER;
		/* The parent may have been freed by now. */
		status->done_ns = fence_time_ns((__u64)finished);
		status->cause = cause_of(BPF_CORE_READ(finished, error));
	}
	order_memory();
	if (key_of_fence((__u64)finished) != job->key)
		*status = (struct job_status){ .cause = CAUSE_NONE, .state = JOB_GONE };
	return 0;
}

#endif

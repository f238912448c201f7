/* SPDX-License-Identifier: (MIT OR GPL-2.0) */
/*
 * Reading a job's `s_fence`. Where BTF describes the scheduler it is `typed`, and plain loads will
 * do; untyped.h has the other way. That is a constant in each program, so only one branch remains.
 */
#ifndef BPF_ARGUMENTS_H
#define BPF_ARGUMENTS_H

#include "rings.h"
#include "untyped.h"

struct argument {
	struct drm_sched_fence *s_fence;
	bool typed;
};

/* How a job ended. */
struct outcome {
	__u64 done_ns; /* the hardware fence's timestamp, or 0 */
	int error;
	bool fenced;
};

#define READ_MEMBER(typed, pointer, member) \
	((typed) ? (pointer)->member : BPF_CORE_READ(pointer, member))

static __always_inline struct dma_fence *finished_of(struct argument a)
{
	return a.typed ? &a.s_fence->finished :
			 (struct dma_fence *)((__u64)a.s_fence + fence_bytes());
}

static __always_inline struct drm_gpu_scheduler *sched_of(struct argument a)
{
	return a.typed ? a.s_fence->sched : (void *)read_word((__u64)a.s_fence + offsets.sched);
}

static __always_inline struct dma_fence *parent_of(struct argument a)
{
	return a.typed ? a.s_fence->parent :
			 (void *)read_word((__u64)a.s_fence + offsets.sched - WORD);
}

static __always_inline __u64 key_of(struct argument a)
{
	if (a.typed)
		return job_key(a.s_fence->finished.context, a.s_fence->finished.seqno);
	return key_of_fence((__u64)finished_of(a));
}

static __always_inline __u64 client_id_of(struct argument a)
{
	if (!a.typed)
		return untyped_client_id((__u64)a.s_fence);
	return bpf_core_field_exists(a.s_fence->drm_client_id) ? a.s_fence->drm_client_id :
								 NO_CLIENT_ID;
}

static __always_inline struct sighting sighting_of(struct argument a, __u64 key)
{
	struct drm_gpu_scheduler *sched = sched_of(a);
	struct sighting seen = {
		.key = key,
		.s_fence = (__u64)a.s_fence,
		.fence = (__u64)finished_of(a),
		.sched = (__u64)sched,
	};

	if (!a.typed) {
		seen.name_offset = offsets.name;
		seen.device_offset = offsets.device;
	} else {
		seen.name_offset = bpf_core_field_offset(struct drm_gpu_scheduler, name);
		if (bpf_core_field_exists(sched->dev))
			seen.device_offset = bpf_core_field_offset(struct drm_gpu_scheduler, dev);
	}
	return seen;
}

/*
 * `finished` is not signalled yet, so the time is the hardware fence's. The error may be in either:
 * the driver's result is copied to `finished` only after the tracepoint, or never.
 */
static __always_inline struct outcome outcome_of(struct argument a)
{
	const struct dma_fence *finished = finished_of(a), *parent = parent_of(a);
	struct outcome outcome = { .error = READ_MEMBER(a.typed, finished, error),
				   .fenced = parent };

	if (unlikely(!parent))
		return outcome;
	if (likely(!outcome.error))
		outcome.error = READ_MEMBER(a.typed, parent, error);
	/* The timestamp is in a union with a list, so the verifier takes it for a pointer. */
	if (likely(READ_MEMBER(a.typed, parent, flags) & FENCE_FLAG(TIMESTAMP)))
		outcome.done_ns = as_number(READ_MEMBER(a.typed, parent, timestamp));
	return outcome;
}

#endif

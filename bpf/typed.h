/* SPDX-License-Identifier: (MIT OR GPL-2.0) */
/* Reading a scheduler that BTF describes, with plain loads. */
#ifndef BPF_TYPED_H
#define BPF_TYPED_H

#include "hooks.h"

static __always_inline void sight_typed(struct sighting *seen, struct drm_sched_fence *s_fence)
{
	struct drm_gpu_scheduler *sched = s_fence->sched;

	seen->key = job_key(s_fence->finished.context, s_fence->finished.seqno);
	seen->fence = (__u64)&s_fence->finished;
	seen->sched = (__u64)sched;
	seen->name_offset = bpf_core_field_offset(sched->name);
	seen->device_offset =
		bpf_core_field_exists(sched->dev) ? bpf_core_field_offset(sched->dev) : 0;
}

static __always_inline __u64 typed_client_id(const struct drm_sched_fence *s_fence)
{
	return bpf_core_field_exists(s_fence->drm_client_id) ? s_fence->drm_client_id :
							       NO_CLIENT_ID;
}

/*
 * `finished` is not signalled yet, so the time is the hardware fence's. The error may be in either:
 * the driver's result is copied to `finished` only after the tracepoint, or never.
 */
static __always_inline void typed_outcome(struct outcome *outcome, struct drm_sched_fence *s_fence)
{
	const struct dma_fence *parent = s_fence->parent;

	outcome->scheduled = (__u64)s_fence;
	outcome->error = s_fence->finished.error;
	if (!parent)
		return;
	outcome->fenced = true;
	if (!outcome->error)
		outcome->error = parent->error;
	if (parent->flags & FENCE_FLAG(TIMESTAMP))
		outcome->done_ns = parent->timestamp;
}

#endif

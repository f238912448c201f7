/* SPDX-License-Identifier: (MIT OR GPL-2.0) */
/* Reading a dma_fence, and finding those of a scheduler's job, with only vmlinux's BTF. */
#ifndef BPF_FENCES_H
#define BPF_FENCES_H

#include "compat.bpf.h"
#include "events.h"
#include "layout.h"

#define WORD sizeof(__u64)
/* How many words of a drm_sched_job are searched for its `s_fence`. */
#define JOB_WORDS 16

static __always_inline __u64 fence_bytes(void)
{
	return bpf_core_type_size(struct dma_fence);
}

__noinline __u64 key_of_fence(__u64 address)
{
	const struct dma_fence *fence = (const struct dma_fence *)address;

	return job_key(BPF_CORE_READ(fence, context), BPF_CORE_READ(fence, seqno));
}

/* 0 if it has none. In a fence that is being freed, a pointer has taken the timestamp's place. */
__noinline __u64 fence_time_ns(__u64 address)
{
	const struct dma_fence *fence = (const struct dma_fence *)address;
	__u64 time_ns;

	if (!fence || !(BPF_CORE_READ(fence, flags) & FENCE_FLAG(TIMESTAMP)))
		return 0;
	order_memory();
	time_ns = BPF_CORE_READ(fence, timestamp);
	return time_ns <= bpf_ktime_get_ns() + CLOCK_SKEW_NS ? time_ns : 0;
}

static __u32 s_fence_offset; /* plus 1, since it may be 0 */

/* A scheduler's fence is two fences with one seqno, in neighbouring contexts. */
__noinline int learn_job(__u64 job)
{
	for (__u32 i = 0; i < JOB_WORDS; i++) {
		__u64 s_fence = read_word(job + i * WORD), scheduled = key_of_fence(s_fence);

		if (scheduled >> 32 &&
		    key_of_fence(s_fence + fence_bytes()) == scheduled + job_key(1, 0)) {
			s_fence_offset = i * WORD + 1;
			return true;
		}
	}
	return false;
}

/* The `s_fence` of a drm_sched_job, or 0 if that cannot be found. */
static __always_inline __u64 s_fence_of(__u64 job)
{
	if (unlikely(!READ_ONCE(s_fence_offset)) && !learn_job(job))
		return 0;
	return read_word(job + s_fence_offset - 1);
}

#endif

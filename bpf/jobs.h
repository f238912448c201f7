/* SPDX-License-Identifier: (MIT OR GPL-2.0) */
/*
 * The jobs that are queued or running. A BPF hash would cost more than all the rest together, so
 * this is an open-addressed array in which nearly every job sits at its first probe. It holds
 * kernel addresses, and is therefore not pinned.
 */
#ifndef BPF_JOBS_H
#define BPF_JOBS_H

#include "tables.h"

/* With 32,768 jobs in it, fewer than one insertion in 100 million finds all its probes taken. */
#define JOB_SLOTS  35300
#define JOB_PROBES 256
#define NO_JOB	   0 /* slots count from 1 */

enum job_state {
	JOB_NEW, /* free, or claimed and not yet known to its ring */
	JOB_QUEUED,
	JOB_RUNNING,
	JOB_COUNTED, /* overtaken by a younger job's done; the entry waits for its own */
};

struct job {
	__u64 key;   /* 0 in a free slot */
	__u64 fence; /* the address of its `finished` fence; set last, once it has owners */
	__u64 queued_ns;
	__u64 started_ns;	   /* its run, until the job before it ends and moves this up */
	__u32 others[TABLE_COUNT]; /* see lanes.h */
	__u16 lane_slots[TABLE_COUNT];
	__u16 tenant_slots[TABLE_COUNT];
	__u16 ring_slot;
	__u16 older; /* its neighbours among the ring's running jobs */
	__u16 newer;
	__u8 state;
	__u8 watched_by;
};

static struct job jobs[JOB_SLOTS - 1];
/* At least the number of any probe that has ever been used, which keeps most misses short. */
static __u64 deepest_job_probe;

/* Addresses recur at once, but a context never does, and its seqno only after 2^32 jobs. */
static __always_inline __u64 job_key(__u64 context, __u64 seqno)
{
	return context << 32 | (__u32)seqno;
}

static __always_inline struct job *job_at(__u64 slot)
{
	return element_at(jobs, slot - 1, JOB_SLOTS - 1);
}

static __always_inline __u64 job_probe(__u64 key, __u32 probe)
{
	return 1 + hash_to_slot(probe_hash(key, probe), JOB_SLOTS - 1);
}

static __always_inline bool job_is_at(__u32 slot, __u64 key)
{
	const struct job *job = job_at(slot);

	return job && READ_ONCE(job->key) == key;
}

static long job_search_step(__u32 probe, struct search *search)
{
	__u32 slot = job_probe(search->key, probe);

	if (!job_is_at(slot, search->key))
		return LOOP_ON;
	search->found = slot;
	return LOOP_STOP;
}

GLOBAL int job_search(__u64 key)
{
	struct search search = { .key = key, .found = NO_JOB };

	bpf_loop(READ_ONCE(deepest_job_probe) + 1, job_search_step, &search, 0);
	return search.found;
}

static __always_inline struct job *job_find(__u64 key, __u64 *slot)
{
	struct job *job;

	*slot = job_probe(key, 0);
	job = job_at(*slot);
	if (likely(job && READ_ONCE(job->key) == key))
		return job;
	*slot = (__u32)job_search(key);
	return job_at(*slot);
}

static __always_inline bool job_try_claim(struct job *job, __u64 key)
{
	return job && !READ_ONCE(job->key) && !__sync_val_compare_and_swap(&job->key, 0, key);
}

static long job_claim_step(__u32 probe, struct search *search)
{
	__u32 slot = job_probe(search->key, probe);

	if (!job_try_claim(job_at(slot), search->key))
		return LOOP_ON;
	__sync_fetch_and_or(&deepest_job_probe, probe);
	search->found = slot;
	return LOOP_STOP;
}

GLOBAL int job_claim_further(__u64 key)
{
	struct search search = { .key = key, .found = NO_JOB };

	bpf_loop(JOB_PROBES, job_claim_step, &search, 0);
	return search.found;
}

static __always_inline struct job *job_claim(__u64 key, __u64 *slot)
{
	struct job *job;

	*slot = job_probe(key, 0);
	job = job_at(*slot);
	if (likely(job_try_claim(job, key)))
		return job;
	*slot = (__u32)job_claim_further(key);
	return job_at(*slot);
}

static __always_inline void job_free(struct job *job)
{
	job->state = JOB_NEW;
	job->fence = 0;
	__sync_lock_test_and_set(&job->key, 0);
}

#define FENCE_PENDING 0
#define FENCE_GONE    1

/*
 * Asks a job's own fence whether the job is over, which is how missed events are healed. The
 * fence may have been freed and reused, and then shows another key. Returns FENCE_PENDING, the
 * time at which it was signalled, or FENCE_GONE if that can no longer be told.
 */
static __always_inline __u64 job_fence_fate(const struct job *job, __u64 now_ns)
{
	const struct dma_fence *fence = (const struct dma_fence *)job->fence;
	__u64 signalled_ns;

	if (job_key(BPF_CORE_READ(fence, context), BPF_CORE_READ(fence, seqno)) != job->key)
		return FENCE_GONE;
	if (!(BPF_CORE_READ(fence, flags) & FENCE_FLAG(SIGNALED)))
		return FENCE_PENDING;
	/* The timestamp shares its place with the RCU head that frees the fence. */
	signalled_ns = BPF_CORE_READ(fence, timestamp);
	return signalled_ns >= job->queued_ns && signalled_ns <= now_ns ? signalled_ns : FENCE_GONE;
}

#endif

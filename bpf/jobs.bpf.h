/* SPDX-License-Identifier: (MIT OR GPL-2.0) */
/*
 * The jobs that are queued or running. A BPF hash would cost more than all the rest together, so
 * this is an open-addressed array in which nearly every job sits at its first probe. It holds
 * kernel addresses, and is therefore not pinned.
 */
#ifndef BPF_JOBS_H
#define BPF_JOBS_H

#include "events.h"
#include "maps.bpf.h"

/* With 32,768 jobs in it, fewer than one insertion in 100 million finds all its probes taken. */
#define JOB_SLOTS  35300
#define JOB_PROBES 256
/* A context's jobs go to consecutive slots among this many, which keeps them in the CPU's cache. */
#define JOB_HOME_SLOTS	   32768
#define JOB_CONTEXT_STRIDE 20251 /* that number divided by the golden ratio */

/* In place of a key. No job has fence context 0. */
#define KEY_FREE    0
#define KEY_FILLING 1

/* In place of the time of the run. */
#define RUN_NOT_SEEN 0
#define RUN_ENDED    1 /* another event has counted the job; the entry waits for its own done */

/* Where a job's time goes. The job holds both tenants until it has been counted. */
union job_owner {
	__u64 word;
	__u32 tenants;
	struct {
		__u16 tenant_slots[TABLE_COUNT];
		__u16 ring_slot;
		__u8 watched_by; /* a bit for each watch */
		__u8 skipped;	 /* 1 + its cause, once it has ended ahead of older jobs */
	};
};

/* Owners are passed as words, which the compiler then keeps whole in one register. */
static __always_inline union job_owner owner_of(__u64 word)
{
	return (union job_owner){ .word = word };
}

/* Two 32-bit clocks, one for each table of tenants; see waits.bpf.h. */
union wait_clocks {
	__u64 both;
	__u32 of[TABLE_COUNT];
};

struct job {
	__u64 key;
	__u64 handle; /* for job_probe() */
	__u64 queued_ns;
	__u64 run_ns;
	union job_owner owner;
	union wait_clocks others;
	union {
		__u32 holds;
		__u16 ring_times[TABLE_COUNT]; /* see waits.bpf.h */
		__u16 queue_timeline;	       /* on a per-queue ring */
	};
	__u16 ticket; /* see timelines.bpf.h */
	__u16 older;  /* the slot of the job with the ticket before */
};

/* What a job's own fence says, when an event may have been missed. */
struct job_status {
	__u64 run_ns;  /* 0 if not known */
	__u64 done_ns; /* likewise */
	__u32 cause;
	enum {
		JOB_PENDING,
		JOB_ENDING, /* the hardware has finished, and the done is still to come */
		JOB_OVER,   /* no event will come any more */
		JOB_KILLED, /* over without having run */
		JOB_GONE,   /* over, and its fence can tell no more */
	} state;
};

/* The front end defines this. It must be safe with a handle that has been freed. */
int job_probe(const struct job *job, struct job_status *status);

static struct job jobs[JOB_SLOTS];
/* At least the number of any probe that has ever been used, which keeps most misses short. */
static __u64 deepest_job_probe;

static __always_inline struct job *job_at(__u64 slot)
{
	return element_at(jobs, slot, JOB_SLOTS);
}

static __always_inline __u64 job_home(__u64 key)
{
	return ((key >> 32) * JOB_CONTEXT_STRIDE + key) % JOB_HOME_SLOTS;
}

/* The probes after the first. */
static __always_inline __u64 job_further_slot(__u64 key, __u32 probe)
{
	return hash_to_slot(mix(first_hash(key), probe), JOB_SLOTS);
}

static long job_search_step(__u32 probe, struct search *search)
{
	__u32 slot = job_further_slot(search->key, probe);
	const struct job *job = job_at(slot);

	if (!job || READ_ONCE(job->key) != search->key)
		return LOOP_ON;
	search->found = slot;
	return LOOP_STOP;
}

__noinline int job_search_further(__u64 key)
{
	struct search search = { .key = key, .found = NO_SLOT };

	bpf_loop(READ_ONCE(deepest_job_probe) + 1, job_search_step, &search, 0);
	return search.found;
}

/* Returns the job's slot or NO_SLOT. */
static __always_inline __u32 job_search(__u64 key)
{
	__u64 home = job_home(key);

	return READ_ONCE(jobs[home].key) == key ? home : (__u32)job_search_further(key);
}

static long job_claim_step(__u32 probe, struct search *search)
{
	__u32 slot = job_further_slot(search->key, probe);
	struct job *job = job_at(slot);

	if (!job || READ_ONCE(job->key) || !atomic_replace(&job->key, KEY_FREE, KEY_FILLING))
		return LOOP_ON;
	__sync_fetch_and_or(&deepest_job_probe, probe);
	search->found = slot;
	return LOOP_STOP;
}

__noinline int job_claim_further(__u64 key)
{
	struct search search = { .key = key, .found = NO_SLOT };

	bpf_loop(JOB_PROBES, job_claim_step, &search, 0);
	return search.found;
}

/* An entry that nobody else looks at until job_publish(), or NULL if the table is full. */
static __always_inline struct job *job_claim(__u64 key)
{
	struct job *job = &jobs[job_home(key)];

	if (likely(atomic_replace(&job->key, KEY_FREE, KEY_FILLING)))
		return job;
	return job_at((__u32)job_claim_further(key));
}

static __always_inline void job_publish(struct job *job, __u64 key)
{
	order_memory();
	WRITE_ONCE(job->key, key);
}

/* For the job's own done, during which nobody else frees the entry. */
static __always_inline void job_free(struct job *job)
{
	order_memory();
	WRITE_ONCE(job->key, KEY_FREE);
}

/* Copies an entry that may be freed and reused meanwhile. False if it was, or holds no job. */
static __always_inline bool job_copy(struct job *copy, const struct job *job)
{
	__u64 key = READ_ONCE(job->key);

	order_memory();
	*copy = *job;
	order_memory();
	return key > KEY_FILLING && READ_ONCE(job->key) == key && copy->key == key;
}

#endif

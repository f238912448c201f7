/* SPDX-License-Identifier: MIT */
/* Explains each job's wait from the jobs that ended before it, and keeps the longest waits. */
#ifndef STATS_WAITS_H
#define STATS_WAITS_H

#include "base/util.h"
#include "base/vec.h"

#define OWNER_NAME_BYTES 16
#define RING_ID_BYTES	 64
#define UID_UNKNOWN	 UINT32_MAX
#define TIME_NEVER	 UINT64_MAX
#define LONGEST_KEPT	 5
#define HISTORY_SPANS	 256
#define KNOWN_CONTEXTS	 256

struct owner {
	uint32_t pid; /* 0 if it is no process, or none that we can see */
	uint32_t uid;
	char name[OWNER_NAME_BYTES]; /* empty if the owner is not known */
};

/* A time that has not come yet is TIME_NEVER. */
struct timed_job {
	uint64_t queued_ns;
	uint64_t ready_ns; /* when its dependencies were met */
	uint64_t started_ns;
	uint64_t done_ns;
	uint32_t context; /* of its fence; 0 if it has none */
	uint32_t seqno;
	uint32_t dependency; /* the context of the fence that it waited for last */
	uint16_t ring;	     /* from wait_log_ring() */
	uint8_t card;
	bool own;	  /* it is a job of the program that is being explained */
	bool is_parallel; /* its ring runs several jobs at once, so none waits behind another */
	struct owner owner;
};

/* What took up most of a wait. */
enum wait_cause {
	WAIT_IDLE_RING, /* the scheduler's own delay, or a dependency that was not seen */
	WAIT_OWN_JOBS,
	WAIT_OTHERS,
	WAIT_DEPENDENCY,
	WAIT_CAUSES
};

extern const char *const wait_cause_names[WAIT_CAUSES];

struct wait {
	uint64_t queued_ns;
	uint64_t wait_ns;
	enum wait_cause cause;
	uint16_t ring;
	struct owner owner;
	struct owner holder;   /* the other process that had the ring for longest, if any had */
	struct owner producer; /* whose job it depended on, if that is known */
};

struct ring_history {
	char device[RING_ID_BYTES];
	char name[RING_ID_BYTES];
	uint64_t old_job_until_ns; /* when a job from before the measurement was last seen on it */
	size_t count;		   /* of all spans so far; the array wraps */
	/* Consecutive jobs of one owner make one span. */
	struct ring_span {
		uint64_t from_ns, until_ns;
		struct owner owner;
		bool own;
	} spans[HISTORY_SPANS];
};

/* A zeroed one is empty. */
struct wait_log {
	VEC(struct ring_history *) rings;
	struct {
		uint32_t context;
		struct owner owner;
	} contexts[KNOWN_CONTEXTS];
	struct wait longest[LONGEST_KEPT]; /* the longest first; unused ones have no length */
};

void wait_log_free(struct wait_log *log);
/* A small number for a ring, or -ENOMEM. */
int wait_log_ring(struct wait_log *log, const char *device, const char *name);
/* Call it for every job, in the order in which they end. */
void wait_log_add(struct wait_log *log, const struct timed_job *job);
/* Call it before the job is added. If the job has not started, it has waited until @now_ns. */
struct wait wait_log_explain(const struct wait_log *log, const struct timed_job *job,
			     uint64_t now_ns);
/* Keeps @wait if it is among the longest. */
void wait_log_rank(struct wait_log *log, const struct wait *wait);

static inline bool same_owner(const struct owner *a, const struct owner *b)
{
	return a->pid == b->pid && (a->pid || streq(a->name, b->name));
}

#endif

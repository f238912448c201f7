/* SPDX-License-Identifier: MIT */
/*
 * Splits a program's wall time by what its GPU jobs were doing. Jobs are collected in any order.
 * time_split_advance() then counts the time up to some instant, and forgets the jobs before it.
 */
#ifndef STATS_TIME_SPLIT_H
#define STATS_TIME_SPLIT_H

#include "stats/waits.h"

#define SPLIT_MAX_CARDS 64
#define MAX_CULPRITS	64

/* Each instant goes to the first of these that applies. */
enum part {
	PART_RUNNING, /* one of its jobs executes */
	PART_BEHIND,  /* one is ready, and its ring runs a job of another process */
	PART_BLOCKED, /* one is outstanding for any other cause */
	PART_STARVED, /* it has given the GPU nothing */
	PART_COUNT
};

enum finding {
	FINDING_GPU_BOUND,
	FINDING_NEIGHBOUR = PART_BEHIND,
	FINDING_BLOCKED = PART_BLOCKED,
	FINDING_STARVED = PART_STARVED,
	FINDING_THROTTLED,
	FINDING_UNKNOWN
};

/* The most active one comes first. */
enum thread_state {
	THREAD_RUNNABLE,
	THREAD_IN_IO,
	THREAD_ASLEEP,
	THREAD_STATES
};

struct culprit {
	struct owner owner;
	uint64_t ns;
	uint16_t ring;	  /* the one on which it did so for longest at a stretch, */
	uint64_t most_ns; /* and for how long */
};

/* The longest time comes first. When the list is full, the least goes into an entry "other". */
struct culprits {
	size_t count;
	struct culprit items[MAX_CULPRITS];
};

struct period {
	uint64_t from_ns, until_ns;
};

struct split_totals {
	uint64_t parts_ns[PART_COUNT];
	uint64_t throttled_ns;	   /* a part of the running time */
	struct culprits holders;   /* they add up to PART_BEHIND */
	struct culprits producers; /* of dependencies; the rest of PART_BLOCKED has other causes */
	struct period longest_gaps[LONGEST_KEPT]; /* of PART_STARVED */
	uint64_t starved_samples[THREAD_STATES];
	uint64_t card_throttled_ns[SPLIT_MAX_CARDS];
	uint64_t used_cards; /* a bit for each on which one of its jobs executed */
};

struct throttling {
	struct period period;
	uint8_t card;
};

struct thread_sample {
	uint64_t time_ns;
	enum thread_state state;
};

struct time_split {
	struct split_totals totals;
	uint64_t counted_ns; /* the instant up to which the totals reach */
	/* The caller appends to these three. Samples must be in the order of their times. */
	VEC(struct timed_job) jobs;
	VEC(struct throttling) throttlings;
	VEC(struct thread_sample) samples;

	/* private: */
	struct period gap; /* the latest */
};

void time_split_init(struct time_split *split, uint64_t begin_ns);
void time_split_free(struct time_split *split);

/*
 * Counts the time up to @until_ns. Every job that was outstanding before then must have been added,
 * whether or not it has ended; one may be there in both forms. A job that has not ended is
 * forgotten, and must be added again before the next call. Returns 0 or -ENOMEM.
 */
int time_split_advance(struct time_split *split, uint64_t until_ns);

enum finding split_finding(const uint64_t parts_ns[PART_COUNT], uint64_t throttled_ns);

#endif

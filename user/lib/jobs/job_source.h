/* SPDX-License-Identifier: MIT */
/*
 * A source of jobs tells who uses a card. It fills in a `struct card_usage` for each card that it
 * serves, and knows nothing of other sources.
 *
 * There are two sorts. One that counts in the kernel has `count`, never blocks, and gives rows of
 * totals. One that asks a driver has `fetch`, which runs on a thread because the driver may block,
 * and gives a full list of processes with their gains. Intel's is of the first sort, but gives its
 * rows in `read`, because they are up to date only once fdinfo has been fetched.
 */
#ifndef JOBS_JOB_SOURCE_H
#define JOBS_JOB_SOURCE_H

#include "base/log.h"
#include "base/worker.h"
#include "model/usage.h"
#include "proc/process.h"
#include "sensor/grbm.h"

/* What every source may use. */
struct job_env {
	const struct log *log;
	const char *pin_dir;
	const struct proc_view *view;
	const struct job_source *scheduler; /* whose BPF programs also follow KFD */
	struct arena *arena;		    /* for rows; it is emptied for each snapshot */
};

/* What the monitor knows of a card in the current snapshot. */
struct card_status {
	struct power_state power;
	const struct card_usage *traced; /* from the source that counts its jobs, or NULL */
	bool may_wake;			 /* a reading that keeps it awake is allowed */
};

/* A source on one card. */
struct job_card {
	struct worker worker; /* first, so that its address is the job_card's */
	struct job_source *source;
	const struct job_source_ops *ops;
	struct card card;
	const struct card_status *status;
	struct card_usage usage;
	bool fetching;
	void *state;
};

/* A source in one monitor. */
struct job_source {
	const struct job_source_ops *ops;
	const struct job_env *env;
	VEC(struct job_card *) cards;
	void *state;

	/* Kept up to date by `start` and `count`. */
	bool counting;
	unsigned int generation; /* rises whenever the totals are dropped or begin anew */
	const char *cgroup_namespace_root;
	uint64_t read_ns;
	uint64_t since_realtime_ns;
	uint64_t lost_events, unplaced_lost_events;
};

/* Any hook may be NULL. Those that return int give 0 or a negative errno. */
struct job_source_ops {
	const char *name; /* as `sources` in a report gives it */
	bool (*serves)(const struct card *card);

	/* The `state` of the source, and of each of its cards, is zeroed memory of this size. */
	size_t state_size, card_state_size;
	void (*release)(void *state);
	void (*release_card)(void *state); /* may run on the card's thread, after `release` */

	/* Opens what needs privilege, and starts no thread. @new_cards: try again if it failed. */
	void (*start)(struct job_source *source, bool new_cards);
	/* Fills in the usage of all its cards. */
	int (*count)(struct job_source *source);
	grbm_probe_fn probe; /* its context is the job_card */

	/* Work for all cards at once, before the monitor decides which of them it may wake. */
	int (*discover)(struct job_source *source, uint64_t now_ns);
	/* Returns whether to call `fetch`, which may use only the card's `state` and `card`. */
	bool (*prepare)(struct job_card *card);
	void (*fetch)(struct job_card *card);
	/* Fills in the card's usage. It is not called while a `fetch` is still running. */
	int (*read)(struct job_card *card);

	/* Whether its cards have had no user since the last snapshot. NULL means "cannot tell". */
	bool (*is_idle)(struct job_source *source, uint64_t now_ns);
};

extern const struct job_source_ops drm_sched_source, fdinfo_source, intel_source, kfd_source,
	nvml_source;

/*
 * Of two sources that are equally accurate, the first is used, but of two rows of run times the
 * later. The scheduler comes first, Intel's follows fdinfo, and NULL ends the list.
 */
extern const struct job_source_ops *const all_job_sources[MAX_SOURCES + 1];

int job_source_init(struct job_source *source, const struct job_source_ops *ops,
		    const struct job_env *env);
/* Its cards must have been freed. */
void job_source_release(struct job_source *source);

/* Adds a card to the source. NULL if memory has run out. */
struct job_card *job_card_new(struct job_source *source, const struct card *card,
			      const struct card_status *status);
void job_card_free(struct job_card *card);

/* Forgets the rows of the previous snapshot. */
void job_card_begin(struct job_card *card);

/* Starts a fetch, unless the result of an earlier one has not been used yet. */
void job_card_request(struct job_card *card);

/* Waits until @deadline_ns at most. If the fetch is late, the usage is left as not `fresh`. */
int job_card_collect(struct job_card *card, uint64_t deadline_ns);

#endif

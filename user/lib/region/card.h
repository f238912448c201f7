/* SPDX-License-Identifier: MIT */
/*
 * What our own process did on one card during a region. Two accounts are kept, one from single jobs
 * and one from the snapshots' totals, and at the end each figure is taken from the better one.
 */
#ifndef REGION_CARD_H
#define REGION_CARD_H

#include "jobs/injected/reader.h"
#include "monitor/gpu.h"

/* In place of the index of a phase. */
#define WHOLE_REGION SIZE_MAX

#define COUNT_FIGURES FIGURE_RANGE(FIGURE_JOBS, FIGURE_WAIT_NS)
#define COST_FIGURES  (1U << FIGURE_BUSY_NS | COUNT_FIGURES)

struct sums {
	uint64_t engines_ns[ENGINE_COUNT];
	uint64_t jobs, errors, wait_ns;
};

struct job_sums {
	struct sums sums;
	struct coverage cuda[CUDA_ENGINES]; /* CUDA's jobs overlap, so their time is kept here */
};

/* What NVML has shown of a card that runs CUDA. */
struct cuda_counter {
	uint64_t latest_ns, gained_ns;
	uint64_t worked_ns; /* when it last showed work */
	bool has_answered;
	bool lists_us;
	/* Other pids that it has listed. An unknown one may be ours, in another pid namespace. */
	uint32_t neighbour, unknown;
	bool has_many_unknown;
	struct unavailable no_time, no_list; /* each has a detail if a reading has failed */
};

struct region_card {
	char id[sizeof(((struct card *)NULL)->id)];
	bool runs_cuda;
	const struct gpu *gpu; /* in the latest snapshot; NULL if it has been removed */

	/* From the jobs that were queued in the region. */
	struct job_sums jobs;
	VEC(struct job_sums) phases;
	/* A CUDA job that started after the end is among them, since it may have been queued in
	 * time. */
	bool has_late_jobs;
	uint64_t events; /* for any job of the process, whenever that was queued */

	/* From the snapshots. */
	struct sums latest, gained;
	uint64_t lost_events;
	bool has_lost_events;
	bool has_run_times; /* the process's time comes from the hardware's counters */
	bool was_open, was_restarted;
	bool bypassed, has_uncounted_work;
	struct cuda_counter counter;

	/* The count of ended jobs that region_card_has_jobs_left() waits for. */
	uint64_t last_job;

	/* The result. Of `phase_cost`, only the accuracy, the sources and the reasons are set. */
	bool is_used;
	struct usage cost, phase_cost;
	struct unavailable why;
};

typedef VEC(struct region_card) region_card_list;

void region_card_free(struct region_card *card);

/* Takes in the latest snapshot of @gpu. Until the region @has_begun, that only sets the start. */
void region_card_read(struct region_card *card, const struct gpu *gpu, bool has_begun);
/* Whether the card has to be read even if that keeps it from suspending. */
bool region_card_needs_readings(const struct region_card *card);
/* Returns false if memory ran out. */
bool region_card_add_job(struct region_card *card, const struct drmscope_job *job, size_t phase);

/*
 * The first notes which jobs were outstanding in the latest snapshot, and the second tells whether
 * any still is. The caller raises `last_job` for each job that ends but was queued later.
 */
void region_card_await_jobs(struct region_card *card);
bool region_card_has_jobs_left(const struct region_card *card);

/* Sets the result. @no_events says why the scheduler's job events are incomplete, or is NULL. */
void region_card_conclude(struct region_card *card, const struct unavailable *no_events,
			  uint64_t wall_ns);
/* Makes all of the result absent. @why must outlast it. */
void region_card_fail(struct region_card *card, const struct unavailable *why);

/* Puts the numbers of @jobs into @cost, whose figures already have their sources or reasons. */
void cost_set_jobs(struct usage *cost, struct job_sums *jobs);
struct usage region_card_cost(struct region_card *card, size_t phase);

#endif

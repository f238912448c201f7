/* SPDX-License-Identifier: MIT */
/* Computing the figures of a run from its jobs, and from the sensors of the cards. */
#ifndef SESSION_FIGURES_H
#define SESSION_FIGURES_H

#include "base/coverage.h"
#include "session/session.h"
#include "stats/timeline.h"
#include "stats/verdict.h"

/*
 * job_totals.c. Percentiles always come from job events. Sums come either from a watch's totals,
 * which drop nothing, or from the events too.
 */
struct job_totals {
	struct series *series; /* owns the texts */
	struct run *run;       /* receives the figures */
	struct histogram job_times, waits;
	struct coverage any_busy;
	VEC(struct cuda_engine) cuda_engines; /* for job_totals_add() */
	bool has_run_times; /* some of the time is from the hardware's counters, as on xe */
	bool has_forgotten; /* job_totals_add() had too many processes, and forgot the least busy */
};

void job_totals_init(struct job_totals *totals, struct series *series, struct run *run);
void job_totals_free(struct job_totals *totals);

/* Adds a job to the percentiles and the kernels only. Follow it with job_totals_add_report(). */
void job_totals_add_times(struct job_totals *totals, const struct drmscope_job *job);
/* Adds the sums of a drmscope_watch_report(). */
void job_totals_add_report(struct job_totals *totals, const struct drmscope_record *report);
/* The same for one of its devices. */
void job_totals_add_device(struct job_totals *totals, const struct drmscope_record *device);
/* Adds a job to the percentiles and to the sums, in bounded memory. */
void job_totals_add(struct job_totals *totals, const struct drmscope_job *job);

/* Sorts the run's processes and kernels, and sets its percentiles. */
void job_totals_finish(struct job_totals *totals);
void run_sort_processes(struct run *run);

/* sensor_stats.c: what the snapshots showed of each card. */

/* The energy and the peaks of a card in one phase. */
struct readings {
	struct figure figures[QUANTITY_COUNT];
};

struct error_counts {
	uint64_t timeouts; /* jobs that hung */
	uint64_t xids;	   /* errors that NVIDIA's driver reported */
};

struct card_stats {
	struct run_card card;
	struct figure busy_ns, clock_hz;
	VEC(struct readings) phases; /* by their index */
	double joules;		     /* the latest reading */
	double covered_ns;
	struct figure driver_busy_ns;
	double clock_weight, weighted_hz;
	share_list blocks_ns;
	word_list throttling;
	struct error_counts errors_before, errors; /* whoever caused them */
	const char *largest_neighbour;		   /* by its memory */
	double neighbour_bytes;
	VEC(uint64_t)
	read_pids; /* the command's processes that a snapshot found with the card open */
	bool idle_before, busy_now;
	bool blocks_sampled;
	bool bypassed;		      /* it had work that the scheduler cannot see */
	bool bypassed_by[SIDE_COUNT]; /* whose work that was */
	bool bypassed_earlier;	      /* by a process that had exited before the run */
	bool untraced;		      /* its jobs are not counted */
	bool unwatched; /* not even its processes' total time is in the watch's report */
	/* By the snapshots' own figures for its processes: */
	bool worked_for[SIDE_COUNT];
	double command_ns;
};

struct sensor_stats {
	struct series *series;	   /* owns the texts */
	struct timeline *timeline; /* also gets the snapshots; may be NULL */
	VEC(struct card_stats) cards;
	bool watch_sees_queues; /* the watch's report has each ROCm queue of the command */
	/* The owner may set these: */
	const struct phase_log *phases; /* NULL for no phases */
	struct members *members;	/* NULL if every process counts */
	bool has_no_watch;		/* no card but NVIDIA's has its jobs counted */
	bool follows_pid;		/* so the snapshots see the process for the whole run */
};

void sensor_stats_init(struct sensor_stats *stats, struct series *series,
		       struct timeline *timeline);
void sensor_stats_free(struct sensor_stats *stats);
void sensor_stats_add(struct sensor_stats *stats, const struct session_snapshot *snapshot);
/* NULL if no snapshot had that card. */
struct card_stats *sensor_stats_card(const struct sensor_stats *stats, const char *id);
/* Whether a snapshot was taken while that process of the command had the card open. */
bool card_stats_has_read(const struct card_stats *seen, uint64_t pid);

/* Whether a card that was idle before the run still reads as busy. */
bool sensor_stats_lags(const struct sensor_stats *stats);
/* For a run with no jobs: adds the cards that were busy, and estimates its GPU time from them. */
void sensor_stats_estimate(const struct sensor_stats *stats, struct run *run);
/* Sets the figures of the cards that @run has used. */
void sensor_stats_report(const struct sensor_stats *stats, struct run *run);
/* Sets the energy and the peaks of @phase, which has @index in the log, on the cards of @run. */
void sensor_stats_report_phase(const struct sensor_stats *stats, const struct run *run,
			       size_t index, struct run *phase);

/* bypass.c: work whose jobs a watch does not count, such as ROCm's. */

/* @totals is a watch's report. */
void bypass_add_totals(struct sensor_stats *stats, const struct drmscope_record *totals);
/* Whether the command had such work, so that the cards' counters must be waited for. */
bool bypass_needs_counters(const struct sensor_stats *stats);
/* Adds an estimate of that work to @run, or says there why it cannot be counted. */
void bypass_count(const struct sensor_stats *stats, struct run *run, struct measure_result *result);

/* run_totals.c: all of the above, for a run of a command and for each of its phases. */
struct run_totals {
	struct job_totals jobs;
	struct sensor_stats sensors;
	struct phase_log *log;
	VEC(struct phase_totals *) phases; /* by their index; NULL for one that has had no job */
	uint64_t events, timeouts;	   /* of the command's jobs */
	share_list engines_ns, cards_ns;   /* the sums of those jobs' times */
	struct figure why_no_events;	   /* valid if there is an event for each job */
	bool has_unknown_queue_time;
};

void run_totals_init(struct run_totals *totals, struct series *series, struct run *run,
		     struct phase_log *log, struct members *members);
void run_totals_free(struct run_totals *totals);
void run_totals_add_job(struct run_totals *totals, const struct drmscope_job *job);
/* Adds the sums of a watch's @report. */
void run_totals_add_report(struct run_totals *totals, const struct drmscope_record *report,
			   bool has_stream, bool has_dropped_events);
/* Call it last, once the run has its wall time. Adds notes to @result. */
void run_totals_finish(struct run_totals *totals, struct measure_result *result);

#endif

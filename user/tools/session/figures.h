/* SPDX-License-Identifier: MIT */
/* Computing the figures of a run from its jobs, and from the sensors of the cards. */
#ifndef SESSION_FIGURES_H
#define SESSION_FIGURES_H

#include "session/session.h"
#include "stats/series.h"
#include "stats/timeline.h"

/*
 * job_totals.c. Percentiles always come from job events. Sums come either from a watch's totals,
 * which drop nothing, or from the events too.
 */
struct job_totals {
	struct series *series; /* owns the texts */
	struct run *run;       /* receives the figures */
	struct histogram job_times, waits;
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

/* Sorts the run's processes and kernels, and sets its percentiles unless they would lack some of
 * its jobs. */
void job_totals_finish(struct job_totals *totals, bool has_dropped_events);

/* sensor_stats.c */
struct sensor_stats {
	struct series *series;	   /* owns the texts */
	struct timeline *timeline; /* also gets the snapshots; may be NULL */
	VEC(struct card_stats) cards;
};

void sensor_stats_init(struct sensor_stats *stats, struct series *series,
		       struct timeline *timeline);
void sensor_stats_free(struct sensor_stats *stats);
void sensor_stats_add(struct sensor_stats *stats, const struct session_snapshot *snapshot);

/* Whether a card that was idle before the run still reads as busy. */
bool sensor_stats_lags(const struct sensor_stats *stats);
/* For a run with no jobs: adds the cards that were busy, and estimates its GPU time from them. */
void sensor_stats_estimate(const struct sensor_stats *stats, struct run *run);
/* Sets the figures of the cards that @run has used. */
void sensor_stats_report(const struct sensor_stats *stats, struct run *run);

#endif

/* SPDX-License-Identifier: MIT */
/*
 * The figures of a run that come from jobs. Percentiles always come from job events. Sums come
 * either from a watch's totals, which drop nothing, or from the events too.
 */
#ifndef SESSION_JOB_TOTALS_H
#define SESSION_JOB_TOTALS_H

#include "stats/series.h"

struct job_totals {
	struct series *series; /* owns the texts */
	struct run *run;       /* receives the figures */
	struct histogram job_times, waits;
	bool has_folded; /* job_totals_add() had too many processes, and forgot the least busy */
};

/* If memory runs out in any of these, the series' arena records it. */
void job_totals_init(struct job_totals *totals, struct series *series, struct run *run);
void job_totals_free(struct job_totals *totals);

/* Adds a job to the percentiles only. Follow it with job_totals_add_report(). */
void job_totals_add_times(struct job_totals *totals, const struct drmscope_job *job);
/* Adds the sums of a drmscope_watch_report(). */
void job_totals_add_report(struct job_totals *totals, const struct drmscope_record *report);
/* Adds a job to the percentiles and to the sums, in bounded memory. */
void job_totals_add(struct job_totals *totals, const struct drmscope_job *job);

/* Sorts the run's processes, and sets its percentiles unless they would lack some of its jobs. */
void job_totals_finish(struct job_totals *totals, bool has_dropped_events);

#endif

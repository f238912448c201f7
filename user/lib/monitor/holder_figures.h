/* SPDX-License-Identifier: MIT */
/* The figures of a process or cgroup that do not come from the scheduler's counts. */
#ifndef MONITOR_HOLDER_FIGURES_H
#define MONITOR_HOLDER_FIGURES_H

#include "monitor/gpu.h"

extern const enum drmscope_metric region_metrics[REGION_COUNT];

void figures_no_memory(struct drmscope_record *record, enum drmscope_reason reason,
		       const char *detail);
void figures_zero_memory(struct drmscope_record *record);
void figures_of_memory(const struct gpu *gpu, const struct holder *holder,
		       struct drmscope_record *record);
void figures_of_rocm(const struct rocm_usage *usage, struct drmscope_record *record);

/* Busy time from fdinfo. Adds this interval's share of the card's energy to *@joules. */
void figures_of_usage(const struct gpu *gpu, const struct usage *usage, double *joules,
		      struct drmscope_record *record);

/* For a tenant of a traced card that has queued no job. */
void figures_of_no_jobs(const struct gpu *gpu, const struct moment *moment,
			struct drmscope_record *record);

/* Withdraws the figures that would make a tenant with queues of its own read as idle. */
void figures_of_bypass(struct drmscope_record *record);

/* Gives a reason to each figure that every tenant has a key for, unless it has one or a value. */
void figures_complete(const struct gpu *gpu, struct drmscope_record *record);

#endif

/* SPDX-License-Identifier: MIT */
/* Percentiles of any number of times, to 0.2 %, in a fixed space. A zeroed one is empty. */
#ifndef STATS_HISTOGRAM_H
#define STATS_HISTOGRAM_H

#include "stats/series.h"

#define HISTOGRAM_STEP_BITS 8 /* each doubling has 256 buckets */

struct histogram {
	uint64_t count;
	uint64_t max_ns;
	uint64_t buckets[(64 - HISTOGRAM_STEP_BITS + 1) << HISTOGRAM_STEP_BITS];
};

void histogram_add(struct histogram *histogram, uint64_t ns);
/* The least time that @percent of them do not exceed. */
uint64_t histogram_percentile(const struct histogram *histogram, unsigned int percent);

/* Gives a run's @figures their percentiles, and adds the times to the distributions of @series. */
void histogram_report(const struct histogram *jobs, const struct histogram *waits,
		      struct series *series, struct figure *figures);

#endif

/* SPDX-License-Identifier: MIT */
/* Histograms, medians, and the comparison of two samples. */
#ifndef STATS_STATISTICS_H
#define STATS_STATISTICS_H

#include "base/vec.h"
#include "common/message.h"

/* A histogram of durations, with a resolution of 0.2 %. A zeroed one is empty. */
struct histogram {
	uint64_t count;
	uint64_t max_ns;
	VEC(uint64_t) buckets;
};

void histogram_add(struct histogram *histogram, uint64_t ns);
void histogram_merge(struct histogram *to, const struct histogram *from);
/* Leaves it empty, and ready for use. */
void histogram_clear(struct histogram *histogram);
/* The least time that @percent of the times do not exceed. There must be at least one. */
uint64_t histogram_percentile(const struct histogram *histogram, unsigned int percent);
uint64_t histogram_count_below(const struct histogram *histogram, double ns);

/*
 * Samples are compared by their ranks. That assumes nothing about the distribution of the noise,
 * and one slow run hardly affects it. Each bound of an interval holds with this confidence.
 * Where several @comparisons are made together, each is made stricter, so that all their bounds
 * hold at once with this confidence (Bonferroni's correction).
 */
#define CONFIDENCE_PERCENT 95

struct interval {
	double low;
	double middle;
	double high;
};

/* Sorts @values, of which there is at least one, and returns their least, median and greatest. */
struct interval spread_of(double *values, size_t count);

/* What there are too few values for is NaN. */
struct moments {
	double mean;
	double deviation;
};

struct moments moments_of(const double *values, size_t count);

/*
 * How many of the @old_count * @new_count pairs may fall beyond a bound, by the distribution of
 * Mann and Whitney's U. Negative if the samples are too small to give any bound.
 */
long pairs_beyond_bound(size_t old_count, size_t new_count, size_t comparisons);

/* The fewest new runs that give a bound against @old_count, or against as many if that is 0. */
size_t fewest_runs(size_t old_count);

/*
 * The ratio of new to old, after Hodges and Lehmann: the median of all the pairs' ratios.
 * Returns false if the samples are too small.
 */
bool ratio_of(const double *old, size_t old_count, const double *new, size_t new_count,
	      size_t comparisons, struct interval *ratio);

/* How many runs on each side would shrink @ratio's interval to exclude @limit. May be infinite. */
double runs_to_settle(const struct interval *ratio, double limit, size_t old_count,
		      size_t new_count);

#endif

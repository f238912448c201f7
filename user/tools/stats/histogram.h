/* SPDX-License-Identifier: MIT */
/* A histogram of durations, with a resolution of 0.2 %. A zeroed one is empty. */
#ifndef STATS_HISTOGRAM_H
#define STATS_HISTOGRAM_H

#include <stdint.h>

#include "base/vec.h"

struct histogram {
	uint64_t count;
	uint64_t max_ns;
	VEC(uint64_t) buckets;
};

/* These two return false if memory ran out. */
bool histogram_add(struct histogram *histogram, uint64_t ns);
bool histogram_merge(struct histogram *to, const struct histogram *from);
/* Leaves it empty, and ready for use. */
void histogram_clear(struct histogram *histogram);

/* The least time that @percent of the times do not exceed. There must be at least one. */
uint64_t histogram_percentile(const struct histogram *histogram, unsigned int percent);
uint64_t histogram_count_below(const struct histogram *histogram, double ns);

#endif

/* SPDX-License-Identifier: MIT */
#ifndef MODEL_PERCENTILE_H
#define MODEL_PERCENTILE_H

#include <stdbool.h>
#include <stdint.h>

#include "usage_types.h"

struct percentiles {
	uint64_t p50_ns;
	uint64_t p99_ns;
	uint64_t max_ns;
};

/*
 * Sums up what a histogram has gained since @previous, and brings that up to date. A percentile is
 * the middle of its bucket and the maximum is the top of its own, but none is above @longest_ns,
 * the longest time ever counted. False if nothing was gained.
 */
bool percentiles_since(const __u32 *buckets, __u32 *previous, uint64_t longest_ns,
		       struct percentiles *percentiles);

#endif

// SPDX-License-Identifier: MIT
#include "run/histogram.h"

#include "base/util.h"

#define STEPS (UINT64_C(1) << HISTOGRAM_STEP_BITS)

void histogram_add(struct histogram *histogram, uint64_t ns)
{
	unsigned int shift = 63 - __builtin_clzll(ns | STEPS) - HISTOGRAM_STEP_BITS;

	histogram->buckets[shift * STEPS + (ns >> shift)]++;
	histogram->count++;
	histogram->max_ns = max_u64(histogram->max_ns, ns);
}

uint64_t histogram_percentile(const struct histogram *histogram, unsigned int percent)
{
	uint64_t rank = (histogram->count * percent + 99) / 100, bucket = 0, shift, floor_ns;

	for (; rank > histogram->buckets[bucket]; bucket++)
		rank -= histogram->buckets[bucket];
	shift = sub_u64(bucket / STEPS, 1);
	floor_ns = (bucket - shift * STEPS) << shift;
	return min_u64(floor_ns + (UINT64_C(1) << shift) / 2, histogram->max_ns);
}

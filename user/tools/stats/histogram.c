// SPDX-License-Identifier: MIT
#include "stats/histogram.h"

#include <math.h>

#include "base/util.h"

#define STEPS (UINT64_C(1) << HISTOGRAM_STEP_BITS)

void histogram_add(struct histogram *histogram, uint64_t ns)
{
	unsigned int shift = 63 - __builtin_clzll(ns | STEPS) - HISTOGRAM_STEP_BITS;

	histogram->buckets[shift * STEPS + (ns >> shift)]++;
	histogram->count++;
	histogram->max_ns = max_u64(histogram->max_ns, ns);
}

static uint64_t middle_ns(const struct histogram *histogram, uint64_t bucket)
{
	uint64_t shift = sub_u64(bucket / STEPS, 1), floor_ns = (bucket - shift * STEPS) << shift;

	return min_u64(floor_ns + (UINT64_C(1) << shift) / 2, histogram->max_ns);
}

uint64_t histogram_percentile(const struct histogram *histogram, unsigned int percent)
{
	uint64_t rank = (histogram->count * percent + 99) / 100, bucket = 0;

	for (; rank > histogram->buckets[bucket]; bucket++)
		rank -= histogram->buckets[bucket];
	return middle_ns(histogram, bucket);
}

static void distribute(const struct histogram *histogram, struct distribution *distribution)
{
	for (size_t bucket = 0; bucket < ARRAY_SIZE(histogram->buckets); bucket++) {
		long bin;

		if (!histogram->buckets[bucket])
			continue;
		bin = lround(BINS_PER_DECADE * log10(max_u64(middle_ns(histogram, bucket), 1)));
		distribution->counts[min_u64(bin, DISTRIBUTION_BINS - 1)] +=
			histogram->buckets[bucket];
	}
	distribution->total += histogram->count;
}

void histogram_report(const struct histogram *jobs, const struct histogram *waits,
		      struct series *series, struct figure *figures)
{
	if (!jobs->count) {
		for (enum quantity quantity = JOB_P50; quantity <= WAIT_P99; quantity++)
			figures[quantity] = (struct figure){ .detail = "no job ended" };
		return;
	}
	figures[JOB_P50] = figure_of(histogram_percentile(jobs, 50));
	figures[JOB_P99] = figure_of(histogram_percentile(jobs, 99));
	figures[JOB_MAX] = figure_of(jobs->max_ns);
	figures[WAIT_P50] = figure_of(histogram_percentile(waits, 50));
	figures[WAIT_P99] = figure_of(histogram_percentile(waits, 99));
	distribute(jobs, &series->job_times);
	distribute(waits, &series->waits);
}

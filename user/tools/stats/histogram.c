// SPDX-License-Identifier: MIT
#include "stats/statistics.h"

/* There are 256 buckets for each power of two. */
#define STEP_BITS 8
#define STEPS	  (UINT64_C(1) << STEP_BITS)

void histogram_add(struct histogram *histogram, uint64_t ns)
{
	unsigned int shift = 63 - __builtin_clzll(ns | STEPS) - STEP_BITS;
	size_t bucket = shift * STEPS + (ns >> shift);

	if (bucket >= histogram->buckets.count)
		need_memory(vec_extend(&histogram->buckets, bucket + 1));
	histogram->buckets.items[bucket]++;
	histogram->count++;
	histogram->max_ns = max_u64(histogram->max_ns, ns);
}

void histogram_merge(struct histogram *to, const struct histogram *from)
{
	need_memory(vec_extend(&to->buckets, from->buckets.count));
	for (size_t i = 0; i < from->buckets.count; i++)
		to->buckets.items[i] += from->buckets.items[i];
	to->count += from->count;
	to->max_ns = max_u64(to->max_ns, from->max_ns);
}

void histogram_clear(struct histogram *histogram)
{
	vec_free(&histogram->buckets);
	histogram->count = histogram->max_ns = 0;
}

static uint64_t middle_ns(const struct histogram *histogram, uint64_t bucket)
{
	uint64_t shift = sub_u64(bucket / STEPS, 1), floor_ns = (bucket - shift * STEPS) << shift;

	return min_u64(floor_ns + (UINT64_C(1) << shift) / 2, histogram->max_ns);
}

uint64_t histogram_percentile(const struct histogram *histogram, unsigned int percent)
{
	uint64_t rank = max_u64((histogram->count * percent + 99) / 100, 1), bucket = 0;

	for (; rank > histogram->buckets.items[bucket]; bucket++)
		rank -= histogram->buckets.items[bucket];
	return middle_ns(histogram, bucket);
}

uint64_t histogram_count_below(const struct histogram *histogram, double ns)
{
	uint64_t count = 0;

	for (size_t i = 0; i < histogram->buckets.count && middle_ns(histogram, i) < ns; i++)
		count += histogram->buckets.items[i];
	return count;
}

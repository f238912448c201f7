// SPDX-License-Identifier: MIT
#include "model/percentile.h"

#include "base/util.h"

/* The bucket of the @rank-th shortest time, counting from 1. */
static unsigned int bucket_of_rank(const uint32_t *gained, uint64_t rank)
{
	unsigned int bucket = 0;

	for (; bucket < HISTOGRAM_BUCKETS - 1 && rank > gained[bucket]; bucket++)
		rank -= gained[bucket];
	return bucket;
}

static uint64_t top_ns(unsigned int bucket, uint64_t longest_ns)
{
	if (bucket == HISTOGRAM_BUCKETS - 1)
		return longest_ns;
	return min_u64(histogram_floor_ns(bucket + 1), longest_ns);
}

static uint64_t middle_ns(unsigned int bucket, uint64_t longest_ns)
{
	return min_u64((histogram_floor_ns(bucket) + top_ns(bucket, UINT64_MAX / 2)) / 2,
		       longest_ns);
}

bool percentiles_since(const __u32 *buckets, __u32 *previous, uint64_t longest_ns,
		       struct percentiles *percentiles)
{
	uint32_t gained[HISTOGRAM_BUCKETS];
	uint64_t total = 0;

	if (!memcmp(buckets, previous, sizeof(gained)))
		return false;
	for (unsigned int i = 0; i < HISTOGRAM_BUCKETS; i++) {
		gained[i] = buckets[i] - previous[i];
		previous[i] += gained[i];
		total += gained[i];
		/* A job may have ended since @longest_ns was read. */
		if (gained[i])
			longest_ns = max_u64(longest_ns, histogram_floor_ns(i));
	}
	if (!total)
		return false;
	percentiles->p50_ns = middle_ns(bucket_of_rank(gained, (total + 1) / 2), longest_ns);
	percentiles->p99_ns =
		middle_ns(bucket_of_rank(gained, (total * 99 + 99) / 100), longest_ns);
	percentiles->max_ns = top_ns(bucket_of_rank(gained, total), longest_ns);
	return true;
}

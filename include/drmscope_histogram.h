/* SPDX-License-Identifier: MIT */
/* libdrmscope: what a long-running exporter needs besides snapshots. */
#ifndef DRMSCOPE_HISTOGRAM_H
#define DRMSCOPE_HISTOGRAM_H

#include "drmscope.h"

#ifdef __cplusplus
extern "C" {
#endif

#define DRMSCOPE_HISTOGRAM_BUCKETS 80

/**
 * struct drmscope_histogram - How a time is distributed over a ring's jobs that have ended.
 * @sum_ns: the sum of the times
 * @counts: the jobs in each bucket, modulo 2^32
 */
struct drmscope_histogram {
	uint64_t sum_ns;
	uint32_t counts[DRMSCOPE_HISTOGRAM_BUCKETS];
};

/**
 * struct drmscope_ring_histograms - A ring's histograms, since the report's counting_since.
 * @device: its device's record in the latest snapshot
 * @ring:   its own
 * @index:  a small number that is the ring's own for as long as counting_since stays the same
 * @job:    the jobs' busy times
 * @wait:   their waits
 */
struct drmscope_ring_histograms {
	const struct drmscope_record *device;
	const struct drmscope_record *ring;
	size_t index;
	struct drmscope_histogram job;
	struct drmscope_histogram wait;
};

/**
 * drmscope_histogram_limit_ns() - The least time that is too long for a bucket.
 *
 * There are four buckets to each doubling. The last has no limit, and gives UINT64_MAX.
 */
uint64_t drmscope_histogram_limit_ns(unsigned int bucket);

/* @histograms is valid during the call. */
typedef int (*drmscope_histograms_fn)(void *context,
				      const struct drmscope_ring_histograms *histograms);

/**
 * drmscope_each_histogram() - Visit the rings of the latest snapshot, which must have succeeded.
 * @monitor: the monitor
 * @visit:   called for each ring until it returns other than 0
 * @context: passed to @visit
 *
 * The buckets may include jobs that have ended since the snapshot.
 *
 * Return: what @visit last returned, or 0.
 */
int drmscope_each_histogram(const struct drmscope *monitor, drmscope_histograms_fn visit,
			    void *context);

/**
 * drmscope_start_counting() - Open the pinned counts, or load a copy, before the first snapshot.
 *
 * This starts no thread. Capabilities belong to threads, so between this call and the first
 * snapshot is where a process can drop them for good. If there are no counts, snapshots say why.
 */
void drmscope_start_counting(struct drmscope *monitor);

/**
 * drmscope_useful_capabilities() - What snapshots can use, once counting has started.
 *
 * Return: a bit, 1 << CAP_..., for each capability without which some figure of the present cards
 * may be permission_denied.
 */
uint64_t drmscope_useful_capabilities(const struct drmscope *monitor);

#ifdef __cplusplus
}
#endif

#endif

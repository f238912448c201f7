// SPDX-License-Identifier: MIT
/* The rings' histograms, which are too many figures to copy into every snapshot. */
#include "drmscope.h"
#include "monitor/monitor.h"

_Static_assert(DRMSCOPE_HISTOGRAM_BUCKETS == HISTOGRAM_BUCKETS, "the API shows every bucket");

uint64_t drmscope_histogram_limit_ns(unsigned int bucket)
{
	return bucket < HISTOGRAM_BUCKETS - 1 ? histogram_floor_ns(bucket + 1) : UINT64_MAX;
}

int drmscope_each_histogram(const struct drmscope *monitor, drmscope_histograms_fn visit,
			    void *context)
{
	const struct drmscope_record *next[MAX_DEVICES] = { 0 };
	const struct tracing *tracing = &monitor->tracing;
	const struct counts *counts = &tracing->counts;
	int result = 0;

	if (!tracing->counter || !monitor->previous_ns)
		return 0;
	for (size_t i = 0; i < MAX_DEVICES; i++)
		if (tracing->gpus[i])
			next[i] = record_children(tracing->gpus[i]->record, DRMSCOPE_SCOPE_RING);

	/* A device's records are in the order of its rings' slots. */
	for (size_t slot = 0; slot < counts->ring_count && !result; slot++) {
		const struct ring_counts *ring = &counts->rings[slot];
		size_t device = ring->device_slot % MAX_DEVICES;
		struct drmscope_histogram job, wait;
		struct drmscope_ring_histograms histograms = { .job = &job, .wait = &wait };

		if (!ring->name[0] || !next[device])
			continue;
		histograms.device = tracing->gpus[device]->record;
		histograms.ring = next[device];
		histograms.index = slot;
		job.sum_ns = ring->busy_ns;
		wait.sum_ns = ring->wait_ns;
		memcpy(job.counts, counts->histograms[slot].job, sizeof(job.counts));
		memcpy(wait.counts, counts->histograms[slot].wait, sizeof(wait.counts));
		next[device] = next[device]->next;
		result = visit(context, &histograms);
	}
	return result;
}

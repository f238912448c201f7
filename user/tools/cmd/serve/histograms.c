// SPDX-License-Identifier: MIT
#include "cmd/serve/histograms.h"

#include <errno.h>

#include "cmd/serve/labels.h"

/* Each bucket is a series for each ring, so only the limits at the doublings are kept. */
#define MERGED_BUCKETS 4

static const struct prom_family job_family = {
	.name = JOB_HISTOGRAM,
	.type = PROM_HISTOGRAM,
	.help = "The busy time of each job that has ended.",
};

static const struct prom_family wait_family = {
	.name = WAIT_HISTOGRAM,
	.type = PROM_HISTOGRAM,
	.help = "The time from queueing to start of each job that has ended.",
};

struct writer {
	struct histograms *histograms;
	struct prom_page *page;
	struct prom_text labels;
	struct prom_text limits[DRMSCOPE_HISTOGRAM_BUCKETS / MERGED_BUCKETS]; /* as labels */
};

void histogram_widen(struct wide_counts *wide, const struct drmscope_histogram *histogram)
{
	for (size_t i = 0; i < DRMSCOPE_HISTOGRAM_BUCKETS; i++)
		wide->buckets[i] += (uint32_t)(histogram->counts[i] - wide->buckets[i]);
}

static void write_ring(struct writer *writer, const struct drmscope_ring_histograms *ring,
		       const struct drmscope_histogram *histogram, struct wide_counts *wide)
{
	struct prom_text *labels = &writer->labels;
	uint64_t count = 0;

	labels_of(labels, ring->device, ring->ring, DRMSCOPE_SCOPE_RING);
	histogram_widen(wide, histogram);
	for (size_t i = 0; i < DRMSCOPE_HISTOGRAM_BUCKETS; i++) {
		count += wide->buckets[i];
		if ((i + 1) % MERGED_BUCKETS == 0)
			prom_part(writer->page, "_bucket", labels,
				  &writer->limits[i / MERGED_BUCKETS], count);
	}
	prom_part(writer->page, "_sum", labels, NULL, histogram->sum_ns / 1e9);
	prom_part(writer->page, "_count", labels, NULL, count);
}

static int write_jobs(void *context, const struct drmscope_ring_histograms *ring)
{
	struct writer *writer = context;

	if (!vec_extend(&writer->histograms->jobs, ring->index + 1))
		return -ENOMEM;
	write_ring(writer, ring, ring->job, &writer->histograms->jobs.items[ring->index]);
	return 0;
}

static int write_waits(void *context, const struct drmscope_ring_histograms *ring)
{
	struct writer *writer = context;

	if (!vec_extend(&writer->histograms->waits, ring->index + 1))
		return -ENOMEM;
	write_ring(writer, ring, ring->wait, &writer->histograms->waits.items[ring->index]);
	return 0;
}

void histograms_write(struct histograms *histograms, const struct drmscope *monitor,
		      struct prom_page *page)
{
	struct writer writer = { .histograms = histograms, .page = page };
	bool failed;

	for (size_t i = 0; i < ARRAY_SIZE(writer.limits); i++) {
		uint64_t limit_ns = drmscope_histogram_limit_ns((i + 1) * MERGED_BUCKETS - 1);

		prom_append(&writer.limits[i], "le=\"");
		if (limit_ns == UINT64_MAX)
			prom_append(&writer.limits[i], "+Inf");
		else
			prom_number(&writer.limits[i], limit_ns / 1e9);
		prom_append(&writer.limits[i], "\"");
	}
	prom_begin(page, &job_family);
	failed = drmscope_each_histogram(monitor, write_jobs, &writer);
	prom_begin(page, &wait_family);
	failed |= drmscope_each_histogram(monitor, write_waits, &writer) || writer.labels.failed;

	for (size_t i = 0; i < ARRAY_SIZE(writer.limits); i++) {
		failed |= writer.limits[i].failed;
		prom_free(&writer.limits[i]);
	}
	prom_free(&writer.labels);
	page->text.failed |= failed;
}

void histograms_free(struct histograms *histograms)
{
	vec_free(&histograms->jobs);
	vec_free(&histograms->waits);
}

// SPDX-License-Identifier: MIT
/* The rings' histograms of job and wait times. */
#include "cmd/serve/exporter.h"
#include "common/message.h"

/* Each bucket is one more series for each ring, so export only one for each power of two. */
#define MERGED_BUCKETS 4

struct histogram_writer {
	struct exporter *exporter;
	struct prom_page *page;
	bool waits;
	struct prom_text limits[DRMSCOPE_HISTOGRAM_BUCKETS / MERGED_BUCKETS]; /* as labels */
};

void histogram_widen(struct wide_histogram *wide, const struct drmscope_histogram *histogram)
{
	for (size_t i = 0; i < DRMSCOPE_HISTOGRAM_BUCKETS; i++)
		wide->counts[i] += (uint32_t)(histogram->counts[i] - wide->counts[i]);
}

static int write_ring(void *context, const struct drmscope_ring_histograms *ring)
{
	struct histogram_writer *writer = context;
	const struct drmscope_histogram *histogram = writer->waits ? ring->wait : ring->job;
	histogram_list *all = &writer->exporter->histograms;
	struct prom_text *labels = &writer->exporter->labels;
	size_t index = 2 * ring->index + writer->waits;
	uint64_t count = 0;
	size_t length;

	need_memory(vec_extend(all, index + 1));
	histogram_widen(&all->items[index], histogram);
	prom_record_labels(labels, ring->device, ring->ring, DRMSCOPE_SCOPE_RING);
	length = labels->length;
	for (size_t i = 0; i < DRMSCOPE_HISTOGRAM_BUCKETS; i++) {
		count += all->items[index].counts[i];
		if ((i + 1) % MERGED_BUCKETS)
			continue;
		prom_append(labels, writer->limits[i / MERGED_BUCKETS].bytes);
		prom_sample(writer->page, labels->bytes, "_bucket", count);
		labels->bytes[labels->length = length] = '\0';
	}
	prom_sample(writer->page, labels->bytes, "_sum", histogram->sum_ns / 1e9);
	prom_sample(writer->page, labels->bytes, "_count", count);
	return 0;
}

void histograms_write(struct exporter *exporter, const struct drmscope *monitor,
		      struct prom_page *page)
{
	struct histogram_writer writer = { .exporter = exporter, .page = page };

	for (size_t i = 0; i < ARRAY_SIZE(writer.limits); i++) {
		uint64_t limit_ns = drmscope_histogram_limit_ns((i + 1) * MERGED_BUCKETS - 1);

		prom_append(&writer.limits[i], ",le=\"");
		prom_number(&writer.limits[i], limit_ns == UINT64_MAX ? INFINITY : limit_ns / 1e9);
		prom_append(&writer.limits[i], "\"");
	}
	prom_begin(page, PROM_FAMILY(JOB_HISTOGRAM, PROM_HISTOGRAM,
				     "The busy time of each job that has ended."));
	drmscope_each_histogram(monitor, write_ring, &writer);
	writer.waits = true;
	prom_begin(page,
		   PROM_FAMILY(WAIT_HISTOGRAM, PROM_HISTOGRAM,
			       "The time from queueing to start of each job that has ended."));
	drmscope_each_histogram(monitor, write_ring, &writer);
	for (size_t i = 0; i < ARRAY_SIZE(writer.limits); i++)
		prom_free(&writer.limits[i]);
}

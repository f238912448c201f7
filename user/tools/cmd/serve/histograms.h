/* SPDX-License-Identifier: MIT */
/* The rings' histograms, with counts that do not wrap. */
#ifndef CMD_SERVE_HISTOGRAMS_H
#define CMD_SERVE_HISTOGRAMS_H

#include "base/vec.h"
#include "drmscope.h"
#include "format/prometheus.h"

#define JOB_HISTOGRAM  "drmscope_job_duration_seconds"
#define WAIT_HISTOGRAM "drmscope_job_wait_seconds"

struct wide_counts {
	uint64_t buckets[DRMSCOPE_HISTOGRAM_BUCKETS];
};

/* A zeroed one is ready for use. */
struct histograms {
	VEC(struct wide_counts) jobs; /* by the ring's index */
	VEC(struct wide_counts) waits;
};

/* Writes both families, for the rings of the monitor's latest snapshot. */
void histograms_write(struct histograms *histograms, const struct drmscope *monitor,
		      struct prom_page *page);
void histograms_free(struct histograms *histograms);

/* Brings @wide up to counts that have wrapped at most once since it last saw them. */
void histogram_widen(struct wide_counts *wide, const struct drmscope_histogram *histogram);

#endif

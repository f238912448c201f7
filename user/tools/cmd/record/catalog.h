/* SPDX-License-Identifier: MIT */
/* The tracks of a recording. They are made when first met, and stay in place until the end. */
#ifndef CMD_RECORD_CATALOG_H
#define CMD_RECORD_CATALOG_H

#include "base/arena.h"
#include "base/vec.h"
#include "cmd/record/event_buffer.h"

struct catalog_ring {
	struct trace_track track;
	uint64_t hang_seen_ns; /* a job that started before this has been called hung already */
};

struct catalog_counter {
	struct trace_track track;
	enum drmscope_metric metric;
	const char *label;
};

struct catalog_card {
	struct trace_track track;
	const char *id;
	unsigned int number;
	struct drmscope_device *device;
	const char *why_no_jobs; /* NULL while its jobs are recorded */
	uint64_t seen_ns;	 /* the time of the last snapshot that had it */
	bool removed;
	bool suspended;
	bool bypassed;
	bool bypass_told;
	VEC(struct catalog_ring *) rings;
	VEC(struct catalog_counter *) counters;
};

/* What one counter track is made from, and called. */
struct counter_kind {
	const char *name;
	const char *unit;
	double divisor;
	enum drmscope_metric metric;
	bool of_interval; /* it is a mean since the previous snapshot */
};

struct catalog {
	const struct drmscope *monitor;
	struct arena arena;
	struct trace_track notes;
	size_t track_count;
	VEC(struct catalog_card *) cards;
	struct catalog_ring *latest_ring; /* nearly always the next job's too */
};

void catalog_init(struct catalog *catalog, const struct drmscope *monitor);
void catalog_free(struct catalog *catalog);

/* These return NULL if memory ran out. */
struct catalog_card *catalog_card(struct catalog *catalog, const char *id);
struct catalog_ring *catalog_ring(struct catalog *catalog, const char *card_id, const char *name);
/* @label is NULL unless the metric is a family. */
struct catalog_counter *catalog_counter(struct catalog *catalog, struct catalog_card *card,
					const struct counter_kind *kind, const char *label);

#endif

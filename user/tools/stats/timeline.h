/* SPDX-License-Identifier: MIT */
/*
 * Each card's readings over any length of time, in a fixed space: when the points run out,
 * neighbours are merged. It lives on snapshots that are taken anyway, and reads nothing itself.
 */
#ifndef STATS_TIMELINE_H
#define STATS_TIMELINE_H

#include "base/vec.h"
#include "drmscope.h"

#define TIMELINE_POINTS 512

enum track_kind {
	TRACK_BUSY,
	TRACK_DRIVER_BUSY,
	TRACK_POWER,
	TRACK_TEMPERATURE,
	TRACK_KINDS
};

/* One with no weight is a gap. */
struct point {
	double weight_ns;
	double mean, low, high;
};

struct track {
	struct point points[TIMELINE_POINTS];
	uint64_t absent_ns;
	char why_absent[256]; /* the last time that it was */
};

struct timeline_card {
	char id[64];
	char name[128];
	struct track tracks[TRACK_KINDS];
};

enum span_kind {
	SPAN_COMMAND,
	SPAN_BASELINE,
	SPAN_WARMUP,
	SPAN_KINDS
};

/* One of a gate's runs. It begins where the one before it ends. */
struct span {
	enum span_kind kind;
	size_t number;
	uint64_t end_ns;
};

/* A zeroed one is empty. Its time is the sum of the intervals that were added. */
struct timeline {
	uint64_t length_ns;
	unsigned int merges;
	VEC(struct timeline_card) cards;
	VEC(struct span) spans;
};

/* Takes note of the report's cards, so that adding their readings allocates nothing. */
int timeline_prepare(struct timeline *timeline, const struct drmscope_record *report);
/* Appends the report's interval. */
int timeline_add(struct timeline *timeline, const struct drmscope_record *report);
/* Names what was added since the last call. If memory has run out it stays nameless. */
void timeline_end_span(struct timeline *timeline, enum span_kind kind, size_t number);
void timeline_free(struct timeline *timeline);

/* The time that a point covers. */
uint64_t timeline_step_ns(const struct timeline *timeline);
/* All of a track's points as one. */
struct point track_summary(const struct track *track);

#endif

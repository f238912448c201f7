/* SPDX-License-Identifier: MIT */
/*
 * The time series of each card, in a fixed space, for the plots of `top` and the charts of the web
 * pages. A timeline is filled from reports in one of two ways, never both:
 *
 * - timeline_add() covers any length of time. When the points run out, it merges them in pairs.
 * - timeline_put() gives each report a point of its own, and keeps TIMELINE_REPORTS of them.
 */
#ifndef STATS_TIMELINE_H
#define STATS_TIMELINE_H

#include "base/vec.h"
#include "drmscope.h"

#define TIMELINE_POINTS	 512
#define TIMELINE_REPORTS 256
#define TIMELINE_METRICS 6

/* The readings of one step of time. If there was none, the weight is 0. */
struct point {
	double weight_ns;
	double mean, low, high;
	bool has_card, asleep; /* set only by timeline_put() */
};

struct time_series {
	struct point *points;
	uint64_t absent_ns;
	char why_absent[256]; /* the latest reason */
};

struct timeline_card {
	char id[64];
	char name[128];
	struct time_series series[TIMELINE_METRICS];
};

enum run_role {
	ROLE_COMMAND,
	ROLE_BASELINE,
	ROLE_WARMUP,
	ROLE_COUNT
};

/* One of a gate's runs. It begins where the one before it ends. */
struct timeline_run {
	enum run_role role;
	size_t number;
	uint64_t end_ns;
};

/* A zeroed one is empty. */
struct timeline {
	VEC(struct timeline_card) cards;
	/* For timeline_add(): */
	uint64_t length_ns; /* the sum of the reports' intervals */
	unsigned int merges;
	VEC(struct timeline_run) runs;
	/* For timeline_put(): the number of the report that each point holds. */
	size_t numbers[TIMELINE_REPORTS];
};

void timeline_free(struct timeline *timeline);

/* NULL for an unknown card, and for a metric that timeline.c does not list. */
const struct time_series *timeline_series(const struct timeline *timeline, const char *card_id,
					  enum drmscope_metric metric);

/* Allocates for the report's cards now, so that timeline_add() does not. */
void timeline_prepare(struct timeline *timeline, const struct drmscope_record *report);
/* Appends the report's interval. */
void timeline_add(struct timeline *timeline, const struct drmscope_record *report);
/* Labels the time added since the last call as one run. */
void timeline_end_run(struct timeline *timeline, enum run_role role, size_t number);
/* The time that each point covers. */
uint64_t timeline_step_ns(const struct timeline *timeline);
/* All the points that timeline_add() has filled, merged into one. */
struct point time_series_summary(const struct time_series *series);

/* Reports are numbered from 1, and may come in any order. Returns 0 or -ENOMEM. */
int timeline_put(struct timeline *timeline, size_t number, const struct drmscope_record *report);
bool timeline_has(const struct timeline *timeline, size_t number);
/*
 * The point of report @number, whose mean is NaN if the reading was absent. Returns NULL if that
 * report is not kept or lacks the card, or if @series is NULL.
 */
const struct point *timeline_point(const struct timeline *timeline,
				   const struct time_series *series, size_t number);

#endif

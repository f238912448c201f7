/* SPDX-License-Identifier: MIT */
/* The figures of a run that come from the cards' own sensors and counters. */
#ifndef SESSION_SENSOR_STATS_H
#define SESSION_SENSOR_STATS_H

#include "session/session.h"
#include "stats/series.h"
#include "stats/timeline.h"

struct sensor_stats {
	struct series *series;	   /* owns the texts */
	struct timeline *timeline; /* also gets the snapshots; may be NULL */
	VEC(struct card_stats) cards;
};

void sensor_stats_init(struct sensor_stats *stats, struct series *series,
		       struct timeline *timeline);
void sensor_stats_free(struct sensor_stats *stats);

/* Returns 0 or -ENOMEM. */
int sensor_stats_add(struct sensor_stats *stats, const struct session_snapshot *snapshot);

/* Whether a card that was idle before the run still reads as busy. */
bool sensor_stats_lags(const struct sensor_stats *stats);
/* For a run with no jobs: adds the cards that were busy, and estimates its GPU time from them. */
void sensor_stats_estimate(const struct sensor_stats *stats, struct run *run);
/* Sets the figures of the cards that @run has used. */
void sensor_stats_report(const struct sensor_stats *stats, struct run *run);

#endif

/* SPDX-License-Identifier: MIT */
/* What the cards' own sensors and counters show over one run, gathered from snapshots. */
#ifndef SESSION_SENSOR_STATS_H
#define SESSION_SENSOR_STATS_H

#include "stats/series.h"

struct sensed_card;

struct sensor_stats {
	struct series *series; /* holds the texts */
	VEC(struct sensed_card) cards;
};

enum sensing_moment {
	SENSE_BEFORE,
	SENSE_DURING,
	SENSE_AT_END,
	SENSE_AFTER /* only for what a lagging counter has still to show */
};

int sensor_stats_add(struct sensor_stats *sensing, const struct drmscope_record *report,
		     enum sensing_moment moment);

/* Whether a card that was idle before the run still reads as busy. */
bool sensor_stats_lags(const struct sensor_stats *sensing);

/* Gives @run, which has its wall time, the cards that were busy and an estimate of their time. */
int sensor_stats_estimate(const struct sensor_stats *sensing, struct run *run);

/* Adds the figures of the cards that @run has. */
void sensor_stats_report(const struct sensor_stats *sensing, struct run *run);

void sensor_stats_free(struct sensor_stats *sensing);

#endif

/* SPDX-License-Identifier: MIT */
/* What the cards' own sensors and counters show over one run, gathered from snapshots. */
#ifndef SESSION_SENSING_H
#define SESSION_SENSING_H

#include "stats/series.h"

struct sensed_card;

struct sensing {
	struct series *series; /* holds the texts */
	VEC(struct sensed_card) cards;
};

enum sensing_moment {
	SENSE_BEFORE,
	SENSE_DURING,
	SENSE_AT_END,
	SENSE_AFTER /* only for what a lagging counter has still to show */
};

int sensing_add(struct sensing *sensing, const struct drmscope_record *report,
		enum sensing_moment moment);

/* Whether a card that was idle before the run still reads as busy. */
bool sensing_lags(const struct sensing *sensing);

/* Gives @run, which has its wall time, the cards that were busy and an estimate of their time. */
int sensing_estimate(const struct sensing *sensing, struct run *run);

/* Adds the figures of the cards that @run has. */
void sensing_report(const struct sensing *sensing, struct run *run);

void sensing_free(struct sensing *sensing);

#endif

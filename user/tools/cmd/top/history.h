/* SPDX-License-Identifier: MIT */
/* What the plots show: each card's figures in the latest reports, which are numbered from 1. */
#ifndef CMD_TOP_HISTORY_H
#define CMD_TOP_HISTORY_H

#include "cmd/top/frame.h"

#define HISTORY_REPORTS 256

enum series {
	SERIES_BUSY,
	SERIES_MEMORY,
	SERIES_POWER,
	SERIES_TEMPERATURE,
	SERIES_COUNT
};

struct sample {
	size_t report;
	float figures[SERIES_COUNT];
	bool asleep;
};

struct track {
	char id[64];
	struct sample samples[HISTORY_REPORTS];
};

/* A zeroed history is empty. */
struct history {
	VEC(struct track) tracks;
	size_t reports[HISTORY_REPORTS];
};

/* The metric that a series shows of a card. */
enum drmscope_metric series_metric(const struct node *card, enum series series);

/* Reports may come in any order, as they do in a replay. Returns 0 or -ENOMEM. */
int history_add(struct history *history, size_t report, const struct frame *frame);
bool history_has(const struct history *history, size_t report);
void history_free(struct history *history);

/* These give NULL for what is not known. A track lasts until the next report is added. */
const struct track *history_track(const struct history *history, const struct node *card);

static inline const struct sample *track_sample(const struct track *track, size_t report)
{
	const struct sample *sample = track ? &track->samples[report % HISTORY_REPORTS] : NULL;

	return sample && report && sample->report == report ? sample : NULL;
}

#endif

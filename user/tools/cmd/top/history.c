// SPDX-License-Identifier: MIT
#include "cmd/top/history.h"

#include <errno.h>
#include <math.h>

enum drmscope_metric series_metric(const struct node *card, enum series series)
{
	static const enum drmscope_metric metrics[SERIES_COUNT] = {
		[SERIES_BUSY] = DRMSCOPE_BUSY_PERCENT,
		[SERIES_MEMORY] = DRMSCOPE_MEMORY_USED_BYTES,
		[SERIES_POWER] = DRMSCOPE_POWER_WATTS,
		[SERIES_TEMPERATURE] = DRMSCOPE_TEMPERATURE_CELSIUS,
	};

	/* An integrated GPU may have no memory of its own. */
	if (series == SERIES_MEMORY && isnan(node_number(card, DRMSCOPE_MEMORY_USED_BYTES)) &&
	    !isnan(node_number(card, DRMSCOPE_GTT_USED_BYTES)))
		return DRMSCOPE_GTT_USED_BYTES;
	return metrics[series];
}

static struct track *find_track(const struct history *history, const struct node *card)
{
	const char *id = node_text(card, DRMSCOPE_ID);

	vec_for_each(track, &history->tracks)
		if (!strncmp(track->id, id, sizeof(track->id) - 1))
			return track;
	return NULL;
}

int history_add(struct history *history, size_t report, const struct frame *frame)
{
	for_each_child(card, &frame->report, DRMSCOPE_SCOPE_DEVICE) {
		struct track *track = find_track(history, card);
		struct sample *sample;

		if (!track) {
			track = vec_push(&history->tracks);
			if (!track)
				return -ENOMEM;
			copy_text(track->id, sizeof(track->id), node_text(card, DRMSCOPE_ID));
		}
		sample = &track->samples[report % HISTORY_REPORTS];
		sample->report = report;
		sample->asleep = card_sleeps(card);
		for (int series = 0; series < SERIES_COUNT; series++)
			sample->figures[series] = node_number(card, series_metric(card, series));
	}
	history->reports[report % HISTORY_REPORTS] = report;
	return 0;
}

bool history_has(const struct history *history, size_t report)
{
	return history->reports[report % HISTORY_REPORTS] == report;
}

void history_free(struct history *history)
{
	vec_free(&history->tracks);
}

const struct track *history_track(const struct history *history, const struct node *card)
{
	return find_track(history, card);
}

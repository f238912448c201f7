// SPDX-License-Identifier: MIT
#include "stats/timeline.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/util.h"
#include "common/values.h"

#define FIRST_STEP_NS (100 * NS_PER_US)

static const enum drmscope_metric metrics[TRACK_KINDS] = {
	[TRACK_BUSY] = DRMSCOPE_BUSY_PERCENT,
	[TRACK_DRIVER_BUSY] = DRMSCOPE_DRIVER_BUSY_PERCENT,
	[TRACK_POWER] = DRMSCOPE_POWER_WATTS,
	[TRACK_TEMPERATURE] = DRMSCOPE_TEMPERATURE_CELSIUS,
};

void timeline_free(struct timeline *timeline)
{
	vec_free(&timeline->cards);
	vec_free(&timeline->spans);
}

uint64_t timeline_step_ns(const struct timeline *timeline)
{
	return FIRST_STEP_NS << timeline->merges;
}

static struct point merged(struct point a, struct point b)
{
	double weight_ns = a.weight_ns + b.weight_ns;

	if (!a.weight_ns || !b.weight_ns)
		return a.weight_ns ? a : b;
	return (struct point){
		.weight_ns = weight_ns,
		.mean = a.mean + (b.mean - a.mean) * b.weight_ns / weight_ns,
		.low = fmin(a.low, b.low),
		.high = fmax(a.high, b.high),
	};
}

struct point track_summary(const struct track *track)
{
	struct point all = { 0 };

	for (size_t i = 0; i < TIMELINE_POINTS; i++)
		all = merged(all, track->points[i]);
	return all;
}

static void halve(struct track *track)
{
	struct point *points = track->points;

	for (size_t i = 0; i < TIMELINE_POINTS / 2; i++)
		points[i] = merged(points[2 * i], points[2 * i + 1]);
	memset(points + TIMELINE_POINTS / 2, 0, sizeof(track->points) / 2);
}

static void make_room(struct timeline *timeline, uint64_t end_ns)
{
	for (; end_ns / timeline_step_ns(timeline) >= TIMELINE_POINTS; timeline->merges++)
		vec_for_each(card, &timeline->cards)
			for (enum track_kind kind = 0; kind < TRACK_KINDS; kind++)
				halve(&card->tracks[kind]);
}

static const struct drmscope_record *find_device(const struct drmscope_record *report,
						 const struct timeline_card *card)
{
	for_each_record(device, report, DRMSCOPE_SCOPE_DEVICE)
		if (!strncmp(text_or_null(device, DRMSCOPE_ID), card->id, sizeof(card->id) - 1))
			return device;
	return NULL;
}

static bool has_card(const struct timeline *timeline, const char *id)
{
	vec_for_each(card, &timeline->cards)
		if (!strncmp(id, card->id, sizeof(card->id) - 1))
			return true;
	return false;
}

static void add_gap(struct track *track, uint64_t length_ns, const char *why)
{
	track->absent_ns += length_ns;
	snprintf(track->why_absent, sizeof(track->why_absent), "%s", why);
}

int timeline_prepare(struct timeline *timeline, const struct drmscope_record *report)
{
	for_each_record(device, report, DRMSCOPE_SCOPE_DEVICE) {
		const char *id = text_or_null(device, DRMSCOPE_ID);
		const char *name = text_or_null(device, DRMSCOPE_NAME);
		struct timeline_card *card;

		if (has_card(timeline, id))
			continue;
		card = vec_push(&timeline->cards);
		if (!card)
			return -ENOMEM;
		copy_text(card->id, sizeof(card->id), id);
		copy_text(card->name, sizeof(card->name), name ? name : "");
		for (enum track_kind kind = 0; kind < TRACK_KINDS; kind++)
			add_gap(&card->tracks[kind], timeline->length_ns, "the card was not there");
	}
	return 0;
}

static void add_reading(const struct timeline *timeline, struct track *track, uint64_t end_ns,
			double reading)
{
	uint64_t step_ns = timeline_step_ns(timeline);

	for (uint64_t at_ns = timeline->length_ns; at_ns < end_ns;) {
		size_t i = at_ns / step_ns;
		uint64_t until_ns = min_u64((i + 1) * step_ns, end_ns);
		const struct point part = { until_ns - at_ns, reading, reading, reading };

		track->points[i] = merged(track->points[i], part);
		at_ns = until_ns;
	}
}

static void add_card(const struct timeline *timeline, struct timeline_card *card,
		     const struct drmscope_record *device, uint64_t interval_ns)
{
	for (enum track_kind kind = 0; kind < TRACK_KINDS; kind++) {
		const struct drmscope_value *value =
			device ? drmscope_record_get(device, metrics[kind]) : NULL;
		struct track *track = &card->tracks[kind];

		if (value && value->reason == DRMSCOPE_VALID)
			add_reading(timeline, track, timeline->length_ns + interval_ns,
				    number_in(value));
		else if (value && value->detail)
			add_gap(track, interval_ns, value->detail);
		else
			add_gap(track, interval_ns,
				device ? "the card has no such reading" : "the card was not there");
	}
}

int timeline_add(struct timeline *timeline, const struct drmscope_record *report)
{
	uint64_t interval_ns = number_or_zero(report, DRMSCOPE_INTERVAL_NS);
	int err = timeline_prepare(timeline, report);

	if (err || !interval_ns)
		return err;
	make_room(timeline, timeline->length_ns + interval_ns);
	vec_for_each(card, &timeline->cards)
		add_card(timeline, card, find_device(report, card), interval_ns);
	timeline->length_ns += interval_ns;
	return 0;
}

void timeline_end_span(struct timeline *timeline, enum span_kind kind, size_t number)
{
	struct span *span = vec_push(&timeline->spans);

	if (span)
		*span = (struct span){ kind, number, timeline->length_ns };
}

// SPDX-License-Identifier: MIT
#include "stats/timeline.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>

#include "base/clock.h"
#include "common/message.h"
#include "common/values.h"

#define FIRST_STEP_NS (100 * NS_PER_US)
#define NO_CARD	      "the card was not there"

static const enum drmscope_metric metrics[TIMELINE_METRICS] = {
	DRMSCOPE_BUSY_PERCENT,	      DRMSCOPE_DRIVER_BUSY_PERCENT, DRMSCOPE_POWER_WATTS,
	DRMSCOPE_TEMPERATURE_CELSIUS, DRMSCOPE_MEMORY_USED_BYTES,   DRMSCOPE_GTT_USED_BYTES,
};

void timeline_free(struct timeline *timeline)
{
	/* A card's series share one allocation. */
	vec_for_each(card, &timeline->cards)
		free(card->series[0].points);
	vec_free(&timeline->cards);
	vec_free(&timeline->runs);
}

static bool has_id(const struct timeline_card *card, const char *id)
{
	return id && !strncmp(id, card->id, sizeof(card->id) - 1);
}

static const struct drmscope_record *find_device(const struct drmscope_record *report,
						 const struct timeline_card *card)
{
	for_each_record(device, report, DRMSCOPE_SCOPE_DEVICE)
		if (has_id(card, text_or_null(device, DRMSCOPE_ID)))
			return device;
	return NULL;
}

const struct time_series *timeline_series(const struct timeline *timeline, const char *card_id,
					  enum drmscope_metric metric)
{
	vec_for_each(card, &timeline->cards)
		for (size_t i = 0; i < TIMELINE_METRICS; i++)
			if (metrics[i] == metric && has_id(card, card_id))
				return &card->series[i];
	return NULL;
}

static void add_gap(struct time_series *series, uint64_t length_ns, const char *why)
{
	series->absent_ns += length_ns;
	snprintf(series->why_absent, sizeof(series->why_absent), "%s", why);
}

static int add_new_cards(struct timeline *timeline, const struct drmscope_record *report,
			 size_t point_count)
{
	for_each_record(device, report, DRMSCOPE_SCOPE_DEVICE) {
		const char *id = text_or_null(device, DRMSCOPE_ID);
		const char *name = text_or_null(device, DRMSCOPE_NAME);
		struct timeline_card *card;
		struct point *points;

		if (!id || timeline_series(timeline, id, metrics[0]))
			continue;
		points = calloc(TIMELINE_METRICS * point_count, sizeof(*points));
		card = points ? vec_push(&timeline->cards) : NULL;
		if (!card) {
			free(points);
			return -ENOMEM;
		}
		copy_text(card->id, sizeof(card->id), id);
		copy_text(card->name, sizeof(card->name), name ? name : "");
		for (size_t i = 0; i < TIMELINE_METRICS; i++) {
			card->series[i].points = points + i * point_count;
			add_gap(&card->series[i], timeline->length_ns, NO_CARD);
		}
	}
	return 0;
}

void timeline_prepare(struct timeline *timeline, const struct drmscope_record *report)
{
	if (add_new_cards(timeline, report, TIMELINE_POINTS))
		exit_out_of_memory();
}

uint64_t timeline_step_ns(const struct timeline *timeline)
{
	return FIRST_STEP_NS << timeline->merges;
}

static struct point point_of(double reading, double weight_ns)
{
	return (struct point){
		.weight_ns = weight_ns, .mean = reading, .low = reading, .high = reading
	};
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

struct point time_series_summary(const struct time_series *series)
{
	struct point all = { 0 };

	for (size_t i = 0; i < TIMELINE_POINTS; i++)
		all = merged(all, series->points[i]);
	return all;
}

static void merge_pairs(struct point *points)
{
	for (size_t i = 0; i < TIMELINE_POINTS / 2; i++)
		points[i] = merged(points[2 * i], points[2 * i + 1]);
	memset(points + TIMELINE_POINTS / 2, 0, TIMELINE_POINTS / 2 * sizeof(*points));
}

static void add_reading(const struct timeline *timeline, struct point *points, uint64_t end_ns,
			double reading)
{
	uint64_t step_ns = timeline_step_ns(timeline);

	for (uint64_t at_ns = timeline->length_ns; at_ns < end_ns;) {
		size_t i = at_ns / step_ns;
		uint64_t until_ns = min_u64((i + 1) * step_ns, end_ns);

		points[i] = merged(points[i], point_of(reading, until_ns - at_ns));
		at_ns = until_ns;
	}
}

static void add_card(const struct timeline *timeline, struct timeline_card *card,
		     const struct drmscope_record *device, uint64_t interval_ns)
{
	for (size_t i = 0; i < TIMELINE_METRICS; i++) {
		const struct drmscope_value *value =
			device ? drmscope_record_get(device, metrics[i]) : NULL;
		struct time_series *series = &card->series[i];

		if (value && value->reason == DRMSCOPE_VALID)
			add_reading(timeline, series->points, timeline->length_ns + interval_ns,
				    number_in(value));
		else if (value && value->detail)
			add_gap(series, interval_ns, value->detail);
		else
			add_gap(series, interval_ns,
				device ? "the card has no such reading" : NO_CARD);
	}
}

void timeline_add(struct timeline *timeline, const struct drmscope_record *report)
{
	uint64_t interval_ns = number_or_zero(report, DRMSCOPE_INTERVAL_NS);
	uint64_t end_ns = timeline->length_ns + interval_ns;

	timeline_prepare(timeline, report);
	if (!interval_ns)
		return;
	for (; end_ns / timeline_step_ns(timeline) >= TIMELINE_POINTS; timeline->merges++)
		vec_for_each(card, &timeline->cards)
			for (size_t i = 0; i < TIMELINE_METRICS; i++)
				merge_pairs(card->series[i].points);
	vec_for_each(card, &timeline->cards)
		add_card(timeline, card, find_device(report, card), interval_ns);
	timeline->length_ns = end_ns;
}

void timeline_end_run(struct timeline *timeline, enum run_role role, size_t number)
{
	*vec_add(&timeline->runs) = (struct timeline_run){ role, number, timeline->length_ns };
}

int timeline_put(struct timeline *timeline, size_t number, const struct drmscope_record *report)
{
	int err = add_new_cards(timeline, report, TIMELINE_REPORTS);

	vec_for_each(card, &timeline->cards) {
		const struct drmscope_record *device = find_device(report, card);
		const char *state = device ? text_or_null(device, DRMSCOPE_STATE) : NULL;

		for (size_t i = 0; i < TIMELINE_METRICS; i++) {
			const struct drmscope_value *value =
				device ? valid_value(device, metrics[i]) : NULL;
			struct point *point = &card->series[i].points[number % TIMELINE_REPORTS];

			*point = value ? point_of(number_in(value), 1) : point_of(NAN, 0);
			point->has_card = device;
			point->asleep = state && streq(state, "suspended");
		}
	}
	timeline->numbers[number % TIMELINE_REPORTS] = number;
	return err;
}

bool timeline_has(const struct timeline *timeline, size_t number)
{
	return number && timeline->numbers[number % TIMELINE_REPORTS] == number;
}

const struct point *timeline_point(const struct timeline *timeline,
				   const struct time_series *series, size_t number)
{
	const struct point *point = series ? &series->points[number % TIMELINE_REPORTS] : NULL;

	return point && point->has_card && timeline_has(timeline, number) ? point : NULL;
}

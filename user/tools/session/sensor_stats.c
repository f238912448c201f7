// SPDX-License-Identifier: MIT
#include "session/sensor_stats.h"

#include <errno.h>
#include <math.h>

#include "common/values.h"

#define SHADER_CLOCK "graphics"

/* Each is the greatest reading of a run. Energy only rises, so that is its last. */
static const struct {
	enum quantity quantity;
	enum drmscope_metric metric;
	bool adds_up; /* over cards */
} peaks[] = {
	{ ENERGY, DRMSCOPE_ENERGY_JOULES, true },
	{ POWER_PEAK, DRMSCOPE_POWER_WATTS, true },
	{ TEMPERATURE_PEAK, DRMSCOPE_TEMPERATURE_CELSIUS, false },
	{ MEMORY_PEAK, DRMSCOPE_MEMORY_USED_BYTES, true },
};

struct sensed_card {
	struct run_card card;
	struct figure
		figures[QUANTITY_COUNT]; /* the peaks, and GPU_TIME by the monitor's account */
	double joules_before;
	double sensed_ns;
	double driver_busy_ns;
	double clock_weight, weighted_hz;
	share_list blocks_ns;
	word_list throttling;
	bool idle_before, busy_now;
	bool bypassed; /* it had work that the scheduler cannot see */
	bool untraced; /* it was busy, and we have no events of it */
};

void sensor_stats_free(struct sensor_stats *sensing)
{
	vec_for_each(sensed, &sensing->cards) {
		vec_free(&sensed->blocks_ns);
		vec_free(&sensed->throttling);
	}
	vec_free(&sensing->cards);
}

static struct sensed_card *find_card(const struct sensor_stats *sensing, const char *id)
{
	vec_for_each(sensed, &sensing->cards)
		if (streq(sensed->card.id, id))
			return sensed;
	return NULL;
}

static void keep_text(struct sensor_stats *sensing, const char **kept,
		      const struct drmscope_record *device, enum drmscope_metric metric)
{
	if (!*kept)
		*kept = arena_strdup(&sensing->series->arena, text_or_null(device, metric));
}

/* Returns the value if it is valid. Otherwise @figure, if it has no value yet, takes the reason. */
static const struct drmscope_value *take(struct sensor_stats *sensing, struct figure *figure,
					 const struct drmscope_value *value)
{
	if (!value || value->reason == DRMSCOPE_VALID)
		return value;
	if (!figure_is_valid(figure) && (!figure->detail || figure->reason != value->reason)) {
		figure->reason = value->reason;
		figure->detail = arena_strdup(&sensing->series->arena, value->detail);
	}
	return NULL;
}

static void add_peaks(struct sensor_stats *sensing, struct sensed_card *sensed,
		      const struct drmscope_record *device)
{
	for (size_t i = 0; i < ARRAY_SIZE(peaks); i++) {
		struct figure *peak = &sensed->figures[peaks[i].quantity];
		const struct drmscope_value *value =
			take(sensing, peak, drmscope_record_get(device, peaks[i].metric));
		double before = peaks[i].quantity == ENERGY ? sensed->joules_before : 0;

		if (value && (!figure_is_valid(peak) || number_in(value) - before > peak->value))
			*peak = figure_of(number_in(value) - before);
	}
}

/* The clock of an idle card says nothing of the jobs, so each reading weighs as much as the work.
 */
static void add_clock(struct sensor_stats *sensing, struct sensed_card *sensed,
		      const struct drmscope_record *device, double busy_ns)
{
	struct figure *mean = &sensed->figures[CLOCK_MEAN];

	take(sensing, mean, drmscope_record_get(device, DRMSCOPE_CLOCKS_HERTZ));
	for_each_member(clock, device, DRMSCOPE_CLOCKS_HERTZ) {
		if (!streq(clock->label, SHADER_CLOCK) || !clock->u64 || busy_ns <= 0)
			continue;
		sensed->clock_weight += busy_ns;
		sensed->weighted_hz += busy_ns * clock->u64;
		*mean = figure_of(round(sensed->weighted_hz / sensed->clock_weight));
	}
}

static void add_throttling(struct sensor_stats *sensing, struct sensed_card *sensed,
			   const struct drmscope_record *device)
{
	if (!number_or_zero(device, DRMSCOPE_THROTTLED))
		return;
	for_each_member(cause, device, DRMSCOPE_THROTTLE_REASONS)
		if (cause->u64)
			series_add_new_word(sensing->series, &sensed->throttling, cause->label);
	if (!sensed->throttling.count)
		series_add_word(sensing->series, &sensed->throttling, "unknown");
}

static void add_interval(struct sensor_stats *sensing, struct sensed_card *sensed,
			 const struct drmscope_record *device, double interval_ns, bool last)
{
	double busy_ns = number_or_zero(device, DRMSCOPE_BUSY_PERCENT) / 100 * interval_ns;
	struct figure *time = &sensed->figures[GPU_TIME];

	if (take(sensing, time, drmscope_record_get(device, DRMSCOPE_BUSY_NS)))
		*time = figure_of(time->value + busy_ns);
	sensed->sensed_ns += interval_ns;
	sensed->bypassed |= number_or_zero(device, DRMSCOPE_BYPASSES_SCHEDULER) > 0;
	sensed->untraced |= busy_ns > 0 && !valid_value(device, DRMSCOPE_JOBS);
	add_peaks(sensing, sensed, device);
	add_throttling(sensing, sensed, device);
	/* By the last reading the card may have slowed down again. */
	if (!last || !sensed->clock_weight)
		add_clock(sensing, sensed, device, busy_ns);
	for_each_member(block, device, DRMSCOPE_BLOCKS_PERCENT)
		series_add_share(sensing->series, &sensed->blocks_ns, block->label,
				 block->real / 100 * interval_ns);
}

int sensor_stats_add(struct sensor_stats *sensing, const struct drmscope_record *report,
		     enum sensing_moment moment)
{
	double interval_ns = number_or_zero(report, DRMSCOPE_INTERVAL_NS);

	for_each_record(device, report, DRMSCOPE_SCOPE_DEVICE) {
		struct sensed_card *sensed = find_card(sensing, text_or_null(device, DRMSCOPE_ID));
		double driver_percent = number_or_zero(device, DRMSCOPE_DRIVER_BUSY_PERCENT);

		if (!sensed && !(sensed = vec_push(&sensing->cards)))
			return -ENOMEM;
		keep_text(sensing, &sensed->card.id, device, DRMSCOPE_ID);
		keep_text(sensing, &sensed->card.name, device, DRMSCOPE_NAME);
		keep_text(sensing, &sensed->card.driver, device, DRMSCOPE_DRIVER);
		sensed->busy_now = driver_percent > 0;
		if (moment == SENSE_BEFORE) {
			sensed->joules_before = number_or_zero(device, DRMSCOPE_ENERGY_JOULES);
			sensed->idle_before = !sensed->busy_now;
			continue;
		}
		keep_text(sensing, &sensed->card.performance_level, device,
			  DRMSCOPE_PERFORMANCE_LEVEL);
		if (moment != SENSE_AFTER || sensed->idle_before)
			sensed->driver_busy_ns += driver_percent / 100 * interval_ns;
		if (moment != SENSE_AFTER)
			add_interval(sensing, sensed, device, interval_ns, moment == SENSE_AT_END);
	}
	return 0;
}

bool sensor_stats_lags(const struct sensor_stats *sensing)
{
	vec_for_each(sensed, &sensing->cards)
		if (sensed->idle_before && sensed->busy_now)
			return true;
	return false;
}

int sensor_stats_estimate(const struct sensor_stats *sensing, struct run *run)
{
	struct figure *total = &run->figures[GPU_TIME];

	for (enum quantity quantity = JOBS; quantity <= WAIT_P99; quantity++)
		run->figures[quantity].detail = "a card's own counters know nothing of jobs";
	run->figures[OTHERS_GPU_TIME].detail = "a card's own counters do not tell users apart";
	vec_for_each(sensed, &sensing->cards) {
		const struct figure *time = &sensed->figures[GPU_TIME];
		struct run_card card = sensed->card;

		if (!figure_is_valid(time)) {
			*total = figure_is_valid(total) ? *total : *time;
			continue;
		}
		/* Each of the two can miss work: short bursts, or what bypasses the scheduler. */
		card.gpu_time_ns = round(fmin(fmax(time->value, sensed->driver_busy_ns),
					      run->figures[WALL_TIME].value));
		*total = figure_of(total->value + card.gpu_time_ns);
		if (card.gpu_time_ns > 0 && !vec_append(&run->cards, card))
			return -ENOMEM;
	}
	return 0;
}

/* With one of its cards unread, a sum or a peak would be too low. */
static void combine(struct figure *total, const struct figure *card, bool first, bool adds_up)
{
	if (first || !figure_is_valid(card))
		*total = *card;
	else if (figure_is_valid(total))
		total->value =
			adds_up ? total->value + card->value : fmax(total->value, card->value);
}

static void report_card(const struct sensor_stats *sensing, const struct sensed_card *sensed,
			struct run *run, bool first)
{
	for (size_t i = 0; i < ARRAY_SIZE(peaks); i++)
		combine(&run->figures[peaks[i].quantity], &sensed->figures[peaks[i].quantity],
			first, peaks[i].adds_up);
	vec_for_each(cause, &sensed->throttling)
		series_add_new_word(sensing->series, &run->throttling, *cause);
}

static void find_bypass(const struct sensor_stats *sensing, struct run *run)
{
	vec_for_each(sensed, &sensing->cards) {
		bool concerns_us = !run->cards.count;

		vec_for_each(card, &run->cards)
			concerns_us |= streq(card->id, sensed->card.id);
		/* In a container no card is traced, although its jobs are counted. */
		if (concerns_us && (sensed->bypassed ||
				    (sensed->untraced && sensing->series->scope == SCOPE_TREE)))
			run->bypass = sensed->card.id;
	}
}

void sensor_stats_report(const struct sensor_stats *sensing, struct run *run)
{
	const struct sensed_card *busiest = NULL;
	double busiest_ns = 0;

	for (size_t i = 0; i < ARRAY_SIZE(peaks); i++)
		run->figures[peaks[i].quantity].detail = "the command used no card";
	vec_for_each(card, &run->cards) {
		const struct sensed_card *sensed = find_card(sensing, card->id);

		if (!sensed)
			continue;
		card->name = sensed->card.name;
		card->driver = sensed->card.driver;
		card->performance_level = sensed->card.performance_level;
		report_card(sensing, sensed, run, !busiest);
		if (!busiest || card->gpu_time_ns > busiest_ns) {
			busiest = sensed;
			busiest_ns = card->gpu_time_ns;
		}
	}
	if (sensing->series->scope != SCOPE_DEVICE)
		find_bypass(sensing, run);
	if (!busiest)
		return;
	run->figures[CLOCK_MEAN] = busiest->figures[CLOCK_MEAN];
	vec_for_each(block, &busiest->blocks_ns)
		series_add_share(sensing->series, &run->blocks_percent, block->name,
				 round(1000 * block->value / busiest->sensed_ns) / 10);
}

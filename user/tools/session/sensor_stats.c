// SPDX-License-Identifier: MIT
#include "common/values.h"
#include "session/figures.h"

#define SHADER_CLOCK "graphics"

struct card_stats {
	struct run_card card;
	struct figure figures[QUANTITY_COUNT]; /* the peaks, CLOCK_MEAN and GPU_TIME */
	double joules_before;
	double covered_ns;
	double driver_busy_ns;
	double clock_weight, weighted_hz;
	share_list blocks_ns;
	word_list throttling;
	bool idle_before, busy_now;
	bool blocks_sampled;
	bool bypassed; /* it had work that the scheduler cannot see */
	bool untraced; /* it was busy, but its jobs are not counted */
};

void sensor_stats_init(struct sensor_stats *stats, struct series *series, struct timeline *timeline)
{
	*stats = (struct sensor_stats){ .series = series, .timeline = timeline };
}

void sensor_stats_free(struct sensor_stats *stats)
{
	vec_for_each(seen, &stats->cards) {
		vec_free(&seen->blocks_ns);
		vec_free(&seen->throttling);
	}
	vec_free(&stats->cards);
}

static struct card_stats *find_card(const struct sensor_stats *stats, const char *id)
{
	vec_for_each(seen, &stats->cards)
		if (streq(seen->card.id, id))
			return seen;
	return NULL;
}

static void keep_text(struct sensor_stats *stats, const char **kept,
		      const struct drmscope_record *device, enum drmscope_metric metric)
{
	if (!*kept)
		*kept = arena_strdup(&stats->series->arena, text_or_null(device, metric));
}

/* Returns @value if it is valid. Otherwise copies its reason to @figure, if that has no value. */
static const struct drmscope_value *valid_or_keep_reason(struct sensor_stats *stats,
							 struct figure *figure,
							 const struct drmscope_value *value)
{
	if (!value || value->reason == DRMSCOPE_VALID)
		return value;
	if (!figure_is_valid(figure) && (!figure->detail || figure->reason != value->reason)) {
		figure->reason = value->reason;
		figure->detail = arena_strdup(&stats->series->arena, value->detail);
	}
	return NULL;
}

/* The energy counter only rises, so its peak is its last reading. */
static void add_peaks(struct sensor_stats *stats, struct card_stats *seen,
		      const struct drmscope_record *device)
{
	for_each_quantity(quantity, SUM_OF_PEAKS | HIGHEST_PEAK) {
		struct figure *peak = &seen->figures[quantity];
		const struct drmscope_value *value = valid_or_keep_reason(
			stats, peak, drmscope_record_get(device, quantities[quantity].metric));
		double before = quantity == ENERGY ? seen->joules_before : 0;

		if (value && (!figure_is_valid(peak) || number_in(value) - before > peak->value))
			*peak = figure_of(number_in(value) - before);
	}
}

/* Each reading is weighted by the busy time, since the clock of an idle card is irrelevant. */
static void add_clock(struct sensor_stats *stats, struct card_stats *seen,
		      const struct drmscope_record *device, double busy_ns)
{
	struct figure *mean = &seen->figures[CLOCK_MEAN];

	valid_or_keep_reason(stats, mean, drmscope_record_get(device, DRMSCOPE_CLOCKS_HERTZ));
	for_each_member(clock, device, DRMSCOPE_CLOCKS_HERTZ) {
		if (!streq(clock->label, SHADER_CLOCK) || !clock->u64 || busy_ns <= 0)
			continue;
		seen->clock_weight += busy_ns;
		seen->weighted_hz += busy_ns * clock->u64;
		*mean = figure_of(round(seen->weighted_hz / seen->clock_weight));
	}
}

static void add_throttling(struct sensor_stats *stats, struct card_stats *seen,
			   const struct drmscope_record *device)
{
	if (!number_or_zero(device, DRMSCOPE_THROTTLED))
		return;
	for_each_member(cause, device, DRMSCOPE_THROTTLE_REASONS)
		if (cause->u64)
			series_add_new_word(stats->series, &seen->throttling, cause->label);
	if (!seen->throttling.count)
		series_add_word(stats->series, &seen->throttling, "unknown");
}

static void add_interval(struct sensor_stats *stats, struct card_stats *seen,
			 const struct drmscope_record *device, double interval_ns, bool last)
{
	double busy_ns = number_or_zero(device, DRMSCOPE_BUSY_PERCENT) / 100 * interval_ns;
	struct figure *time = &seen->figures[GPU_TIME];

	if (valid_or_keep_reason(stats, time, drmscope_record_get(device, DRMSCOPE_BUSY_NS)))
		*time = figure_of(time->value + busy_ns);
	seen->covered_ns += interval_ns;
	seen->bypassed |= number_or_zero(device, DRMSCOPE_BYPASSES_SCHEDULER) > 0;
	seen->untraced |= busy_ns > 0 && !valid_value(device, DRMSCOPE_JOBS);
	seen->blocks_sampled |= u64_or(device, DRMSCOPE_BLOCK_SAMPLES, 0) > 0;
	add_peaks(stats, seen, device);
	add_throttling(stats, seen, device);
	/* After the last job the clock may have dropped already. */
	if (!last || !seen->clock_weight)
		add_clock(stats, seen, device, busy_ns);
	for_each_member(block, device, DRMSCOPE_BLOCKS_PERCENT)
		series_add_share(stats->series, &seen->blocks_ns, block->label,
				 block->real / 100 * interval_ns);
}

void sensor_stats_add(struct sensor_stats *stats, const struct session_snapshot *snapshot)
{
	const struct drmscope_record *report = snapshot->report;
	enum run_stage stage = snapshot->stage;
	double interval_ns = number_or_zero(report, DRMSCOPE_INTERVAL_NS);

	for_each_record(device, report, DRMSCOPE_SCOPE_DEVICE) {
		struct card_stats *seen = find_card(stats, text_or_null(device, DRMSCOPE_ID));
		double driver_percent = number_or_zero(device, DRMSCOPE_DRIVER_BUSY_PERCENT);

		if (!seen)
			seen = vec_add(&stats->cards);
		keep_text(stats, &seen->card.id, device, DRMSCOPE_ID);
		keep_text(stats, &seen->card.name, device, DRMSCOPE_NAME);
		keep_text(stats, &seen->card.driver, device, DRMSCOPE_DRIVER);
		seen->busy_now = driver_percent > 0;
		if (stage == RUN_BEFORE) {
			seen->joules_before = number_or_zero(device, DRMSCOPE_ENERGY_JOULES);
			seen->idle_before = !seen->busy_now;
			continue;
		}
		keep_text(stats, &seen->card.performance_level, device, DRMSCOPE_PERFORMANCE_LEVEL);
		if (stage != RUN_AFTER || seen->idle_before)
			seen->driver_busy_ns += driver_percent / 100 * interval_ns;
		if (stage != RUN_AFTER)
			add_interval(stats, seen, device, interval_ns, stage == RUN_END);
		/* For NVIDIA's cards, nvidia_cards.c checks whether any work was missed. */
		if (snapshot->nvidia && nvidia_cards_find(snapshot->nvidia, device))
			seen->untraced = false;
	}
	if (stats->timeline)
		(stage == RUN_BEFORE ? timeline_prepare : timeline_add)(stats->timeline, report);
}

bool sensor_stats_lags(const struct sensor_stats *stats)
{
	vec_for_each(seen, &stats->cards)
		if (seen->idle_before && seen->busy_now)
			return true;
	return false;
}

void sensor_stats_estimate(const struct sensor_stats *stats, struct run *run)
{
	struct figure *total = &run->figures[GPU_TIME];

	run_set_unavailable(run, SUM_OF_JOBS | PERCENTILE, DRMSCOPE_NO_SUCH_READING,
			    "a card's own counters do not count jobs");
	run->figures[OTHERS_GPU_TIME] =
		(struct figure){ .detail = "a card's own counters do not tell users apart" };
	*total = (struct figure){ 0 };
	vec_for_each(seen, &stats->cards) {
		const struct figure *time = &seen->figures[GPU_TIME];
		struct run_card card = seen->card;

		if (!figure_is_valid(time)) {
			*total = figure_is_valid(total) ? *total : *time;
			continue;
		}
		/*
		 * The driver's counter misses short bursts, and ours misses work that bypasses the
		 * scheduler.
		 */
		card.gpu_time_ns = round(fmin(fmax(time->value, seen->driver_busy_ns),
					      run->figures[WALL_TIME].value));
		*total = figure_of(total->value + card.gpu_time_ns);
		if (card.gpu_time_ns > 0)
			*vec_add(&run->cards) = card;
	}
}

/* If one card has no reading the total is unavailable, since it could be too low. */
static void add_card_peaks(struct run *run, const struct card_stats *seen, bool first)
{
	for_each_quantity(quantity, SUM_OF_PEAKS | HIGHEST_PEAK) {
		const struct figure *peak = &seen->figures[quantity];
		struct figure *total = &run->figures[quantity];

		if (first || !figure_is_valid(peak))
			*total = *peak;
		else if (figure_is_valid(total) && quantities[quantity].flags & SUM_OF_PEAKS)
			total->value += peak->value;
		else if (figure_is_valid(total))
			total->value = fmax(total->value, peak->value);
	}
}

static void find_bypass(const struct sensor_stats *stats, struct run *run)
{
	vec_for_each(seen, &stats->cards) {
		bool may_be_used = !run->cards.count;

		vec_for_each(card, &run->cards)
			may_be_used |= streq(card->id, seen->card.id);
		/* In a container the snapshots may lack jobs that the watch does count. */
		if (may_be_used &&
		    (seen->bypassed || (seen->untraced && stats->series->scope == SCOPE_TREE)))
			run->bypass = seen->card.id;
	}
}

void sensor_stats_report(const struct sensor_stats *stats, struct run *run)
{
	const struct card_stats *busiest = NULL;
	double busiest_ns = 0;

	run_set_unavailable(run, SUM_OF_PEAKS | HIGHEST_PEAK, DRMSCOPE_NO_SUCH_READING,
			    "the command used no card");
	if (stats->series->blocks == BLOCKS_UNKNOWN)
		stats->series->blocks = BLOCKS_NOT_SAMPLED;
	vec_for_each(card, &run->cards) {
		struct card_stats *seen = find_card(stats, card->id);

		if (!seen)
			continue;
		if (card->memory_peak_bytes)
			seen->figures[MEMORY_PEAK] = figure_of(card->memory_peak_bytes);
		card->name = seen->card.name;
		card->driver = seen->card.driver;
		card->performance_level = seen->card.performance_level;
		add_card_peaks(run, seen, !busiest);
		vec_for_each(cause, &seen->throttling)
			series_add_new_word(stats->series, &run->throttling, *cause);
		if (seen->blocks_sampled)
			stats->series->blocks = BLOCKS_SAMPLED;
		if (!busiest || card->gpu_time_ns > busiest_ns) {
			busiest = seen;
			busiest_ns = card->gpu_time_ns;
		}
	}
	if (stats->series->scope != SCOPE_DEVICE)
		find_bypass(stats, run);
	if (!busiest)
		return;
	run->figures[CLOCK_MEAN] = busiest->figures[CLOCK_MEAN];
	vec_for_each(block, &busiest->blocks_ns)
		series_add_share(stats->series, &run->blocks_percent, block->name,
				 round(1000 * block->value / busiest->covered_ns) / 10);
}

// SPDX-License-Identifier: MIT
#include "common/values.h"
#include "session/figures.h"

#define SHADER_CLOCK "graphics"
#define ALL_PHASES   SIZE_MAX

void sensor_stats_init(struct sensor_stats *stats, struct series *series, struct timeline *timeline)
{
	*stats = (struct sensor_stats){ .series = series, .timeline = timeline };
}

void sensor_stats_free(struct sensor_stats *stats)
{
	vec_for_each(seen, &stats->cards) {
		vec_free(&seen->blocks_ns);
		vec_free(&seen->throttling);
		vec_free(&seen->phases);
		vec_free(&seen->read_pids);
	}
	vec_free(&stats->cards);
}

struct card_stats *sensor_stats_card(const struct sensor_stats *stats, const char *id)
{
	vec_for_each(seen, &stats->cards)
		if (streq(seen->card.id, id))
			return seen;
	return NULL;
}

bool card_stats_has_read(const struct card_stats *seen, uint64_t pid)
{
	vec_for_each(read, &seen->read_pids)
		if (*read == pid)
			return true;
	return false;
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

static struct figure *figures_of(struct card_stats *seen, size_t phase)
{
	need_memory(vec_extend(&seen->phases, phase + 1));
	return seen->phases.items[phase].figures;
}

static void raise_peak(struct figure *peak, double value)
{
	*peak = figure_of(figure_is_valid(peak) ? fmax(peak->value, value) : value);
	peak->sampled = true;
}

/* The share of the latest interval that the phase with @index had. @log may be NULL. */
static double recent_share(const struct phase_log *log, size_t index, double interval_ns)
{
	return log && interval_ns ? log->phases.items[index].recent_ns / interval_ns :
				    index == NO_PHASE;
}

/* The interval's energy is shared among the phases in proportion to their time in it. */
static void add_energy(struct sensor_stats *stats, struct card_stats *seen,
		       const struct drmscope_record *device)
{
	const struct drmscope_value *value = drmscope_record_get(device, DRMSCOPE_ENERGY_JOULES);
	const struct phase_log *log = stats->phases;
	size_t count = log ? log->phases.count : 1;
	double gain = number_in(value) - seen->joules, interval_ns = 0;

	for (size_t i = 0; log && i < count; i++)
		interval_ns += log->phases.items[i].recent_ns;
	for (size_t i = 0; i < count; i++) {
		double share = recent_share(log, i, interval_ns);
		struct figure *energy = &figures_of(seen, i)[ENERGY];

		if (share && valid_or_keep_reason(stats, energy, value)) {
			*energy = figure_of(energy->value + share * fmax(gain, 0));
			energy->sampled = i != NO_PHASE;
		}
	}
	seen->joules = fmax(seen->joules, number_in(value));
}

static void add_work(struct card_stats *seen, const struct drmscope_record *process,
		     enum process_side side, double interval_ns)
{
	double percent = number_or(process, DRMSCOPE_BUSY_PERCENT, NAN);

	if (side == SIDE_COMMAND && percent > 0)
		seen->command_ns += percent / 100 * interval_ns;
	/* A process whose time cannot be read may have worked. */
	seen->worked_for[side] |=
		isnan(percent) ? number_or(process, DRMSCOPE_BUSY_NS, 1) > 0 : percent > 0;
}

/* If its files cannot be read, a job that is running shows that too. */
static bool has_card_open(const struct drmscope_record *process)
{
	return !is_true(process, DRMSCOPE_EXITED) &&
	       (is_true(process, DRMSCOPE_HAS_CARD_OPEN) || !u64_or(process, DRMSCOPE_IDLE_NS, 1));
}

/* Returns whether the command has the card open, and adds the memory that it holds to @bytes. */
static bool add_process(struct sensor_stats *stats, struct card_stats *seen,
			const struct drmscope_record *process,
			const struct session_snapshot *snapshot, double *bytes)
{
	bool bypasses = is_true(process, DRMSCOPE_BYPASSES_SCHEDULER);
	bool exited = is_true(process, DRMSCOPE_EXITED);
	double held = number_or(process, DRMSCOPE_MEMORY_USED_BYTES, NAN);
	enum process_side side;
	uint64_t pid;

	if (!streq(text_or(process, DRMSCOPE_KIND, ""), "process") ||
	    (exited && !bypasses && !number_or_zero(process, DRMSCOPE_BUSY_PERCENT)))
		return false;
	if (exited && snapshot->stage == RUN_BEFORE)
		members_exclude(stats->members, process);
	side = members_side(stats->members, process);
	if (exited && side == SIDE_NEIGHBOUR)
		seen->bypassed_earlier |= bypasses;
	else
		seen->bypassed_by[side] |= bypasses;
	if (snapshot->stage != RUN_BEFORE)
		add_work(seen, process, side,
			 number_or_zero(snapshot->report, DRMSCOPE_INTERVAL_NS));
	if (side == SIDE_NEIGHBOUR && held > seen->neighbour_bytes) {
		const char *name = text_or(process, DRMSCOPE_NAME, "unknown");

		if (!seen->largest_neighbour || !streq(seen->largest_neighbour, name))
			seen->largest_neighbour = arena_strdup(&stats->series->arena, name);
		seen->neighbour_bytes = held;
	}
	if (side != SIDE_COMMAND || !has_card_open(process))
		return false;
	pid = u64_or(process, DRMSCOPE_PID, 0);
	if (!card_stats_has_read(seen, pid))
		*vec_add(&seen->read_pids) = pid;
	if (!isnan(held))
		*bytes = isnan(*bytes) ? held : *bytes + held;
	return true;
}

static void add_peaks(struct sensor_stats *stats, struct card_stats *seen,
		      const struct drmscope_record *device, const struct session_snapshot *snapshot)
{
	struct figure *figures =
		figures_of(seen, stats->phases ? stats->phases->current : NO_PHASE);
	bool is_open = !stats->members;
	double own_bytes = NAN;

	for_each_record(process, stats->members ? device : NULL, DRMSCOPE_SCOPE_PROCESS)
		is_open |= add_process(stats, seen, process, snapshot, &own_bytes);
	if (snapshot->stage == RUN_BEFORE)
		return;
	for_each_quantity(quantity, SUM_OF_PEAKS | HIGHEST_PEAK) {
		const struct drmscope_value *value =
			drmscope_record_get(device, quantities[quantity].metric);

		if (quantity != ENERGY && quantity != PROCESS_MEMORY_PEAK &&
		    valid_or_keep_reason(stats, &figures[quantity], value) &&
		    (is_open || !(quantities[quantity].flags & WHILE_OPEN)))
			raise_peak(&figures[quantity], number_in(value));
	}
	if (!isnan(own_bytes)) {
		raise_peak(&figures[PROCESS_MEMORY_PEAK], own_bytes);
		/* The card and its processes are not read at the same instant. */
		if (figure_is_valid(&figures[MEMORY_PEAK]))
			raise_peak(&figures[MEMORY_PEAK], own_bytes);
	} else if (is_open && !figure_is_valid(&figures[PROCESS_MEMORY_PEAK])) {
		figures[PROCESS_MEMORY_PEAK].detail =
			stats->members ? "the memory of the command's processes could not be read" :
					 "every process is counted together";
	}
}

static struct error_counts count_errors(const struct drmscope_record *device)
{
	struct error_counts total = { 0 };

	for_each_record(ring, device, DRMSCOPE_SCOPE_RING)
		for_each_member(cause, ring, DRMSCOPE_ERRORS_BY_CAUSE)
			total.timeouts += streq(cause->label, "timeout") ? cause->u64 : 0;
	for_each_member(code, device, DRMSCOPE_XID_ERRORS)
		total.xids += code->u64;
	return total;
}

/* A reading that fails has no counts, so the highest are kept. */
static void add_errors(struct card_stats *seen, const struct drmscope_record *device)
{
	const struct error_counts now = count_errors(device), before = seen->errors_before;

	seen->errors.timeouts =
		max_u64(seen->errors.timeouts, sub_u64(now.timeouts, before.timeouts));
	seen->errors.xids = max_u64(seen->errors.xids, sub_u64(now.xids, before.xids));
}

/* Each reading is weighted by the busy time, since the clock of an idle card is irrelevant. */
static void add_clock(struct sensor_stats *stats, struct card_stats *seen,
		      const struct drmscope_record *device, double busy_ns)
{
	struct figure *mean = &seen->clock_hz;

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

/* A sampled busy share is the driver's too, but is its mean over the interval where it has one. */
static void add_driver_time(struct sensor_stats *stats, struct card_stats *seen,
			    const struct drmscope_record *device, double interval_ns)
{
	bool is_sampled = streq(text_or(device, DRMSCOPE_BUSY_ACCURACY, ""), "sampled");
	const struct drmscope_value *percent = valid_or_keep_reason(
		stats, &seen->driver_busy_ns,
		drmscope_record_get(device, is_sampled ? DRMSCOPE_BUSY_PERCENT :
							 DRMSCOPE_DRIVER_BUSY_PERCENT));

	if (percent)
		seen->driver_busy_ns = figure_of(seen->driver_busy_ns.value +
						 number_in(percent) / 100 * interval_ns);
}

static void add_interval(struct sensor_stats *stats, struct card_stats *seen,
			 const struct drmscope_record *device, double interval_ns, bool last)
{
	double busy_ns = number_or_zero(device, DRMSCOPE_BUSY_PERCENT) / 100 * interval_ns;
	struct figure *time = &seen->busy_ns;

	if (valid_or_keep_reason(stats, time, drmscope_record_get(device, DRMSCOPE_BUSY_NS)))
		*time = figure_of(time->value + busy_ns);
	seen->covered_ns += interval_ns;
	seen->bypassed |= number_or_zero(device, DRMSCOPE_BYPASSES_SCHEDULER) > 0;
	seen->untraced |= !valid_value(device, DRMSCOPE_JOBS);
	/* A card has `lost_events` if the BPF programs count on it, even if only total times. */
	seen->unwatched |= stats->has_no_watch ||
			   (seen->untraced && !valid_value(device, DRMSCOPE_LOST_EVENTS));
	seen->blocks_sampled |= u64_or(device, DRMSCOPE_BLOCK_SAMPLES, 0) > 0;
	add_energy(stats, seen, device);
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
		struct card_stats *seen =
			sensor_stats_card(stats, text_or_null(device, DRMSCOPE_ID));

		if (!seen)
			seen = vec_add(&stats->cards);
		keep_text(stats, &seen->card.id, device, DRMSCOPE_ID);
		keep_text(stats, &seen->card.name, device, DRMSCOPE_NAME);
		keep_text(stats, &seen->card.driver, device, DRMSCOPE_DRIVER);
		seen->busy_now = number_or_zero(device, DRMSCOPE_DRIVER_BUSY_PERCENT) > 0;
		if (stage != RUN_AFTER)
			add_peaks(stats, seen, device, snapshot);
		if (stage == RUN_BEFORE) {
			seen->joules = number_or_zero(device, DRMSCOPE_ENERGY_JOULES);
			seen->errors_before = count_errors(device);
			seen->idle_before = !seen->busy_now;
			continue;
		}
		keep_text(stats, &seen->card.performance_level, device, DRMSCOPE_PERFORMANCE_LEVEL);
		add_errors(seen, device);
		if (stage != RUN_AFTER || seen->idle_before)
			add_driver_time(stats, seen, device, interval_ns);
		if (stage != RUN_AFTER)
			add_interval(stats, seen, device, interval_ns, stage == RUN_END);
		/* For NVIDIA's cards, nvidia_cards.c checks whether any work was missed. */
		if (snapshot->nvidia && nvidia_cards_find(snapshot->nvidia, device))
			seen->untraced = seen->unwatched = false;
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
		const struct figure *time = &seen->busy_ns;
		struct run_card card = seen->card;

		if (!figure_is_valid(time)) {
			*total = figure_is_valid(total) ? *total : *time;
			continue;
		}
		/*
		 * The driver's counter misses short bursts, and ours misses work that bypasses the
		 * scheduler.
		 */
		card.gpu_time_ns = round(fmin(fmax(time->value, seen->driver_busy_ns.value),
					      run->figures[WALL_TIME].value));
		*total = figure_of(total->value + card.gpu_time_ns);
		if (card.gpu_time_ns > 0)
			*vec_add(&run->cards) = card;
	}
}

/* The figure of a card in one phase, or with ALL_PHASES in all those that are not skipped. */
static struct figure card_figure(const struct sensor_stats *stats, const struct card_stats *seen,
				 enum quantity quantity, size_t phase)
{
	struct figure total = { 0 };

	for (size_t i = 0; i < seen->phases.count; i++) {
		const struct figure *part = &seen->phases.items[i].figures[quantity];

		if (phase == ALL_PHASES ? stats->phases && stats->phases->phases.items[i].skipped :
					  i != phase)
			continue;
		if (!figure_is_valid(&total) && (figure_is_valid(part) || part->detail))
			total = *part;
		else if (figure_is_valid(part))
			total.value = quantity == ENERGY ? total.value + part->value :
							   fmax(total.value, part->value);
	}
	if (quantity == ENERGY && phase == ALL_PHASES)
		total.sampled = false;
	if (!figure_is_valid(&total) && !total.detail)
		total.detail = quantities[quantity].flags & WHILE_OPEN ?
				       "no reading fell while the command had the card open" :
			       phase == ALL_PHASES ? NULL :
						     "no reading fell in the phase";
	return total;
}

/* If one card has no reading the total is unavailable, since it could be too low. */
static void add_card_peaks(const struct sensor_stats *stats, const struct run_card *card,
			   size_t phase, bool first, struct figure *figures)
{
	const struct card_stats *seen = sensor_stats_card(stats, card->id);

	for_each_quantity(quantity, SUM_OF_PEAKS | HIGHEST_PEAK) {
		struct figure peak = card_figure(stats, seen, quantity, phase),
			      *total = &figures[quantity];

		/* CUPTI records each allocation, but only the peak of the whole run is kept. */
		if (card->memory_peak_bytes && phase == ALL_PHASES &&
		    !stats->series->skipped.count) {
			if (quantity == PROCESS_MEMORY_PEAK)
				peak = figure_of(card->memory_peak_bytes);
			else if (quantity == MEMORY_PEAK)
				raise_peak(&peak, card->memory_peak_bytes);
		}
		if (first || !figure_is_valid(&peak)) {
			*total = peak;
		} else if (figure_is_valid(total)) {
			total->value = quantities[quantity].flags & SUM_OF_PEAKS ?
					       total->value + peak.value :
					       fmax(total->value, peak.value);
			total->sampled |= peak.sampled;
		}
	}
}

void sensor_stats_report_phase(const struct sensor_stats *stats, const struct run *run,
			       size_t index, struct run *phase)
{
	bool first = true;

	vec_for_each(card, &run->cards) {
		if (sensor_stats_card(stats, card->id)) {
			add_card_peaks(stats, card, index, first, phase->figures);
			first = false;
		}
	}
}

void sensor_stats_report(const struct sensor_stats *stats, struct run *run)
{
	const struct card_stats *busiest = NULL;
	double busiest_ns = 0;

	run_set_unavailable(run, SUM_OF_PEAKS | HIGHEST_PEAK, DRMSCOPE_NO_SUCH_READING,
			    "the command was not seen to use a card");
	sensor_stats_report_phase(stats, run, ALL_PHASES, run);
	if (stats->series->blocks == BLOCKS_UNKNOWN)
		stats->series->blocks = BLOCKS_NOT_SAMPLED;
	vec_for_each(card, &run->cards) {
		const struct card_stats *seen = sensor_stats_card(stats, card->id);

		if (!seen)
			continue;
		card->name = seen->card.name;
		card->driver = seen->card.driver;
		card->performance_level = seen->card.performance_level;
		vec_for_each(cause, &seen->throttling)
			series_add_new_word(stats->series, &run->throttling, *cause);
		if (seen->blocks_sampled)
			stats->series->blocks = BLOCKS_SAMPLED;
		if (!busiest || card->gpu_time_ns > busiest_ns) {
			busiest = seen;
			busiest_ns = card->gpu_time_ns;
		}
	}
	if (!busiest)
		return;
	run->figures[CLOCK_MEAN] = busiest->clock_hz;
	vec_for_each(block, &busiest->blocks_ns)
		series_add_share(stats->series, &run->blocks_percent, block->name,
				 round(1000 * block->value / busiest->covered_ns) / 10);
}

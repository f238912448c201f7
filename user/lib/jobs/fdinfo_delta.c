// SPDX-License-Identifier: MIT
#include "jobs/fdinfo_delta.h"

#include "device/drivers.h"

/* How much a reading tells, the most first. A client's worst engine decides. */
enum quality {
	NO_ENGINE,
	HAS_RATE,
	HAS_TOTAL,
	HAS_CYCLES, /* of a clock whose speed takes a second reading to find */
};

/* What one engine's counter adds. */
struct step {
	uint64_t ns;
	uint64_t earlier_ns; /* that belongs to no known interval */
	enum quality quality;
};

static int engine_index(struct fdinfo_clock *clock, const char *name)
{
	for (int i = 0; i < SOURCE_ENGINES; i++) {
		if (!clock->engines[i][0])
			copy_text(clock->engines[i], NAME_BYTES, name);
		if (streq(clock->engines[i], name))
			return i;
	}
	return -1;
}

static struct step step_ns(struct fdinfo_counter *counter, const struct fdinfo_engine *engine,
			   enum client_age age)
{
	uint64_t ns = raise_u64(&counter->highest, engine->busy_ns);

	if (age == OPENED_IN_INTERVAL)
		return (struct step){ .ns = ns, .quality = HAS_RATE };
	return (struct step){ .earlier_ns = age == OPENED_SOMETIME ? ns : 0, .quality = HAS_TOTAL };
}

static uint64_t cycles_to_ns(uint64_t cycles, double ns_per_cycle)
{
	double ns = cycles * ns_per_cycle;

	return ns < (double)INT64_MAX ? (uint64_t)ns : 0;
}

static struct step step_cycles(struct fdinfo_counter *counter, const struct fdinfo_engine *engine,
			       enum client_age age, uint64_t elapsed_ns)
{
	uint64_t cycles = raise_u64(&counter->highest, engine->cycles);
	uint64_t ticks = sub_u64(engine->total_cycles, counter->total_cycles);
	bool has_clock = counter->total_cycles && ticks; /* it restarts when the card has slept */
	struct step step = { .quality = HAS_RATE };

	counter->total_cycles = engine->total_cycles;
	if (!has_clock) {
		counter->unconverted_cycles += age == OPENED_BEFORE_START ? 0 : cycles;
		return (struct step){ .quality = HAS_CYCLES };
	}
	step.ns = cycles_to_ns(cycles, (double)elapsed_ns / ticks);
	step.earlier_ns = cycles_to_ns(counter->unconverted_cycles, (double)elapsed_ns / ticks);
	counter->unconverted_cycles = 0;
	return step;
}

static void set_figures(struct usage *gain, enum quality quality)
{
	static const struct unavailable no_counter = {
		DRMSCOPE_DRIVER_HAS_NO_COUNTER, "the driver puts no engine times in fdinfo"
	};

	gain->accuracy = ACCURACY_LOWER_BOUND;
	if (quality == HAS_RATE || quality == HAS_TOTAL)
		gain->figures[FIGURE_BUSY_NS] = figure_u64(FDINFO_SOURCE, 0);
	if (quality == HAS_RATE)
		gain->figures[FIGURE_BUSY_PERCENT] = figure_real(FDINFO_SOURCE, 0);
	usage_fill(gain, FIGURE_RANGE(FIGURE_BUSY_NS, FIGURE_BUSY_PERCENT),
		   figure_absent(quality == NO_ENGINE ? &no_counter : &needs_two_readings));
}

void fdinfo_delta(struct fdinfo_clock *clock, struct fdinfo_counters *counters,
		  const struct fdinfo *info, enum client_age age, struct usage *gain)
{
	enum quality quality = NO_ENGINE;

	if (counters->read_ns)
		age = OPENED_IN_INTERVAL;
	for (size_t i = 0; i < info->engine_count; i++) {
		const struct fdinfo_engine *engine = &info->engines[i];
		int index = engine_index(clock, engine->name);
		struct step step;

		if (index >= 0 && engine->has_ns)
			step = step_ns(&counters->engines[index], engine, age);
		else if (index >= 0 && engine->has_cycles && engine->total_cycles)
			step = step_cycles(&counters->engines[index], engine, age,
					   clock->read_ns - counters->read_ns);
		else
			continue;
		gain->engines_ns[fdinfo_engine_kind(engine->name)] += step.ns + step.earlier_ns;
		gain->gained_ns += step.ns;
		if (clock->interval_ns)
			gain->percents[index] =
				100.0 * step.ns / engine->capacity / clock->interval_ns;
		if (step.quality > quality)
			quality = step.quality;
	}
	if (!quality && info->has_client_id &&
	    driver_traits(info->driver)->fdinfo_omits_idle_engines)
		quality = age == OPENED_IN_INTERVAL ? HAS_RATE : HAS_TOTAL;
	if (quality == HAS_RATE && !clock->interval_ns)
		quality = HAS_TOTAL;
	set_figures(gain, quality);
	gain->last_work_ns = gain->gained_ns ? clock->read_ns : 0;
	counters->read_ns = clock->read_ns;
}

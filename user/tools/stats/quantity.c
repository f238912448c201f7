// SPDX-License-Identifier: MIT
#include "stats/quantity.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "base/util.h"

const struct quantity_info quantities[QUANTITY_COUNT] = {
	[GPU_TIME] = { "gpu_time", "gpu_time_ns", "the jobs' time, summed over rings and cards",
		       DRMSCOPE_UNIT_NS, FOLLOWS_CLOCK | SUM_OF_JOBS | HEADLINE | RUN_COLUMN,
		       DRMSCOPE_BUSY_NS },
	[WALL_TIME] = { "wall_time", "wall_time_ns", "from start to end", DRMSCOPE_UNIT_NS,
			FOLLOWS_CLOCK | HEADLINE | RUN_COLUMN, 0 },
	[CPU_TIME] = { "cpu_time", "cpu_time_ns", "user and system time of the command",
		       DRMSCOPE_UNIT_NS, RUN_COLUMN, 0 },
	[JOBS] = { "jobs", "jobs", "jobs that ended", DRMSCOPE_UNIT_NONE,
		   SUM_OF_JOBS | HEADLINE | RUN_COLUMN, DRMSCOPE_JOBS },
	[ERRORS] = { "errors", "errors", "jobs that ended with an error", DRMSCOPE_UNIT_NONE,
		     IN_EVERY_RUN | SUM_OF_JOBS | HEADLINE | RUN_COLUMN, DRMSCOPE_ERRORS },
	[BUSY] = { "busy", "busy_percent", "the busiest engine's share of the wall time",
		   DRMSCOPE_UNIT_PERCENT, FOLLOWS_CLOCK | MORE_IS_BETTER | HEADLINE, 0 },
	[ANY_BUSY] = { "any_busy", "any_busy_percent",
		       "the share of the wall time with a job on any engine", DRMSCOPE_UNIT_PERCENT,
		       FOLLOWS_CLOCK | MORE_IS_BETTER | PERCENTILE | HEADLINE, 0 },
	[WAIT_TIME] = { "wait_time", "wait_time_ns", "the jobs' total time from queueing to start",
			DRMSCOPE_UNIT_NS, FOLLOWS_CLOCK | NEEDS_QUEUE_TIMES | SUM_OF_JOBS,
			DRMSCOPE_WAIT_NS },
	[JOB_P50] = { "job_p50", "job_p50_ns", "the median job", DRMSCOPE_UNIT_NS,
		      FOLLOWS_CLOCK | PERCENTILE, 0 },
	[JOB_P99] = { "job_p99", "job_p99_ns", "one job in 100 took longer", DRMSCOPE_UNIT_NS,
		      FOLLOWS_CLOCK | PERCENTILE | RUN_COLUMN, 0 },
	[JOB_MAX] = { "job_max", "job_max_ns", "the longest job", DRMSCOPE_UNIT_NS,
		      FOLLOWS_CLOCK | IN_EVERY_RUN | PERCENTILE, 0 },
	[WAIT_P50] = { "wait_p50", "wait_p50_ns", "the median wait", DRMSCOPE_UNIT_NS,
		       FOLLOWS_CLOCK | NEEDS_QUEUE_TIMES | PERCENTILE, 0 },
	[WAIT_P99] = { "wait_p99", "wait_p99_ns", "one job in 100 waited longer", DRMSCOPE_UNIT_NS,
		       FOLLOWS_CLOCK | NEEDS_QUEUE_TIMES | PERCENTILE, 0 },
	[ENERGY] = { "energy", "energy_joules", "of the whole cards", DRMSCOPE_UNIT_JOULES,
		     FOLLOWS_CLOCK | FOLLOWS_POWER | SUM_OF_PEAKS | HEADLINE | RUN_COLUMN,
		     DRMSCOPE_ENERGY_JOULES },
	[POWER_PEAK] = { "power_peak", "power_peak_watts", "the sum of the cards' peaks",
			 DRMSCOPE_UNIT_WATTS,
			 FOLLOWS_CLOCK | FOLLOWS_POWER | IN_EVERY_RUN | SUM_OF_PEAKS,
			 DRMSCOPE_POWER_WATTS },
	[TEMPERATURE_PEAK] = { "temperature_peak", "temperature_peak_celsius",
			       "of the hottest card", DRMSCOPE_UNIT_CELSIUS,
			       FOLLOWS_CLOCK | IN_EVERY_RUN | HIGHEST_PEAK,
			       DRMSCOPE_TEMPERATURE_CELSIUS },
	[MEMORY_PEAK] = { "memory_peak", "memory_peak_bytes", "video memory in use, by anyone",
			  DRMSCOPE_UNIT_BYTES, IN_EVERY_RUN | SUM_OF_PEAKS | WHILE_OPEN,
			  DRMSCOPE_MEMORY_USED_BYTES },
	[PROCESS_MEMORY_PEAK] = { "process_memory_peak", "process_memory_peak_bytes",
				  "the command's own video memory", DRMSCOPE_UNIT_BYTES,
				  IN_EVERY_RUN | SUM_OF_PEAKS | WHILE_OPEN,
				  DRMSCOPE_MEMORY_USED_BYTES },
	[OTHERS_GPU_TIME] = { "others_gpu_time", "others_gpu_time_ns",
			      "other processes' time on the same cards", DRMSCOPE_UNIT_NS,
			      RUN_COLUMN, 0 },
	[CLOCK_MEAN] = { "clock_mean", "clock_mean_hz", "the graphics clock while there was work",
			 DRMSCOPE_UNIT_HERTZ, RUN_COLUMN, 0 },
};

#define SHOWN	   (1U << 0) /* used in output; those of one kind are in rising order */
#define EXACT_CASE (1U << 1) /* milli and mega differ only in case */

/* The first of each kind is the unit of the JSON keys. */
static const struct unit {
	enum drmscope_unit kind;
	unsigned int flags;
	const char *symbol;
	double size;
} units[] = {
	{ DRMSCOPE_UNIT_NONE, SHOWN, "", 1 },
	{ DRMSCOPE_UNIT_PERCENT, SHOWN, "%", 1 },
	{ DRMSCOPE_UNIT_NS, SHOWN, "ns", 1 },
	{ DRMSCOPE_UNIT_NS, SHOWN, "us", 1e3 },
	{ DRMSCOPE_UNIT_NS, 0, "µs", 1e3 },
	{ DRMSCOPE_UNIT_NS, SHOWN, "ms", 1e6 },
	{ DRMSCOPE_UNIT_NS, SHOWN, "s", 1e9 },
	{ DRMSCOPE_UNIT_NS, 0, "m", 60e9 },
	{ DRMSCOPE_UNIT_NS, 0, "min", 60e9 },
	{ DRMSCOPE_UNIT_NS, 0, "h", 3600e9 },
	{ DRMSCOPE_UNIT_BYTES, SHOWN, "B", 1 },
	{ DRMSCOPE_UNIT_BYTES, SHOWN, "KiB", 0x1p10 },
	{ DRMSCOPE_UNIT_BYTES, SHOWN, "MiB", 0x1p20 },
	{ DRMSCOPE_UNIT_BYTES, SHOWN, "GiB", 0x1p30 },
	{ DRMSCOPE_UNIT_BYTES, 0, "kB", 1e3 },
	{ DRMSCOPE_UNIT_BYTES, 0, "MB", 1e6 },
	{ DRMSCOPE_UNIT_BYTES, 0, "GB", 1e9 },
	{ DRMSCOPE_UNIT_CELSIUS, SHOWN, "C", 1 },
	{ DRMSCOPE_UNIT_CELSIUS, 0, "°C", 1 },
	{ DRMSCOPE_UNIT_WATTS, SHOWN, "W", 1 },
	{ DRMSCOPE_UNIT_WATTS, EXACT_CASE, "mW", 1e-3 },
	{ DRMSCOPE_UNIT_WATTS, 0, "kW", 1e3 },
	{ DRMSCOPE_UNIT_JOULES, SHOWN, "J", 1 },
	{ DRMSCOPE_UNIT_JOULES, EXACT_CASE, "mJ", 1e-3 },
	{ DRMSCOPE_UNIT_JOULES, SHOWN, "kJ", 1e3 },
	{ DRMSCOPE_UNIT_JOULES, EXACT_CASE, "MJ", 1e6 },
	{ DRMSCOPE_UNIT_JOULES, 0, "Wh", 3600 },
	{ DRMSCOPE_UNIT_HERTZ, SHOWN, "Hz", 1 },
	{ DRMSCOPE_UNIT_HERTZ, SHOWN, "MHz", 1e6 },
};

#define for_each_unit(entry, quantity)                                                     \
	for (const struct unit *entry = units; entry < units + ARRAY_SIZE(units); entry++) \
		if (entry->kind == quantities[quantity].unit)

static void append(struct short_text *list, const char *item)
{
	size_t length = strlen(list->text);

	snprintf(list->text + length, sizeof(list->text) - length, "%s%s", length ? ", " : "",
		 item);
}

int quantity_find(const char *name, size_t length)
{
	for (int i = 0; i < GATED_QUANTITIES; i++)
		if (strlen(quantities[i].name) == length &&
		    !strncasecmp(quantities[i].name, name, length))
			return i;
	return -1;
}

struct short_text quantity_names(void)
{
	struct short_text names = { "" };

	for (int i = 0; i < GATED_QUANTITIES; i++)
		append(&names, quantities[i].name);
	return names;
}

bool quantity_parse(enum quantity quantity, const char *text, double *value)
{
	const char *symbol = text + strspn(text, "0123456789.");
	char *end;
	double number = strtod(text, &end);

	/* strtod() also takes signs, exponents, hexadecimal and "nan". */
	if (end == text || end != symbol)
		return false;
	symbol += strspn(symbol, " ");
	for_each_unit(unit, quantity) {
		if ((unit->flags & EXACT_CASE ? strcmp : strcasecmp)(symbol, unit->symbol) == 0) {
			*value = number * unit->size;
			return isfinite(*value);
		}
	}
	return false;
}

struct short_text quantity_forms(enum quantity quantity)
{
	struct short_text symbols = { "" }, forms = { "a plain number" };

	for_each_unit(unit, quantity)
		append(&symbols, unit->symbol);
	if (symbols.text[0])
		snprintf(forms.text, sizeof(forms.text), "a number and a unit (%.200s)",
			 symbols.text);
	return forms;
}

const char *quantity_unit(enum quantity quantity)
{
	for_each_unit(unit, quantity)
		if (unit->symbol[0])
			return unit->symbol;
	return "count";
}

struct short_text quantity_format(enum quantity quantity, double value)
{
	const struct unit *best = NULL;
	struct short_text formatted = { "infinite" };

	for_each_unit(unit, quantity)
		if (unit->flags & SHOWN && (!best || value >= unit->size))
			best = unit;
	if (!best || !isfinite(value))
		return formatted;
	value /= best->size;
	snprintf(formatted.text, sizeof(formatted.text), value < 9999 ? "%.4g%s" : "%.0f%s", value,
		 best->symbol);
	return formatted;
}

struct short_text number_format(double value)
{
	struct short_text formatted = { "null" };

	if (isfinite(value))
		snprintf(formatted.text, sizeof(formatted.text),
			 fabs(value) < 1e8 ? "%.9g" : "%.0f", value);
	return formatted;
}

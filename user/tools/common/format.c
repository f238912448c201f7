// SPDX-License-Identifier: MIT
#include "common/format.h"

#include "base/clock.h"
#include "base/util.h"
#include "common/values.h"

#define LARGEST_FIGURE 1e19

const char *format_exact(char buffer[FORMAT_BYTES], const struct drmscope_value *value)
{
	switch (drmscope_metric_info(value->metric)->type) {
	case DRMSCOPE_TYPE_U64:
		return decimal_u64(buffer, value->u64);
	case DRMSCOPE_TYPE_REAL:
		return decimal_real(buffer, value->real);
	case DRMSCOPE_TYPE_BOOL:
		return value->u64 ? "true" : "false";
	case DRMSCOPE_TYPE_TIME:
		return decimal_time(buffer, value->u64);
	default:
		return value->text;
	}
}

/* Three significant digits, in the largest of @units that leaves at least one before the point. */
static const char *format_scaled(char *buffer, double number, double step, const char *const *units)
{
	int places = 0;

	for (; number >= 999.5 && units[1]; units++) {
		number /= step;
		places = number < 9.995 ? 2 : number < 99.95 ? 1 : 0;
	}
	return decimal_fixed(buffer, number, places, *units);
}

/* A ring's percentiles and maxima come from buckets that are up to 25 % wide. */
static const char *format_rough(char *buffer, double ns, const char *const *units)
{
	double power = pow(10, floor(log10(ns / 3)));
	double number = round(ns / power) * power;

	for (; number >= 1000 && units[1]; units++)
		number /= 1000;
	snprintf(buffer, FORMAT_BYTES, "~%.9g%s", number, *units);
	return buffer;
}

const char *format_short(char buffer[FORMAT_BYTES], const struct drmscope_value *value)
{
	/* A unit has one symbol, or several that are each `step` times the one before. */
	static const struct {
		double step;
		int places;
		const char *symbols[6];
	} units[] = {
		[DRMSCOPE_UNIT_PERCENT] = { 0, 1, { "%" } },
		[DRMSCOPE_UNIT_NS] = { 1000, 0, { "ns", "us", "ms", "s" } },
		[DRMSCOPE_UNIT_BYTES] = { 1024, 0, { "B", "KiB", "MiB", "GiB", "TiB" } },
		[DRMSCOPE_UNIT_CELSIUS] = { 0, 1, { "C" } },
		[DRMSCOPE_UNIT_WATTS] = { 0, 1, { "W" } },
		[DRMSCOPE_UNIT_JOULES] = { 1000, 0, { "J", "kJ", "MJ", "GJ" } },
		[DRMSCOPE_UNIT_VOLTS] = { 0, 3, { "V" } },
		[DRMSCOPE_UNIT_HERTZ] = { 1000, 0, { "Hz", "kHz", "MHz", "GHz" } },
		[DRMSCOPE_UNIT_RPM] = { 0, 0, { "rpm" } },
		[DRMSCOPE_UNIT_BYTES_PER_SECOND] = { 1000, 0, { "B/s", "kB/s", "MB/s", "GB/s" } },
	};
	const struct drmscope_metric_info *info = drmscope_metric_info(value->metric);
	double number = info->type == DRMSCOPE_TYPE_REAL ? value->real : value->u64;
	enum drmscope_unit unit = info->unit;

	if (!*units[unit].symbols)
		return format_exact(buffer, value);
	if (unit == DRMSCOPE_UNIT_NS && !value->u64)
		return "0";
	if (value->metric >= DRMSCOPE_JOB_P50_NS && value->metric <= DRMSCOPE_WAIT_MAX_NS)
		return format_rough(buffer, number, units[unit].symbols);
	if (units[unit].step)
		return format_scaled(buffer, number, units[unit].step, units[unit].symbols);
	return decimal_fixed(buffer, number, units[unit].places, *units[unit].symbols);
}

const char *format_metric(char buffer[FORMAT_BYTES], const struct drmscope_record *record,
			  enum drmscope_metric metric)
{
	const struct drmscope_value *value = valid_value(record, metric);

	return value ? format_short(buffer, value) : ABSENT;
}

const char *format_figure(char buffer[FORMAT_BYTES], enum drmscope_metric metric, double number)
{
	struct drmscope_value value = { .metric = metric, .real = number };

	if (number > 0)
		value.u64 = number < LARGEST_FIGURE ? number + 0.5 : LARGEST_FIGURE;
	return isnan(number) ? ABSENT : format_short(buffer, &value);
}

const char *format_local_time(char buffer[FORMAT_BYTES], uint64_t time_ns, const char *format)
{
	time_t seconds = time_ns / NS_PER_SEC;
	struct tm local;

	return localtime_r(&seconds, &local) && strftime(buffer, FORMAT_BYTES, format, &local) ?
		       buffer :
		       ABSENT;
}

const char *format_accuracy_mark(const struct drmscope_record *record)
{
	return accuracy_mark(text_or_null(record, DRMSCOPE_BUSY_ACCURACY));
}

const char *accuracy_mark(const char *accuracy)
{
	if (!accuracy || streq(accuracy, "exact"))
		return "";
	if (streq(accuracy, "upper_bound"))
		return "<";
	return streq(accuracy, "lower_bound") ? ">" : "~";
}

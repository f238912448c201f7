// SPDX-License-Identifier: MIT
#include "common/format.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/util.h"

/* Writes backwards from @end, and returns the start. printf() costs ten times as much. */
static char *put_digits(char *end, uint64_t number, int at_least)
{
	for (; number || at_least > 0; number /= 10, at_least--)
		*--end = '0' + number % 10;
	return end;
}

static const char *format_real(char *buffer, double real)
{
	char *at = buffer + FORMAT_BYTES - 1;
	uint64_t thousandths, fraction;
	int places = 3;

	if (fabs(real) >= 1e15) {
		snprintf(buffer, FORMAT_BYTES, "%.15e", real);
		return buffer;
	}
	thousandths = llround(fabs(real) * 1000);
	for (fraction = thousandths % 1000; places > 1 && fraction % 10 == 0; fraction /= 10)
		places--;
	*at = '\0';
	at = put_digits(at, fraction, places);
	*--at = '.';
	at = put_digits(at, thousandths / 1000, 1);
	if (real < 0 && thousandths)
		*--at = '-';
	return at;
}

static const char *format_time(char *buffer, uint64_t ns)
{
	time_t seconds = ns / NS_PER_SEC;
	struct tm utc;
	size_t length =
		strftime(buffer, FORMAT_BYTES, "%Y-%m-%dT%H:%M:%S", gmtime_r(&seconds, &utc));

	snprintf(buffer + length, FORMAT_BYTES - length, ".%03uZ",
		 (unsigned int)(ns % NS_PER_SEC / NS_PER_MS));
	return buffer;
}

const char *format_exact(char buffer[FORMAT_BYTES], const struct drmscope_value *value)
{
	switch (drmscope_metric_info(value->metric)->type) {
	case DRMSCOPE_TYPE_U64:
		buffer[FORMAT_BYTES - 1] = '\0';
		return put_digits(buffer + FORMAT_BYTES - 1, value->u64, 1);
	case DRMSCOPE_TYPE_REAL:
		return format_real(buffer, value->real);
	case DRMSCOPE_TYPE_BOOL:
		return value->u64 ? "true" : "false";
	case DRMSCOPE_TYPE_TIME:
		return format_time(buffer, value->u64);
	default:
		return value->text;
	}
}

/* As "%.*f%s" would write it, for up to three places. */
static const char *format_fixed(char *buffer, double number, int places, const char *unit)
{
	static const unsigned int scales[] = { 1, 10, 100, 1000 };
	char *at = buffer + FORMAT_BYTES - strlen(unit) - 1;
	uint64_t steps;

	if (!(fabs(number) < 1e15)) {
		snprintf(buffer, FORMAT_BYTES, "%.3g%s", number, unit);
		return buffer;
	}
	steps = llrint(fabs(number) * scales[places]);
	memcpy(at, unit, strlen(unit) + 1);
	if (places) {
		at = put_digits(at, steps % scales[places], places);
		*--at = '.';
	}
	at = put_digits(at, steps / scales[places], 1);
	if (number < 0 && steps)
		*--at = '-';
	return at;
}

/* Three significant digits, in the largest of @units that leaves at least one before the point. */
static const char *format_scaled(char *buffer, double number, double step, const char *const *units)
{
	int places = 0;

	for (; number >= 999.5 && units[1]; units++) {
		number /= step;
		places = number < 9.995 ? 2 : number < 99.95 ? 1 : 0;
	}
	return format_fixed(buffer, number, places, *units);
}

const char *format_short(char buffer[FORMAT_BYTES], const struct drmscope_value *value)
{
	/* A unit has either a ladder of prefixes with their step, or one symbol. */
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
	if (units[unit].step)
		return format_scaled(buffer, number, units[unit].step, units[unit].symbols);
	return format_fixed(buffer, number, units[unit].places, *units[unit].symbols);
}

// SPDX-License-Identifier: MIT
#include "output/format.h"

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

/* Three significant digits, in the largest of @units that leaves at least one before the point. */
static const char *format_scaled(char *buffer, double number, double step, const char *const *units)
{
	int places = 0;

	for (; number >= 999.5 && units[1]; units++) {
		number /= step;
		places = number < 9.995 ? 2 : number < 99.95 ? 1 : 0;
	}
	snprintf(buffer, FORMAT_BYTES, "%.*f%s", places, number, *units);
	return buffer;
}

const char *format_short(char buffer[FORMAT_BYTES], const struct drmscope_value *value)
{
	static const char *const times[] = { "ns", "us", "ms", "s", NULL };
	static const char *const sizes[] = { "B", "KiB", "MiB", "GiB", "TiB", NULL };
	static const char *const energies[] = { "J", "kJ", "MJ", "GJ", NULL };
	static const char *const symbols[] = {
		[DRMSCOPE_UNIT_PERCENT] = "%",
		[DRMSCOPE_UNIT_CELSIUS] = "C",
		[DRMSCOPE_UNIT_WATTS] = "W",
	};
	enum drmscope_unit unit = drmscope_metric_info(value->metric)->unit;

	if (unit == DRMSCOPE_UNIT_NS)
		return value->u64 ? format_scaled(buffer, value->u64, 1000, times) : "0";
	if (unit == DRMSCOPE_UNIT_BYTES)
		return format_scaled(buffer, value->u64, 1024, sizes);
	if (unit == DRMSCOPE_UNIT_JOULES)
		return format_scaled(buffer, value->real, 1000, energies);
	if ((size_t)unit >= ARRAY_SIZE(symbols) || !symbols[unit])
		return format_exact(buffer, value);
	snprintf(buffer, FORMAT_BYTES, "%.1f%s", value->real, symbols[unit]);
	return buffer;
}

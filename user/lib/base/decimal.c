// SPDX-License-Identifier: MIT
#include "base/decimal.h"

#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"

#define LARGEST_FIXED 1e15

static const double scales[] = { 1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9 };

/* Writes @digits with a point before the last @places of them, backwards from the buffer's end. */
static const char *put_digits(char *buffer, bool negative, uint64_t digits, int places,
			      const char *unit)
{
	char *at = buffer + DECIMAL_BYTES - strlen(unit) - 1;

	memcpy(at, unit, strlen(unit) + 1);
	negative &= digits != 0;
	for (int left = places; left > 0; left--, digits /= 10)
		*--at = '0' + digits % 10;
	if (places)
		*--at = '.';
	do
		*--at = '0' + digits % 10;
	while (digits /= 10);
	if (negative)
		*--at = '-';
	return at;
}

const char *decimal_u64(char buffer[DECIMAL_BYTES], uint64_t number)
{
	return put_digits(buffer, false, number, 0, "");
}

const char *decimal_fixed(char buffer[DECIMAL_BYTES], double number, int places, const char *unit)
{
	if (fabs(number) < LARGEST_FIXED)
		return put_digits(buffer, number < 0, llrint(fabs(number) * scales[places]), places,
				  unit);
	snprintf(buffer, DECIMAL_BYTES, "%.3g%s", number, unit);
	return buffer;
}

const char *decimal_shortest(char buffer[DECIMAL_BYTES], double number, int least, int most)
{
	double size = fabs(number);
	uint64_t digits;

	if (!(size < LARGEST_FIXED)) {
		snprintf(buffer, DECIMAL_BYTES, "%.16e", number);
		return buffer;
	}
	if (size == (double)(int64_t)size)
		most = least;
	while (size * scales[most] >= 0x1p63)
		most--;
	for (digits = llround(size * scales[most]); most > least && digits % 10 == 0; digits /= 10)
		most--;
	return put_digits(buffer, number < 0, digits, most, "");
}

const char *decimal_time(char buffer[DECIMAL_BYTES], uint64_t ns)
{
	time_t seconds = ns / NS_PER_SEC;
	struct tm utc;
	size_t length =
		strftime(buffer, DECIMAL_BYTES, "%Y-%m-%dT%H:%M:%S", gmtime_r(&seconds, &utc));

	snprintf(buffer + length, DECIMAL_BYTES - length, ".%03uZ",
		 (unsigned int)(ns % NS_PER_SEC / NS_PER_MS));
	return buffer;
}

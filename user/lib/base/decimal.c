// SPDX-License-Identifier: MIT
#include "base/decimal.h"

#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"

#define LARGEST_FIXED 1e15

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
	static const unsigned int scales[] = { 1, 10, 100, 1000 };

	if (fabs(number) < LARGEST_FIXED)
		return put_digits(buffer, number < 0, llrint(fabs(number) * scales[places]), places,
				  unit);
	snprintf(buffer, DECIMAL_BYTES, "%.3g%s", number, unit);
	return buffer;
}

const char *decimal_real(char buffer[DECIMAL_BYTES], double number)
{
	uint64_t digits;
	int places = 3;

	if (fabs(number) >= LARGEST_FIXED) {
		snprintf(buffer, DECIMAL_BYTES, "%.15e", number);
		return buffer;
	}
	for (digits = llround(fabs(number) * 1000); places > 1 && digits % 10 == 0; digits /= 10)
		places--;
	return put_digits(buffer, number < 0, digits, places, "");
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

// SPDX-License-Identifier: MIT
#include "base/number.h"

#include <errno.h>
#include <strings.h>

#include "base/clock.h"
#include "base/util.h"

static unsigned int digit_value(char c)
{
	if (c >= '0' && c <= '9')
		return c - '0';
	if (c >= 'a' && c <= 'f')
		return c - 'a' + 10;
	if (c >= 'A' && c <= 'F')
		return c - 'A' + 10;
	return UINT8_MAX;
}

int scan_u64(const char **text, unsigned int base, uint64_t *value)
{
	const char *at = *text;
	uint64_t sum = 0;

	for (; digit_value(*at) < base; at++)
		if (__builtin_mul_overflow(sum, base, &sum) ||
		    __builtin_add_overflow(sum, digit_value(*at), &sum))
			return -ERANGE;
	if (at == *text)
		return -EINVAL;
	*text = at;
	*value = sum;
	return 0;
}

int parse_u64(const char *text, uint64_t *value)
{
	const char *hex = after_prefix(text, "0x");
	const char *at = hex ? hex : text;
	uint64_t number;
	int err = scan_u64(&at, hex ? 16 : 10, &number);

	if (err)
		return err;
	if (*at)
		return -EINVAL;
	*value = number;
	return 0;
}

int parse_i64(const char *text, int64_t *value)
{
	bool negative = *text == '-';
	uint64_t magnitude;
	int err = parse_u64(text + negative, &magnitude);

	if (err)
		return err;
	if (magnitude > INT64_MAX)
		return -ERANGE;
	*value = negative ? -(int64_t)magnitude : (int64_t)magnitude;
	return 0;
}

static uint64_t unit_ns(const char *name)
{
	static const struct {
		const char *name;
		uint64_t ns;
	} units[] = {
		{ "ns", 1 },
		{ "us", NS_PER_US },
		{ "µs", NS_PER_US },
		{ "ms", NS_PER_MS },
		{ "s", NS_PER_SEC },
		{ "", NS_PER_SEC },
		{ "m", 60 * NS_PER_SEC },
		{ "min", 60 * NS_PER_SEC },
		{ "h", 3600 * NS_PER_SEC },
		{ "d", 86400 * NS_PER_SEC },
	};

	for (size_t i = 0; i < ARRAY_SIZE(units); i++)
		if (!strcasecmp(name, units[i].name))
			return units[i].ns;
	return 0;
}

int parse_duration_ns(const char *text, uint64_t *ns)
{
	const char *fraction = "";
	uint64_t whole = 0, unit, total;
	int err = scan_u64(&text, 10, &whole);

	if (err == -ERANGE)
		return err;
	if (*text == '.') {
		fraction = ++text;
		text += strspn(text, "0123456789");
	}
	unit = unit_ns(*text == ' ' && text[1] ? text + 1 : text);
	if (!unit || (err && digit_value(*fraction) > 9))
		return -EINVAL;
	/* Half the range is left over, so that a duration can be added to a time. */
	if (__builtin_mul_overflow(whole, unit, &total) || total > INT64_MAX)
		return -ERANGE;
	for (; digit_value(*fraction) <= 9; fraction++) {
		unit /= 10;
		total += digit_value(*fraction) * unit;
	}
	*ns = total;
	return 0;
}

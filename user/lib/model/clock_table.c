// SPDX-License-Identifier: MIT
#include "model/clock_table.h"

#include <strings.h>

#include "base/number.h"
#include "base/util.h"

#define MAX_MHZ 30000

struct level {
	const char *value; /* what follows the colon */
	const char *end;
	bool is_sleep;
	bool is_current;
};

static bool next_level(const char **text, struct level *level)
{
	while (**text) {
		const char *line = *text, *end = strchrnul(line, '\n');
		const char *colon = memchr(line, ':', end - line);

		*text = *end ? end + 1 : end;
		if (!colon)
			continue;
		*level = (struct level){
			.value = colon + 1 + strspn(colon + 1, " \t"),
			.end = end,
			.is_sleep = *line == 'S',
			.is_current = memchr(colon, '*', end - colon),
		};
		return true;
	}
	return false;
}

bool clock_table_parse(const char *text, struct clock_table *table)
{
	struct level level;
	uint64_t mhz;

	*table = (struct clock_table){ 0 };
	while (next_level(&text, &level)) {
		if (scan_u64(&level.value, 10, &mhz) || mhz > MAX_MHZ ||
		    strncasecmp(level.value, "MHz", strlen("MHz")) != 0)
			continue;
		if (level.is_current && !table->has_current) {
			table->current_mhz = mhz;
			table->has_current = true;
		}
		if (level.is_sleep)
			continue;
		/* A continuous range reads min, current, max. Current may be below min. */
		if (!table->most_mhz || (!level.is_current && mhz < table->least_mhz))
			table->least_mhz = mhz;
		table->most_mhz = max_u64(table->most_mhz, mhz);
	}
	return table->most_mhz || table->has_current;
}

const char *clock_table_current_link(const char *text, uint64_t *lanes)
{
	struct level level;

	while (next_level(&text, &level)) {
		const char *width = memchr(level.value, 'x', level.end - level.value);

		if (!level.is_current || !width)
			continue;
		width++;
		if (!scan_u64(&width, 10, lanes) && *lanes && *lanes <= 32)
			return level.value;
	}
	return NULL;
}

/* SPDX-License-Identifier: MIT */
/* amdgpu's pp_dpm_ files: a level on each line, with a star on the current one. */
#ifndef MODEL_CLOCK_TABLE_H
#define MODEL_CLOCK_TABLE_H

#include <stdbool.h>
#include <stdint.h>

struct clock_table {
	uint32_t least_mhz; /* of the levels, without deep sleep */
	uint32_t most_mhz;
	uint32_t current_mhz;
	bool has_current;
};

/* Lines such as "1: 800Mhz *". False if there is no level. */
bool clock_table_parse(const char *text, struct clock_table *table);

/*
 * Finds the current level among lines such as "1: 16.0GT/s, x16 623Mhz *". Returns the text of its
 * speed and sets *@lanes, or returns NULL.
 */
const char *clock_table_current_link(const char *text, uint64_t *lanes);

#endif

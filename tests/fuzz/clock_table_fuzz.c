// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "device/card.h"
#include "model/clock_table.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = strndup((const char *)data, size);
	struct clock_table table;
	const char *speed;
	uint64_t lanes;

	if (!text)
		return 0;
	if (clock_table_parse(text, &table) && table.least_mhz > table.most_mhz)
		abort();
	speed = clock_table_current_link(text, &lanes);
	if (speed && (!lanes || lanes > 32 || link_parse_generation(speed) > 7))
		abort();
	free(text);
	return 0;
}

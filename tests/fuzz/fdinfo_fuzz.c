// SPDX-License-Identifier: GPL-2.0
/* Parses each NUL-separated part of the input as one client's next fdinfo, and counts it. */
#include <stdlib.h>

#include "base/clock.h"
#include "base/util.h"
#include "jobs/fdinfo_delta.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check(const struct fdinfo *info)
{
	if (info->engine_count > FDINFO_ENGINES)
		abort();
	for (size_t i = 0; i < info->engine_count; i++)
		if (!info->engines[i].name[0] || !info->engines[i].capacity)
			abort();
	for (enum region region = 0; region < REGION_COUNT; region++)
		if (info->memory.bytes[region] && !info->memory.known[region])
			abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = calloc(1, size + 1), *next;
	struct fdinfo_clock clock = { .interval_ns = NS_PER_SEC };
	struct fdinfo_counters counters = { 0 };

	if (!text)
		return 0;
	memcpy(text, data, size);
	for (char *part = text; part < text + size; part = next) {
		struct fdinfo info;
		struct usage gain = { 0 }, again = { 0 };

		next = part + strlen(part) + 1;
		clock.read_ns += NS_PER_SEC;
		fdinfo_parse(part, &info);
		check(&info);
		fdinfo_delta(&clock, &counters, &info, OPENED_SOMETIME, &gain);

		/* The same counters once more are no more work. */
		clock.read_ns++;
		fdinfo_delta(&clock, &counters, &info, OPENED_SOMETIME, &again);
		if (again.gained_ns)
			abort();
	}
	free(text);
	return 0;
}

// SPDX-License-Identifier: GPL-2.0
/* Parses each NUL-separated part of the input as one client's next fdinfo, and counts it. */
#include "base/clock.h"
#include "base/util.h"
#include "monitor/ledger.h"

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
	struct ledger ledger = { 0 };
	struct client client = { 0 };
	uint64_t now_ns = 0;

	if (!text)
		return 0;
	memcpy(text, data, size);
	for (char *part = text; part < text + size; part = next) {
		struct fdinfo info;
		struct usage gain;

		next = part + strlen(part) + 1;
		now_ns += NS_PER_SEC;
		fdinfo_parse(part, &info);
		check(&info);
		ledger_read(&ledger, &client, &info, now_ns, ARRIVED_SOMETIME, &gain);

		/* The same counters once more are no more work. */
		ledger_read(&ledger, &client, &info, now_ns + 1, ARRIVED_SOMETIME, &gain);
		if (gain.gained_ns)
			abort();
	}
	free(text);
	return 0;
}

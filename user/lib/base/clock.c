// SPDX-License-Identifier: MIT
#include "base/clock.h"

#include <stdlib.h>

#include "base/dir.h"

int64_t time_namespace_offset_ns(const char *clock)
{
	char text[256], *at;
	int64_t seconds;

	if (read_text_file(text, sizeof(text), "/proc/self/timens_offsets"))
		return 0;
	at = strstr(text, clock);
	if (!at)
		return 0;
	seconds = strtoll(at + strlen(clock), &at, 10);
	return seconds * (int64_t)NS_PER_SEC + strtoll(at, NULL, 10);
}

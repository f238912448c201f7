/* SPDX-License-Identifier: MIT */
/* Local time. A time is in nanoseconds since 1970. */
#ifndef COMMON_CALENDAR_H
#define COMMON_CALENDAR_H

#include "base/clock.h"

#define NS_PER_MINUTE (60 * NS_PER_SEC)
#define NS_PER_HOUR   (60 * NS_PER_MINUTE)
#define NS_PER_DAY    (24 * NS_PER_HOUR)
/* When summer time ends, a day is one or two hours longer. */
#define LONGEST_DAY_NS (26 * NS_PER_HOUR)

static inline uint64_t distance_ns(uint64_t a_ns, uint64_t b_ns)
{
	return a_ns > b_ns ? a_ns - b_ns : b_ns - a_ns;
}

/* When the local day that contains @ns began. */
uint64_t calendar_day(uint64_t ns);
/* When the local hour or day that contains @ns ends. */
uint64_t calendar_next_hour(uint64_t ns);
uint64_t calendar_next_day(uint64_t ns);

/*
 * Reads "2026-01-05", "2026-01-05 21:00", "21:00", "yesterday", "-12h" or RFC 3339. A time of day
 * alone is the latest one up to @now_ns, unless only the next one comes after @after_ns.
 * Returns NULL, or why @text is not a time.
 */
const char *calendar_parse(const char *text, uint64_t now_ns, uint64_t after_ns, uint64_t *ns);

#endif

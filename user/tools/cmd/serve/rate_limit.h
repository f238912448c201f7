/* SPDX-License-Identifier: MIT */
/*
 * When to read the hardware: once an interval, however many scrapes there are. So that its figures
 * are fresh, a scrape may take a reading early, in place of one that is yet to come.
 */
#ifndef CMD_SERVE_RATE_LIMIT_H
#define CMD_SERVE_RATE_LIMIT_H

#include <stdbool.h>
#include <stdint.h>

/* How far the scrapes may be ahead. It is also how many readings in a row can then be left out. */
#define PACE_EARLY_READINGS 3

struct pace {
	uint64_t interval_ns;
	uint64_t due_ns;
};

/* Whether to take a reading now, which is then counted as taken. */
static inline bool pace_take(struct pace *pace, uint64_t now_ns, bool for_scrape)
{
	if (now_ns + (for_scrape ? PACE_EARLY_READINGS * pace->interval_ns : 0) < pace->due_ns)
		return false;
	/* After a stop, carry on from here and do not hurry to catch up. */
	if (pace->due_ns + pace->interval_ns <= now_ns)
		pace->due_ns = now_ns;
	pace->due_ns += pace->interval_ns;
	return true;
}

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* Following the reports of a running `stat --json`, counting reports and not seconds. */
#ifndef TESTS_WATCH_H
#define TESTS_WATCH_H

#include "support/lab.h"

/* How many reports a test waits for its condition. */
#define WATCH_PATIENCE 600

/* Sets @report to each new report in turn until @condition holds, and ends the test if it never
 * does. */
#define AWAIT(stat, report, condition)                                                           \
	do {                                                                                     \
		int left_ = WATCH_PATIENCE;                                                      \
		for ((report) = lab_fresh_report(stat); !(condition) && --left_;)                \
			(report) = parse_json(next_line(stat));                                  \
		if (!left_)                                                                      \
			give_up("never %s: %s", #condition, json_object_to_json_string(report)); \
	} while (0)

static inline json_object *process_named(json_object *report, const char *card, const char *name)
{
	return find(device_in(report, card), "/processes", "name", name);
}

#endif

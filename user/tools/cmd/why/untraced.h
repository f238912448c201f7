/* SPDX-License-Identifier: MIT */
/* Estimates the split of a program's time from snapshots, where its single jobs are not seen. */
#ifndef CMD_WHY_UNTRACED_H
#define CMD_WHY_UNTRACED_H

#include "format/why.h"
#include "session/members.h"

/* A zeroed one is empty. */
struct untraced {
	bool has_card; /* the program had a card open whose jobs are not seen */
	bool bypasses; /* it had queues that bypass the scheduler */
	bool has_figure, has_evictions, reports_throttling;
	uint64_t snapshots;
	uint64_t evicted_ns, evicted_before_ns; /* totals: the latest, and at the first snapshot */
	double own_ns, others_ns, throttled_ns;
	double counted_ns; /* the part of own_ns on cards that also show jobs, as xe's do */
	char throttled_card[RING_ID_BYTES];
};

void untraced_add(struct untraced *untraced, struct members *members,
		  const struct drmscope_record *report);
/*
 * @report has the split of the jobs that were seen. If those are not all of the program's work,
 * this replaces the parts and the finding, and returns true. @totals is the watch's report, or
 * NULL.
 */
bool untraced_report(const struct untraced *untraced, const struct drmscope_record *totals,
		     struct why_report *report);

#endif

// SPDX-License-Identifier: MIT
#include "cmd/why/untraced.h"

#include "base/clock.h"
#include "common/values.h"
#include "format/card.h"

/* The first and the last snapshot reach a little beyond the measurement. */
#define SNAPSHOT_MARGIN_NS (100 * NS_PER_MS)

/* The processes of a program are usually evicted together, so the highest total stands for all. */
static void add_evictions(struct untraced *untraced, const struct drmscope_record *process)
{
	if (!valid_value(process, DRMSCOPE_EVICTED_NS))
		return;
	untraced->has_evictions = true;
	raise_u64(&untraced->evicted_ns, u64_or(process, DRMSCOPE_EVICTED_NS, 0));
	if (!untraced->snapshots)
		untraced->evicted_before_ns = untraced->evicted_ns;
}

/*
 * The busy share of the program's busiest process on a card that shows jobs, if it comes from the
 * driver's counters and not from those jobs; else NAN. xe's long-running compute is only in those.
 */
static double counted_percent_on(struct members *members, const struct drmscope_record *device)
{
	double percent = NAN;

	for_each_record(process, device, DRMSCOPE_SCOPE_PROCESS) {
		double busy = number_or_zero(process, DRMSCOPE_BUSY_PERCENT);

		if (busy > 0 && valid_value(device, DRMSCOPE_JOBS) &&
		    busy_is_from_counters(process) &&
		    !is_true(process, DRMSCOPE_BYPASSES_SCHEDULER) &&
		    members_side(members, process) == SIDE_COMMAND)
			percent = fmax(percent, busy);
	}
	return percent;
}

/* The busy share of the program's untraced work on @device, or NAN if it has none there. */
static double own_percent_on(struct untraced *untraced, struct members *members,
			     const struct drmscope_record *device)
{
	double percent = NAN;

	for_each_record(process, device, DRMSCOPE_SCOPE_PROCESS) {
		bool bypasses = is_true(process, DRMSCOPE_BYPASSES_SCHEDULER);

		if ((valid_value(device, DRMSCOPE_JOBS) && !bypasses) ||
		    members_side(members, process) != SIDE_COMMAND)
			continue;
		untraced->has_card = true;
		add_evictions(untraced, process);
		untraced->bypasses |= bypasses && valid_value(device, DRMSCOPE_JOBS);
		untraced->has_figure |= !!valid_value(process, DRMSCOPE_BUSY_PERCENT);
		percent = fmin(fmax(percent, 0) + number_or_zero(process, DRMSCOPE_BUSY_PERCENT),
			       100);
	}
	return percent;
}

/* Of several cards, the one on which the program was busiest stands for all. */
void untraced_add(struct untraced *untraced, struct members *members,
		  const struct drmscope_record *report)
{
	double own = 0, counted = 0, throttled = 0, others = 0;
	double percent_ns = number_or_zero(report, DRMSCOPE_INTERVAL_NS) / 100;

	for_each_record(device, report, DRMSCOPE_SCOPE_DEVICE) {
		double by_counters = counted_percent_on(members, device);
		double percent = fmax(own_percent_on(untraced, members, device), by_counters);

		if (isnan(percent))
			continue;
		untraced->has_figure |= !isnan(by_counters);
		counted = fmax(counted, by_counters);
		untraced->reports_throttling |= !!valid_value(device, DRMSCOPE_THROTTLED);
		own = fmax(own, percent);
		others = fmax(others, number_or_zero(device, DRMSCOPE_BUSY_PERCENT) - percent);
		if (is_true(device, DRMSCOPE_THROTTLED) && percent > throttled) {
			throttled = percent;
			copy_text(untraced->throttled_card, RING_ID_BYTES,
				  text_or(device, DRMSCOPE_ID, ""));
		}
	}
	untraced->snapshots++;
	untraced->own_ns += own * percent_ns;
	untraced->counted_ns += counted * percent_ns;
	untraced->throttled_ns += throttled * percent_ns;
	untraced->others_ns += others * percent_ns;
}

/*
 * The watch also knows of ROCm queues that came and went between two snapshots. Returns whether
 * there were any, and raises @evicted_ns to the longest time of any one process.
 */
static bool had_rocm_queues(const struct drmscope_record *totals, double *evicted_ns)
{
	bool found = false;

	for_each_record(device, totals, DRMSCOPE_SCOPE_DEVICE) {
		for_each_record(process, device, DRMSCOPE_SCOPE_PROCESS) {
			if (!is_true(process, DRMSCOPE_BYPASSES_SCHEDULER) ||
			    streq(text_or(process, DRMSCOPE_KIND, ""), "other"))
				continue;
			found = true;
			*evicted_ns =
				fmax(*evicted_ns, number_or(process, DRMSCOPE_EVICTED_NS, NAN));
		}
	}
	return found;
}

static void estimate_parts(const struct untraced *untraced, double evicted_ns,
			   struct why_report *report)
{
	struct why_figure *parts = report->parts;
	uint64_t ns[PART_COUNT] = { 0 };

	/* A busy counter may go on through an eviction, whose length is the better known. */
	ns[PART_BLOCKED] = report->evicted_ns = min_u64(fmax(evicted_ns, 0), report->wall_ns);
	ns[PART_RUNNING] = min_u64(max_u64(untraced->own_ns, parts[PART_RUNNING].ns),
				   report->wall_ns - ns[PART_BLOCKED]);
	ns[PART_STARVED] = report->wall_ns - ns[PART_RUNNING] - ns[PART_BLOCKED];
	for (enum part part = 0; part < PART_COUNT; part++)
		parts[part] = why_known(ns[part]);
	report->throttled = untraced->reports_throttling ?
				    why_known(min_u64(untraced->throttled_ns, ns[PART_RUNNING])) :
				    why_unknown("the card does not report throttling");
	report->finding = split_finding(ns, report->throttled.ns);
	if (report->finding == FINDING_STARVED && untraced->others_ns >= report->wall_ns / 10.0) {
		parts[PART_STARVED] =
			why_unknown("others used the card too, and it may have waited for them");
		report->finding = FINDING_UNKNOWN;
	}
}

bool untraced_report(const struct untraced *untraced, const struct drmscope_record *totals,
		     struct why_report *report)
{
	const char *unseen = "the driver shows no single jobs of this work";
	double evicted_ns = untraced->has_evictions ?
				    (double)(untraced->evicted_ns - untraced->evicted_before_ns) :
				    NAN;
	bool bypasses = had_rocm_queues(totals, &evicted_ns) || untraced->bypasses;
	const struct why_figure *parts = report->parts;
	double in_jobs_ns = fmin(untraced->counted_ns, parts[PART_RUNNING].ns + SNAPSHOT_MARGIN_NS);
	bool has_jobs = report->jobs || parts[PART_RUNNING].ns || parts[PART_BEHIND].ns ||
			parts[PART_BLOCKED].ns;

	/* Many programs open every card, and then use only one. */
	if (!bypasses && untraced->own_ns - in_jobs_ns < report->wall_ns / 100.0 &&
	    (has_jobs || (totals && !untraced->has_card)))
		return false;
	report->accuracy = "estimated";
	report->has_gaps = false;
	if (!untraced->has_figure) {
		why_report_set_unknown(report, untraced->has_card || bypasses ?
						       unseen :
						       "it was not seen to have a card open");
		return true;
	}
	estimate_parts(untraced, evicted_ns, report);
	report->parts[PART_BEHIND] = why_unknown(unseen);
	if (isnan(evicted_ns))
		report->parts[PART_BLOCKED] = why_unknown(unseen);
	return true;
}

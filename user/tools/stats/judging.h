/* SPDX-License-Identifier: MIT */
/* What the files that judge checks share. */
#ifndef STATS_JUDGING_H
#define STATS_JUDGING_H

#include "stats/verdict.h"

/* So that a figure exactly at its limit does not fail by the rounding of a double. */
#define ROUNDING 1e-12

#define say(result, ...)	 series_printf(&(result)->series, __VA_ARGS__)
#define value_text(check, value) quantity_format((check)->quantity, value).text

static inline bool is_beyond(const struct check *check, double value, double limit)
{
	return check_is_floor(check) ? value < limit * (1 - ROUNDING) :
				       value > limit * (1 + ROUNDING);
}

static inline bool is_busy(const struct check *check)
{
	return check->quantity == BUSY || check->quantity == ANY_BUSY;
}

static inline size_t count_runs(const struct series *series, bool (*has)(const struct run *run))
{
	size_t count = 0;

	vec_for_each(run, &series->runs)
		count += has(run);
	return count;
}

/* 1 if @given is the name that is @wanted, 0 if it is NULL and so stands for all, or else -2. */
static inline int closeness(const char *wanted, const char *given)
{
	return !given ? 0 : wanted && streq(wanted, given) ? 1 : -2;
}

/* Sets the verdict of a CHECK_BASELINE. Its confidence is adjusted for this many @comparisons. */
void judge_change(struct measure_result *result, struct check *check, size_t comparisons);

#endif

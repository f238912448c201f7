// SPDX-License-Identifier: MIT
/* Judges one metric against the baseline. */
#include <math.h>

#include "stats/judging.h"

/* Below this share of the baseline's GPU time, the command has probably not done its work. */
#define SUSPICIOUS_RATIO 0.1

/* False if either side lacks the metric, or has too few runs. */
static bool compare(const struct measure_result *result, const struct check *check,
		    size_t comparisons, struct interval *ratio, double *old_median)
{
	struct sample old, new;

	series_sample_part(&result->baseline, check->quantity, &check->part, &old);
	series_sample_part(&result->series, check->quantity, &check->part, &new);
	*old_median = old.spread.middle;
	return ratio_of(old.values, old.count, new.values, new.count, comparisons, ratio);
}

/* Whether a check's verdict stands although the clock has changed by the ratio @clock. */
static bool stands_despite(const struct check *check, const struct interval *clock)
{
	double limit = 1 + check->tolerance_percent / 100;

	if (quantities[check->quantity].unit != DRMSCOPE_UNIT_NS)
		return false;
	if (check->verdict == VERDICT_PASS)
		return clock->middle < 1;
	if (check->verdict != VERDICT_FAIL)
		return false;
	/* An uncertain phase lets the gate pass, so it fails if the clock cannot explain its
	 * growth. */
	return clock->middle > 1 ||
	       (check->part.optional && (1 + check->change_percent.low / 100) * clock->low > limit);
}

/* The mean clock is noisy, so it counts as changed only if the same rank test says so. */
static void allow_for_clock(struct measure_result *result, struct check *check)
{
	double tolerance = check->tolerance_percent / 100, old_hz;
	struct interval clock;

	if (!(quantities[check->quantity].flags & FOLLOWS_CLOCK) ||
	    !compare(result, &(struct check){ .quantity = CLOCK_MEAN }, 1, &clock, &old_hz) ||
	    (clock.low <= 1 + tolerance && clock.high >= 1 - tolerance))
		return;
	if (stands_despite(check, &clock)) {
		result_note(result, "the mean clock was %.1f%% %s the baseline's",
			    100 * fabs(clock.middle - 1), clock.middle > 1 ? "above" : "below");
		return;
	}
	check->verdict = VERDICT_INCONCLUSIVE;
	check->runs_to_settle = NAN;
	check->reason = say(
		result, "%s, but the mean clock changed by %+.1f%% from %s; pin the clocks",
		check->reason, 100 * (clock.middle - 1), quantity_format(CLOCK_MEAN, old_hz).text);
}

static void advise_runs(struct measure_result *result, struct check *check)
{
	if (check->runs_to_settle <= MAX_RUNS)
		check->reason = say(result, "%s; about %.0f runs on each side would settle it",
				    check->reason, check->runs_to_settle);
	else if (!isnan(check->runs_to_settle))
		check->reason =
			say(result, "%s; it would take over %d runs on each side to settle it",
			    check->reason, MAX_RUNS);
}

static bool is_partly_traced(const struct measure_result *result)
{
	size_t traced = 0;

	vec_for_each(run, &result->series.runs)
		traced += run->traced;
	vec_for_each(run, &result->baseline.runs)
		traced += run->traced;
	return traced && traced < result->series.runs.count + result->baseline.runs.count;
}

static bool is_estimated(const struct run *run)
{
	return run->accuracy == RUN_ESTIMATED;
}

/* The comparison is of medians, so a minority of such runs does not decide it. */
static bool is_mostly(const struct series *series, bool (*has)(const struct run *run))
{
	return 2 * count_runs(series, has) > series->runs.count;
}

static double median_errors(const struct series *series)
{
	struct sample sample;

	series_sample(series, ERRORS, &sample);
	return sample.count ? sample.spread.middle : 0;
}

/* Returns why the way in which the two sides were measured may hide a regression, or NULL. */
static const char *why_no_pass(const struct measure_result *result, const struct check *check)
{
	const struct series *old = &result->baseline, *new = &result->series;
	bool floor = check_is_floor(check);

	/* A job that hung has the whole timeout as its time. */
	if (quantities[check->quantity].flags & FOLLOWS_CLOCK &&
	    median_errors(old) > median_errors(new))
		return "more of the baseline's jobs hung or failed; save a new baseline";
	if (new->scope == SCOPE_DEVICE || (check->quantity != GPU_TIME && !is_busy(check) &&
					   !(quantities[check->quantity].flags & PERCENTILE)))
		return NULL;
	if (is_mostly(floor ? new : old, run_includes_neighbours))
		return floor ? "the command's is only an upper bound" :
			       "the baseline's is only an upper bound; save a new one on a card that is not shared";
	if (is_mostly(old, is_estimated) != is_mostly(new, is_estimated))
		return "only one side is an estimate from the card's counter, which leaves out copies";
	return NULL;
}

static double tolerance_of(const struct measure_result *result, const struct check *check)
{
	double percent = result->tolerance_percent;
	int best = 0;

	vec_for_each(given, &result->tolerances) {
		int fit = closeness(check->part.engine, given->part.engine) +
			  closeness(check->part.phase, given->part.phase);

		if (given->quantity == check->quantity && fit >= best) {
			percent = given->percent;
			best = fit;
		}
	}
	return percent;
}

/* So that no change reads as -0.00%. */
static double as_percent(double ratio)
{
	return fabs(ratio - 1) < 5e-5 ? 0 : 100 * (ratio - 1);
}

static void describe_change(struct measure_result *result, struct check *check,
			    const struct interval *ratio, double limit)
{
	check->limit = check->baseline * limit;
	if (check->baseline > 0) {
		check->low = check->baseline * ratio->low;
		check->high = check->baseline * ratio->high;
	}
	check->change_percent =
		(struct interval){ as_percent(ratio->low), as_percent(ratio->middle),
				   as_percent(ratio->high) };
	check->reason = say(
		result, "%s is %s against %s: %+.2f%% (%+.2f%% to %+.2f%%), with %+g%% tolerated",
		check->metric, value_text(check, check->value), value_text(check, check->baseline),
		check->change_percent.middle, check->change_percent.low, check->change_percent.high,
		100 * (limit - 1));
	if (check->quantity == GPU_TIME && ratio->middle < SUSPICIOUS_RATIO)
		result_note(result,
			    "%s is %.1f%% less than the baseline's, so work may have been skipped",
			    check->metric, -check->change_percent.middle);
}

void judge_change(struct measure_result *result, struct check *check, size_t comparisons)
{
	bool floor = check_is_floor(check);
	double tolerance_percent = tolerance_of(result, check);
	double limit = 1 + (floor ? -1 : 1) * tolerance_percent / 100;
	const char *doubt = why_no_pass(result, check);
	struct interval ratio;

	check->tolerance_percent = tolerance_percent;
	if ((check->quantity == WALL_TIME || check->quantity == CPU_TIME || is_busy(check)) &&
	    is_partly_traced(result)) {
		check->verdict = VERDICT_CANNOT_MEASURE;
		check->reason =
			say(result,
			    "%s cannot be compared, because only some of the runs were traced, "
			    "and tracing slows CUDA; use --no-inject for both sides or for neither",
			    check->metric);
		return;
	}
	if (!compare(result, check, comparisons, &ratio, &check->baseline)) {
		check->verdict = VERDICT_CANNOT_MEASURE;
		check->reason =
			say(result, "%s cannot be compared: the baseline lacks it", check->metric);
		return;
	}
	describe_change(result, check, &ratio, limit);
	if (!check->baseline && !check->value) {
		check->verdict = VERDICT_PASS;
		check->change_percent = (struct interval){ 0 };
		check->reason = say(result, "%s is 0, as in the baseline", check->metric);
		return;
	}
	if (is_beyond(check, floor ? ratio.high : ratio.low, limit)) {
		check->verdict = VERDICT_FAIL;
	} else if (is_beyond(check, floor ? ratio.low : ratio.high, limit)) {
		check->verdict = VERDICT_INCONCLUSIVE;
		check->runs_to_settle = runs_to_settle(&ratio, limit, result->baseline.runs.count,
						       result->series.runs.count);
	} else if (doubt) {
		check->verdict = VERDICT_INCONCLUSIVE;
		check->reason = say(result, "%s, but %s", check->reason, doubt);
	} else {
		check->verdict = VERDICT_PASS;
	}
	allow_for_clock(result, check);
	advise_runs(result, check);
}

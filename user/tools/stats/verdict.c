// SPDX-License-Identifier: MIT
#include "stats/verdict.h"

#include <math.h>
#include <stdio.h>

/* So that a figure exactly at its limit does not fail by the rounding of a double. */
#define ROUNDING 1e-12

#define say(result, ...)	 series_printf(&(result)->series, __VA_ARGS__)
#define value_text(check, value) quantity_format((check)->quantity, value).text

const char *const verdict_names[VERDICT_COUNT] = {
	[VERDICT_PASS] = "pass",
	[VERDICT_INCONCLUSIVE] = "inconclusive",
	[VERDICT_FAIL] = "fail",
	[VERDICT_CANNOT_MEASURE] = "cannot_measure",
	[VERDICT_COMMAND_FAILED] = "command_failed",
};

const int verdict_statuses[VERDICT_COUNT] = {
	[VERDICT_PASS] = 0,	      [VERDICT_FAIL] = 1,	    [VERDICT_INCONCLUSIVE] = 3,
	[VERDICT_CANNOT_MEASURE] = 4, [VERDICT_COMMAND_FAILED] = 5,
};

const char *const check_kind_names[CHECK_KINDS] = { "max", "min", "baseline", "none" };

void result_free(struct measure_result *result)
{
	series_free(&result->series);
	series_free(&result->baseline);
	vec_free(&result->checks);
	vec_free(&result->notes);
}

void result_add_check(struct measure_result *result, enum quantity quantity, enum check_kind kind,
		      double limit)
{
	*vec_add(&result->checks) = (struct check){
		.quantity = quantity,
		.kind = kind,
		.limit = limit,
		.value = NAN,
		.low = NAN,
		.high = NAN,
		.baseline = NAN,
		.change_percent = { NAN, NAN, NAN },
		.runs_to_settle = NAN,
	};
}

bool check_is_floor(const struct check *check)
{
	if (check->kind == CHECK_BASELINE)
		return quantities[check->quantity].flags & MORE_IS_BETTER;
	return check->kind == CHECK_MIN;
}

struct short_text check_name(const struct check *check)
{
	const char *quantity = quantities[check->quantity].name;
	struct short_text name;

	if (check->kind == CHECK_MAX || check->kind == CHECK_MIN)
		snprintf(name.text, sizeof(name.text), "%s %s %.64s", quantity,
			 check_is_floor(check) ? ">=" : "<=", value_text(check, check->limit));
	else
		snprintf(name.text, sizeof(name.text), "%s%s", quantity,
			 check->kind == CHECK_BASELINE ? " against the baseline" : "");
	return name;
}

static bool is_beyond(const struct check *check, double value, double limit)
{
	return check_is_floor(check) ? value < limit * (1 - ROUNDING) :
				       value > limit * (1 + ROUNDING);
}

static void judge_budget(struct measure_result *result, struct check *check)
{
	const char *name = quantities[check->quantity].name;
	bool floor = check_is_floor(check), broken;

	if (quantities[check->quantity].flags & IN_EVERY_RUN)
		check->value = floor ? check->low : check->high;
	broken = is_beyond(check, check->value, check->limit);
	check->verdict = broken ? VERDICT_FAIL : VERDICT_PASS;
	if (floor && !broken && (check->quantity == GPU_TIME || check->quantity == BUSY) &&
	    series_accuracy(&result->series) == RUN_UPPER_BOUND) {
		check->verdict = VERDICT_CANNOT_MEASURE;
		check->reason =
			say(result, "%s is at most %s, which does not show that it reaches %s",
			    name, value_text(check, check->value), value_text(check, check->limit));
	} else if (check->kind == CHECK_NONE) {
		check->reason = say(result, "%s is %s", name, value_text(check, check->value));
	} else {
		check->reason = say(result, "%s is %s, %s the %s of %s", name,
				    value_text(check, check->value),
				    !broken ? "within" :
				    floor   ? "below" :
					      "above",
				    floor ? "minimum" : "maximum", value_text(check, check->limit));
	}
}

/* False if either side lacks the quantity, or has too few runs. */
static bool compare(struct measure_result *result, enum quantity quantity, struct interval *ratio,
		    double *old_median)
{
	struct sample old, new;

	series_sample(&result->baseline, quantity, &old);
	series_sample(&result->series, quantity, &new);
	*old_median = old.spread.middle;
	return ratio_of(old.values, old.count, new.values, new.count, ratio);
}

/* The mean clock is noisy, so it counts as changed only if the same rank test says so. */
static void allow_for_clock(struct measure_result *result, struct check *check)
{
	double tolerance = result->tolerance_percent / 100, old_hz;
	struct interval clock;

	if (!(quantities[check->quantity].flags & FOLLOWS_CLOCK) ||
	    !compare(result, CLOCK_MEAN, &clock, &old_hz) ||
	    (clock.low <= 1 + tolerance && clock.high >= 1 - tolerance))
		return;
	/* A time that regressed although the clock rose is still a regression. */
	if (clock.middle > 1 && check->verdict == VERDICT_FAIL &&
	    quantities[check->quantity].unit == DRMSCOPE_UNIT_NS) {
		result_note(result, "the mean clock was %.1f%% above the baseline's",
			    100 * (clock.middle - 1));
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

/* The comparison is of medians, so a minority of such runs does not decide it. */
static bool is_mostly(const struct series *series, enum run_accuracy accuracy)
{
	size_t count = 0;

	vec_for_each(run, &series->runs)
		count += run->accuracy == accuracy;
	return 2 * count > series->runs.count;
}

/* Returns why the accuracy of the two sides may hide a regression, or NULL. */
static const char *why_no_pass(const struct measure_result *result, const struct check *check)
{
	const struct series *old = &result->baseline, *new = &result->series;
	bool floor = check_is_floor(check);

	if (new->scope == SCOPE_DEVICE || (check->quantity != GPU_TIME && check->quantity != BUSY &&
					   !(quantities[check->quantity].flags & PERCENTILE)))
		return NULL;
	if (is_mostly(floor ? new : old, RUN_UPPER_BOUND))
		return floor ? "the command's is only an upper bound" :
			       "the baseline's is only an upper bound; save a new one on a card that is not shared";
	if (is_mostly(old, RUN_ESTIMATED) != is_mostly(new, RUN_ESTIMATED))
		return "only one side is an estimate from the card's counter, which leaves out copies";
	return NULL;
}

static void judge_change(struct measure_result *result, struct check *check)
{
	bool floor = check_is_floor(check);
	double limit = 1 + (floor ? -1 : 1) * result->tolerance_percent / 100;
	const char *doubt = why_no_pass(result, check);
	struct interval ratio;

	if ((check->quantity == WALL_TIME || check->quantity == BUSY) && is_partly_traced(result)) {
		check->verdict = VERDICT_CANNOT_MEASURE;
		check->reason =
			say(result,
			    "%s cannot be compared, because only some of the runs were traced, "
			    "and tracing slows CUDA; use --no-inject for both sides or for neither",
			    quantities[check->quantity].name);
		return;
	}
	if (!compare(result, check->quantity, &ratio, &check->baseline)) {
		check->verdict = VERDICT_CANNOT_MEASURE;
		check->reason = say(result, "%s could not be compared with the baseline's",
				    quantities[check->quantity].name);
		return;
	}
	check->limit = check->baseline * limit;
	if (check->baseline > 0) {
		check->low = check->baseline * ratio.low;
		check->high = check->baseline * ratio.high;
	}
	check->change_percent = (struct interval){ 100 * (ratio.low - 1), 100 * (ratio.middle - 1),
						   100 * (ratio.high - 1) };
	check->reason = say(
		result, "%s is %s against %s: %+.2f%% (%+.2f%% to %+.2f%%), with %+g%% tolerated",
		quantities[check->quantity].name, value_text(check, check->value),
		value_text(check, check->baseline), check->change_percent.middle,
		check->change_percent.low, check->change_percent.high, 100 * (limit - 1));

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

static void judge(struct measure_result *result, struct check *check)
{
	struct sample sample;

	series_sample(&result->series, check->quantity, &sample);
	if (sample.why_absent) {
		check->verdict = VERDICT_CANNOT_MEASURE;
		check->reason = say(result, "%s cannot be read: %s",
				    quantities[check->quantity].name, sample.why_absent);
		return;
	}
	check->low = sample.spread.low;
	check->value = sample.spread.middle;
	check->high = sample.spread.high;
	if (check->kind == CHECK_BASELINE)
		judge_change(result, check);
	else
		judge_budget(result, check);
}

void result_judge(struct measure_result *result)
{
	vec_for_each(check, &result->checks) {
		judge(result, check);
		if (check->verdict > result->verdict) {
			result->verdict = check->verdict;
			result->reason = check->reason;
		}
	}
}

void result_abort(struct measure_result *result, enum verdict verdict, const char *reason)
{
	result->verdict = verdict;
	result->reason = arena_strdup(&result->series.arena, reason);
	vec_for_each(check, &result->checks) {
		check->verdict = verdict;
		check->reason = result->reason;
	}
}

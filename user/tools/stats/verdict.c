// SPDX-License-Identifier: MIT
#include "stats/verdict.h"

#include <math.h>
#include <stdio.h>

/* So that a figure exactly at its limit does not fail by the rounding of a double. */
#define ROUNDING 1e-12
/* Below this share of the baseline's GPU time, the command has probably not done its work. */
#define SUSPICIOUS_RATIO 0.1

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
	vec_free(&result->tolerances);
	vec_free(&result->changes);
	vec_free(&result->notes);
	vec_free(&result->longest_waits);
}

struct check *result_add_check(struct measure_result *result, enum quantity quantity,
			       const struct run_part *part, enum check_kind kind, double limit)
{
	struct check *check = vec_add(&result->checks);

	*check = (struct check){
		.quantity = quantity,
		.kind = kind,
		.remark = "",
		.limit = limit,
		.value = NAN,
		.low = NAN,
		.high = NAN,
		.baseline = NAN,
		.tolerance_percent = NAN,
		.change_percent = { NAN, NAN, NAN },
		.runs_to_settle = NAN,
	};
	if (part)
		check->part = *part;
	part = &check->part;
	check->metric =
		say(result, "%s%s%s%s%s", quantities[quantity].name, part->engine ? "." : "",
		    part->engine ?: "", part->phase ? "@" : "", part->phase ?: "");
	return check;
}

bool check_is_floor(const struct check *check)
{
	if (check->kind == CHECK_BASELINE)
		return quantities[check->quantity].flags & MORE_IS_BETTER;
	return check->kind == CHECK_MIN;
}

const char *check_verdict_text(const struct check *check)
{
	if (check->part.optional && check->verdict == VERDICT_INCONCLUSIVE)
		return "uncertain";
	return verdict_names[check->verdict];
}

struct short_text check_name(const struct check *check)
{
	struct short_text name;

	if (check->kind == CHECK_MAX || check->kind == CHECK_MIN)
		snprintf(name.text, sizeof(name.text), "%.180s %s %.64s", check->metric,
			 check_is_floor(check) ? ">=" : "<=", value_text(check, check->limit));
	else
		snprintf(name.text, sizeof(name.text), "%.180s%s", check->metric,
			 check->kind == CHECK_BASELINE ? " against the baseline" : "");
	return name;
}

static bool is_beyond(const struct check *check, double value, double limit)
{
	return check_is_floor(check) ? value < limit * (1 - ROUNDING) :
				       value > limit * (1 + ROUNDING);
}

static bool is_busy(const struct check *check)
{
	return check->quantity == BUSY || check->quantity == ANY_BUSY;
}

static size_t count_runs(const struct series *series, bool (*has)(const struct run *run))
{
	size_t count = 0;

	vec_for_each(run, &series->runs)
		count += has(run);
	return count;
}

static void judge_budget(struct measure_result *result, struct check *check)
{
	const char *name = check->metric;
	bool floor = check_is_floor(check), broken;

	if (quantities[check->quantity].flags & IN_EVERY_RUN)
		check->value = floor ? check->low : check->high;
	broken = is_beyond(check, check->value, check->limit);
	check->verdict = broken ? VERDICT_FAIL : VERDICT_PASS;
	if (floor && !broken && (check->quantity == GPU_TIME || is_busy(check)) &&
	    count_runs(&result->series, run_includes_neighbours)) {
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

/* 1 if @given is the name that is @wanted, 0 if it is NULL and so stands for all, or else -2. */
static int closeness(const char *wanted, const char *given)
{
	return !given ? 0 : wanted && streq(wanted, given) ? 1 : -2;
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

static void judge_change(struct measure_result *result, struct check *check, size_t comparisons)
{
	bool floor = check_is_floor(check);
	double limit = 1 + (floor ? -1 : 1) * check->tolerance_percent / 100;
	const char *doubt = why_no_pass(result, check);
	struct interval ratio;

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

/* A peak that is known to leave out a process cannot show that the command stayed below a limit. */
static void allow_for_unread_processes(struct measure_result *result, struct check *check)
{
	bool has_unread = false;

	vec_for_each(run, &result->series.runs)
		has_unread |= run->has_unread_process;
	if (!has_unread || check->quantity != PROCESS_MEMORY_PEAK ||
	    check->verdict != VERDICT_PASS ||
	    (check->kind != CHECK_MAX && check->kind != CHECK_BASELINE))
		return;
	check->verdict = VERDICT_INCONCLUSIVE;
	check->reason = say(result, "%s, but the memory of one of its processes was never read",
			    check->reason);
}

static void judge(struct measure_result *result, struct check *check, size_t comparisons)
{
	struct sample sample;

	series_sample_part(&result->series, check->quantity, &check->part, &sample);
	if (sample.why_absent) {
		check->verdict = VERDICT_CANNOT_MEASURE;
		check->reason =
			say(result, "%s cannot be read: %s", check->metric, sample.why_absent);
		return;
	}
	check->low = sample.spread.low;
	check->value = sample.spread.middle;
	check->high = sample.spread.high;
	if (check->kind == CHECK_BASELINE) {
		check->tolerance_percent = tolerance_of(result, check);
		judge_change(result, check, comparisons);
	} else {
		judge_budget(result, check);
	}
	check->remark = sample_remark(&result->series, check->quantity, &sample);
	check->reason = say(result, "%s%s", check->reason, check->remark);
	allow_for_unread_processes(result, check);
	if (result->accepts && check->kind == CHECK_BASELINE &&
	    (check->verdict == VERDICT_FAIL || check->verdict == VERDICT_INCONCLUSIVE)) {
		check->verdict = VERDICT_PASS;
		check->reason = say(result, "%s; accepted", check->reason);
	}
}

/* Whether the user has asked for a check of @quantity in @phase. NULL is the whole run. */
static bool has_check(const struct measure_result *result, enum quantity quantity,
		      const char *phase, enum check_kind kind)
{
	vec_for_each(check, &result->checks)
		if (check->quantity == quantity && check->kind == kind && !check->part.engine &&
		    !check->part.optional &&
		    (phase ? closeness(check->part.phase, phase) > 0 : !check->part.phase))
			return true;
	return false;
}

/* A job that failed has not done its work, so its time says nothing. Skipped phases count too. */
static void judge_failed_jobs(struct measure_result *result)
{
	struct check *check;
	double most = 0, allowed = 0;

	vec_for_each(run, &result->series.runs) {
		double errors = run->figures[ERRORS].value;

		vec_for_each(phase, &run->phases)
			if (phase->skipped)
				errors += phase->figures[ERRORS].value;
			else if (has_check(result, ERRORS, phase->phase, CHECK_MAX))
				errors -= phase->figures[ERRORS].value;
		most = fmax(most, errors);
	}
	vec_for_each(given, &result->checks) {
		if (given->quantity != ERRORS || given->kind != CHECK_MAX || given->part.phase)
			continue;
		if (given->verdict == VERDICT_FAIL)
			return;
		allowed = given->limit;
	}
	if (most <= allowed)
		return;
	check = result_add_check(result, ERRORS, NULL, CHECK_MAX, allowed);
	check->value = check->high = most;
	check->verdict = VERDICT_FAIL;
	check->reason =
		say(result, "%.0f of the command's jobs hung or failed; --max errors=N allows that",
		    most);
}

/*
 * Compares @phase in each metric in which whole runs are compared, and otherwise only reports its
 * time. Returns the number of comparisons added.
 */
static size_t add_phase_checks(struct measure_result *result, const char *phase)
{
	const struct run_part part = { .phase = phase, .optional = true };
	size_t added = 0;

	for (enum quantity quantity = 0; quantity < GATED_QUANTITIES; quantity++) {
		struct sample old, new;

		if (!has_check(result, quantity, NULL, CHECK_BASELINE) ||
		    has_check(result, quantity, phase, CHECK_BASELINE) ||
		    !series_has_phase(&result->baseline, phase))
			continue;
		series_sample_part(&result->baseline, quantity, &part, &old);
		series_sample_part(&result->series, quantity, &part, &new);
		if (old.count && new.count)
			added += !!result_add_check(result, quantity, &part, CHECK_BASELINE, NAN);
		else
			result_note(result, "not every phase is compared in %s: %s",
				    quantities[quantity].name, new.why_absent ?: old.why_absent);
	}
	vec_for_each(check, &result->checks)
		if (closeness(check->part.phase, phase) > 0)
			return added;
	result_add_check(result, GPU_TIME, &part, CHECK_NONE, NAN);
	return 0;
}

static size_t add_checks_of_phases(struct measure_result *result)
{
	word_list names = { 0 };
	size_t comparisons = 0;

	vec_for_each(run, &result->series.runs)
		vec_for_each(phase, &run->phases)
			if (!phase->skipped && names.count < MAX_PHASES &&
			    !words_have(&names, phase->phase))
				*vec_add(&names) = phase->phase;
	vec_for_each(name, &names)
		comparisons += add_phase_checks(result, *name);
	vec_free(&names);
	return comparisons;
}

static bool require_complete_runs(struct measure_result *result, const struct series *series,
				  const char *side)
{
	vec_for_each(run, &series->runs) {
		const char *why = run_why_incomplete(&result->series.arena, series, run);

		if (why) {
			result_abort(result, VERDICT_CANNOT_MEASURE,
				     say(result, "the %s, run %td: %s", side,
					 run - series->runs.items + 1, why));
			return false;
		}
	}
	return true;
}

bool result_require_complete_runs(struct measure_result *result)
{
	return require_complete_runs(result, &result->series, "command") &&
	       require_complete_runs(result, &result->baseline, "baseline");
}

void result_judge(struct measure_result *result)
{
	size_t comparisons;

	if (!result_require_complete_runs(result))
		return;
	comparisons = add_checks_of_phases(result);
	vec_for_each(check, &result->checks) {
		judge(result, check, check->part.optional ? comparisons : 1);
		/* A phase that nobody named can only fail the gate by a clear regression. */
		if (check->part.optional && check->verdict == VERDICT_CANNOT_MEASURE)
			check->verdict = VERDICT_INCONCLUSIVE;
	}
	judge_failed_jobs(result);
	vec_for_each(check, &result->checks) {
		if (check->verdict > result->verdict &&
		    (!check->part.optional || check->verdict == VERDICT_FAIL)) {
			result->verdict = check->verdict;
			result->reason = check->reason;
		}
	}
	result_find_changes(result);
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

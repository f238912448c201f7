// SPDX-License-Identifier: MIT
/* Judges the limits, the phases and the failed jobs, and gives the gate its verdict. */
#include "stats/verdict.h"

#include <math.h>

#include "stats/judging.h"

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

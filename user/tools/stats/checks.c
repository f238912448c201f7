// SPDX-License-Identifier: MIT
/* The list of checks in a result, and the names of checks and verdicts. */
#include <math.h>
#include <stdio.h>

#include "stats/judging.h"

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

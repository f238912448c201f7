// SPDX-License-Identifier: MIT
/*
 * The Bencher Metric Format. It has only numbers, so a check's limit and verdict are measures of
 * their own.
 */
#include <math.h>

#include "format/result.h"

static void put_measure(struct json_writer *json, const char *name, double value, double low,
			double high)
{
	if (!isfinite(value))
		return;
	json_put_open(json, name, '{');
	json_put_number(json, "value", value);
	if (isfinite(low))
		json_put_number(json, "lower_value", low);
	if (isfinite(high))
		json_put_number(json, "upper_value", high);
	json_close(json, '}');
}

/* The first check that is the same as @check in its metric and, if @by_kind, its kind. */
static const struct check *first_like(const struct measure_result *result,
				      const struct check *check, bool by_kind)
{
	const struct check *first = result->checks.items;

	while (!streq(first->metric, check->metric) || (by_kind && first->kind != check->kind))
		first++;
	return first;
}

static void put_check(struct json_writer *json, const struct measure_result *result,
		      const struct check *check)
{
	char name[1024];

	if (check == first_like(result, check, false))
		put_measure(json, check->metric, check->value, fmin(check->low, check->value),
			    fmax(check->high, check->value));
	if (check->kind == CHECK_NONE || check != first_like(result, check, true))
		return;
	snprintf(name, sizeof(name), "%s_%s_limit", check->metric, check_kind_names[check->kind]);
	put_measure(json, name, check->limit, NAN, NAN);
}

void result_write_bencher(FILE *out, const struct measure_result *result)
{
	struct json_writer json = { .out = out };

	json_open(&json, '{');
	json_put_open(&json, result_name(result).text, '{');
	vec_for_each(check, &result->checks)
		put_check(&json, result, check);
	put_measure(&json, "verdict", verdict_statuses[result->verdict], NAN, NAN);
	json_close(&json, '}');
	json_close(&json, '}');
	putc('\n', out);
}

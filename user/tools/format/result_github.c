// SPDX-License-Identifier: MIT
/* The input of github-action-benchmark's tool customSmallerIsBetter: an entry for each metric. */
#include <math.h>

#include "format/result.h"

static void PRINTF_LIKE(3, 4)
	put_text(struct json_writer *json, const char *key, const char *format, ...)
{
	char text[1024];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	json_put_text(json, key, text);
}

static void put_entry(struct json_writer *json, const struct measure_result *result,
		      const struct check *check)
{
	/* In this format smaller is always better, so a busy share is written as the idle share. */
	bool idle = quantities[check->quantity].flags & MORE_IS_BETTER;
	const char *name = quantities[check->quantity].name;
	const char *part = check->metric + strlen(name);

	if (idle)
		name = check->quantity == BUSY ? "idle" : "all_idle";
	json_open(json, '{');
	put_text(json, "name", "%s: %s%s", result_name(result).text, name, part);
	put_text(json, "unit", "%s", quantity_unit(check->quantity));
	json_put_number(json, "value", idle ? 100 - check->value : check->value);
	put_text(json, "range", "%s to %s",
		 number_format(idle ? 100 - check->high : check->low).text,
		 number_format(idle ? 100 - check->low : check->high).text);
	put_text(json, "extra", "%s: %s", verdict_names[check->verdict], check->reason);
	json_close(json, '}');
}

/* No figure shows these verdicts, so they get an entry of their own. */
static void put_verdict(struct json_writer *json, const struct measure_result *result)
{
	json_open(json, '{');
	put_text(json, "name", "%s: verdict", result_name(result).text);
	put_text(json, "unit", "status");
	json_put_number(json, "value", verdict_statuses[result->verdict]);
	put_text(json, "extra", "%s: %s", verdict_names[result->verdict], result->reason);
	json_close(json, '}');
}

/* Of the checks of the same metric that have a value, the first with the worst verdict. */
static const struct check *worst_like(const struct measure_result *result, const struct check *like)
{
	const struct check *worst = NULL;

	vec_for_each(check, &result->checks)
		if (isfinite(check->value) && streq(check->metric, like->metric) &&
		    (!worst || check->verdict > worst->verdict))
			worst = check;
	return worst;
}

void result_write_github(FILE *out, const struct measure_result *result)
{
	struct json_writer json = { .out = out };

	json_open(&json, '[');
	vec_for_each(check, &result->checks)
		if (check == worst_like(result, check))
			put_entry(&json, result, check);
	if (result->verdict == VERDICT_CANNOT_MEASURE || result->verdict == VERDICT_COMMAND_FAILED)
		put_verdict(&json, result);
	json_close(&json, ']');
	putc('\n', out);
}

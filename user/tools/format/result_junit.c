// SPDX-License-Identifier: MIT
/* JUnit XML: a test case for each check. */
#include <math.h>

#include "format/html_parts.h"

enum element {
	ELEMENT_NONE,
	ELEMENT_FAILURE,
	ELEMENT_ERROR,
	ELEMENT_SKIPPED,
	ELEMENT_COUNT
};

static const char *const element_names[ELEMENT_COUNT] = { NULL, "failure", "error", "skipped" };

static void put_attribute(FILE *out, const char *name, const char *value)
{
	fprintf(out, " %s=", name);
	html_wrap(out, "\"", value, "\"");
}

static void put_property(FILE *out, const char *name, const char *value)
{
	fprintf(out, "        <property name=\"%s\"", name);
	put_attribute(out, "value", value);
	fputs("/>\n", out);
}

static void put_number(FILE *out, const char *name, double value)
{
	if (isfinite(value))
		put_property(out, name, number_format(value).text);
}

static enum element element_of(const struct measure_result *result, const struct check *check)
{
	switch (check->verdict) {
	case VERDICT_PASS:
		return ELEMENT_NONE;
	case VERDICT_INCONCLUSIVE:
		return result->inconclusive_fails && !check->part.optional ? ELEMENT_FAILURE :
									     ELEMENT_SKIPPED;
	case VERDICT_FAIL:
		return ELEMENT_FAILURE;
	default:
		return ELEMENT_ERROR;
	}
}

static void put_changes(FILE *out, const struct measure_result *result, const struct check *check)
{
	for (size_t i = 0; check->kind == CHECK_BASELINE && i < result_shown_changes(result); i++) {
		const struct change *change = &result->changes.items[i];

		fprintf(out, "\n%s ", change->kind);
		html_wrap(out, "", change->name, ": ");
		fprintf(out, "%s to %s, %s", quantity_format(GPU_TIME, change->baseline_ns).text,
			quantity_format(GPU_TIME, change->value_ns).text,
			change_growth(change).text);
	}
}

static void put_case(FILE *out, const struct measure_result *result, const struct check *check)
{
	const char *element = element_names[element_of(result, check)];

	fputs("    <testcase", out);
	put_attribute(out, "name", check_name(check).text);
	put_attribute(out, "classname", result_name(result).text);
	fputs(">\n      <properties>\n", out);
	put_property(out, "verdict", verdict_names[check->verdict]);
	put_property(out, "unit", quantity_unit(check->quantity));
	put_number(out, "value", check->value);
	put_number(out, "limit", check->limit);
	put_number(out, "low", check->low);
	put_number(out, "high", check->high);
	put_number(out, "baseline", check->baseline);
	fputs("      </properties>\n", out);
	if (element) {
		fprintf(out, "      <%s", element);
		put_attribute(out, "message", check->reason);
		put_attribute(out, "type", verdict_names[check->verdict]);
		putc('>', out);
		put_changes(out, result, check);
		fprintf(out, "</%s>\n", element);
	}
	html_wrap(out, "      <system-out>", check->reason, "");
	if (!element && !check->part.optional)
		put_changes(out, result, check);
	vec_for_each(note, &result->notes)
		html_wrap(out, "\nnote: ", *note, "");
	fputs("</system-out>\n    </testcase>\n", out);
}

static void open_suite(FILE *out, const char *tag, const struct measure_result *result)
{
	int counts[ELEMENT_COUNT] = { 0 };
	double wall_ns = 0;

	vec_for_each(check, &result->checks)
		counts[element_of(result, check)]++;
	vec_for_each(run, &result->series.runs)
		wall_ns += run->figures[WALL_TIME].value;
	fprintf(out,
		"%s name=\"drmscope gate\" tests=\"%zu\" failures=\"%d\" errors=\"%d\" "
		"skipped=\"%d\" time=\"%.3f\">\n",
		tag, result->checks.count, counts[ELEMENT_FAILURE], counts[ELEMENT_ERROR],
		counts[ELEMENT_SKIPPED], wall_ns / 1e9);
}

void result_write_junit(FILE *out, const struct measure_result *result)
{
	fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n", out);
	open_suite(out, "<testsuites", result);
	open_suite(out, "  <testsuite", result);
	vec_for_each(check, &result->checks)
		put_case(out, result, check);
	fputs("  </testsuite>\n</testsuites>\n", out);
}

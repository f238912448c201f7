// SPDX-License-Identifier: MIT
/* GitHub-flavoured Markdown, for a step summary or a pull request. */
#include <ctype.h>
#include <math.h>

#include "base/decimal.h"
#include "base/text.h"
#include "format/result.h"

/* Whatever could start markup, a table cell, a link, a formula or a mention becomes an entity. */
static void put_text(FILE *out, const char *text)
{
	char safe[2048];

	for (const char *at = text_escape(safe, sizeof(safe), text); *at; at++) {
		bool inside_word = *at == '_' && at > safe && isalnum((unsigned char)at[-1]) &&
				   isalnum((unsigned char)at[1]);
		bool starts_link = (*at == ':' && at[1] == '/') ||
				   (*at == '.' && at - safe >= 3 && !strncasecmp(at - 3, "www", 3));

		if ((strchr("\\`*_[]<>&|~$#@", *at) && !inside_word) || starts_link)
			fprintf(out, "&#%d;", *at);
		else
			putc(*at, out);
	}
}

static struct short_text cell(const struct check *check, double value)
{
	return isnan(value) ? (struct short_text){ "-" } : quantity_format(check->quantity, value);
}

/* A count is a whole number, so its limit is shown as one. */
static double whole_limit(const struct check *check)
{
	if (quantities[check->quantity].unit != DRMSCOPE_UNIT_NONE)
		return check->limit;
	return check_is_floor(check) ? ceil(check->limit) : floor(check->limit);
}

static void put_row(FILE *out, const struct check *check)
{
	const struct interval *change = &check->change_percent;

	fprintf(out, "| `%.*s`", (int)strcspn(check->metric, "@"), check->metric);
	if (check->part.phase) {
		fputs(" in ", out);
		put_text(out, check->part.phase);
	}
	fprintf(out, " | %s%s | ", cell(check, check->value).text, check->remark);
	if (!isnan(check->limit))
		fputs(check_is_floor(check) ? "at least " : "at most ", out);
	fprintf(out, "%s | ", cell(check, whole_limit(check)).text);
	if (!isnan(check->low) &&
	    !streq(cell(check, check->low).text, cell(check, check->high).text))
		fprintf(out, "%s to ", cell(check, check->low).text);
	fprintf(out, "%s | %s | ", cell(check, check->high).text,
		cell(check, check->baseline).text);
	if (isnan(change->middle))
		putc('-', out);
	else
		fprintf(out, "%+.2f%% (%+.2f%% to %+.2f%%)", change->middle, change->low,
			change->high);
	fprintf(out, " | **%s** |\n", check_verdict_text(check));
}

static void put_item(FILE *out, const char *label, const char *text)
{
	fprintf(out, "- %s: ", label);
	put_text(out, text);
	putc('\n', out);
}

static void put_changes(FILE *out, const struct measure_result *result)
{
	size_t shown = result_shown_changes(result);

	if (shown)
		fputs("\n| What grew | Name | Baseline | Now | Growth |\n| --- | --- | --- | --- | --- |\n",
		      out);
	for (const struct change *change = result->changes.items; shown--; change++) {
		fprintf(out, "| %s | ", change->kind);
		put_text(out, change->name);
		fprintf(out, " | %s | %s | %s |\n",
			quantity_format(GPU_TIME, change->baseline_ns).text,
			quantity_format(GPU_TIME, change->value_ns).text,
			change_growth(change).text);
	}
}

static void put_setting(FILE *out, const struct measure_result *result)
{
	const struct series *series = &result->series;
	char time[DECIMAL_BYTES];

	put_item(out, "Command", series_title(series).text);
	fprintf(out, "- Runs: %zu, of scope %s\n", series->runs.count, scope_names[series->scope]);
	for (size_t i = 0; series->runs.count && i < series->runs.items->cards.count; i++)
		put_item(out, "Card",
			 series->runs.items->cards.items[i].name ?:
				 series->runs.items->cards.items[i].id);
	if (series->kernel)
		put_item(out, "Kernel", series->kernel);
	if (result->baseline.time_ns)
		fprintf(out, "- Baseline: %zu runs, from %.10s\n", result->baseline.runs.count,
			decimal_time(time, result->baseline.time_ns));
}

void result_write_markdown(FILE *out, const struct measure_result *result)
{
	fprintf(out, "### GPU gate: %s\n\n", verdict_names[result->verdict]);
	fputs("| Metric | Measured | Limit | Interval | Baseline | Change | Verdict |\n"
	      "| --- | --- | --- | --- | --- | --- | --- |\n",
	      out);
	vec_for_each(check, &result->checks)
		put_row(out, check);
	put_changes(out, result);
	putc('\n', out);
	put_setting(out, result);
	if (result->verdict != VERDICT_PASS)
		put_item(out, "Reason", result->reason);
	vec_for_each(note, &result->notes)
		put_item(out, "Note", *note);
	putc('\n', out);
}

// SPDX-License-Identifier: MIT
/* GitHub-flavoured Markdown, for a step summary or a pull request. */
#include <ctype.h>
#include <math.h>

#include "base/text.h"
#include "format/result.h"

/* Whatever could start markup, a table cell, a link, a formula or a mention becomes an entity. */
static void put_text(FILE *out, const char *text)
{
	char safe[2048];

	for (const char *at = text_escape(safe, sizeof(safe), text); *at; at++) {
		bool inside_word = *at == '_' && at > safe && isalnum((unsigned char)at[-1]) &&
				   isalnum((unsigned char)at[1]);

		if (strchr("\\`*_[]<>&|~$#@", *at) && !inside_word)
			fprintf(out, "&#%d;", *at);
		else
			putc(*at, out);
	}
}

static struct short_text cell(const struct check *check, double value)
{
	return isnan(value) ? (struct short_text){ "-" } : quantity_format(check->quantity, value);
}

static void put_row(FILE *out, const struct check *check)
{
	const struct interval *change = &check->change_percent;

	fprintf(out, "| `%s` | %s | ", quantities[check->quantity].name,
		cell(check, check->value).text);
	if (!isnan(check->limit))
		fputs(check_is_floor(check) ? "at least " : "at most ", out);
	fprintf(out, "%s | ", cell(check, check->limit).text);
	if (!isnan(check->low))
		fprintf(out, "%s to ", cell(check, check->low).text);
	fprintf(out, "%s | %s | ", cell(check, check->high).text,
		cell(check, check->baseline).text);
	if (isnan(change->middle))
		putc('-', out);
	else
		fprintf(out, "%+.2f%% (%+.2f%% to %+.2f%%)", change->middle, change->low,
			change->high);
	fprintf(out, " | **%s** |\n", verdict_names[check->verdict]);
}

static void put_item(FILE *out, const char *label, const char *text)
{
	fprintf(out, "- %s: ", label);
	put_text(out, text);
	putc('\n', out);
}

void result_write_markdown(FILE *out, const struct measure_result *result)
{
	fprintf(out, "### GPU gate: %s\n\n", verdict_names[result->verdict]);
	fputs("| Metric | Measured | Limit | Interval | Baseline | Change | Verdict |\n"
	      "| --- | --- | --- | --- | --- | --- | --- |\n",
	      out);
	vec_for_each(check, &result->checks)
		put_row(out, check);
	putc('\n', out);
	put_item(out, "Command", result_title(result).text);
	fprintf(out, "- Runs: %zu, of scope %s\n", result->series.runs.count,
		scope_names[result->series.scope]);
	if (result->verdict != VERDICT_PASS)
		put_item(out, "Reason", result->reason);
	vec_for_each(note, &result->notes)
		put_item(out, "Note", *note);
	putc('\n', out);
}

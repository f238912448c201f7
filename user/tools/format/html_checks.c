// SPDX-License-Identifier: MIT
/* A gate's checks, and for each a chart of the runs against the baseline's and the limit. */
#include <math.h>

#include "format/html_parts.h"

/* The margin above and below a chart's values, so that it does not magnify noise. */
#define MARGIN_SHARE   0.01
#define MOST_RUN_TICKS 10

static void put_row(FILE *out, const struct check *check)
{
	const struct interval *change = &check->change_percent;
	const char *verdict = verdict_names[check->verdict];

	html_wrap(out, "<tr><td><code>", check->metric, "</code>");
	fprintf(out, "<small>%s</small></td>", check->remark);
	fprintf(out, "<td class=\"words\"><span class=\"badge %s\">%s</span></td>", verdict,
		check_verdict_text(check));
	html_cell(out, check->quantity, check->value);
	fputs("<td>", out);
	if (!isnan(check->limit))
		fputs(check_is_floor(check) ? "&ge; " : "&le; ", out);
	html_figure(out, check->quantity, check->limit);
	fputs("</td>", out);
	html_cell(out, check->quantity, check->baseline);
	fputs("<td>", out);
	if (isnan(change->middle))
		html_figure(out, check->quantity, NAN);
	else
		fprintf(out, "%+.2f%% <small>(%+.2f%% to %+.2f%%)</small>", change->middle,
			change->low, change->high);
	fputs("</td></tr>\n", out);
}

static double run_x(size_t index, size_t runs)
{
	return 100 * (index + 0.5) / runs;
}

static void put_sample(const struct plot *plot, const struct sample *sample, const char *side,
		       enum quantity quantity, size_t runs, double radius)
{
	if (!sample->count)
		return;
	fprintf(plot->out, "<g class=\"%s\">\n", side);
	for (size_t i = 0; i < sample->count; i++)
		fprintf(plot->out,
			"<circle cx=\"%.2f%%\" cy=\"%.2f%%\" r=\"%g\">"
			"<title>%s, run %zu: %s</title></circle>\n",
			run_x(i, runs), plot_y(plot, sample->values[i]),
			runs > 50 ? radius / 2 : radius, side, i + 1,
			quantity_format(quantity, sample->values[i]).text);
	plot_rule(plot, "median", sample->spread.middle);
	fputs("</g>\n", plot->out);
}

static struct plot begin_chart(FILE *out, const struct check *check, const struct sample *old,
			       const struct sample *new)
{
	double limit = isfinite(check->limit) ? check->limit : NAN;
	double low = fmin(limit, fmin(old->spread.low, new->spread.low));
	double high = fmax(limit, fmax(old->spread.high, new->spread.high));
	double margin = MARGIN_SHARE * fabs(high);

	return plot_begin(out, "The value of each run", check->quantity,
			  low < 0 ? low : fmax(low - margin, 0), high + margin);
}

static void put_chart(FILE *out, const struct measure_result *result, const struct check *check)
{
	struct sample old, new;
	size_t runs, step;
	struct plot plot;

	series_sample_part(&result->baseline, check->quantity, &check->part, &old);
	series_sample_part(&result->series, check->quantity, &check->part, &new);
	if (!new.count)
		return;
	runs = max_u64(old.count, new.count);
	html_wrap(out, "<figure>\n<figcaption><b>", check_name(check).text, "</b></figcaption>\n");
	plot = begin_chart(out, check, &old, &new);
	step = round_step(fmax((double)runs / MOST_RUN_TICKS, 1));
	for (size_t number = step; number <= runs; number += step)
		plot_x_label(&plot, run_x(number - 1, runs), number_format(number).text);
	if (isfinite(check->limit))
		plot_rule(&plot, "limit", check->limit);
	/* The baseline's dots are larger, so that a run with the same value does not hide them. */
	put_sample(&plot, &old, "baseline", check->quantity, runs, 5.5);
	put_sample(&plot, &new, "command", check->quantity, runs, 4);
	plot_end(&plot);
	fputs("</figure>\n", out);
}

/* The worst verdict comes first. */
static void put_charts(FILE *out, const struct measure_result *result)
{
	fputs("<p class=\"legend\"><small>A dot for each run, and a line at their median</small>",
	      out);
	html_key(out, "command", "command");
	if (result->baseline.runs.count)
		html_key(out, "baseline", "baseline");
	html_key(out, "limit", "limit");
	fputs("</p>\n<div class=\"charts\">\n", out);
	for (enum verdict verdict = result->verdict; verdict; verdict--)
		vec_for_each(check, &result->checks)
			if (check->verdict == verdict &&
			    (!check->part.optional || verdict == VERDICT_FAIL))
				put_chart(out, result, check);
	fputs("</div>\n", out);
}

void html_write_checks(FILE *out, const struct measure_result *result)
{
	if (!result->checks.count)
		return;
	fputs("<section id=\"checks\">\n<h2>Checks</h2>\n<div class=\"wide\"><table>\n"
	      "<thead><tr><th>Metric</th><th class=\"words\">Verdict</th><th>Measured</th>"
	      "<th>Limit</th><th>Baseline</th><th>Change</th></tr></thead>\n",
	      out);
	vec_for_each(check, &result->checks)
		put_row(out, check);
	fputs("</table></div>\n", out);
	/* The verdict's section shows only the reason of the worst check. */
	vec_for_each(check, &result->checks)
		if (check->verdict != VERDICT_PASS && check->reason != result->reason)
			html_wrap(out, "<p><small>", check->reason, "</small></p>\n");
	if (result->series.runs.count > 1)
		put_charts(out, result);
	fputs("</section>\n", out);
}

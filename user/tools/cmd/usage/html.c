// SPDX-License-Identifier: MIT
/* A web page with the table, and a chart of the busiest rows over time. */
#include "cmd/usage/usage.h"
#include "common/format.h"
#include "format/html_parts.h"

#define TIME_LABELS 5
#define MAX_ROWS    1000

/* The style sheet's classes that have a colour each. The last is grey. */
static const char *const colours[CHART_SUMS + 1] = { "busy", "baseline", "power", "temperature",
						     "pass", "limit",	 "warmup" };

static void put_name(FILE *out, const struct usage_result *result, const struct usage_sum *sum)
{
	for_each_attribute(i, result, heading)
		html_wrap(out, " ", attribute_text(sum, i), "");
}

static double x_of(const struct usage_chart *chart, uint64_t ns)
{
	return fmin(100, 100.0 * sub_u64(ns, chart->since_ns) / chart->step_ns / chart->steps);
}

/* As a percent of one card. */
static double load_below(const struct usage_chart *chart, size_t layer, size_t step)
{
	double busy_ns = 0;

	while (layer--)
		busy_ns += chart->busy_ns[layer][step];
	return 100 * busy_ns / chart->step_ns;
}

static void put_layer(const struct plot *plot, const struct usage_chart *chart, size_t layer)
{
	fprintf(plot->out, "<g class=\"%s\">\n", colours[layer]);
	for (size_t step = 0; step < chart->steps; step++) {
		double top = plot_y(plot, load_below(chart, layer + 1, step));

		if (chart->busy_ns[layer][step] > 0)
			fprintf(plot->out,
				"<rect class=\"bar\" x=\"%.2f%%\" width=\"%.2f%%\" y=\"%.2f%%\""
				" height=\"%.2f%%\"/>\n",
				100.0 * step / chart->steps, 95.0 / chart->steps, top,
				plot_y(plot, load_below(chart, layer, step)) - top);
	}
	fputs("</g>\n", plot->out);
}

static void put_chart(FILE *out, const struct usage_result *result)
{
	const struct usage_chart *chart = &result->chart;
	const char *format = chart->step_ns < NS_PER_MINUTE		 ? "%T" :
			     chart->step_ns * chart->steps <= NS_PER_DAY ? "%R" :
									   "%b %e %R";
	char text[FORMAT_BYTES];
	double highest = 1;
	struct plot plot;

	fputs("<section id=\"use\">\n<h2>Use over time</h2>\n<p class=\"about\">100% is one card. "
	      "Nothing was recording where the chart is shaded.</p>\n<figure>\n<figcaption>",
	      out);
	for (size_t i = 0; i < chart->sum_count; i++) {
		fprintf(out, " <span class=\"key\"><i class=\"%s\"></i>", colours[i]);
		put_name(out, result, chart->sums[i]);
		fputs("</span>", out);
	}
	if (result->query->sums.all.count > chart->sum_count)
		html_key(out, colours[CHART_SUMS], "all others");
	fputs("</figcaption>\n", out);
	for (size_t step = 0; step < chart->steps; step++)
		highest = fmax(highest, load_below(chart, CHART_SUMS + 1, step));
	plot = plot_begin(out, "Use over time", BUSY, 0, highest);
	for (size_t step = 0; step < chart->steps; step += chart->steps / TIME_LABELS + 1)
		plot_x_label(
			&plot, 100.0 * step / chart->steps,
			format_local_time(text, chart->since_ns + step * chart->step_ns, format));
	vec_for_each(gap, &result->query->gaps)
		fprintf(out,
			"<rect class=\"gap\" x=\"%.2f%%\" width=\"%.2f%%\" height=\"100%%\"/>\n",
			x_of(chart, gap->since_ns),
			x_of(chart, gap->until_ns) - x_of(chart, gap->since_ns));
	for (size_t layer = 0; layer <= CHART_SUMS; layer++)
		put_layer(&plot, chart, layer);
	plot_end(&plot);
	fputs("</figure>\n</section>\n", out);
}

static void put_table(FILE *out, const struct usage_result *result)
{
	fputs("<section id=\"rows\">\n<div class=\"wide\">\n<table>\n<thead><tr>", out);
	for_each_attribute(i, result, heading)
		html_wrap(out, "<th class=\"words\">", attribute_names[i].heading, "</th>");
	for (enum usage_column i = 0; i < COLUMN_COUNT; i++)
		html_wrap(out, "<th>", column_headings[i], "</th>");
	fputs("</tr></thead>\n", out);
	for (size_t row = 0; row < min_u64(result->row_count, MAX_ROWS); row++) {
		fputs("<tr>", out);
		for_each_attribute(i, result, heading)
			html_wrap(out, "<td class=\"words\">", attribute_text(result->rows[row], i),
				  "</td>");
		for (enum usage_column i = 0; i < COLUMN_COUNT; i++)
			html_wrap(out, "<td>", figure_cell(result->rows[row], i).text, "</td>");
		fputs("</tr>\n", out);
	}
	fputs("</table>\n</div>\n", out);
	if (result->row_count > MAX_ROWS)
		fprintf(out, "<p>These are the first %d of %zu rows.</p>\n", MAX_ROWS,
			result->row_count);
	fputs("</section>\n", out);
}

static void put_note(FILE *out, const char *note)
{
	html_wrap(out, "<p><small>", note, "</small></p>\n");
}

int usage_write_html(FILE *out, const void *context)
{
	const struct usage_result *result = context;

	html_begin(out, "drmscope usage");
	fprintf(out, "<header>\n<p><small>drmscope usage</small></p>\n<h1>%s",
		result->is_idle_list ? "Cards held and hardly used" : "GPU use");
	html_wrap(out, " from ", time_cell(result->since_ns).text, "");
	html_wrap(out, " to ", time_cell(result->until_ns).text, "</h1>\n</header>\n<main>\n");
	if (result->row_count) {
		put_chart(out, result);
		put_table(out, result);
	} else {
		fputs("<section><p>None is recorded.</p></section>\n", out);
	}
	usage_each_note(out, result, put_note);
	html_end(out);
	return 0;
}

// SPDX-License-Identifier: MIT
/* Each card's busy share, power and temperature over time. */
#include <math.h>

#include "format/html_parts.h"
#include "stats/timeline.h"

#define MOST_TIME_TICKS 6
#define SEPARATE_RUNS	60

static const struct chart {
	enum drmscope_metric metric;
	const char *class;
	const char *title;
	enum quantity format_as;
} charts[] = {
	{ DRMSCOPE_BUSY_PERCENT, "busy", "Busy", BUSY },
	{ DRMSCOPE_POWER_WATTS, "power", "Power", POWER_PEAK },
	{ DRMSCOPE_TEMPERATURE_CELSIUS, "temperature", "Temperature", TEMPERATURE_PEAK },
};

static const struct {
	const char *class;
	const char *name;
} roles[ROLE_COUNT] = {
	[ROLE_COMMAND] = { "command", "command" },
	[ROLE_BASELINE] = { "baseline", "baseline" },
	[ROLE_WARMUP] = { "warmup", "warm-up" },
};

static void put_time_labels(const struct plot *plot, uint64_t length_ns)
{
	static const struct {
		double ns;
		const char *symbol;
	} units[] = { { 3600e9, "h" }, { 60e9, "min" }, { 1e9, "s" }, { 1e6, "ms" } };
	size_t unit = 0;
	double length, step;

	while (unit + 1 < ARRAY_SIZE(units) && length_ns < 3 * units[unit].ns)
		unit++;
	length = length_ns / units[unit].ns;
	step = round_step(length / MOST_TIME_TICKS);
	for (int i = 0; i * step <= length; i++) {
		char label[32];

		snprintf(label, sizeof(label), "%g%s", i * step, units[unit].symbol);
		plot_x_label(plot, 100 * i * step / length, label);
	}
}

/* The means of @points from @first up to @end, as a staircase. */
static void put_steps(const struct plot *plot, const struct point *points, size_t first, size_t end)
{
	fprintf(plot->out, "M%zu %.1f", first, plot_y(plot, points[first].mean));
	for (size_t i = first + 1; i < end; i++)
		if (points[i].mean != points[i - 1].mean)
			fprintf(plot->out, "H%zuV%.1f", i, plot_y(plot, points[i].mean));
	fprintf(plot->out, "H%zu", end);
}

static void put_stretch(const struct plot *plot, const struct point *points, size_t first,
			size_t end)
{
	fputs("<path class=\"area\" d=\"", plot->out);
	put_steps(plot, points, first, end);
	fprintf(plot->out, "V100H%zuz\"/>\n<path class=\"band\" d=\"", first);
	for (size_t i = first; i < end; i++)
		if (points[i].high > points[i].low)
			fprintf(plot->out, "M%zu %.1fh1V%.1fh-1z", i, plot_y(plot, points[i].high),
				plot_y(plot, points[i].low));
	fputs("\"/>\n<path class=\"line\" d=\"", plot->out);
	put_steps(plot, points, first, end);
	fputs("\"/>\n", plot->out);
}

/* The inner SVG is one unit wide for each point, and is stretched to fill the chart. */
static void put_series(const struct plot *plot, const struct timeline *timeline,
		       const struct time_series *series, const char *class, bool mark_gaps)
{
	uint64_t step_ns = timeline_step_ns(timeline);
	size_t count = (timeline->length_ns + step_ns - 1) / step_ns;
	const struct point *points = series->points;

	fprintf(plot->out,
		"<svg class=\"%s\" viewBox=\"0 0 %zu 100\" preserveAspectRatio=\"none\" "
		"overflow=\"visible\">\n",
		class, count);
	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && !points[end].weight_ns == !points[first].weight_ns)
			end++;
		if (points[first].weight_ns)
			put_stretch(plot, points, first, end);
		else if (mark_gaps)
			fprintf(plot->out,
				"<rect class=\"gap\" x=\"%zu\" width=\"%zu\" height=\"100\"/>\n",
				first, end - first);
	}
	fputs("</svg>\n", plot->out);
}

static void put_summary(FILE *out, const struct chart *chart, const struct time_series *series,
			const struct point *all)
{
	fputs(" <small>mean ", out);
	html_figure(out, chart->format_as, round(10 * all->mean) / 10);
	fputs(", peak ", out);
	html_figure(out, chart->format_as, round(10 * all->high) / 10);
	if (series->absent_ns) {
		fprintf(out, "; absent for %s", quantity_format(WALL_TIME, series->absent_ns).text);
		html_wrap(out, ": ", series->why_absent, "");
	}
	fputs("</small>", out);
}

static void put_chart(FILE *out, const struct timeline *timeline, const struct timeline_card *card,
		      const struct chart *chart)
{
	const struct time_series *series = timeline_series(timeline, card->id, chart->metric);
	const struct time_series *driver =
		timeline_series(timeline, card->id, DRMSCOPE_DRIVER_BUSY_PERCENT);
	const struct point all = time_series_summary(series);
	/* Only the driver's counter shows work that bypasses the scheduler. */
	bool with_driver =
		chart->metric == DRMSCOPE_BUSY_PERCENT && time_series_summary(driver).high > 0;
	/* Unlike the other two, a temperature has no natural zero. */
	double low = chart->metric == DRMSCOPE_TEMPERATURE_CELSIUS ? all.low - 1 : 0;
	struct plot plot;

	fprintf(out, "<figure>\n<figcaption><b class=\"%s\">%s</b>", chart->class, chart->title);
	if (!all.weight_ns) {
		fputs("</figcaption>\n<p class=\"void\">", out);
		html_unavailable(out, series->why_absent);
		fputs("</p>\n</figure>\n", out);
		return;
	}
	put_summary(out, chart, series, &all);
	if (with_driver)
		html_key(out, "driver", "the driver's own counter");
	fputs("</figcaption>\n", out);
	plot = plot_begin(out, chart->title, chart->format_as, low,
			  chart->metric == DRMSCOPE_BUSY_PERCENT ? 100 : all.high);
	put_time_labels(&plot, timeline->length_ns);
	if (with_driver)
		put_series(&plot, timeline, driver, "driver", false);
	put_series(&plot, timeline, series, chart->class, true);
	plot_end(&plot);
	fputs("</figure>\n", out);
}

static void put_runs(FILE *out, const struct timeline *timeline)
{
	double scale = 100.0 / timeline->length_ns;
	unsigned int present = 0;
	uint64_t start_ns = 0;

	vec_for_each(run, &timeline->runs)
		present |= 1U << run->role;
	fputs("<figure>\n<figcaption><b>Runs</b>", out);
	for (enum run_role role = 0; role < ROLE_COUNT; role++)
		if (present & 1U << role)
			html_key(out, roles[role].class, roles[role].name);
	fprintf(out, "</figcaption>\n<svg class=\"spans%s\">\n",
		timeline->runs.count > SEPARATE_RUNS ? " many" : "");
	vec_for_each(run, &timeline->runs) {
		fprintf(out,
			"<rect class=\"%s\" x=\"%.2f%%\" width=\"%.2f%%\" height=\"8\">"
			"<title>%s %zu</title></rect>\n",
			roles[run->role].class, scale * start_ns, scale * (run->end_ns - start_ns),
			roles[run->role].name, run->number);
		start_ns = run->end_ns;
	}
	fputs("</svg>\n</figure>\n", out);
}

static void put_card(FILE *out, const struct timeline *timeline, const struct timeline_card *card,
		     bool expanded)
{
	fprintf(out, "<details%s>", expanded ? " open" : "");
	html_wrap(out, "<summary>", card->name, " ");
	html_wrap(out, "<small>", card->id, expanded ? "" : ", not used");
	fputs("</small></summary>\n", out);
	if (expanded && timeline->runs.count > 1)
		put_runs(out, timeline);
	for (size_t i = 0; i < ARRAY_SIZE(charts); i++)
		put_chart(out, timeline, card, &charts[i]);
	fputs("</details>\n", out);
}

void html_write_timeline(FILE *out, const struct measure_result *result)
{
	const struct timeline *timeline = result->timeline;
	bool any_used = false;

	if (!timeline || !timeline->length_ns)
		return;
	fputs("<section id=\"timeline\">\n<h2>Timeline</h2>\n"
	      "<p class=\"about\">Of the whole card, whoever used it. Where readings are merged, "
	      "the line is their mean and the band their range.</p>\n",
	      out);
	vec_for_each(card, &timeline->cards) {
		if (series_card(&result->series, card->id)) {
			put_card(out, timeline, card, true);
			any_used = true;
		}
	}
	vec_for_each(card, &timeline->cards)
		if (!series_card(&result->series, card->id))
			put_card(out, timeline, card, !any_used);
	fputs("</section>\n", out);
}

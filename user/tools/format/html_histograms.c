// SPDX-License-Identifier: MIT
/* The histograms of the jobs' times and waits, over a logarithmic axis. */
#include <inttypes.h>
#include <math.h>

#include "format/html_parts.h"

#define MOST_BARS   72
#define MOST_LABELS 6

/* Bin i is centred on 10^(i / BINS_PER_DECADE) ns, so that a round time is not on an edge. */
#define BINS_PER_DECADE 24

/* The bins that a chart shows, and how many of them make a bar. */
struct window {
	int first, last;
	int group;
};

static int bin_of(uint64_t ns)
{
	return lround(BINS_PER_DECADE * log10(max_u64(ns, 1)));
}

static struct window window_of(const struct histogram *new, const struct histogram *old)
{
	struct window window = {
		.first = bin_of(min_u64(histogram_percentile(new, 0),
					histogram_percentile(old->count ? old : new, 0))),
		.last = bin_of(max_u64(new->max_ns, old->max_ns)),
	};

	/* Whole decades, with room beside the outermost bars. */
	window.first = sub_u64(window.first, 1) / BINS_PER_DECADE * BINS_PER_DECADE;
	window.last = (window.last / BINS_PER_DECADE + 1) * BINS_PER_DECADE;
	window.group = (window.last - window.first + MOST_BARS - 1) / MOST_BARS;
	return window;
}

static double bin_x(const struct window *window, double bin)
{
	return 100 * (bin - window->first + 0.5) / (window->last - window->first + 1);
}

static struct short_text bin_time(double bin, int digits)
{
	char rounded[32];

	snprintf(rounded, sizeof(rounded), "%.*g", digits, pow(10, bin / BINS_PER_DECADE));
	return quantity_format(GPU_TIME, strtod(rounded, NULL));
}

static uint64_t count_before(const struct histogram *times, int bin)
{
	return bin ? histogram_count_below(times, pow(10, (bin - 0.5) / BINS_PER_DECADE)) : 0;
}

static uint64_t bar_count(const struct histogram *times, const struct window *window, int bin)
{
	return count_before(times, bin + window->group) - count_before(times, bin);
}

static double tallest_percent(const struct histogram *times, const struct window *window)
{
	uint64_t most = 0;

	for (int bin = window->first; bin <= window->last; bin += window->group)
		most = max_u64(most, bar_count(times, window, bin));
	return most ? 100.0 * most / times->count : 0;
}

/* @offset and @share are a bar's position and width, as fractions of its slot. */
static void put_bars(const struct plot *plot, const struct histogram *times,
		     const struct window *window, const char *side, double offset, double share)
{
	double width = bin_x(window, window->group) - bin_x(window, 0);

	fprintf(plot->out, "<g class=\"%s\">\n", side);
	for (int bin = window->first; bin <= window->last; bin += window->group) {
		uint64_t count = bar_count(times, window, bin);
		double y;

		if (!count)
			continue;
		/* A minimum height keeps one slow job in a million visible. */
		y = fmin(plot_y(plot, 100.0 * count / times->count), 98.5);
		fprintf(plot->out,
			"<rect class=\"bar\" x=\"%.2f%%\" y=\"%.2f%%\" width=\"%.2f%%\" "
			"height=\"%.2f%%\"><title>%" PRIu64 " from %s to %s</title></rect>\n",
			bin_x(window, bin - 0.5) + offset * width, y, share * width, 100 - y, count,
			bin ? bin_time(bin - 0.5, 3).text : "0ns",
			bin_time(bin + window->group - 0.5, 3).text);
	}
	fputs("</g>\n", plot->out);
}

static void put_labels(const struct plot *plot, const struct window *window)
{
	int decades = (window->last - window->first) / BINS_PER_DECADE;
	int step = (decades + MOST_LABELS - 1) / MOST_LABELS * BINS_PER_DECADE;

	for (int bin = window->first; bin <= window->last; bin += step) {
		double triple = bin + BINS_PER_DECADE * log10(3);

		plot_x_label(plot, bin_x(window, bin), bin_time(bin, 1).text);
		if (2 * decades <= MOST_LABELS && bin < window->last)
			plot_x_label(plot, bin_x(window, triple), bin_time(triple, 1).text);
	}
}

static void put_chart(FILE *out, const char *id, const char *title, const struct histogram *new,
		      const struct histogram *old)
{
	const struct window window = window_of(new, old);
	struct plot plot;

	fprintf(out, "<figure id=\"%s\">\n<figcaption><b>%s</b> <small>share of ", id, title);
	html_figure(out, JOBS, new->count);
	fputs(" jobs</small>", out);
	if (old->count) {
		html_key(out, "command", "command");
		html_key(out, "baseline", "baseline");
	}
	fputs("</figcaption>\n", out);
	plot = plot_begin(out, title, BUSY, 0,
			  fmax(tallest_percent(new, &window), tallest_percent(old, &window)));
	put_labels(&plot, &window);
	if (old->count) {
		put_bars(&plot, old, &window, "baseline", 0.05, 0.45);
		put_bars(&plot, new, &window, "command", 0.5, 0.45);
	} else {
		put_bars(&plot, new, &window, "command", 0.05, 0.9);
	}
	plot_end(&plot);
	fputs("</figure>\n", out);
}

void html_write_histograms(FILE *out, const struct measure_result *result)
{
	const struct series *new = &result->series, *old = &result->baseline;

	if (!new->runs.count)
		return;
	fputs("<section id=\"histograms\">\n<h2>Jobs</h2>\n<div class=\"charts\">\n", out);
	if (new->job_times.count) {
		put_chart(out, "job_times", "Time on the ring", &new->job_times, &old->job_times);
		if (new->waits.count)
			put_chart(out, "waits", "Wait before it", &new->waits, &old->waits);
	} else {
		fputs("<p class=\"void\">", out);
		html_unavailable(out, figure_detail(&new->runs.items->figures[JOB_P50]));
		fputs("</p>\n", out);
	}
	fputs("</div>\n</section>\n", out);
}

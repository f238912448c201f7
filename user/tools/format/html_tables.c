// SPDX-License-Identifier: MIT
/* The page's tables of figures, processes, kernels and runs. */
#include <math.h>

#include "format/html_parts.h"

#define LISTED_PROCESSES 50
#define LISTED_KERNELS	 50
#define EXPANDED_RUNS	 20

void html_write_headlines(FILE *out, const struct measure_result *result)
{
	const struct series *series = &result->series;

	if (!series->runs.count)
		return;
	fputs("<section id=\"headlines\">\n<dl class=\"tiles\">\n", out);
	for_each_quantity(quantity, HEADLINE) {
		struct sample sample;

		series_sample(series, quantity, &sample);
		if (sample.why_absent)
			continue;
		fprintf(out, "<div><dt>%s%s%s</dt><dd>", quantities[quantity].name,
			sample_remark(series, quantity, &sample),
			series->runs.count > 1 ? ", median" : "");
		html_figure(out, quantity, sample.spread.middle);
		fputs("</dd></div>\n", out);
	}
	fputs("</dl>\n</section>\n", out);
}

static void put_quantity(FILE *out, const struct measure_result *result, enum quantity quantity)
{
	bool several = result->series.runs.count > 1, compared = result->baseline.runs.count;
	struct sample new, old;

	series_sample(&result->series, quantity, &new);
	series_sample(&result->baseline, quantity, &old);
	fprintf(out, "<tr id=\"%s\"><td><code>%s</code> <small class=\"aside\">%s%s</small></td>",
		quantities[quantity].key, quantities[quantity].name, quantities[quantity].help,
		new.sampled ? " (sampled)" : "");
	if (new.why_absent) {
		fprintf(out, "<td colspan=\"%d\">", 1 + 2 * several + compared);
		html_unavailable(out, new.why_absent);
		fputs("</td></tr>\n", out);
		return;
	}
	html_cell(out, quantity, new.spread.middle);
	if (several) {
		html_cell(out, quantity, new.spread.low);
		html_cell(out, quantity, new.spread.high);
	}
	if (compared && old.why_absent)
		fputs("<td><span class=\"absent\">&ndash; not in it</span></td>", out);
	else if (compared)
		html_cell(out, quantity, old.spread.middle);
	fputs("</tr>\n", out);
}

void html_write_figures(FILE *out, const struct measure_result *result)
{
	if (!result->series.runs.count)
		return;
	fputs("<section id=\"figures\">\n<h2>Figures</h2>\n", out);
	fprintf(out, "<div class=\"wide\"><table>\n<thead><tr><th>Metric</th>%s%s</tr></thead>\n",
		result->series.runs.count > 1 ? "<th>Median</th><th>Least</th><th>Most</th>" :
						"<th>Value</th>",
		result->baseline.runs.count ? "<th>Baseline</th>" : "");
	for (enum quantity quantity = 0; quantity < QUANTITY_COUNT; quantity++)
		put_quantity(out, result, quantity);
	fputs("</table></div>\n</section>\n", out);
}

void html_write_changes(FILE *out, const struct measure_result *result)
{
	size_t shown = result_shown_changes(result);

	if (!shown)
		return;
	fputs("<section id=\"changes\">\n<h2>What grew</h2>\n<div class=\"wide\"><table>\n"
	      "<thead><tr><th>Part</th><th>Baseline</th><th>Now</th><th>Growth</th></tr></thead>\n",
	      out);
	for (const struct change *change = result->changes.items; shown--; change++) {
		fprintf(out, "<tr><td class=\"name\"><small>%s</small> ", change->kind);
		html_wrap(out, "<bdi>", change->name, "</bdi></td>");
		html_cell(out, GPU_TIME, change->baseline_ns);
		html_cell(out, GPU_TIME, change->value_ns);
		fprintf(out, "<td>%s</td></tr>\n", change_growth(change).text);
	}
	fputs("</table></div>\n</section>\n", out);
}

void html_write_phases(FILE *out, const struct measure_result *result)
{
	static const enum quantity columns[] = { GPU_TIME, WALL_TIME, JOBS, ANY_BUSY, JOB_P99 };
	const struct series *series = &result->series;

	if (!series->runs.count || !series->runs.items->phases.count)
		return;
	fprintf(out,
		"<section id=\"phases\">\n<h2>Phases%s</h2>\n<div class=\"wide\"><table>\n<thead><tr><th>Phase</th>",
		series->runs.count > 1 ? ", medians" : "");
	for (size_t i = 0; i < ARRAY_SIZE(columns); i++)
		fprintf(out, "<th>%s</th>", quantities[columns[i]].name);
	fputs("</tr></thead>\n", out);
	vec_for_each(phase, &series->runs.items->phases) {
		const struct run_part part = { .phase = phase->phase, .optional = true };
		struct sample sample;

		html_wrap(out, "<tr><td class=\"name\"><bdi>", phase->phase,
			  phase->skipped ? "</bdi> <small>skipped</small></td>" : "</bdi></td>");
		for (size_t i = 0; i < ARRAY_SIZE(columns); i++) {
			series_sample_part(series, columns[i], &part, &sample);
			html_cell(out, columns[i], sample.spread.middle);
		}
		fputs("</tr>\n", out);
	}
	fputs("</table></div>\n</section>\n", out);
}

static void put_process(FILE *out, const struct run_process *process, bool is_other,
			double total_ns)
{
	double percent = total_ns > 0 ? 100 * process->gpu_time_ns / total_ns : 0;

	if (!is_other)
		html_wrap(out, "<tr><td><bdi>", process->name, "</bdi></td>");
	else
		fputs("<tr><td><i>other</i></td>", out);
	html_cell(out, GPU_TIME, process->gpu_time_ns);
	fprintf(out,
		"<td>%.1f%%<svg class=\"share command\" aria-hidden=\"true\">"
		"<rect class=\"whole\" width=\"100%%\" height=\"100%%\"/>"
		"<rect width=\"%.1f%%\" height=\"100%%\"/></svg></td>",
		percent, percent);
	html_cell(out, JOBS, process->jobs);
	html_cell(out, JOBS, process->pid ? (double)process->pid : NAN);
	html_wrap(out, "<td>", process->device, "</td></tr>\n");
}

void html_write_processes(FILE *out, const struct measure_result *result)
{
	size_t runs = result->series.runs.count;
	const struct run *run = runs ? &result->series.runs.items[runs - 1] : NULL;
	struct run_process other = { 0 };
	double total_ns = 0;

	if (!run || !run->processes.count)
		return;
	/* The totals also have the processes that the run no longer lists. */
	vec_for_each(card, &run->cards)
		total_ns += card->gpu_time_ns;
	other.gpu_time_ns = total_ns;
	other.jobs = run->figures[JOBS].value;
	fprintf(out,
		"<section id=\"processes\">\n<h2>Processes%s</h2>\n<div class=\"wide\"><table>\n"
		"<thead><tr><th>Name</th><th>GPU time</th><th>Share</th><th>Jobs</th><th>PID</th>"
		"<th>Card</th></tr></thead>\n",
		runs > 1 ? " of the last run" : "");
	for (size_t i = 0; i < min_u64(run->processes.count, LISTED_PROCESSES); i++) {
		const struct run_process *process = &run->processes.items[i];

		put_process(out, process, false, total_ns);
		other.gpu_time_ns -= process->gpu_time_ns;
		other.jobs -= process->jobs;
	}
	if (other.jobs > 0)
		put_process(out, &other, true, total_ns);
	fputs("</table></div>\n</section>\n", out);
}

void html_write_kernels(FILE *out, const struct measure_result *result)
{
	size_t runs = result->series.runs.count;
	const struct run *run = runs ? &result->series.runs.items[runs - 1] : NULL;

	if (!run || !run->kernels.count)
		return;
	fprintf(out,
		"<section id=\"kernels\">\n<h2>Costliest kernels%s</h2>\n<div class=\"wide\"><table>\n"
		"<thead><tr><th>Name</th><th>GPU time</th><th>Jobs</th></tr></thead>\n",
		runs > 1 ? " of the last run" : "");
	for (size_t i = 0; i < min_u64(run->kernels.count, LISTED_KERNELS); i++) {
		const struct run_kernel *kernel = &run->kernels.items[i];

		html_wrap(out, "<tr><td><bdi>", kernel->name, "</bdi></td>");
		html_cell(out, GPU_TIME, kernel->gpu_time_ns);
		html_cell(out, JOBS, kernel->jobs);
		fputs("</tr>\n", out);
	}
	fputs("</table></div>\n</section>\n", out);
}

static void put_runs(FILE *out, const struct series *series, const char *side)
{
	if (!series->runs.count)
		return;
	fprintf(out,
		"<details%s><summary>The %s</summary><div class=\"wide\"><table>\n"
		"<thead><tr><th>Run</th>",
		series->runs.count <= EXPANDED_RUNS ? " open" : "", side);
	for_each_quantity(quantity, RUN_COLUMN)
		fprintf(out, "<th>%s</th>", quantities[quantity].name);
	fputs("</tr></thead>\n", out);
	vec_for_each(run, &series->runs) {
		fprintf(out, "<tr><td>%td</td>", run - series->runs.items + 1);
		for_each_quantity(quantity, RUN_COLUMN) {
			const struct figure *figure = &run->figures[quantity];

			if (figure_is_valid(figure))
				html_cell(out, quantity, figure->value);
			else
				html_wrap(out, "<td><span class=\"absent\" title=\"",
					  figure_detail(figure), "\">&ndash;</span></td>");
		}
		fputs("</tr>\n", out);
	}
	fputs("</table></div></details>\n", out);
}

void html_write_runs(FILE *out, const struct measure_result *result)
{
	if (result->series.runs.count < 2)
		return;
	fputs("<section id=\"runs\">\n<h2>Each run</h2>\n", out);
	put_runs(out, &result->series, "command");
	put_runs(out, &result->baseline, "baseline");
	fputs("</section>\n", out);
}

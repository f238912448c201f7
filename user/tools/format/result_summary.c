// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <math.h>

#include "base/text.h"
#include "common/format.h"
#include "format/result.h"

#define LISTED_PROCESSES 10
#define LISTED_KERNELS	 10
#define LISTED_PHASES	 20
#define NAME_COLUMNS	 20
#define KERNEL_COLUMNS	 100
#define LISTED_BLOCKS	 4

struct safe_text {
	char text[2048];
};

static struct safe_text safe(const char *text)
{
	struct safe_text escaped;

	text_escape(escaped.text, sizeof(escaped.text), text ? text : "");
	return escaped;
}

static struct short_text join_command(const struct series *series, bool quotes)
{
	struct short_text title = { "" };

	vec_for_each(word, &series->command) {
		const char *quote = strchr(*word, '\'') ? "\"" : "'";
		size_t length = strlen(title.text);
		char quoted[sizeof(title.text)];

		if (length + 2 >= sizeof(title.text))
			break;
		if (length)
			title.text[length++] = ' ';
		if (!quotes || (**word && !strpbrk(*word, " \t\n;&|'\"")))
			quote = "";
		snprintf(quoted, sizeof(quoted), "%s%.253s%s", quote, *word, quote);
		text_escape(title.text + length, sizeof(title.text) - length,
			    *quote ? quoted : *word);
	}
	return title;
}

struct short_text series_title(const struct series *series)
{
	return join_command(series, true);
}

struct short_text result_name(const struct measure_result *result)
{
	return join_command(&result->series, false);
}

struct short_text change_growth(const struct change *change)
{
	double growth_ns = change->value_ns - change->baseline_ns;
	struct short_text text;
	char percent[32] = "new";

	if (change->baseline_ns > 0)
		snprintf(percent, sizeof(percent), "%+.1f%%",
			 100 * growth_ns / change->baseline_ns);
	snprintf(text.text, sizeof(text.text), "%c%.64s (%s)", growth_ns < 0 ? '-' : '+',
		 quantity_format(GPU_TIME, fabs(growth_ns)).text, percent);
	return text;
}

static void write_part(FILE *out, double ns, const char *kind, const char *name)
{
	fprintf(out, "%14s    %s %s", quantity_format(GPU_TIME, ns).text, kind, safe(name).text);
}

static void write_parts(FILE *out, const struct run *run)
{
	vec_for_each(card, &run->cards) {
		write_part(out, card->gpu_time_ns, "device", card->id);
		fprintf(out, " %s\n", safe(card->name).text);
	}
	vec_for_each(engine, &run->engines_ns) {
		write_part(out, engine->value, "engine", engine->name);
		putc('\n', out);
	}
	for (size_t i = 0; i < min_u64(run->processes.count, LISTED_PROCESSES); i++) {
		const struct run_process *process = &run->processes.items[i];

		write_part(out, process->gpu_time_ns, "process", process->name);
		if (process->pid)
			fprintf(out, " (pid %" PRIu64 ")", process->pid);
		if (!isnan(process->jobs))
			fprintf(out, ", %.0f job%s", process->jobs, plural(process->jobs));
		putc('\n', out);
	}
	if (run->processes.count > LISTED_PROCESSES)
		fprintf(out, "%14s    and %zu more\n", "", run->processes.count - LISTED_PROCESSES);
}

static void write_kernels(FILE *out, const struct run *run)
{
	for (size_t i = 0; i < min_u64(run->kernels.count, LISTED_KERNELS); i++) {
		const struct run_kernel *kernel = &run->kernels.items[i];
		char name[KERNEL_COLUMNS + 1];

		write_part(out, kernel->gpu_time_ns, "kernel",
			   text_escape(name, sizeof(name), kernel->name));
		fprintf(out, "%s, %" PRIu64 " job%s\n",
			strlen(kernel->name) > KERNEL_COLUMNS ? "..." : "", kernel->jobs,
			plural(kernel->jobs));
	}
}

/* The mean, and with several runs the standard deviation after the name. */
static void write_mean(FILE *out, enum quantity quantity, const struct sample *sample,
		       const char *name)
{
	fprintf(out, "%14s  %s",
		sample->count ? quantity_format(quantity, sample->moments.mean).text : "-", name);
	if (sample->count > 1)
		fprintf(out, "%*s ± %s (%s to %s)", (int)sub_u64(NAME_COLUMNS, text_width(name)),
			"", quantity_format(quantity, sample->moments.deviation).text,
			quantity_format(quantity, sample->spread.low).text,
			quantity_format(quantity, sample->spread.high).text);
}

static void write_phases(FILE *out, const struct series *series, const struct run *last)
{
	size_t listed = 0;

	vec_for_each(phase, &last->phases) {
		const struct run_part part = { .phase = phase->phase, .optional = true };
		struct sample time, jobs;
		char name[2 * DRMSCOPE_MARK_MAX];

		if (phase->skipped || ++listed > LISTED_PHASES)
			continue;
		series_sample_part(series, GPU_TIME, &part, &time);
		series_sample_part(series, JOBS, &part, &jobs);
		snprintf(name, sizeof(name), "  phase %.400s", safe(phase->phase).text);
		write_mean(out, GPU_TIME, &time, name);
		if (jobs.count)
			fprintf(out, ", %s job%s", quantity_format(JOBS, jobs.moments.mean).text,
				jobs.moments.mean == 1 ? "" : "s");
		else if (listed == 1)
			fprintf(out, ": %s", safe(jobs.why_absent).text);
		putc('\n', out);
	}
	if (listed > LISTED_PHASES)
		fprintf(out, "%14s    and %zu more\n", "", listed - LISTED_PHASES);
}

static void write_figures(FILE *out, const struct series *series, const struct run *last)
{
	const char *said = "";

	for (enum quantity quantity = 0; quantity < QUANTITY_COUNT; quantity++) {
		struct sample sample;

		series_sample(series, quantity, &sample);
		write_mean(out, quantity, &sample, quantities[quantity].name);
		if (sample.why_absent && !streq(sample.why_absent, said))
			fprintf(out, ": %s", safe(sample.why_absent).text);
		else if (!sample.why_absent)
			fputs(sample_remark(series, quantity, &sample), out);
		said = sample.why_absent ?: "";
		putc('\n', out);
		if (quantity != GPU_TIME)
			continue;
		write_phases(out, series, last);
		write_parts(out, last);
		write_kernels(out, last);
	}
}

static void write_notes(FILE *out, const struct measure_result *result)
{
	vec_for_each(note, &result->notes)
		fprintf(out, "note: %s\n", safe(*note).text);
}

void summary_write_run(FILE *out, const struct measure_result *result)
{
	const struct series *series = &result->series;
	const struct run *run = &series->runs.items[series->runs.count - 1];

	fprintf(out, "\nGPU cost of %s (scope: %s)\n", series_title(series).text,
		scope_names[series->scope]);
	if (series->runs.count > 1)
		fprintf(out,
			"Mean ± standard deviation of %zu runs; a line without ± is of the last run\n",
			series->runs.count);
	putc('\n', out);
	write_figures(out, series, run);
	for (size_t i = 0; i < min_u64(run->blocks_percent.count, LISTED_BLOCKS); i++) {
		const struct share *block = &run->blocks_percent.items[i];

		if (block->value > 0)
			fprintf(out, "%13.1f%%  block %s\n", block->value, block->name);
	}
	putc('\n', out);
	write_notes(out, result);
}

void summary_write_changes(FILE *out, const struct measure_result *result)
{
	size_t shown = result_shown_changes(result);

	if (shown)
		fprintf(out, "\n%14s  %10s  %-20s  what grew\n", "baseline", "now", "growth");
	for (const struct change *change = result->changes.items; shown--; change++) {
		char name[KERNEL_COLUMNS + 1];

		fprintf(out, "%14s  %10s  %-20s  %s %s\n%s",
			quantity_format(GPU_TIME, change->baseline_ns).text,
			quantity_format(GPU_TIME, change->value_ns).text,
			change_growth(change).text, change->kind,
			text_escape(name, sizeof(name), change->name), shown ? "" : "\n");
	}
}

void summary_write_verdict(FILE *out, const struct measure_result *result)
{
	size_t phases = 0;

	fprintf(out, "\nGPU gate on %s (scope: %s, runs: %zu)\n\n",
		series_title(&result->series).text, scope_names[result->series.scope],
		result->series.runs.count);
	vec_for_each(check, &result->checks) {
		if (check->part.optional && check->verdict != VERDICT_FAIL &&
		    ++phases > LISTED_PHASES)
			continue;
		if (check->verdict <= VERDICT_FAIL || check->reason != result->reason)
			fprintf(out, "%14s  %s\n", check_verdict_text(check),
				safe(check->reason).text);
	}
	if (phases > LISTED_PHASES)
		fprintf(out, "%14s  and %zu more phases, of which none failed\n", "",
			phases - LISTED_PHASES);
	summary_write_changes(out, result);
	write_notes(out, result);
	fprintf(out, "verdict: %s", verdict_names[result->verdict]);
	if (result->verdict > VERDICT_FAIL)
		fprintf(out, ": %s", safe(result->reason).text);
	putc('\n', out);
}

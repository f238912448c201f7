// SPDX-License-Identifier: MIT
#include <inttypes.h>

#include "base/text.h"
#include "format/result.h"

#define LISTED_PROCESSES 10
#define LISTED_KERNELS	 10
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

struct short_text result_title(const struct measure_result *result)
{
	struct short_text title = { "" };

	vec_for_each(word, &result->series.command) {
		size_t length = strlen(title.text);

		if (length + 2 >= sizeof(title.text))
			break;
		if (length)
			title.text[length++] = ' ';
		text_escape(title.text + length, sizeof(title.text) - length, *word);
	}
	return title;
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
		fprintf(out, ", %" PRIu64 " job%s\n", process->jobs, process->jobs == 1 ? "" : "s");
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
			kernel->jobs == 1 ? "" : "s");
	}
}

static void write_figures(FILE *out, const struct run *run)
{
	static const char *const remarks[RUN_ACCURACIES] = { "", " (upper bound)", " (estimate)" };
	const char *said = "";

	for (enum quantity quantity = 0; quantity < QUANTITY_COUNT; quantity++) {
		const struct figure *figure = &run->figures[quantity];
		const char *name = quantities[quantity].name, *detail = figure_detail(figure);

		if (figure_is_valid(figure)) {
			fprintf(out, "%14s  %s%s\n", quantity_format(quantity, figure->value).text,
				name, quantity == GPU_TIME ? remarks[run->accuracy] : "");
			said = "";
		} else if (streq(detail, said)) {
			fprintf(out, "%14s  %s\n", "-", name);
		} else {
			fprintf(out, "%14s  %s: %s\n", "-", name, safe(detail).text);
			said = detail;
		}
		if (quantity == GPU_TIME) {
			write_parts(out, run);
			write_kernels(out, run);
		}
	}
}

static void write_notes(FILE *out, const struct measure_result *result)
{
	vec_for_each(note, &result->notes)
		fprintf(out, "note: %s\n", safe(*note).text);
}

void summary_write_run(FILE *out, const struct measure_result *result)
{
	const struct run *run = result->series.runs.items;

	fprintf(out, "\nGPU cost of '%s' (scope: %s)\n\n", result_title(result).text,
		scope_names[result->series.scope]);
	write_figures(out, run);
	for (size_t i = 0; i < min_u64(run->blocks_percent.count, LISTED_BLOCKS); i++) {
		const struct share *block = &run->blocks_percent.items[i];

		if (block->value > 0)
			fprintf(out, "%13.1f%%  block %s\n", block->value, block->name);
	}
	putc('\n', out);
	write_notes(out, result);
}

void summary_write_verdict(FILE *out, const struct measure_result *result)
{
	fprintf(out, "\nGPU gate on '%s' (scope: %s, runs: %zu)\n\n", result_title(result).text,
		scope_names[result->series.scope], result->series.runs.count);
	vec_for_each(check, &result->checks)
		if (check->verdict <= VERDICT_FAIL || check->reason != result->reason)
			fprintf(out, "%14s  %s\n", verdict_names[check->verdict],
				safe(check->reason).text);
	write_notes(out, result);
	fprintf(out, "verdict: %s", verdict_names[result->verdict]);
	if (result->verdict > VERDICT_FAIL)
		fprintf(out, ": %s", safe(result->reason).text);
	putc('\n', out);
}

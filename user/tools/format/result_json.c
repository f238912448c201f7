// SPDX-License-Identifier: MIT
/* Users commit and edit baselines, so each member gets a line of its own. */
#include <math.h>

#include "common/format.h"
#include "format/result.h"

static void put_literal(struct json_writer *json, const char *key, const char *literal)
{
	json_key(json, key);
	json_literal(json, literal);
}

void json_put_number(struct json_writer *json, const char *key, double value)
{
	put_literal(json, key, number_format(value).text);
}

static void put_words(struct json_writer *json, const char *key, const word_list *words)
{
	json_put_open(json, key, '[');
	vec_for_each(word, words)
		json_put_text(json, NULL, *word);
	json_close(json, ']');
}

static void put_shares(struct json_writer *json, const char *key, const share_list *shares)
{
	json_put_open(json, key, '{');
	vec_for_each(share, shares)
		json_put_number(json, share->name, share->value);
	json_close(json, '}');
}

/* There can be thousands of phases in a file, so a phase leaves out most of what it lacks. */
static bool is_written(const struct run *run, enum quantity quantity)
{
	return !run->phase || figure_is_valid(&run->figures[quantity]) || quantity == GPU_TIME ||
	       quantity == JOBS;
}

static void put_figures(struct json_writer *json, const struct run *run)
{
	const struct figure *figures = run->figures;

	for (int i = 0; i < QUANTITY_COUNT; i++)
		if (is_written(run, i))
			json_put_number(json, quantities[i].key,
					figure_is_valid(&figures[i]) ? figures[i].value : NAN);
	json_put_open(json, "unavailable", '{');
	for (int i = 0; i < QUANTITY_COUNT; i++) {
		if (figure_is_valid(&figures[i]) || !is_written(run, i))
			continue;
		json_put_open(json, quantities[i].key, '{');
		json_put_text(json, "reason", drmscope_reason_name(figures[i].reason));
		json_put_text(json, "detail", figure_detail(&figures[i]));
		json_close(json, '}');
	}
	json_close(json, '}');
	json_put_open(json, "sampled", '[');
	for (int i = 0; i < QUANTITY_COUNT; i++)
		if (figure_is_valid(&figures[i]) && figures[i].sampled)
			json_put_text(json, NULL, quantities[i].key);
	json_close(json, ']');
	put_shares(json, "engines_ns", &run->engines_ns);
}

static void put_phases(struct json_writer *json, const char *key, const struct run *run,
		       bool skipped)
{
	json_put_open(json, key, '[');
	vec_for_each(phase, &run->phases) {
		if (phase->skipped != skipped)
			continue;
		json_open(json, '{');
		json_put_text(json, "name", phase->phase);
		put_figures(json, phase);
		json_close(json, '}');
	}
	json_close(json, ']');
}

static void put_incomplete(struct json_writer *json, const struct series *series,
			   const struct run *run)
{
	struct arena texts = { 0 };

	json_put_text(json, "incomplete", run_why_incomplete(&texts, series, run));
	arena_free(&texts);
}

static void put_summary(struct json_writer *json, const struct series *series)
{
	struct sample sample;

	json_put_open(json, "summary", '{');
	for (enum quantity quantity = 0; quantity < QUANTITY_COUNT; quantity++) {
		series_sample(series, quantity, &sample);
		if (!sample.count)
			continue;
		json_put_open(json, quantities[quantity].key, '{');
		json_put_number(json, "mean", sample.moments.mean);
		json_put_number(json, "stddev", sample.moments.deviation);
		json_put_number(json, "min", sample.spread.low);
		json_put_number(json, "median", sample.spread.middle);
		json_put_number(json, "max", sample.spread.high);
		json_close(json, '}');
	}
	json_close(json, '}');
}

static void put_changes(struct json_writer *json, const struct measure_result *result)
{
	json_put_open(json, "changes", '[');
	vec_for_each(change, &result->changes) {
		json_open(json, '{');
		json_put_text(json, "kind", change->kind);
		json_put_text(json, "name", change->name);
		json_put_number(json, "baseline_ns", change->baseline_ns);
		json_put_number(json, "value_ns", change->value_ns);
		json_close(json, '}');
	}
	json_close(json, ']');
}

static void put_cards_and_processes(struct json_writer *json, const struct run *run)
{
	json_put_open(json, "devices", '[');
	vec_for_each(card, &run->cards) {
		json_put_open(json, NULL, '{');
		json_put_text(json, "id", card->id);
		json_put_text(json, "name", card->name);
		json_put_text(json, "driver", card->driver);
		json_put_text(json, "performance_level", card->performance_level);
		json_put_number(json, "gpu_time_ns", card->gpu_time_ns);
		json_close(json, '}');
	}
	json_close(json, ']');
	json_put_open(json, "processes", '[');
	vec_for_each(process, &run->processes) {
		json_put_open(json, NULL, '{');
		json_put_number(json, "pid", process->pid ? (double)process->pid : NAN);
		json_put_text(json, "name", process->name);
		json_put_number(json, "uid", process->uid);
		json_put_text(json, "user", process->user);
		json_put_text(json, "device", process->device);
		json_put_number(json, "gpu_time_ns", process->gpu_time_ns);
		json_put_number(json, "jobs", process->jobs);
		if (process->memory_peak_bytes)
			json_put_number(json, "memory_peak_bytes", process->memory_peak_bytes);
		json_close(json, '}');
	}
	json_close(json, ']');
}

static void put_kernels(struct json_writer *json, const struct run *run)
{
	json_put_open(json, "kernels", '[');
	vec_for_each(kernel, &run->kernels) {
		json_put_open(json, NULL, '{');
		json_put_text(json, "name", kernel->name);
		json_put_number(json, "gpu_time_ns", kernel->gpu_time_ns);
		json_put_number(json, "jobs", kernel->jobs);
		json_close(json, '}');
	}
	json_close(json, ']');
}

static void put_series(struct json_writer *json, const struct series *series)
{
	static const char *const blocks_sampled[] = {
		[BLOCKS_UNKNOWN] = "null", [BLOCKS_NOT_SAMPLED] = "false", [BLOCKS_SAMPLED] = "true"
	};
	const struct drmscope_value time = { .metric = DRMSCOPE_TIME, .u64 = series->time_ns };
	char buffer[FORMAT_BYTES];

	put_words(json, "command", &series->command);
	json_put_text(json, "time", series->time_ns ? format_exact(buffer, &time) : NULL);
	json_put_text(json, "kernel", series->kernel);
	json_put_text(json, "scope", scope_names[series->scope]);
	put_literal(json, "estimate", series_accuracy(series) == RUN_ESTIMATED ? "true" : "false");
	put_literal(json, "blocks_sampled", blocks_sampled[series->blocks]);
	put_words(json, "skip", &series->skipped);
	if (series->runs.count > 1)
		put_summary(json, series);
	json_put_open(json, "runs", '[');
	vec_for_each(run, &series->runs) {
		json_put_open(json, NULL, '{');
		put_figures(json, run);
		json_put_number(json, "exit_status", run->status);
		json_put_number(json, "lost_events", run->lost_events);
		put_incomplete(json, series, run);
		json_put_text(json, "busy_accuracy",
			      figure_is_valid(&run->figures[GPU_TIME]) ?
				      run_accuracy_names[run->accuracy] :
				      NULL);
		put_literal(json, "traced", run->traced ? "true" : "false");
		put_literal(json, "unread_process", run->has_unread_process ? "true" : "false");
		put_cards_and_processes(json, run);
		put_shares(json, "process_names_ns", &run->names_ns);
		put_kernels(json, run);
		put_phases(json, "phases", run, false);
		if (series->skipped.count)
			put_phases(json, "skipped_phases", run, true);
		put_shares(json, "blocks_percent", &run->blocks_percent);
		put_words(json, "throttling", &run->throttling);
		json_close(json, '}');
	}
	json_close(json, ']');
}

static void put_check(struct json_writer *json, const struct check *check)
{
	json_put_open(json, NULL, '{');
	json_put_text(json, "metric", check->metric);
	json_put_text(json, "kind", check_kind_names[check->kind]);
	json_put_text(json, "verdict", verdict_names[check->verdict]);
	json_put_text(json, "reason", check->reason);
	put_literal(json, "automatic", check->part.optional ? "true" : "false");
	json_put_text(json, "unit", quantity_unit(check->quantity));
	json_put_number(json, "value", check->value);
	json_put_number(json, "limit", check->limit);
	json_put_number(json, "low", check->low);
	json_put_number(json, "high", check->high);
	if (check->kind == CHECK_BASELINE) {
		json_put_number(json, "baseline", check->baseline);
		json_put_number(json, "tolerance_percent", check->tolerance_percent);
		json_put_number(json, "change_percent", check->change_percent.middle);
		json_put_number(json, "change_low_percent", check->change_percent.low);
		json_put_number(json, "change_high_percent", check->change_percent.high);
		json_put_number(json, "runs_to_settle", check->runs_to_settle);
	}
	json_close(json, '}');
}

void result_write_json(FILE *out, const struct measure_result *result)
{
	struct json_writer json = { .out = out, .indents = true };

	json_open(&json, '{');
	json_put_number(&json, "schema", RESULT_SCHEMA);
	if (result->verdict) {
		json_put_text(&json, "verdict", verdict_names[result->verdict]);
		json_put_text(&json, "reason", result->reason);
		json_put_number(&json, "tolerance_percent", result->tolerance_percent);
		json_put_open(&json, "checks", '[');
		vec_for_each(check, &result->checks)
			put_check(&json, check);
		json_close(&json, ']');
	}
	put_words(&json, "notes", &result->notes);
	put_series(&json, &result->series);
	if (result->baseline.runs.count) {
		put_changes(&json, result);
		json_put_open(&json, "baseline", '{');
		put_series(&json, &result->baseline);
		json_close(&json, '}');
	}
	json_close(&json, '}');
	putc('\n', out);
}

// SPDX-License-Identifier: MIT
/* Users commit and edit baselines, so each member gets a line of its own. */
#include <math.h>

#include "base/json_writer.h"
#include "common/format.h"
#include "format/result.h"

struct document {
	struct json_writer json;
	int depth;
};

static void new_line(struct document *document)
{
	fprintf(document->json.out, "%s\n%*s", document->json.needs_comma ? "," : "",
		2 * document->depth, "");
	document->json.needs_comma = false;
}

/* An item of a list has no @key. */
static void begin_member(struct document *document, const char *key)
{
	new_line(document);
	if (key) {
		json_key(&document->json, key);
		putc(' ', document->json.out);
	}
}

static void open_member(struct document *document, const char *key, char bracket)
{
	begin_member(document, key);
	json_open(&document->json, bracket);
	document->depth++;
}

static void close_member(struct document *document, char bracket)
{
	document->depth--;
	if (document->json.needs_comma) {
		document->json.needs_comma = false;
		new_line(document);
	}
	json_close(&document->json, bracket);
}

static void put_literal(struct document *document, const char *key, const char *literal)
{
	begin_member(document, key);
	json_literal(&document->json, literal);
}

static void put_number(struct document *document, const char *key, double value)
{
	put_literal(document, key, number_format(value).text);
}

static void put_text(struct document *document, const char *key, const char *text)
{
	begin_member(document, key);
	if (text)
		json_string(&document->json, text);
	else
		json_literal(&document->json, "null");
}

static void put_words(struct document *document, const char *key, const word_list *words)
{
	open_member(document, key, '[');
	vec_for_each(word, words)
		put_text(document, NULL, *word);
	close_member(document, ']');
}

static void put_shares(struct document *document, const char *key, const share_list *shares)
{
	open_member(document, key, '{');
	vec_for_each(share, shares)
		put_number(document, share->name, share->value);
	close_member(document, '}');
}

static void put_figures(struct document *document, const struct figure *figures)
{
	for (int i = 0; i < QUANTITY_COUNT; i++)
		put_number(document, quantities[i].key,
			   figure_is_valid(&figures[i]) ? figures[i].value : NAN);
	open_member(document, "unavailable", '{');
	for (int i = 0; i < QUANTITY_COUNT; i++) {
		if (figure_is_valid(&figures[i]))
			continue;
		open_member(document, quantities[i].key, '{');
		put_text(document, "reason", drmscope_reason_name(figures[i].reason));
		put_text(document, "detail", figure_detail(&figures[i]));
		close_member(document, '}');
	}
	close_member(document, '}');
}

static void put_cards_and_processes(struct document *document, const struct run *run)
{
	open_member(document, "devices", '[');
	vec_for_each(card, &run->cards) {
		open_member(document, NULL, '{');
		put_text(document, "id", card->id);
		put_text(document, "name", card->name);
		put_text(document, "driver", card->driver);
		put_text(document, "performance_level", card->performance_level);
		put_number(document, "gpu_time_ns", card->gpu_time_ns);
		close_member(document, '}');
	}
	close_member(document, ']');
	open_member(document, "processes", '[');
	vec_for_each(process, &run->processes) {
		open_member(document, NULL, '{');
		put_number(document, "pid", process->pid ? (double)process->pid : NAN);
		put_text(document, "name", process->name);
		put_number(document, "uid", process->uid);
		put_text(document, "user", process->user);
		put_text(document, "device", process->device);
		put_number(document, "gpu_time_ns", process->gpu_time_ns);
		put_number(document, "jobs", process->jobs);
		close_member(document, '}');
	}
	close_member(document, ']');
}

static void put_series(struct document *document, const struct series *series)
{
	static const char *const blocks_sampled[] = {
		[BLOCKS_UNKNOWN] = "null", [BLOCKS_NOT_SAMPLED] = "false", [BLOCKS_SAMPLED] = "true"
	};
	const struct drmscope_value time = { .metric = DRMSCOPE_TIME, .u64 = series->time_ns };
	char buffer[FORMAT_BYTES];

	put_words(document, "command", &series->command);
	put_text(document, "time", series->time_ns ? format_exact(buffer, &time) : NULL);
	put_text(document, "kernel", series->kernel);
	put_text(document, "scope", scope_names[series->scope]);
	put_literal(document, "estimate", series->scope == SCOPE_DEVICE ? "true" : "false");
	put_literal(document, "blocks_sampled", blocks_sampled[series->blocks]);
	open_member(document, "runs", '[');
	vec_for_each(run, &series->runs) {
		open_member(document, NULL, '{');
		put_figures(document, run->figures);
		put_number(document, "exit_status", run->status);
		put_number(document, "lost_events", run->lost_events);
		put_cards_and_processes(document, run);
		put_shares(document, "engines_ns", &run->engines_ns);
		put_shares(document, "blocks_percent", &run->blocks_percent);
		put_words(document, "throttling", &run->throttling);
		close_member(document, '}');
	}
	close_member(document, ']');
}

static void put_check(struct document *document, const struct check *check)
{
	open_member(document, NULL, '{');
	put_text(document, "metric", quantities[check->quantity].name);
	put_text(document, "kind", check_kind_names[check->kind]);
	put_text(document, "verdict", verdict_names[check->verdict]);
	put_text(document, "reason", check->reason);
	put_text(document, "unit", quantity_unit(check->quantity));
	put_number(document, "value", check->value);
	put_number(document, "limit", check->limit);
	put_number(document, "low", check->low);
	put_number(document, "high", check->high);
	if (check->kind == CHECK_BASELINE) {
		put_number(document, "baseline", check->baseline);
		put_number(document, "change_percent", check->change_percent.middle);
		put_number(document, "change_low_percent", check->change_percent.low);
		put_number(document, "change_high_percent", check->change_percent.high);
		put_number(document, "runs_to_settle", check->runs_to_settle);
	}
	close_member(document, '}');
}

void result_write_json(FILE *out, const struct measure_result *result)
{
	struct document document = { .json.out = out, .depth = 1 };

	json_open(&document.json, '{');
	put_number(&document, "schema", RESULT_SCHEMA);
	if (result->verdict) {
		put_text(&document, "verdict", verdict_names[result->verdict]);
		put_text(&document, "reason", result->reason);
		put_number(&document, "tolerance_percent", result->tolerance_percent);
		open_member(&document, "checks", '[');
		vec_for_each(check, &result->checks)
			put_check(&document, check);
		close_member(&document, ']');
	}
	put_words(&document, "notes", &result->notes);
	put_series(&document, &result->series);
	if (result->baseline.runs.count) {
		open_member(&document, "baseline", '{');
		put_series(&document, &result->baseline);
		close_member(&document, '}');
	}
	close_member(&document, '}');
	putc('\n', out);
}

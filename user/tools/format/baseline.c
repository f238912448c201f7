// SPDX-License-Identifier: MIT
/* Reads what `gate --save` or --export-json wrote, and what a user may since have edited. */
#include <errno.h>
#include <json.h>
#include <math.h>
#include <stdio.h>

#include "format/result.h"

#define MAX_MIB	  16
#define MAX_DEPTH 32
#define MAX_BYTES ((size_t)MAX_MIB << 20)
#define UTF8_BOM  "\xef\xbb\xbf"
#define SPACE	  " \t\r\n"

#define for_each_item(item, list)                                                                  \
	for (size_t index_ = 0;                                                                    \
	     index_ < length_of(list) && ((item) = json_object_array_get_idx(list, index_), true); \
	     index_++)

static size_t length_of(json_object *list)
{
	return json_object_is_type(list, json_type_array) ? json_object_array_length(list) : 0;
}

/* NULL if the member is missing or null, or if @object is not an object. */
static json_object *member(json_object *object, const char *key)
{
	return json_object_object_get(object, key);
}

static bool is_number(json_object *value)
{
	return json_object_is_type(value, json_type_int) ||
	       json_object_is_type(value, json_type_double);
}

static const char *text_of(struct series *series, json_object *value)
{
	return arena_strdup(&series->arena, json_object_get_string(value));
}

static void take_words(struct series *series, word_list *words, json_object *list)
{
	json_object *word;

	for_each_item(word, list)
		if (word)
			series_add_word(series, words, json_object_get_string(word));
}

static void take_cards(struct series *series, struct run *run, json_object *list)
{
	json_object *device;

	for_each_item(device, list) {
		const struct run_card card = {
			.id = text_of(series, member(device, "id")),
			.name = text_of(series, member(device, "name")),
			.driver = text_of(series, member(device, "driver")),
			.performance_level = text_of(series, member(device, "performance_level")),
			.gpu_time_ns =
				is_number(member(device, "gpu_time_ns")) ?
					json_object_get_double(member(device, "gpu_time_ns")) :
					NAN,
		};

		if (card.id && !vec_append(&run->cards, card))
			series->arena.failed = true;
	}
}

/* The first release did not write "blocks_sampled", but its runs have blocks only if they were. */
static void take_block_sampling(struct series *series, json_object *stated, json_object *runs)
{
	json_object *run;

	if (json_object_is_type(stated, json_type_boolean)) {
		series->blocks =
			json_object_get_boolean(stated) ? BLOCKS_SAMPLED : BLOCKS_NOT_SAMPLED;
		return;
	}
	for_each_item(run, runs) {
		json_object *blocks = member(run, "blocks_percent");

		if (json_object_is_type(blocks, json_type_object) &&
		    series->blocks != BLOCKS_SAMPLED)
			series->blocks = json_object_object_length(blocks) ? BLOCKS_SAMPLED :
									     BLOCKS_NOT_SAMPLED;
	}
}

static const char *take_run(struct series *series, json_object *object)
{
	struct run *run = vec_push(&series->runs);
	size_t number = series->runs.count;

	if (!run)
		return strerror(ENOMEM);
	if (!json_object_is_type(object, json_type_object))
		return series_printf(series, "run %zu is not an object", number);
	for (enum quantity quantity = 0; quantity < QUANTITY_COUNT; quantity++) {
		json_object *value = member(object, quantities[quantity].key);
		double figure = json_object_get_double(value);

		if (!value)
			continue;
		if (!is_number(value) || !isfinite(figure) ||
		    (figure < 0 && quantity != TEMPERATURE_PEAK))
			return series_printf(series,
					     "%s of run %zu must be a number from 0 up, not %.40s",
					     quantities[quantity].key, number,
					     json_object_to_json_string_ext(
						     value, JSON_C_TO_STRING_NOSLASHESCAPE));
		if (quantity == GPU_TIME && !figure)
			return series_printf(series, "run %zu has no GPU time to compare with",
					     number);
		run->figures[quantity] = figure_of(figure);
	}
	if (json_object_get_int(member(object, "exit_status")))
		return series_printf(series, "the command failed in run %zu", number);
	if (json_object_get_int(member(object, "lost_events")))
		return series_printf(series, "events were lost in run %zu", number);
	take_cards(series, run, member(object, "devices"));
	take_words(series, &run->throttling, member(object, "throttling"));
	return NULL;
}

static const char *check_schema(struct series *series, json_object *schema)
{
	if (!is_number(schema))
		return "\"schema\" is missing or is not a number";
	if (json_object_get_double(schema) == RESULT_SCHEMA)
		return NULL;
	return series_printf(series, "it has schema %.20s%s, and this drmscope reads schema %d",
			     json_object_get_string(schema),
			     json_object_get_double(schema) > RESULT_SCHEMA ? ", which is newer" :
									      "",
			     RESULT_SCHEMA);
}

static const char *take_scope(struct series *series, const char *name)
{
	for (series->scope = 0; series->scope < SCOPE_KINDS; series->scope++)
		if (!name || streq(name, scope_names[series->scope]))
			return NULL;
	series->scope = SCOPE_TREE;
	return series_printf(series, "its scope '%.20s' is none of tree, cgroup and device", name);
}

static const char *take_document(struct series *series, json_object *document)
{
	const char *verdict = json_object_get_string(member(document, "verdict"));
	const char *error = check_schema(series, member(document, "schema"));
	json_object *runs = member(document, "runs"), *run;

	if (!error)
		error = take_scope(series, json_object_get_string(member(document, "scope")));
	if (error)
		return error;
	if (verdict && (streq(verdict, verdict_names[VERDICT_CANNOT_MEASURE]) ||
			streq(verdict, verdict_names[VERDICT_COMMAND_FAILED])))
		return series_printf(series, "its verdict is %s", verdict);
	if (!length_of(runs) || length_of(runs) > MAX_RUNS)
		return series_printf(series, "\"runs\" must be a list of 1 to %d runs", MAX_RUNS);
	series->kernel = text_of(series, member(document, "kernel"));
	take_block_sampling(series, member(document, "blocks_sampled"), runs);
	take_words(series, &series->command, member(document, "command"));
	for_each_item(run, runs)
		if ((error = take_run(series, run)))
			return error;
	return series->arena.failed ? strerror(ENOMEM) : NULL;
}

static const char *explain(struct series *series, enum json_tokener_error error, const char *text,
			   size_t offset)
{
	size_t line = 1;

	for (size_t i = 0; i < offset; i++)
		line += text[i] == '\n';
	if (error == json_tokener_continue)
		return series_printf(series, "it is cut off at line %zu", line);
	if (error == json_tokener_error_depth)
		return series_printf(series, "it is nested more than %d deep", MAX_DEPTH);
	return series_printf(series, "it is not JSON: line %zu: %s", line,
			     error ? json_tokener_error_desc(error) : "more follows the end");
}

/* @text is terminated. */
static const char *parse(struct series *series, const char *text, size_t length)
{
	size_t start = after_prefix(text, UTF8_BOM) ? strlen(UTF8_BOM) : 0, end;
	struct json_tokener *tokener;
	json_object *document;
	const char *error;

	if (strlen(text) != length)
		return "it is not UTF-8 text; if it is UTF-16, save it as UTF-8";
	if (start + strspn(text + start, SPACE) == length)
		return "it is empty";
	tokener = json_tokener_new_ex(MAX_DEPTH);
	if (!tokener)
		return strerror(ENOMEM);
	document = json_tokener_parse_ex(tokener, text + start, length - start);
	end = start + json_tokener_get_parse_end(tokener);
	if (json_tokener_get_error(tokener) || end + strspn(text + end, SPACE) != length)
		error = explain(series, json_tokener_get_error(tokener), text, end);
	else
		error = take_document(series, document);
	json_object_put(document);
	json_tokener_free(tokener);
	return error;
}

const char *baseline_read(const char *path, struct series *series)
{
	FILE *file = fopen(path, "re");
	const char *error;
	size_t length;
	char *text;

	if (!file)
		return strerror(errno);
	text = calloc(1, MAX_BYTES + 1);
	length = text ? fread(text, 1, MAX_BYTES + 1, file) : 0;
	if (!text || ferror(file))
		error = strerror(errno);
	else if (length > MAX_BYTES)
		error = series_printf(series, "it is larger than %d MiB", MAX_MIB);
	else
		error = parse(series, text, length);
	free(text);
	fclose(file);
	return error;
}

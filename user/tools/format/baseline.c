// SPDX-License-Identifier: MIT
/* Reads what `gate --save` or --export-json wrote, and what a user may since have edited. */
#include <errno.h>
#include <math.h>

#include "base/json_reader.h"
#include "format/result.h"

#define MAX_MIB	  16
#define MAX_BYTES ((size_t)MAX_MIB << 20)
#define UTF8_BOM  "\xef\xbb\xbf"

#define for_each_item(item, list)                                                                \
	for (size_t index_ = 0; index_ < json_array_length(list) &&                              \
				((item) = json_c.json_object_array_get_idx(list, index_), true); \
	     index_++)

static const char *text_at(struct series *series, json_object *object, const char *key)
{
	return arena_strdup(&series->arena, json_as_text(json_get(object, key)));
}

static double number_at(json_object *object, const char *key, double fallback)
{
	double number;

	return json_as_real(json_get(object, key), &number) ? number : fallback;
}

static void take_words(struct series *series, word_list *words, json_object *list)
{
	json_object *word;

	for_each_item(word, list)
		if (json_as_text(word))
			series_add_word(series, words, json_as_text(word));
}

static void take_cards(struct series *series, struct run *run, json_object *list)
{
	json_object *device;

	for_each_item(device, list) {
		const struct run_card card = {
			.id = text_at(series, device, "id"),
			.name = text_at(series, device, "name"),
			.driver = text_at(series, device, "driver"),
			.performance_level = text_at(series, device, "performance_level"),
			.gpu_time_ns = number_at(device, "gpu_time_ns", NAN),
		};

		if (card.id)
			*vec_add(&run->cards) = card;
	}
}

/*
 * Release 0.1.0 did not write "blocks_sampled". Its runs have figures for blocks only if the blocks
 * were sampled.
 */
static void take_block_sampling(struct series *series, json_object *stated, json_object *runs)
{
	json_object *run;

	if (json_c.json_object_is_type(stated, json_type_boolean)) {
		series->blocks = json_c.json_object_get_boolean(stated) ? BLOCKS_SAMPLED :
									  BLOCKS_NOT_SAMPLED;
		return;
	}
	for_each_item(run, runs) {
		json_object *blocks = json_get(run, "blocks_percent");

		if (json_c.json_object_is_type(blocks, json_type_object) &&
		    series->blocks != BLOCKS_SAMPLED)
			series->blocks =
				json_first_entry(blocks) ? BLOCKS_SAMPLED : BLOCKS_NOT_SAMPLED;
	}
}

static const char *take_run(struct series *series, json_object *object)
{
	struct run *run = vec_add(&series->runs);
	size_t number = series->runs.count;

	if (!json_c.json_object_is_type(object, json_type_object))
		return series_printf(series, "run %zu is not an object", number);
	for (enum quantity quantity = 0; quantity < QUANTITY_COUNT; quantity++) {
		const char *key = quantities[quantity].key;
		double figure = number_at(object, key, NAN);

		if (!json_get(object, key))
			continue;
		if (isnan(figure) || (figure < 0 && quantity != TEMPERATURE_PEAK))
			return series_printf(series, "%s of run %zu must be a number from 0 up",
					     key, number);
		if (quantity == GPU_TIME && !figure)
			return series_printf(series, "run %zu has no GPU time to compare with",
					     number);
		run->figures[quantity] = figure_of(figure);
	}
	if (number_at(object, "exit_status", 0))
		return series_printf(series, "the command failed in run %zu", number);
	if (number_at(object, "lost_events", 0))
		return series_printf(series, "events were lost in run %zu", number);
	run->traced = json_c.json_object_get_boolean(json_get(object, "traced"));
	for (enum run_accuracy known = 0; known < RUN_ACCURACIES; known++)
		if (streq(json_as_text(json_get(object, "busy_accuracy")) ?: "",
			  run_accuracy_names[known]))
			run->accuracy = known;
	take_cards(series, run, json_get(object, "devices"));
	take_words(series, &run->throttling, json_get(object, "throttling"));
	return NULL;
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
	const char *verdict = text_at(series, document, "verdict");
	json_object *runs = json_get(document, "runs"), *run;
	double schema = number_at(document, "schema", NAN);
	const char *error;

	if (isnan(schema))
		return "\"schema\" is missing or is not a number";
	if (schema != RESULT_SCHEMA)
		return series_printf(
			series, "it has schema %g%s, and this drmscope reads schema %d", schema,
			schema > RESULT_SCHEMA ? ", which is newer" : "", RESULT_SCHEMA);
	error = take_scope(series, text_at(series, document, "scope"));
	if (error)
		return error;
	if (verdict && (streq(verdict, verdict_names[VERDICT_CANNOT_MEASURE]) ||
			streq(verdict, verdict_names[VERDICT_COMMAND_FAILED])))
		return series_printf(series, "its verdict is %s", verdict);
	if (!json_array_length(runs) || json_array_length(runs) > MAX_RUNS)
		return series_printf(series, "\"runs\" must be a list of 1 to %d runs", MAX_RUNS);
	series->kernel = text_at(series, document, "kernel");
	take_block_sampling(series, json_get(document, "blocks_sampled"), runs);
	take_words(series, &series->command, json_get(document, "command"));
	for_each_item(run, runs)
		if ((error = take_run(series, run)))
			return error;
	return series->arena.failed ? strerror(ENOMEM) : NULL;
}

/* @text must end in a NUL. */
static const char *parse(struct series *series, const char *text, size_t length)
{
	size_t start = after_prefix(text, UTF8_BOM) ? strlen(UTF8_BOM) : 0;
	json_object *document;
	const char *error;
	char problem[256];

	if (strlen(text) != length)
		return "it is not UTF-8 text; if it is UTF-16, save it as UTF-8";
	if (start + strspn(text + start, " \t\r\n") == length)
		return "it is empty";
	if (json_parse(text + start, length - start, &document, problem, sizeof(problem)))
		return arena_strdup(&series->arena, problem);
	error = take_document(series, document);
	json_c.json_object_put(document);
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
	text = need_memory(calloc(1, MAX_BYTES + 1));
	length = fread(text, 1, MAX_BYTES + 1, file);
	if (ferror(file))
		error = strerror(errno);
	else if (length > MAX_BYTES)
		error = series_printf(series, "it is larger than %d MiB", MAX_MIB);
	else
		error = parse(series, text, length);
	free(text);
	fclose(file);
	return error;
}

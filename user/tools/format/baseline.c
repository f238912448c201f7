// SPDX-License-Identifier: MIT
/* Reads what `gate --save` or --export-json wrote, and what a user may since have edited. */
#include <errno.h>
#include <math.h>

#include "base/clock.h"
#include "base/json_reader.h"
#include "format/result.h"

#define MAX_MIB	  16
#define MAX_BYTES ((size_t)MAX_MIB << 20)
/* json-c takes about 800 bytes for each object, and 100 for any other value. */
#define MAX_OBJECTS	 100000
#define MAX_VALUES	 1000000
#define MAX_SAVED_PHASES (4 * MAX_PHASES)
#define MAX_ENGINES	 64
#define MAX_CARDS	 64
#define UTF8_BOM	 "\xef\xbb\xbf"

#define QUOTED(text)	#text
#define TEXT_OF(number) QUOTED(number)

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

		if (card.id && run->cards.count < MAX_CARDS)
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

static void take_shares(struct series *series, share_list *shares, json_object *object)
{
	double value;

	json_for_each(entry, object)
		if (shares->count < MAX_ENGINES && json_as_real(lh_entry_v(entry), &value))
			series_add_share(series, shares, lh_entry_k(entry), value);
}

static void take_processes_and_kernels(struct series *series, struct run *run, json_object *object)
{
	json_object *item;

	for_each_item(item, json_get(object, "processes")) {
		struct run_process *process = vec_add(&run->processes);

		copy_text(process->name, sizeof(process->name),
			  json_as_text(json_get(item, "name")) ?: "unknown");
		process->device = text_at(series, item, "device");
		process->user = text_at(series, item, "user");
		process->uid = number_at(item, "uid", NAN);
		process->gpu_time_ns = number_at(item, "gpu_time_ns", 0);
		json_as_u64(json_get(item, "pid"), &process->pid);
		process->jobs = number_at(item, "jobs", NAN);
		json_as_u64(json_get(item, "memory_peak_bytes"), &process->memory_peak_bytes);
	}
	for_each_item(item, json_get(object, "kernels")) {
		struct run_kernel *kernel = vec_add(&run->kernels);

		kernel->name = text_at(series, item, "name") ?: "unknown";
		kernel->gpu_time_ns = number_at(item, "gpu_time_ns", 0);
		json_as_u64(json_get(item, "jobs"), &kernel->jobs);
	}
	take_shares(series, &run->names_ns, json_get(object, "process_names_ns"));
}

/* Of a run or of a phase, in the latest run of @series. */
static const char *take_figures(struct series *series, struct run *run, json_object *object)
{
	size_t number = series->runs.count;
	json_object *item;

	for (enum quantity quantity = 0; quantity < QUANTITY_COUNT; quantity++) {
		const char *key = quantities[quantity].key;
		double figure = number_at(object, key, NAN);

		run->figures[quantity].detail =
			text_at(series, json_get(json_get(object, "unavailable"), key), "detail");
		if (!json_get(object, key))
			continue;
		if (isnan(figure) || (figure < 0 && quantity != TEMPERATURE_PEAK))
			return series_printf(series, "%s of run %zu must be a number from 0 up",
					     key, number);
		run->figures[quantity] = figure_of(figure);
		for_each_item(item, json_get(object, "sampled"))
			run->figures[quantity].sampled |= streq(json_as_text(item) ?: "", key);
	}
	take_shares(series, &run->engines_ns, json_get(object, "engines_ns"));
	return NULL;
}

static const char *take_phases(struct series *series, struct run *run, json_object *list,
			       bool skipped)
{
	json_object *item;

	if (json_array_length(list) > MAX_SAVED_PHASES)
		return series_printf(series, "run %zu has over %d phases", series->runs.count,
				     MAX_SAVED_PHASES);
	for_each_item(item, list) {
		const char *name = text_at(series, item, "name"), *error;
		struct run *phase;

		if (!name)
			return series_printf(series, "a phase of run %zu has no name",
					     series->runs.count);
		phase = vec_add(&run->phases);
		phase->phase = name;
		phase->skipped = skipped;
		error = take_figures(series, phase, item);
		if (error)
			return error;
	}
	return NULL;
}

static const char *take_run(struct series *series, json_object *object)
{
	struct run *run = vec_add(&series->runs);
	const char *error;

	if (!json_c.json_object_is_type(object, json_type_object))
		return series_printf(series, "run %zu is not an object", series->runs.count);
	error = take_figures(series, run, object);
	error = error ?: take_phases(series, run, json_get(object, "phases"), false);
	error = error ?: take_phases(series, run, json_get(object, "skipped_phases"), true);
	if (error)
		return error;
	run->status = fmin(fabs(number_at(object, "exit_status", 0)), INT16_MAX);
	json_as_u64(json_get(object, "lost_events"), &run->lost_events);
	run->uncounted = text_at(series, object, "incomplete");
	take_processes_and_kernels(series, run, object);
	run->traced = json_c.json_object_get_boolean(json_get(object, "traced"));
	run->has_unread_process =
		json_c.json_object_get_boolean(json_get(object, "unread_process"));
	for (enum run_accuracy known = 0; known < RUN_ACCURACIES; known++)
		if (streq(json_as_text(json_get(object, "busy_accuracy")) ?: "",
			  run_accuracy_names[known]))
			run->accuracy = known;
	take_cards(series, run, json_get(object, "devices"));
	take_words(series, &run->throttling, json_get(object, "throttling"));
	run->throttling.count = min_u64(run->throttling.count, MAX_THROTTLING);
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

/* Returns NULL and sets @verdict to VERDICT_NONE, unless the measurement failed. */
static const char *why_failed(struct series *series, enum verdict *verdict)
{
	for (size_t i = 0; i < series->runs.count; i++) {
		const struct run *run = &series->runs.items[i];
		const char *why = run_why_incomplete(&series->arena, series, run);

		*verdict = run->status ? VERDICT_COMMAND_FAILED : VERDICT_CANNOT_MEASURE;
		if (run->status)
			return series_printf(series, "the command failed in run %zu", i + 1);
		if (why)
			return series_printf(series, "run %zu was not counted in full: %s", i + 1,
					     why);
	}
	*verdict = VERDICT_NONE;
	return NULL;
}

/* As decimal_time() writes it. 0 for anything else. */
static uint64_t time_in(const char *text)
{
	struct tm time = { 0 };

	if (!text || !strptime(text, "%Y-%m-%dT%H:%M:%S", &time) || time.tm_year < 70)
		return 0;
	return timegm(&time) * NS_PER_SEC;
}

static const char *take_document(struct series *series, json_object *document,
				 enum verdict *verdict)
{
	const char *stated = text_at(series, document, "verdict") ?: "";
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
	series->kernel = text_at(series, document, "kernel");
	series->time_ns = time_in(text_at(series, document, "time"));
	take_words(series, &series->command, json_get(document, "command"));
	for (enum verdict failure = VERDICT_CANNOT_MEASURE; failure < VERDICT_COUNT; failure++) {
		if (streq(stated, verdict_names[failure])) {
			*verdict = failure;
			return series_printf(series, "its verdict is %s", stated);
		}
	}
	if (json_array_length(json_get(document, "skip")) > MAX_PHASES)
		return series_printf(series, "it skips over %d phases", MAX_PHASES);
	if (!json_array_length(runs) || json_array_length(runs) > MAX_RUNS)
		return series_printf(series, "\"runs\" must be a list of 1 to %d runs", MAX_RUNS);
	take_block_sampling(series, json_get(document, "blocks_sampled"), runs);
	take_words(series, &series->skipped, json_get(document, "skip"));
	for_each_item(run, runs)
		if ((error = take_run(series, run)))
			return error;
	need_memory(!series->arena.failed);
	return why_failed(series, verdict);
}

/* A small file can hold so many values that json-c would take gigabytes for them. */
static const char *why_too_large(const char *text, size_t length)
{
	size_t objects = 0, values = 0;

	if (length > MAX_BYTES)
		return "it is larger than " TEXT_OF(MAX_MIB) " MiB";
	/* Strings are not skipped: json-c accepts comments, and a quote in one would mislead us. */
	for (size_t i = 0; i < length; i++) {
		objects += text[i] == '{' || text[i] == '[';
		values += text[i] == ',';
	}
	if (objects > MAX_OBJECTS)
		return "it has over " TEXT_OF(MAX_OBJECTS) " objects and lists";
	return values > MAX_VALUES ? "it has over " TEXT_OF(MAX_VALUES) " values" : NULL;
}

const char *baseline_why_too_large(const struct measure_result *result)
{
	const char *why;
	size_t length;
	char *text;
	FILE *out = need_memory(open_memstream(&text, &length));

	result_write_json(out, result);
	need_memory(!fclose(out));
	why = why_too_large(text, length);
	free(text);
	return why;
}

/* @text must end in a NUL. */
static const char *parse(struct series *series, const char *text, size_t length,
			 enum verdict *verdict)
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
	error = take_document(series, document, verdict);
	json_c.json_object_put(document);
	return error;
}

const char *result_read(const char *path, struct series *series, enum verdict *verdict)
{
	FILE *file = fopen(path, "re");
	const char *error;
	size_t length;
	char *text;

	*verdict = VERDICT_NONE;
	if (!file)
		return strerror(errno);
	text = need_memory(calloc(1, MAX_BYTES + 1));
	length = fread(text, 1, MAX_BYTES + 1, file);
	if (ferror(file))
		error = strerror(errno);
	else
		error = why_too_large(text, length) ?: parse(series, text, length, verdict);
	free(text);
	fclose(file);
	return error;
}

const char *baseline_read(const char *path, struct series *series)
{
	enum verdict verdict;

	return result_read(path, series, &verdict);
}

// SPDX-License-Identifier: MIT
#include <math.h>

#include "cmd/gate/gate.h"
#include "common/file.h"

#define DEFAULT_TOLERANCE_PERCENT 3
#define DEFAULT_COMPARED_RUNS	  10

#define HELP_BELOW_OPTIONS                                                                                                    \
	"Metrics: %s. METRIC@PHASE is the metric of one phase, and gpu_time.ENGINE is the time on one engine.\n\n"            \
	"Exit status: 0 pass, 1 fail, 2 usage or a bad baseline, 3 inconclusive, 4 cannot measure, 5 the command failed.\n\n" \
	"Examples:\n%s"

static const char *engine_named(const char *option, const char *name, size_t length)
{
	static const char *const engines[] = { "graphics", "compute", "copy", "decode",
					       "encode",   "video",   "other" };

	for (size_t i = 0; i < ARRAY_SIZE(engines); i++)
		if (strlen(engines[i]) == length && !strncasecmp(engines[i], name, length))
			return engines[i];
	cli_usage_error(
		"%s: there is no engine '%.*s'; the engines are graphics, compute, copy, decode, encode, video and other",
		option, (int)length, name);
}

/* Reads METRIC[.ENGINE][@PHASE] from the first @length bytes of @text. */
static enum quantity parse_metric(struct gate *gate, const char *option, const char *text,
				  size_t length, struct run_part *part)
{
	struct series *texts = &gate->measure.result.series;
	const char *metric = series_printf(texts, "%.*s", (int)length, text);
	const char *phase = strchrnul(metric, '@'), *engine = metric + strcspn(metric, ".@");
	int quantity = quantity_find(metric, engine - metric);

	if (quantity < 0)
		cli_usage_error("%s: there is no metric '%.*s'; the metrics are %s", option,
				(int)(engine - metric), metric, quantity_names().text);
	*part = (struct run_part){ 0 };
	if (engine != phase && quantity != GPU_TIME)
		cli_usage_error("%s %s: only gpu_time is measured for each engine", option, metric);
	if (engine != phase)
		part->engine = engine_named(option, engine + 1, phase - engine - 1);
	if (*phase && !phase[1])
		cli_usage_error("%s %s: after '@' must come the name of a phase", option, metric);
	if (*phase && quantity == CPU_TIME)
		cli_usage_error("%s %s: cpu_time is not measured for phases", option, metric);
	if (*phase)
		part->phase = name_as_saved(&texts->arena, phase + 1);
	return quantity;
}

static void add_budget(struct gate *gate, const char *option, enum check_kind kind,
		       const char *budget)
{
	/* The name of a phase may hold a '=' too. */
	const char *equals = strrchr(budget, '=') ?: strchr(budget, '\0');
	struct run_part part;
	enum quantity quantity = parse_metric(gate, option, budget, equals - budget, &part);
	double limit;

	if (!*equals || !quantity_parse(quantity, equals + 1, &limit))
		cli_usage_error("%s %s: after '%.*s=' must come %s", option, budget,
				(int)(equals - budget), budget, quantity_forms(quantity).text);
	if (quantities[quantity].unit == DRMSCOPE_UNIT_PERCENT && limit > 100)
		cli_usage_error("%s %s: %s is never above 100%%", option, budget,
				quantities[quantity].name);
	result_add_check(&gate->measure.result, quantity, &part, kind, limit);
}

static void add_max(void *gate, const char *budget)
{
	add_budget(gate, "--max", CHECK_MAX, budget);
}

static void add_min(void *gate, const char *budget)
{
	add_budget(gate, "--min", CHECK_MIN, budget);
}

static void add_compared(void *context, const char *list)
{
	struct gate *gate = context;

	do {
		const char *item = list + strspn(list, " ");
		struct compared_metric metric;
		size_t length;

		list = strchrnul(item, ',');
		for (length = list - item; length && item[length - 1] == ' ';)
			length--;
		metric.quantity = parse_metric(gate, "--compare", item, length, &metric.part);
		*vec_add(&gate->compared) = metric;
	} while (*list++);
}

static void set_tolerance(void *context, const char *text)
{
	struct gate *gate = context;
	struct measure_result *result = &gate->measure.result;
	const char *equals = strrchr(text, '='), *number = equals ? equals + 1 : text;
	double *percent = &result->tolerance_percent;

	if (equals) {
		struct tolerance *tolerance = vec_add(&result->tolerances);

		tolerance->quantity =
			parse_metric(gate, "--tolerance", text, equals - text, &tolerance->part);
		percent = &tolerance->percent;
	}
	if (!quantity_parse(BUSY, number, percent) && !quantity_parse(JOBS, number, percent))
		cli_usage_error(
			"--tolerance takes a percentage such as 3, 2.5%% or energy=10, not '%s'",
			text);
}

static void set_inconclusive(void *context, const char *text)
{
	struct measure_result *result = context;

	result->inconclusive_passes = streq(text, "pass");
	result->inconclusive_fails = streq(text, "fail");
	if (!result->inconclusive_passes && !result->inconclusive_fails)
		cli_usage_error("--inconclusive takes pass or fail, not '%s'", text);
}

/* Parses the options of @own, and those for judging and reporting. Returns the other arguments. */
static char **parse_options(struct gate *gate, struct cli_syntax own, const char *examples,
			    int argc, char **argv)
{
	struct measure_result *result = &gate->measure.result;
	const char **exports = gate->measure.export_paths;
	const struct cli_option options[] = {
		OPT_CALL(0, "max", "METRIC=VALUE", add_max, gate,
			 "Fail above this, such as gpu_time=250ms"),
		OPT_CALL(0, "min", "METRIC=VALUE", add_min, gate,
			 "Fail below this, such as busy=80%"),
		OPT_TABLE(own.options),
		OPT_HEADING("Baselines:"),
		OPT_CALL(0, "compare", "METRIC,...", add_compared, gate,
			 "What to compare (gpu_time)"),
		OPT_CALL(0, "tolerance", "[METRIC=]PERCENT", set_tolerance, gate,
			 "The regression that still passes (3); repeatable"),
		OPT_CALL(0, "inconclusive", "pass|fail", set_inconclusive, result,
			 "Exit with 0 or 1, not 3, when the runs cannot tell"),
		OPT_FLAG(0, "allow-other-card", &gate->allow_other_card,
			 "Accept a baseline from another card"),
		OPT_HEADING("Reports:"),
		OPT_TEXT(0, "export-junit", "FILE", &exports[FORMAT_JUNIT], "Write JUnit XML"),
		OPT_TEXT(0, "export-markdown", "FILE", &exports[FORMAT_MARKDOWN], "Write Markdown"),
		OPT_TEXT(0, "export-bencher", "FILE", &exports[FORMAT_BENCHER],
			 "Write the Bencher Metric Format"),
		OPT_TEXT(0, "export-github", "FILE", &exports[FORMAT_GITHUB],
			 "Write the input of github-action-benchmark"),
		OPT_END
	};
	char doc[2048];

	result->tolerance_percent = DEFAULT_TOLERANCE_PERCENT;
	own.options = options;
	snprintf(doc, sizeof(doc), "%s\v" HELP_BELOW_OPTIONS, own.doc, quantity_names().text,
		 examples);
	own.doc = doc;
	if (!own.takes_command)
		return options_parse(&own, argc, argv);
	measure_parse(&gate->measure, &own, argc, argv);
	return NULL;
}

/* The comparisons come after the budgets, each once. */
static void add_comparisons(struct gate *gate)
{
	struct measure_result *result = &gate->measure.result;
	word_list added = { 0 };

	if (!gate->compared.count)
		vec_add(&gate->compared)->quantity = GPU_TIME;
	vec_for_each(metric, &gate->compared) {
		const char *name = result_add_check(result, metric->quantity, &metric->part,
						    CHECK_BASELINE, NAN)
					   ->metric;

		if (words_have(&added, name))
			result->checks.count--;
		*vec_add(&added) = name;
	}
	vec_free(&added);
}

/* The first time, there is no baseline yet to compare with. */
static bool creates_baseline(const struct gate *gate)
{
	return gate->baseline_path && gate->save_path &&
	       output_file_is_same(gate->baseline_path, gate->save_path) &&
	       access(gate->baseline_path, F_OK) && errno == ENOENT;
}

static void complete_checks(struct gate *gate)
{
	struct measure_result *result = &gate->measure.result;
	bool compares = gate->baseline_path || gate->baseline_command;

	if (gate->baseline_path && gate->baseline_command)
		cli_usage_error("choose one of --baseline and --baseline-command");
	if (gate->compared.count && !compares)
		cli_usage_error("--compare needs --baseline or --baseline-command");
	if (result->accepts && !gate->save_path)
		gate->save_path = gate->baseline_path;
	if (result->accepts && !gate->save_path)
		cli_usage_error("--accept needs --baseline or --save");
	if (!gate->measure.runs)
		gate->measure.runs = compares || gate->save_path ? DEFAULT_COMPARED_RUNS : 1;
	if (compares)
		add_comparisons(gate);
	if (creates_baseline(gate)) {
		result_note(result, "%s does not exist yet, so nothing is compared",
			    gate->baseline_path);
		gate->baseline_path = NULL;
	}
	vec_for_each(check, &result->checks) {
		if (check->kind == CHECK_BASELINE && !gate->baseline_path &&
		    !gate->baseline_command)
			check->kind = CHECK_NONE;
		if (check->part.phase && words_have(&result->series.skipped, check->part.phase))
			cli_usage_error("%s: that phase is skipped", check->metric);
	}
	if (result->checks.count)
		return;
	if (!gate->save_path)
		cli_usage_error(
			"there is nothing to check: give --max, --min, --baseline, --baseline-command or --save");
	result_add_check(result, GPU_TIME, NULL, CHECK_NONE, NAN);
}

static void load_baseline(struct gate *gate)
{
	const char *error = baseline_read(gate->baseline_path, &gate->measure.result.baseline);

	if (error)
		cli_usage_error("baseline %s: %s", gate->baseline_path, error);
}

static void check_runs(const struct gate *gate)
{
	size_t stored = gate->measure.result.baseline.runs.count, least = fewest_runs(stored);

	if (gate->baseline_path && gate->measure.runs < least)
		cli_usage_error(
			"too few runs to decide: against the baseline's %zu it takes --runs %zu or more",
			stored, least);
	if ((gate->baseline_command || gate->save_path) && gate->measure.runs < fewest_runs(0))
		cli_usage_error("too few runs to decide: a comparison takes --runs %zu or more",
				fewest_runs(0));
}

/* A report is written whatever the verdict, so it must not overwrite a baseline. */
static void check_files(const struct gate *gate, const char *new_path)
{
	const char *const baselines[] = { gate->baseline_path, gate->save_path, new_path };

	if (!output_file_can_write(gate->save_path) || !measure_can_export(&gate->measure))
		exit(EXIT_USAGE);
	for (int format = 0; format < FORMAT_COUNT; format++) {
		const char *path = gate->measure.export_paths[format];

		for (size_t i = 0; path && i < ARRAY_SIZE(baselines); i++)
			if (baselines[i] && output_file_is_same(path, baselines[i]))
				cli_usage_error("a report would overwrite the %s %s",
						baselines[i] == new_path ? "result" : "baseline",
						path);
	}
}

/* Sampling raises the card's power. A saved baseline may later serve to compare energy. */
static void choose_block_sampling(struct gate *gate)
{
	struct drmscope_options *library = &gate->measure.cli.options;
	bool power_matters = gate->save_path;

	vec_for_each(check, &gate->measure.result.checks)
		power_matters |= (quantities[check->quantity].flags & FOLLOWS_POWER) != 0;
	if (power_matters && !library->block_rate_hz)
		library->flags |= DRMSCOPE_NO_BLOCKS;
}

/* A CUDA kernel belongs to the phase in which it was launched, and any baseline may have phases. */
static void choose_queue_times(struct gate *gate)
{
	bool needed = gate->save_path || gate->baseline_path || gate->baseline_command;

	vec_for_each(check, &gate->measure.result.checks)
		needed |= (quantities[check->quantity].flags & NEEDS_QUEUE_TIMES) != 0;
	gate->measure.session.options.queue_times |= needed;
}

void gate_init(struct gate *gate, int argc, char **argv)
{
	const struct cli_option options[] = {
		OPT_HEADING("Baselines:"),
		OPT_TEXT(0, "save", "FILE", &gate->save_path,
			 "If the gate passes, store the runs as a baseline"),
		OPT_TEXT(0, "baseline", "FILE", &gate->baseline_path,
			 "Compare with a stored baseline"),
		OPT_TEXT(0, "baseline-command", "CMD", &gate->baseline_command,
			 "Compare with this shell command, running the two in turns"),
		OPT_FLAG(0, "accept", &gate->measure.result.accepts,
			 "Let a regression pass, and save the runs as the new baseline"),
		OPT_END
	};
	const struct cli_syntax syntax = {
		.doc = "Pass or fail a command on its GPU cost.",
		.options = options,
		.takes_command = true,
	};

	*gate = (struct gate){ 0 };
	parse_options(gate, syntax,
		      "  drmscope gate --max gpu_time=250ms -- ./benchmark\n"
		      "  drmscope gate --save main.json -- ./benchmark\n"
		      "  drmscope gate --baseline main.json --skip warmup -- ./benchmark",
		      argc, argv);
	complete_checks(gate);
	vec_free(&gate->compared);
	if (gate->baseline_path) {
		load_baseline(gate);
		gate_match_baseline(gate);
	}
	choose_block_sampling(gate);
	choose_queue_times(gate);
	check_runs(gate);
	check_files(gate, NULL);
}

const char *gate_init_compare(struct gate *gate, int argc, char **argv)
{
	const char **exports = gate->measure.export_paths;
	const struct cli_option options[] = {
		OPT_CALL(0, "skip", "PHASE", measure_skip, &gate->measure.result.series,
			 "Leave this phase out of both; repeatable"),
		OPT_HEADING("Reports:"),
		OPT_TEXT(0, "export-json", "FILE", &exports[FORMAT_JSON],
			 "Write the result as JSON"),
		OPT_TEXT(0, "export-html", "FILE", &exports[FORMAT_HTML],
			 "Write a web page with charts"),
		OPT_END
	};
	const struct cli_syntax syntax = {
		.usage = "OLD NEW",
		.doc = "Compare two saved results of run or gate, and say what grew. It needs no GPU.",
		.options = options,
		.max_arguments = 2,
	};
	char **paths;

	*gate = (struct gate){ 0 };
	paths = parse_options(gate, syntax,
			      "  drmscope compare main.json branch.json\n"
			      "  drmscope compare --compare gpu_time,energy main.json branch.json",
			      argc, argv);
	if (!paths[0] || !paths[1])
		cli_usage_error("compare needs two files: drmscope compare OLD NEW");
	gate->baseline_path = paths[0];
	add_comparisons(gate);
	vec_free(&gate->compared);
	load_baseline(gate);
	check_files(gate, paths[1]);
	return paths[1];
}

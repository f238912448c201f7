// SPDX-License-Identifier: MIT
#include "cmd/gate_options.h"

#include <math.h>

#include "common/file.h"

#define DEFAULT_TOLERANCE_PERCENT 3
#define DEFAULT_COMPARED_RUNS	  10

static enum quantity quantity_named(const char *option, const char *name, size_t length)
{
	int quantity = quantity_find(name, length);

	if (quantity < 0)
		cli_usage_error("%s: there is no metric '%.*s'; the metrics are %s", option,
				(int)length, name, quantity_names().text);
	return quantity;
}

static void add_budget(struct gate *gate, const char *option, enum check_kind kind,
		       const char *budget)
{
	size_t length = strcspn(budget, "=");
	enum quantity quantity = quantity_named(option, budget, length);
	double limit;

	if (!budget[length] || !quantity_parse(quantity, budget + length + 1, &limit))
		cli_usage_error("%s %s: after '%s=' must come %s", option, budget,
				quantities[quantity].name, quantity_forms(quantity).text);
	result_add_check(&gate->measure.result, quantity, kind, limit);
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
		size_t length = strcspn(list, ",");

		gate->compared |= 1U << quantity_named("--compare", list, length);
		list += length;
	} while (*list++);
}

static void set_tolerance(void *percent, const char *text)
{
	if (!quantity_parse(BUSY, text, percent) && !quantity_parse(JOBS, text, percent))
		cli_usage_error("--tolerance takes a percentage such as 3 or 2.5%%, not '%s'",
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

static void parse_options(struct gate *gate, int argc, char **argv)
{
	struct measure_result *result = &gate->measure.result;
	const char **exports = gate->measure.export_paths;
	const struct cli_option options[] = {
		OPT_CALL(0, "max", "METRIC=VALUE", add_max, gate,
			 "Fail above this, such as gpu_time=250ms"),
		OPT_CALL(0, "min", "METRIC=VALUE", add_min, gate,
			 "Fail below this, such as busy=80%"),
		OPT_NUMBER(0, "runs", "N", &gate->runs, 1, MAX_RUNS,
			   "Measure N runs (1; 10 to save or compare)"),
		OPT_NUMBER(0, "warmup", "N", &gate->warmup, 0, MAX_RUNS,
			   "Run N times before measuring"),
		OPT_HEADING("Baselines:"),
		OPT_TEXT(0, "save", "FILE", &gate->save_path,
			 "If the gate passes, store the runs as a baseline"),
		OPT_TEXT(0, "baseline", "FILE", &gate->baseline_path,
			 "Compare with a stored baseline"),
		OPT_TEXT(0, "baseline-command", "CMD", &gate->baseline_command,
			 "Compare with this shell command, running the two in turns"),
		OPT_CALL(0, "compare", "METRIC,...", add_compared, gate,
			 "What to compare (gpu_time)"),
		OPT_CALL(0, "tolerance", "PERCENT", set_tolerance, &result->tolerance_percent,
			 "The regression that still passes (3)"),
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
	char doc[1024];
	const struct cli_syntax syntax = {
		.doc = doc,
		.options = options,
	};

	snprintf(doc, sizeof(doc),
		 "Pass or fail a command on its GPU cost.\v"
		 "Metrics: %s.\n\n"
		 "Exit status: 0 pass, 1 fail, 2 usage or a bad baseline, 3 inconclusive, "
		 "4 cannot measure, 5 the command failed.\n\n"
		 "Examples:\n"
		 "  drmscope gate --max gpu_time=250ms -- ./benchmark\n"
		 "  drmscope gate --save main.json -- ./benchmark\n"
		 "  drmscope gate --baseline main.json -- ./benchmark",
		 quantity_names().text);
	measure_parse(&gate->measure, &syntax, argc, argv);
}

static void complete_checks(struct gate *gate)
{
	bool compares = gate->baseline_path || gate->baseline_command;

	if (gate->baseline_path && gate->baseline_command)
		cli_usage_error("choose one of --baseline and --baseline-command");
	if (gate->compared && !compares)
		cli_usage_error("--compare needs --baseline or --baseline-command");
	if (compares && !gate->compared)
		gate->compared = 1U << GPU_TIME;
	for (enum quantity quantity = 0; quantity < GATED_QUANTITIES; quantity++)
		if (gate->compared & 1U << quantity)
			result_add_check(&gate->measure.result, quantity, CHECK_BASELINE, NAN);
	if (!gate->runs)
		gate->runs = compares || gate->save_path ? DEFAULT_COMPARED_RUNS : 1;
	if (gate->measure.result.checks.count)
		return;
	if (!gate->save_path)
		cli_usage_error(
			"there is nothing to check: give --max, --min, --baseline, --baseline-command or --save");
	result_add_check(&gate->measure.result, GPU_TIME, CHECK_NONE, NAN);
}

static void note_other_command(struct measure_result *result)
{
	const char *old = series_join(&result->series, &result->baseline.command, " ");

	if (*old && !streq(old, series_join(&result->series, &result->series.command, " ")))
		result_note(result, "the baseline's command was '%s'", old);
}

static void load_baseline(struct gate *gate)
{
	struct series *baseline = &gate->measure.result.baseline;
	const char *path = gate->baseline_path, *error = baseline_read(path, baseline);
	struct sample sample;

	if (error)
		cli_usage_error("baseline %s: %s", path, error);
	if ((baseline->scope == SCOPE_DEVICE) !=
	    (gate->measure.result.series.scope == SCOPE_DEVICE))
		cli_usage_error("baseline %s: it was measured with --scope %s", path,
				scope_names[baseline->scope]);
	vec_for_each(check, &gate->measure.result.checks) {
		series_sample(baseline, check->quantity, &sample);
		if (check->kind == CHECK_BASELINE && sample.why_absent)
			cli_usage_error("baseline %s: not all of its runs have %s", path,
					quantities[check->quantity].key);
	}
}

static void check_runs(const struct gate *gate)
{
	size_t stored = gate->measure.result.baseline.runs.count, least = fewest_runs(stored);

	if (gate->baseline_path && gate->runs < least)
		cli_usage_error(
			"too few runs to decide: against the baseline's %zu it takes --runs %zu or more",
			stored, least);
	if ((gate->baseline_command || gate->save_path) && gate->runs < fewest_runs(0))
		cli_usage_error("too few runs to decide: a comparison takes --runs %zu or more",
				fewest_runs(0));
}

/* A report is written whatever the verdict, so it must not overwrite a baseline. */
static void check_files(const struct gate *gate)
{
	const char *const baselines[] = { gate->baseline_path, gate->save_path };

	if (!output_file_can_write(gate->save_path) || !measure_can_export(&gate->measure))
		exit(EXIT_USAGE);
	for (int format = 0; format < FORMAT_COUNT; format++) {
		const char *path = gate->measure.export_paths[format];

		for (size_t i = 0; path && i < ARRAY_SIZE(baselines); i++)
			if (baselines[i] && output_file_is_same(path, baselines[i]))
				cli_usage_error("a report would overwrite the baseline %s", path);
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

static void choose_queue_times(struct gate *gate)
{
	vec_for_each(check, &gate->measure.result.checks)
		if (quantities[check->quantity].flags & NEEDS_QUEUE_TIMES)
			gate->measure.session.options.queue_times = true;
}

void gate_init(struct gate *gate, int argc, char **argv)
{
	*gate = (struct gate){ .measure.result.tolerance_percent = DEFAULT_TOLERANCE_PERCENT };
	parse_options(gate, argc, argv);
	complete_checks(gate);
	choose_block_sampling(gate);
	choose_queue_times(gate);
	if (gate->baseline_path) {
		load_baseline(gate);
		note_other_command(&gate->measure.result);
	}
	check_runs(gate);
	check_files(gate);
}

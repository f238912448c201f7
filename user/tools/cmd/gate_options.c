// SPDX-License-Identifier: MIT
#include "cmd/gate_options.h"

#include <math.h>

#include "common/file.h"

#define DEFAULT_TOLERANCE_PERCENT 3
#define DEFAULT_COMPARED_RUNS	  10

enum {
	OPTION_MAX = 0x100,
	OPTION_MIN,
	OPTION_RUNS,
	OPTION_WARMUP,
	OPTION_SAVE,
	OPTION_BASELINE,
	OPTION_BASELINE_COMMAND,
	OPTION_COMPARE,
	OPTION_TOLERANCE,
	OPTION_INCONCLUSIVE,
	OPTION_ALLOW_OTHER_CARD,
	OPTION_EXPORT, /* and one more for each format */
};

static const struct argp_option options[] = {
	{ "max", OPTION_MAX, "METRIC=VALUE", 0, "Fail above this, such as gpu_time=250ms", 0 },
	{ "min", OPTION_MIN, "METRIC=VALUE", 0, "Fail below this, such as busy=80%", 0 },
	{ "runs", OPTION_RUNS, "N", 0, "Measure N runs (1; 10 to save or compare)", 0 },
	{ "warmup", OPTION_WARMUP, "N", 0, "Run N times before measuring", 0 },
	{ "save", OPTION_SAVE, "FILE", 0, "If the gate passes, store the runs as a baseline", 0 },
	{ "baseline", OPTION_BASELINE, "FILE", 0, "Compare with a stored baseline", 0 },
	{ "baseline-command", OPTION_BASELINE_COMMAND, "CMD", 0,
	  "Compare with this shell command, running the two in turns", 0 },
	{ "compare", OPTION_COMPARE, "METRIC,...", 0, "What to compare (gpu_time)", 0 },
	{ "tolerance", OPTION_TOLERANCE, "PERCENT", 0, "The regression that still passes (3)", 0 },
	{ "inconclusive", OPTION_INCONCLUSIVE, "pass|fail", 0,
	  "Exit with 0 or 1, not 3, when the runs cannot tell", 0 },
	{ "allow-other-card", OPTION_ALLOW_OTHER_CARD, NULL, 0,
	  "Accept a baseline from another card", 0 },
	{ "export-junit", OPTION_EXPORT + FORMAT_JUNIT, "FILE", 0, "Write JUnit XML", 0 },
	{ "export-markdown", OPTION_EXPORT + FORMAT_MARKDOWN, "FILE", 0, "Write Markdown", 0 },
	{ "export-bencher", OPTION_EXPORT + FORMAT_BENCHER, "FILE", 0,
	  "Write the Bencher Metric Format", 0 },
	{ "export-github", OPTION_EXPORT + FORMAT_GITHUB, "FILE", 0,
	  "Write the input of github-action-benchmark", 0 },
	{ 0 },
};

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

static void add_compared(struct gate *gate, const char *list)
{
	do {
		size_t length = strcspn(list, ",");

		gate->compared |= 1U << quantity_named("--compare", list, length);
		list += length;
	} while (*list++);
}

static double parse_tolerance(const char *text)
{
	double percent;

	if (!quantity_parse(BUSY, text, &percent) && !quantity_parse(JOBS, text, &percent))
		cli_usage_error("--tolerance takes a percentage such as 3 or 2.5%%, not '%s'",
				text);
	return percent;
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct gate *gate = state->input;
	struct measure_result *result = &gate->measure.result;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &gate->measure;
		result->tolerance_percent = DEFAULT_TOLERANCE_PERCENT;
		return 0;
	case OPTION_MAX:
		add_budget(gate, "--max", CHECK_MAX, argument);
		return 0;
	case OPTION_MIN:
		add_budget(gate, "--min", CHECK_MIN, argument);
		return 0;
	case OPTION_RUNS:
		gate->runs = cli_number("--runs", argument, 1, MAX_RUNS);
		return 0;
	case OPTION_WARMUP:
		gate->warmup = cli_number("--warmup", argument, 0, MAX_RUNS);
		return 0;
	case OPTION_SAVE:
		gate->save_path = argument;
		return 0;
	case OPTION_BASELINE:
		gate->baseline_path = argument;
		return 0;
	case OPTION_BASELINE_COMMAND:
		gate->baseline_command = argument;
		return 0;
	case OPTION_COMPARE:
		add_compared(gate, argument);
		return 0;
	case OPTION_TOLERANCE:
		result->tolerance_percent = parse_tolerance(argument);
		return 0;
	case OPTION_INCONCLUSIVE:
		result->inconclusive_passes = streq(argument, "pass");
		result->inconclusive_fails = streq(argument, "fail");
		if (!result->inconclusive_passes && !result->inconclusive_fails)
			cli_usage_error("--inconclusive takes pass or fail, not '%s'", argument);
		return 0;
	case OPTION_ALLOW_OTHER_CARD:
		gate->allow_other_card = true;
		return 0;
	default:
		if (key < OPTION_EXPORT || key >= OPTION_EXPORT + FORMAT_COUNT)
			return ARGP_ERR_UNKNOWN;
		gate->measure.export_paths[key - OPTION_EXPORT] = argument;
		return 0;
	}
}

static const struct argp argp = {
	.options = options,
	.parser = parse_option,
	.doc = "Pass or fail a command on its GPU cost.\v"
	       "Exit status: 0 pass, 1 fail, 2 usage or a bad baseline, 3 inconclusive, "
	       "4 cannot measure, 5 the command failed.",
	.children = (const struct argp_child[]){ { .argp = &measure_argp }, { 0 } },
};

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

void gate_init(struct gate *gate, int argc, char **argv)
{
	*gate = (struct gate){ 0 };
	measure_init(&gate->measure, &argp, argc, argv, gate);
	complete_checks(gate);
	choose_block_sampling(gate);
	if (gate->baseline_path) {
		load_baseline(gate);
		note_other_command(&gate->measure.result);
	}
	check_runs(gate);
	check_files(gate);
}

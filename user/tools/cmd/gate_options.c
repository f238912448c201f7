// SPDX-License-Identifier: MIT
#include "cmd/gate_options.h"

#include <math.h>

#include "format/baseline.h"
#include "format/export.h"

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
	{ "export-junit", OPTION_EXPORT + REPORT_JUNIT, "FILE", 0, "Write JUnit XML", 0 },
	{ "export-markdown", OPTION_EXPORT + REPORT_MARKDOWN, "FILE", 0, "Write Markdown", 0 },
	{ "export-bencher", OPTION_EXPORT + REPORT_BENCHER, "FILE", 0,
	  "Write the Bencher Metric Format", 0 },
	{ "export-github", OPTION_EXPORT + REPORT_GITHUB, "FILE", 0,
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

static void add_check(struct gate *gate, enum quantity quantity, enum check_kind kind, double limit)
{
	if (!result_add_check(&gate->measuring.result, quantity, kind, limit))
		cli_usage_error("%s", strerror(ENOMEM));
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
	add_check(gate, quantity, kind, limit);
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
	struct measure_result *result = &gate->measuring.result;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &gate->measuring;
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
		if (key < OPTION_EXPORT || key >= OPTION_EXPORT + REPORT_COUNT)
			return ARGP_ERR_UNKNOWN;
		gate->report_paths[key - OPTION_EXPORT] = argument;
		return 0;
	}
}

static const struct argp argp = {
	.options = options,
	.parser = parse_option,
	.doc = "Pass or fail a command on its GPU cost.\v"
	       "Exit status: 0 pass, 1 fail, 2 usage or a bad baseline, 3 inconclusive, "
	       "4 cannot measure, 5 the command failed.",
	.children = (const struct argp_child[]){ { .argp = &measuring_argp }, { 0 } },
};

static void settle_checks(struct gate *gate)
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
			add_check(gate, quantity, CHECK_BASELINE, NAN);
	if (!gate->runs)
		gate->runs = compares || gate->save_path ? DEFAULT_COMPARED_RUNS : 1;
	if (gate->measuring.result.checks.count)
		return;
	if (!gate->save_path)
		cli_usage_error(
			"there is nothing to check: give --max, --min, --baseline, --baseline-command or --save");
	add_check(gate, GPU_TIME, CHECK_NONE, NAN);
}

static void note_other_command(struct measure_result *result)
{
	const char *old = series_join(&result->series, &result->baseline.command, " ");

	if (*old && !streq(old, series_join(&result->series, &result->series.command, " ")))
		result_note(result, "the baseline's command was '%s'", old);
}

static void load_baseline(struct gate *gate)
{
	struct series *baseline = &gate->measuring.result.baseline;
	const char *path = gate->baseline_path, *fault = baseline_read(path, baseline);
	double values[MAX_RUNS];

	if (fault)
		cli_usage_error("baseline %s: %s", path, fault);
	if ((baseline->scope == SCOPE_DEVICE) != (gate->measuring.scope == SCOPE_DEVICE))
		cli_usage_error("baseline %s: it was measured with --scope %s", path,
				scope_names[baseline->scope]);
	for (enum quantity quantity = 0; quantity < GATED_QUANTITIES; quantity++)
		if (gate->compared & 1U << quantity && series_values(baseline, quantity, values))
			cli_usage_error("baseline %s: not all of its runs have %s", path,
					quantities[quantity].key);
}

static void check_runs(const struct gate *gate)
{
	size_t stored = gate->measuring.result.baseline.runs.count, least = fewest_runs(stored);

	if (gate->baseline_path && gate->runs < least)
		cli_usage_error(
			"too few runs to decide: against the baseline's %zu it takes --runs %zu or more",
			stored, least);
	if ((gate->baseline_command || gate->save_path) && gate->runs < fewest_runs(0))
		cli_usage_error("too few runs to decide: a comparison takes --runs %zu or more",
				fewest_runs(0));
}

static void check_writable(const char *path)
{
	int err = path ? output_file_check(path) : 0;

	if (err)
		cli_usage_error("cannot write %s: %s", path, strerror(-err));
}

/* A report is written whatever the verdict, so it must not land on a baseline. */
static void check_files(const struct gate *gate)
{
	const char *const baselines[] = { gate->baseline_path, gate->save_path };

	check_writable(gate->save_path);
	for (int format = 0; format < REPORT_COUNT; format++) {
		const char *path = gate->report_paths[format];

		check_writable(path);
		for (size_t i = 0; path && i < ARRAY_SIZE(baselines); i++)
			if (baselines[i] && output_file_is_same(path, baselines[i]))
				cli_usage_error("a report would overwrite the baseline %s", path);
	}
}

void gate_parse(struct gate *gate, int argc, char **argv)
{
	gate->measuring.result.tolerance_percent = DEFAULT_TOLERANCE_PERCENT;
	measuring_parse(&argp, argc, argv, gate, &gate->measuring);
	gate->report_paths[REPORT_JSON] = gate->measuring.json_path;
	gate->report_paths[REPORT_HTML] = gate->measuring.html_path;
	settle_checks(gate);
	if (gate->baseline_path) {
		load_baseline(gate);
		note_other_command(&gate->measuring.result);
	}
	check_runs(gate);
	check_files(gate);
}

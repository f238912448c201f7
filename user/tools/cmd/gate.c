// SPDX-License-Identifier: MIT
#include "cmd/gate_options.h"
#include "format/export.h"
#include "format/html.h"

/* A baseline is committed, and a test suite may have thousands of processes. */
#define KEPT_PROCESSES 10

static const result_writer writers[REPORT_COUNT] = {
	[REPORT_JSON] = result_write_json,	   [REPORT_JUNIT] = result_write_junit,
	[REPORT_MARKDOWN] = result_write_markdown, [REPORT_BENCHER] = result_write_bencher,
	[REPORT_GITHUB] = result_write_github,	   [REPORT_HTML] = result_write_html,
};

/* One of the two things that are compared. */
struct side {
	const char *name;
	char *const *argv;
	struct series *series;
	enum run_role role;
};

static const char *failure_of(struct gate *gate, const struct side *side,
			      const struct exit_info *ending)
{
	int interrupted = gate->measuring.meter.launcher.interrupted;
	struct series *texts = &gate->measuring.result.series;

	if (ending->timed_out)
		return series_printf(texts, "the %s outlived --timeout", side->name);
	if (interrupted)
		return series_printf(texts, "the gate was interrupted by signal %d", interrupted);
	if (ending->status > STATUS_SIGNAL)
		return series_printf(texts, "the %s ended with status %d, as after signal %d",
				     side->name, ending->status, ending->status - STATUS_SIGNAL);
	if (ending->status)
		return series_printf(texts, "the %s ended with status %d", side->name,
				     ending->status);
	return NULL;
}

/* Runs one side once. False if the result has its verdict because of that. */
static bool run_once(struct gate *gate, const struct side *side, enum run_role role, size_t round)
{
	struct measuring *measuring = &gate->measuring;
	struct measure_result *result = &measuring->result;
	struct exit_info ending = { 0 };
	off_t input_at = lseek(STDIN_FILENO, 0, SEEK_CUR);
	const char *error, *failure;

	launcher_forward_signals(&measuring->meter.launcher, NULL);
	if (!measuring->meter.launcher.interrupted)
		meter_run(&measuring->meter, side->argv, side->series, &ending);
	timeline_end_run(&measuring->timeline, role, round + 1);
	/* Each run gets the same input, if that is a file. */
	if (input_at >= 0)
		lseek(STDIN_FILENO, input_at, SEEK_SET);
	error = measuring_explain(measuring, side->argv[0], &ending);
	failure = ending.exec_error ? error : failure_of(gate, side, &ending);
	if (failure && !ending.setup_error)
		result_abort(result, VERDICT_COMMAND_FAILED, failure);
	else if (error)
		result_abort(result, VERDICT_CANNOT_MEASURE, error);
	return !result->verdict;
}

static bool warm_up(struct gate *gate, const struct side *side, size_t round)
{
	struct series *series = side->series;

	if (!run_once(gate, side, ROLE_WARMUP, round))
		return false;
	run_free(&series->runs.items[--series->runs.count]);
	series_clear_job_times(series);
	cli_say("%s, warm-up %zu of %zu", side->name, round + 1, gate->warmup);
	return true;
}

static bool measure(struct gate *gate, const struct side *side, size_t round)
{
	struct measure_result *result = &gate->measuring.result;
	const char *fault;
	struct run *run;

	if (!run_once(gate, side, side->role, round))
		return false;
	run = &side->series->runs.items[round];
	run->processes.count = min_u64(run->processes.count, KEPT_PROCESSES);
	fault = result_fault_of(result, side->series, run);
	if (fault) {
		result_abort(result, VERDICT_CANNOT_MEASURE,
			     series_printf(&result->series, "the %s, run %zu: %s", side->name,
					   round + 1, fault));
		return false;
	}
	if (gate->runs > 1)
		cli_say("%s, run %zu of %zu: gpu_time %s, wall_time %s", side->name, round + 1,
			gate->runs, quantity_format(GPU_TIME, run->figures[GPU_TIME].value).text,
			quantity_format(WALL_TIME, run->figures[WALL_TIME].value).text);
	return true;
}

/* Before any run: is each of the baseline's cards in this machine? */
static const char *find_missing_card(struct measuring *measuring)
{
	vec_for_each(run, &measuring->result.baseline.runs) {
		vec_for_each(old, &run->cards) {
			bool found = false;

			vec_for_each(card, &measuring->cards)
				found |= cards_are_alike(old, card);
			if (!found)
				return series_printf(
					&measuring->result.series,
					"the baseline is from another card, %s (%s), than any here",
					old->id, old->name ? old->name : "unknown");
		}
	}
	return NULL;
}

/* @difference may be NULL. */
static bool accept_cards(struct gate *gate, const char *difference)
{
	if (difference && gate->allow_other_card)
		result_note(&gate->measuring.result, "%s", difference);
	else if (difference)
		cli_say("%s; --allow-other-card compares them all the same", difference);
	return !difference || gate->allow_other_card;
}

/* Gives the result its verdict, unless the baseline is refused. */
static void run_all(struct gate *gate)
{
	struct measuring *measuring = &gate->measuring;
	struct measure_result *result = &measuring->result;
	char *const shell[] = { "/bin/sh", "-c", gate->baseline_command, NULL };
	const struct side sides[] = {
		{ "command", measuring->argv, &result->series, ROLE_COMMAND },
		{ "baseline command", shell, &result->baseline, ROLE_BASELINE },
	};
	size_t count = gate->baseline_command ? 2 : 1;

	if (!accept_cards(gate, find_missing_card(measuring)))
		return;
	if (gate->baseline_command)
		measuring_describe(measuring, &result->baseline, shell);
	for (size_t round = 0; round < gate->warmup; round++)
		for (size_t i = count; i--;)
			if (!warm_up(gate, &sides[i], round))
				return;
	for (size_t round = 0; round < gate->runs; round++) {
		/* Old, new, old, new: each run follows one of the other side, and drift hits both.
		 */
		for (size_t i = count; i--;)
			if (!measure(gate, &sides[i], round))
				return;
		if (!accept_cards(gate, result_other_card(result)))
			return;
	}
	result_judge(result);
}

static bool write_file(const char *path, result_writer write, const struct measure_result *result)
{
	int err = path ? export_write(path, write, result) : 0;

	if (err)
		cli_say("cannot write %s: %s", path, strerror(-err));
	return !err;
}

static bool save(const struct gate *gate)
{
	/* What a baseline was itself compared with is of no use to its readers. */
	struct measure_result saved = gate->measuring.result;

	saved.baseline = (struct series){ 0 };
	if (saved.verdict == VERDICT_PASS)
		return write_file(gate->save_path, result_write_json, &saved);
	if (gate->save_path)
		cli_say("%s is not saved, since the gate did not pass", gate->save_path);
	return true;
}

static int report(struct gate *gate)
{
	struct measure_result *result = &gate->measuring.result;
	int status = verdict_statuses[result->verdict];
	bool written;

	result_note_conditions(result);
	summary_write_verdict(stderr, result);
	written = save(gate);
	for (int format = 0; format < REPORT_COUNT; format++)
		written &= write_file(gate->report_paths[format], writers[format], result);

	if (result->verdict == VERDICT_INCONCLUSIVE && result->inconclusive_passes)
		status = verdict_statuses[VERDICT_PASS];
	if (result->verdict == VERDICT_INCONCLUSIVE && result->inconclusive_fails)
		status = verdict_statuses[VERDICT_FAIL];
	return status || written ? status : EXIT_USAGE;
}

int gate_main(int argc, char **argv)
{
	struct gate gate = { 0 };
	struct measure_result *result = &gate.measuring.result;
	const char *fault;
	int status;

	gate_parse(&gate, argc, argv);
	fault = measuring_open(&gate.measuring);
	if (fault)
		result_abort(result, VERDICT_CANNOT_MEASURE, fault);
	else
		run_all(&gate);
	status = result->verdict ? report(&gate) : EXIT_USAGE;
	measuring_close(&gate.measuring);
	return status;
}

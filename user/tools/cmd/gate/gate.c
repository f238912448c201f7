// SPDX-License-Identifier: MIT
#include "cmd/gate/gate.h"
#include "common/values.h"

/* Users commit baselines, and a test suite may have thousands of processes. */
#define KEPT_PROCESSES 10

/* The command, or the baseline command. */
struct side {
	const char *name;
	char *const *argv;
	struct series *series;
	enum run_role role;
};

/* Why the verdict is command_failed, or NULL. */
static const char *why_command_failed(struct measure *measure, const struct side *side)
{
	const struct session *session = &measure->session;
	const struct exit_info *exit = &session->command.exit;
	struct series *texts = &measure->result.series;

	if (exit->setup_error)
		return NULL;
	if (exit->exec_error)
		return session->error;
	if (session->timed_out)
		return series_printf(texts, "the %s outlived --timeout", side->name);
	if (session->interrupted)
		return series_printf(texts, "the gate was interrupted by signal %d",
				     session->interrupted);
	if (exit->status > STATUS_SIGNAL)
		return series_printf(texts, "the %s ended with status %d, as after signal %d",
				     side->name, exit->status, exit->status - STATUS_SIGNAL);
	if (exit->status)
		return series_printf(texts, "the %s ended with status %d", side->name,
				     exit->status);
	return NULL;
}

/* Returns the run, or NULL if it failed in a way that has set the verdict. */
static struct run *run_once(struct gate *gate, const struct side *side, enum run_role role,
			    size_t round)
{
	struct measure *measure = &gate->measure;
	struct run *run = measure_run(measure, side->argv, side->series, role, round + 1);
	const char *failure = why_command_failed(measure, side);

	if (failure)
		result_abort(&measure->result, VERDICT_COMMAND_FAILED, failure);
	else if (!run)
		result_abort(&measure->result, VERDICT_CANNOT_MEASURE, measure->session.error);
	return failure ? NULL : run;
}

static bool warm_up(struct gate *gate, const struct side *side, size_t round)
{
	if (!run_once(gate, side, ROLE_WARMUP, round))
		return false;
	measure_drop_run(side->series);
	cli_say("%s, warm-up %zu of %zu", side->name, round + 1, (size_t)gate->measure.warmup);
	return true;
}

static bool measure_side(struct gate *gate, const struct side *side, size_t round)
{
	struct measure_result *result = &gate->measure.result;
	struct run *run = run_once(gate, side, side->role, round);

	if (!run)
		return false;
	run->processes.count = min_u64(run->processes.count, KEPT_PROCESSES);
	if (!result_require_complete_runs(result))
		return false;
	if (gate->measure.runs > 1)
		cli_say("%s, run %zu of %zu: gpu_time %s, wall_time %s", side->name, round + 1,
			(size_t)gate->measure.runs,
			quantity_format(GPU_TIME, run->figures[GPU_TIME].value).text,
			quantity_format(WALL_TIME, run->figures[WALL_TIME].value).text);
	return true;
}

static bool has_card(const struct drmscope_record *report, const struct run_card *wanted)
{
	for_each_record(device, report, DRMSCOPE_SCOPE_DEVICE) {
		const struct run_card card = {
			.id = text_or(device, DRMSCOPE_ID, ""),
			.name = text_or_null(device, DRMSCOPE_NAME),
			.driver = text_or_null(device, DRMSCOPE_DRIVER),
		};

		if (cards_are_alike(wanted, &card))
			return true;
	}
	return false;
}

static const char *find_missing_card(struct measure *measure)
{
	vec_for_each(run, &measure->result.baseline.runs)
		vec_for_each(old, &run->cards)
			if (!has_card(measure->session.report, old))
				return series_printf(
					&measure->result.series,
					"the baseline is from another card, %s (%s), which is not in this machine",
					old->id, old->name ? old->name : "unknown");
	return NULL;
}

/* Sets the verdict, unless the baseline is refused. */
static void run_all(struct gate *gate)
{
	struct measure *measure = &gate->measure;
	struct measure_result *result = &measure->result;
	char *const shell[] = { "/bin/sh", "-c", (char *)gate->baseline_command, NULL };
	const struct side sides[] = {
		{ "command", measure->argv, &result->series, ROLE_COMMAND },
		{ "baseline command", shell, &result->baseline, ROLE_BASELINE },
	};
	size_t count = gate->baseline_command ? 2 : 1;

	if (!gate_accepts_cards(gate, find_missing_card(measure)) ||
	    !result_require_complete_runs(result))
		return;
	if (gate->baseline_command) {
		series_describe(&result->baseline, shell);
		result->baseline.scope = result->series.scope;
		vec_for_each(name, &result->series.skipped)
			series_skip_phase(&result->baseline, *name);
	}
	for (size_t round = 0; round < measure->warmup; round++)
		for (size_t i = count; i--;)
			if (!warm_up(gate, &sides[i], round))
				return;
	for (size_t round = 0; round < measure->runs; round++) {
		/* The two sides alternate, so that any drift affects both. */
		for (size_t i = count; i--;)
			if (!measure_side(gate, &sides[i], round))
				return;
		if (!gate_accepts_cards(gate, result_other_card(result)))
			return;
	}
	result_judge(result);
}

int gate_main(int argc, char **argv)
{
	struct gate gate;
	struct measure_result *result = &gate.measure.result;
	int status;

	out_of_memory_status = verdict_statuses[VERDICT_CANNOT_MEASURE];
	gate_init(&gate, argc, argv);
	measure_open(&gate.measure);
	if (session_failed(&gate.measure.session))
		result_abort(result, VERDICT_CANNOT_MEASURE, gate.measure.session.error);
	else
		run_all(&gate);
	status = result->verdict ? gate_report(&gate) : EXIT_USAGE;
	measure_close(&gate.measure);
	return status;
}

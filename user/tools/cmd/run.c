// SPDX-License-Identifier: MIT
#include "session/measure.h"

static void note_gaps(struct measure *measure, const struct run *run)
{
	struct measure_result *result = &measure->result;
	const char *why = run_why_incomplete(&result->series.arena, &result->series, run);

	if (measure->session.timed_out)
		result_note(result, "the command outlived --timeout and was killed");
	/* The summary already says why a figure is unavailable. */
	if (why && figure_is_valid(&run->figures[GPU_TIME]))
		result_note(result, "%s", why);
}

/* Stops at a run that fails, and returns false if that left nothing to report. */
static bool run_all(struct measure *measure)
{
	struct series *series = &measure->result.series;

	for (size_t i = 0; i < measure->warmup + measure->runs; i++) {
		bool is_warmup = i < measure->warmup;
		const struct run *run = measure_run(measure, measure->argv, series,
						    is_warmup ? ROLE_WARMUP : ROLE_COMMAND,
						    is_warmup ? i + 1 : i + 1 - measure->warmup);
		bool must_stop = !run || run->status || measure->session.interrupted;

		if (run && is_warmup && !must_stop)
			measure_drop_run(series);
		else if (run)
			note_gaps(measure, run);
		if (must_stop)
			break;
	}
	return series->runs.count && !session_failed(&measure->session);
}

static int run_command(struct measure *measure)
{
	const struct session *session = &measure->session;
	const struct exit_info *exit = &session->command.exit;

	measure_open(measure);
	if (run_all(measure)) {
		result_note_conditions(&measure->result);
		summary_write_run(stderr, &measure->result);
		return measure_export(measure) ? exit->status : STATUS_OWN_FAILURE;
	}
	if (!session_failed(session))
		return exit->status;
	cli_say("%s", session->error);
	return exit->exec_error ? exit->status : STATUS_OWN_FAILURE;
}

static void check_pid_options(struct measure *measure, uint64_t duration_ns)
{
	const struct session_options *options = &measure->options;

	if (!options->pid && duration_ns)
		cli_usage_error("--time needs --pid; --timeout ends a command");
	if (!options->pid)
		return;
	if (measure->argv)
		cli_usage_error("choose one of --pid and a command");
	if (measure->runs || measure->warmup || options->user || options->timeout_ns ||
	    measure->result.series.skipped.count)
		cli_usage_error(
			"--runs, --warmup, --user, --timeout and --skip need a command, not --pid");
	measure->session.options.timeout_ns = duration_ns;
	series_add_word(&measure->result.series, &measure->result.series.command, "pid");
	series_add_word(&measure->result.series, &measure->result.series.command,
			number_format(options->pid).text);
}

int run_main(int argc, char **argv)
{
	struct measure measure = { 0 };
	uint64_t duration_ns = 0;
	const struct cli_option options[] = {
		OPT_NUMBER(
			'p', "pid", "PID", &measure.options.pid, 1, INT32_MAX,
			"Measure this running process and its descendants, until it exits or Ctrl-C"),
		OPT_DURATION('t', "time", &duration_ns, NS_PER_MS,
			     "With --pid, stop after this long"),
		OPT_END
	};
	const struct cli_syntax syntax = {
		.usage = "-- COMMAND [ARG...]\n--pid PID",
		.doc = "Run a command, and report on stderr what it cost on the GPU.\v"
		       "Examples:\n"
		       "  drmscope run -- ./render scene.json\n"
		       "  drmscope run --runs 10 --export-html cost.html -- python train.py\n"
		       "  drmscope run --pid 4242 -t 10s",
		.options = options,
	};
	int status;

	out_of_memory_status = STATUS_OWN_FAILURE;
	measure_parse(&measure, &syntax, argc, argv);
	check_pid_options(&measure, duration_ns);
	measure.runs = max_u64(measure.runs, 1);
	status = measure_can_export(&measure) ? run_command(&measure) : STATUS_OWN_FAILURE;
	measure_close(&measure);
	return status;
}

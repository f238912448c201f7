// SPDX-License-Identifier: MIT
#include "session/measure.h"

static int report(struct measure *measure, const struct run *run)
{
	struct measure_result *result = &measure->result;
	const char *why = result_why_incomplete(result, &result->series, run);

	if (measure->session.timed_out)
		result_note(result, "the command outlived --timeout and was killed");
	/* The summary already says why a figure is unavailable. */
	if (why && figure_is_valid(&run->figures[GPU_TIME]))
		result_note(result, "%s", why);
	result_note_conditions(result);
	summary_write_run(stderr, result);
	return measure_export(measure) ? run->status : STATUS_OWN_FAILURE;
}

static int run_command(struct measure *measure)
{
	const struct session *session = &measure->session;
	const struct run *run;

	measure_open(measure);
	run = measure_run(measure, measure->argv, &measure->result.series);
	if (run)
		return report(measure, run);
	if (!session_failed(session))
		return session->command.exit.status;
	cli_say("%s", session->error);
	return session->command.exit.exec_error ? session->command.exit.status : STATUS_OWN_FAILURE;
}

int run_main(int argc, char **argv)
{
	const struct cli_syntax syntax = {
		.doc = "Run a command, and report on stderr what it cost on the GPU.\v"
		       "Examples:\n"
		       "  drmscope run -- ./render scene.json\n"
		       "  drmscope run --export-html cost.html -- python train.py",
	};
	struct measure measure = { 0 };
	int status;

	out_of_memory_status = STATUS_OWN_FAILURE;
	measure_parse(&measure, &syntax, argc, argv);
	status = measure_can_export(&measure) ? run_command(&measure) : STATUS_OWN_FAILURE;
	measure_close(&measure);
	return status;
}

// SPDX-License-Identifier: MIT
#include "session/measure.h"

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	(void)argument;
	if (key != ARGP_KEY_INIT)
		return ARGP_ERR_UNKNOWN;
	state->child_inputs[0] = state->input;
	return 0;
}

static const struct argp argp = {
	.parser = parse_option,
	.doc = "Run a command, and report on stderr what it cost on the GPU.",
	.children = (const struct argp_child[]){ { .argp = &measure_argp }, { 0 } },
};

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
	struct measure measure;
	int status;

	out_of_memory_status = STATUS_OWN_FAILURE;
	measure_init(&measure, &argp, argc, argv, &measure);
	status = measure_can_export(&measure) ? run_command(&measure) : STATUS_OWN_FAILURE;
	measure_close(&measure);
	return status;
}

// SPDX-License-Identifier: MIT
#include "cli/measuring.h"
#include "run/export.h"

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
	.children = (const struct argp_child[]){ { .argp = &measuring_argp }, { 0 } },
};

static int cannot_write(const char *path, int err)
{
	cli_say("cannot write %s: %s", path, strerror(-err));
	return STATUS_OWN_FAILURE;
}

static int report(struct measuring *measuring, const struct ending *ending)
{
	struct outcome *outcome = &measuring->outcome;
	const struct run *run = outcome->series.runs.items;
	const char *fault = outcome_fault_of(outcome, &outcome->series, run);
	int err = 0;

	if (ending->timed_out)
		outcome_note(outcome, "the command outlived --timeout and was killed");
	/* The summary says by itself why a figure is absent. */
	if (fault && figure_is_valid(&run->figures[GPU_TIME]))
		outcome_note(outcome, "%s", fault);
	outcome_note_conditions(outcome);
	summary_write_run(stderr, outcome);
	if (measuring->json_path)
		err = export_write(measuring->json_path, outcome_write_json, outcome);
	return err ? cannot_write(measuring->json_path, err) : ending->status;
}

static int measure(struct measuring *measuring)
{
	int err = measuring->json_path ? export_check(measuring->json_path) : 0;
	struct ending ending = { 0 };
	const char *fault;

	if (err)
		return cannot_write(measuring->json_path, err);
	fault = measuring_open(measuring);
	if (!fault) {
		meter_run(&measuring->meter, measuring->argv, &measuring->outcome.series, &ending);
		fault = measuring_explain(measuring, measuring->argv[0], &ending);
	}
	if (!fault)
		return report(measuring, &ending);
	cli_say("%s", fault);
	return ending.exec_error ? ending.status : STATUS_OWN_FAILURE;
}

int run_main(int argc, char **argv)
{
	struct measuring measuring = { 0 };
	int status;

	measuring_parse(&argp, argc, argv, &measuring, &measuring);
	status = measure(&measuring);
	measuring_close(&measuring);
	return status;
}

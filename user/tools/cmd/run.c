// SPDX-License-Identifier: MIT
#include "format/export.h"
#include "format/html.h"
#include "session/measuring.h"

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

static bool succeeded(const char *path, int err)
{
	if (err)
		cli_say("cannot write %s: %s", path, strerror(-err));
	return !err;
}

static bool can_write(const char *path)
{
	return !path || succeeded(path, output_file_check(path));
}

static bool write_file(const char *path, result_writer write, const struct measure_result *result)
{
	return !path || succeeded(path, export_write(path, write, result));
}

static int report(struct measuring *measuring, const struct exit_info *ending)
{
	struct measure_result *result = &measuring->result;
	const struct run *run = result->series.runs.items;
	const char *fault = result_fault_of(result, &result->series, run);
	bool written;

	if (ending->timed_out)
		result_note(result, "the command outlived --timeout and was killed");
	/* The summary says by itself why a figure is absent. */
	if (fault && figure_is_valid(&run->figures[GPU_TIME]))
		result_note(result, "%s", fault);
	result_note_conditions(result);
	summary_write_run(stderr, result);
	written = write_file(measuring->json_path, result_write_json, result);
	written &= write_file(measuring->html_path, result_write_html, result);
	return written ? ending->status : STATUS_OWN_FAILURE;
}

static int measure(struct measuring *measuring)
{
	struct exit_info ending = { 0 };
	const char *fault;

	if (!can_write(measuring->json_path) || !can_write(measuring->html_path))
		return STATUS_OWN_FAILURE;
	fault = measuring_open(measuring);
	if (!fault) {
		meter_run(&measuring->meter, measuring->argv, &measuring->result.series, &ending);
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

// SPDX-License-Identifier: MIT
#include "base/clock.h"
#include "cmd/top/top.h"
#include "common/cli.h"

enum {
	OPTION_REPLAY = 0x100,
};

struct top_command {
	struct cli cli;
	uint64_t interval_ns;
	const char *replay;
};

static const struct argp_option options[] = {
	{ "interval", 'i', "DURATION", 0, "Time between reports (1s)", 0 },
	{ "replay", OPTION_REPLAY, "FILE", 0, "Step through the saved output of `stat --json`", 0 },
	{ 0 },
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct top_command *top = state->input;
	struct drmscope_options *library = &top->cli.options;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &top->cli;
		return 0;
	case 'i':
		top->interval_ns = cli_duration_ns("--interval", argument, NS_PER_MS);
		return 0;
	case OPTION_REPLAY:
		if (!*argument)
			cli_usage_error("--replay takes a file, not an empty string");
		top->replay = argument;
		return 0;
	case ARGP_KEY_END:
		if (top->replay && (library->sysroot || top->cli.devices.count))
			cli_usage_error("--replay cannot be combined with --%s",
					library->sysroot ? "sysroot" : "device");
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp argp = {
	.options = options,
	.parser = parse_option,
	.doc = "Show the cards and their processes in the terminal. Press ? there for the keys.",
	.children = (const struct argp_child[]){ { .argp = &cli_sampling_argp }, { 0 } },
};

int top_main(int argc, char **argv)
{
	/* Static, because a snapshot that is stuck in a driver can log after this returns. */
	static struct top_command top = { .interval_ns = NS_PER_SEC };

	cli_parse(&argp, argc, argv, &top);
	cli_refuse_huge_pages();
#ifdef HAVE_NCURSESW
	struct drmscope *monitor = NULL;
	int status = top.replay ? 0 : cli_open_monitor(&top.cli, &monitor);

	if (status)
		return status;
	return top_run(monitor, top.replay ? top.replay : top.cli.options.sysroot, top.interval_ns);
#else
	cli_say("top needs ncursesw, which this build lacks; `drmscope stat` prints reports");
	return EXIT_FAILURE;
#endif
}

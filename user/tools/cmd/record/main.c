// SPDX-License-Identifier: MIT
#include "common/cli.h"
#include "session/command.h"

#ifdef HAVE_LIBPROTOBUF_C

#include "base/clock.h"
#include "cmd/record/record.h"
#include "common/file.h"

#define MIB (UINT64_C(1) << 20)

enum {
	OPTION_COUNTERS_ONLY = 0x100,
	OPTION_HANG_AFTER,
	OPTION_BUFFER,
	OPTION_LAST,
	OPTION_MAX_INCIDENTS,
	OPTION_OVERWRITE,
	OPTION_EXPORT_HTML,
};

static const struct argp_option option_table[] = {
	{ "output", 'o', "FILE", 0, "Where to write the trace; - for stdout", 0 },
	{ "time", 't', "DURATION", 0, "Stop recording after this long", 0 },
	{ "interval", 'i', "DURATION", 0, "Time between samples of the counters (100ms)", 0 },
	{ "counters-only", OPTION_COUNTERS_ONLY, NULL, 0,
	  "Record no jobs, which needs no privilege", 0 },
	{ "hang-after", OPTION_HANG_AFTER, "DURATION", 0,
	  "Report a job as hung once it has run for this long (2s)", 0 },
	{ "buffer", OPTION_BUFFER, "MIB", 0, "The most memory for events not yet written (64)", 0 },
	{ "last", OPTION_LAST, "DURATION", 0,
	  "Keep only this much of the past, and write it on SIGUSR1 or when a job hangs or fails",
	  0 },
	{ "max-incidents", OPTION_MAX_INCIDENTS, "COUNT", 0,
	  "With --last, the most files that hangs and failures may write (20)", 0 },
	{ "overwrite", OPTION_OVERWRITE, NULL, 0,
	  "With --last, replace FILE each time instead of numbering the files", 0 },
	{ "export-html", OPTION_EXPORT_HTML, "FILE", 0, "At the end, also write a web page", 0 },
	{ 0 },
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct record_options *options = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &options->cli;
		return 0;
	case 'o':
		options->path = argument;
		return 0;
	case 't':
		options->duration_ns = cli_duration_ns("--time", argument, NS_PER_MS);
		return 0;
	case 'i':
		options->interval_ns =
			min_u64(cli_duration_ns("--interval", argument, NS_PER_MS), INT64_MAX);
		return 0;
	case OPTION_COUNTERS_ONLY:
		options->counters_only = true;
		return 0;
	case OPTION_HANG_AFTER:
		options->hang_ns = cli_duration_ns("--hang-after", argument, NS_PER_MS);
		return 0;
	case OPTION_BUFFER:
		options->max_batches =
			cli_number("--buffer", argument, 1, 65536) * MIB / sizeof(struct batch);
		return 0;
	case OPTION_LAST:
		options->last_ns = cli_duration_ns("--last", argument, NS_PER_MS);
		return 0;
	case OPTION_MAX_INCIDENTS:
		options->max_incidents = cli_number("--max-incidents", argument, 0, UINT32_MAX);
		options->flight_option = "--max-incidents";
		return 0;
	case OPTION_OVERWRITE:
		options->overwrite = true;
		options->flight_option = "--overwrite";
		return 0;
	case OPTION_EXPORT_HTML:
		options->html_path = argument;
		return 0;
	case ARGP_KEY_ARG:
		cli_usage_error("put -- before the command, as in `%s -o FILE -- %s`", state->name,
				argument);
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp argp = {
	.options = option_table,
	.parser = parse_option,
	.args_doc = "-o FILE [-- COMMAND [ARG...]]",
	.doc = "Write a Perfetto trace of every job, with counter tracks: for a time, around a "
	       "command, or until SIGINT.",
	.children = (const struct argp_child[]){ { .argp = &cli_sampling_argp }, { 0 } },
};

static void check_options(const struct record_options *options)
{
	if (!options->path || !*options->path)
		cli_usage_error("record needs -o FILE");
	if (options->argv && !options->argv[0])
		cli_usage_error("there is no command after --");
	if (options->html_path && output_file_is_same(options->html_path, options->path))
		cli_usage_error("-o and --export-html name the same file");
	if (options->html_path && streq(options->html_path, "-") && streq(options->path, "-"))
		cli_usage_error("-o and --export-html cannot both go to stdout");
	if (options->flight_option && !options->last_ns)
		cli_usage_error("%s needs --last", options->flight_option);
	if (options->last_ns && output_file_is_stream(options->path))
		cli_usage_error("--last writes a file for each incident, and %s is not a file",
				options->path);
	if (streq(options->path, "-") && options->argv)
		cli_usage_error("the command's output would get into the trace; give -o a file");
	if (streq(options->path, "-") && isatty(STDOUT_FILENO))
		cli_usage_error(
			"a trace is not for a terminal; give -o a file, or redirect stdout");
}

int record_main(int argc, char **argv)
{
	struct record_options options = {
		.interval_ns = 100 * NS_PER_MS,
		.hang_ns = 2 * NS_PER_SEC,
		.max_batches = 64 * MIB / sizeof(struct batch),
		.max_incidents = 20,
	};

	options.argv = cli_parse_before_command(&argp, argc, argv, &options);
	check_options(&options);
	return recorder_run(&options);
}

#else

int record_main(int argc, char **argv)
{
	cli_say("this drmscope was built without protobuf-c, which record needs");
	for (int i = 1; i < argc; i++)
		if (streq(argv[i], "--"))
			return STATUS_OWN_FAILURE;
	return EXIT_FAILURE;
}

#endif

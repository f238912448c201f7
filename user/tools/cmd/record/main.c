// SPDX-License-Identifier: MIT
#include "common/cli.h"
#include "session/reaper.h"

#ifdef HAVE_LIBPROTOBUF_C

#include "base/clock.h"
#include "cmd/record/recorder.h"
#include "common/file.h"
#include "format/export.h"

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

struct request {
	struct cli cli;
	struct record_settings settings;
	const char *flight_option; /* one that was given, and means nothing without --last */
};

static const struct argp_option options[] = {
	{ "output", 'o', "FILE", 0, "Where to write the trace; - for stdout", 0 },
	{ "time", 't', "DURATION", 0, "Stop recording after this long", 0 },
	{ "interval", 'i', "DURATION", 0, "Time between samples of the counters (100ms)", 0 },
	{ "counters-only", OPTION_COUNTERS_ONLY, NULL, 0,
	  "Record no jobs, which needs no privilege", 0 },
	{ "hang-after", OPTION_HANG_AFTER, "DURATION", 0,
	  "Call a job hung once it has run for this long (2s)", 0 },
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
	struct request *request = state->input;
	struct record_settings *settings = &request->settings;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &request->cli;
		return 0;
	case 'o':
		settings->path = argument;
		return 0;
	case 't':
		settings->duration_ns = cli_duration_ns("--time", argument, NS_PER_MS);
		return 0;
	case 'i':
		settings->interval_ns =
			min_u64(cli_duration_ns("--interval", argument, NS_PER_MS), INT64_MAX);
		return 0;
	case OPTION_COUNTERS_ONLY:
		settings->counters_only = true;
		return 0;
	case OPTION_HANG_AFTER:
		settings->hang_ns = cli_duration_ns("--hang-after", argument, NS_PER_MS);
		return 0;
	case OPTION_BUFFER:
		settings->buffer_bytes = cli_number("--buffer", argument, 1, 65536) * MIB;
		return 0;
	case OPTION_LAST:
		settings->last_ns = cli_duration_ns("--last", argument, NS_PER_MS);
		return 0;
	case OPTION_MAX_INCIDENTS:
		settings->most_incidents = cli_number("--max-incidents", argument, 0, UINT32_MAX);
		request->flight_option = "--max-incidents";
		return 0;
	case OPTION_OVERWRITE:
		settings->overwrite = true;
		request->flight_option = "--overwrite";
		return 0;
	case OPTION_EXPORT_HTML:
		settings->html_path = argument;
		return 0;
	case ARGP_KEY_ARG:
		cli_usage_error("put -- before the command, as in `%s -o FILE -- %s`", state->name,
				argument);
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp argp = {
	.options = options,
	.parser = parse_option,
	.args_doc = "-o FILE [-- COMMAND [ARG...]]",
	.doc = "Write a Perfetto trace of every job, with counter tracks: for a time, around a "
	       "command, or until SIGINT.",
	.children = (const struct argp_child[]){ { .argp = &cli_sampling_argp }, { 0 } },
};

static void check_request(const struct request *request)
{
	const struct record_settings *settings = &request->settings;

	if (!settings->path || !*settings->path)
		cli_usage_error("record needs -o FILE");
	if (settings->argv && !settings->argv[0])
		cli_usage_error("there is no command after --");
	if (settings->html_path && output_file_is_same(settings->html_path, settings->path))
		cli_usage_error("-o and --export-html name the same file");
	if (settings->html_path && streq(settings->html_path, "-") && streq(settings->path, "-"))
		cli_usage_error("-o and --export-html cannot both go to stdout");
	if (request->flight_option && !settings->last_ns)
		cli_usage_error("%s needs --last", request->flight_option);
	if (settings->last_ns && output_file_is_stream(settings->path))
		cli_usage_error("--last writes a file for each incident, and %s is not a file",
				settings->path);
	if (streq(settings->path, "-") && settings->argv)
		cli_usage_error("the command's output would get into the trace; give -o a file");
	if (streq(settings->path, "-") && isatty(STDOUT_FILENO))
		cli_usage_error(
			"a trace is not for a terminal; give -o a file, or redirect stdout");
}

/* The library's advice is on what `stat` would lack. We say what the trace lacks ourselves. */
static void show_message(void *context, enum drmscope_log_level level, const char *message)
{
	struct cli *cli = context;

	if (level == DRMSCOPE_LOG_ERROR || cli->verbose)
		cli_say("%s", message);
	cli->error_shown |= level == DRMSCOPE_LOG_ERROR;
}

int record_main(int argc, char **argv)
{
	struct request request = {
		.settings = { .interval_ns = 100 * NS_PER_MS,
			      .hang_ns = 2 * NS_PER_SEC,
			      .buffer_bytes = 64 * MIB,
			      .most_incidents = 20 },
	};
	int own = 1, status;

	while (own < argc && !streq(argv[own], "--"))
		own++;
	request.settings.argv = own < argc ? argv + own + 1 : NULL;
	cli_parse(&argp, own, argv, &request);
	check_request(&request);
	request.cli.options.log = show_message;
	status = recorder_run(&request.cli, &request.settings);
	vec_free(&request.cli.devices);
	return status;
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

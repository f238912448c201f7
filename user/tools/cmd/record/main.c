// SPDX-License-Identifier: MIT
#include "common/cli.h"
#include "session/command.h"

#ifdef HAVE_LIBPROTOBUF_C

#include <limits.h>

#include "base/clock.h"
#include "cmd/record/record.h"
#include "common/file.h"

#define DEFAULT_PATH	      "drmscope.pftrace"
#define DEFAULT_MAX_INCIDENTS 20

static void check_options(const struct record_options *options)
{
	if (options->pid && options->argv)
		cli_usage_error("choose one of --pid and a command");
	if (options->counters_only && options->wait_over_ns)
		cli_usage_error("--wait-over needs jobs, which --counters-only leaves out");
	if (options->argv && !options->argv[0])
		cli_usage_error("there is no command after --");
	if (options->html_path && output_file_is_same(options->html_path, options->path))
		cli_usage_error("-o and --export-html name the same file");
	if (options->html_path && streq(options->html_path, "-") && streq(options->path, "-"))
		cli_usage_error("-o and --export-html cannot both go to stdout");
	if (!options->last_ns && (options->overwrite || options->max_incidents != UINT64_MAX))
		cli_usage_error("--%s needs --last",
				options->overwrite ? "overwrite" : "max-incidents");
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
	struct record_options record = {
		.interval_ns = 100 * NS_PER_MS,
		.hang_ns = 2 * NS_PER_SEC,
		.max_incidents = UINT64_MAX,
	};
	uint64_t buffer_mib = 64;
	const struct cli_option options[] = {
		OPT_PATH('o', "output", "FILE", &record.path,
			 "Where to write the trace (" DEFAULT_PATH "); - for stdout"),
		OPT_NUMBER(
			'p', "pid", "PID", &record.pid, 1, INT_MAX,
			"Record until this process exits, and list the waits of it and its descendants"),
		OPT_DURATION('t', "time", &record.duration_ns, NS_PER_MS,
			     "Stop recording after this long"),
		OPT_DURATION('i', "interval", &record.interval_ns, NS_PER_MS,
			     "Time between samples of the counters (100ms)"),
		OPT_HEADING("What is recorded:"),
		OPT_FLAG(0, "counters-only", &record.counters_only,
			 "Record no jobs, which needs no privilege"),
		OPT_FLAG(0, "all-blocks", &record.all_blocks, "Give idle blocks a track too"),
		OPT_NUMBER(0, "buffer", "MIB", &buffer_mib, 1, 65536,
			   "The most memory for events not yet written (64)"),
		OPT_TEXT(0, "export-html", "FILE", &record.html_path,
			 "At the end, also write a web page"),
		OPT_HEADING("The flight recorder:"),
		OPT_DURATION(0, "hang-after", &record.hang_ns, NS_PER_MS,
			     "Report a job as hung once it has run for this long (2s)"),
		OPT_DURATION(0, "wait-over", &record.wait_over_ns, NS_PER_US,
			     "Report a job that has waited for longer than this"),
		OPT_DURATION(
			0, "last", &record.last_ns, NS_PER_MS,
			"Keep only this much of the past, and write it on SIGUSR1 or when a job hangs, fails or waits too long"),
		OPT_NUMBER(0, "max-incidents", "COUNT", &record.max_incidents, 0, UINT32_MAX,
			   "With --last, the most files that such jobs may write (20)"),
		OPT_FLAG(0, "overwrite", &record.overwrite,
			 "With --last, replace FILE each time instead of numbering the files"),
		INJECT_OPTIONS(&record),
		OPT_END
	};
	const struct cli_syntax syntax = {
		.usage = "[-- COMMAND [ARG...]]",
		.doc = "Write a Perfetto trace of every job, with counter tracks: for a time, around a "
		       "command, or until SIGINT.\v"
		       "Examples:\n"
		       "  sudo drmscope record -t 10s\n"
		       "  sudo drmscope record -o hang.pftrace --last 30s\n"
		       "  sudo drmscope record --pid 4242 --last 5s --wait-over 20ms",
		.options = options,
		.takes_command = true,
	};

	record.argv = cli_parse(&record.cli, CLI_SAMPLING, &syntax, argc, argv);
	record.has_default_path = !record.path;
	if (!record.path)
		record.path = DEFAULT_PATH;
	check_options(&record);
	record.max_batches = (buffer_mib << 20) / sizeof(struct batch);
	if (record.max_incidents == UINT64_MAX)
		record.max_incidents = DEFAULT_MAX_INCIDENTS;
	return recorder_run(&record);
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

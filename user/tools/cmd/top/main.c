// SPDX-License-Identifier: MIT
#include "base/clock.h"
#include "cmd/top/top.h"
#include "common/cli.h"
#include "history/store.h"

int top_main(int argc, char **argv)
{
	/* Static, because a snapshot that is stuck in a driver can log after this returns. */
	static struct cli cli;
	struct top_options top = { .interval_ns = NS_PER_SEC };
	const char *replay = NULL, *history = NULL, *problem;
	uint64_t time_ns;
	const struct cli_option options[] = {
		OPT_DURATION('i', "interval", &top.interval_ns, NS_PER_MS,
			     "Time between reports (1s)"),
		OPT_PATH(0, "replay", "FILE", &replay,
			 "Step through the saved output of `stat --json`"),
		OPT_PATH(0, "history", "FILE", &history,
			 "Step through the file of `serve --history`"),
		OPT_TEXT(0, "at", "TIME", &top.time,
			 "Open either of those at a time, such as 02:10"),
		OPT_END
	};
	const struct cli_syntax syntax = {
		.doc = "Show the cards and their processes in the terminal. Press ? there for the keys.\v"
		       "Examples:\n"
		       "  sudo drmscope top -i 250ms          four reports a second\n"
		       "  drmscope top --replay night.json    a file from `stat --json`",
		.options = options,
	};

	cli_parse(&cli, CLI_SAMPLING, &syntax, argc, argv);
	if (replay && history)
		cli_usage_error("--replay cannot be combined with --history");
	if (top.time && !replay && !history)
		history = HISTORY_DEFAULT_FILE;
	if (top.time && (problem = calendar_parse(top.time, clock_ns(CLOCK_REALTIME), 0, &time_ns)))
		cli_usage_error("--at takes a time, not '%s': %s", top.time, problem);
	if ((replay || history) && (cli.options.sysroot || cli.devices.count))
		cli_usage_error("--%s cannot be combined with --%s", replay ? "replay" : "history",
				cli.options.sysroot ? "sysroot" : "device");
	top.origin = replay ?: history ?: cli.options.sysroot;
	top.is_history = history;
	cli_refuse_huge_pages();
#ifdef HAVE_NCURSESW
	struct drmscope *monitor = NULL;

	if (!replay && !history && cli_open_monitor(&cli, &monitor))
		return EXIT_FAILURE;
	return top_run(monitor, &top);
#else
	cli_say("top needs ncursesw, which this build lacks; `drmscope stat` prints reports");
	return EXIT_FAILURE;
#endif
}

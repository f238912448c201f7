// SPDX-License-Identifier: MIT
#include "base/clock.h"
#include "cmd/top/top.h"
#include "common/cli.h"

int top_main(int argc, char **argv)
{
	/* Static, because a snapshot that is stuck in a driver can log after this returns. */
	static struct cli cli;
	uint64_t interval_ns = NS_PER_SEC;
	const char *replay = NULL;
	const struct cli_option options[] = {
		OPT_DURATION('i', "interval", &interval_ns, NS_PER_MS, "Time between reports (1s)"),
		OPT_PATH(0, "replay", "FILE", &replay,
			 "Step through the saved output of `stat --json`"),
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
	if (replay && (cli.options.sysroot || cli.devices.count))
		cli_usage_error("--replay cannot be combined with --%s",
				cli.options.sysroot ? "sysroot" : "device");
	cli_refuse_huge_pages();
#ifdef HAVE_NCURSESW
	struct drmscope *monitor = NULL;

	if (!replay && cli_open_monitor(&cli, &monitor))
		return EXIT_FAILURE;
	return top_run(monitor, replay ? replay : cli.options.sysroot, interval_ns);
#else
	cli_say("top needs ncursesw, which this build lacks; `drmscope stat` prints reports");
	return EXIT_FAILURE;
#endif
}

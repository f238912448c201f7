// SPDX-License-Identifier: MIT
#include "common/archive.h"
#include "common/cli.h"

int capture_main(int argc, char **argv)
{
	const char *file = NULL;
	const struct cli_option options[] = {
		OPT_PATH('o', "output", "FILE", &file, "Where to write it; - for stdout"), OPT_END
	};
	const struct cli_syntax syntax = {
		.usage = "-o FILE",
		.doc = "Save the files that drmscope reads, without serial numbers, as a .tar.gz.\v"
		       "Examples:\n"
		       "  sudo drmscope capture -o bug.tar.gz        for a bug report\n"
		       "  drmscope stat -n 1 --sysroot bug.tar.gz    read it, on any machine",
		.options = options,
		.hidden = CLI_COUNTING_OPTIONS,
	};
	struct drmscope *monitor;
	struct cli cli;
	bool saved;

	cli_parse(&cli, CLI_MONITOR, &syntax, argc, argv);
	if (!file)
		cli_usage_error("capture needs -o FILE");
	if (cli_open_monitor(&cli, &monitor))
		return EXIT_FAILURE;
	saved = capture_save(monitor, file);
	drmscope_close(monitor);
	return saved ? EXIT_SUCCESS : EXIT_FAILURE;
}

// SPDX-License-Identifier: MIT
#include "common/cli.h"

int mark_main(int argc, char **argv)
{
	const struct cli_syntax syntax = {
		.usage = "NAME",
		.doc = "Begin a phase, from inside a command that run, gate or record measures.\v"
		       "An empty NAME ends the current phase. Outside a measurement it does nothing.\n\n"
		       "Examples:\n"
		       "  drmscope mark warmup; ./render --frames 10\n"
		       "  drmscope mark shadows; ./render --pass shadows",
		.max_arguments = 1,
	};
	const char *name = options_parse(&syntax, argc, argv)[0];
	int err;

	if (!name)
		cli_usage_error("mark needs a name: drmscope mark NAME");
	err = drmscope_mark(name);
	if (err == -ENAMETOOLONG)
		cli_usage_error("the name of a phase has at most %d bytes", DRMSCOPE_MARK_MAX);
	if (err)
		cli_say("cannot store the mark: %s", strerror(-err));
	return err ? EXIT_FAILURE : EXIT_SUCCESS;
}

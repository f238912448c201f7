// SPDX-License-Identifier: MIT
#include "common/cli.h"

/* With no parser of its own, it hands its input to its first child. */
static const struct argp argp = {
	.doc = "Remove the pinned counting and its counts.",
	.children = (const struct argp_child[]){ { .argp = &cli_pin_argp }, { 0 } },
	.options = (const struct argp_option[]){ { 0 } },
};

int detach_main(int argc, char **argv)
{
	struct cli cli = { 0 };
	int err;

	cli_parse(&argp, argc, argv, &cli);
	err = drmscope_detach(&cli.options);
	if (err == -ENOENT)
		cli_say("nothing is attached in %s",
			cli.options.pin_dir ? cli.options.pin_dir : DRMSCOPE_PIN_DIR);
	else if (err)
		return cli_failed(&cli, "detaching", err);
	return EXIT_SUCCESS;
}

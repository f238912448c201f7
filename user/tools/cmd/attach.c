// SPDX-License-Identifier: MIT
/* The commands attach and detach. */
#include <grp.h>

#include "base/number.h"
#include "common/cli.h"

enum {
	OPTION_GROUP = 0x100,
	OPTION_REPLACE
};

struct attach_command {
	struct cli cli;
	int64_t group;
	unsigned int flags;
};

static const struct argp_option options[] = {
	{ "group", OPTION_GROUP, "NAME", 0, "Let this group's members read the counts", 0 },
	{ "replace", OPTION_REPLACE, NULL, 0, "Discard the pinned counts, but keep the group", 0 },
	{ 0 },
};

static int64_t group_id(const char *name)
{
	const struct group *group = getgrnam(name);
	uint64_t number;

	if (group)
		return group->gr_gid;
	if (parse_u64(name, &number) || number >= UINT32_MAX)
		cli_usage_error("there is no group '%s'", name);
	return number;
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct attach_command *attach = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &attach->cli;
		return 0;
	case OPTION_GROUP:
		attach->group = group_id(argument);
		return 0;
	case OPTION_REPLACE:
		attach->flags |= DRMSCOPE_ATTACH_REPLACE;
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp argp = {
	.options = options,
	.parser = parse_option,
	.doc = "Pin the counting in the kernel, where it goes on with no process running.",
	.children = (const struct argp_child[]){ { .argp = &cli_pin_argp }, { 0 } },
};

/* The directory that the library has used. */
static const char *pin_dir(const struct cli *cli)
{
	const char *dir = cli->options.pin_dir ? cli->options.pin_dir : getenv("DRMSCOPE_PIN_DIR");

	return dir && *dir ? dir : DRMSCOPE_PIN_DIR;
}

int attach_main(int argc, char **argv)
{
	struct attach_command attach = { .group = -1 };
	int err;

	cli_parse(&argp, argc, argv, &attach);
	err = drmscope_attach(&attach.cli.options, attach.group, attach.flags);
	if (err && err != -EALREADY)
		return cli_failed(&attach.cli, "attaching", err);
	cli_say("%s in %s", err ? "already attached" : "attached", pin_dir(&attach.cli));
	return EXIT_SUCCESS;
}

/* With no parser of its own, argp hands its input to its first child. */
static const struct argp detach_argp = {
	.doc = "Remove the pinned counting and its counts.",
	.children = (const struct argp_child[]){ { .argp = &cli_pin_argp }, { 0 } },
	.options = (const struct argp_option[]){ { 0 } },
};

int detach_main(int argc, char **argv)
{
	struct cli cli = { 0 };
	int err;

	cli_parse(&detach_argp, argc, argv, &cli);
	err = drmscope_detach(&cli.options);
	if (err == -ENOENT)
		cli_say("nothing is attached in %s", pin_dir(&cli));
	else if (err)
		return cli_failed(&cli, "detaching", err);
	return EXIT_SUCCESS;
}

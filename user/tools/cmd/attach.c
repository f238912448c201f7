// SPDX-License-Identifier: MIT
/* The commands attach and detach. */
#include <grp.h>

#include "base/number.h"
#include "common/cli.h"

static void set_group(void *context, const char *name)
{
	const struct group *group = getgrnam(name);
	uint64_t number;

	if (!group && (parse_u64(name, &number) || number >= UINT32_MAX))
		cli_usage_error("there is no group '%s'", name);
	*(int64_t *)context = group ? group->gr_gid : number;
}

/* The directory that the library has used. */
static const char *pin_dir(const struct cli *cli)
{
	const char *dir = cli->options.pin_dir ? cli->options.pin_dir : getenv("DRMSCOPE_PIN_DIR");

	return dir && *dir ? dir : DRMSCOPE_PIN_DIR;
}

int attach_main(int argc, char **argv)
{
	int64_t group = -1;
	bool replace = false;
	const struct cli_option options[] = {
		OPT_CALL(0, "group", "NAME", set_group, &group,
			 "Let this group's members read the counts"),
		OPT_FLAG(0, "replace", &replace, "Discard the pinned counts, but keep the group"),
		OPT_END
	};
	const struct cli_syntax syntax = {
		.doc = "Pin the counting in the kernel, where it goes on with no process running.\v"
		       "Examples:\n"
		       "  sudo drmscope attach                  count from now on\n"
		       "  sudo drmscope attach --group video    and let that group read the counts",
		.options = options,
	};
	struct cli cli;
	int err;

	cli_parse(&cli, CLI_PINS, &syntax, argc, argv);
	err = drmscope_attach(&cli.options, group, replace ? DRMSCOPE_ATTACH_REPLACE : 0);
	if (err && err != -EALREADY)
		return cli_failed(&cli, "attaching", err);
	cli_say("%s in %s", err ? "already attached" : "attached", pin_dir(&cli));
	return EXIT_SUCCESS;
}

int detach_main(int argc, char **argv)
{
	const struct cli_syntax syntax = {
		.doc = "Remove the pinned counting and its counts.\v"
		       "Examples:\n"
		       "  sudo drmscope detach                        the usual directory\n"
		       "  sudo drmscope detach --pin-dir /mnt/pins    another one",
	};
	struct cli cli;
	int err;

	cli_parse(&cli, CLI_PINS, &syntax, argc, argv);
	err = drmscope_detach(&cli.options);
	if (err == -ENOENT)
		cli_say("nothing is attached in %s", pin_dir(&cli));
	else if (err)
		return cli_failed(&cli, "detaching", err);
	return EXIT_SUCCESS;
}

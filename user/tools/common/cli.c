// SPDX-License-Identifier: MIT
#include "common/cli.h"

#include <malloc.h>
#include <stdarg.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include "common/archive.h"

#define MAX_BLOCK_RATE_HZ 10000
#define TRIM_BYTES	  (128 * 1024UL)

static int PRINTF_LIKE(2, 3) report_error(struct cli *cli, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(cli->error, sizeof(cli->error), format, args);
	va_end(args);
	if (!cli->keeps_errors)
		cli_say("%s", cli->error);
	return EXIT_FAILURE;
}

static void show_message(void *context, enum drmscope_log_level level, const char *message)
{
	struct cli *cli = context;

	if (level == DRMSCOPE_LOG_ERROR)
		report_error(cli, "%s", message);
	else if (cli->verbose || (level == DRMSCOPE_LOG_ADVICE && !cli->keeps_errors))
		cli_say("%s", message);
	cli->error_shown |= level == DRMSCOPE_LOG_ERROR;
}

static void set_block_rate(void *context, const char *value)
{
	struct drmscope_options *library = context;

	library->block_rate_hz = option_number("block-rate", value, 0, MAX_BLOCK_RATE_HZ);
	library->flags = library->block_rate_hz ? 0 : DRMSCOPE_NO_BLOCKS;
}

char **cli_parse(struct cli *cli, enum cli_shared shared, const struct cli_syntax *syntax, int argc,
		 char **argv)
{
	struct drmscope_options *library = &cli->options;
	const struct cli_option sampling[] = {
		OPT_CALL(0, "block-rate", "HZ", set_block_rate, library,
			 "Register samples a second (100); 0 for none"),
		OPT_END
	};
	const struct cli_option monitor[] = {
		OPT_LIST(
			'd', "device", "DEVICE", &cli->devices,
			"Only this card: an index, card1, renderD129, a node's path or a PCI address; repeatable"),
		OPT_PATH(0, "sysroot", "FILE", &cli->sysroot_name,
			 "Read a capture's .tar.gz, or a directory with sys and proc in it"),
		OPT_PATH(0, "cgroup-root", "DIR", &library->cgroup_root,
			 "The host's cgroup tree, to name its cgroups from a container"),
		OPT_END
	};
	const struct cli_option options[] = {
		OPT_TABLE(syntax->options),
		OPT_HEADING("Where the figures come from:"),
		OPT_TABLE(shared >= CLI_MONITOR ? monitor : NULL),
		OPT_TABLE(shared >= CLI_SAMPLING ? sampling : NULL),
		OPT_PATH(0, "pin-dir", "DIR", &library->pin_dir,
			 "Where `attach` keeps its BPF maps (" DRMSCOPE_PIN_DIR ")"),
		OPT_FLAG('v', "verbose", &cli->verbose, "Show how the BPF programs load"),
		OPT_END
	};
	struct cli_syntax all = *syntax;
	char **arguments;

	*cli = (struct cli){
		.options = { .size = sizeof(*library), .log = show_message, .log_context = cli },
	};
	all.options = options;
	arguments = options_parse(&all, argc, argv);
	library->sysroot = cli->sysroot_name;
	return arguments;
}

int cli_failed(struct cli *cli, const char *what, int err)
{
	if (!cli->error_shown)
		report_error(cli, "%s: %s", what, strerror(-err));
	cli->error_shown = false;
	return EXIT_FAILURE;
}

int cli_open(struct cli *cli, struct drmscope **monitor)
{
	const char **sysroot = &cli->options.sysroot;
	struct stat status;
	int err;

	if (*sysroot && !stat(*sysroot, &status) && S_ISREG(status.st_mode) &&
	    !(*sysroot = capture_unpack(*sysroot))) {
		snprintf(cli->error, sizeof(cli->error), "the capture cannot be used");
		return EXIT_FAILURE;
	}
	err = drmscope_open(&cli->options, monitor);
	return err ? cli_failed(cli, "looking for cards", err) : EXIT_SUCCESS;
}

int cli_no_card(struct cli *cli)
{
	return report_error(cli, "no GPU found: %s/sys/class/drm lists no card",
			    cli->sysroot_name ? cli->sysroot_name : "");
}

static int select_devices(struct cli *cli, struct drmscope *monitor)
{
	size_t count = drmscope_device_count(monitor);

	if (!count)
		return cli_no_card(cli);
	vec_for_each(name, &cli->devices) {
		int err = drmscope_select_device(monitor, *name);

		if (err == -ENODEV)
			return report_error(
				cli,
				"no device '%s': give an index below %zu, a node such as card0, or a PCI address",
				*name, count);
		if (err)
			return cli_failed(cli, "choosing a device", err);
	}
	return EXIT_SUCCESS;
}

int cli_open_monitor(struct cli *cli, struct drmscope **monitor)
{
	int status = cli_open(cli, monitor);

	if (!status && (status = select_devices(cli, *monitor))) {
		drmscope_close(*monitor);
		*monitor = NULL;
	}
	vec_free(&cli->devices);
	return status;
}

/* khugepaged would grow a trimmed heap back to whole pages of 2 MB. */
void cli_refuse_huge_pages(void)
{
	prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
}

/* Loading the BPF programs frees megabytes, and so can a report; free() keeps most of that. */
void cli_trim_heap(void)
{
	static size_t most_bytes = SIZE_MAX; /* in use since the last trim */
	size_t bytes = mallinfo2().uordblks;

	most_bytes = max_u64(most_bytes, bytes);
	if (most_bytes - bytes >= TRIM_BYTES) {
		malloc_trim(0);
		most_bytes = bytes;
	}
}

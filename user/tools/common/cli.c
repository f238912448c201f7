// SPDX-License-Identifier: MIT
#include "common/cli.h"

#include <inttypes.h>
#include <malloc.h>
#include <stdarg.h>
#include <sys/prctl.h>

#include "base/number.h"

#define MAX_BLOCK_RATE_HZ 10000
#define TRIM_BYTES	  (128 * 1024UL)

enum {
	OPTION_PIN_DIR = 0x1000,
	OPTION_SYSROOT,
	OPTION_CGROUP_ROOT,
	OPTION_BLOCK_RATE
};

uint64_t cli_number(const char *option, const char *text, uint64_t least, uint64_t most)
{
	uint64_t number;

	if (parse_u64(text, &number) || number < least || number > most)
		cli_usage_error("%s takes a whole number from %" PRIu64 " to %" PRIu64 ", not '%s'",
				option, least, most, text);
	return number;
}

uint64_t cli_duration_ns(const char *option, const char *text, uint64_t least_ns)
{
	uint64_t ns;
	int err = parse_duration_ns(text, &ns);

	if (err == -ERANGE)
		cli_usage_error("%s: '%s' is too long a time", option, text);
	if (err)
		cli_usage_error("%s takes a duration such as 250ms, 1.5s or 2m, not '%s'", option,
				text);
	if (ns < least_ns)
		cli_usage_error("%s must be at least %gms, not '%s'", option, least_ns / 1e6, text);
	return ns;
}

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

static const char *directory(const char *option, const char *text)
{
	if (!*text)
		cli_usage_error("%s takes a directory, not an empty string", option);
	return text;
}

static error_t parse_pin_option(int key, char *argument, struct argp_state *state)
{
	struct cli *cli = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		cli->options.size = sizeof(cli->options);
		cli->options.log = show_message;
		cli->options.log_context = cli;
		return 0;
	case OPTION_PIN_DIR:
		cli->options.pin_dir = directory("--pin-dir", argument);
		return 0;
	case 'v':
		cli->verbose = true;
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

const struct argp cli_pin_argp = {
	.options =
		(const struct argp_option[]){
			{ "pin-dir", OPTION_PIN_DIR, "DIR", 0,
			  "Where the pins are (" DRMSCOPE_PIN_DIR ")", 0 },
			{ "verbose", 'v', NULL, 0, "Show how the BPF programs load", 0 },
			{ 0 },
		},
	.parser = parse_pin_option,
};

static error_t parse_monitor_option(int key, char *argument, struct argp_state *state)
{
	struct cli *cli = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = cli;
		return 0;
	case 'd':
		return vec_append(&cli->devices, argument) ? 0 : ENOMEM;
	case OPTION_SYSROOT:
		cli->options.sysroot = directory("--sysroot", argument);
		return 0;
	case OPTION_CGROUP_ROOT:
		cli->options.cgroup_root = directory("--cgroup-root", argument);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

const struct argp cli_monitor_argp = {
	.options =
		(const struct argp_option[]){
			{ "device", 'd', "DEVICE", 0,
			  "Only this card: an index, card1, renderD129, a node's path or a PCI address; repeatable",
			  0 },
			{ "sysroot", OPTION_SYSROOT, "DIR", 0,
			  "Read a capture: DIR/sys and DIR/proc", 0 },
			{ "cgroup-root", OPTION_CGROUP_ROOT, "DIR", 0,
			  "The host's cgroup tree, to name its cgroups from a container", 0 },
			{ 0 },
		},
	.parser = parse_monitor_option,
	.children = (const struct argp_child[]){ { .argp = &cli_pin_argp }, { 0 } },
};

static error_t parse_sampling_option(int key, char *argument, struct argp_state *state)
{
	struct cli *cli = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = cli;
		return 0;
	case OPTION_BLOCK_RATE:
		cli->options.block_rate_hz =
			cli_number("--block-rate", argument, 0, MAX_BLOCK_RATE_HZ);
		cli->options.flags = cli->options.block_rate_hz ? 0 : DRMSCOPE_NO_BLOCKS;
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

const struct argp cli_sampling_argp = {
	.options =
		(const struct argp_option[]){
			{ "block-rate", OPTION_BLOCK_RATE, "HZ", 0,
			  "Register samples a second (100); 0 for none", 0 },
			{ 0 },
		},
	.parser = parse_sampling_option,
	.children = (const struct argp_child[]){ { .argp = &cli_monitor_argp }, { 0 } },
};

static error_t parse_outermost(int key, char *argument, struct argp_state *state)
{
	(void)argument;
	if (key != ARGP_KEY_INIT)
		return ARGP_ERR_UNKNOWN;
	state->child_inputs[0] = state->input;
	/* getopt says what is wrong with an option. This keeps argp from adding two more lines. */
	state->err_stream = NULL;
	return 0;
}

void cli_parse(const struct argp *argp, int argc, char **argv, void *input)
{
	const struct argp_child children[] = { { .argp = argp }, { 0 } };
	const struct argp outermost = { .parser = parse_outermost, .children = children };
	char name[64], *command = argv[0];
	int next;

	snprintf(name, sizeof(name), "drmscope %s", command);
	argv[0] = name;
	if (argp_parse(&outermost, argc, argv, 0, &next, input))
		exit(EXIT_USAGE);
	argv[0] = command;
	if (next < argc)
		cli_usage_error("%s takes no argument '%s'; see `%s --help`", command, argv[next],
				name);
}

char **cli_parse_before_command(const struct argp *argp, int argc, char **argv, void *input)
{
	int own = 1;

	while (own < argc && !streq(argv[own], "--"))
		own++;
	cli_parse(argp, own, argv, input);
	return own < argc ? argv + own + 1 : NULL;
}

int cli_failed(struct cli *cli, const char *what, int err)
{
	if (!cli->error_shown)
		report_error(cli, "%s: %s", what, strerror(-err));
	cli->error_shown = false;
	return EXIT_FAILURE;
}

static int select_devices(struct cli *cli, struct drmscope *monitor)
{
	size_t count = drmscope_device_count(monitor);

	if (!count)
		return report_error(cli, "no GPU found: %s/sys/class/drm lists no card",
				    cli->options.sysroot ? cli->options.sysroot : "");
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
	int status, err = drmscope_open(&cli->options, monitor);

	status = err ? cli_failed(cli, "looking for cards", err) : select_devices(cli, *monitor);
	vec_free(&cli->devices);
	if (status && !err) {
		drmscope_close(*monitor);
		*monitor = NULL;
	}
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

// SPDX-License-Identifier: MIT
/* list and info, and what doctor shares with them. */
#include "cmd/devices.h"

#include "format/output.h"

typedef void (*devices_write_fn)(FILE *out, struct drmscope_device *const *devices, size_t count);

void device_command_parse(struct device_command *command, struct cli_syntax syntax, int argc,
			  char **argv)
{
	const struct cli_option options[] = {
		OPT_FLAG(0, "json", &command->json, "Print one JSON object"), OPT_END
	};

	command->json = false;
	syntax.options = options;
	cli_parse(&command->cli, CLI_MONITOR, &syntax, argc, argv);
}

int device_command_open(struct device_command *command, struct drmscope **monitor)
{
	struct cli *cli = &command->cli;

	return cli->devices.count ? cli_open_monitor(cli, monitor) : cli_open(cli, monitor);
}

int device_command_finish(struct device_command *command, struct drmscope *monitor, int err)
{
	size_t count = drmscope_device_count(monitor);

	drmscope_close(monitor);
	if (err)
		return cli_failed(&command->cli, "reading the cards", err);
	if (cli_flush())
		return EXIT_FAILURE;
	return count ? EXIT_SUCCESS : cli_no_card(&command->cli);
}

static int show_devices(struct device_command *command, devices_write_fn write)
{
	VEC(struct drmscope_device *) devices = { 0 };
	struct drmscope *monitor;
	int err = 0, status = device_command_open(command, &monitor);

	if (status)
		return status;
	for (size_t i = 0; i < drmscope_device_count(monitor) && !err; i++) {
		struct drmscope_device **device;

		if (!drmscope_device_selected(monitor, i))
			continue;
		device = vec_push(&devices);
		err = device ? drmscope_device_open_index(monitor, i, device) : -ENOMEM;
	}
	if (!err)
		write(stdout, devices.items, devices.count);
	vec_for_each(device, &devices)
		drmscope_device_close(*device);
	vec_free(&devices);
	return device_command_finish(command, monitor, err);
}

int list_main(int argc, char **argv)
{
	const struct cli_syntax syntax = {
		.doc = "List the cards, and whether each is supported.\v"
		       "Examples:\n"
		       "  drmscope list                       the cards of this machine\n"
		       "  drmscope list --sysroot bug.tar.gz  those of a capture",
		.hidden = CLI_COUNTING_OPTIONS,
	};
	struct device_command command;

	device_command_parse(&command, syntax, argc, argv);
	return show_devices(&command, command.json ? list_write_json : list_write_text);
}

int info_main(int argc, char **argv)
{
	const struct cli_syntax syntax = {
		.doc = "Print the name, type and value of each card's properties.\v"
		       "Examples:\n"
		       "  drmscope info -d card1              one card\n"
		       "  drmscope info | grep firmware       every card's firmware versions",
		.hidden = CLI_COUNTING_OPTIONS,
	};
	struct device_command command;

	device_command_parse(&command, syntax, argc, argv);
	return show_devices(&command, command.json ? info_write_json : info_write_text);
}

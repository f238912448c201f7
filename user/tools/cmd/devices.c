// SPDX-License-Identifier: MIT
/* list and info, and what doctor shares with them. */
#include "cmd/devices.h"

#include "format/properties.h"

#define OPTION_JSON 0x100

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct inquiry *inquiry = state->input;

	(void)argument;
	if (key == ARGP_KEY_INIT)
		state->child_inputs[0] = &inquiry->cli;
	else if (key == OPTION_JSON)
		inquiry->json = true;
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

void inquiry_parse(struct inquiry *inquiry, const char *doc, int argc, char **argv)
{
	const struct argp argp = {
		.doc = doc,
		.options = (const struct argp_option[]){ { "json", OPTION_JSON, NULL, 0,
							   "Print one JSON object", 0 },
							 { 0 } },
		.parser = parse_option,
		.children = (const struct argp_child[]){ { .argp = &cli_monitor_argp }, { 0 } },
	};

	cli_parse(&argp, argc, argv, inquiry);
}

int inquiry_open(struct inquiry *inquiry, struct drmscope **monitor)
{
	struct cli *cli = &inquiry->cli;
	int err;

	if (cli->devices.count)
		return cli_open_monitor(cli, monitor);
	err = drmscope_open(&cli->options, monitor);
	return err ? cli_failed(cli, "looking for cards", err) : EXIT_SUCCESS;
}

int inquiry_finish(struct inquiry *inquiry, struct drmscope *monitor, int err)
{
	const char *root = inquiry->cli.options.sysroot;
	size_t count = drmscope_device_count(monitor);

	drmscope_close(monitor);
	if (err)
		return cli_failed(&inquiry->cli, "looking at the cards", err);
	if (cli_flush())
		return EXIT_FAILURE;
	if (!count)
		cli_say("no GPU found: %s/sys/class/drm lists no card", root ? root : "");
	return count ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int show_devices(struct inquiry *inquiry, devices_write_fn write)
{
	VEC(struct drmscope_device *) devices = { 0 };
	struct drmscope *monitor;
	int err = 0, status = inquiry_open(inquiry, &monitor);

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
	return inquiry_finish(inquiry, monitor, err);
}

int list_main(int argc, char **argv)
{
	struct inquiry inquiry = { 0 };

	inquiry_parse(&inquiry, "List the cards, and whether each is supported.", argc, argv);
	return show_devices(&inquiry, inquiry.json ? list_write_json : list_write_text);
}

int info_main(int argc, char **argv)
{
	struct inquiry inquiry = { 0 };

	inquiry_parse(&inquiry, "Print the name, type and value of each card's properties.", argc,
		      argv);
	return show_devices(&inquiry, inquiry.json ? info_write_json : info_write_text);
}

/* SPDX-License-Identifier: MIT */
/* What the commands list, info and doctor share. */
#ifndef CMD_DEVICES_H
#define CMD_DEVICES_H

#include "common/cli.h"

struct device_command {
	struct cli cli;
	bool json;
};

/* Parses the arguments of a command whose only option of its own is --json. */
void device_command_parse(struct device_command *command, struct cli_syntax syntax, int argc,
			  char **argv);

/* As cli_open_monitor(), but a machine with no card is not an error. */
int device_command_open(struct device_command *command, struct drmscope **monitor);

/* Closes the monitor, flushes the output and returns the exit status. */
int device_command_finish(struct device_command *command, struct drmscope *monitor, int err);

#endif

/* SPDX-License-Identifier: MIT */
/* The commands that describe the cards and the machine. */
#ifndef CMD_DEVICES_H
#define CMD_DEVICES_H

#include "common/cli.h"

struct inquiry {
	struct cli cli;
	bool json;
};

/* Parses the arguments of a command whose only option of its own is --json. */
void inquiry_parse(struct inquiry *inquiry, const char *doc, int argc, char **argv);

/* As cli_open_monitor(), but a machine with no card is no failure. */
int inquiry_open(struct inquiry *inquiry, struct drmscope **monitor);

/* The exit status of a command that has printed its answer. */
int inquiry_finish(struct inquiry *inquiry, struct drmscope *monitor, int err);

#endif

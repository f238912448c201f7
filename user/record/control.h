/* SPDX-License-Identifier: MIT */
/* What steers a recording from outside: signals, and the command that it surrounds. */
#ifndef RECORD_CONTROL_H
#define RECORD_CONTROL_H

#include "record/settings.h"
#include "run/command.h"

struct control {
	struct launcher launcher;
	struct command command;
	int signal_fd;
	int exec_fd; /* open from the command's start until it has been executed, or could not be */
	bool has_command;
	/* For the caller to clear: */
	bool interrupted;
	bool asked_to_write;
};

/* Catches the signals. @control is to be closed even if this fails. */
int control_open(struct control *control, const struct record_settings *settings);
void control_close(struct control *control);

int control_start_command(struct control *control, char *const *argv);
/* Whether the command has been executed, though it may have ended since. */
bool control_command_began(const struct control *control);

/* Sleeps until the monotonic @until_ns, until there is news, or until @fd, unless -1, is readable.
 */
void control_wait(struct control *control, uint64_t until_ns, int fd);

#endif

/* SPDX-License-Identifier: MIT */
/* What steers a recording from outside: signals, and the command that it surrounds. */
#ifndef CMD_RECORD_CONTROL_H
#define CMD_RECORD_CONTROL_H

#include "cmd/record/settings.h"
#include "session/command.h"

struct control {
	struct launcher launcher;
	struct command command;
	int signal_fd;
	int exec_fd; /* open from the command's start until it has been executed, or could not be */
	bool has_command;
	/* For the caller to clear: */
	int interrupted; /* the last signal that asked us to end, or 0 */
	bool asked_to_write;
};

/* Catches the signals. @control is to be closed even if this fails. */
int control_open(struct control *control, const struct record_settings *settings);
void control_close(struct control *control);

/* After a signal to end, the command is not started, and seems to have died of that. */
int control_start_command(struct control *control, char *const *argv);
/* Whether the command has been executed, though it may have ended since. */
bool control_command_began(const struct control *control);

/* Sleeps until the monotonic @until_ns, or until there is a signal or news of the command. */
void control_wait(struct control *control, uint64_t until_ns);

#endif

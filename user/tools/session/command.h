/* SPDX-License-Identifier: MIT */
/* Running a command so that it cannot tell that it is being measured. */
#ifndef SESSION_COMMAND_H
#define SESSION_COMMAND_H

#include "session/reaper.h"

/* What all the runs share. */
struct launcher {
	struct identity identity;
	sigset_t original_mask;
	sigset_t passed_signals;
	int signal_fd;	 /* readable when there is a signal to pass on */
	int interrupted; /* the last signal that asked us to end, or 0 */
};

struct command {
	pid_t reaper;
	pid_t pid; /* 0 until it is known */
	int fd;	   /* readable when there is news */
	/* The news: */
	int setup_error;
	int exec_error;
	bool ended;
	bool has_survivors;
	int status;
	uint64_t wall_ns;
};

/* Sets HOME, USER and LOGNAME too. @user is a name or a number; -ENOENT if there is none such. */
int launcher_set_user(struct launcher *launcher, const char *user);
/* From here on, signals that would end us wait in `signal_fd`. */
int launcher_catch_signals(struct launcher *launcher);
void launcher_free(struct launcher *launcher);

/* Takes the waiting signals, and passes on those that @command, which may be NULL, has not had. */
void launcher_forward_signals(struct launcher *launcher, const struct command *command);

int command_start(struct command *command, const struct launcher *launcher, char *const *argv,
		  struct drmscope_watch *watch);
/* Takes one piece of news, waiting for it if need be. */
void command_receive(struct command *command);
void command_signal(const struct command *command, int signal);
/* Once it has ended: lets go of what is left of its tree, or kills that. */
void command_release(struct command *command, bool kill_survivors);

#endif

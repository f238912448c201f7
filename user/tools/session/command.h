/* SPDX-License-Identifier: MIT */
/*
 * Runs a command with the caller's descriptors, signal mask and process group.
 *
 * A helper process, the reaper, stands between drmscope and the command. It is the root of the
 * measured process tree, adopts the tree's orphans and forwards signals. drmscope cannot be that
 * root itself: it may have children from before its exec, and one run's daemons would be counted
 * in the next run.
 */
#ifndef SESSION_COMMAND_H
#define SESSION_COMMAND_H

#include <signal.h>
#include <sys/types.h>

#include "drmscope.h"

#define STATUS_OWN_FAILURE 125
#define STATUS_CANNOT_RUN  126
#define STATUS_NOT_FOUND   127
#define STATUS_SIGNAL	   128

struct credentials {
	uid_t uid;
	gid_t gid;
	gid_t *groups; /* NULL to keep our own credentials */
	int group_count;
};

struct launch {
	char *const *argv;
	char *const *envp;
	const struct credentials *credentials;
	const sigset_t *signal_mask;
	const sigset_t *forwarded_signals;
	struct drmscope_watch *watch; /* may be NULL */
};

/* The reaper sends this once after the exec, and once more when the command has ended. */
struct exit_info {
	pid_t pid;
	int setup_error; /* an errno if we failed before the exec */
	int exec_error;	 /* an errno if the exec failed */
	bool ended;
	int status;	     /* as a shell gives it */
	uint64_t started_ns; /* by our monotonic clock */
	uint64_t wall_ns;
	uint64_t cpu_ns; /* of the command, and of the descendants that had ended by then */
};

struct command {
	pid_t reaper; /* 0 if no command was started */
	int fd;	      /* readable when the command has ended, and again when its survivors have */
	struct exit_info exit;
	bool has_survivors; /* descendants are still alive */
};

/* The bytes that pass between drmscope and the reaper once the command has ended. */
enum reaper_message {
	WATCH_SURVIVORS = 1,
	KILL_SURVIVORS,
	SOME_SURVIVE, /* the answer to either; NONE_SURVIVES may follow it */
	NONE_SURVIVES,
};

/* Also sets HOME, USER and LOGNAME. @user is a name or a number. Returns 0 or -errno. */
int credentials_init(struct credentials *credentials, const char *user);

/* Returns when the exec has succeeded, or when the command has ended with an error in `exit`. */
void command_start(struct command *command, const struct launch *launch);
/* Waits for the next exit_info from the reaper. */
void command_receive(struct command *command);
/* For a command that has ended: sets `has_survivors`. The command's pid stays taken until then. */
void command_find_survivors(struct command *command, bool kill);
/* Sets it again, when `fd` is readable. */
void command_receive_survivors(struct command *command);
/* Ends the reaper of a command that has ended. */
void command_release(struct command *command);

static inline bool command_is_running(const struct command *command)
{
	return command->reaper && !command->exit.ended;
}

/* Runs in a child of fork(), until @socket is closed. */
_Noreturn void reaper_main(const struct launch *launch, int socket);
/* Has @reaper forward a signal that we got from @sender, unless the command got it as well. */
bool reaper_relay(pid_t reaper, int signal, pid_t sender);

#endif

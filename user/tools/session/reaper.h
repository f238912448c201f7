/* SPDX-License-Identifier: MIT */
/*
 * The process between drmscope and the command. It is the root of the measured tree and adopts the
 * tree's orphans. drmscope cannot be that root itself: it may have children from before its exec,
 * and one run's daemons would be counted in the next. It also passes signals on.
 */
#ifndef SESSION_REAPER_H
#define SESSION_REAPER_H

#include <signal.h>
#include <sys/types.h>

#include "drmscope.h"

#define STATUS_OWN_FAILURE 125
#define STATUS_CANNOT_RUN  126
#define STATUS_NOT_FOUND   127
#define STATUS_SIGNAL	   128

struct identity {
	uid_t uid;
	gid_t gid;
	gid_t *groups; /* NULL to stay who we are */
	int group_count;
};

struct launch {
	char *const *argv;
	const struct identity *identity;
	const sigset_t *signal_mask;
	const sigset_t *passed_signals;
	struct drmscope_watch *watch; /* may be NULL */
};

/* What the reaper sends. A command that could not start is reported as failed, then as ended. */
struct reaper_message {
	enum {
		REAPER_STARTED,
		REAPER_SETUP_FAILED,
		REAPER_EXEC_FAILED,
		REAPER_ENDED
	} kind;
	int value; /* the pid, an errno, or the status as a shell gives it */
	bool has_survivors;
	uint64_t wall_ns;
};

/*
 * Runs in a child of fork(). The command's pid stays taken until the other end of @socket closes.
 * If a byte comes before that, whatever is left of the tree is killed.
 */
_Noreturn void reaper_main(const struct launch *launch, int socket);

/* Has @reaper pass on a signal that we got from @sender, unless the command got it as well. */
bool reaper_relay(pid_t reaper, int signal, pid_t sender);

#endif

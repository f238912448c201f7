/* SPDX-License-Identifier: MIT */
/*
 * Choosing the processes whose files are worth a look, where nothing names a card's clients. A new
 * process gets a few looks in its first seconds. The older ones take turns within a fixed budget,
 * so that their number lengthens the round and does not raise the cost.
 */
#ifndef PROC_PROC_SCAN_H
#define PROC_PROC_SCAN_H

#include "proc/procfs.h"

/*
 * Looks through a process's files, and returns how many it has or a negative errno. With @recent,
 * any node that it finds has been opened since the previous pass.
 */
typedef int (*look_fn)(void *context, uint32_t pid, bool recent);

struct watched;

/* A zeroed one is ready for use. */
struct newcomers {
	VEC(struct watched) young;
	VEC(struct watched) old;
	size_t turn; /* in `old` */
	int64_t budget;
	pid_list listed; /* all of /proc, when it was last listed */
	pid_list spare;	 /* only to save allocating it */
	uint64_t listed_ns;
	uint64_t passed_ns;
	uint32_t newest_pid;
};

void newcomers_free(struct newcomers *newcomers);

/* The first pass looks at every process. Returns 0 or -ENOMEM. */
int newcomers_pass(struct newcomers *newcomers, uint64_t now_ns, look_fn look, void *context);

#endif

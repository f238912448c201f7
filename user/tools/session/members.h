/* SPDX-License-Identifier: MIT */
/* Which processes belong to the measured command, as far as /proc and the snapshots tell. */
#ifndef SESSION_MEMBERS_H
#define SESSION_MEMBERS_H

#include <sys/types.h>

#include "stats/series.h"

#define CGROUP_MOUNT "/sys/fs/cgroup"

enum process_side {
	SIDE_UNKNOWN, /* it has exited, or is in another pid namespace */
	SIDE_COMMAND,
	SIDE_NEIGHBOUR,
	SIDE_COUNT
};

/* Whether @pid is @root or descends from it. With a @root of 0, every process is a neighbour. */
enum process_side side_of_pid(uint64_t pid, pid_t root);

/* A zeroed one is empty. */
struct members {
	pid_t root;	   /* of the command's tree; 0 until the command has started */
	word_list cgroups; /* whose processes count too; the owner sets and frees it */
	/* private: */
	VEC(struct known_process) known;
};

/* For a process of a snapshot. The answer is remembered, so it stays after the process exits. */
enum process_side members_side(struct members *members, const struct drmscope_record *process);
/* For a process that had exited before the run: it is a neighbour, whatever its cgroup. */
void members_exclude(struct members *members, const struct drmscope_record *process);
/* Forgets the answers, and frees them. */
void members_clear(struct members *members);

/* The descendants that outlived a command. Each text is the name of one, or empty. */
struct survivors {
	char any[PROCESS_NAME_BYTES];
	char with_card[PROCESS_NAME_BYTES];
	bool are_hidden; /* the open files of some could not be read */
};

void survivors_find(struct survivors *survivors, pid_t root);

/* Whether the machine has any hierarchy of cgroup v1. */
bool has_cgroup_v1(void);
/* Whether a cgroup has had work according to @report, or exists in version 2. @mount may be NULL.
 */
bool cgroup_exists(const char *path, const char *mount, const struct drmscope_record *report);

#endif

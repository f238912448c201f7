/* SPDX-License-Identifier: MIT */
/*
 * One process's files in /proc. None of this calls into a driver. @root is the sysroot, or empty
 * on the live system, and errors are negative errnos.
 */
#ifndef PROC_PROCFS_H
#define PROC_PROCFS_H

#include <stdint.h>

#include "base/vec.h"
#include "usage_types.h"

/* A capture has no device numbers, so any of its descriptors may be a node. */
#define MINOR_UNKNOWN 0x7fffffff
#define ACCEL_MINORS  (1 << 20) /* added to the minor of an accel node */

typedef VEC(uint32_t) pid_list;

struct process_identity {
	char name[COMM_BYTES];
	uint64_t start_ticks; /* tells apart the processes that have had one pid */
	bool ended;	      /* a zombie */
};

struct open_node {
	int fd;
	int minor;
};

struct open_files {
	VEC(struct open_node) nodes; /* the DRM nodes among them */
	size_t count;
	bool has_kfd;
};

/* Replaces @pids with the numbered entries of the directory @path, in rising order. */
int pid_list_read(pid_list *pids, const char *root, const char *path);
void pid_list_sort(pid_list *pids);

int procfs_identify(const char *root, uint32_t pid, struct process_identity *identity);

/* Its real user id, as our user namespace shows it. */
int procfs_uid(const char *root, uint32_t pid, uint32_t *uid);

/* The process of which @id is a thread, or @id itself. */
uint32_t procfs_leader(const char *root, uint32_t id);

/* Whether @pid is @ancestor or descends from it, on the live system. */
bool procfs_descends_from(uint32_t pid, uint32_t ancestor);

/* Its cgroup's path, as our cgroup namespace shows it. */
int procfs_cgroup(const char *root, uint32_t pid, char *path, size_t size);

/* Replaces @files. It takes a system call for each open file. */
int procfs_open_files(const char *root, uint32_t pid, struct open_files *files);

/* How many files it has open, in one system call; 0 before Linux 6.2, which does not say. */
int procfs_count_files(uint32_t pid);

bool procfs_still_open(const char *root, uint32_t pid, const struct open_node *node);

/* Whether we may not read the process's fdinfo. */
bool procfs_is_denied(uint32_t pid);

/* The pid that was handed out last, or 0 if that cannot be told. */
uint32_t procfs_newest_pid(void);

#endif

/* SPDX-License-Identifier: MIT */
/*
 * Chooses the processes whose open files to scan, where nothing else names a card's clients. A new
 * process is scanned a few times in its first seconds. Older ones are scanned in rotation, at a
 * fixed rate of system calls, so that more processes make the rotation longer and cost no more.
 */
#ifndef PROC_PROC_SCAN_H
#define PROC_PROC_SCAN_H

#include "proc/procfs.h"

/*
 * Scans a process's files, and returns how many it has or a negative errno. With @recent,
 * any node that it finds has been opened since the previous run.
 */
typedef int (*scan_process_fn)(void *context, uint32_t pid, bool recent);

struct scanned_process;

/* A zeroed one is ready for use. */
struct proc_scan {
	VEC(struct scanned_process) young;
	VEC(struct scanned_process) old;
	size_t next_old; /* in `old` */
	int64_t budget;
	pid_list listed; /* all of /proc, when it was last listed */
	pid_list spare;	 /* only to save allocating it */
	uint64_t listed_ns;
	uint64_t run_ns;
	uint32_t newest_pid;
};

void proc_scan_free(struct proc_scan *scan);

/* The first run scans every process. Returns 0 or -ENOMEM. */
int proc_scan_run(struct proc_scan *scan, uint64_t now_ns, scan_process_fn scan_process,
		  void *context);

#endif

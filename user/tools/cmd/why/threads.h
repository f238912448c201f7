/* SPDX-License-Identifier: MIT */
/* Follows a tree of processes in /proc, and samples what its submitting threads are doing. */
#ifndef CMD_WHY_THREADS_H
#define CMD_WHY_THREADS_H

#include <sys/types.h>

#include "drmscope.h"
#include "stats/time_split.h"

#define MAX_SAMPLED_THREADS 32

struct sampled_thread {
	pid_t pid, tid;
	uint64_t on_cpu_ns, cpu_wait_ns; /* its totals at the last scan */
};

struct thread_list {
	size_t count;
	struct sampled_thread items[MAX_SAMPLED_THREADS];
};

/* A zeroed one is empty. */
struct threads {
	VEC(pid_t) pids; /* of the tree, at the last scan */
	struct thread_list sampled;
	bool are_submitters; /* else they are the main threads, since no submitter is known */
	/* What the sampled threads have gained between scans: */
	uint64_t on_cpu_ns, cpu_wait_ns;
};

void threads_free(struct threads *threads);
/* Finds the descendants of @root, and with @with_root that too. @watch may be NULL. */
void threads_scan(struct threads *threads, pid_t root, bool with_root,
		  struct drmscope_watch *watch);
/* Brings `on_cpu_ns` and `cpu_wait_ns` up to date without a scan. */
void threads_read_totals(struct threads *threads);
/* The state of the most active sampled thread; THREAD_STATES if none can be read. */
enum thread_state threads_sample(const struct threads *threads);

#endif

/* SPDX-License-Identifier: MIT */
/* Finding the processes that have a card open, without looking at all of them each time. */
#ifndef MONITOR_DISCOVERY_H
#define MONITOR_DISCOVERY_H

#include "monitor/gpu.h"
#include "proc/proc_scan.h"

/* A zeroed one is ready for use. */
struct discovery {
	struct newcomers newcomers;
	pid_list submitters; /* whose jobs the scheduler has seen since the previous snapshot */
	pid_list rocm_pids;

	/* Only to save allocating them. */
	pid_list pids;
	struct open_files files;
};

void discovery_free(struct discovery *discovery);

/* Brings each card's holders and `rocm_pids` up to date, and empties `submitters`. */
int discovery_run(struct discovery *discovery, const struct proc_view *view, const gpu_list *gpus,
		  uint64_t now_ns);

#endif

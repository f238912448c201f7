/* SPDX-License-Identifier: MIT */
/* Processes as this reader's namespaces show them. */
#ifndef PROC_PROCESS_H
#define PROC_PROCESS_H

#include <stdbool.h>
#include <stdint.h>

#include "layout.h"
#include "proc/procfs.h"

struct pid_view {
	uint32_t namespace_inode;
	int64_t boottime_offset_ns;
	bool proc_is_ours;
};

void pid_view_init(struct pid_view *view);

/* Whether our pids are those of the initial namespace. */
bool pid_view_is_host(const struct pid_view *view);

/* Its pid in our namespace, or 0 if it is outside that. */
uint32_t pid_view_translate(const struct pid_view *view, const struct process_counts *process);

/* Whether @identity is that of the process that started at that time. */
bool pid_view_is_same(const struct pid_view *view, const struct process_identity *identity,
		      uint64_t start_boottime_ns);

/* Whether the process that had @pid, and started at that time, has ended. */
bool pid_view_has_exited(const struct pid_view *view, uint32_t pid, uint64_t start_boottime_ns);

#endif

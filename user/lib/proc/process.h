/* SPDX-License-Identifier: MIT */
/* Processes as this reader's namespaces show them. */
#ifndef PROC_PROCESS_H
#define PROC_PROCESS_H

#include "proc/cgroup.h"
#include "proc/procfs.h"

#define UID_RANGES 8

struct pid_view {
	uint32_t namespace_inode;
	int64_t boottime_offset_ns;
	bool proc_is_ours; /* /proc belongs to our pid namespace */
};

struct proc_view {
	const char *root; /* the sysroot; empty on the live system */
	uint32_t pid;	  /* our own */
	struct pid_view pids;
	struct cgroup_view cgroups;
	bool sees_all;	   /* no process is hidden by a namespace or for lack of privilege */
	bool follows_self; /* each snapshot looks for the cards that our own process has opened */
	char boot_id[9];   /* its first digits; empty if a capture lacks it */
	size_t uid_range_count;
	struct uid_range {
		uint64_t inside, outside, count;
	} uid_ranges[UID_RANGES];
};

extern const struct unavailable proc_files_denied;

/* Whether our pids are those of the initial namespace. */
bool pid_view_is_host(const struct pid_view *view);

/* A start time by the kernel's CLOCK_BOOTTIME, as /proc/PID/stat would show it to us. */
uint64_t pid_view_ticks(const struct pid_view *view, uint64_t start_ns);

/* Sets all but `cgroups`. @root is borrowed. */
void proc_view_init(struct proc_view *view, const char *root);

/* A uid that the kernel saved, as our user namespace shows it. False if it has none there. */
bool proc_view_map_uid(const struct proc_view *view, uint32_t uid, uint32_t *mapped);

#endif

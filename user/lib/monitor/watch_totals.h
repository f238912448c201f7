/* SPDX-License-Identifier: MIT */
/*
 * What the watched processes have used, from the gains of their entries in the table of processes.
 * Unlike a stream of events, that table drops nothing when its reader falls behind.
 */
#ifndef MONITOR_WATCH_TOTALS_H
#define MONITOR_WATCH_TOTALS_H

#include "base/vec.h"
#include "jobs/drm_sched/maps.h"
#include "proc/process.h"

enum membership {
	NOT_WATCHED,
	WATCHED_CGROUP,
	WATCHED_TREE
};

typedef enum membership (*membership_fn)(void *context, const struct process_counts *process);

struct spending_slot {
	struct tenant_counts seen;
	size_t member;	   /* its place in `members`, counting from 1; 0 if it has none */
	uint64_t last_job; /* after the end: the count of jobs at which it is closed */
	bool closed;
};

struct spending_member {
	struct process_counts gained;
	uint64_t executing_ns[ENGINE_COUNT];
	enum membership membership;
};

struct spending_device {
	char name[NAME_BYTES];
	uint64_t others_ns;
	uint64_t lost_before;
	uint64_t lost;
	uint64_t jobs;	   /* watched ones that the table has, ended or not */
	uint64_t streamed; /* watched ones that the stream has brought; for the caller to raise */
};

/* A zeroed one is ready for spending_begin(). */
struct spending {
	VEC(struct spending_slot) slots;
	VEC(struct spending_member) members;
	struct spending_device devices[MAX_DEVICES];
	uint64_t unplaced_lost_before;
	uint64_t pending;
	bool ended;
};

void spending_free(struct spending *spending);

int spending_begin(struct spending *spending, const struct counts *counts);
int spending_update(struct spending *spending, const struct counts *counts,
		    membership_fn membership_of, void *context);
void spending_end(struct spending *spending);

/* Whether jobs of the process in @slot no longer count. */
bool spending_is_closed(const struct spending *spending, size_t slot);

/* As drmscope_watch_report(). */
void spending_report(const struct spending *spending, const struct pid_view *pids,
		     struct drmscope_record *report);

#endif

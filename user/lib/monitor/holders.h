/* SPDX-License-Identifier: MIT */
/* The processes that hold one card open, and their cgroups, as /proc and KFD show them. */
#ifndef MONITOR_HOLDERS_H
#define MONITOR_HOLDERS_H

#include "base/clock.h"
#include "monitor/census.h"
#include "monitor/ledger.h"
#include "proc/cgroup.h"
#include "proc/process.h"

/* One that is gone is listed this long after its last work, and in two snapshots at the least. */
#define LINGER_NS	 (60 * NS_PER_SEC)
#define LINGER_SNAPSHOTS 2

/* How this reader sees processes. */
struct proc_view {
	const char *root; /* the sysroot; empty on the live system */
	struct pid_view pids;
	struct cgroup_view cgroups;
	bool sees_all; /* no process is hidden by a namespace or for lack of privilege */
};

struct holder_cgroup {
	struct cgroup_name *name;
	struct usage usage;
	double joules;
	size_t members;
	char path[]; /* as /proc gives it */
};

struct holder {
	uint32_t pid;
	bool outside; /* of our namespace; `pid` is then the host's, and the identity is empty */
	struct process_identity identity;
	struct holder_cgroup *cgroup; /* NULL if it is not known */
	VEC(struct open_node) nodes;
	bool has_kfd;
	bool nodes_are_recent; /* any that have not been read were opened since the last census */
	bool lost_node;	       /* so it may have opened another in its place */
	bool submits;	       /* the kernel has named it as the one that uses its files */
	bool wanted;	       /* another source listed it in the last snapshot */
	uint64_t held_ns;      /* when it last had anything of the card */
	unsigned int idle_snapshots;

	/* From the latest census. */
	int err; /* of its fdinfo; -EAGAIN until that has been read */
	bool owns_client;
	bool has_user_queues;
	struct footprint memory;
	struct rocm_usage rocm;
	struct usage usage;
	double joules;

	bool recorded; /* in the current snapshot */
};

struct holders {
	struct census *census;
	bool requested;
	bool files_requested;
	struct ledger ledger;
	VEC(struct holder) processes; /* in order of pid */
	VEC(struct holder_cgroup *) cgroups;
	bool failed; /* memory has run out */

	/* For finding them. */
	bool surveyed;
	bool has_debugfs;
	pid_list listed; /* by debugfs, at the previous snapshot */

	struct usage usage;   /* of all clients together */
	uint64_t read_ns;     /* when fdinfo was last read */
	uint64_t interval_ns; /* since the reading before; 0 if there was none */
	bool fresh;	      /* that was for this snapshot */
	uint64_t busy_ns;     /* the sum of each interval's busiest engine */
	bool has_queues;      /* that bypass the scheduler */
};

/* What the next census is to cover. */
struct census_order {
	const pid_list *rocm_pids;
	bool files;
	bool awake;
};

bool holders_init(struct holders *holders, const struct card *card);
void holders_free(struct holders *holders);

/* Holders move when one is added. These two give only a process that has not ended. */
struct holder *holders_find(struct holders *holders, uint32_t pid, bool outside);
/* Adds it if need be. NULL if there is no such process. */
struct holder *holders_get(struct holders *holders, const struct proc_view *view, uint32_t pid,
			   bool outside);

/* Notes who has ended, moved or closed a node, and forgets those that have long been gone. */
void holders_refresh(struct holders *holders, const struct proc_view *view, uint64_t now_ns);

/* Whether some client has been read too seldom to tell if it works. */
bool holders_need_reading(const struct holders *holders);

void holders_request(struct holders *holders, const struct proc_view *view,
		     const struct census_order *order);
/* Waits until @deadline_ns at most. A census that is late leaves the previous figures standing. */
void holders_collect(struct holders *holders, const struct proc_view *view, uint64_t deadline_ns);

#endif

/* SPDX-License-Identifier: MIT */
/*
 * What a monitor keeps of the kernel's processes and cgroups. The kernel's tables fill up with dead
 * ones and stay full, so there is a copy only of each tenant that may still be listed.
 */
#ifndef MONITOR_TENANT_HISTORY_H
#define MONITOR_TENANT_HISTORY_H

#include "base/vec.h"
#include "jobs/drm_sched/maps.h"
#include "proc/cgroup.h"

struct tenant_past {
	uint64_t engines_ns[ENGINE_COUNT]; /* with the jobs that were executing */
	uint64_t gained_ns;		   /* in this interval, over all engines */
	uint64_t busiest_ns;		   /* the same, on the busiest one */
	double joules;
	struct cgroup_name *name; /* a cgroup's, from its first report on */
	uint8_t listings_since_gone;
	bool changed; /* or has jobs; for whoever measures it to clear */
	bool gone;    /* for all that we can tell */
	bool ended;   /* for certain */
	bool wanted;  /* a cgroup of a process in the current snapshot */

	struct tenant_counts tenant; /* as last read; the rest of its entry follows */
};

struct tenant_slot {
	struct tenant_past *past; /* NULL if the slot is free or its tenant has been retired */
	/* Enough to tell whether a retired one is still there, unchanged. */
	uint32_t jobs;
	uint16_t generation;
	bool retired;
};

typedef VEC(uint16_t) slot_list;

/* A zeroed one is ready for use. */
struct tenant_history {
	VEC(struct tenant_slot) tables[TABLE_COUNT];
	slot_list kept[TABLE_COUNT]; /* those that had a past when last read, in rising order */
	uint64_t rest_mark;
	uint64_t devices;
};

void tenant_history_free(struct tenant_history *history);

/* Brings the copies up to date, for the @devices whose slots have a bit. */
int tenant_history_read(struct tenant_history *history, struct counter *counter,
			const struct counts *counts, uint64_t devices);

/* Drops the copy of a tenant that has ended and will not be listed again. */
void tenant_history_retire(struct tenant_history *history, struct tenant_slot *slot);

static inline const struct process_counts *process_of(const struct tenant_past *past)
{
	return (const struct process_counts *)&past->tenant;
}

static inline const struct cgroup_counts *cgroup_of(const struct tenant_past *past)
{
	return (const struct cgroup_counts *)&past->tenant;
}

#endif

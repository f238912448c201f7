/* SPDX-License-Identifier: MIT */
/* Reading the pinned file `totals`, which needs no bpf() and is the same in every layout. */
#ifndef JOBS_DRM_SCHED_TOTALS_H
#define JOBS_DRM_SCHED_TOTALS_H

#include <stdint.h>

#include "base/vec.h"
#include "jobs/drm_sched/maps.h"

/*
 * What the maps would hold, in our own memory, for pins whose maps cannot be used as they are.
 * Allocate it with calloc(): it is some megabytes, of which little is ever touched.
 */
struct map_copy {
	uint64_t now_ns; /* when it was read, by the kernel's clock; 0 before the first reading */
	bool sums_only;	 /* see struct counts */
	struct poll_header header;
	struct state state;
	struct device_counts devices[MAX_DEVICES];
	struct ring_counts rings[MAX_RINGS];
	struct ring_histograms histograms[MAX_RINGS];
	struct process_counts processes[PROCESS_SLOTS];
	struct cgroup_counts cgroups[CGROUP_SLOTS];
	VEC(struct executing_job) executing;
	VEC(char *) lines; /* of `totals`, as they were last read */
};

/* The entries that stand for @map. */
void *map_copy_table(struct map_copy *copy, enum object map);

/* Accepts NULL. */
void map_copy_free(struct map_copy *copy);

/*
 * Brings @copy up to date from the file in @dir. Returns -EPROTO if the file has another format,
 * -ELIBACC if json-c is not installed, and -ESTALE if counting has started again since the last
 * call.
 */
int totals_read(const char *dir, struct map_copy *copy);

#endif

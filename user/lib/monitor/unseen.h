/* SPDX-License-Identifier: MIT */
/*
 * Jobs that were already on a ring when counting began. They raise no event until they end, and a
 * hung one never does, so amdgpu's fences stand in for them. When such a job ends the kernel side
 * charges it from the start of counting, and takes over the time that was shown here.
 */
#ifndef MONITOR_UNSEEN_H
#define MONITOR_UNSEEN_H

#include "jobs/drm_sched/maps.h"
#include "proc/drm_debugfs.h"

struct gpu;
struct moment;

/* A total that runs ahead of the kernel side's. */
struct bridged_total {
	uint64_t ns;
	uint64_t gained_ns;
	uint64_t added_ns; /* the part that the kernel side does not have */
	bool running;
	bool just_ended;
};

struct unseen_ring {
	char name[NAME_BYTES];
	enum engine engine;
	uint32_t last; /* the sequence number of the last job that was not seen */
	uint32_t left;
	struct bridged_total total;
};

/* A zeroed one is ready for use. */
struct unseen {
	bool looked;
	bool sifted;
	VEC(struct unseen_ring) rings;
	fence_list fences; /* only to save allocating it */
	struct bridged_total device;
};

void unseen_free(struct unseen *unseen);

/* To be called once counting has begun, and before each reading of the counts. */
void unseen_read_fences(struct unseen *unseen, const struct card *card);

/* Whether such a job has the ring, so that the oldest that the kernel side knows is still waiting.
 */
bool unseen_holds_ring(const struct unseen *unseen, const char *name);

/* These amend what rings_report() and tenants_report() have made. @slot may be -1. */
void unseen_amend_rings(struct gpu *gpu, const struct counts *counts, int slot,
			const struct moment *moment);
void unseen_amend_tenants(struct gpu *gpu, const struct moment *moment);

#endif

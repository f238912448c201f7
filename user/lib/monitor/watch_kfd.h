/* SPDX-License-Identifier: MIT */
/* Tells a watch which processes have had ROCm queues since it began, and of their evictions. */
#ifndef MONITOR_WATCH_KFD_H
#define MONITOR_WATCH_KFD_H

#include "device/topology.h"
#include "jobs/drm_sched/kfd_users.h"
#include "monitor/monitor.h"
#include "monitor/watch_totals.h"

struct kfd_watched_card {
	struct card card;
	struct topology topology;
};

/* A zeroed one is ready for use. */
struct watch_kfd {
	struct kfd_users users;
	uint64_t since_ns; /* when the watch began */
	pid_list tree;	   /* watched processes that had made their queues before then */
	VEC(struct kfd_watched_card) cards;
};

void watch_kfd_free(struct watch_kfd *kfd);

/*
 * Call one of these after each reading of @sched, the first before watch_totals_begin(). They
 * return 0 or a negative errno.
 */
int watch_kfd_begin(struct watch_kfd *kfd, const struct job_source *sched,
		    const struct drmscope *monitor, struct watch_totals *totals);
int watch_kfd_update(struct watch_kfd *kfd, const struct job_source *sched,
		     struct watch_totals *totals);

/* After watch_kfd_begin(), for a root that was already running. Returns 0 or -ENOMEM. */
int watch_kfd_set_root(struct watch_kfd *kfd, uint32_t root_pid);

#endif

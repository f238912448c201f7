/* SPDX-License-Identifier: MIT */
/* Reading the map `kfd_users`: the processes that have asked KFD for queues. */
#ifndef JOBS_DRM_SCHED_KFD_USERS_H
#define JOBS_DRM_SCHED_KFD_USERS_H

#include "device/topology.h"
#include "jobs/drm_sched/source.h"

#define KFD_SOURCE "kfd"

/* A zeroed one is empty. Free `entries` with vec_free(). */
struct kfd_users {
	VEC(struct kfd_user) entries; /* their times are by our own clock */
	bool overflowed; /* a process may have found no slot, or lost it, since the last reading */
	struct state state; /* at that reading */
};

/* Brings @users up to @sched's latest reading. Returns 0 or a negative errno. */
int kfd_users_read(struct kfd_users *users, const struct drm_sched *sched);

/*
 * The entry of the host's @pid that may be on the card with @topology, and had not ended before
 * @since_ns. Of the entries for several partitions it gives the one that had queues last, or
 * else the oldest. NULL if there is none.
 */
const struct kfd_user *kfd_users_find(const struct kfd_users *users, uint32_t pid,
				      const struct topology *topology, uint64_t since_ns);

/*
 * Appends a row of @type that identifies @user's process, and one for its cgroup. Returns the
 * former, or NULL if memory has run out.
 */
struct usage_row *kfd_user_add_row(const struct kfd_user *user, enum row_type type,
				   const struct job_source *sched, struct card_usage *card);

/* Sets the figures of its evictions, as they are at @now_ns. */
void kfd_user_evictions(const struct kfd_user *user, uint64_t now_ns, struct usage *usage);

#endif

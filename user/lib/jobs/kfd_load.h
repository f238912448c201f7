/* SPDX-License-Identifier: MIT */
/*
 * A card's mean load between two snapshots, and the mean occupancy of its ROCm processes. The
 * driver's own figures cover only the last moment, which says little about a whole interval.
 */
#ifndef JOBS_KFD_LOAD_H
#define JOBS_KFD_LOAD_H

#include "jobs/kfd_files.h"

struct kfd_load;

/* Starts measuring. It may block. NULL on failure. */
struct kfd_load *kfd_load_start(const struct card *card);
/* Accepts NULL. */
void kfd_load_stop(struct kfd_load *load);

/* Whether the firmware adds up the load itself, so that nothing has to be read between reports. */
bool kfd_load_accumulates(const struct kfd_load *load);

/*
 * Returns the mean percentage since the previous call; at the first, the load of the moment. Sets
 * `mean_occupancy` of those of @processes that were sampled, and samples these from now on. It may
 * block.
 */
struct figure kfd_load_take(struct kfd_load *load, const struct topology *topology,
			    kfd_files_list *processes);

#endif

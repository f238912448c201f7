/* SPDX-License-Identifier: MIT */
/*
 * What debugfs tells root of a card's clients and rings. None of it wakes the card. Files are
 * opened by name only: reading some of their neighbours resets the GPU or evicts its memory.
 */
#ifndef PROC_DRM_DEBUGFS_H
#define PROC_DRM_DEBUGFS_H

#include "device/card.h"
#include "proc/procfs.h"

struct ring_fences {
	char name[NAME_BYTES];
	uint32_t signaled; /* sequence numbers, which wrap */
	uint32_t emitted;
};

typedef VEC(struct ring_fences) fence_list;

/* Replaces @pids with one for each open file, in rising order. Old kernels give thread ids. */
int debugfs_read_clients(const struct card *card, pid_list *pids);

/* Replaces @rings with those of amdgpu's that take jobs. */
int debugfs_read_fences(const struct card *card, fence_list *rings);

/* Whether an amdgpu client has queues that it feeds from user space. */
bool debugfs_has_user_queues(const char *root, uint64_t client_id);

#endif

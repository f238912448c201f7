/* SPDX-License-Identifier: MIT */
/* ROCm's processes, from KFD's files in sysfs. Opening /dev/kfd would make us one of them. */
#ifndef PROC_KFD_H
#define PROC_KFD_H

#include "device/card.h"
#include "proc/procfs.h"

enum rocm_figure {
	ROCM_VRAM_BYTES,
	ROCM_COPY_US,
	ROCM_COMPUTE_UNITS,
	ROCM_FIGURE_COUNT
};

/* One process's use of one card, summed over the card's partitions. */
struct rocm_usage {
	bool uses_card;
	bool has_queues;
	uint64_t figures[ROCM_FIGURE_COUNT];
	int errs[ROCM_FIGURE_COUNT];
};

/* KFD's names for a card: one for each partition. */
typedef VEC(uint64_t) gpu_id_list;

/* These pids are the host's, in any namespace. */
int rocm_read_pids(const char *root, pid_list *pids);
int rocm_read_gpu_ids(const struct card *card, gpu_id_list *ids);

/* This may block. Occupancy is read from the hardware, and so only if the card is @awake. */
void rocm_read_usage(const char *root, uint32_t pid, const gpu_id_list *ids, bool awake,
		     struct rocm_usage *usage);

#endif

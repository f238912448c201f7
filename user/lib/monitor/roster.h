/* SPDX-License-Identifier: MIT */
/* Merging a card's holders into the lists of processes and cgroups that other sources began. */
#ifndef MONITOR_ROSTER_H
#define MONITOR_ROSTER_H

#include "monitor/gpu.h"

/*
 * These come last, and in this order, since they give a reason to each figure that is still
 * missing. If memory runs out, they set the holders' `failed`.
 */
void roster_add_processes(struct gpu *gpu, const struct proc_view *view,
			  const struct moment *moment);
void roster_add_cgroups(struct gpu *gpu, const struct proc_view *view, const struct moment *moment);

/* NVIDIA's DRM nodes have no counters, and its library lists whoever uses the card. */
static inline bool roster_is_vendors(const struct gpu *gpu)
{
	return gpu->card.traits.nvml_lists_processes;
}

#endif

/* SPDX-License-Identifier: MIT */
/* Merging a card's holders into the lists of processes and cgroups that other sources began. */
#ifndef MONITOR_ROSTER_H
#define MONITOR_ROSTER_H

#include "monitor/gpu.h"

/* Called last, since it gives a reason to each figure that is still missing. 0 or -ENOMEM. */
int roster_report(struct gpu *gpu, const struct proc_view *view, const struct moment *moment);

#endif

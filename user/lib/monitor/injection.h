/* SPDX-License-Identifier: MIT */
#ifndef MONITOR_INJECTION_H
#define MONITOR_INJECTION_H

#include "jobs/injected/injected.h"
#include "monitor/monitor.h"

/* Tells a new reader which cards run CUDA. Returns 0, -ENOTSUP if none does, or -ENOMEM. */
int injection_add_cards(struct reader *reader, const struct drmscope *monitor);

#endif

/* SPDX-License-Identifier: MIT */
#ifndef MONITOR_INJECTION_H
#define MONITOR_INJECTION_H

#include "jobs/injected/injected.h"
#include "monitor/monitor.h"

/* Tells a new injection which cards run CUDA. Returns 0, -ENOTSUP if none does, or -ENOMEM. */
int injection_add_cards(struct injection *injection, const struct drmscope *monitor);

#endif

/* SPDX-License-Identifier: MIT */
/* The terminal view. Each function returns an exit status, having said what is wrong. */
#ifndef CMD_TOP_TOP_H
#define CMD_TOP_TOP_H

#include "drmscope.h"

/* Takes @monitor over. @sysroot is the one that it was opened with, or NULL. */
int top_watch(struct drmscope *monitor, const char *sysroot, uint64_t interval_ns);

/* While it plays, it shows a report for @interval_ns. */
int top_replay(const char *path, uint64_t interval_ns);

#endif

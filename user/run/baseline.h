/* SPDX-License-Identifier: MIT */
/* Reading back what `gate --save` or --export-json wrote, and a user may have edited. */
#ifndef RUN_BASELINE_H
#define RUN_BASELINE_H

#include "gate/series.h"

#define BASELINE_MAX_MIB   16
#define BASELINE_MAX_DEPTH 32

/* Fills the empty @series. Returns NULL, or what is wrong with the file, in the series' arena. */
const char *baseline_read(const char *path, struct series *series);

#endif

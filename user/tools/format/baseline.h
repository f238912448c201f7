/* SPDX-License-Identifier: MIT */
/* Reading back what `gate --save` or --export-json wrote, and a user may have edited. */
#ifndef FORMAT_BASELINE_H
#define FORMAT_BASELINE_H

#include "stats/series.h"

#define BASELINE_MAX_MIB   16
#define BASELINE_MAX_DEPTH 32

/* Fills the empty @series. Returns NULL, or what is wrong with the file, in the series' arena. */
const char *baseline_read(const char *path, struct series *series);

#endif

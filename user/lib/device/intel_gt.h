/* SPDX-License-Identifier: MIT */
/* Where i915 and xe keep the files of each GT: a group of engines with a clock of its own. */
#ifndef DEVICE_INTEL_GT_H
#define DEVICE_INTEL_GT_H

#include "device/card.h"

#define MAX_GTS 4

struct gt_files {
	const char *actual_mhz;
	const char *least_mhz;
	const char *most_mhz;
	const char *idle_ms;
	const char *throttled;
	const char *reason_prefix;
};

struct gt {
	struct dir *dir;
	const struct gt_files *files;
};

/* Opens the card's GTs, the one that renders first, and returns how many there are. */
size_t gts_open(const struct card *card, struct gt gts[MAX_GTS]);
void gts_close(struct gt *gts, size_t count);

#endif

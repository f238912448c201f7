/* SPDX-License-Identifier: MIT */
/* How times are spread, as finely as a chart can show it. A zeroed one is empty. */
#ifndef STATS_DISTRIBUTION_H
#define STATS_DISTRIBUTION_H

#include <stdint.h>

#define BINS_PER_DECADE	  24
#define DISTRIBUTION_BINS (13 * BINS_PER_DECADE) /* the last takes all from 2.5 hours up */

/* Bin i is centred on 10^(i / BINS_PER_DECADE) ns, so that a round time is not on an edge. */
struct distribution {
	uint64_t total;
	uint64_t counts[DISTRIBUTION_BINS];
};

#endif

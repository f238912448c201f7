/* SPDX-License-Identifier: MIT */
/* A card's own busy figure, from the best source that it has at the moment. */
#ifndef MONITOR_BUSY_H
#define MONITOR_BUSY_H

#include <stdbool.h>
#include <stdint.h>

struct gpu;
struct moment;
struct usage;

#define UNKNOWN (-1.0)

struct busy {
	double driver_percent; /* the driver's latest figure for load, or UNKNOWN */
	double unattributed_percent;
	bool bypassed; /* there was work that the scheduler does not see, in this interval */
	bool had_queues;
	unsigned int outrun_intervals; /* in a row, in which fdinfo had more than the scheduler */

	/* The total is the scheduler's plus this, so it does not fall when the source changes. */
	uint64_t unscheduled_ns;
	uint64_t unscheduled_gain_ns; /* in this interval */
	uint64_t scheduled_ns;
	uint64_t fdinfo_ns; /* the holders' total at the previous snapshot */
	const char *source; /* NULL until there is a total */
	bool traced;
};

/* @fresh says that the sensors in the card's record were read for this snapshot. */
void busy_report(struct gpu *gpu, const struct moment *moment, bool fresh);

/* Whether fdinfo shows so much more of @usage than the scheduler's @percent that work bypasses it.
 */
bool busy_is_outrun(const struct gpu *gpu, const struct usage *usage, double percent);

/* The scheduler's counts are going away. What they had reached stays in the total. */
void busy_lose_scheduler(struct busy *busy);

#endif

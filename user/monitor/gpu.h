/* SPDX-License-Identifier: MIT */
/* One card as the monitor follows it: its sensors, its sampler and the totals derived from them. */
#ifndef MONITOR_GPU_H
#define MONITOR_GPU_H

#include "device/power.h"
#include "monitor/sensors.h"
#include "sched/counts.h"

#define SCHEDULER "scheduler" /* the name of that source */

/* What the scheduler showed of a card in one interval. */
struct gpu_work {
	const struct counter *counter; /* NULL if the card's work is not traced */
	struct absence untraced;       /* why not */
	bool active;		       /* it had jobs, or has some now */
	bool upper_bound;	       /* it has a scheduler for each queue */
	uint64_t busy_ns;	       /* in total */
	uint64_t gained_ns;
	uint64_t shader_gained_ns;
};

/* What all cards share in one snapshot. */
struct moment {
	uint64_t now_ns;
	uint64_t interval_ns; /* 0 in the first snapshot */
	uint64_t sensor_deadline_ns;
};

struct gpu {
	struct card card;
	struct dir *device;
	struct sensors *sensors[SOURCE_CLASS_COUNT];
	struct grbm *grbm; /* NULL unless registers are sampled */
	struct absence no_blocks;

	/* Of the current snapshot. */
	struct drmscope_record *record;
	struct gpu_work work;
	struct power_state power;
	double gained_joules; /* negative if unknown */

	uint64_t disturbed_ns; /* when work or a reading last restarted its autosuspend timer */
	double driver_percent; /* the driver's latest figure for load; negative if it has none */
	double unattributed_percent;
	uint64_t sampled_busy_ns; /* busy time that is known only from that figure */
	double watts;		  /* at the previous snapshot; negative if unknown */
	double joules;
	double counter_joules; /* the energy counter's latest value */
	const char *energy_source;

	/* The sampler's, while it runs during jobs. */
	const struct counter *probed;
	unsigned int probed_slot;
};

/* @block_rate_hz is 0 for no register samples. NULL if memory or threads have run out. */
struct gpu *gpu_new(const struct card *card, unsigned int block_rate_hz);
void gpu_free(struct gpu *gpu);

/* Must be called before the counter that @gpu has been using is closed. */
void gpu_forget_counter(struct gpu *gpu);

/* A snapshot calls these in turn, each for all cards, so that their sensors are read at once. */
void gpu_begin(struct gpu *gpu, struct drmscope_record *record);
void gpu_request_sensors(struct gpu *gpu, const struct moment *moment);
void gpu_finish(struct gpu *gpu, const struct moment *moment);

#endif

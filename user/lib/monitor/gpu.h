/* SPDX-License-Identifier: MIT */
/* One card as the monitor follows it: its sensors, its sampler and the totals derived from them. */
#ifndef MONITOR_GPU_H
#define MONITOR_GPU_H

#include "device/power.h"
#include "jobs/drm_sched/maps.h"
#include "monitor/busy.h"
#include "monitor/holders.h"
#include "monitor/unseen.h"
#include "sensor/reader.h"

/* The names of those sources. */
#define SCHEDULER "scheduler"
#define FDINFO	  "fdinfo"

/* What the scheduler showed of a card in one interval. */
struct gpu_work {
	const struct counter *counter; /* NULL if the card's work is not traced */
	struct unavailable untraced;   /* why not */
	bool active;		       /* it had jobs, or has some now */
	bool upper_bound;	       /* it has a scheduler for each queue */
	bool copied;		       /* a copy ring was busy */
	bool unseen_shaders;	       /* run a job that is older than the counts */
	uint64_t busy_ns;	       /* in total */
	uint64_t gained_ns;
	uint64_t shader_gained_ns;
};

/* What all cards share in one snapshot. */
struct moment {
	uint64_t now_ns;
	uint64_t interval_ns; /* 0 in the first snapshot */
	uint64_t deadline_ns; /* for the readings that have just been requested */
	bool sees_all_processes;
};

struct gpu {
	struct card card;
	struct dir *device;
	struct sensors *sensors[SENSOR_CLASS_COUNT];
	struct grbm *grbm; /* NULL unless registers are sampled */
	struct unavailable no_blocks;
	struct holders holders;
	struct unseen unseen;
	struct busy busy;

	/* Of the current snapshot. */
	struct drmscope_record *record;
	struct gpu_work work;
	struct power_state power;
	bool may_disturb;     /* readings that keep it awake may be taken */
	double gained_joules; /* negative if unknown */

	uint64_t disturbed_ns; /* when work or a reading last restarted its autosuspend timer */
	unsigned int readings; /* of its sensors, up to the two that rates need */
	double watts;	       /* at the previous snapshot; negative if unknown */
	double joules;
	double counter_joules; /* the energy counter's latest value */
	const char *energy_sensor;

	/* The sampler's, while it runs during jobs. */
	const struct counter *probed;
	unsigned int probed_slot;
};

typedef VEC(struct gpu *) gpu_list;

/* @block_rate_hz is 0 for no register samples. NULL if memory has run out. */
struct gpu *gpu_new(const struct card *card, unsigned int block_rate_hz, bool sparse_blocks);
void gpu_free(struct gpu *gpu);

/* Must be called before the counter that @gpu has been using is closed. */
void gpu_forget_counter(struct gpu *gpu);

/* A snapshot calls these in turn, each for all cards, so that their sensors are read at once. */
void gpu_begin(struct gpu *gpu, struct drmscope_record *record);
void gpu_request_census(struct gpu *gpu, const struct proc_view *view, const pid_list *rocm_pids,
			const struct moment *moment);
void gpu_request_sensors(struct gpu *gpu, const struct moment *moment);
void gpu_finish(struct gpu *gpu, const struct moment *moment);

void gpu_no_rate_yet(struct gpu *gpu, enum drmscope_metric metric);

#endif

/* SPDX-License-Identifier: MIT */
/* One card in a monitor: its sources of jobs, its sensors, and when each may be read. */
#ifndef MONITOR_GPU_H
#define MONITOR_GPU_H

#include "jobs/job_source.h"
#include "monitor/merge.h"
#include "sensor/sensor.h"

/* What a monitor keeps of a card even while the card is unplugged or unbound. */
struct gpu_history {
	char id[sizeof(((struct card *)NULL)->id)];
	struct card_totals totals;
	struct tenants tenants;
	unsigned int generations[MAX_SOURCES]; /* of the sources, when it was last reported */
};

struct gpu {
	struct card card;
	char uuid[96]; /* the last that a sensor gave, or empty */
	struct gpu_history *history;
	struct dir *device;
	struct job_card *jobs[MAX_SOURCES]; /* NULL for a source that does not serve it */
	struct sensors *sensors[SENSOR_CLASS_COUNT];
	uint64_t woken_ns;     /* when a reading last restarted its autosuspend timer */
	bool is_measured;      /* by a region, so it is read whenever it is awake */
	unsigned int readings; /* of its sensors, up to the two that rates need */

	struct grbm *grbm; /* NULL unless registers are sampled */
	struct unavailable no_blocks;
	bool sampling_during_jobs;

	/* Of the latest snapshot. */
	struct card_status status;
	struct job_card *tracer; /* the source of `status.traced` */
	struct card_inputs inputs;
	struct card_figures figures;
	const struct drmscope_record *sensor_values[SENSOR_CLASS_COUNT];
	uint64_t sensors_read_ns;
	struct unavailable no_value;  /* the reason for each figure that nothing gives */
	struct unavailable no_energy; /* why no sensor gives its energy */
	const struct drmscope_record *record;
};

/* @sources has MAX_SOURCES members, and the unused ones are zeroed. NULL if memory has run out. */
struct gpu *gpu_new(const struct card *card, struct gpu_history *history,
		    struct job_source *sources, const struct drmscope_options *options);
void gpu_free(struct gpu *gpu);

/* Whether the latest snapshot showed no work, and its sources of jobs would notice any. */
bool gpu_was_idle(const struct gpu *gpu);

/* Decides whether the card may be read in ways that keep it awake, and asks its sources of jobs. */
void gpu_request_jobs(struct gpu *gpu, uint64_t now_ns);
void gpu_request_sensors(struct gpu *gpu, uint64_t now_ns);

/* Waits until @deadline_ns at most for the sensors, and fills in their part of `inputs`. */
void gpu_collect_sensors(struct gpu *gpu, uint64_t deadline_ns);

/* Writes the device's own record from `figures`, and sets the sampler's mode for the next one. */
void gpu_emit(struct gpu *gpu, struct drmscope_record *record);

#endif

/* SPDX-License-Identifier: MIT */
/* Samples of amdgpu's GRBM status registers, taken on a thread of their own while there is work. */
#ifndef SENSOR_GRBM_H
#define SENSOR_GRBM_H

#include "device/card.h"
#include "model/record.h"

struct grbm;

enum grbm_mode {
	GRBM_OFF,
	GRBM_DURING_JOBS, /* only while the probe sees a graphics or compute job */
	GRBM_FREE,	  /* all the time, for work that no probe can see */
};

struct grbm_work {
	bool running;	/* a graphics or compute job runs now */
	uint64_t stamp; /* changes whenever they start or stop running */
};

/* Called on the sampler's thread, and never after the grbm_set_mode() that replaces it. */
typedef struct grbm_work (*grbm_probe_fn)(void *context);

/* Starts in GRBM_OFF. NULL, with errno set, on failure. */
struct grbm *grbm_new(const struct card *card, unsigned int rate_hz);
void grbm_free(struct grbm *grbm);
void grbm_set_mode(struct grbm *grbm, enum grbm_mode mode, grbm_probe_fn probe, void *context);

/*
 * Records the samples taken since the previous call. @job_percent is the exact share of that time
 * in which graphics or compute jobs ran, by which samples taken only during jobs are scaled. Those
 * cannot speak for the copy engine if it has @copied anything.
 */
void grbm_report(struct grbm *grbm, double job_percent, bool copied,
		 struct drmscope_record *record);

#endif

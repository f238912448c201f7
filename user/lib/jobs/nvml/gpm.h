/* SPDX-License-Identifier: MIT */
/* GPM, the hardware counters of a card or MIG instance from Hopper on. */
#ifndef JOBS_NVML_GPM_H
#define JOBS_NVML_GPM_H

#include "device/nvidia.h"

#define GPM_SOURCE     "gpm"
#define GPM_WHOLE_CARD UINT_MAX

/* The first figure is the percent of the time in which the card had any work. */
#define GPM_BUSY    0
#define GPM_FIGURES 13

/* A zeroed one has no figures yet. */
struct gpm_reading {
	bool has_figures;
	double values[GPM_FIGURES]; /* since the last reading, or the last that had a new sample */
	int codes[GPM_FIGURES];
	uint64_t gained_ns; /* busy time since the last reading */
};

struct gpm;

/* Returns NVML's code. @gpu_instance is the id of a MIG GPU instance, or GPM_WHOLE_CARD. */
int gpm_new(const struct nvml *nvml, unsigned int gpu_instance, struct gpm **gpm);
/* Call it before NVML is closed. Accepts NULL. */
void gpm_free(struct gpm *gpm);

/* Returns NVML's code. Time during which the counters could not be read is left out. */
int gpm_read(struct gpm *gpm, struct gpm_reading *reading);

/* Adds the figures of a MIG instance, which is this @fraction of the card, to the card's. */
void gpm_add_part(struct gpm_reading *card, const struct gpm_reading *part, double fraction);

/*
 * Records the activities, and the links' traffic if the reading is of the @whole_card. @code is
 * that of gpm_read().
 */
void gpm_record(const struct nvml *nvml, const struct gpm_reading *reading, int code,
		bool whole_card, struct drmscope_record *record);

#endif

/* SPDX-License-Identifier: MIT */
/* A thread that samples amdgpu's GRBM status registers while the card has work. */
#ifndef SENSOR_GRBM_H
#define SENSOR_GRBM_H

#include "device/card.h"
#include "model/record.h"

struct grbm;

enum grbm_mode {
	GRBM_OFF,
	GRBM_DURING_JOBS, /* only while the probe sees a graphics or compute job */
	GRBM_FREE,	  /* all the time, for work that bypasses the scheduler or is not traced */
};

struct grbm_work {
	bool running;	/* a graphics or compute job runs now */
	uint64_t stamp; /* changes whenever such jobs start or stop running */
};

/* Called on the sampler's thread, and never after the grbm_set_mode() that replaces it. */
typedef struct grbm_work (*grbm_probe_fn)(void *context);

/*
 * Starts in GRBM_OFF. With @sparse it samples at @rate_hz only in short bursts, seconds apart.
 * Returns NULL, with errno set, on failure.
 */
struct grbm *grbm_new(const struct card *card, unsigned int rate_hz, bool sparse);
void grbm_free(struct grbm *grbm);
void grbm_set_mode(struct grbm *grbm, enum grbm_mode mode, grbm_probe_fn probe, void *context);

/*
 * Records each block's load since the previous call. Samples taken only during jobs are scaled by
 * @job_percent, the exact share of that time in which graphics or compute jobs ran. They do not
 * cover copy jobs, so the copy engine's block is unavailable if the card has @copied anything.
 */
void grbm_report(struct grbm *grbm, double job_percent, bool copied,
		 struct drmscope_record *record);

/* Which bit of the two registers shows which block, by generation. */

enum grbm_generation {
	GRBM_UNKNOWN,
	GRBM_GFX6,
	GRBM_GFX7,
	GRBM_GFX8,
	GRBM_GFX9,
	GRBM_GFX9_4_2, /* MI200 */
	GRBM_GFX9_4_3, /* MI300 */
	GRBM_GFX10_1,
	GRBM_GFX10_3,
	GRBM_GFX11,
	GRBM_GFX11_5,
	GRBM_GFX12,
	GRBM_GFX12_1,
};

/* A sample has GRBM_STATUS in its low half and GRBM_STATUS2 in its high half. */
#define GRBM_SAMPLE_BITS 64

struct grbm_block {
	const char *key;
	uint8_t bit;
	uint16_t generations; /* a bit for each that has the block there */
};

/* Ended by a NULL key. */
extern const struct grbm_block grbm_blocks[];

/* From the graphics core's version in ip_discovery. */
enum grbm_generation grbm_generation_of_version(uint64_t major, uint64_t minor, uint64_t revision);
/* From AMDGPU_INFO_DEV_INFO. */
enum grbm_generation grbm_generation_of_family(uint32_t family, uint32_t external_rev);

#endif

/* SPDX-License-Identifier: MIT */
/* Which bit of amdgpu's two GRBM status registers shows which block, by generation. */
#ifndef SENSOR_GRBM_BLOCKS_H
#define SENSOR_GRBM_BLOCKS_H

#include <stdint.h>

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
	GRBM_GENERATION_COUNT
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

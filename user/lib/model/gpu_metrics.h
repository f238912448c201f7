/* SPDX-License-Identifier: MIT */
/* Decoding amdgpu's gpu_metrics table, of which each version has its own layout. */
#ifndef MODEL_GPU_METRICS_H
#define MODEL_GPU_METRICS_H

#include <stddef.h>
#include <stdint.h>

#define GPU_METRICS_BYTES  4096
#define GPU_METRICS_CORES  16
#define GPU_METRICS_ABSENT UINT64_MAX

/*
 * The units are the same for all versions. With several engines or dies, a field has the highest
 * value. The layouts in gpu_metrics.c name ranges of these, so their order matters.
 */
enum gpu_metrics_field {
	/* hundredths of a degree */
	GM_TEMP_EDGE,
	GM_TEMP_HOTSPOT,
	GM_TEMP_MEM,
	GM_TEMP_VR_GFX,
	GM_TEMP_VR_SOC,
	GM_TEMP_VR_MEM,
	GM_TEMP_SOC,
	GM_TEMP_SKIN,
	GM_TEMP_CORE,
	/* hundredths of a percent */
	GM_GFX_ACTIVITY = GM_TEMP_CORE + GPU_METRICS_CORES,
	GM_UMC_ACTIVITY,
	GM_MM_ACTIVITY,
	/* mW */
	GM_SOCKET_POWER,
	GM_CPU_POWER,
	GM_SOC_POWER,
	GM_GFX_POWER,
	GM_APU_POWER,
	/* MHz: the current figure, or else the average */
	GM_GFXCLK,
	GM_SOCCLK,
	GM_UCLK,
	GM_FCLK,
	GM_VCLK,
	GM_DCLK,
	GM_CORE_CLOCK,
	/* mV */
	GM_VOLTAGE_SOC = GM_CORE_CLOCK + GPU_METRICS_CORES,
	GM_VOLTAGE_GFX,
	GM_VOLTAGE_MEM,
	/* MB/s */
	GM_DRAM_READS,
	GM_DRAM_WRITES,

	GM_PCIE_BANDWIDTH,   /* in a unit that is not known */
	GM_ENERGY,	     /* 2^-16 J; only in the versions that define the unit */
	GM_GFX_ACTIVITY_SUM, /* the firmware adds its load in percent to this every millisecond */
	GM_ACCUMULATIONS,    /* how often it has done so; both wrap at 32 bits */
	GM_TIME_NS,	     /* since boot; only in the versions that lack GM_ACCUMULATIONS */
	GM_FAN_RPM,
	GM_PCIE_LANES,
	GM_PCIE_SPEED,	     /* tenths of a GT/s */
	GM_THROTTLE_STATUS,  /* bits that differ by chip */
	GM_THROTTLE_REASONS, /* bits that are the same everywhere */

	/* Counters that grow while a limit is hit */
	GM_HIT_PROCHOT,
	GM_HIT_PPT,
	GM_HIT_SPL,
	GM_HIT_FPPT,
	GM_HIT_SPPT,
	GM_HIT_TEMP_SOCKET,
	GM_HIT_TEMP_VR,
	GM_HIT_TEMP_MEM,
	GM_HIT_TEMP_CORE,
	GM_HIT_TEMP_GFX,
	GM_HIT_TEMP_SOC,
	GM_FIELD_COUNT
};

struct gpu_metrics {
	uint8_t format;
	uint8_t revision;
	uint64_t fields[GM_FIELD_COUNT]; /* GPU_METRICS_ABSENT for what the table lacks */
};

/* Returns 0, -ENODATA, -EBADMSG, or -EPROTONOSUPPORT for a version that is not known. */
int gpu_metrics_parse(const uint8_t *bytes, size_t size, struct gpu_metrics *metrics);

#endif

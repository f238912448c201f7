/* SPDX-License-Identifier: MIT */
/* The processes on an NVIDIA card. */
#ifndef SENSOR_NVML_H
#define SENSOR_NVML_H

#include "device/nvidia.h"

/* A zeroed one is ready for use. */
struct nvml_processes {
	VEC(struct nv_process) running;
	VEC(struct nv_sample) samples;
	unsigned long long newest_us; /* of the samples seen so far */
};

/* Adds a child to @record for each. */
void nvml_processes_read(struct nvml_processes *processes, const struct nvml *nvml,
			 struct drmscope_record *record);
void nvml_processes_free(struct nvml_processes *processes);

#endif

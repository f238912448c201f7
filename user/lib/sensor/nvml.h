/* SPDX-License-Identifier: MIT */
/* What the sensors of a card under NVIDIA's own driver share. */
#ifndef SENSOR_NVML_H
#define SENSOR_NVML_H

#include "device/nvidia.h"
#include "sensor/sensor.h"

#define NVML_FIELD_ROWS 10

/* The library, as one sensor has it open. A zeroed one is closed. */
struct nvml_handle {
	struct nvml nvml;
	struct unavailable closed; /* why it could not be opened */
};

/* Opens it if need be. If that fails, each of the @count @metrics gets the reason. */
bool nvml_handle_open(struct nvml_handle *handle, const struct sensor_context *context,
		      const enum drmscope_metric *metrics, size_t count,
		      struct drmscope_record *record);
/* Ends a reading, and closes the library if it would keep the card awake. */
void nvml_handle_rest(struct nvml_handle *handle, const struct sensor_context *context);

/* Whether the source of jobs has the links' traffic from GPM, so that no sensor need ask. */
bool nvml_gpm_gives_traffic(const struct nvml *nvml);

/* Fills in @count fields whose ids and scopes are set. Each gets a code of its own. */
void nvml_get_fields(const struct nvml *nvml, struct nv_field *fields, size_t count);

/* The figures that NVML gives only as fields, with their last values. */
struct nvml_fields {
	unsigned int first_slowdown; /* the id that the thermal and power brake fields start at */
	struct nv_field last[NVML_FIELD_ROWS];
	bool was_throttled;
};

/* Records them. Unless @all are to be read, those that seldom change keep their last values. */
void nvml_fields_read(struct nvml_fields *fields, const struct nvml *nvml, bool all,
		      struct drmscope_record *record);

/* The state of a pair of NVLink's counters. */
struct nvlink_counts {
	uint64_t kib[2];
	uint64_t read_ns; /* 0 if they are not known */
};

void nvlink_read(struct nvlink_counts *counts, const struct nvml *nvml, uint64_t now_ns,
		 struct drmscope_record *record);

#endif

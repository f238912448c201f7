// SPDX-License-Identifier: MIT
/* The files with one figure each that amdgpu, and in part radeon, adds to its PCI device. */
#include <stdio.h>

#include "sensor/sensor.h"

#define SOURCE	   "sysfs"
#define LEVEL_FILE "power_dpm_force_performance_level"

static const struct sensor_file load_files[] = {
	{ "gpu_busy_percent", DRMSCOPE_DRIVER_BUSY_PERCENT, 1 },
	{ "mem_busy_percent", DRMSCOPE_MEMORY_BUSY_PERCENT, 1 },
	{ "vcn_busy_percent", DRMSCOPE_MEDIA_BUSY_PERCENT, 1 },
};

/* Each total comes first, to check its use against. Repartitioning and resizing the BAR change it.
 */
static const struct sensor_file memory_files[] = {
	{ "mem_info_vram_total", DRMSCOPE_MEMORY_TOTAL_BYTES, 1 },
	{ "mem_info_vram_used", DRMSCOPE_MEMORY_USED_BYTES, 1 },
	{ "mem_info_vis_vram_total", DRMSCOPE_VISIBLE_MEMORY_TOTAL_BYTES, 1 },
	{ "mem_info_vis_vram_used", DRMSCOPE_VISIBLE_MEMORY_USED_BYTES, 1 },
	{ "mem_info_gtt_total", DRMSCOPE_GTT_TOTAL_BYTES, 1 },
	{ "mem_info_gtt_used", DRMSCOPE_GTT_USED_BYTES, 1 },
};

static void read_load(const struct sensor_context *context, struct drmscope_record *record)
{
	char level[32];
	int err = dir_read_text(context->device, LEVEL_FILE, level, sizeof(level));

	for (size_t i = 0; i < ARRAY_SIZE(load_files); i++)
		sensor_read_file(record, SOURCE, context->device, &load_files[i], NULL);
	if (err)
		sensor_note_error(record, DRMSCOPE_PERFORMANCE_LEVEL, NULL, LEVEL_FILE, err);
	else
		record_text(record, DRMSCOPE_PERFORMANCE_LEVEL, SOURCE, level);
}

static void read_memory(const struct sensor_context *context, struct drmscope_record *record)
{
	for (size_t i = 0; i < ARRAY_SIZE(memory_files); i++)
		sensor_read_file(record, SOURCE, context->device, &memory_files[i], NULL);
}

const struct sensor amdgpu_load_sensor = {
	.name = "sysfs_load",
	.class = SENSOR_WAKING,
	.apis = API_AMDGPU | API_RADEON,
	.read = read_load,
};

const struct sensor amdgpu_memory_sensor = {
	.name = "sysfs_memory",
	.class = SENSOR_PASSIVE,
	.apis = API_AMDGPU,
	.read = read_memory,
};

#define UUID_BYTES 40

/* In the form that ROCR_VISIBLE_DEVICES takes. */
static void read_uuid(const struct sensor_context *context, struct drmscope_record *record)
{
	char *uuid = context->state, id[24];

	if (context->rescan && !*uuid &&
	    !dir_read_text(context->device, "unique_id", id, sizeof(id)) && id[strspn(id, "0")])
		snprintf(uuid, UUID_BYTES, "GPU-%s", id);
	if (*uuid)
		record_text(record, DRMSCOPE_UUID, NULL, uuid);
}

const struct sensor amdgpu_uuid_sensor = {
	.class = SENSOR_PASSIVE,
	.state_size = UUID_BYTES,
	.apis = API_AMDGPU,
	.read = read_uuid,
};

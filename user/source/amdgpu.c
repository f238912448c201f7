// SPDX-License-Identifier: MIT
/* The files that amdgpu adds to its PCI device. */
#include "source/source.h"

#define SOURCE "sysfs"

static const struct source_file load_files[] = {
	{ "gpu_busy_percent", DRMSCOPE_DRIVER_BUSY_PERCENT, 1 },
	{ "mem_busy_percent", DRMSCOPE_MEMORY_BUSY_PERCENT, 1 },
	{ "vcn_busy_percent", DRMSCOPE_MEDIA_BUSY_PERCENT, 1 },
};

static const struct source_file memory_files[] = {
	{ "mem_info_vram_used", DRMSCOPE_MEMORY_USED_BYTES, 1 },
	{ "mem_info_vram_total", DRMSCOPE_MEMORY_TOTAL_BYTES, 1 },
	{ "mem_info_gtt_used", DRMSCOPE_GTT_USED_BYTES, 1 },
	{ "mem_info_gtt_total", DRMSCOPE_GTT_TOTAL_BYTES, 1 },
};

static void read_load(const struct source_context *context, struct drmscope_record *record)
{
	for (size_t i = 0; i < ARRAY_SIZE(load_files); i++)
		source_read_file(record, SOURCE, context->device, &load_files[i], NULL);
}

static void read_memory(const struct source_context *context, struct drmscope_record *record)
{
	for (size_t i = 0; i < ARRAY_SIZE(memory_files); i++)
		source_read_file(record, SOURCE, context->device, &memory_files[i], NULL);
}

const struct source amdgpu_load_source = {
	.class = SOURCE_SENSOR,
	.serves = source_is_amdgpu,
	.read = read_load,
};

const struct source amdgpu_memory_source = {
	.class = SOURCE_PASSIVE,
	.serves = source_is_amdgpu,
	.read = read_memory,
};

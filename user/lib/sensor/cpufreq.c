// SPDX-License-Identifier: MIT
/* The clocks of the CPU cores with which an APU's GPU shares its power. */
#include <stdio.h>

#include "sensor/sensor.h"

/* The threads of a core share its clock, so only the first of them is read. */
static int add_core(const char *entry, void *context)
{
	struct file_set *set = context;
	char label[16];
	uint64_t core;

	if (!after_prefix(entry, "cpu") ||
	    read_u64_file(&core, "%s/%s/topology/core_id", set->path, entry))
		return 0;
	snprintf(label, sizeof(label), "core%u", (unsigned int)core);
	vec_for_each(known, &set->files)
		if (streq(known->label, label))
			return 0;
	return file_set_add(set, entry, "/cpufreq/scaling_cur_freq", label);
}

static void read_clocks(const struct sensor_context *context, struct drmscope_record *record)
{
	file_set_read(
		file_set_find(context, context->card->root, "sys/devices/system/cpu", add_core),
		record, "cpufreq", DRMSCOPE_CPU_CLOCKS_HERTZ, 1e-3);
}

const struct sensor cpufreq_sensor = {
	.name = "cpufreq",
	.class = SENSOR_WAKING,
	.state_size = sizeof(struct file_set),
	.apis = API_AMDGPU,
	.serves = card_is_integrated,
	.read = read_clocks,
	.release = file_set_release,
};

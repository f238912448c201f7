// SPDX-License-Identifier: MIT
/* The clocks of the CPU cores with which an APU's GPU shares its power. */
#include <stdio.h>

#include "sensor/sensor.h"

static bool has_label(const struct sensor_context *context, const char *label)
{
	vec_for_each(file, &context->files)
		if (streq(file->label, label))
			return true;
	return false;
}

/* The threads of a core share its clock, so only the first of them is read. */
static void find_cores(struct sensor_context *context)
{
	static const struct sensor_file clock = { "/cpufreq/scaling_cur_freq",
						  DRMSCOPE_CPU_CLOCKS_HERTZ, 1e-3 };
	char label[16];
	uint64_t core;

	for_each_match(cpu, "cpu[0-9]*", "%s/sys/devices/system/cpu", context->card->root) {
		if (read_u64_file(&core, "%s/topology/core_id", cpu.path))
			continue;
		snprintf(label, sizeof(label), "core%u", (unsigned int)core);
		if (!has_label(context, label))
			sensor_add_file(context, &cpu, &clock, label);
	}
}

const struct sensor cpufreq_sensor = {
	.name = "cpufreq",
	.class = SENSOR_WAKING,
	.apis = API_AMDGPU,
	.serves = card_is_integrated,
	.find = find_cores,
	.read = sensor_read_found,
};

// SPDX-License-Identifier: MIT
/* The load, memory and clock of an Intel NPU, whose driver does not use the DRM scheduler. */
#include "sensor/sensor.h"

#define SOURCE "sysfs"

static void read_npu(const struct sensor_context *context, struct drmscope_record *record)
{
	static const struct sensor_file busy = { "npu_busy_time_us", DRMSCOPE_DRIVER_BUSY_PERCENT,
						 1e6 };
	static const struct sensor_file memory = { "npu_memory_utilization",
						   DRMSCOPE_MEMORY_USED_BYTES, 1 };
	static const struct sensor_file clock = { "npu_current_frequency_mhz",
						  DRMSCOPE_CLOCKS_HERTZ, 1e-6 };

	sensor_read_share(context, context->device, &busy, NULL, context->state, record);
	sensor_read_file(record, SOURCE, context->device, &memory, NULL);
	sensor_read_file(record, SOURCE, context->device, &clock, "npu");
}

const struct sensor intel_npu_sensor = {
	.name = "intel_npu",
	.class = SENSOR_WAKING,
	.state_size = sizeof(struct time_counter),
	.apis = API_IVPU,
	.read = read_npu,
};

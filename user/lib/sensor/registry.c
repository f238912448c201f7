// SPDX-License-Identifier: MIT
/* The list of all sensors, and those that derive their figures without reading anything. */
#include "sensor/sensor.h"

/* The first valid temperature: edge, or junction on a card with no edge. */
static void pick_main_temperature(const struct sensor_context *context,
				  struct drmscope_record *record)
{
	const struct drmscope_value *value =
		drmscope_record_get(record, DRMSCOPE_TEMPERATURES_CELSIUS);

	(void)context;
	for (; value && value->metric == DRMSCOPE_TEMPERATURES_CELSIUS; value = value->next) {
		struct drmscope_value main = *value;

		main.metric = DRMSCOPE_TEMPERATURE_CELSIUS;
		main.label = NULL;
		record_put(record, &main);
		if (main.reason == DRMSCOPE_VALID)
			break;
	}
}

static const struct sensor main_temperature_sensor = {
	.class = SENSOR_WAKING,
	.read = pick_main_temperature,
};

static bool has_zones(const struct card *card)
{
	return sensor_serves(&thermal_sensor, card);
}

static const struct sensor main_zone_sensor = {
	.class = SENSOR_PASSIVE,
	.serves = has_zones,
	.read = pick_main_temperature,
};

static void explain_no_load(const struct sensor_context *context, struct drmscope_record *record)
{
	static const enum drmscope_metric metrics[] = { DRMSCOPE_BUSY_PERCENT, DRMSCOPE_BUSY_NS,
							DRMSCOPE_DRIVER_BUSY_PERCENT };
	struct unavailable why;

	card_explain_no_load(context->card, &why);
	for (size_t i = 0; i < ARRAY_SIZE(metrics); i++)
		record_absent(record, metrics[i], why.reason, "%s", why.detail);
}

static const struct sensor no_load_sensor = {
	.class = SENSOR_PASSIVE,
	.serves = card_shows_no_load,
	.read = explain_no_load,
};

const struct sensor *const all_sensors[] = {
	&gfxoff_sensor, /* first, since other reads may wake the graphics core */
	&hwmon_sensor,	     &amdgpu_load_sensor,  &amdgpu_memory_sensor,
	&amdgpu_uuid_sensor, &partitions_sensor,   &topology_sensor,
	&cpufreq_sensor,     &pcie_link_sensor,	   &gpu_metrics_sensor,
	&clock_table_sensor, &ecc_sensor,	   &pcie_bw_sensor,
	&intel_gt_sensor,    &intel_memory_sensor, &intel_npu_sensor,
	&rapl_sensor,	     &i915_pmu_sensor,	   &xe_pmu_sensor,
	&nvml_sensor,	     &nvml_traffic_sensor, &soc_load_sensor,
	&devfreq_sensor,     &thermal_sensor,	   &main_temperature_sensor,
	&main_zone_sensor,   &no_load_sensor,	   NULL,
};

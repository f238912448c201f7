// SPDX-License-Identifier: MIT
#include "sensor/sensor.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>

/* The first temperature that reads: edge, or junction on a card with no edge. */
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
	&gfxoff_sensor, /* before another read can change what it shows */
	&hwmon_sensor,
	&amdgpu_load_sensor,
	&amdgpu_memory_sensor,
	&topology_sensor,
	&cpufreq_sensor,
	&pcie_link_sensor,
	&gpu_metrics_sensor,
	&clock_table_sensor,
	&ecc_sensor,
	&pcie_bw_sensor,
	&intel_gt_sensor,
	&rapl_sensor,
	&i915_pmu_sensor,
	&xe_pmu_sensor,
	&nvml_sensor,
	&nvml_traffic_sensor,
	&devfreq_sensor,
	&thermal_sensor,
	&main_temperature_sensor,
	&no_load_sensor,
	NULL,
};

bool sensor_should_look(const struct sensor_context *context, uint64_t *readings)
{
	uint64_t previous = (*readings)++;

	/* Files in a capture cost no card anything, and may be edited at any time. */
	return !(*readings & previous) || !card_is_live(context->card);
}

bool sensor_lacks(int err)
{
	return err == -ENOENT || err == -EOPNOTSUPP;
}

void sensor_failed(struct drmscope_record *record, enum drmscope_metric metric, const char *label,
		   const char *name, int err)
{
	char detail[160];
	struct drmscope_value value = {
		.metric = metric,
		.reason = DRMSCOPE_QUERY_FAILED,
		.label = label,
		.detail = detail,
	};

	if (sensor_lacks(err))
		value.reason = DRMSCOPE_NO_SUCH_READING;
	else if (err == -EACCES)
		value.reason = DRMSCOPE_PERMISSION_DENIED;

	if (err == -EACCES)
		snprintf(detail, sizeof(detail), "only root may read %s", name);
	else if (err == -EPERM || err == -EBUSY) /* amdgpu's "not now"; no lack of privilege */
		snprintf(detail, sizeof(detail), "%s is refused while the card resets or suspends",
			 name);
	else if (dir_strerror(err))
		snprintf(detail, sizeof(detail), "%s %s", name, dir_strerror(err));
	else
		snprintf(detail, sizeof(detail), "reading %s: %s", name, strerror(-err));
	record_put(record, &value);
}

void sensor_note_error(struct drmscope_record *record, enum drmscope_metric metric,
		       const char *label, const char *name, int err)
{
	if (!sensor_lacks(err))
		sensor_failed(record, metric, label, name, err);
}

int sensor_read_file(struct drmscope_record *record, const char *source, struct dir *dir,
		     const struct sensor_file *file, const char *label)
{
	const struct drmscope_metric_info *info = drmscope_metric_info(file->metric);
	bool is_real = info->type == DRMSCOPE_TYPE_REAL;
	int64_t number;
	int err;

	if (record_valid_member(record, file->metric, label))
		return 0;
	err = dir_read_i64(dir, file->name, &number);
	/* Firmware marks what it lacks with all ones, which must not be held to 100 %. */
	if (!err && (number == UINT32_MAX || (number < 0 && !is_real) ||
		     (file->per_unit < 1 && number > UINT32_MAX) ||
		     (number == UINT16_MAX && info->unit == DRMSCOPE_UNIT_PERCENT)))
		err = -ERANGE;

	if (err)
		sensor_note_error(record, file->metric, label, file->name, err);
	else if (is_real)
		record_member_real(record, file->metric, label, source, number / file->per_unit);
	else
		record_member_u64(record, file->metric, label, source,
				  file->per_unit == 1 ? number : llround(number / file->per_unit));
	return err;
}

void sensor_read_files(struct drmscope_record *record, const char *source, struct dir *dir,
		       const struct sensor_file *files, size_t count, uint32_t *missing)
{
	for (size_t i = 0; i < count; i++)
		if (!(*missing & 1U << i) &&
		    sensor_lacks(sensor_read_file(record, source, dir, &files[i], NULL)))
			*missing |= 1U << i;
}

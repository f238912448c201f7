// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* amdgpu's hwmon and sysfs files. Each sensor is a straight line from idle to full load. */
#include <linux/delay.h>
#include <linux/hwmon-sysfs.h>
#include <linux/hwmon.h>
#include <linux/moduleparam.h>
#include <linux/units.h>

#include "simgpu.h"

static unsigned int sensor_delay_ms;
module_param(sensor_delay_ms, uint, 0644);
MODULE_PARM_DESC(sensor_delay_ms, "Time for which a read of the power sensor blocks");

bool simgpu_throttle;
module_param_named(throttle, simgpu_throttle, bool, 0644);
MODULE_PARM_DESC(throttle, "The power limit halves the clock, so that jobs take twice as long");

static bool has_gpu_metrics;
module_param_named(gpu_metrics, has_gpu_metrics, bool, 0444);
MODULE_PARM_DESC(gpu_metrics, "Offer the file gpu_metrics, with only the throttling in it");

static const struct sensor {
	const char *label;
	u64 idle;
	u64 full;
} sensors[] = {
	[SIMGPU_BUSY_PERCENT] = { NULL, 0, 100 },
	[SIMGPU_MEM_BUSY_PERCENT] = { NULL, 0, 50 },
	[SIMGPU_EDGE_MILLIC] = { "edge", 40000, 70000 },
	[SIMGPU_JUNCTION_MILLIC] = { "junction", 45000, 85000 },
	[SIMGPU_MEM_MILLIC] = { "mem", 50000, 70000 },
	[SIMGPU_POWER_UW] = { "PPT", 20 * MEGA, 220 * MEGA },
	[SIMGPU_POWER_CAP_UW] = { NULL, 255 * MEGA, 255 * MEGA },
	[SIMGPU_FAN_RPM] = { NULL, 800, 1800 },
	[SIMGPU_VDDGFX_MV] = { "vddgfx", 750, 1150 },
	[SIMGPU_SCLK_HZ] = { "sclk", 500 * MEGA, 2500 * MEGA },
	[SIMGPU_MCLK_HZ] = { "mclk", 100 * MEGA, 1000 * MEGA },
};

static const u64 region_bytes[] = {
	[SIMGPU_VRAM] = SIMGPU_VRAM_BYTES,
	[SIMGPU_VISIBLE_VRAM] = SIMGPU_VISIBLE_VRAM_BYTES,
	[SIMGPU_GTT] = SIMGPU_GTT_BYTES,
};

/* The caller keeps the card awake. */
u64 simgpu_sensor_read(struct simgpu_card *card, enum simgpu_sensor sensor)
{
	unsigned int delay_ms = READ_ONCE(sensor_delay_ms);
	const struct sensor *s = &sensors[sensor];
	unsigned int percent;

	atomic64_inc(&card->sensor_reads);
	if (sensor == SIMGPU_POWER_UW && delay_ms)
		msleep(delay_ms);

	spin_lock_irq(&card->lock);
	percent = simgpu_meter_percent(&card->any_busy, ktime_get_ns());
	spin_unlock_irq(&card->lock);
	return (s->idle + (s->full - s->idle) * percent / 100) /
	       (sensor == SIMGPU_SCLK_HZ && READ_ONCE(simgpu_throttle) ? 2 : 1);
}

u64 simgpu_used_bytes(struct simgpu_card *card, enum simgpu_region region)
{
	if (region == SIMGPU_GTT)
		return (u64)atomic_read(&card->open_files) * SIMGPU_CLIENT_GTT_BYTES;
	return min_t(u64, READ_ONCE(card->vram_bytes), region_bytes[region]);
}

static int attr_index(struct device_attribute *attr)
{
	return to_sensor_dev_attr(attr)->index;
}

static ssize_t sensor_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	struct simgpu_card *card = dev_get_drvdata(dev);
	int err = simgpu_power_get(card);
	u64 value;

	if (err)
		return err;
	value = simgpu_sensor_read(card, attr_index(attr));
	simgpu_power_put(card);
	return sysfs_emit(buf, "%llu\n", value);
}

static ssize_t label_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%s\n", sensors[attr_index(attr)].label);
}

static ssize_t used_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%llu\n", simgpu_used_bytes(dev_get_drvdata(dev), attr_index(attr)));
}

static ssize_t total_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%llu\n", region_bytes[attr_index(attr)]);
}

/* Packets received and sent while the reader waits for a second, and the maximum payload. */
static ssize_t pcie_bw_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	struct simgpu_card *card = dev_get_drvdata(dev);
	int err = simgpu_power_get(card);
	u64 percent;

	if (err)
		return err;
	msleep(MSEC_PER_SEC);
	percent = simgpu_sensor_read(card, SIMGPU_BUSY_PERCENT);
	simgpu_power_put(card);
	return sysfs_emit(buf, "%llu %llu 256\n", percent * 40000, percent * 10000);
}

/* Version 1.3 of amdgpu's table. A field of all ones is absent. */
static ssize_t gpu_metrics_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	struct {
		u16 size;
		u8 format, content;
		u8 other_fields[108];
		u64 throttle_reasons; /* bit 0 is the power limit PPT0 */
	} table = { sizeof(table), 1, 3, .throttle_reasons = READ_ONCE(simgpu_throttle) };

	memset(table.other_fields, 0xff, sizeof(table.other_fields));
	memcpy(buf, &table, sizeof(table));
	return sizeof(table);
}

#define FILE(name, show, index) \
	(&(struct sensor_device_attribute)SENSOR_ATTR(name, 0444, show, NULL, index).dev_attr.attr)

static struct attribute *hwmon_attrs[] = {
	FILE(temp1_input, sensor_show, SIMGPU_EDGE_MILLIC),
	FILE(temp1_label, label_show, SIMGPU_EDGE_MILLIC),
	FILE(temp2_input, sensor_show, SIMGPU_JUNCTION_MILLIC),
	FILE(temp2_label, label_show, SIMGPU_JUNCTION_MILLIC),
	FILE(temp3_input, sensor_show, SIMGPU_MEM_MILLIC),
	FILE(temp3_label, label_show, SIMGPU_MEM_MILLIC),
	FILE(power1_average, sensor_show, SIMGPU_POWER_UW),
	FILE(power1_label, label_show, SIMGPU_POWER_UW),
	FILE(power1_cap, sensor_show, SIMGPU_POWER_CAP_UW),
	FILE(fan1_input, sensor_show, SIMGPU_FAN_RPM),
	FILE(in0_input, sensor_show, SIMGPU_VDDGFX_MV),
	FILE(in0_label, label_show, SIMGPU_VDDGFX_MV),
	FILE(freq1_input, sensor_show, SIMGPU_SCLK_HZ),
	FILE(freq1_label, label_show, SIMGPU_SCLK_HZ),
	FILE(freq2_input, sensor_show, SIMGPU_MCLK_HZ),
	FILE(freq2_label, label_show, SIMGPU_MCLK_HZ),
	NULL,
};
ATTRIBUTE_GROUPS(hwmon);

static struct attribute *card_attrs[] = {
	FILE(gpu_busy_percent, sensor_show, SIMGPU_BUSY_PERCENT),
	FILE(mem_busy_percent, sensor_show, SIMGPU_MEM_BUSY_PERCENT),
	FILE(mem_info_vram_used, used_show, SIMGPU_VRAM),
	FILE(mem_info_vram_total, total_show, SIMGPU_VRAM),
	FILE(mem_info_vis_vram_used, used_show, SIMGPU_VISIBLE_VRAM),
	FILE(mem_info_vis_vram_total, total_show, SIMGPU_VISIBLE_VRAM),
	FILE(mem_info_gtt_used, used_show, SIMGPU_GTT),
	FILE(mem_info_gtt_total, total_show, SIMGPU_GTT),
	FILE(pcie_bw, pcie_bw_show, 0),
	FILE(gpu_metrics, gpu_metrics_show, 0),
	NULL,
};

static umode_t card_file_mode(struct kobject *kobj, struct attribute *attr, int index)
{
	return has_gpu_metrics || strcmp(attr->name, "gpu_metrics") ? attr->mode : 0;
}

static const struct attribute_group card_group = { .attrs = card_attrs,
						   .is_visible = card_file_mode };

int simgpu_sensors_add(struct simgpu_card *card)
{
	struct device *dev = card->drm.dev;
	int err;

	if (simgpu_model->driver != SIMGPU_AMDGPU)
		return 0;

	card->hwmon = hwmon_device_register_with_groups(dev, "amdgpu", card, hwmon_groups);
	if (IS_ERR(card->hwmon))
		return PTR_ERR(card->hwmon);

	err = sysfs_create_group(&dev->kobj, &card_group);
	if (err)
		hwmon_device_unregister(card->hwmon);
	return err;
}

void simgpu_sensors_remove(struct simgpu_card *card)
{
	if (!card->hwmon)
		return;
	sysfs_remove_group(&card->drm.dev->kobj, &card_group);
	hwmon_device_unregister(card->hwmon);
}

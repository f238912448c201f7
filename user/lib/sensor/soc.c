// SPDX-License-Identifier: MIT
/* A GPU or NPU that is part of an SoC: devfreq's clock, thermal zones, and vendors' files of load.
 */
#include <errno.h>

#include "base/number.h"
#include "sensor/sensor.h"

static void find_clock(struct sensor_context *context)
{
	static const struct sensor_file clock = { "/cur_freq", DRMSCOPE_CLOCKS_HERTZ, 1 };

	for_each_match(devfreq, "*", "%s/devfreq", context->card->path)
		sensor_add_file(context, &devfreq, &clock,
				context->card->is_npu ? "npu" : "graphics");
}

static void find_zones(struct sensor_context *context)
{
	static const struct sensor_file temperature = { "/temp", DRMSCOPE_TEMPERATURES_CELSIUS,
							1000 };
	char type[32];

	for_each_match(zone, "thermal_zone*", "%s/sys/class/thermal", context->card->root)
		if (!read_text_file(type, sizeof(type), "%s/type", zone.path) &&
		    card_has_zone(context->card, type))
			sensor_add_file(context, &zone, &temperature, type);
}

static bool is_on_soc(const struct card *card)
{
	return !card->is_pci && card->traits.kind != CARD_VIRTUAL &&
	       (card->traits.kind != CARD_NO_COUNTERS || card->render[0] || card->is_npu);
}

/* Neither of these wakes the card, which under a light load sleeps between two jobs. */
const struct sensor devfreq_sensor = {
	.name = "devfreq",
	.class = SENSOR_PASSIVE,
	.serves = is_on_soc,
	.find = find_clock,
	.read = sensor_read_found,
};

const struct sensor thermal_sensor = {
	.name = "thermal",
	.class = SENSOR_PASSIVE,
	.serves = is_on_soc,
	.find = find_zones,
	.read = sensor_read_found,
};

static void find_load(struct sensor_context *context)
{
	static const struct sensor_file percent = { "", DRMSCOPE_DRIVER_BUSY_PERCENT, 1 };
	static const struct sensor_file tenths = { "", DRMSCOPE_DRIVER_BUSY_PERCENT, 10 };
	static const struct {
		const char *pattern;
		const struct sensor_file *kind;
	} files[] = {
		{ "load", &tenths },			    /* Jetson */
		{ "utilisation", &percent },		    /* Mali */
		{ "kgsl/*/gpu_busy_percentage", &percent }, /* Adreno: "12 %" */
		{ "devfreq/*/load", &percent },		    /* Rockchip's Mali: "12@300000000Hz" */
	};

	for (size_t i = 0; i < ARRAY_SIZE(files); i++)
		for_each_match(file, files[i].pattern, "%s", context->card->path)
			sensor_add_file(context, &file, files[i].kind, "");
}

static void read_load(const struct sensor_context *context, struct drmscope_record *record)
{
	vec_for_each(file, &context->files) {
		char text[64];
		const char *at = text;
		uint64_t load = 0;
		int err = dir_read_text(context->dir, file->name, text, sizeof(text));

		if (!err && (scan_u64(&at, 10, &load) || !strchr(" %@", *at)))
			err = -EBADMSG;
		if (!err && load > 100 * file->kind->per_unit)
			err = -ERANGE;
		if (!err) {
			record_real(record, file->kind->metric, "sysfs",
				    load / file->kind->per_unit);
			return;
		}
		sensor_note_error(record, file->kind->metric, NULL, file->name, err);
	}
}

static bool has_vendor_driver(const struct card *card)
{
	return card->traits.has_no_node;
}

const struct sensor soc_load_sensor = {
	.name = "sysfs_load",
	.class = SENSOR_WAKING,
	.serves = has_vendor_driver,
	.find = find_load,
	.read = read_load,
};

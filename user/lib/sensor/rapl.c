// SPDX-License-Identifier: MIT
/* The energy of an integrated Intel GPU, from the RAPL zone that the kernel calls uncore. */
#include "sensor/sensor.h"

#define COUNTER "energy_uj"

/* It wraps at 262 kJ, which takes an integrated GPU hours. */
#define MAX_GAP_NS (3600 * NS_PER_SEC)

static void find_uncore(struct sensor_context *context)
{
	static const struct sensor_file counter = { .name = "/" COUNTER };
	char name[32];

	for_each_match(zone, "intel-rapl:0:*", "%s/sys/class/powercap", context->card->root)
		if (!read_text_file(name, sizeof(name), "%s/name", zone.path) &&
		    streq(name, "uncore"))
			sensor_add_file(context, &zone, &counter, zone.name);
}

static void read_zone(const struct sensor_context *context, struct drmscope_record *record)
{
	struct energy_reading energy = {
		.source = "rapl",
		.per_joule = 1e6,
		.max_gap_ns = MAX_GAP_NS,
	};
	const struct found_file *zone = context->files.items;
	struct energy_meter *meter = context->state;
	int err;

	if (!zone)
		return;
	err = dir_read_u64(context->dir, zone->name, &energy.count);
	if (err) {
		sensor_note_error(record, DRMSCOPE_POWER_WATTS, NULL, "RAPL's " COUNTER, err);
		sensor_note_error(record, DRMSCOPE_ENERGY_JOULES, NULL, "RAPL's " COUNTER, err);
	} else if (energy.count < meter->count) {
		read_u64_file(&energy.wraps_at, "%s/sys/class/powercap/%s/max_energy_range_uj",
			      context->card->root, zone->label);
	}
	energy.counter = err ? NULL : COUNTER;
	energy_update(meter, context, &energy, record);
}

const struct sensor rapl_sensor = {
	.name = "rapl",
	.remedy = "run as root, or `chmod a+r /sys/class/powercap/intel-rapl:0:*/energy_uj`",
	.class = SENSOR_WAKING,
	.state_size = sizeof(struct energy_meter),
	.apis = API_INTEL,
	.serves = card_is_integrated,
	.find = find_uncore,
	.read = read_zone,
};

// SPDX-License-Identifier: MIT
/* The energy of an integrated Intel GPU, from the RAPL zone that the kernel calls uncore. */
#include "sensor/energy.h"

#define COUNTER "energy_uj"

/* It wraps at 262 kJ, which takes an integrated GPU hours. */
#define MAX_GAP_NS (3600 * NS_PER_SEC)

struct rapl {
	struct file_set counters; /* first, as file_set_find() requires; labelled with the zone */
	struct energy_meter meter;
};

static int add_uncore(const char *zone, void *context)
{
	struct file_set *set = context;
	char name[32];

	if (!after_prefix(zone, "intel-rapl:0:") ||
	    read_text_file(name, sizeof(name), "%s/%s/name", set->path, zone) ||
	    !streq(name, "uncore"))
		return 0;
	return file_set_add(set, zone, "/" COUNTER, zone);
}

static void read_zone(const struct sensor_context *context, struct drmscope_record *record)
{
	struct energy_reading energy = { .source = "rapl",
					 .per_joule = 1e6,
					 .max_gap_ns = MAX_GAP_NS };
	struct file_set *set =
		file_set_find(context, context->card->root, "sys/class/powercap", add_uncore);
	struct rapl *rapl = context->state;
	int err;

	if (!set->files.count)
		return;
	err = dir_read_u64(set->dir, set->files.items[0].name, &energy.count);
	if (err) {
		sensor_note_error(record, DRMSCOPE_POWER_WATTS, NULL, "RAPL's " COUNTER, err);
		sensor_note_error(record, DRMSCOPE_ENERGY_JOULES, NULL, "RAPL's " COUNTER, err);
	} else if (energy.count < rapl->meter.count) {
		read_u64_file(&energy.wraps_at, "%s/%s/max_energy_range_uj", set->path,
			      set->files.items[0].label);
	}
	energy.counter = err ? NULL : COUNTER;
	energy_update(&rapl->meter, context, &energy, record);
}

static bool is_integrated_intel(const struct card *card)
{
	return card_has_api(card, API_INTEL) && card_is_integrated(card);
}

const struct sensor rapl_sensor = {
	.name = "rapl",
	.remedy = "run as root, or `chmod a+r /sys/class/powercap/intel-rapl:0:*/energy_uj`",
	.class = SENSOR_WAKING,
	.state_size = sizeof(struct rapl),
	.serves = is_integrated_intel,
	.read = read_zone,
	.release = file_set_release,
};

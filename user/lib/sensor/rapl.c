// SPDX-License-Identifier: MIT
/* The energy of an integrated Intel GPU, from the RAPL zone that the kernel calls uncore. */
#include <errno.h>

#include "base/clock.h"
#include "sensor/energy.h"

#define COUNTER "energy_uj"

/* It wraps at 262 kJ, which takes an integrated GPU hours. */
#define MAX_GAP_NS (3600 * NS_PER_SEC)

struct rapl {
	const struct card *card;
	struct dir *zone;
	uint64_t range_uj;
	int err;
	struct energy_meter meter;
};

static int open_uncore(const char *entry, void *context)
{
	struct rapl *rapl = context;
	const char *root = rapl->card->root;
	char name[32];

	if (read_text_file(name, sizeof(name), "%s/sys/class/powercap/%s/name", root, entry) ||
	    !streq(name, "uncore"))
		return 0;
	rapl->zone = dir_open("%s/sys/class/powercap/%s", root, entry);
	if (dir_read_u64(rapl->zone, "max_energy_range_uj", &rapl->range_uj))
		rapl->range_uj = 0;
	return 1;
}

static void find_zone(struct rapl *rapl, const struct card *card)
{
	struct dir *class = dir_open("%s/sys/class/powercap", card->root);

	rapl->card = card;
	dir_each(class, ".", "intel-rapl:0:", open_uncore, rapl);
	dir_close(class);
}

static void read_zone(const struct sensor_context *context, struct drmscope_record *record)
{
	struct energy_reading energy = { .source = "rapl",
					 .per_joule = 1e6,
					 .max_gap_ns = MAX_GAP_NS };
	struct rapl *rapl = context->state;

	if (context->rescan && !rapl->zone)
		find_zone(rapl, context->card);
	if (context->rescan || rapl->err != -EACCES)
		rapl->err = dir_read_u64(rapl->zone, COUNTER, &energy.count);
	if (rapl->err) {
		sensor_note_error(record, DRMSCOPE_POWER_WATTS, NULL, "RAPL's " COUNTER, rapl->err);
		sensor_note_error(record, DRMSCOPE_ENERGY_JOULES, NULL, "RAPL's " COUNTER,
				  rapl->err);
	}
	energy.counter = rapl->err ? NULL : COUNTER;
	energy.wraps_at = rapl->range_uj;
	energy_update(&rapl->meter, context, &energy, record);
}

static void release(void *state)
{
	dir_close(((struct rapl *)state)->zone);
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
	.release = release,
};

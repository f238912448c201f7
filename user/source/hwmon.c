// SPDX-License-Identifier: MIT
/* The card's hwmon directory, whichever driver made it. */
#include <errno.h>
#include <stdio.h>

#include "base/clock.h"
#include "source/source.h"

#define SOURCE "hwmon"

/* Intel's drivers notice a wrap of the energy register only if it is read often enough. */
#define MAX_ENERGY_GAP_NS (300 * NS_PER_SEC)

struct temperature {
	char file[32];
	char label[32];
};

struct hwmon {
	const struct card *card;
	struct dir *dir;
	VEC(struct temperature) temperatures;
	const char *energy_file; /* the counter of the previous reading */
	uint64_t energy_uj;
	uint64_t energy_read_ns;
	double total_joules;
};

/* Where two rows give one metric, the first that reads wins. */
static const struct source_file files[] = {
	{ "power1_average", DRMSCOPE_POWER_WATTS, 1e6 },
	{ "power1_input", DRMSCOPE_POWER_WATTS, 1e6 },
};

static const char *const cap_files[] = { "power1_cap", "power1_max", "power2_cap", "power2_max" };
static const char *const energy_files[] = { "energy1_input", "energy2_input" };

static int add_temperature(const char *entry, void *context)
{
	struct hwmon *hwmon = context;
	int channel_length = strcspn(entry, "_");
	struct temperature *sensor;
	char name[48];

	if (!streq(entry + channel_length, "_input") || strlen(entry) >= sizeof(sensor->file))
		return 0;
	sensor = vec_push(&hwmon->temperatures);
	if (!sensor)
		return -ENOMEM;
	copy_text(sensor->file, sizeof(sensor->file), entry);
	snprintf(name, sizeof(name), "%.*s_label", channel_length, entry);
	if (dir_read_text(hwmon->dir, name, sensor->label, sizeof(sensor->label)))
		copy_text(sensor->label, channel_length + 1, entry);
	return 0;
}

/* i915 has one directory for the card and, after it, one for each tile. */
static int open_first(const char *entry, void *context)
{
	struct hwmon *hwmon = context;

	hwmon->dir = dir_open("%s/hwmon/%s", hwmon->card->path, entry);
	if (!hwmon->dir)
		return 0;
	dir_each(hwmon->dir, ".", "temp", add_temperature, hwmon);
	return 1;
}

/* The main temperature is the first that reads: edge, or junction on a card with no edge. */
static void read_temperatures(struct hwmon *hwmon, struct drmscope_record *record)
{
	const struct drmscope_value *value;

	vec_for_each(sensor, &hwmon->temperatures) {
		struct source_file file = { sensor->file, DRMSCOPE_TEMPERATURES_CELSIUS, 1000 };

		source_read_file(record, SOURCE, hwmon->dir, &file, sensor->label);
	}
	value = drmscope_record_get(record, DRMSCOPE_TEMPERATURES_CELSIUS);
	for (; value && value->metric == DRMSCOPE_TEMPERATURES_CELSIUS; value = value->next) {
		struct drmscope_value main = *value;

		main.metric = DRMSCOPE_TEMPERATURE_CELSIUS;
		main.label = NULL;
		record_put(record, &main);
	}
}

static void read_cap(struct hwmon *hwmon, struct drmscope_record *record)
{
	for (size_t i = 0; i < ARRAY_SIZE(cap_files); i++) {
		uint64_t cap_uw;
		int err = dir_read_u64(hwmon->dir, cap_files[i], &cap_uw);

		if (err) {
			source_failed(record, DRMSCOPE_POWER_CAP_WATTS, NULL, cap_files[i], err);
		} else if (!cap_uw) {
			record_absent(record, DRMSCOPE_POWER_CAP_WATTS, DRMSCOPE_NO_SUCH_READING,
				      "the limit is turned off");
		} else {
			record_real(record, DRMSCOPE_POWER_CAP_WATTS, SOURCE, cap_uw / 1e6);
			return;
		}
	}
}

static void read_energy(struct hwmon *hwmon, const struct source_context *context,
			struct drmscope_record *record)
{
	uint64_t elapsed_ns = context->now_ns - hwmon->energy_read_ns, energy_uj = 0;
	const char *file = NULL;

	/* xe shows 0 for a counter that it could not read. */
	for (size_t i = 0; i < ARRAY_SIZE(energy_files) && !file; i++)
		if (!dir_read_u64(hwmon->dir, energy_files[i], &energy_uj) && energy_uj)
			file = energy_files[i];
	if (!file)
		return;

	if (card_is_live(context->card) && file == hwmon->energy_file &&
	    energy_uj >= hwmon->energy_uj && elapsed_ns && elapsed_ns < MAX_ENERGY_GAP_NS) {
		double joules = (energy_uj - hwmon->energy_uj) / 1e6;

		hwmon->total_joules += joules;
		record_real(record, DRMSCOPE_POWER_WATTS, SOURCE, joules * NS_PER_SEC / elapsed_ns);
		record_real(record, DRMSCOPE_ENERGY_JOULES, SOURCE, hwmon->total_joules);
	} else {
		record_absent(record, DRMSCOPE_POWER_WATTS, DRMSCOPE_NO_PREVIOUS_READING,
			      "power takes two readings of %s", file);
		record_absent(record, DRMSCOPE_ENERGY_JOULES, DRMSCOPE_NO_PREVIOUS_READING,
			      "energy takes two readings of %s", file);
	}
	hwmon->energy_file = file;
	hwmon->energy_uj = energy_uj;
	hwmon->energy_read_ns = context->now_ns;
}

static void hwmon_read(const struct source_context *context, struct drmscope_record *record)
{
	struct hwmon *hwmon = context->state;

	/* A driver may register its DRM node before its sensors. */
	if (!hwmon->dir) {
		hwmon->card = context->card;
		dir_each(context->device, "hwmon", "hwmon", open_first, hwmon);
	}
	if (!hwmon->dir)
		return;

	read_temperatures(hwmon, record);
	for (size_t i = 0; i < ARRAY_SIZE(files); i++)
		source_read_file(record, SOURCE, hwmon->dir, &files[i], NULL);
	read_cap(hwmon, record);
	read_energy(hwmon, context, record);
}

static void hwmon_release(void *state)
{
	struct hwmon *hwmon = state;

	vec_free(&hwmon->temperatures);
	dir_close(hwmon->dir);
}

const struct source hwmon_source = {
	.class = SOURCE_SENSOR,
	.state_size = sizeof(struct hwmon),
	.read = hwmon_read,
	.release = hwmon_release,
};

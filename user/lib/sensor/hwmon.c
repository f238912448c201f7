// SPDX-License-Identifier: MIT
/* The card's hwmon directory, whichever driver made it. */
#include <errno.h>

#include "device/describe.h"
#include "sensor/sensor.h"

#define SOURCE "hwmon"

/* Intel's drivers notice a wrap of the energy register only if it is read often enough. */
#define MAX_ENERGY_GAP_NS (300 * NS_PER_SEC)

/* No APU draws less or more than this. */
#define APU_LEAST_WATTS 0.2
#define APU_MOST_WATTS	1000
#define RENOIR_TARGET	90012

struct hwmon {
	struct energy_meter meter;
	bool is_apu;
};

/* The files that are named after a channel, such as temp2_input. */
static const struct {
	const char *pattern;
	struct sensor_file kind;
} channels[] = {
	{ "temp[0-9]*_input", { "", DRMSCOPE_TEMPERATURES_CELSIUS, 1000 } },
	{ "temp[0-9]*_crit", { "", DRMSCOPE_CRITICAL_TEMPERATURES_CELSIUS, 1000 } },
	{ "temp[0-9]*_emergency", { "", DRMSCOPE_EMERGENCY_TEMPERATURES_CELSIUS, 1000 } },
	{ "fan[0-9]*_input", { "", DRMSCOPE_FANS_RPM, 1 } },
	{ "in[0-9]*_input", { "", DRMSCOPE_VOLTAGES_VOLTS, 1000 } },
	{ "freq[0-9]*_input", { "", DRMSCOPE_CLOCKS_HERTZ, 1 } },
};

/* Clocks have the same labels on every card. radeon's has none. */
static const char *const renamed[][2] = {
	{ "sclk", "graphics" },
	{ "freq1", "graphics" },
	{ "mclk", "memory" },
};

static const struct sensor_file fan_duty = { "pwm1", DRMSCOPE_FAN_PERCENT, 2.55 };

/* The first valid file of each list is used. On xe, _max is the sustained limit and _cap the burst.
 */
static const char *const power_files[] = { "power1_average", "power1_input", NULL };
static const char *const cap_files[] = { "power1_max", "power2_max", "power1_cap", "power2_cap",
					 NULL };
static const char *const energy_files[] = { "energy1_input", "energy2_input", NULL };

static void add_channel(struct sensor_context *context, const char *hwmon, const struct match *file,
			const struct sensor_file *kind)
{
	int length = strcspn(file->name, "_");
	char label[32];

	if (read_text_file(label, sizeof(label), "%s/%.*s_label", hwmon, length, file->name))
		copy_text(label, min_u64(length + 1, sizeof(label)), file->name);
	for (size_t i = 0; i < ARRAY_SIZE(renamed); i++)
		if (streq(label, renamed[i][0]))
			copy_text(label, sizeof(label), renamed[i][1]);
	sensor_add_file(context, file, kind, label);
}

/* i915 has one directory for the card and, after it, one for each tile. Only the first is read. */
static void find_channels(struct sensor_context *context)
{
	const struct card *card = context->card;
	struct hwmon *state = context->state;

	state->is_apu =
		card->vendor_id == PCI_VENDOR_AMD &&
		(card_is_integrated(card) || amd_target_of(card->device_id) == RENOIR_TARGET);
	for_each_match(hwmon, "hwmon/hwmon*", "%s", card->path) {
		context->dir = card_open_dir(card, hwmon.path);
		for (size_t i = 0; i < ARRAY_SIZE(channels); i++)
			for_each_match(file, channels[i].pattern, "%s", hwmon.path)
				add_channel(context, hwmon.path, &file, &channels[i].kind);
		if (context->dir)
			return;
	}
}

/* The first of @names that holds a number other than 0, or NULL; then @metric has the reason. */
static const char *read_first(struct dir *hwmon, const char *const *names, uint64_t *value,
			      enum drmscope_metric metric, struct drmscope_record *record)
{
	for (; *names; names++) {
		int err = dir_read_u64(hwmon, *names, value);

		if (err)
			sensor_note_error(record, metric, NULL, *names, err);
		else if (*value)
			return *names;
		else
			record_absent(record, metric, DRMSCOPE_NO_SUCH_READING, "%s is turned off",
				      *names);
	}
	return NULL;
}

/*
 * The firmware of Renoir and its successors gives watts or milliwatts, by its version. Some kernels
 * take the one for the other.
 */
static void read_apu_power(struct dir *hwmon, struct drmscope_record *record)
{
	uint64_t power_uw;
	const char *name = read_first(hwmon, power_files, &power_uw, DRMSCOPE_POWER_WATTS, record);
	double watts;

	if (!name)
		return;
	watts = power_uw / 1e6;
	if (watts <= APU_LEAST_WATTS)
		watts *= 1000;
	if (watts <= APU_LEAST_WATTS || watts >= APU_MOST_WATTS)
		sensor_note_error(record, DRMSCOPE_POWER_WATTS, NULL, name, -ERANGE);
	else
		record_real(record, DRMSCOPE_POWER_WATTS, SOURCE, watts);
}

static void read_hwmon(const struct sensor_context *context, struct drmscope_record *record)
{
	struct energy_reading energy = {
		.source = SOURCE,
		.per_joule = 1e6,
		.max_gap_ns = MAX_ENERGY_GAP_NS,
	};
	struct hwmon *state = context->state;
	uint64_t cap_uw;

	sensor_read_found(context, record);
	sensor_read_file(record, SOURCE, context->dir, &fan_duty, NULL);
	if (state->is_apu) {
		read_apu_power(context->dir, record);
		record_u64(record, DRMSCOPE_POWER_INCLUDES_CPU, SOURCE, true);
	}
	for (const char *const *name = power_files; *name && !state->is_apu; name++)
		sensor_read_file(record, SOURCE, context->dir,
				 &(struct sensor_file){ *name, DRMSCOPE_POWER_WATTS, 1e6 }, NULL);
	if (read_first(context->dir, cap_files, &cap_uw, DRMSCOPE_POWER_CAP_WATTS, record))
		record_real(record, DRMSCOPE_POWER_CAP_WATTS, SOURCE, cap_uw / 1e6);
	/* xe shows 0 for a counter that it could not read. */
	energy.counter = read_first(context->dir, energy_files, &energy.count,
				    DRMSCOPE_ENERGY_JOULES, record);
	energy_update(&state->meter, context, &energy, record);
}

const struct sensor hwmon_sensor = {
	.name = SOURCE,
	.class = SENSOR_WAKING,
	.state_size = sizeof(struct hwmon),
	.find = find_channels,
	.read = read_hwmon,
};

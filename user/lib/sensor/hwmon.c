// SPDX-License-Identifier: MIT
/* The card's hwmon directory, whichever driver made it. */
#include <errno.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/number.h"
#include "sensor/energy.h"

#define SOURCE "hwmon"

/* Intel's drivers notice a wrap of the energy register only if it is read often enough. */
#define MAX_ENERGY_GAP_NS (300 * NS_PER_SEC)

/* The files that are named after a channel, such as temp2_input. */
static const struct kind {
	const char *channel;
	const char *ending;
	enum drmscope_metric metric;
	bool is_fixed; /* so it is read only once */
	double per_unit;
} kinds[] = {
	{ "temp", "_input", DRMSCOPE_TEMPERATURES_CELSIUS, false, 1000 },
	{ "temp", "_crit", DRMSCOPE_CRITICAL_TEMPERATURES_CELSIUS, true, 1000 },
	{ "temp", "_emergency", DRMSCOPE_EMERGENCY_TEMPERATURES_CELSIUS, true, 1000 },
	{ "fan", "_input", DRMSCOPE_FANS_RPM, false, 1 },
	{ "in", "_input", DRMSCOPE_VOLTAGES_VOLTS, false, 1000 },
	{ "freq", "_input", DRMSCOPE_CLOCKS_HERTZ, false, 1 },
};

/* Clocks have the same labels on every card. radeon's has none. */
static const char *const renamed[][2] = {
	{ "sclk", "graphics" },
	{ "freq1", "graphics" },
	{ "mclk", "memory" },
};

/* Where two rows give one metric, the first valid one is used. */
static const struct sensor_file files[] = {
	{ "power1_average", DRMSCOPE_POWER_WATTS, 1e6 },
	{ "power1_input", DRMSCOPE_POWER_WATTS, 1e6 },
	{ "pwm1", DRMSCOPE_FAN_PERCENT, 2.55 },
};

static const char *const cap_files[] = { "power1_cap", "power1_max", "power2_cap", "power2_max",
					 NULL };
static const char *const energy_files[] = { "energy1_input", "energy2_input", NULL };

struct channel {
	const struct kind *kind;
	char file[32];
	char label[32];
	int64_t limit; /* of a fixed kind; 0 until it has been read */
};

struct hwmon {
	const struct card *card;
	char path[CARD_PATH_MAX + NAME_MAX + 8];
	struct dir *dir;
	VEC(struct channel) channels;
	struct energy_meter meter;
};

static void find_label(struct hwmon *hwmon, struct channel *channel, int name_length)
{
	if (read_text_file(channel->label, sizeof(channel->label), "%s/%.*s_label", hwmon->path,
			   name_length, channel->file))
		copy_text(channel->label, name_length + 1, channel->file);
	for (size_t i = 0; i < ARRAY_SIZE(renamed); i++)
		if (streq(channel->label, renamed[i][0]))
			copy_text(channel->label, sizeof(channel->label), renamed[i][1]);
}

static int add_channel(const char *entry, void *context)
{
	struct hwmon *hwmon = context;

	for (const struct kind *kind = kinds; kind < kinds + ARRAY_SIZE(kinds); kind++) {
		const char *rest = after_prefix(entry, kind->channel);
		struct channel *channel;
		uint64_t number;

		if (!rest || scan_u64(&rest, 10, &number) || !streq(rest, kind->ending) ||
		    strlen(entry) >= sizeof(channel->file))
			continue;
		channel = vec_push(&hwmon->channels);
		if (!channel)
			return -ENOMEM;
		channel->kind = kind;
		copy_text(channel->file, sizeof(channel->file), entry);
		find_label(hwmon, channel, rest - entry);
	}
	return 0;
}

/* i915 has one directory for the card and, after it, one for each tile. */
static int open_first(const char *entry, void *context)
{
	struct hwmon *hwmon = context;

	snprintf(hwmon->path, sizeof(hwmon->path), "%s/hwmon/%s", hwmon->card->path, entry);
	hwmon->dir = sensor_dir(hwmon->card, hwmon->path);
	if (!hwmon->dir)
		return 0;
	dir_each(hwmon->dir, ".", "", add_channel, hwmon);
	return 1;
}

static void read_channel(struct hwmon *hwmon, struct channel *channel,
			 struct drmscope_record *record)
{
	const struct kind *kind = channel->kind;
	const struct sensor_file file = { channel->file, kind->metric, kind->per_unit };
	int err;

	if (!kind->is_fixed) {
		sensor_read_file(record, SOURCE, hwmon->dir, &file, channel->label);
		return;
	}
	err = channel->limit ? 0 : dir_read_i64(hwmon->dir, channel->file, &channel->limit);
	if (err)
		sensor_note_error(record, kind->metric, channel->label, channel->file, err);
	else if (channel->limit) /* a limit that the firmware does not give reads as 0 */
		record_member_real(record, kind->metric, channel->label, SOURCE,
				   channel->limit / kind->per_unit);
}

/* The first of @names that holds a number other than 0, or NULL; then @metric has the reason. */
static const char *read_first(struct hwmon *hwmon, const char *const *names, uint64_t *value,
			      enum drmscope_metric metric, struct drmscope_record *record)
{
	for (; *names; names++) {
		int err = dir_read_u64(hwmon->dir, *names, value);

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

static void read_power(struct hwmon *hwmon, const struct sensor_context *context,
		       struct drmscope_record *record)
{
	struct energy_reading energy = {
		.source = SOURCE,
		.per_joule = 1e6,
		.max_gap_ns = MAX_ENERGY_GAP_NS,
	};
	uint64_t cap_uw;

	if (read_first(hwmon, cap_files, &cap_uw, DRMSCOPE_POWER_CAP_WATTS, record))
		record_real(record, DRMSCOPE_POWER_CAP_WATTS, SOURCE, cap_uw / 1e6);
	/* xe shows 0 for a counter that it could not read. */
	energy.counter =
		read_first(hwmon, energy_files, &energy.count, DRMSCOPE_ENERGY_JOULES, record);
	energy_update(&hwmon->meter, context, &energy, record);
}

static void hwmon_read(const struct sensor_context *context, struct drmscope_record *record)
{
	struct hwmon *hwmon = context->state;

	hwmon->card = context->card;
	if (context->rescan && !hwmon->dir)
		dir_each(context->device, "hwmon", "hwmon", open_first, hwmon);
	if (!hwmon->dir)
		return;
	vec_for_each(channel, &hwmon->channels)
		read_channel(hwmon, channel, record);
	sensor_read_files(record, SOURCE, hwmon->dir, files, ARRAY_SIZE(files));
	read_power(hwmon, context, record);
}

static void hwmon_release(void *state)
{
	struct hwmon *hwmon = state;

	vec_free(&hwmon->channels);
	dir_close(hwmon->dir);
}

const struct sensor hwmon_sensor = {
	.name = SOURCE,
	.class = SENSOR_WAKING,
	.state_size = sizeof(struct hwmon),
	.read = hwmon_read,
	.release = hwmon_release,
};

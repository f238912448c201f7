// SPDX-License-Identifier: MIT
/* A GPU that is part of an SoC: its clock from devfreq, its temperature from thermal zones. */
#include <errno.h>
#include <stdio.h>

#include "sensor/sensor.h"

struct soc_file {
	char file[56];
	char label[32];
};

struct soc_files {
	const struct card *card;
	uint64_t readings;
	struct dir *dir;
	VEC(struct soc_file) sensors;
};

static int add_sensor(struct soc_files *set, const char *entry, const char *file, const char *label)
{
	struct soc_file sensor;

	if (snprintf(sensor.file, sizeof(sensor.file), "%s/%s", entry, file) >=
	    (int)sizeof(sensor.file))
		return 0;
	copy_text(sensor.label, sizeof(sensor.label), label);
	return vec_append(&set->sensors, sensor) ? 0 : -ENOMEM;
}

static int add_clock(const char *entry, void *context)
{
	return add_sensor(context, entry, "cur_freq", "graphics");
}

/* A zone's name is all that ties it to the GPU. */
static int add_zone(const char *entry, void *context)
{
	struct soc_files *set = context;
	char type[32];

	if (read_text_file(type, sizeof(type), "%s/sys/class/thermal/%s/type", set->card->root,
			   entry) ||
	    !strcasestr(type, "gpu"))
		return 0;
	return add_sensor(set, entry, "temp", type);
}

static bool needs_sensors(const struct sensor_context *context)
{
	struct soc_files *set = context->state;

	if (!sensor_should_look(context, &set->readings) || set->sensors.count)
		return false;
	set->card = context->card;
	dir_close(set->dir);
	return true;
}

static void read_clock(const struct sensor_context *context, struct drmscope_record *record)
{
	struct soc_files *set = context->state;

	if (needs_sensors(context)) {
		set->dir = dir_open("%s/devfreq", context->card->path);
		dir_each(set->dir, ".", "", add_clock, set);
	}
	vec_for_each(sensor, &set->sensors)
		sensor_read_file(record, "devfreq", set->dir,
				 &(struct sensor_file){ sensor->file, DRMSCOPE_CLOCKS_HERTZ, 1 },
				 sensor->label);
}

static void read_zones(const struct sensor_context *context, struct drmscope_record *record)
{
	struct soc_files *set = context->state;

	if (needs_sensors(context)) {
		set->dir = dir_open("%s/sys/class/thermal", context->card->root);
		dir_each(set->dir, ".", "thermal_zone", add_zone, set);
	}
	vec_for_each(sensor, &set->sensors)
		sensor_read_file(
			record, "thermal", set->dir,
			&(struct sensor_file){ sensor->file, DRMSCOPE_TEMPERATURES_CELSIUS, 1000 },
			sensor->label);
}

static void release(void *state)
{
	struct soc_files *set = state;

	vec_free(&set->sensors);
	dir_close(set->dir);
}

/* An SoC's display controller is a card too, but the GPU's heat is not its own. */
static bool is_soc_gpu(const struct card *card)
{
	return !card->is_pci && card->traits.kind != CARD_VIRTUAL &&
	       (card->traits.kind != CARD_NO_COUNTERS || card->render[0]);
}

const struct sensor devfreq_sensor = {
	.name = "devfreq",
	.class = SENSOR_WAKING,
	.state_size = sizeof(struct soc_files),
	.serves = is_soc_gpu,
	.read = read_clock,
	.release = release,
};

const struct sensor thermal_sensor = {
	.name = "thermal",
	.class = SENSOR_WAKING,
	.state_size = sizeof(struct soc_files),
	.serves = is_soc_gpu,
	.read = read_zones,
	.release = release,
};

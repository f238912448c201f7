// SPDX-License-Identifier: MIT
/* A GPU that is part of an SoC: its clock from devfreq, its temperature from thermal zones. */
#include "sensor/sensor.h"

static int add_clock(const char *entry, void *context)
{
	return file_set_add(context, entry, "/cur_freq", "graphics");
}

/* Only a zone's name shows that it is the GPU's. */
static int add_zone(const char *entry, void *context)
{
	struct file_set *set = context;
	char type[32];

	if (!after_prefix(entry, "thermal_zone") ||
	    read_text_file(type, sizeof(type), "%s/%s/type", set->path, entry) ||
	    !strcasestr(type, "gpu"))
		return 0;
	return file_set_add(set, entry, "/temp", type);
}

static void read_clock(const struct sensor_context *context, struct drmscope_record *record)
{
	file_set_read(file_set_find(context, context->card->path, "devfreq", add_clock), record,
		      "devfreq", DRMSCOPE_CLOCKS_HERTZ, 1);
}

static void read_zones(const struct sensor_context *context, struct drmscope_record *record)
{
	file_set_read(file_set_find(context, context->card->root, "sys/class/thermal", add_zone),
		      record, "thermal", DRMSCOPE_TEMPERATURES_CELSIUS, 1000);
}

/* An SoC's display controller is a card too, but the GPU's thermal zone is not its own. */
static bool is_soc_gpu(const struct card *card)
{
	return !card->is_pci && card->traits.kind != CARD_VIRTUAL &&
	       (card->traits.kind != CARD_NO_COUNTERS || card->render[0]);
}

const struct sensor devfreq_sensor = {
	.name = "devfreq",
	.class = SENSOR_WAKING,
	.state_size = sizeof(struct file_set),
	.serves = is_soc_gpu,
	.read = read_clock,
	.release = file_set_release,
};

const struct sensor thermal_sensor = {
	.name = "thermal",
	.class = SENSOR_WAKING,
	.state_size = sizeof(struct file_set),
	.serves = is_soc_gpu,
	.read = read_zones,
	.release = file_set_release,
};

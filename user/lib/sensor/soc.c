// SPDX-License-Identifier: MIT
/* A GPU that is part of an SoC: its clock from devfreq, its temperature from thermal zones. */
#include "sensor/sensor.h"

static void find_clock(struct sensor_context *context)
{
	static const struct sensor_file clock = { "/cur_freq", DRMSCOPE_CLOCKS_HERTZ, 1 };

	for_each_match(devfreq, "*", "%s/devfreq", context->card->path)
		sensor_add_file(context, &devfreq, &clock, "graphics");
}

/* Only a zone's name shows that it is the GPU's. */
static void find_zones(struct sensor_context *context)
{
	static const struct sensor_file temperature = { "/temp", DRMSCOPE_TEMPERATURES_CELSIUS,
							1000 };
	char type[32];

	for_each_match(zone, "thermal_zone*", "%s/sys/class/thermal", context->card->root)
		if (!read_text_file(type, sizeof(type), "%s/type", zone.path) &&
		    strcasestr(type, "gpu"))
			sensor_add_file(context, &zone, &temperature, type);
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
	.serves = is_soc_gpu,
	.find = find_clock,
	.read = sensor_read_found,
};

const struct sensor thermal_sensor = {
	.name = "thermal",
	.class = SENSOR_WAKING,
	.serves = is_soc_gpu,
	.find = find_zones,
	.read = sensor_read_found,
};

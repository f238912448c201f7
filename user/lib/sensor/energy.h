/* SPDX-License-Identifier: MIT */
/* Turning a card's energy counter into power, and into a total that never falls. */
#ifndef SENSOR_ENERGY_H
#define SENSOR_ENERGY_H

#include "sensor/sensor.h"

/* A zeroed one is ready for use. */
struct energy_meter {
	const char *counter; /* the name of the one last read */
	uint64_t count;
	uint64_t read_ns;
	double joules;
};

struct energy_reading {
	const char *source;
	const char *counter; /* a constant; NULL if the counter could not be read */
	uint64_t count;
	double per_joule;
	uint64_t wraps_at;   /* 0 if it does not */
	uint64_t max_gap_ns; /* a longer gap between readings may hide a wrap; 0 for no limit */
};

/* Records the total, and the power unless the record has it already. */
void energy_update(struct energy_meter *meter, const struct sensor_context *context,
		   const struct energy_reading *reading, struct drmscope_record *record);

#endif

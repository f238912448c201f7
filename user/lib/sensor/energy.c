// SPDX-License-Identifier: MIT
#include "sensor/sensor.h"

#define MAX_WATTS 4000

/* The energy since the previous reading, or a negative number if that is not known. */
static double gained_joules(const struct energy_meter *meter, const struct energy_reading *reading,
			    uint64_t elapsed_ns)
{
	uint64_t gained = reading->count - meter->count;
	double joules;

	if (reading->counter != meter->counter || !elapsed_ns ||
	    (reading->max_gap_ns && elapsed_ns > reading->max_gap_ns))
		return -1;
	if (reading->count < meter->count) {
		if (meter->count > reading->wraps_at)
			return -1;
		gained += reading->wraps_at;
	}
	/* Counters move in steps, so allow one second of extra energy. */
	joules = gained / reading->per_joule;
	return joules < MAX_WATTS * (1 + (double)elapsed_ns / NS_PER_SEC) ? joules : -1;
}

void energy_update(struct energy_meter *meter, const struct sensor_context *context,
		   const struct energy_reading *reading, struct drmscope_record *record)
{
	uint64_t elapsed_ns = context->now_ns - meter->read_ns;

	if (reading->counter) {
		double joules = card_is_live(context->card) ?
					gained_joules(meter, reading, elapsed_ns) :
					-1;

		if (joules >= 0) {
			meter->joules += joules;
			record_real(record, DRMSCOPE_POWER_WATTS, reading->source,
				    joules * NS_PER_SEC / elapsed_ns);
		} else {
			record_absent(record, DRMSCOPE_POWER_WATTS, DRMSCOPE_NO_PREVIOUS_READING,
				      "power takes two readings of %s", reading->counter);
		}
		meter->counter = reading->counter;
		meter->count = reading->count;
		meter->read_ns = context->now_ns;
	}
	if (meter->counter && card_is_live(context->card))
		record_real(record, DRMSCOPE_ENERGY_JOULES, reading->source,
			    context->card->earlier_joules + meter->joules);
	else if (reading->counter)
		record_absent(record, DRMSCOPE_ENERGY_JOULES, DRMSCOPE_NO_PREVIOUS_READING,
			      "energy takes two readings of %s", reading->counter);
}

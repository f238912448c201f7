/* SPDX-License-Identifier: MIT */
/*
 * One card's sensors of one class, with their latest values. Those that may block are read on a
 * thread, so that a slow or resetting card delays neither the report nor another card.
 */
#ifndef SENSOR_READER_H
#define SENSOR_READER_H

#include "sensor/sensor.h"

struct sensors;

/* NULL if memory has run out. */
struct sensors *sensors_new(const struct card *card, enum sensor_class class);
void sensors_free(struct sensors *sensors);

/* Starts a reading, unless one is still under way or the sensors are slow and were just read. */
void sensors_request(struct sensors *sensors);

/*
 * Waits until @deadline_ns at most for the reading, and returns the latest values and when they
 * were read; NULL and 0 if there are none yet. They are valid until the next request.
 */
const struct drmscope_record *sensors_collect(struct sensors *sensors, uint64_t deadline_ns,
					      uint64_t *read_ns);

/* When the last reading ended: @now_ns while one is under way, and 0 if there has been none. */
uint64_t sensors_quiet_since(struct sensors *sensors, uint64_t now_ns);

#endif

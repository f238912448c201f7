/* SPDX-License-Identifier: MIT */
/*
 * A thread that empties a watch's ring buffer. That buffer is locked memory on every machine that
 * counts, so it holds only some 30 ms of a flood of jobs, which is less than a snapshot may wait
 * for a slow sensor.
 */
#ifndef JOBS_DRM_SCHED_STREAM_PUMP_H
#define JOBS_DRM_SCHED_STREAM_PUMP_H

#include <stdint.h>

#include "base/vec.h"
#include "events.h"
#include "layout.h"

typedef VEC(struct job_event) event_list;

struct pump;

/* @buffer_fd must stay open until the pump is stopped. */
int pump_start(int buffer_fd, struct pump **started);
/* Accepts NULL. Once it has returned, another reader may have the buffer. */
void pump_stop(struct pump *pump);

/* Replaces @events with all that have come since the last call. */
int pump_take(struct pump *pump, event_list *events);

/* Readable while many events wait to be taken. */
int pump_fd(const struct pump *pump);
/* The events for which the pump, too, had no room. */
uint64_t pump_dropped(struct pump *pump);

#endif

/* SPDX-License-Identifier: MIT */
/*
 * A device's busy time may be the scheduler's pinned total plus sampled time, which ends with the
 * process. Prometheus would take the fall for a reset, and count the whole pinned total again. So
 * what such a device has reached is kept in a file, and the next exporter starts no lower.
 */
#ifndef CMD_SERVE_STATE_FILE_H
#define CMD_SERVE_STATE_FILE_H

#include "base/vec.h"
#include "drmscope.h"

struct floor {
	char device[64];
	uint64_t reached_ns;
	uint64_t carried_ns; /* the part of that which the library's total lacks */
};

/* A zeroed one is empty. */
struct floors {
	VEC(struct floor) devices;
	uint64_t counting_since; /* of the pinned state that they belong to */
	bool changed;		 /* since they were saved */
};

/* A file that is missing or damaged gives none. */
void floors_load(struct floors *floors, const char *path);
/* Writes nothing unless they have changed. Makes the directory. Returns 0 or a negative errno. */
int floors_save(struct floors *floors, const char *path);
void floors_free(struct floors *floors);

/* Must be given every snapshot. Returns 0 or -ENOMEM. */
int floors_update(struct floors *floors, const struct drmscope_record *report);
/* What to add to the busy time in a device's record. */
uint64_t floors_carried_ns(const struct floors *floors, const struct drmscope_record *device);

#endif

/* SPDX-License-Identifier: MIT */
/* Turns successive readings of a DRM client's fdinfo counters into busy time. No I/O. */
#ifndef JOBS_FDINFO_DELTA_H
#define JOBS_FDINFO_DELTA_H

#include "model/usage.h"
#include "proc/fdinfo.h"

#define FDINFO_SOURCE "fdinfo"

/* One client's counters, as they were last read. All zeros is a client that has not been read. */
struct fdinfo_counters {
	uint64_t read_ns;
	struct fdinfo_counter {
		uint64_t highest;
		uint64_t total_cycles;
		uint64_t unconverted_cycles;
	} engines[SOURCE_ENGINES];
};

/* What to do with the time that a client already has when it is first read. */
enum client_age {
	OPENED_BEFORE_START, /* leave it out */
	OPENED_SOMETIME,     /* add it to the total, but to no rate */
	OPENED_IN_INTERVAL,
};

/* What all clients of a card share. */
struct fdinfo_clock {
	char engines[SOURCE_ENGINES][NAME_BYTES]; /* the driver's names, in order of first use */
	uint64_t read_ns;
	uint64_t interval_ns; /* since the reading before; 0 if there was none */
};

/* Sets the time figures of the zeroed @gain to what the client has used since it was last read. */
void fdinfo_delta(struct fdinfo_clock *clock, struct fdinfo_counters *counters,
		  const struct fdinfo *info, enum client_age age, struct usage *gain);

#endif

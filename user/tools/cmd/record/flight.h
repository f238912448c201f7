/* SPDX-License-Identifier: MIT */
/* The flight recorder: when to write the recent past, and writing it. */
#ifndef CMD_RECORD_FLIGHT_H
#define CMD_RECORD_FLIGHT_H

#include "cmd/record/settings.h"
#include "cmd/record/tracks.h"

/* Zero it, then set the first three members. */
struct flight {
	const struct record_settings *settings;
	const struct sampler *sampler;
	uint64_t started_ns;

	const char *cause;  /* of the incident that waits to be written; NULL if none does */
	bool requested;	    /* by the user, who is never made to wait or refused */
	uint64_t cause_ns;  /* when it came */
	uint64_t quiet_ns;  /* until when hangs and failures have to wait */
	uint64_t incidents; /* files that those have caused */
	uint64_t files;
	bool failed; /* a file could not be written */

	struct writer *writer; /* NULL unless a file is being written */
	const char *written_cause;
	uint64_t written_ns;
	bool crowded;
};

/* @cause is a static phrase. */
void flight_trigger(struct flight *flight, const char *cause, bool requested, uint64_t now_ns);
/* Forgets what no incident can need any more. */
void flight_forget(const struct flight *flight, uint64_t now_ns);

bool flight_is_due(const struct flight *flight, uint64_t now_ns);
/* Starts to write the waiting incident. The sampler must just have had a snapshot. */
void flight_write(struct flight *flight, uint64_t now_ns);
/* If the file has been written, or has failed, says so and frees the writer. */
void flight_collect(struct flight *flight);

#endif

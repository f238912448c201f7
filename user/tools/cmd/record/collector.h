/* SPDX-License-Identifier: MIT */
/* Taking jobs and snapshots from the library, and putting them into a journal. */
#ifndef CMD_RECORD_COLLECTOR_H
#define CMD_RECORD_COLLECTOR_H

#include "cmd/record/page.h"
#include "cmd/record/settings.h"
#include "cmd/record/tracks.h"

/* It must not move once it is initialised. */
struct collector {
	struct drmscope *monitor;
	struct drmscope_watch *watch; /* NULL while there are only counters */
	struct progress *progress;
	struct catalog catalog;
	struct event_buffer journal;
	struct sampler sampler;
	struct html_recording *page; /* may be set before the first snapshot, and is then ours */
	int64_t clock_offset_ns;
	int err; /* of a job that could not be taken */

	uint64_t jobs;
	uint64_t failed_jobs;
	uint64_t dropped_earlier; /* by watches that have been closed */
	uint64_t dropped_marked;
};

void collector_init(struct collector *collector, struct drmscope *monitor,
		    const struct record_settings *settings, struct progress *progress);
void collector_free(struct collector *collector);

/* By the kernel's clock, as every time in a trace is. */
uint64_t collector_now_ns(const struct collector *collector);

/*
 * Takes the snapshot that the first rates start from and, if @with_jobs, claims a stream. It is no
 * error that there is none, unless a card has jobs that the trace would lack.
 */
int collector_open(struct collector *collector, bool with_jobs);
/* Jobs that end from now on are taken. */
int collector_begin(struct collector *collector);
void collector_end(struct collector *collector);

int collector_take_jobs(struct collector *collector);
int collector_take_snapshot(struct collector *collector);
/* Marks the drops that have no mark yet, unless the writer is still behind and more may follow. */
void collector_mark_drops(struct collector *collector);
uint64_t collector_dropped(const struct collector *collector);

int collector_write_page(const struct collector *collector, const char *path);

#endif

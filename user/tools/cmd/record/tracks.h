/* SPDX-License-Identifier: MIT */
/* What snapshots add to a trace: counters, the cards' states, and jobs that have not ended. */
#ifndef CMD_RECORD_TRACKS_H
#define CMD_RECORD_TRACKS_H

#include "cmd/record/catalog.h"
#include "cmd/record/progress.h"

/* Zero it, then set the first five members. */
struct sampler {
	struct catalog *catalog;
	struct event_buffer *journal;
	struct progress *progress;
	uint64_t hang_ns;
	const char *why_unwatched; /* NULL if there is a stream of jobs */

	uint64_t previous_ns; /* 0 before the first snapshot */
	uint64_t lost_before;
	/* Since the first snapshot: */
	uint64_t lost_events;
	uint64_t hangs;
	/* At the latest one, on all the cards: */
	uint64_t ended_jobs;
	uint64_t outstanding_jobs;
	VEC(struct trace_event) running;
};

void sampler_free(struct sampler *sampler);

/* @time_ns must not be before the moment at which @report's counts were read. */
int sampler_add(struct sampler *sampler, const struct drmscope_record *report, uint64_t time_ns);

/* For a trace that starts at @time_ns with no memory of earlier snapshots. */
void sampler_introduce_cards(const struct sampler *sampler, uint64_t time_ns,
			     struct event_buffer *to);
/* For one that ends with the latest snapshot, and has no job that ended after it. */
void sampler_add_running(const struct sampler *sampler, struct event_buffer *to);

#endif

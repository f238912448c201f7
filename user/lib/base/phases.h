/* SPDX-License-Identifier: MIT */
/*
 * Which phase a run was in at each time. A mark begins a phase for the whole command, and an NVTX
 * range one for its own process, until the range ends. Where both apply, the later one wins. Times
 * are by the kernel's CLOCK_MONOTONIC.
 */
#ifndef BASE_PHASES_H
#define BASE_PHASES_H

#include "base/arena.h"
#include "base/vec.h"
#include "drmscope.h"

#define MAX_PHASES 256 /* besides those that are named or skipped */
/* The index of the time outside any phase. */
#define NO_PHASE 0

struct phase {
	const char *name; /* lasts until phase_log_free() */
	bool skipped;
	uint64_t wall_ns;
	uint64_t recent_ns; /* its part of the last phase_log_advance() */
};

struct phase_log {
	/* The owner sets and frees these. Both kinds are followed even beyond MAX_PHASES. */
	word_list named, skipped;

	VEC(struct phase) phases;
	size_t current; /* at `now_ns` */
	uint64_t now_ns;
	bool has_too_many;  /* the jobs of the further phases are in none */
	bool has_lost_jobs; /* a job was older than the oldest mark that was still kept */
	bool out_of_memory; /* so a mark or a range is missing */

	/* private: */
	struct arena arena;
	VEC(struct phase_source) sources;
	uint64_t end_ns, forgotten_ns;
};

/* Forgets the previous run. False if memory ran out. */
bool phase_log_begin(struct phase_log *log, uint64_t time_ns);
/* No wall time is counted after @time_ns. */
void phase_log_end(struct phase_log *log, uint64_t time_ns);
void phase_log_free(struct phase_log *log);

/* An empty @name ends the current phase. Returns the index of the new one. */
size_t phase_log_add_mark(struct phase_log *log, uint64_t time_ns, const char *name);
void phase_log_add_range(struct phase_log *log, const struct drmscope_range *range);

/* Shares the time up to @time_ns out among the phases. */
void phase_log_advance(struct phase_log *log, uint64_t time_ns);
/* The phase in which @job was queued, or if that time is not known, in which it started. */
size_t phase_log_find(struct phase_log *log, const struct drmscope_job *job);

#endif

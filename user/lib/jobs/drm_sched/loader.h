/* SPDX-License-Identifier: MIT */
/* The kernel objects that make up the counting, as file descriptors. */
#ifndef JOBS_DRM_SCHED_LOADER_H
#define JOBS_DRM_SCHED_LOADER_H

#include "base/log.h"
#include "model/record.h"

enum object {
	MAP_DEVICES,
	MAP_RINGS,
	MAP_HISTOGRAMS,
	MAP_PROCESSES,
	MAP_CGROUPS,
	MAP_STATE,
	MAP_WATCHES,
	MAP_WATCH0,
	MAP_WATCH1,
	MAP_WATCH2,
	MAP_WATCH3,
	ITER_POLL,
	ITER_SUMMARY,
	ITER_JOBS,
	ITER_TOTALS,
	LINK_QUEUE,
	LINK_RUN,
	LINK_DONE,
	LINK_KILL,
	OBJECT_COUNT
};

#define COUNT_MAPS (MAP_STATE + 1) /* the maps that every reader needs */
#define ALL_MAPS   (MAP_WATCH3 + 1)

/* The name of its pin, and for a map also its name in the BPF object. */
extern const char *const object_names[OBJECT_COUNT];

struct objects {
	int fds[OBJECT_COUNT]; /* -1 for what is absent */
};

void objects_init(struct objects *objects);
void objects_close(struct objects *objects);

/*
 * Loads and attaches the programs. The iterators that print text are of use only @for_pinning.
 * On failure @why says what is missing and what would give it.
 */
int objects_load(struct objects *objects, bool for_pinning, const struct log *log,
		 struct unavailable *why);

/* Whether AMD's own scheduler is loaded beside the kernel's, so that only one of them is traced. */
bool schedulers_are_rivals(void);

#endif

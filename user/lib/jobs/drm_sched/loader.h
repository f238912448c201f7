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
	MAP_KFD_USERS,
	MAP_WATCHES,
	MAP_WATCH0,
	MAP_WATCH1,
	MAP_WATCH2,
	MAP_WATCH3,
	ITER_POLL,
	ITER_OUTSTANDING,
	ITER_SUMMARY,
	ITER_JOBS,
	ITER_TOTALS,
	LINK_QUEUE, /* these three are absent where i915 is counted and there is no scheduler */
	LINK_RUN,
	LINK_DONE,
	LINK_KILL, /* from here on they are optional */
	LINK_KFD_END,
	LINK_KFD_DESTROY,
	LINK_KFD_RESTORE,
	LINK_KFD_EVICT,
	LINK_KFD_QUEUE,
	LINK_KFD_CREATE, /* instead of the previous one */
	LINK_I915_END,
	LINK_I915_UPDATE,
	LINK_I915_TOTAL,
	LINK_I915_REQUEST,
	LINK_XE_END,
	LINK_XE_UPDATED,
	LINK_XE_UPDATE,
	LINK_XE_QUEUE,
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

struct state;

/* Copies the map `state`. Returns 0 or a negative errno. */
int objects_read_state(const struct objects *objects, struct state *state);

/* Totals from older pins, for new programs to count on from. */
struct seed {
	/*
	 * Fills the maps and the members of @state that say which slots are used and since when. No
	 * job may be queued or running in them. It is called after the programs are verified and
	 * before they are attached, and again for each further attempt to load. Returns 0 or
	 * -errno.
	 */
	int (*fill)(const struct objects *objects, struct state *state, void *context);
	void *context;
};

/* As objects_load() for pinning. @seed may be NULL. */
int objects_load_seeded(struct objects *objects, const struct seed *seed, const struct log *log,
			struct unavailable *why);

/* Whether AMD's own scheduler is loaded beside the kernel's, so that only one of them is traced. */
bool schedulers_are_rivals(void);

#endif

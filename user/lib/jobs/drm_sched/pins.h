/* SPDX-License-Identifier: MIT */
/* The pinned state. `state` is pinned last and removed first, so it tells when the set changes. */
#ifndef JOBS_DRM_SCHED_PINS_H
#define JOBS_DRM_SCHED_PINS_H

#include <limits.h>
#include <sys/types.h>

#include "jobs/drm_sched/loader.h"

/* The layout of release 0.1.0, and what to say of pins that have it. */
#define RELEASED_LAYOUT 1
#define RELEASED_ADVICE \
	"those of release 0.1.0; `drmscope attach`, run as root, upgrades them and keeps their totals"

struct pin_path {
	char text[PATH_MAX];
};

struct pin_path pin_path(const char *dir, const char *name);

/* Opens a pinned map, read-only if need be. Returns a descriptor or a negative errno. */
int pins_open_map(const char *dir, const char *name);

/* The layout version of the pins in @dir, or a negative errno. */
int pins_layout(const char *dir);

/*
 * Opens the maps that hold the counts. Returns -ENOENT if nothing is pinned, -EPROTO for pins of
 * another layout, -ENOLINK if some are missing, or another negative errno; @why then explains it.
 */
int pins_open(const char *dir, struct objects *objects, struct unavailable *why);

/* A number that changes whenever the pins are replaced. 0 if there are none. */
ino_t pins_identity(const char *dir);

/* The group to which the pins are open, or -1. Its members can write to every watch slot. */
int64_t pins_group(const char *dir);

/* Finds the outermost directory on the way to the pins that members of @group may not enter. */
bool pins_find_closed_dir(const char *dir, gid_t group, struct pin_path *closed);

/* Loads programs for pinning, whose totals go on from those of the released pins in @dir. */
int pins_migrate(const char *dir, struct objects *objects, const struct log *log);

/* As drmscope_attach() and drmscope_detach(). */
int pins_attach(const char *path, int64_t group, bool replace, const struct log *log);
int pins_detach(const char *path, const struct log *log);

#endif

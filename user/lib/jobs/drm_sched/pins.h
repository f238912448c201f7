/* SPDX-License-Identifier: MIT */
/*
 * The pinned state. `state` is pinned last and removed first, so its presence means that all the
 * rest is there.
 */
#ifndef JOBS_DRM_SCHED_PINS_H
#define JOBS_DRM_SCHED_PINS_H

#include <sys/types.h>

#include "jobs/drm_sched/loader.h"

/*
 * Opens the maps that hold the counts, read-only if need be. Returns -ENOENT if nothing is pinned,
 * -EPROTO for pins of another layout, -ENOLINK if some are missing, or another negative errno; @why
 * then has a sentence on it.
 */
int pins_open(const char *dir, struct objects *objects, struct unavailable *why);

/* Tells one attachment from the next. 0 if there is none. */
ino_t pins_identity(const char *dir);

/* As drmscope_attach() and drmscope_detach(). */
int pins_attach(const char *dir, int64_t group, bool replace, const struct log *log);
int pins_detach(const char *dir, const struct log *log);

#endif

/* SPDX-License-Identifier: MIT */
/* Attaching the programs of bpf/i915.bpf.h and bpf/xe.bpf.h to their drivers. */
#ifndef JOBS_DRM_SCHED_INTEL_HOOKS_H
#define JOBS_DRM_SCHED_INTEL_HOOKS_H

#include "device/card.h"
#include "jobs/drm_sched/loader.h"
#include "layout.h"

struct bpf_object;

/* A set of drivers is a mask of these flags of `struct state`. */
#define STATE_INTEL (STATE_I915 | STATE_XE)

/* The flag of the card's driver, or 0. */
unsigned int intel_driver_of(const struct card *card);

/* The drivers that have a card. No other is hooked, since a hook keeps its driver loaded. */
unsigned int intel_drivers_in_use(void);

/* Before @object is loaded: turns on the programs of @drivers. Returns those that can be hooked. */
unsigned int intel_hooks_choose(unsigned int drivers, struct bpf_object *object,
				const struct log *log);

/* After it is loaded: adds the links to @objects. Returns 0 or a negative errno. */
int intel_hooks_link(struct bpf_object *object, struct objects *objects);

#endif

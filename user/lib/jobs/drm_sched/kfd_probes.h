/* SPDX-License-Identifier: MIT */
/* Attaching the programs of bpf/kfd.bpf.h to amdgpu's functions. */
#ifndef JOBS_DRM_SCHED_KFD_PROBES_H
#define JOBS_DRM_SCHED_KFD_PROBES_H

#include "jobs/drm_sched/loader.h"

#define KFD_PROBE_COUNT (LINK_KFD_CREATE - LINK_KFD_END + 1)

struct bpf_object;

struct kfd_probes {
	uint64_t kfd_inode;  /* for `struct state`; 0 unless the probes that are open are enough */
	uint32_t user_slots; /* for `struct state` too */
	int fds[KFD_PROBE_COUNT];
};

/* Opens the probes. Counting works without them, so a failure is only logged. */
void kfd_probes_open(struct kfd_probes *probes, const struct log *log);
void kfd_probes_close(struct kfd_probes *probes);

/*
 * Before @object is loaded: sizes their map, and turns on the programs of the probes that are open.
 * @typed says that the programs may use modules' BTF.
 */
void kfd_probes_choose(struct kfd_probes *probes, struct bpf_object *object, bool typed);

/* After it is loaded: adds the links to @objects. Returns 0 or a negative errno. */
int kfd_probes_link(const struct kfd_probes *probes, struct bpf_object *object,
		    struct objects *objects);

/* Whether the probes of @state are on the amdgpu that is loaded now. */
bool kfd_is_probed(const struct state *state);

#endif

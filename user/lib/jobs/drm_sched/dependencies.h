/* SPDX-License-Identifier: MIT */
/* Loads bpf/dependencies.bpf.c, and works out from its events when each job was ready to run. */
#ifndef JOBS_DRM_SCHED_DEPENDENCIES_H
#define JOBS_DRM_SCHED_DEPENDENCIES_H

#include "base/log.h"
#include "events.h"

struct dependencies;

struct readiness {
	uint64_t time_ns; /* when a job's dependencies were met; UINT64_MAX if they are not yet */
	uint64_t context; /* of the fence that it waited for last, or 0 */
};

int dependencies_open(const struct log *log, struct dependencies **opened);
/* These three accept NULL. */
void dependencies_close(struct dependencies *dependencies);
/* Call it after the jobs have been read, and before dependencies_of(). Returns 0 or -ENOMEM. */
int dependencies_receive(struct dependencies *dependencies);
/* Call it for every job that has ended, since it then forgets the job. */
struct readiness dependencies_of(struct dependencies *dependencies, const struct job_event *job);

/* False once an event has been lost. */
bool dependencies_are_complete(const struct dependencies *dependencies);
/* Whether a thread, by its id in the initial namespace, has queued a job since the first call. */
bool dependencies_has_submitter(struct dependencies *dependencies, uint32_t tid);

#endif

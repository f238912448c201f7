/* SPDX-License-Identifier: MIT */
/* A claimed watch slot, and the stream of job events that comes with it. */
#ifndef JOBS_DRM_SCHED_STREAM_H
#define JOBS_DRM_SCHED_STREAM_H

#include "jobs/drm_sched/maps.h"
#include "jobs/drm_sched/stream_pump.h"

struct stream {
	int slot;
	int claim_fd; /* holds the lock on a pinned slot */
	int buffer_fd;
	int poll_fd; /* for the next root to learn its pid from */
	struct watches *watches;
	uint64_t expires_ns; /* what we last wrote to our slot, */
	uint32_t *root_pid;  /* and what the root did, in memory that is shared across fork() */
	struct pump *pump;
	int64_t clock_offset_ns;
	/* As they were when the stream was last restarted: */
	uint32_t serial;
	uint64_t since_ns;
	uint64_t dropped;
	event_list events;
};

/* -EBUSY if every slot is taken. @stream must not move until it is released. */
int stream_claim(struct stream *stream, const struct counter *counter);
/* A zeroed stream may be released. */
void stream_release(struct stream *stream);

/* Forgets the root and all earlier events. */
int stream_restart(struct stream *stream, const struct counter *counter);
/* Async-signal-safe. */
int stream_become_root(struct stream *stream);
/* The same for a running process, by its pid in the initial namespace. */
void stream_set_root(struct stream *stream, uint32_t pid);

/*
 * Renews the claim, and replaces `events` with the new ones. -ETIME if it had expired, and -EBADMSG
 * if another process has changed the slot or taken its events.
 */
int stream_receive(struct stream *stream);

int stream_fd(const struct stream *stream);
uint64_t stream_dropped(const struct stream *stream);

/* Whether these descend from the present root. */
bool stream_has_process(const struct stream *stream, const struct process_counts *process);
bool stream_has_job(const struct stream *stream, const struct job_event *event);

#endif

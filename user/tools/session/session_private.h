/* SPDX-License-Identifier: MIT */
/* What session_run.c uses of session.c. */
#ifndef SESSION_SESSION_PRIVATE_H
#define SESSION_SESSION_PRIVATE_H

#include "session/session.h"

/* The longest and, under a flood of jobs, the shortest time between two polls of the watch. */
#define POLL_PERIOD_NS (100 * NS_PER_MS)
#define POLL_GAP_NS    NS_PER_MS

/* Fails the session if @err, a negative errno, is not 0. */
void session_check(struct session *session, int err);
/* Gives the watch's new jobs to the observers. */
void session_poll_jobs(struct session *session);
/* The drmscope_range_fn for the watch. @context is the session. */
void session_deliver_range(void *context, const struct drmscope_range *sent);
void session_end_marked_phase(struct session *session, uint64_t time_ns);
/* Updates the times of the process of the option `pid`, and ends its run when that is due. */
void session_follow_process(struct session *session, bool has_exited);
/* 0 once the process has been reaped. */
uint64_t cpu_ns_of(pid_t pid);

#endif

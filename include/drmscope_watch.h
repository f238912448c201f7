/* SPDX-License-Identifier: MIT */
/* libdrmscope: following single jobs, and the GPU use of one tree of processes. */
#ifndef DRMSCOPE_WATCH_H
#define DRMSCOPE_WATCH_H

#include "drmscope.h"

#ifdef __cplusplus
extern "C" {
#endif

/**
 * struct drmscope_job - A job that has ended. Times are by the kernel's CLOCK_MONOTONIC.
 * @device:     the id of its card
 * @ring:       the name of its ring
 * @engine:     the kind of that ring
 * @name:       the name of its process; untrusted bytes
 * @context:    of its fence
 * @seqno:      of its fence
 * @queued_ns:  when it was submitted
 * @started_ns: when it got the ring
 * @done_ns:    when it ended
 * @pid:        of its process, in the initial namespace; 0 if it is no process's
 * @failed:     it ended with an error
 * @watched:    it counts towards drmscope_watch_report()
 */
struct drmscope_job {
	const char *device;
	const char *ring;
	const char *engine;
	const char *name;
	uint32_t context;
	uint32_t seqno;
	uint64_t queued_ns;
	uint64_t started_ns;
	uint64_t done_ns;
	uint32_t pid;
	bool failed;
	bool watched;
};

/* Receives one job, which is valid during the call. */
typedef void (*drmscope_job_fn)(void *context, const struct drmscope_job *job);

struct drmscope_watch;

/**
 * drmscope_watch_open() - Claim a stream of the jobs that end on a monitor's cards.
 * @monitor: must outlive the watch
 * @opened:  receives the watch, to be given to drmscope_watch_close()
 *
 * Return: 0; -EBUSY if all the pinned streams are taken and the caller may not load its own;
 * -ENOTSUP if the scheduler cannot be traced; or another negative errno. The log has the reason.
 */
int drmscope_watch_open(struct drmscope *monitor, struct drmscope_watch **opened);

/** drmscope_watch_close() - Give the stream back. Accepts NULL. */
void drmscope_watch_close(struct drmscope_watch *watch);

/** drmscope_watch_add_cgroup() - Also watch a subtree of cgroups; NULL is the caller's own. */
int drmscope_watch_add_cgroup(struct drmscope_watch *watch, const char *path);

/** drmscope_watch_begin() - Start from zero, with no tree. It may be called again and again. */
int drmscope_watch_begin(struct drmscope_watch *watch);

/**
 * drmscope_watch_become_root() - Watch the processes that the caller goes on to start.
 * @watch: the watch
 *
 * Call it once after each drmscope_watch_begin(), in a child of fork(); it is async-signal-safe.
 * Orphans stay in the tree only if that child is a subreaper.
 */
int drmscope_watch_become_root(struct drmscope_watch *watch);

/** drmscope_watch_fd() - A descriptor that polls as readable when jobs are piling up. */
int drmscope_watch_fd(const struct drmscope_watch *watch);

/**
 * drmscope_watch_poll() - Take the jobs that have ended, and bring the totals up to date.
 * @watch:   the watch
 * @receive: is called for each job, watched or not; may be NULL
 * @context: passed to @receive
 *
 * Call it a few times a second, and whenever drmscope_watch_fd() is readable.
 *
 * Return: 0; -ESTALE if the counting was detached; -ETIME if the watch was left alone for so long
 * that it expired; or another negative errno. The totals are then incomplete.
 */
int drmscope_watch_poll(struct drmscope_watch *watch, drmscope_job_fn receive, void *context);

/** drmscope_watch_end() - Go on counting only the jobs that were outstanding at the last poll. */
void drmscope_watch_end(struct drmscope_watch *watch);

/** drmscope_watch_pending() - How many watched jobs were outstanding at the last poll. */
uint64_t drmscope_watch_pending(const struct drmscope_watch *watch);

/** drmscope_watch_dropped() - How many jobs the stream had no room for. The totals have them. */
uint64_t drmscope_watch_dropped(const struct drmscope_watch *watch);

/**
 * drmscope_watch_report() - The totals from drmscope_watch_begin() to the last poll.
 * @watch:  the watch
 * @report: receives a record that is valid until the next call
 *
 * The report has a device, with its id and lost events, for each card that the watched processes
 * used. Each of those has the processes, and one of kind "other" with the time of all the rest.
 * Only a process of the tree says whether it has exited.
 */
int drmscope_watch_report(struct drmscope_watch *watch, const struct drmscope_record **report);

#ifdef __cplusplus
}
#endif

#endif

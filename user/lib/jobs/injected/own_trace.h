/* SPDX-License-Identifier: MIT */
/*
 * The CUDA jobs of our own process, while a drmscope outside it traces them. We read the ring that
 * the injected library fills for that drmscope, and take nothing out of it.
 */
#ifndef JOBS_INJECTED_OWN_TRACE_H
#define JOBS_INJECTED_OWN_TRACE_H

#include "jobs/injected/reader.h"

/* A zeroed one is closed. The owner adds the reader's cards, and sets its callback. */
struct own_trace {
	struct reader reader;
	struct cuda_process *process; /* NULL unless it is open */
	uint64_t lost_before;
	uint64_t sent_until_ns; /* every job that was launched before this has been read */
	bool has_queue_times;
};

/* Starts after the last record so far. Returns 0, -ENOENT if nobody traces us, or -ENOMEM. */
int own_trace_open(struct own_trace *trace);
void own_trace_close(struct own_trace *trace);

/* Passes the new jobs to the reader's callback. Returns 0 or -ENOMEM. */
int own_trace_read(struct own_trace *trace);

/* Whether CUDA has started, and is being traced. Any thread may ask. */
bool own_trace_is_running(const struct own_trace *trace);
/* False if jobs may be missing among those that were read. @why then gives the cause. */
bool own_trace_is_whole(const struct own_trace *trace, struct unavailable *why);

#endif

/* SPDX-License-Identifier: (MIT OR GPL-2.0) */
/*
 * The records in a watch's ring buffer. Each starts with a header. A reader skips types that it
 * does not know and bytes past the members that it knows, so neither needs a new LAYOUT_VERSION.
 */
#ifndef BPF_EVENTS_H
#define BPF_EVENTS_H

#include "usage_types.h"

/* Addresses recur at once, but a context never does, and its 32-bit seqno only when it wraps. */
static inline __u64 job_key(__u64 context, __u64 seqno)
{
	return context << 32 | seqno;
}

enum event_type {
	EVENT_JOB = 1,
};

struct event_header {
	__u16 type;
	__u16 size; /* of the whole record */
};

/* A job has ended. The iterator `outstanding` also writes these, with 0 for a future time. */
struct job_event {
	struct event_header header;
	__u32 pid;
	__u64 key; /* the fence's context in the high half and its seqno in the low */
	__u64 queued_ns;
	__u64 run_ns;	  /* when it was handed to the driver */
	__u64 started_ns; /* the later of that and the end of the job before it */
	__u64 done_ns;
	char name[COMM_BYTES];
	__u16 ring_slot;
	__u16 tenant_slots[TABLE_COUNT];
	__u16 generations[TABLE_COUNT];
	__u8 cause;
	__u8 watched_by; /* a bit for each slot from whose root the job came */
	__u32 unused;
};

#endif

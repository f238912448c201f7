/* SPDX-License-Identifier: (MIT OR GPL-2.0) */
/* What dependencies.bpf.c sends to its reader. */
#ifndef BPF_DEPENDENCY_EVENT_H
#define BPF_DEPENDENCY_EVENT_H

#include <linux/types.h>

/* A key has a fence's context in its high half and its seqno in the low. */
struct dependency_event {
	__u64 job_key; /* the job that depends on the fence; 0 if this only reports the signal */
	__u64 fence_key;
	__u64 signalled_ns; /* 0 if that is still to come */
};

#endif

/* SPDX-License-Identifier: MIT */
/* The packets that every job has, which are most of what a recording costs. */
#ifndef FORMAT_PERFETTO_SLICES_H
#define FORMAT_PERFETTO_SLICES_H

#include "format/perfetto_packets.h"

/* One that does not end after its start is an instant. */
struct slice {
	uint64_t track_uuid;
	uint64_t start_ns;
	uint64_t end_ns;
	uint64_t flow; /* from a wait to its job */
};

/* What the jobs of one process and context share, packed once. A zeroed one is for no job. */
struct job_label {
	uint32_t context;
	uint8_t size;
	uint8_t bytes[31]; /* a name's number takes at most 11, and an argument 10 */
};

/* @pid is 0 for none. */
void job_label_pack(struct job_label *label, uint64_t name, uint32_t pid, uint32_t context);

void slices_add_wait(struct packets *packets, const struct slice *slice, uint64_t name);
/* @error is NULL unless the job failed. */
void slices_add_job(struct packets *packets, const struct slice *slice,
		    const struct job_label *label, uint32_t seqno, const char *error);

#endif

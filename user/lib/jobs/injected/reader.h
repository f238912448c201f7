/* SPDX-License-Identifier: MIT */
/*
 * Reading the rings of injected processes, and adding up their jobs. A process can write anything
 * to its ring at any time, so each part is copied once and then checked. There is no I/O here.
 */
#ifndef JOBS_INJECTED_READER_H
#define JOBS_INJECTED_READER_H

#include "base/coverage.h"
#include "inject/wire.h"
#include "model/record.h"

#define CUDA_SOURCE "cupti"
/* Why these figures are absent. */
#define CUDA_NO_WAITS  "CUDA kernels' waits are measured only with --queue-times"
#define CUDA_NO_ERRORS "CUPTI does not say that a job failed"

enum cuda_engine {
	CUDA_COMPUTE,
	CUDA_COPY,
	CUDA_ENGINES
};

static inline const char *cuda_engine_name(enum cuda_engine engine)
{
	return engine == CUDA_COMPUTE ? "compute" : "copy";
}

/* What one process, or all of them together, did on one card. */
struct cuda_usage {
	struct coverage engines[CUDA_ENGINES];
	struct peak memory;
	uint64_t jobs;
	uint64_t wait_ns;
	bool has_waits;
};

struct cuda_card {
	char id[64];
	char uuid[96]; /* as NVML spells it; empty if unknown */
	bool watched;
	struct cuda_usage usage;
};

struct label {
	uint32_t index;
	const char *text;
};

struct open_range {
	uint64_t id;
	uint64_t begin_ns;
	const struct label *label;
};

struct cuda_job {
	struct wire_record record;
	const struct label *label;
	struct cuda_card *card;
};

struct cuda_process {
	uint32_t pid;
	uint32_t uid;
	char name[16];
	bool exited; /* or it has called exec */
	bool is_own; /* we are that process: we joined the ring late, and are its second reader */

	/* Until reader_finish(): */
	struct wire_ring *ring;
	uint64_t read;
	struct cuda_card *devices[WIRE_DEVICES]; /* by its own ordinal */
	VEC(const struct label *) names;	 /* by its own number */
	VEC(struct open_range) ranges;

	/* As of the last read: */
	uint32_t state;
	uint32_t cupti_error;
	uint64_t lost;		      /* by its own count */
	uint64_t rejected;	      /* records that failed our checks */
	VEC(struct cuda_usage) usage; /* by card */
};

struct reader {
	VEC(struct cuda_card) cards; /* all of NVIDIA's; fixed before the first read */
	VEC(struct cuda_process) processes;
	uint64_t began_ns;
	int64_t clock_offset_ns; /* of our time namespace */
	uint64_t last_seqno;
	VEC(struct cuda_job) jobs; /* of one read, until they are sorted and counted */

	void *label_tree;
	uint32_t label_count;
	size_t label_bytes;
	struct arena labels;

	drmscope_job_fn receive_job; /* either may be NULL */
	drmscope_range_fn receive_range;
	void *job_context, *range_context;
};

/* Takes what @process has written. Returns 0 or -ENOMEM. */
int reader_read(struct reader *reader, struct cuda_process *process, uint64_t now_ns);
/* The same for the last time. The caller then unmaps the ring. */
int reader_finish(struct reader *reader, struct cuda_process *process, uint64_t now_ns);

/* report.c: NULL if the process's records are complete, and otherwise the rest of a sentence. */
const char *cuda_process_gap(const struct cuda_process *process, char *buffer, size_t size);

/* Forgets the processes and the totals, but not the labels. */
void reader_restart(struct reader *reader, uint64_t now_ns);
void reader_free(struct reader *reader);

#endif

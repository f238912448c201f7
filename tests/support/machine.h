/* SPDX-License-Identifier: GPL-2.0 */
/* A made-up machine with clocks and pinned counts of its own, for the tests of the history. */
#ifndef TESTS_MACHINE_H
#define TESTS_MACHINE_H

#include "base/vec.h"
#include "drmscope.h"

/* Each is in a cgroup of its own, unless another has the same path. */
struct made_process {
	const char *name, *user, *cgroup, *slurm_job, *pod;
	unsigned int uid, card;
	double percent; /* its load from now on */
	uint64_t memory_bytes;
	bool is_rocm;	   /* none of its work is counted */
	bool is_estimated; /* its busy time is a share of the card's */
	bool has_rocm_too; /* it also fills the card by an estimate, which each reader adds up */
	bool is_late;	   /* as on older xe, its time shows only when this is false again */
	bool exited, evicted;

	unsigned int pid;
	uint64_t busy_ns, late_ns, estimate_ns, jobs, first_ns, last_ns;
	double joules;
};

enum made_driver {
	MADE_AMDGPU,
	MADE_XE,   /* its ring's time is an upper bound, four times the tenants' */
	MADE_I915, /* it has no rings and no jobs */
};

struct machine {
	unsigned int cards;
	enum made_driver driver;
	uint64_t monotonic_ns, clock_offset_ns, counting_since;
	double watts;
	uint64_t read_ns; /* 0 makes the next report a reader's first */
	VEC(struct made_process *) processes;
	unsigned int last_pid;
};

extern struct machine machine;

/* Starts afresh, at @realtime_ns. */
void machine_boot(uint64_t realtime_ns, unsigned int cards);
struct made_process *machine_start(struct made_process process);
/* Lets time pass, in which each process runs one job. */
void machine_run(uint64_t ns);
/* Valid until the next call. It lists a process for a minute after its end, as the library does. */
const struct drmscope_record *machine_report(void);

#endif

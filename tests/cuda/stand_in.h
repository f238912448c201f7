/* SPDX-License-Identifier: GPL-2.0 */
/* What the stand-in for the CUDA driver tells the stand-in for CUPTI. */
#ifndef TESTS_CUDA_STAND_IN_H
#define TESTS_CUDA_STAND_IN_H

#include <cupti.h>
#include <stdbool.h>

#define CARDS 2

/* Times are by CLOCK_MONOTONIC. */
struct operation {
	CUpti_ActivityKind kind;
	uint32_t device; /* the process's own ordinal */
	uint32_t stream;
	int detail;   /* a copy's direction, a memory operation, or a device's card */
	bool hidden;  /* a device that CUDA_VISIBLE_DEVICES leaves out */
	bool on_host; /* pinned memory */
	const char *name;
	uint64_t bytes;
	uint64_t queued_ns, start_ns, end_ns;
};

typedef void (*tracer_fn)(const struct operation *operation);

void stand_in_set_tracer(tracer_fn tracer);
void stand_in_describe_devices(tracer_fn tracer);

#endif

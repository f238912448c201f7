/* SPDX-License-Identifier: MIT */
/*
 * The library that runs inside a measured CUDA process. It links only libc, and whatever goes
 * wrong, it never prints, exits or waits for drmscope.
 */
#ifndef INJECT_INJECT_H
#define INJECT_INJECT_H

#include <stdbool.h>
#include <time.h>

#include "inject/cupti_abi.h"
#include "inject/wire.h"

#define EXPORTED	  __attribute__((visibility("default")))
#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

/* The CUDA driver calls the first while it starts, and each copy of NVTX calls the second. */
EXPORTED int InitializeInjection(void);
EXPORTED int InitializeInjectionNvtx2(const void *(*get_export_table)(uint32_t id));

static inline uint64_t monotonic_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * UINT64_C(1000000000) + now.tv_nsec;
}

/* channel.c */

/* This process's ring, which the first call creates. NULL if drmscope cannot be reached. */
struct wire_ring *channel_ring(void);
/* Sends @record under @name, which may be NULL. If the ring is full, it counts as lost. */
void channel_send(struct wire_record record, const char *name);

/* find_cupti.c */

#define CUPTI_POINTER(name, symbol, ...) int (*name)(__VA_ARGS__);

struct cupti {
	CUPTI_REQUIRED_FUNCTIONS(CUPTI_POINTER)
	CUPTI_OPTIONAL_FUNCTIONS(CUPTI_POINTER)
};

#define CUPTI_NOT_FOUND (-1)

/* Loads a libcupti that works and is not in use. Returns 0, CUPTI's error or CUPTI_NOT_FOUND. */
int find_cupti(struct cupti *cupti);

/* nvtx.c */

bool nvtx_had_range(void);

/* records.c */

/* Passes on one of CUPTI's activity records, if it is of a kind that we know. */
void send_activity(struct wire_ring *ring, const struct cupti_activity *activity);
/* Whether a job has been sent whose device CUPTI has not described. */
bool has_unknown_device(const struct wire_ring *ring);

#endif

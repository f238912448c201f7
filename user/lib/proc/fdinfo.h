/* SPDX-License-Identifier: MIT */
/* What /proc/PID/fdinfo/FD says of a DRM client. */
#ifndef PROC_FDINFO_H
#define PROC_FDINFO_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "usage_types.h"

#define FDINFO_ENGINES 16

enum region {
	REGION_VIDEO,
	REGION_SYSTEM,
	REGION_COUNT
};

struct fdinfo_memory {
	uint64_t bytes[REGION_COUNT];
	bool known[REGION_COUNT];
};

struct fdinfo_engine {
	char name[NAME_BYTES];
	uint64_t capacity; /* how many engines share the name; at least 1 */
	uint64_t busy_ns;
	uint64_t cycles;
	uint64_t total_cycles; /* the clock that `cycles` counts; 0 if it is not given */
	bool has_ns;
	bool has_cycles;
};

struct fdinfo {
	char driver[NAME_BYTES]; /* empty before Linux 5.19 */
	char pdev[NAME_BYTES];	 /* the PCI address; empty on a SoC */
	uint64_t client_id;
	bool has_client_id;
	struct fdinfo_memory memory;
	size_t engine_count;
	struct fdinfo_engine engines[FDINFO_ENGINES];
};

/* Cuts @text up. A line that is unknown, malformed or without its newline is skipped. */
void fdinfo_parse(char *text, struct fdinfo *info);

/* This may block, and on some drivers it wakes the card. Returns 0 or a negative errno. */
int fdinfo_read(const char *root, uint32_t pid, int fd, struct fdinfo *info);

enum engine fdinfo_engine_kind(const char *name);

#endif

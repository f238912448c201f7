/* SPDX-License-Identifier: MIT */
/* From the kernel's counts to the records of devices and rings. */
#ifndef MONITOR_RINGS_H
#define MONITOR_RINGS_H

#include "monitor/gpu.h"
#include "proc/process.h"

#define RING_NAME_BYTES (NAME_BYTES + 16)

struct ring_past {
	uint64_t busy_ns;
	struct ring_histograms histograms;
};

/* What the previous snapshots saw, by slot. A zeroed one is ready for use. */
struct ring_history {
	struct device_history {
		uint64_t busy_ns;
		uint64_t shader_busy_ns;
		uint64_t changes;
	} devices[MAX_DEVICES];
	VEC(struct ring_past) rings;
};

void ring_history_free(struct ring_history *history);

/* The slot that counts @card, or -1 if none of its jobs has been seen. */
int device_slot_of(const struct counts *counts, const struct card *card);

/* Fills in @gpu's work, and its record's job counts and rings. @slot may be -1. */
int rings_report(struct ring_history *history, const struct counts *counts, int slot,
		 const struct pid_view *pids, const struct moment *moment, struct gpu *gpu);

/* Some drivers give several rings one name. The second and later get a number. Returns @name. */
char *ring_name(char name[RING_NAME_BYTES], const struct counts *counts, size_t slot);

const char *engine_name(enum engine engine);
/* NULL for CAUSE_NONE. */
const char *cause_name(enum cause cause);

/* The name of one of the tenants that are no process or cgroup. */
const char *tenant_kind_name(enum tenant_kind kind);

#endif

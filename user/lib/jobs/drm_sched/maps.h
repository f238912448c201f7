/* SPDX-License-Identifier: MIT */
/* Reading what the BPF side has counted, from the pinned state or from a copy of our own. */
#ifndef JOBS_DRM_SCHED_MAPS_H
#define JOBS_DRM_SCHED_MAPS_H

#include "base/log.h"
#include "events.h"
#include "jobs/drm_sched/loader.h"
#include "layout.h"
#include "model/record.h"

struct counter;

extern const struct map_shape {
	size_t entry_size;
	size_t entries;
} map_shapes[COUNT_MAPS];

extern const enum object tenant_maps[TABLE_COUNT];

/* How many entries at the start of @map have ever been used. */
size_t slots_used(const struct state *state, enum object map);

/* A device at the moment of a reading. Its times include the jobs that are executing. */
struct device_totals {
	char name[NAME_BYTES];
	uint64_t busy_ns;
	uint64_t shader_busy_ns;
	uint64_t jobs;
	uint64_t errors;
	uint64_t lost_events;
	uint32_t queued;
	uint32_t running;
	uint32_t flags; /* this and the next two are as in `struct device_counts` */
	uint32_t run_time_changes;
	uint64_t engines_ns[ENGINE_COUNT];
};

/* Whether a queue's run time stands still until its fdinfo is read or it ends, as on xe. */
static inline bool needs_fdinfo(const struct device_totals *device)
{
	return device->flags == DEVICE_RUN_TIMES;
}

/* Rises by one with each queue, run and done. */
static inline uint64_t device_changes(const struct device_totals *device)
{
	return 3 * device->jobs + 2ULL * device->running + device->queued;
}

/* One reading. It is valid until the next. */
struct counts {
	uint64_t read_ns; /* by our clock */
	uint64_t now_ns;  /* by the kernel's, which a time namespace does not shift */
	/*
	 * From the first release's `totals`. A tenant's whole time is then under ENGINE_OTHER, and
	 * these are not known: histograms, causes, the start and owner of a running job, shader
	 * time, last_done_ns, and a process's uid, start time, cgroup and pids in namespaces.
	 */
	bool sums_only;
	struct state state;
	size_t device_count;
	size_t ring_count;
	size_t executing_count;
	size_t tenant_count[TABLE_COUNT];
	const struct device_totals *devices;
	const struct ring_counts *rings;
	const struct executing_job *executing;	  /* the oldest first */
	const struct ring_histograms *histograms; /* from counter_read_rings(); they change */
};

/* On failure @why says what would give the counts. */
int counter_open(const char *pin_dir, const struct log *log, struct unavailable *why,
		 struct counter **opened);
/* As counter_open(), but a copy of our own whatever is pinned. */
int counter_open_private(const struct log *log, struct unavailable *why, struct counter **opened);
/* Adds a user, which must also close it. */
struct counter *counter_share(struct counter *counter);
void counter_close(struct counter *counter);

/* -ESTALE once the pinned state that it reads has been detached or replaced. */
int counter_read_rings(struct counter *counter, struct counts *counts);
/* The same without the histograms. */
int counter_read(struct counter *counter, struct counts *counts);

/*
 * Calls @visit for each slot that has been used, until one call returns other than 0. @tenant is
 * the start of the slot's whole entry, which may be changing.
 */
typedef int (*tenant_fn)(size_t slot, const struct tenant_counts *tenant, void *context);
int counter_each_tenant(struct counter *counter, const struct counts *counts,
			enum tenant_table table, tenant_fn visit, void *context);
bool counter_peek_process(const struct counter *counter, size_t slot,
			  struct process_counts *process);

/* 0 while there is work. Two readings that have the same other mark had no work between them. */
uint64_t counts_rest_mark(const struct counts *counts);

/*
 * Whether it reads a copy of the maps, as where bpf() is denied. That has no watch slots, and
 * changes only with each reading, so counter_peek_device() must not be used on it.
 */
bool counter_is_copy(const struct counter *counter);

/* The directory of the pins that it reads, or NULL for a copy of our own. */
const char *counter_pin_dir(const struct counter *counter);

/*
 * These return a new descriptor or -errno: of a map, which is writable if this user may write it,
 * and of one run of `poll`.
 */
int counter_open_map(const struct counter *counter, enum object map);
int counter_open_poll(const struct counter *counter);
/* The number of jobs that have not ended, or -errno. The caller frees *@events in either case. */
ssize_t counter_read_outstanding(const struct counter *counter, struct job_event **events);

/* Our own pid in the initial namespace, which is the one that job events have. */
uint32_t counter_reader_pid(const struct counter *counter);

/* The host's path for the root of our cgroup namespace. */
const char *counter_namespace_root(const struct counter *counter);

/*
 * Copies the entry of the device @name; false if it has none yet. *@slot remembers where it was
 * found. This alone may be called from any thread.
 */
bool counter_peek_device(const struct counter *counter, const char *name, unsigned int *slot,
			 struct device_counts *device);

#endif

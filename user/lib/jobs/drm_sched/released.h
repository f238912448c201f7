/* SPDX-License-Identifier: MIT */
/* The pinned maps of release 0.1.0, and reading them into today's layout. */
#ifndef JOBS_DRM_SCHED_RELEASED_H
#define JOBS_DRM_SCHED_RELEASED_H

#include "jobs/drm_sched/bpf_array.h"
#include "jobs/drm_sched/loader.h"
#include "jobs/drm_sched/totals.h"

/* The tables have the same lengths as today, and histograms and cgroups the same entries. */

struct released_span {
	__u64 started_ns, idle_ns, latest_ns, active;
};

struct released_device {
	char name[NAME_BYTES];
	__u64 busy_ns;
	struct released_span busy;
	__u64 shader_busy_ns;
	struct released_span shader;
	__u64 jobs, errors, lost_events;
	__u32 queued, running;
	__u64 turn;
};

struct released_ring {
	char name[NAME_BYTES], device[NAME_BYTES];
	__u64 busy_ns, started_ns, last_done_ns, jobs, errors, wait_ns;
	__u64 longest_job_ns, longest_wait_ns, foreign_ns[TABLE_COUNT];
	__u32 causes[CAUSE_COUNT];
	__u32 queued, running, owner_pid;
	__u16 oldest, newest, residents[TABLE_COUNT];
	__u8 engine, flags, device_slot;
};

struct released_process {
	struct tenant_counts tenant;
	char name[COMM_BYTES];
	__u64 start_boottime_ns;
	__u32 pid, namespaces[2 * PID_NAMESPACES];
	__u16 cgroup_slot, cgroup_generation;
	__u32 watch_serial;
	__u8 watched_by;
};

struct released_pins {
	const char *dir;
	int64_t clock_offset_ns;
	struct objects objects;
	struct table tables[COUNT_MAPS];
};

/* The time of the busy period that @span is in, which its total does not have yet. */
static inline uint64_t released_span_ns(const struct released_span *span, uint64_t now_ns)
{
	return span->active ? sub_u64(now_ns, span->started_ns) : 0;
}

/* @dir is borrowed. On failure, and once it is closed, @pins is zeroed, and may be closed. */
int released_open(struct released_pins *pins, const char *dir);
void released_close(struct released_pins *pins);

/* Brings @copy up to date. */
int released_read(struct released_pins *pins, struct map_copy *copy);

#endif

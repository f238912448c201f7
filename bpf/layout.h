/* SPDX-License-Identifier: (MIT OR GPL-2.0) */
/*
 * What the BPF programs share with their readers. Pinned maps outlive the program that made them,
 * so any change to a size, a member or a meaning here must raise LAYOUT_VERSION.
 */
#ifndef BPF_LAYOUT_H
#define BPF_LAYOUT_H

#include "usage_types.h"

#define LAYOUT_VERSION 2

#define MAX_DEVICES   64
#define MAX_RINGS     2048
#define MAX_PROCESSES 8192
#define MAX_CGROUPS   4096
#define MAX_RULES     64
#define WATCH_SLOTS   4

#define PATH_BYTES 200

#define NO_SLOT 0xffff

/* A scheduler for each client's queue. They share one ring, which is named by the rule. */
#define RING_PER_QUEUE (1 << 0)
/* Schedulers of one device may have the same name, so they are told apart by address. */
#define RING_SAME_NAMES (1 << 1)
/* Its jobs run on the CPU, and are not counted. */
#define RING_NO_GPU (1 << 2)
/* The scheduler's device is one core, and the card is named as the rule's driver is. */
#define RING_OF_CORE (1 << 3)
/* The driver gives its own jobs the client id 0. */
#define RING_KERNEL_ID_ZERO (1 << 4)

/* The first rule that matches a scheduler classifies it. */
struct ring_rule {
	char driver[COMM_BYTES]; /* a prefix of the driver's name */
	char prefix[COMM_BYTES]; /* a prefix of the scheduler's name */
	__u16 credits;		 /* its credit limit; 0 for any */
	enum engine engine;
	__u8 flags;
};

#define STATE_TYPED	(1 << 0) /* the tracepoints' arguments are described by BTF */
#define STATE_KILL_HOOK (1 << 1) /* jobs killed in the queue are reported as they die */

/* The map `state` has one of these. Its first member is the same in every layout. */
struct state {
	__u32 layout;
	__u32 flags;
	__u64 since_ns;		 /* CLOCK_MONOTONIC, as is every time here */
	__u64 since_realtime_ns; /* the same moment by the wall clock */
	__u64 lost_events;	 /* of no known device */
	/* Slots are handed out in order, so only this many have ever been used. */
	__u32 devices_used;
	__u32 rings_used;
	__u32 tenants_used[TABLE_COUNT];
};

/* The union of several rings' busy times, while it is being measured. */
struct span {
	__u64 started_ns; /* when `active` left 0 */
	__u64 idle_ns;	  /* when it last returned to 0 */
	__u64 latest_ns;  /* the latest end of a member */
	__u64 active;	  /* rings that are busy */
};

/* Totals move when a job ends. A reader adds the time since `started_ns` for one that runs. */
struct device_counts {
	char name[NAME_BYTES];
	__u64 busy_ns;
	struct span busy;
	__u64 shader_busy_ns; /* the same for graphics and compute rings alone */
	struct span shader;
	__u64 jobs;
	__u64 errors;
	__u64 lost_events;
	__u32 queued;
	__u32 running;
	__u64 turn; /* see serial.h; odd while an event is being applied */
};

/* Rises by one with each queue, run and done. */
static inline __u64 device_changes(const struct device_counts *device)
{
	return 3 * device->jobs + 2ULL * device->running + device->queued;
}

struct ring_counts {
	char name[NAME_BYTES];
	char device[NAME_BYTES];
	__u64 busy_ns;
	__u64 started_ns; /* 0 while the ring is idle */
	__u64 last_done_ns;
	__u64 jobs;
	__u64 errors;
	__u64 wait_ns;
	__u64 longest_job_ns;
	__u64 longest_wait_ns;
	__u64 foreign_ns[TABLE_COUNT]; /* see lanes.h */
	__u32 causes[CAUSE_COUNT];
	__u32 queued;
	__u32 running;
	__u32 owner_pid; /* of the oldest running job; 0 if there is none or it is no process's */
	__u16 oldest;	 /* the list of running jobs */
	__u16 newest;
	__u16 residents[TABLE_COUNT];
	enum engine engine;
	__u8 flags;
	__u8 device_slot;
};

/* The counts wrap, so only differences mean anything. */
struct ring_histograms {
	__u32 job[HISTOGRAM_BUCKETS];
	__u32 wait[HISTOGRAM_BUCKETS];
};

/* Each device has a slot of the first three kinds, at the start of both tables of tenants. */
#define FIXED_SLOTS		      (MAX_DEVICES * TENANT_NAMED)
#define FIXED_SLOT(device_slot, kind) ((device_slot)*TENANT_NAMED + (kind))
#define PROCESS_SLOTS		      (FIXED_SLOTS + MAX_PROCESSES)
#define CGROUP_SLOTS		      (FIXED_SLOTS + MAX_CGROUPS)

/*
 * What processes and cgroups have in common. It is a macro and not a member so that bpftool shows
 * these at the top level. `key` is 0 in a slot that is free or is changing hands, `generation`
 * rises with each tenant of the slot, and `outstanding` counts the jobs queued or running.
 */
#define TENANT_MEMBERS                  \
	__u64 key;                      \
	__u64 busy_ns;                  \
	__u64 engines_ns[ENGINE_COUNT]; \
	__u64 jobs;                     \
	__u64 errors;                   \
	__u64 wait_ns;                  \
	__u64 wait_others_ns;           \
	__u64 last_done_ns;             \
	__u32 outstanding;              \
	__u16 generation;               \
	__u8 device_slot;               \
	enum tenant_kind kind

struct tenant_counts {
	TENANT_MEMBERS;
};

#define PID_NAMESPACES 2

struct process_counts {
	TENANT_MEMBERS;
	char name[COMM_BYTES];
	__u64 start_boottime_ns;
	__u32 pid; /* in the initial namespace */
	__u32 uid; /* the real one, in the initial user namespace */
	struct {
		__u32 inode;
		__u32 pid;
	} namespaces[PID_NAMESPACES]; /* its own, and the one around that */
	__u16 cgroup_slot;
	__u16 cgroup_generation;
	__u32 watch_serial; /* of the watches for which `watched_by` was worked out */
	__u8 watched_by;
};

/* From the host's root. One that is too long keeps its last parts, and starts with no slash. */
struct cgroup_path {
	char text[PATH_BYTES];
} __attribute__((aligned(8)));

struct cgroup_counts {
	TENANT_MEMBERS;
	__u64 id; /* its directory's inode number */
	char path[PATH_BYTES];
};

/* The iterator `poll` writes one of these, then a `struct executing_job` for each such job. */
struct poll_header {
	__u64 reader_pid;		   /* in the initial namespace */
	struct cgroup_path namespace_root; /* of the reader's cgroup namespace */
};

struct executing_job {
	__u64 started_ns;
	__u64 earlier_ns[TABLE_COUNT]; /* its owners' time on this engine, known to be without it */
	__u16 ring_slot;
	__u16 tenant_slots[TABLE_COUNT];
	__u16 unused;
};

/* The map `watches` has one of these, and is the only one that readers write. */
struct watches {
	__u64 until_ns; /* the latest expiry of any slot */
	__u32 serial;	/* to be raised whenever a root changes */
	struct watch {
		__u64 expires_ns;
		__u64 dropped;	/* events for which its ring buffer had no room */
		__u32 root_pid; /* jobs of this process and its descendants are marked */
	} slots[WATCH_SLOTS];
};

/* What the ring buffer of each unexpired watch receives when a job ends. */
struct job_event {
	__u64 key; /* the fence's context in the high half and its seqno in the low */
	__u64 queued_ns;
	__u64 started_ns;
	__u64 done_ns;
	char name[COMM_BYTES];
	__u32 pid;
	__u16 ring_slot;
	__u16 tenant_slots[TABLE_COUNT];
	__u16 generations[TABLE_COUNT];
	__u8 cause;
	__u8 watched_by; /* a bit for each slot from whose root the job came */
};

#endif

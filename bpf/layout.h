/* SPDX-License-Identifier: (MIT OR GPL-2.0) */
/*
 * What the BPF programs share with their readers. Pinned maps outlive the program that made them,
 * so any change to a size, a member or a meaning here must raise LAYOUT_VERSION.
 */
#ifndef BPF_LAYOUT_H
#define BPF_LAYOUT_H

#include "usage_types.h"

#define LAYOUT_VERSION 3

#define MAX_DEVICES   64
#define MAX_RINGS     2048
#define MAX_PROCESSES 8192
#define MAX_CGROUPS   4096
#define MAX_KFD_USERS 1024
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
/* One of several priorities of one engine. Its jobs count as busy while another ring's preempt
 * them. */
#define RING_SHARES_ENGINE (1 << 5)

/* The copy jobs that a thread of this name causes are the kernel's. It samples registers. */
#define SAMPLER_THREAD_NAME "drmscope-grbm"

/* The first rule that matches a scheduler classifies it. */
struct ring_rule {
	char driver[COMM_BYTES]; /* a prefix of the driver's name */
	char prefix[COMM_BYTES]; /* a prefix of the scheduler's name */
	__u16 credits;		 /* its credit limit; 0 for any */
	enum engine engine;
	__u8 flags;
};

#define STATE_TYPED	   (1 << 0) /* the tracepoints' arguments are described by BTF */
#define STATE_KILL_HOOK	   (1 << 1) /* jobs killed in the queue are reported as they die */
#define STATE_NO_SCHEDULER (1 << 2) /* its module was not loaded, so no job is seen */
#define STATE_I915	   (1 << 3) /* the driver's hooks are attached */
#define STATE_XE	   (1 << 4)

/* The map `state` has one of these. Its first member is the same in every layout. */
struct state {
	__u32 layout;
	__u32 flags;
	__u64 since_ns; /* when counting began, by CLOCK_MONOTONIC, as is every time here */
	__u64 since_realtime_ns; /* the same moment by the wall clock */
	__u64 lost_events;	 /* of no known device */
	/* Slots are handed out in order, so only this many have ever been used. */
	__u32 devices_used;
	__u32 rings_used;
	__u32 tenants_used[TABLE_COUNT];
	__u64 attached_ns; /* later than `since_ns` if the totals were migrated from older pins */
	/* The slots of `kfd_users` are reused in turn, so this may exceed their number. */
	__u32 kfd_users_used;
	__u32 kfd_changes;    /* rises after each change to that map */
	__u64 kfd_inode;      /* of /sys/class/kfd when KFD was probed; 0 if it was not */
	__u64 kfd_user_slots; /* the size of `kfd_users`, which depends on the number of cards */
};

/*
 * A stamp is a 16-bit number and the low 48 bits of a time, in one word, so that a single
 * compare-and-swap changes both. The time wraps after 78 hours.
 */
#define STAMP_SHIFT 16
/* Clocks read on two CPUs differ by far less than this. */
#define CLOCK_SKEW_NS 1000000

/* The time of @stamp, which must have been read before the clock gave @now_ns. */
static inline __u64 stamp_time_ns(__u64 stamp, __u64 now_ns)
{
	__u64 latest_ns = now_ns + CLOCK_SKEW_NS;

	return latest_ns - (((latest_ns - (stamp >> STAMP_SHIFT)) << STAMP_SHIFT) >> STAMP_SHIFT);
}

/* What a busy ring adds to the number in its device's `busy_rings`. */
#define BUSY_OTHER_RING	 0x0001
#define BUSY_SHADER_RING 0x0100 /* graphics or compute */

static inline int any_ring_is_busy(__u64 busy_rings)
{
	return (__u16)busy_rings != 0;
}

static inline int shaders_are_busy(__u64 busy_rings)
{
	return (__u16)busy_rings >= BUSY_SHADER_RING;
}

/* Its tenants' times come from the hardware's counter for each queue, and not from jobs. */
#define DEVICE_RUN_TIMES (1 << 0)
/* Its jobs cannot be seen, so all counts of jobs and waits stay 0. `busy_ns` is a lower bound. */
#define DEVICE_NO_JOBS (1 << 1)

/* A reader adds the time since `busy_rings` changed, if its number is not 0. */
struct device_counts {
	char name[NAME_BYTES];
	__u64 busy_ns;
	__u64 shader_busy_ns; /* while any graphics or compute ring was busy */
	__u64 busy_rings;     /* a stamp: the busy rings, and how far the two totals are counted */
	__u64 jobs;	      /* rises last, when all other totals include the job */
	__u64 errors;
	__u64 lost_events;
	__u64 migrated_ns; /* the two totals at `attached_ns` */
	__u64 migrated_shader_ns;
	__u32 flags;
	__u32 run_time_changes; /* rises after each change to a tenant's run time or open queues */
	/* The queues' run time on each kind of engine, divided by the number of such engines. */
	__u64 engines_ns[ENGINE_COUNT];
} __attribute__((aligned(64)));

/* A reader adds the time since `started_ns`, which moves on before `busy_ns` rises. */
struct ring_counts {
	char name[NAME_BYTES];
	char device[NAME_BYTES];
	__u64 busy_ns;
	__u64 started_ns; /* 0 while the ring is idle */
	__u64 last_done_ns;
	__u64 jobs;
	__u64 wait_ns;
	__u32 queued; /* this and the next are changed together, as one word */
	__u32 running;
	__u32 owner_pid; /* of the executing job; 0 if there is none or it is no process's */
	enum engine engine;
	__u8 flags;
	__u8 device_slot;
	__u64 longest_job_ns;
	__u64 longest_wait_ns;
	__u64 errors;
	__u32 causes[CAUSE_COUNT];
	__u64 migrated_ns; /* `busy_ns` at `attached_ns` */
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
 * these at the top level. `key` is 0 in a slot that is free or is being reassigned, `generation`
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
	__u64 first_queued_ns; /* of its first job; 0 if the totals were migrated */
	__u32 pid;	       /* in the initial namespace */
	__u32 uid;	       /* the real one, in the initial user namespace */
	struct {
		__u32 inode;
		__u32 pid;
	} namespaces[PID_NAMESPACES]; /* its own, and the one around that */
	__u16 cgroup_slot;
	__u16 cgroup_generation;
	__u32 watch_serial; /* of the watches for which `watched_by` was worked out */
	__u8 watched_by;
	__u8 has_run_times; /* its queues' counters give its time, and its jobs add none */
	__u32 open_queues;  /* that have yet to give their last figure */
};

/* From the host's root. One that is too long keeps its last parts, and starts with no slash. */
struct cgroup_path {
	char text[PATH_BYTES];
} __attribute__((aligned(8)));

struct cgroup_counts {
	TENANT_MEMBERS;
	__u64 id;
	char path[PATH_BYTES];
};

/* A process that has asked KFD for a queue on one GPU or partition. */
struct kfd_user {
	__u64 since_ns; /* when its queues began; 0 in a slot that is free or is being filled */
	__u64 queues_ended_ns; /* when it lost its last queue on any GPU; 0 while it has one */
	__u64 ended_ns;	       /* when the process ended; 0 until then */
	__u64 evicted_ns;      /* without the present eviction, which began at `evicted_since_ns` */
	__u64 evicted_since_ns;
	__u32 eviction_depth;
	__u32 evictions[EVICTION_CAUSES];
	__u32 gpu_id;
	__u64 queues; /* on all GPUs; a request that KFD has refused counts too */
	__u64 cgroup_id;
	struct cgroup_path cgroup_path;
	struct process_counts process; /* only who it is; the totals are 0 */
};

/* The iterator `poll` writes one of these, then a `struct executing_job` for each such job. */
struct poll_header {
	__u64 reader_pid;		   /* in the initial namespace */
	struct cgroup_path namespace_root; /* of the reader's cgroup namespace */
};

struct executing_job {
	__u64 started_ns;
	__u64 earlier_ns[TABLE_COUNT]; /* the owners' totals on this engine, excluding this job */
	__u16 ring_slot;
	__u16 tenant_slots[TABLE_COUNT];
	__u16 has_run_times; /* as in its process */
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

#endif

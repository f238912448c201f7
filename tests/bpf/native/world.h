/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A kernel just large enough for the BPF programs: schedulers, tasks and jobs, whose events the
 * test fires at times of its choosing. Each test is a process of its own, and starts with empty
 * maps.
 */
#ifndef NATIVE_WORLD_H
#define NATIVE_WORLD_H

#include "support/harness.h"

#include "jobs/drm_sched/rules.h"

#undef NS_PER_MS
#undef NS_PER_SEC
/* The rules are constant to the programs, but this is their loader. */
#define LOADER_SETS
#include "drm_sched.bpf.h"

#define MS    NS_PER_MS
#define EPOCH (1000 * NS_PER_SEC) /* when counting began; tests give times from there */

struct fake_sched {
	struct drm_gpu_scheduler sched;
	struct device device;
	struct device_driver driver;
};

struct fake_task {
	struct task_struct task;
	struct pid pid;
	struct cred cred;
	struct css_set cgroups;
	struct cgrp_cset_link link;
	struct cgroup cgroup;
	struct kernfs_node node;
};

struct fake_job {
	struct drm_sched_fence s_fence;
	struct dma_fence hardware;
	struct fake_task *owner;
};

static inline void *fake(size_t size)
{
	void *memory = calloc(1, size);

	if (!memory)
		give_up("out of memory");
	return kept(memory);
}

static inline struct fake_sched *new_sched(const char *driver, const char *device, const char *name)
{
	struct fake_sched *fake_sched = fake(sizeof(*fake_sched));

	memcpy((void *)ring_rules, sched_rules, sched_rule_count * sizeof(*sched_rules));
	ring_rule_count = sched_rule_count;
	table_at(state, 0)->attached_ns = EPOCH;

	fake_sched->sched = (struct drm_gpu_scheduler){ .credit_limit = 2,
							.name = name,
							.dev = &fake_sched->device };
	fake_sched->device = (struct device){ .kobj.name = device, .driver = &fake_sched->driver };
	fake_sched->driver.name = driver;
	return fake_sched;
}

static inline struct fake_sched *new_ring(const char *name)
{
	return new_sched("amdgpu", "0000:03:00.0", name);
}

static inline struct fake_task *new_task(int pid, __u64 cgroup_id)
{
	static struct cgroup root = { .self.cgroup = &root };
	static struct cgroup_root unified;
	static __u64 started_ns;
	struct fake_task *t = fake(sizeof(*t));

	t->task = (struct task_struct){
		.tgid = pid,
		.group_leader = &t->task,
		.thread_pid = &t->pid,
		.start_boottime = ++started_ns,
		.real_cred = &t->cred,
		.comm = "task",
		.cgroups = &t->cgroups,
	};
	t->cgroups = (struct css_set){ &t->cgroup, { .next = &t->link.cgrp_link } };
	t->link = (struct cgrp_cset_link){ &t->cgroup, { .next = &t->cgroups.cgrp_links } };
	t->cgroup = (struct cgroup){ .self = { &t->cgroup, &root.self, cgroup_id },
				     .level = 1,
				     .kn = &t->node,
				     .root = &unified };
	t->node = (struct kernfs_node){ .name = "g", .id = cgroup_id };
	return t;
}

/* A task has one context on each scheduler, in which its jobs are numbered. */
static inline struct fake_job *new_job(struct fake_sched *ring, struct fake_task *owner)
{
	static __u32 seqno;
	struct fake_job *job = fake(sizeof(*job));

	job->owner = owner;
	job->s_fence.sched = &ring->sched;
	job->s_fence.drm_client_id = 7;
	job->s_fence.finished.context = (__u32)(mix((__u64)ring, (__u64)owner) >> 33) + 1;
	job->s_fence.finished.seqno = ++seqno;
	return job;
}

static inline struct fence_ref fence_at(struct fake_job *job, __u64 at_ns)
{
	native.now_ns = EPOCH + at_ns;
	return (struct fence_ref){ &job->s_fence, .typed = true };
}

static inline void signal_fence(struct dma_fence *fence, __u64 at_ns)
{
	fence->timestamp = EPOCH + at_ns;
	__atomic_store_n(&fence->flags, FENCE_FLAG(SIGNALED) | FENCE_FLAG(TIMESTAMP),
			 __ATOMIC_RELEASE);
}

static inline void fire_queue(struct fake_job *job, __u64 at_ns)
{
	native.task = &job->owner->task;
	on_queue(fence_at(job, at_ns));
}

static inline void fire_run(struct fake_job *job, __u64 at_ns)
{
	on_run(fence_at(job, at_ns));
	signal_fence(&job->s_fence.scheduled, at_ns);
}

/* The driver skipped the job, or dropped it in a reset. */
static inline void fire_unfenced_done(struct fake_job *job, __u64 at_ns)
{
	on_done(fence_at(job, at_ns));
	signal_fence(&job->s_fence.finished, at_ns);
}

static inline void fire_done(struct fake_job *job, __u64 at_ns)
{
	job->s_fence.parent = &job->hardware;
	signal_fence(&job->hardware, at_ns);
	fire_unfenced_done(job, at_ns);
}

static inline struct fake_job *submit(struct fake_sched *ring, struct fake_task *owner, __u64 at_ns)
{
	struct fake_job *job = new_job(ring, owner);

	fire_queue(job, at_ns);
	fire_run(job, at_ns);
	return job;
}

static inline void reader_looks(__u64 at_ns)
{
	native.now_ns = EPOCH + at_ns;
	sweep_all();
}

static inline struct ring_counts *ring_at(__u32 slot)
{
	return table_at(rings, slot);
}

static inline struct device_counts *device_at(__u32 slot)
{
	return table_at(devices, slot);
}

static inline const struct tenant_counts *fixed_process(enum tenant_kind kind)
{
	return tenant_at(TABLE_PROCESSES, FIXED_SLOT(0, kind));
}

static inline const struct process_counts *process_of(const struct fake_task *task)
{
	static const struct process_counts none;

	for (__u32 slot = FIXED_SLOTS; slot < PROCESS_SLOTS; slot++)
		if (table_at(processes, slot)->start_boottime_ns == task->task.start_boottime)
			return table_at(processes, slot);
	return &none;
}

static inline const struct cgroup_counts *cgroup_of(const struct fake_task *task)
{
	static const struct cgroup_counts none;

	for (__u32 slot = FIXED_SLOTS; slot < CGROUP_SLOTS; slot++)
		if (table_at(cgroups, slot)->id == task->node.id)
			return table_at(cgroups, slot);
	return &none;
}

static inline __u64 total_busy_ns(enum tenant_table table)
{
	__u64 busy_ns = 0;

	for (__u32 slot = 0; tenant_at(table, slot); slot++)
		busy_ns += tenant_at(table, slot)->busy_ns;
	return busy_ns;
}

/* How many entries, holds and jobs in flight are left anywhere. */
static inline __u64 leftovers(void)
{
	__u64 left = 0;

	for (size_t i = 0; i < ARRAY_SIZE(jobs); i++)
		left += !!jobs[i].key;
	for (size_t i = 0; i < ARRAY_SIZE(shared_slots); i++)
		left += (__u32)shared_slots[i];
	for (__u32 slot = 0; slot < TIMELINE_SLOTS; slot++)
		left += timeline_has_jobs(slot);
	for (enum tenant_table table = 0; table < TABLE_COUNT; table++)
		for (__u32 slot = 0; tenant_at(table, slot); slot++)
			left += tenant_at(table, slot)->outstanding;
	for (__u32 slot = 0; slot < MAX_RINGS; slot++)
		left += ring_at(slot)->queued + ring_at(slot)->running + ring_at(slot)->started_ns +
			ring_at(slot)->owner_pid;
	for (__u32 slot = 0; slot < MAX_DEVICES; slot++)
		left += any_ring_is_busy(device_at(slot)->busy_rings);
	return left;
}

#endif

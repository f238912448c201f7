/* SPDX-License-Identifier: (MIT OR GPL-2.0) */
/*
 * Who owns the job that the current task is queueing. The ring, the process and the cgroup are
 * looked up once for each fence context and each thread that uses it, and then cached.
 */
#ifndef BPF_CONTEXTS_H
#define BPF_CONTEXTS_H

#include "jobs.bpf.h"
#include "tenants.bpf.h"

#define CONTEXT_SLOTS 2048

/* In place of a ring's slot, for jobs that are not counted. */
#define RING_IGNORED (NO_SLOT - 1)

/*
 * Two CPUs may write the same entry at once. So the id is stored XORed with the contents, and an
 * entry that mixes two writes matches no id.
 */
static struct context {
	__u64 check;
	__u64 owner;	   /* a job_owner's word */
	__u64 generations; /* of the two tenants' slots, 16 bits each */
} contexts[CONTEXT_SLOTS];

/*
 * Identifies the current thread, in its present cgroup, as a user of @queue. That is the front
 * end's hash of a fence context and its ring. The cgroup does not affect the top bits, which choose
 * the slot, so a move replaces the thread's entry. An entry that stayed could match again when the
 * kernel reuses the address of a css_set.
 */
static __always_inline __u64 context_id(__u64 queue)
{
	const struct task_struct *task = bpf_get_current_task_btf();

	return first_hash(queue + task->start_boottime) ^
	       first_hash(cgroups_stamp(task)) / CONTEXT_SLOTS;
}

static __always_inline struct context *context_at(__u64 id)
{
	return &contexts[id / (~0ULL / CONTEXT_SLOTS + 1)];
}

/* Drivers submit from threads with names of their own, so a process has its leader's. */
static __always_inline void refresh_process(struct process_counts *process,
					    const struct tenant_counts *cgroup, __u16 cgroup_slot)
{
	const struct task_struct *leader = bpf_get_current_task_btf()->group_leader;

	((__u64 *)process->name)[0] = ((const __u64 *)leader->comm)[0];
	((__u64 *)process->name)[1] = ((const __u64 *)leader->comm)[1];
	process->cgroup_slot = cgroup_slot;
	process->cgroup_generation = cgroup->generation;
}

static __always_inline __u64 generations_of(const struct tenant_counts *process,
					    const struct tenant_counts *cgroup)
{
	return (__u64)process->generation << 16 | cgroup->generation;
}

static __always_inline bool context_has_owner(__u64 id, __u64 owner)
{
	const struct context *context = context_at(id);

	return (READ_ONCE(context->check) ^ owner ^ READ_ONCE(context->generations)) == id;
}

/*
 * Gives the cached owner, with its tenants held. False if there is none, or it is out of date.
 * @is_current says that @id is the current thread's.
 */
static __always_inline bool context_hold(__u64 id, __u64 *owner, bool is_current)
{
	const struct context *context = context_at(id);
	__u64 generations = READ_ONCE(context->generations), word = READ_ONCE(context->owner);
	struct tenant_counts *process, *cgroup;
	__u32 process_jobs, cgroup_jobs;

	if (unlikely((READ_ONCE(context->check) ^ word ^ generations) != id))
		return false;
	*owner = word;
	process = tenant_at(TABLE_PROCESSES, owner_of(word).tenant_slots[TABLE_PROCESSES]);
	if (unlikely(!process))
		return owner_of(word).ring_slot == RING_IGNORED;
	cgroup = tenant_at(TABLE_CGROUPS, owner_of(word).tenant_slots[TABLE_CGROUPS]);
	if (unlikely(!cgroup))
		return false;

	process_jobs = atomic_fetch_add(&process->outstanding, 1);
	cgroup_jobs = atomic_fetch_add(&cgroup->outstanding, 1);
	if (unlikely((process_jobs | cgroup_jobs) >= TENANT_REASSIGNING ||
		     generations_of(process, cgroup) != generations)) {
		tenant_release(process);
		tenant_release(cgroup);
		return false;
	}
	/* A process can be renamed or moved at any time. Once for each burst of jobs is enough. */
	if (is_current && unlikely(!process_jobs) && process->kind == TENANT_NAMED)
		refresh_process((struct process_counts *)process, cgroup,
				owner_of(word).tenant_slots[TABLE_CGROUPS]);
	return true;
}

/* Returns the word of a job_owner that holds the device's two tenants of @kind. */
__noinline __u64 owner_fixed(__u32 ring_slot, __u32 kind)
{
	const struct ring_counts *ring = table_at(rings, ring_slot);
	union job_owner owner = { .tenant_slots = { NO_SLOT, NO_SLOT }, .ring_slot = ring_slot };

	for (int table = 0; ring && table < TABLE_COUNT; table++)
		owner.tenant_slots[table] = tenant_hold_fixed(table, ring->device_slot, kind);
	return owner.word;
}

/* For a job that another task queued: the owner cached for @id, or else the unknown one. Held. */
__noinline __u64 owner_cached(__u64 id, __u32 ring_slot)
{
	__u64 owner;

	return context_hold(id, &owner, false) ? owner : owner_fixed(ring_slot, TENANT_UNKNOWN);
}

/* Returns the word of a job_owner that holds the current process and its cgroup. */
static __always_inline __u64 owner_current(const struct ring_counts *ring, __u32 ring_slot)
{
	union job_owner owner = { .ring_slot = ring_slot };
	__u64 task = bpf_get_current_task();

	owner.tenant_slots[TABLE_PROCESSES] =
		tenant_get(TABLE_PROCESSES, process_identity(task), ring->device_slot, task);
	owner.tenant_slots[TABLE_CGROUPS] =
		tenant_get(TABLE_CGROUPS, task_cgroup_id(task), ring->device_slot, task);
	return owner.word;
}

/*
 * Looks up the owner of the context @id, and caches it. @ring_slot may be RING_IGNORED. Returns the
 * word of a job_owner, with its tenants held.
 */
__noinline __u64 context_resolve(__u64 id, __u32 ring_slot, bool is_kernel)
{
	const struct ring_counts *ring = table_at(rings, ring_slot);
	struct context *context = context_at(id);
	struct tenant_counts *process, *cgroup;
	__u64 generations = 0;
	union job_owner owner;

	owner.word = ring && !is_kernel ? owner_current(ring, ring_slot) :
					  owner_fixed(ring_slot, TENANT_KERNEL);
	process = tenant_at(TABLE_PROCESSES, owner.tenant_slots[TABLE_PROCESSES]);
	cgroup = tenant_at(TABLE_CGROUPS, owner.tenant_slots[TABLE_CGROUPS]);
	if (process && cgroup) {
		if (process->kind == TENANT_NAMED)
			refresh_process((struct process_counts *)process, cgroup,
					owner.tenant_slots[TABLE_CGROUPS]);
		/* A table was full. The next job tries again. */
		if (process->kind == TENANT_UNKNOWN || cgroup->kind == TENANT_UNKNOWN) {
			count_loss(process->device_slot);
			return owner.word;
		}
		generations = generations_of(process, cgroup);
	}
	WRITE_ONCE(context->owner, owner.word);
	WRITE_ONCE(context->generations, generations);
	WRITE_ONCE(context->check, id ^ owner.word ^ generations);
	return owner.word;
}

/* For a job that will not be counted after all. */
__noinline int owner_release(__u64 word)
{
	union job_owner owner = { .word = word };

	for (int table = 0; table < TABLE_COUNT; table++) {
		struct tenant_counts *tenant = tenant_at(table, owner.tenant_slots[table]);

		if (tenant)
			tenant_release(tenant);
	}
	return 0;
}

#endif

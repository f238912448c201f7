/* SPDX-License-Identifier: (MIT OR GPL-2.0) */
/* Giving processes and cgroups their slots, one for each device that they use. */
#ifndef BPF_TENANTS_H
#define BPF_TENANTS_H

#include "cgroup_path.bpf.h"
#include "task_cgroup.bpf.h"
#include "tenant_index.bpf.h"

/* One search for a slot to reassign looks at this many, spread evenly over the table. */
#define EVICTION_SAMPLES 8

static __u32 eviction_rounds[TABLE_COUNT];

static __always_inline __u32 tenant_capacity(enum tenant_table table)
{
	return table == TABLE_PROCESSES ? MAX_PROCESSES : MAX_CGROUPS;
}

static __always_inline __u32 eviction_stride(enum tenant_table table)
{
	return tenant_capacity(table) / EVICTION_SAMPLES;
}

/* Holds one of the slots that are never reassigned. */
__noinline int tenant_hold_fixed(__u32 table, __u32 device_slot, __u32 kind)
{
	struct tenant_counts *tenant = tenant_at(table, FIXED_SLOT(device_slot, kind));

	if (tenant)
		atomic_add(&tenant->outstanding, 1);
	return FIXED_SLOT(device_slot, kind);
}

struct eviction {
	__u64 idle_since_ns;
	__u32 table;
	__u32 first;
	__u32 found;
};

static long eviction_step(__u32 index, struct eviction *eviction)
{
	__u32 slot = eviction->first + index * eviction_stride(eviction->table);
	const struct tenant_counts *tenant = tenant_at(eviction->table, slot);

	if (!tenant)
		return LOOP_STOP;
	if (!READ_ONCE(tenant->outstanding) && tenant->last_done_ns < eviction->idle_since_ns) {
		eviction->idle_since_ns = tenant->last_done_ns;
		eviction->found = slot;
	}
	return LOOP_ON;
}

/* The longest idle of an even sample of the table, or NO_SLOT if all of those are held. */
__noinline int longest_idle(__u32 table)
{
	struct eviction eviction = {
		.idle_since_ns = ~0ULL,
		.table = table,
		.first = FIXED_SLOTS + eviction_rounds[table & 1]++ % eviction_stride(table),
		.found = NO_SLOT,
	};

	bpf_loop(EVICTION_SAMPLES, eviction_step, &eviction, 0);
	return eviction.found;
}

static __always_inline void move_count(__u64 *from, __u64 *to)
{
	__u64 count = *from;

	*from = 0;
	atomic_add(to, count);
}

/* Jobs are never charged to `other`, so these atomic additions are all that writes to it. */
__noinline int tenant_fold(__u32 table, __u32 slot)
{
	struct tenant_counts *tenant = tenant_at(table, slot), *other;

	if (!tenant)
		return 0;
	other = tenant_at(table, FIXED_SLOT(tenant->device_slot, TENANT_OTHER));
	if (!other)
		return 0;
	move_count(&tenant->busy_ns, &other->busy_ns);
	for (int engine = 0; engine < ENGINE_COUNT; engine++)
		move_count(&tenant->engines_ns[engine], &other->engines_ns[engine]);
	move_count(&tenant->jobs, &other->jobs);
	move_count(&tenant->errors, &other->errors);
	move_count(&tenant->wait_ns, &other->wait_ns);
	move_count(&tenant->wait_others_ns, &other->wait_others_ns);
	tenant->last_done_ns = 0;
	return 0;
}

/* Returns an empty slot, marked as being reassigned, or NO_SLOT if this round's sample has none. */
__noinline int tenant_make_room(__u32 table)
{
	struct state *shared = table_at(state, 0);
	struct tenant_counts *tenant;
	__u64 key;
	int slot;

	if (!shared)
		return NO_SLOT;
	slot = take_fresh_slot(&shared->tenants_used[table & 1], tenant_capacity(table));
	slot = slot < 0 ? longest_idle(table) : FIXED_SLOTS + slot;
	tenant = tenant_at(table, slot);
	if (!tenant || !atomic_replace(&tenant->outstanding, 0, TENANT_REASSIGNING))
		return NO_SLOT;
	key = __sync_lock_test_and_set(&tenant->key, 0);
	if (key)
		index_remove(table, key, slot, INDEX_PROBES);
	tenant->generation++;
	order_memory();
	tenant_fold(table, slot);
	return slot;
}

static __always_inline const struct task_struct *leader_of(__u64 task)
{
	return BPF_CORE_READ((const struct task_struct *)task, group_leader);
}

__noinline int describe_process(struct process_counts *process, __u64 task)
{
	const struct task_struct *leader = leader_of(task);
	const struct pid *pid = BPF_CORE_READ(leader, thread_pid);
	__u32 level = BPF_CORE_READ(pid, level);

	if (!process)
		return 0;
	process->pid = BPF_CORE_READ(leader, tgid);
	process->uid = BPF_CORE_READ((const struct task_struct *)task, real_cred, uid.val);
	process->start_boottime_ns = BPF_CORE_READ(leader, start_boottime);
	process->first_queued_ns = bpf_ktime_get_ns();
	process->watch_serial = 0;
	process->watched_by = 0;
	process->has_run_times = false;
	process->open_queues = 0;
	for (__u32 i = 0; i < PID_NAMESPACES; i++) {
		const struct upid *upid =
			(const void *)((const char *)pid +
				       bpf_core_field_offset(struct pid, numbers) +
				       (__u64)(level - i) * bpf_core_type_size(struct upid));

		process->namespaces[i].inode = i < level ? BPF_CORE_READ(upid, ns, ns.inum) : 0;
		process->namespaces[i].pid = i < level ? BPF_CORE_READ(upid, nr) : 0;
	}
	return 0;
}

static __always_inline int describe_cgroup(__u32 slot, __u64 id, __u64 task)
{
	struct cgroup_counts *cgroup = table_at(cgroups, slot);

	if (!cgroup)
		return 0;
	cgroup->id = id;
	return format_cgroup_path((struct cgroup_path *)cgroup->path, task_cgroup(task));
}

/* Returns the held @slot, or gives it up for one that another CPU has just given to the same key.
 */
__noinline int tenant_publish(__u32 table, __u32 slot)
{
	struct tenant_counts *tenant = tenant_at(table, slot);
	__u32 winner;

	if (!tenant)
		return slot;
	winner = index_insert(table, tenant->key, slot);
	if (winner != slot) {
		WRITE_ONCE(tenant->key, 0);
		order_memory();
		tenant_release(tenant);
	}
	return winner;
}

static long make_room_step(__u32 round, struct search *search)
{
	search->found = tenant_make_room(search->table);
	return loop_while(search->found == NO_SLOT);
}

/*
 * Finds the process or cgroup of @task, which @identity names, or gives it a slot. Returns
 * the slot, held. If every slot has jobs outstanding, that is the slot of the unknown tenant.
 */
__noinline int tenant_get(__u32 table, __u64 identity, __u32 device_slot, __u64 task)
{
	__u64 key = identity * MAX_DEVICES + device_slot;
	__u32 slot = index_search(table, key);
	struct search room = { .table = table, .found = NO_SLOT };
	struct tenant_counts *tenant;

	if (slot != NO_SLOT)
		return slot;
	bpf_loop(eviction_stride(table), make_room_step, &room, 0);
	slot = room.found;
	tenant = tenant_at(table, slot);
	if (!tenant)
		return tenant_hold_fixed(table, device_slot, TENANT_UNKNOWN);

	tenant->kind = TENANT_NAMED;
	tenant->device_slot = device_slot;
	if (table == TABLE_PROCESSES)
		describe_process(table_at(processes, slot), task);
	else
		describe_cgroup(slot, identity, task);
	__sync_lock_test_and_set(&tenant->key, key);
	atomic_add(&tenant->outstanding, 1 - TENANT_REASSIGNING);
	return tenant_publish(table, slot);
}

/* A pid has 22 bits. With the start time beside it, a reused pid is a new process. */
__noinline __u64 process_identity(__u64 task)
{
	const struct task_struct *leader = leader_of(task);

	return BPF_CORE_READ(leader, start_boottime) << 22 | (__u32)BPF_CORE_READ(leader, tgid);
}

/* Enters a slot that the loader has filled from older pins into the index. Its key is unique. */
__noinline int tenant_index_migrated(__u32 table, __u32 slot)
{
	const struct tenant_counts *tenant = tenant_at(table, slot);

	return tenant && tenant->key ? index_insert(table, tenant->key, slot) : 0;
}

#endif

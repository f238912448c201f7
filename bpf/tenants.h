/* SPDX-License-Identifier: (MIT OR GPL-2.0) */
/*
 * The slots of processes and cgroups, one for each device that they use. Every job holds its two
 * slots from queue to done, and only a slot that nobody holds can change hands.
 */
#ifndef BPF_TENANTS_H
#define BPF_TENANTS_H

#include "cgroup_path.h"
#include "tables.h"

/* Added to `outstanding` while a slot changes hands. */
#define TENANT_LOCKED (1U << 30)

#define INDEX_SLOTS  16384
#define INDEX_PROBES 32

/* One search for a slot to take over looks at every 32nd, so it costs microseconds. */
#define EVICTION_STRIDE 32

/*
 * An open-addressed index from keys to slots. An entry is a slot's generation and number, so it
 * goes stale by itself when the slot changes hands, and nothing is ever deleted.
 */
static __u32 tenant_index[TABLE_COUNT][INDEX_SLOTS];
static __u32 eviction_rounds[TABLE_COUNT];

static __always_inline __u32 *index_entry(enum tenant_table table, __u64 hash)
{
	return &tenant_index[table & 1][hash / (~0ULL / INDEX_SLOTS + 1)];
}

static __always_inline __u32 tenant_capacity(enum tenant_table table)
{
	return table == TABLE_PROCESSES ? MAX_PROCESSES : MAX_CGROUPS;
}

static __always_inline void tenant_release(struct tenant_counts *tenant)
{
	__sync_fetch_and_add(&tenant->outstanding, -1);
}

/* Holds the slot if it is @key's. It may change hands until it is held, hence the second look. */
static __always_inline bool tenant_hold(struct tenant_counts *tenant, __u64 key)
{
	if (!tenant || READ_ONCE(tenant->key) != key)
		return false;
	if (__sync_fetch_and_add(&tenant->outstanding, 1) < TENANT_LOCKED &&
	    READ_ONCE(tenant->key) == key)
		return true;
	tenant_release(tenant);
	return false;
}

/* Holds one of the slots that never change hands. */
GLOBAL int tenant_hold_fixed(__u32 table, __u32 device_slot, __u32 kind)
{
	struct tenant_counts *tenant = tenant_at(table, FIXED_SLOT(device_slot, kind));

	if (tenant)
		__sync_fetch_and_add(&tenant->outstanding, 1);
	return FIXED_SLOT(device_slot, kind);
}

static long tenant_search_step(__u32 probe, struct search *search)
{
	__u16 slot = READ_ONCE(*index_entry(search->table, probe_hash(search->key, probe)));

	if (slot && !tenant_hold(tenant_at(search->table, slot), search->key))
		return LOOP_ON;
	search->found = slot;
	return LOOP_STOP;
}

/* Returns @key's slot, held, or 0. */
GLOBAL int tenant_search(__u32 table, __u64 key)
{
	struct search search = { .key = key, .table = table };

	bpf_loop(INDEX_PROBES, tenant_search_step, &search, 0);
	return search.found;
}

struct eviction {
	__u64 idle_since_ns;
	__u32 table;
	__u32 first;
	__u32 found;
};

static long eviction_step(__u32 index, struct eviction *eviction)
{
	__u32 slot = eviction->first + index * EVICTION_STRIDE;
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
GLOBAL int longest_idle(__u32 table)
{
	struct eviction eviction = {
		.idle_since_ns = ~0ULL,
		.table = table,
		.first = FIXED_SLOTS + eviction_rounds[table & 1]++ % EVICTION_STRIDE,
		.found = NO_SLOT,
	};

	bpf_loop(MAX_PROCESSES / EVICTION_STRIDE, eviction_step, &eviction, 0);
	return eviction.found;
}

static __always_inline void move_count(__u64 *from, __u64 *to)
{
	__u64 count = *from;

	*from = 0;
	__sync_fetch_and_add(to, count);
}

/* Jobs are never charged to `other`, so these atomic additions are all that writes to it. */
GLOBAL int tenant_fold(__u32 table, __u32 slot)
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

/* Returns an empty slot, locked, or NO_SLOT if this round's sample has none. */
GLOBAL int tenant_make_room(__u32 table)
{
	struct state *shared = table_at(state, 0);
	struct tenant_counts *tenant;
	int slot;

	if (!shared)
		return NO_SLOT;
	slot = take_fresh_slot(&shared->tenants_used[table & 1], tenant_capacity(table));
	slot = slot < 0 ? longest_idle(table) : FIXED_SLOTS + slot;
	tenant = tenant_at(table, slot);
	if (!tenant || __sync_val_compare_and_swap(&tenant->outstanding, 0, TENANT_LOCKED))
		return NO_SLOT;
	__sync_lock_test_and_set(&tenant->key, 0);
	tenant->generation++;
	tenant_fold(table, slot);
	return slot;
}

GLOBAL int describe_process(__u32 slot)
{
	struct task_struct *leader = bpf_get_current_task_btf()->group_leader;
	struct process_counts *process = table_at(processes, slot);
	const struct pid *pid = BPF_CORE_READ(leader, thread_pid);
	__u32 level = BPF_CORE_READ(pid, level);

	if (!process)
		return 0;
	process->pid = leader->tgid;
	process->uid = bpf_get_current_uid_gid();
	process->start_boottime_ns = leader->start_boottime;
	process->watch_serial = 0;
	process->watched_by = 0;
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

static __always_inline int describe_cgroup(__u32 slot, __u64 id)
{
	const struct task_struct *task = (const struct task_struct *)bpf_get_current_task();
	struct cgroup_counts *cgroup = table_at(cgroups, slot);

	if (!cgroup)
		return 0;
	cgroup->id = id;
	return spell_cgroup_path((struct cgroup_path *)cgroup->path,
				 (__u64)BPF_CORE_READ(task, cgroups, dfl_cgrp));
}

/* Puts @own in the entry if that is stale. Returns the slot that @key now has there, or NO_SLOT. */
GLOBAL int index_try(__u32 table, __u32 probe, __u64 key, __u32 own)
{
	__u32 *entry = index_entry(table, probe_hash(key, probe)), old = READ_ONCE(*entry);
	const struct tenant_counts *tenant = tenant_at(table, (__u16)old);

	if (!old || !tenant || READ_ONCE(tenant->generation) != old >> 16) {
		__u32 found = __sync_val_compare_and_swap(entry, old, own);

		if (found == old)
			return (__u16)own;
		old = found;
	}
	if ((__u16)old == (__u16)own)
		return (__u16)own;
	return tenant_hold(tenant_at(table, (__u16)old), key) ? (__u16)old : NO_SLOT;
}

/* Returns the slot that @key has in the index afterwards: @own's, or another CPU's, which is then
 * held. */
GLOBAL int index_insert(__u32 table, __u64 key, __u32 own)
{
	for (int probe = 0; probe < INDEX_PROBES; probe++) {
		__u32 winner = index_try(table, probe, key, own);

		if (winner != NO_SLOT)
			return winner;
	}
	return (__u16)own;
}

/* Finds the current task's process or cgroup, or gives it a slot, and returns that held. */
GLOBAL int tenant_search_or_admit(__u32 table, __u64 key)
{
	__u32 slot = tenant_search(table, key), device_slot = key % MAX_DEVICES, winner;
	struct tenant_counts *tenant;

	if (slot)
		return slot;
	slot = NO_SLOT;
	for (int round = 0; round < EVICTION_STRIDE && slot == NO_SLOT; round++)
		slot = tenant_make_room(table);
	tenant = tenant_at(table, slot);
	if (!tenant) {
		count_loss(device_slot);
		return tenant_hold_fixed(table, device_slot, TENANT_UNKNOWN);
	}

	tenant->kind = TENANT_NAMED;
	tenant->device_slot = device_slot;
	if (table == TABLE_PROCESSES)
		describe_process(slot);
	else
		describe_cgroup(slot, key / MAX_DEVICES);
	__sync_lock_test_and_set(&tenant->key, key);
	__sync_fetch_and_add(&tenant->outstanding, 1 - TENANT_LOCKED);

	winner = index_insert(table, key, (__u32)tenant->generation << 16 | slot);
	if (winner != slot) {
		WRITE_ONCE(tenant->key, 0);
		tenant_release(tenant);
	}
	return winner;
}

/* Holds the tenant that @identity names on this device, and stores its slot. */
static __always_inline struct tenant_counts *tenant_get(enum tenant_table table, __u64 identity,
							__u32 device_slot, __u16 *slot)
{
	__u64 key = identity * MAX_DEVICES + device_slot;
	struct tenant_counts *tenant;

	/* An empty entry leads to slot 0, whose key is smaller than any of these. */
	*slot = READ_ONCE(*index_entry(table, first_hash(key)));
	tenant = tenant_at(table, *slot);
	if (likely(tenant_hold(tenant, key)))
		return tenant;
	*slot = tenant_search_or_admit(table, key);
	return tenant_at(table, *slot);
}

#endif

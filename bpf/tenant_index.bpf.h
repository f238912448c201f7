/* SPDX-License-Identifier: (MIT OR GPL-2.0) */
/*
 * Finding a process's or cgroup's slot by its key, and holding the slot. Every job holds its two
 * slots from queue to done, and only a slot that no job holds can be reassigned.
 */
#ifndef BPF_TENANT_INDEX_H
#define BPF_TENANT_INDEX_H

#include "maps.bpf.h"

/* Added to `outstanding` while a slot is reassigned. Others do not wait, but take another slot. */
#define TENANT_REASSIGNING (1U << 30)

#define INDEX_PROBES 24

/*
 * Open addressing. An entry's low half is a tenant's slot or 0. Its high half counts the keys that
 * found the entry taken and went on. A search ends where that is 0, so it stays short however many
 * tenants have come and gone.
 */
static __u32 process_index[2 * MAX_PROCESSES], cgroup_index[2 * MAX_CGROUPS];

#define ONE_KEY_WENT_ON (1U << 16)

static __always_inline __u32 *index_entry(enum tenant_table table, __u64 key, __u32 probe)
{
	__u64 hash = probe_hash(key, probe);

	if (table == TABLE_PROCESSES)
		return &process_index[hash / (~0ULL / (2ULL * MAX_PROCESSES) + 1)];
	return &cgroup_index[hash / (~0ULL / (2ULL * MAX_CGROUPS) + 1)];
}

static __always_inline void tenant_release(struct tenant_counts *tenant)
{
	atomic_add(&tenant->outstanding, -1);
}

/* Holds the slot if it is @key's. It may be reassigned until it is held, hence the second check. */
static __always_inline bool tenant_hold(struct tenant_counts *tenant, __u64 key)
{
	if (!tenant || READ_ONCE(tenant->key) != key)
		return false;
	if (atomic_fetch_add(&tenant->outstanding, 1) < TENANT_REASSIGNING &&
	    READ_ONCE(tenant->key) == key)
		return true;
	tenant_release(tenant);
	return false;
}

static long index_search_step(__u32 probe, struct search *search)
{
	__u32 entry = READ_ONCE(*index_entry(search->table, search->key, probe));

	if (!(__u16)entry || !tenant_hold(tenant_at(search->table, (__u16)entry), search->key))
		return loop_while(entry >= ONE_KEY_WENT_ON);
	search->found = (__u16)entry;
	return LOOP_STOP;
}

/* Returns @key's slot, held, or NO_SLOT. */
__noinline int index_search(__u32 table, __u64 key)
{
	struct search search = { .key = key, .table = table, .found = NO_SLOT };

	bpf_loop(INDEX_PROBES, index_search_step, &search, 0);
	return search.found;
}

static long index_remove_step(__u32 probe, const struct search *search)
{
	__u32 *entry = index_entry(search->table, search->key, probe);
	bool went_on = (__u16)READ_ONCE(*entry) != search->found;

	atomic_add(entry, went_on ? -ONE_KEY_WENT_ON : -search->found);
	return loop_while(went_on);
}

/* Undoes the first @probes probes with which @slot was inserted. */
__noinline int index_remove(__u32 table, __u64 key, __u32 slot, __u32 probes)
{
	struct search search = { .key = key, .table = table, .found = slot };

	bpf_loop(probes, index_remove_step, &search, 0);
	return 0;
}

/* Puts @slot in the entry if that is free. Returns the slot that @key now has there, or NO_SLOT. */
__noinline int index_try(__u32 table, __u64 key, __u32 slot, __u32 probe)
{
	__u32 *entry = index_entry(table, key, probe), old = READ_ONCE(*entry);
	__u16 taken_by;

	if (!(__u16)old && atomic_replace(entry, old, old | slot))
		return slot;
	taken_by = READ_ONCE(*entry);
	if (taken_by && tenant_hold(tenant_at(table, taken_by), key))
		return taken_by;
	atomic_add(entry, ONE_KEY_WENT_ON);
	return NO_SLOT;
}

/* Returns @slot, or else the slot that another CPU has just given to the same @key, held. */
__noinline int index_insert(__u32 table, __u64 key, __u32 slot)
{
	for (__u32 probe = 0; probe < INDEX_PROBES; probe++) {
		__u32 winner = index_try(table, key, slot, probe);

		if (winner == NO_SLOT)
			continue;
		if (winner != slot)
			index_remove(table, key, slot, probe);
		return winner;
	}
	return slot;
}

#endif

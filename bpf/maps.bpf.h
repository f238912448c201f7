/* SPDX-License-Identifier: (MIT OR GPL-2.0) */
/* The maps that readers see, and the hashing that the programs' own tables share. */
#ifndef BPF_MAPS_H
#define BPF_MAPS_H

#include "compat.bpf.h"
#include "layout.h"

/* 2^64 divided by the golden ratio. */
#define HASH_FACTOR 0x9e3779b97f4a7c15ULL

#define TABLE(name, value_type, entries)           \
	struct {                                   \
		__uint(type, BPF_MAP_TYPE_ARRAY);  \
		__uint(map_flags, BPF_F_MMAPABLE); \
		__uint(max_entries, entries);      \
		__type(key, __u32);                \
		__type(value, value_type);         \
	} name SEC(".maps")

TABLE(state, struct state, 1);
TABLE(devices, struct device_counts, MAX_DEVICES);
TABLE(rings, struct ring_counts, MAX_RINGS);
TABLE(histograms, struct ring_histograms, MAX_RINGS);
TABLE(processes, struct process_counts, PROCESS_SLOTS);
TABLE(cgroups, struct cgroup_counts, CGROUP_SLOTS);
TABLE(watches, struct watches, 1);

/* The verifier turns a lookup in an array into a few instructions. */
#define table_at(table, slot)                                                    \
	({                                                                       \
		__u32 key_ = (slot);                                             \
		(__typeof__((table).value))bpf_map_lookup_elem(&(table), &key_); \
	})

static __always_inline struct tenant_counts *tenant_at(enum tenant_table table, __u32 slot)
{
	if (table == TABLE_PROCESSES)
		return (struct tenant_counts *)table_at(processes, slot);
	return (struct tenant_counts *)table_at(cgroups, slot);
}

/* Spreads neighbouring keys evenly over the high bits. */
static __always_inline __u64 first_hash(__u64 key)
{
	return key * HASH_FACTOR;
}

static __always_inline __u64 mix(__u64 hash, __u64 word)
{
	hash = (hash ^ word) * HASH_FACTOR;
	return (hash ^ hash >> 32) * HASH_FACTOR;
}

/* Open addressing: the hash for each of a key's probes. */
static __always_inline __u64 probe_hash(__u64 key, __u32 probe)
{
	return probe ? mix(first_hash(key), probe) : first_hash(key);
}

/* What a search passes to the step that bpf_loop() calls for each probe. */
struct search {
	__u64 key;
	__u32 table; /* which one to search, where the step serves several */
	__u32 found;
};

static __always_inline __u64 hash_to_slot(__u64 hash, __u32 slots)
{
	return (hash >> 32) * slots >> 32;
}

/* Hands out the next of @limit slots, or returns -1. The count may overshoot by a few. */
static __always_inline int take_fresh_slot(__u32 *used, __u32 limit)
{
	__u32 slot = READ_ONCE(*used) < limit ? atomic_fetch_add(used, 1) : limit;

	return slot < limit ? (int)slot : -1;
}

/* A lost event may have left a queued job behind, so the next reader looks at every job. */
static __u32 lost_since_sweep;

/* Counts one lost event. @device_slot is NO_SLOT if the device is not known. */
__noinline int count_loss(__u32 device_slot)
{
	struct device_counts *device = table_at(devices, device_slot);
	struct state *shared = table_at(state, 0);

	lost_since_sweep = true;
	if (device)
		atomic_add(&device->lost_events, 1);
	else if (shared)
		atomic_add(&shared->lost_events, 1);
	return 0;
}

#endif

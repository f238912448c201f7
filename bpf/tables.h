/* SPDX-License-Identifier: (MIT OR GPL-2.0) */
/* The maps that readers see, and what every other part needs to reach them. */
#ifndef BPF_TABLES_H
#define BPF_TABLES_H

#include "kernel.h"
#include "layout.h"

/*
 * A global function is verified once, by itself, which keeps nested loops within the verifier's
 * limits. It can take only numbers and pointers to plain memory, which it must check for NULL.
 */
#define GLOBAL __noinline

/*
 * The verifier walks every round of a plain loop, and the user waits for that at each start. So
 * long loops go through bpf_loop(), from Linux 5.17, whose step returns one of these.
 */
enum {
	LOOP_ON,
	LOOP_STOP
};

#define READ_ONCE(x)	     (*(volatile __typeof__(x) *)&(x))
#define WRITE_ONCE(x, value) (*(volatile __typeof__(x) *)&(x) = (value))

#define opaque(x) __asm__ volatile("" : "+r"(x))

/* A step's result. Left to itself, clang 19 derives it in ways that the verifier cannot bound. */
static __always_inline long loop_while(bool more)
{
	long result = more ? LOOP_ON : LOOP_STOP;

	opaque(result);
	return result & 1;
}

/*
 * &@array[@index], or NULL if that is not among the first @count. The verifier must see the check
 * made on the very register that is then used, so the compiler may neither drop nor overtake it.
 */
#define element_at(array, index, count)                  \
	({                                               \
		__typeof__((array)[0]) *element_ = NULL; \
		__u64 index_ = (index);                  \
		opaque(index_);                          \
		if (likely(index_ < (count))) {          \
			opaque(index_);                  \
			element_ = &(array)[index_];     \
			opaque(element_);                \
			if (!element_)                   \
				__builtin_unreachable(); \
		}                                        \
		element_;                                \
	})

/* libbpf has these from 1.6. */
#ifndef likely
#define likely(x)   __builtin_expect(!!(x), 1)
#define unlikely(x) __builtin_expect(!!(x), 0)
#endif

#define NS_PER_MS  1000000ULL
#define NS_PER_SEC 1000000000ULL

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

/* A word of kernel memory, or 0 if it cannot be read. Inlined, each call would take stack. */
GLOBAL __u64 read_word(__u64 address)
{
	__u64 word;

	bpf_probe_read_kernel(&word, sizeof(word), (const void *)address);
	return word;
}

static __always_inline __u64 later(__u64 a, __u64 b)
{
	return a > b ? a : b;
}

static __always_inline __u64 earlier(__u64 a, __u64 b)
{
	return a < b ? a : b;
}

/* Clocks read on two CPUs may disagree a little, so no duration is taken on trust. */
static __always_inline __u64 elapsed(__u64 from_ns, __u64 to_ns)
{
	__s64 ns = to_ns - from_ns;

	opaque(ns);
	return ns > 0 ? ns : 0;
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
	__u32 table;
	__u32 found;
};

static __always_inline __u64 hash_to_slot(__u64 hash, __u32 slots)
{
	return (hash >> 32) * slots >> 32;
}

/* Hands out the next of @limit slots, or returns -1. The count may overshoot by a few. */
static __always_inline int take_fresh_slot(__u32 *used, __u32 limit)
{
	__u32 slot = READ_ONCE(*used) < limit ? __sync_fetch_and_add(used, 1) : limit;

	return slot < limit ? (int)slot : -1;
}

/* A lost event may have left a job behind that no ring knows of. */
static __u32 lost_since_sweep;

/* @device_slot is NO_SLOT if the device is not known. */
GLOBAL int count_loss(__u32 device_slot)
{
	struct device_counts *device = table_at(devices, device_slot);
	struct state *shared = table_at(state, 0);

	lost_since_sweep = true;
	if (device)
		__sync_fetch_and_add(&device->lost_events, 1);
	else if (shared)
		__sync_fetch_and_add(&shared->lost_events, 1);
	return 0;
}

#endif

/* SPDX-License-Identifier: (MIT OR GPL-2.0) */
/* Giving devices and rings their slots, by name, when their first job is seen. */
#ifndef BPF_RINGS_H
#define BPF_RINGS_H

#include "maps.bpf.h"

struct ring_names {
	char ring[NAME_BYTES];
	char device[NAME_BYTES];
} __attribute__((aligned(8)));

/*
 * From a digest of what identifies a device or a ring, to its slot. An entry has the slot in place
 * of the digest's low 16 bits. Entries are never removed.
 */
#define KNOWN_NAMES (2 * MAX_RINGS)
static __u64 known_names[KNOWN_NAMES];

/*
 * Until a ring with a scheduler for each queue has been seen, their timelines need no visit.
 * Without WRITE_ONCE(), clang 14 would shrink this to a byte and describe it wrongly in the BTF.
 */
static __u32 has_per_queue_ring;

static __always_inline __u64 digest_name(__u64 seed, const char *name)
{
	__u64 digest = first_hash(seed);

	for (int i = 0; i < NAME_BYTES; i += sizeof(__u64))
		digest = mix(digest, *(const __u64 *)(name + i));
	return digest;
}

static long known_name_step(__u32 probe, struct search *search)
{
	__u64 *entry = &known_names[((search->key >> 32) + probe) % KNOWN_NAMES];
	__u64 word = READ_ONCE(*entry);

	if (!word && (__u16)search->key != NO_SLOT) {
		__sync_val_compare_and_swap(entry, 0, search->key);
		word = READ_ONCE(*entry);
	}
	if ((word ^ search->key) >> 16)
		return loop_while(word);
	search->found = (__u16)word;
	return LOOP_STOP;
}

/* Returns the slot that @digest has. If it has none it gets @slot, unless that is NO_SLOT. */
__noinline int slot_of_name(__u64 digest, __u32 slot)
{
	struct search search = { .key = digest >> 16 << 16 | (__u16)slot, .found = NO_SLOT };

	bpf_loop(KNOWN_NAMES, known_name_step, &search, 0);
	order_memory();
	return search.found;
}

/*
 * Two CPUs may meet a new device or ring at once. Each fills a slot of its own, and the one that
 * comes second here takes the other's and leaves its own without a name.
 */
static __always_inline __u32 publish_name(__u64 digest, __u32 slot, char *name)
{
	__u32 winner = slot_of_name(digest, slot);

	if (winner != slot)
		name[0] = '\0';
	return winner;
}

__noinline int create_fixed_tenants(__u32 device_slot)
{
	for (__u32 i = 0; i < TABLE_COUNT * TENANT_NAMED; i++) {
		enum tenant_kind kind = i % TENANT_NAMED;
		struct tenant_counts *tenant =
			tenant_at(i / TENANT_NAMED, FIXED_SLOT(device_slot, kind));

		if (tenant) {
			tenant->kind = kind;
			tenant->device_slot = device_slot;
			tenant->key = 1 + kind;
		}
	}
	return 0;
}

/* Returns its slot or NO_SLOT. It keeps the slot, and so its totals, if its driver is rebound. */
__noinline int device_get(const struct ring_names *names)
{
	struct state *shared = table_at(state, 0);
	struct device_counts *device;
	__u64 digest;
	__u32 slot;

	if (!names || !shared || !names->device[0])
		return NO_SLOT;
	digest = digest_name(NO_SLOT, names->device);
	slot = slot_of_name(digest, NO_SLOT);
	if (slot != NO_SLOT)
		return slot;

	slot = take_fresh_slot(&shared->devices_used, MAX_DEVICES);
	device = table_at(devices, slot);
	if (!device)
		return NO_SLOT;
	__builtin_memcpy(device->name, names->device, NAME_BYTES);
	create_fixed_tenants(slot);
	return publish_name(digest, slot, device->name);
}

/* Returns its slot or NO_SLOT. @address tells rings apart that have RING_SAME_NAMES. */
__noinline int ring_get(const struct ring_names *names, __u32 device_slot, __u64 address,
			__u32 engine, __u32 flags)
{
	struct state *shared = table_at(state, 0);
	struct ring_counts *ring;
	__u32 known, slot;
	__u64 digest;

	if (!names || !shared || device_slot == NO_SLOT)
		return NO_SLOT;
	if (flags & RING_PER_QUEUE)
		WRITE_ONCE(has_per_queue_ring, true);
	digest = digest_name(flags & RING_SAME_NAMES ? address : device_slot, names->ring);
	known = slot_of_name(digest, NO_SLOT);
	slot = known != NO_SLOT ? known : (__u32)take_fresh_slot(&shared->rings_used, MAX_RINGS);
	ring = table_at(rings, slot);
	if (!ring)
		return NO_SLOT;

	/* Also for a known ring, which may come from pins of a release with other rules. */
	ring->engine = engine;
	ring->flags = flags;
	if (known != NO_SLOT)
		return slot;
	ring->device_slot = device_slot;
	__builtin_memcpy(ring->device, names->device, NAME_BYTES);
	__builtin_memcpy(ring->name, names->ring, NAME_BYTES);
	return publish_name(digest, slot, ring->name);
}

/* These two make a slot known that the loader has filled from older pins. */

__noinline int device_index_migrated(__u32 slot)
{
	struct device_counts *device = table_at(devices, slot);
	__u64 digest;

	if (!device || !device->name[0])
		return 0;
	device->migrated_ns = device->busy_ns;
	device->migrated_shader_ns = device->shader_busy_ns;
	create_fixed_tenants(slot);
	digest = digest_name(NO_SLOT, device->name);
	return slot_of_name(digest, slot);
}

__noinline int ring_index_migrated(__u32 slot)
{
	struct ring_counts *ring = table_at(rings, slot);
	__u64 digest;

	if (!ring || !ring->name[0])
		return 0;
	ring->migrated_ns = ring->busy_ns;
	digest = digest_name(ring->device_slot, ring->name);
	return slot_of_name(digest, slot);
}

/* The bound is for the verifier. */
static __always_inline __u64 engine_of(const struct ring_counts *ring)
{
	__u64 engine = ring->engine;

	barrier_var(engine);
	return engine < ENGINE_COUNT ? engine : ENGINE_OTHER;
}

/* `queued` and `running` as one word, so that a job moves from one to the other in one step. */
#if __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
#define ONE_QUEUED  1ULL
#define ONE_RUNNING (1ULL << 32)
#else
#define ONE_QUEUED  (1ULL << 32)
#define ONE_RUNNING 1ULL
#endif

static __always_inline __u64 *queued_and_running(struct ring_counts *ring)
{
	return (__u64 *)&ring->queued;
}

static __always_inline __u32 running_in(__u64 word)
{
	return word / ONE_RUNNING;
}

#endif

/* SPDX-License-Identifier: (MIT OR GPL-2.0) */
/* From a scheduler to its ring's slot, discovering rings and devices on the way. */
#ifndef BPF_RINGS_H
#define BPF_RINGS_H

#include "tables.h"

#define RING_IGNORED (NO_SLOT - 1)
#define HINT_SLOTS   2048

/* What it takes to discover a job's ring, however the tracepoint's arguments were read. */
struct sighting {
	__u64 key;
	__u64 s_fence;
	__u64 fence; /* the address of `finished` */
	__u64 sched;
	__u16 name_offset; /* within the scheduler */
	__u16 device_offset;
};

struct sched_names {
	char ring[NAME_BYTES];
	char device[NAME_BYTES];
	char driver[COMM_BYTES];
	__u32 credits;
};

#ifndef LOADER_SETS
#define LOADER_SETS const volatile
#endif

LOADER_SETS struct ring_rule ring_rules[MAX_RULES];
LOADER_SETS __u32 ring_rule_count;

/*
 * A scheduler's address may recur for another ring, but never together with a fence context. So a
 * hint for the pair needs no checking, and names are read only for each context's first job.
 */
static struct ring_hint {
	__u64 word;	    /* the pair's hash, with the ring's slot shifted in */
	__u64 first_queued; /* the key of the first job that was seen queued, or 0 */
} ring_hints[HINT_SLOTS];

/* From a digest of what identifies a device or a ring, to its slot. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, MAX_DEVICES + MAX_RINGS);
	__type(key, __u64);
	__type(value, __u32);
} known_names SEC(".maps");

static __always_inline __u64 digest_name(__u64 seed, const char *name)
{
	__u64 digest = first_hash(seed);

	for (int i = 0; i < NAME_BYTES; i += sizeof(__u64))
		digest = mix(digest, *(const __u64 *)(name + i));
	return digest;
}

static __always_inline bool has_prefix(const char *text, const volatile char *prefix)
{
	for (int i = 0; i < COMM_BYTES && prefix[i]; i++)
		if (text[i] != prefix[i])
			return false;
	return true;
}

static __always_inline const volatile struct ring_rule *rule_at(__u64 index)
{
	return element_at(ring_rules, index, MAX_RULES);
}

GLOBAL int rule_matches(__u32 index, const struct sched_names *names)
{
	const volatile struct ring_rule *rule = rule_at(index);

	return rule && names && (!rule->credits || rule->credits == names->credits) &&
	       has_prefix(names->driver, rule->driver) && has_prefix(names->ring, rule->prefix);
}

static __always_inline void rename_as(char *name, const volatile char *text)
{
	__builtin_memset(name, 0, NAME_BYTES);
	bpf_probe_read_kernel_str(name, COMM_BYTES, (const char *)text);
}

/*
 * Two CPUs may meet a new device or ring at once. Each fills a slot of its own, and the one that
 * comes second here takes the other's and leaves its own nameless.
 */
static __always_inline __u32 publish_name(__u64 digest, __u32 slot, char *name)
{
	const __u32 *winner;

	if (!bpf_map_update_elem(&known_names, &digest, &slot, BPF_NOEXIST))
		return slot;
	name[0] = '\0';
	winner = bpf_map_lookup_elem(&known_names, &digest);
	return winner ? *winner : NO_SLOT;
}

/* A device keeps its slot, and so its totals, when its driver is unbound and bound again. */
GLOBAL int device_by_name(const struct sched_names *names)
{
	struct state *shared = table_at(state, 0);
	struct device_counts *device;
	const __u32 *known;
	__u64 digest;
	__u32 slot;

	if (!names || !shared || !names->device[0])
		return NO_SLOT;
	digest = digest_name(NO_SLOT, names->device);
	known = bpf_map_lookup_elem(&known_names, &digest);
	if (known)
		return *known;

	slot = take_fresh_slot(&shared->devices_used, MAX_DEVICES);
	device = table_at(devices, slot);
	if (!device)
		return NO_SLOT;
	__builtin_memcpy(device->name, names->device, NAME_BYTES);
	for (__u32 i = 0; i < TABLE_COUNT * TENANT_NAMED; i++) {
		enum tenant_kind kind = i % TENANT_NAMED;
		struct tenant_counts *tenant = tenant_at(i / TENANT_NAMED, FIXED_SLOT(slot, kind));

		if (tenant) {
			tenant->kind = kind;
			tenant->device_slot = slot;
			tenant->key = 1 + kind;
		}
	}
	return publish_name(digest, slot, device->name);
}

GLOBAL int ring_by_name(const struct sched_names *names, __u64 sched, __u32 engine, __u32 flags)
{
	struct state *shared = table_at(state, 0);
	__u32 device_slot = device_by_name(names), slot;
	struct ring_counts *ring;
	const __u32 *known;
	__u64 digest;

	if (!names || !shared || device_slot == NO_SLOT)
		goto lost;
	digest = digest_name(flags & RING_SAME_NAMES ? sched : device_slot, names->ring);
	known = bpf_map_lookup_elem(&known_names, &digest);
	if (known)
		return *known;

	slot = take_fresh_slot(&shared->rings_used, MAX_RINGS);
	ring = table_at(rings, slot);
	if (!ring)
		goto lost;
	ring->engine = engine;
	ring->flags = flags;
	ring->device_slot = device_slot;
	__builtin_memcpy(ring->device, names->device, NAME_BYTES);
	__builtin_memcpy(ring->name, names->ring, NAME_BYTES);
	slot = publish_name(digest, slot, ring->name);
	if (slot != NO_SLOT)
		return slot;
lost:
	count_loss(device_slot);
	return NO_SLOT;
}

/* Returns a slot, RING_IGNORED, or NO_SLOT after counting the loss. */
GLOBAL int ring_discover(const struct sighting *seen)
{
	struct sched_names names __attribute__((aligned(8))) = {};
	const volatile struct ring_rule *rule;
	const struct device *device = NULL;
	__u32 index = 0;

	if (!seen)
		return NO_SLOT;
	if (seen->device_offset)
		device = (const struct device *)read_word(seen->sched + seen->device_offset);
	bpf_probe_read_kernel_str(names.ring, sizeof(names.ring),
				  (const char *)read_word(seen->sched + seen->name_offset));
	bpf_probe_read_kernel_str(names.device, sizeof(names.device),
				  BPF_CORE_READ(device, kobj.name));
	bpf_probe_read_kernel_str(names.driver, sizeof(names.driver),
				  BPF_CORE_READ(device, driver, name));
	/* The limit has had two names, but has always followed the pointer to the operations. */
	bpf_probe_read_kernel(&names.credits, sizeof(names.credits),
			      (const void *)(seen->sched + sizeof(void *)));
	if (!names.ring[0])
		names.ring[0] = '?';

	/* The last rule matches everything. */
	while (index + 1 < ring_rule_count && !rule_matches(index, &names))
		index++;
	rule = rule_at(index);
	if (!rule || (rule->flags & RING_NO_GPU))
		return RING_IGNORED;
	if (rule->flags & RING_PER_QUEUE)
		rename_as(names.ring, rule->prefix);
	if (rule->flags & RING_OF_CORE)
		rename_as(names.device, rule->driver);
	return ring_by_name(&names, seen->sched, rule->engine, rule->flags);
}

static __always_inline __u64 hint_hash(__u64 key, __u32 sched_low_half)
{
	return first_hash((key & ~0xffffffffULL) | sched_low_half);
}

static __always_inline struct ring_hint *hint_of(__u64 hash)
{
	return &ring_hints[hash / (~0ULL / HINT_SLOTS + 1)];
}

/* The ring's slot or RING_IGNORED if the hint has it, else NO_SLOT or more. */
static __always_inline __u64 hinted_ring(__u64 hash)
{
	return READ_ONCE(hint_of(hash)->word) ^ hash << 16;
}

/* Returns as ring_discover() does, and leaves a hint. */
GLOBAL int ring_of_sighting(const struct sighting *seen, bool queued)
{
	struct ring_hint *hint;
	__u32 ring_slot;
	__u64 hash;

	if (!seen)
		return NO_SLOT;
	hash = hint_hash(seen->key, seen->sched);
	if (hinted_ring(hash) < NO_SLOT)
		return hinted_ring(hash);
	ring_slot = ring_discover(seen);
	hint = hint_of(hash);
	hint->first_queued = queued ? seen->key : 0;
	WRITE_ONCE(hint->word, hash << 16 | (__u16)ring_slot);
	return ring_slot;
}

#endif

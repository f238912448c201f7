/* SPDX-License-Identifier: (MIT OR GPL-2.0) */
/* From a scheduler to its ring's slot, by the rules that the loader gives for each driver. */
#ifndef BPF_DRM_SCHED_RINGS_H
#define BPF_DRM_SCHED_RINGS_H

#include "contexts.bpf.h"
#include "no_btf.bpf.h"
#include "rings.bpf.h"

#define HINT_SLOTS 2048

struct sched_names {
	struct ring_names of;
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
	__u64 first_queued; /* the key of the first job known to follow the attach, or 0 */
	/* A context_id() of its only owner, XORed with the pair's hash; or 0, or SEVERAL_OWNERS. */
	__u64 user;
} ring_hints[HINT_SLOTS];

#define SEVERAL_OWNERS 1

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

__noinline int rule_matches(__u32 index, const struct sched_names *names)
{
	const volatile struct ring_rule *rule = rule_at(index);

	return rule && names && (!rule->credits || rule->credits == names->credits) &&
	       has_prefix(names->driver, rule->driver) && has_prefix(names->of.ring, rule->prefix);
}

static __always_inline void rename_as(char *name, const volatile char *text)
{
	__builtin_memset(name, 0, NAME_BYTES);
	bpf_probe_read_kernel_str(name, COMM_BYTES, (const char *)text);
}

/* Returns a slot, RING_IGNORED, or NO_SLOT. That is counted as a loss once for a job, @at_queue. */
__noinline int ring_discover(__u64 sched, bool at_queue)
{
	const volatile struct ring_rule *rule;
	const struct device *device = NULL;
	__u32 index = 0, device_slot, slot;
	struct sched_names names = {};

	if (offsets.device)
		device = (const struct device *)read_word(sched + offsets.device);
	bpf_probe_read_kernel_str(names.of.ring, sizeof(names.of.ring),
				  (const char *)read_word(sched + offsets.name));
	bpf_probe_read_kernel_str(names.of.device, sizeof(names.of.device),
				  BPF_CORE_READ(device, kobj.name));
	bpf_probe_read_kernel_str(names.driver, sizeof(names.driver),
				  BPF_CORE_READ(device, driver, name));
	/* The limit has had two names, but has always followed the pointer to the operations. */
	bpf_probe_read_kernel(&names.credits, sizeof(names.credits),
			      (const void *)(sched + sizeof(void *)));
	if (!names.of.ring[0])
		names.of.ring[0] = '?';

	/* The last rule matches everything. */
	while (index + 1 < ring_rule_count && !rule_matches(index, &names))
		index++;
	rule = rule_at(index);
	if (!rule || (rule->flags & RING_NO_GPU))
		return RING_IGNORED;
	if (rule->flags & RING_PER_QUEUE)
		rename_as(names.of.ring, rule->prefix);
	if (rule->flags & RING_OF_CORE)
		rename_as(names.of.device, rule->driver);
	device_slot = device_get(&names.of);
	slot = ring_get(&names.of, device_slot, sched, rule->engine, rule->flags);
	if (slot == NO_SLOT && at_queue)
		count_loss(device_slot);
	return slot;
}

/* A context may move between the rings of an engine, so it is a queue only together with its ring.
 */
static __always_inline __u64 queue_hash(__u64 key, __u64 sched)
{
	return first_hash(first_hash(key >> 32) + sched);
}

static __always_inline struct ring_hint *hint_of(__u64 hash)
{
	return &ring_hints[hash / (~0ULL / HINT_SLOTS + 1)];
}

/* Returns as ring_discover() does. */
__noinline int ring_of_job(__u64 key, __u64 sched, bool at_queue)
{
	__u64 hash = queue_hash(key, sched);
	struct ring_hint *hint = hint_of(hash);
	__u64 slot = READ_ONCE(hint->word) ^ hash << 16;

	if (slot >= NO_SLOT) {
		slot = (__u16)ring_discover(sched, at_queue);
		hint->first_queued = 0;
		hint->user = 0;
		WRITE_ONCE(hint->word, hash << 16 | slot);
	}
	if (at_queue && !hint->first_queued)
		hint->first_queued = key;
	return slot;
}

#endif

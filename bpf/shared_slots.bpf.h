/* SPDX-License-Identifier: (MIT OR GPL-2.0) */
/*
 * Slots that jobs with the same id share for as long as any of them needs one. What a slot stands
 * for is kept by its user, in an array with the same index. A search makes a fixed number of probes
 * at most, however many ids have come and gone.
 */
#ifndef BPF_SHARED_SLOTS_H
#define BPF_SHARED_SLOTS_H

#include "maps.bpf.h"

/* The first slots are for the timelines of queues, and the rest for tenants' times on rings. */
#define QUEUE_SLOTS	2048
#define RING_TIME_SLOTS 14336
#define SHARED_PROBES	64

/* The id in the high half, and the number of jobs that hold the slot in the low. */
static __u64 shared_slots[QUEUE_SLOTS + RING_TIME_SLOTS];

enum shared_table {
	SHARED_QUEUES,
	SHARED_RING_TIMES
};

static __always_inline __u64 *shared_slot_at(__u64 slot)
{
	return element_at(shared_slots, slot, QUEUE_SLOTS + RING_TIME_SLOTS);
}

static __always_inline __u32 shared_slot_probe(enum shared_table table, __u64 id, __u32 probe)
{
	__u64 hash = probe_hash(id, probe);

	return table == SHARED_QUEUES ? hash_to_slot(hash, QUEUE_SLOTS) :
					QUEUE_SLOTS + hash_to_slot(hash, RING_TIME_SLOTS);
}

static __always_inline void shared_slot_release(__u64 slot)
{
	__u64 *word = shared_slot_at(slot);

	if (word)
		atomic_add(word, -1);
}

/* Holds the slot if it has @id. Another id may take it until it is held, hence the second check. */
static __always_inline bool shared_slot_hold(__u64 slot, __u64 id)
{
	__u64 *word = shared_slot_at(slot);

	if (!word || READ_ONCE(*word) >> 32 != id)
		return false;
	if (likely(atomic_fetch_add(word, 1) >> 32 == id))
		return true;
	atomic_add(word, -1);
	return false;
}

static long shared_slot_find_step(__u32 probe, struct search *search)
{
	__u32 slot = shared_slot_probe(search->table, search->key, probe);

	if (!shared_slot_hold(slot, search->key))
		return LOOP_ON;
	search->found = slot;
	return LOOP_STOP;
}

static long shared_slot_take_step(__u32 probe, struct search *search)
{
	__u32 slot = shared_slot_probe(search->table, search->key, probe);
	__u64 *word = shared_slot_at(slot), old;

	if (!word)
		return LOOP_STOP;
	old = READ_ONCE(*word);
	/* If this fails, another CPU may just have taken the slot for the same id. */
	if (((__u32)old || !atomic_replace(word, old, search->key << 32 | 1)) &&
	    !shared_slot_hold(slot, search->key))
		return LOOP_ON;
	search->found = slot;
	return LOOP_STOP;
}

/*
 * Returns a slot for @id, held, or NO_SLOT. A caller that knows that no job holds one for @id says
 * so with @is_new, which saves the search.
 */
__noinline int shared_slot_get(__u32 table, __u32 id, bool is_new)
{
	struct search search = { .key = id, .table = table, .found = NO_SLOT };

	if (!is_new)
		bpf_loop(SHARED_PROBES, shared_slot_find_step, &search, 0);
	if (search.found == NO_SLOT)
		bpf_loop(SHARED_PROBES, shared_slot_take_step, &search, 0);
	return search.found;
}

#endif

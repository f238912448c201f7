/* SPDX-License-Identifier: (MIT OR GPL-2.0) */
/*
 * How long a job waited behind other tenants.
 *
 * A lane is one tenant's busy time on one ring. The ring's time less the lane's is a clock that
 * runs only while somebody else has the ring, and a job reads it when it is queued and when it
 * starts. Only that difference matters, so a lane that no job holds is free for any other pair.
 *
 * Most of the time a ring has one user. So whoever queues a job on an empty ring becomes its
 * resident, and needs no lane: the ring keeps that clock itself, in `foreign_ns`.
 */
#ifndef BPF_LANES_H
#define BPF_LANES_H

#include "tables.h"

#define LANE_SLOTS  14336
#define LANE_PROBES 128
#define RESIDENT    (NO_SLOT - 1) /* in place of a slot */

/* A job keeps the clock in 32 bits of about a microsecond, which measure up to 36 minutes. */
#define LANE_CLOCK_SHIFT 10

static struct lane {
	__u64 word; /* the pair in the high half, and the number of jobs that hold it in the low */
	__u64 busy_ns;
} lanes[LANE_SLOTS];

static __always_inline struct lane *lane_at(__u64 slot)
{
	return element_at(lanes, slot, LANE_SLOTS);
}

/* Holds the lane if it is @pair's. Another device may be taking it over at this moment. */
static __always_inline bool lane_hold(struct lane *lane, __u64 pair)
{
	__u64 word = lane ? READ_ONCE(lane->word) : 0;

	return lane && word >> 32 == pair &&
	       __sync_val_compare_and_swap(&lane->word, word, word + 1) == word;
}

static __always_inline void lane_release(struct lane *lane)
{
	__sync_fetch_and_add(&lane->word, -1);
}

static long lane_search_step(__u32 probe, struct search *search)
{
	__u64 slot = hash_to_slot(probe_hash(search->key, probe), LANE_SLOTS);
	struct lane *lane = lane_at(slot);

	if (!lane_hold(lane, search->key))
		return loop_while(lane && READ_ONCE(lane->word));
	search->found = slot;
	return LOOP_STOP;
}

static long lane_take_step(__u32 probe, struct search *search)
{
	__u64 slot = hash_to_slot(probe_hash(search->key, probe), LANE_SLOTS), word;
	struct lane *lane = lane_at(slot);

	if (!lane)
		return LOOP_STOP;
	word = READ_ONCE(lane->word);
	if ((__u32)word ||
	    __sync_val_compare_and_swap(&lane->word, word, search->key << 32 | 1) != word)
		return LOOP_ON;
	search->found = slot;
	return LOOP_STOP;
}

/* A pair belongs to one device, whose events are applied one at a time, so it gets one lane. */
GLOBAL int lane_search_or_take(__u64 pair)
{
	struct search search = { .key = pair, .found = NO_SLOT };

	bpf_loop(LANE_PROBES, lane_search_step, &search, 0);
	if (search.found == NO_SLOT)
		bpf_loop(LANE_PROBES, lane_take_step, &search, 0);
	return search.found;
}

static __always_inline __u64 lane_pair(enum tenant_table table, __u16 tenant_slot, __u16 ring_slot)
{
	return 1U << 31 | (__u32)table << 30 | (__u32)tenant_slot << 16 | ring_slot;
}

static __always_inline __u32 lane_clock(__u64 others_ns)
{
	return others_ns >> LANE_CLOCK_SHIFT;
}

static __always_inline __u64 lane_clock_elapsed_ns(__u32 from, __u32 to)
{
	return (__s32)(to - from) > 0 ? (__u64)(to - from) << LANE_CLOCK_SHIFT : 0;
}

#endif

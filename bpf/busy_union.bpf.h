/* SPDX-License-Identifier: (MIT OR GPL-2.0) */
/*
 * The time during which any member of a set is busy: the rings of a device, or the jobs of a
 * per-queue ring. The set is one stamp, with the number of busy members and the time of the last
 * change. Whoever changes the stamp adds the time since that change to the total, so each
 * nanosecond is added once, in whatever order the CPUs arrive.
 */
#ifndef BPF_BUSY_UNION_H
#define BPF_BUSY_UNION_H

#include "maps.bpf.h"

/* A compare-and-swap fails only if another has succeeded, so no real contention uses these up. */
#define UNION_ATTEMPTS 65536

static __always_inline __u16 stamp_number(__u64 stamp)
{
	return stamp;
}

static __always_inline __u64 stamp_of(__u64 time_ns, __u16 number)
{
	return time_ns << STAMP_SHIFT | number;
}

/* From the stamp's time to @time_ns, if they are within 39 hours of each other. */
static __always_inline __s64 since_stamp_ns(__u64 stamp, __u64 time_ns)
{
	return (__s64)((time_ns - (stamp >> STAMP_SHIFT)) << STAMP_SHIFT) >> STAMP_SHIFT;
}

/* The stamp's time. The caller has read the stamp already, as stamp_time_ns() requires. */
static __always_inline __u64 stamp_past_ns(__u64 stamp)
{
	__u64 now_ns = bpf_ktime_get_ns(), time_ns = stamp_time_ns(stamp, now_ns);

	/* A stamp that has never been set may seem to date from before the boot. */
	return time_ns <= now_ns + CLOCK_SKEW_NS ? time_ns : 0;
}

/* The stamp to change, what to do to it, and at last the change's result as a stamp. */
struct union_change {
	__u64 *stamp;
	__u64 at_ns;
	__u64 passed;
	__u32 members;
};

static long union_change_step(__u32 attempt, struct union_change *change)
{
	__u64 old = READ_ONCE(*change->stamp), changed_ns = stamp_past_ns(old);
	__u64 at_ns = max(change->at_ns, changed_ns);

	if (!atomic_replace(change->stamp, old, stamp_of(at_ns, old + change->members)))
		return LOOP_ON;
	change->passed = stamp_of(at_ns - changed_ns, old);
	return LOOP_STOP;
}

__noinline __u64 union_change_slowly(__u64 *stamp, __u32 members, __u64 at_ns)
{
	struct union_change change = { .stamp = stamp, .at_ns = at_ns, .members = members };

	if (stamp)
		bpf_loop(UNION_ATTEMPTS, union_change_step, &change, 0);
	return change.passed;
}

/*
 * Adds @members, which may be negative, at @at_ns or at the last change if that is later. Returns a
 * stamp with the time that has passed since the last change, and the members during that time.
 */
static __always_inline __u64 union_change(__u64 *stamp, __u32 members, __u64 at_ns)
{
	__u64 old = READ_ONCE(*stamp), now = at_ns << STAMP_SHIFT;
	__u64 passed = now - (old >> STAMP_SHIFT << STAMP_SHIFT);

	if (likely((__s64)passed >= 0 &&
		   atomic_replace(stamp, old, now | stamp_number(old + members))))
		return passed | stamp_number(old);
	return union_change_slowly(stamp, members, at_ns);
}

/* @rings is a ring's ring_weight(), its negative, or 0 just to bring the totals up to @at_ns. */
static __always_inline void device_change(struct device_counts *device, __u32 rings, __u64 at_ns)
{
	__u64 passed = union_change(&device->busy_rings, rings, at_ns);

	if (any_ring_is_busy(passed))
		atomic_add(&device->busy_ns, passed >> STAMP_SHIFT);
	if (shaders_are_busy(passed))
		atomic_add(&device->shader_busy_ns, passed >> STAMP_SHIFT);
}

static __always_inline __u32 ring_weight(const struct ring_counts *ring)
{
	return ring->engine <= ENGINE_COMPUTE ? BUSY_SHADER_RING : BUSY_OTHER_RING;
}

#endif

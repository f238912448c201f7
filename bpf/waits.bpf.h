/* SPDX-License-Identifier: (MIT OR GPL-2.0) */
/*
 * How long a job waited behind other tenants.
 *
 * A ring's busy time minus one tenant's time on that ring is a clock that runs only while others
 * have the ring. A job reads that clock when it is queued and when it ends. Only the difference
 * matters, so a tenant's time on a ring is kept only while it has jobs there, in a shared slot.
 *
 * Most of the time a ring has one user. So the tenants that queue a job on an empty ring become its
 * `first_tenants` and need no slot: the ring keeps their clocks, to which all other jobs add.
 *
 * A job that is queued on one CPU just as another ends on the next may read a clock that is wrong
 * by that other job's length. The result is never more than the job's whole wait.
 */
#ifndef BPF_WAITS_H
#define BPF_WAITS_H

#include "timelines.bpf.h"

/* In place of a slot in a job's `ring_times`, and of both. NO_SLOT means that it is not measured.
 */
#define FIRST_TENANT	   0
#define BOTH_FIRST_TENANTS 0
#define NOT_MEASURED	   ((__u32)NO_SLOT << 16 | NO_SLOT)

/* A clock has 32 bits of about a microsecond, which measure up to 36 minutes. */
#define WAIT_CLOCK_SHIFT 10

static __u64 tenant_ring_times_ns[RING_TIME_SLOTS];

static __always_inline __u64 *tenant_ring_time_at(__u64 shared_slot)
{
	return element_at(tenant_ring_times_ns, shared_slot - QUEUE_SLOTS, RING_TIME_SLOTS);
}

static __always_inline __u32 wait_ticks(__u64 ns)
{
	return ns >> WAIT_CLOCK_SHIFT;
}

/* Returns the slot of the tenant's time on the ring, held, or NO_SLOT. */
static __always_inline __u32 tenant_ring_time_get(enum tenant_table table, __u16 tenant_slot,
						  __u16 ring_slot)
{
	__u32 id = 1U << 31 | (__u32)table << 30 | (__u32)tenant_slot << 16 | ring_slot;
	__u32 slot = shared_slot_probe(SHARED_RING_TIMES, id, 0);
	const struct tenant_counts *tenant;

	if (likely(shared_slot_hold(slot, id)))
		return slot;
	tenant = tenant_at(table, tenant_slot);
	return shared_slot_get(SHARED_RING_TIMES, id, tenant && tenant->outstanding == 1);
}

/* Returns false if there was no room to measure. */
static __always_inline bool read_wait_clock(struct job *job, enum tenant_table table,
					    const struct ring_counts *ring,
					    const struct timeline *timeline)
{
	union job_owner first = { .tenants = timeline->first_tenants };
	union job_owner executing = { .tenants = timeline->executing_tenants };
	__u16 tenant_slot = job->owner.tenant_slots[table];
	__u64 started_ns = READ_ONCE(ring->started_ns), *own_ns;
	__u32 ticks;

	if (tenant_slot == first.tenant_slots[table]) {
		job->ring_times[table] = FIRST_TENANT;
		ticks = timeline->others.of[table];
	} else {
		job->ring_times[table] =
			tenant_ring_time_get(table, tenant_slot, job->owner.ring_slot);
		own_ns = tenant_ring_time_at(job->ring_times[table]);
		if (!own_ns)
			return false;
		ticks = wait_ticks(ring->busy_ns - *own_ns);
	}
	/* The clocks do not yet include the job that is executing. */
	if (started_ns && started_ns < job->queued_ns &&
	    executing.tenant_slots[table] != tenant_slot)
		ticks += wait_ticks(job->queued_ns) - wait_ticks(started_ns);
	job->others.of[table] = ticks;
	return true;
}

__noinline int start_waiting_on_shared_ring(struct job *job, const struct ring_counts *ring)
{
	const struct timeline *timeline;
	bool measured;

	if (!job || !ring)
		return 0;
	timeline = timeline_at(job->owner.ring_slot);
	measured = read_wait_clock(job, TABLE_PROCESSES, ring, timeline);
	if (!read_wait_clock(job, TABLE_CGROUPS, ring, timeline) || !measured)
		count_loss(ring->device_slot);
	return 0;
}

/* For a job that is being queued. */
static __always_inline void start_waiting(struct job *job, const struct ring_counts *ring,
					  __u64 owner, bool ring_was_empty)
{
	struct timeline *timeline = timeline_at(owner_of(owner).ring_slot);
	__u32 tenants = owner_of(owner).tenants;

	if (unlikely(ring->flags & RING_PER_QUEUE)) {
		/* Queues wait for each other in the firmware, where no event shows it. */
		job->holds = NOT_MEASURED;
		return;
	}
	if (ring_was_empty) {
		timeline->first_tenants = tenants;
	} else if (unlikely(timeline->first_tenants != tenants ||
			    (timeline->executing_tenants != tenants && ring->started_ns))) {
		start_waiting_on_shared_ring(job, ring);
		return;
	}
	job->holds = BOTH_FIRST_TENANTS;
	job->others = timeline->others;
}

/* Charges the time for which other tenants used the ring since the job was queued. */
static __always_inline void charge_wait_for_others(const struct job *job, enum tenant_table table,
						   const struct ring_counts *ring, __u64 started_ns,
						   __u64 done_ns)
{
	__u32 *ring_clock = &timeline_at(job->owner.ring_slot)->others.of[table], ticks;
	__u64 *own_ns = tenant_ring_time_at(job->ring_times[table]);
	struct tenant_counts *tenant;

	if (job->ring_times[table] == FIRST_TENANT) {
		ticks = *ring_clock;
	} else {
		atomic_add(ring_clock, wait_ticks(done_ns) - wait_ticks(started_ns));
		if (!own_ns)
			return;
		ticks = wait_ticks(ring->busy_ns - atomic_fetch_add(own_ns, done_ns - started_ns));
		shared_slot_release(job->ring_times[table]);
	}
	ticks -= job->others.of[table];
	if ((__s32)ticks <= 0)
		return;
	tenant = tenant_at(table, job->owner.tenant_slots[table]);
	if (tenant)
		atomic_add(&tenant->wait_others_ns, min((__u64)ticks << WAIT_CLOCK_SHIFT,
							elapsed(job->queued_ns, started_ns)));
}

__noinline int stop_waiting_on_shared_ring(const struct job *job, const struct ring_counts *ring,
					   __u64 started_ns, __u64 done_ns)
{
	if (job && ring) {
		charge_wait_for_others(job, TABLE_PROCESSES, ring, started_ns, done_ns);
		charge_wait_for_others(job, TABLE_CGROUPS, ring, started_ns, done_ns);
	}
	return 0;
}

/* For a job that has ended, and is not yet in its ring's busy time. Not on a per-queue ring. */
static __always_inline void stop_waiting(const struct job *job, const struct ring_counts *ring,
					 const struct timeline *timeline, __u64 started_ns,
					 __u64 done_ns)
{
	if (unlikely(job->holds != BOTH_FIRST_TENANTS || job->others.both != timeline->others.both))
		stop_waiting_on_shared_ring(job, ring, started_ns, done_ns);
}

/* For a job that leaves the queue without having run. */
static __always_inline void cancel_waiting(const struct job *job)
{
	for (int table = 0; table < TABLE_COUNT; table++)
		if (job->ring_times[table] != FIRST_TENANT)
			shared_slot_release(job->ring_times[table]);
}

#endif

/* SPDX-License-Identifier: (MIT OR GPL-2.0) */
/*
 * A timeline is a sequence of jobs that the hardware executes in order. Each ring has one. Where
 * every client's queue has a scheduler of its own, each queue with running jobs has one instead.
 *
 * A job takes the next ticket when it runs. Runs of one timeline never overlap, so that needs no
 * atomic operation. The head is the ticket of the oldest job that has not ended, together with the
 * end of the job before it. Whoever advances the head, with one compare-and-swap, has both the
 * job's start and the sole right to count the job. That is normally the job's own done. If that is
 * missing or late, any other event can do it, so nobody ever waits.
 */
#ifndef BPF_TIMELINES_H
#define BPF_TIMELINES_H

#include "busy_union.bpf.h"
#include "jobs.bpf.h"
#include "rings.bpf.h"
#include "shared_slots.bpf.h"

#define TIMELINE_SLOTS (MAX_RINGS + QUEUE_SLOTS)
#define TICKET_HINTS   8192
#define TICKET_STRIDE  5063 /* that number divided by the golden ratio */
#define SHOW_ATTEMPTS  16

static struct timeline {
	/* A stamp. A per-queue ring has no order of its own, and keeps the union of its jobs here.
	 */
	__u64 head;
	__u32 tail; /* the next ticket in the low half, and the newest job's slot in the high */

	/* The rest is for rings alone. The next three are explained in waits.bpf.h. */
	__u32 first_tenants;
	union wait_clocks others;
	__u32 executing_tenants;
	__u32 refused_jobs; /* for which the table had no room, and whose done is still to come */
} timelines[TIMELINE_SLOTS];

/* The slot of the job that has a ticket, unless another timeline has overwritten it since. */
static __u16 ticket_hints[TICKET_HINTS];

static __always_inline struct timeline *timeline_at(__u64 slot)
{
	struct timeline *timeline = &timelines[slot % TIMELINE_SLOTS];

	barrier_var(timeline); /* or else the address is worked out again for each member */
	return timeline;
}

static __always_inline __u32 timeline_of(const struct job *job, const struct ring_counts *ring)
{
	return unlikely(ring->flags & RING_PER_QUEUE) ? job->queue_timeline : job->owner.ring_slot;
}

static __always_inline __u16 *ticket_hint(__u64 timeline_slot, __u64 ticket)
{
	return &ticket_hints[(timeline_slot * TICKET_STRIDE + ticket) % TICKET_HINTS];
}

static __always_inline bool timeline_is_empty(const struct timeline *timeline)
{
	return stamp_number(READ_ONCE(timeline->head)) == (__u16)READ_ONCE(timeline->tail);
}

/* For any slot, also that of a per-queue ring, which has no jobs of its own. */
static __always_inline bool timeline_has_jobs(__u32 slot)
{
	const struct ring_counts *ring;

	if (timeline_is_empty(timeline_at(slot)))
		return false;
	ring = table_at(rings, slot);
	return !ring || !(ring->flags & RING_PER_QUEUE);
}

/* Whether the job with @ticket had not ended when the head was @head. */
static __always_inline bool ticket_is_open(const struct timeline *timeline, __u64 head,
					   __u16 ticket)
{
	return (__u16)(ticket - head) < (__u16)(READ_ONCE(timeline->tail) - head);
}

/* Gives the job in @job_slot the next ticket. */
static __always_inline void timeline_append(struct timeline *timeline, __u32 timeline_slot,
					    struct job *job, __u32 job_slot, __u64 run_ns)
{
	__u32 tail = timeline->tail;

	job->ticket = tail;
	job->older = tail >> 16;
	*ticket_hint(timeline_slot, tail) = job_slot;
	order_memory();
	WRITE_ONCE(job->run_ns, run_ns);
	order_memory();
	WRITE_ONCE(timeline->tail, job_slot << 16 | (__u16)(tail + 1));
}

static __always_inline bool job_has_ticket(const struct job *job, __u32 timeline_slot, __u16 ticket)
{
	if (!job || job->ticket != ticket || READ_ONCE(job->key) <= KEY_FILLING ||
	    READ_ONCE(job->run_ns) <= RUN_ENDED)
		return false;
	if (timeline_slot < MAX_RINGS)
		return job->owner.ring_slot == timeline_slot;
	return job->queue_timeline == timeline_slot && job->ring_times[TABLE_CGROUPS] == NO_SLOT;
}

static long older_job_step(__u32 index, __u32 *slot)
{
	const struct job *job = job_at(*slot);

	if (!job)
		return LOOP_STOP;
	*slot = job->older;
	return LOOP_ON;
}

/*
 * The slot of the job at @head, or NO_SLOT if there is none. What the caller reads from that slot
 * is valid if the timeline still has this head afterwards.
 */
__noinline int oldest_job(__u32 timeline_slot, __u64 head)
{
	__u32 tail, slot;
	__u16 count;

	order_memory();
	tail = READ_ONCE(timeline_at(timeline_slot)->tail);
	order_memory();
	count = tail - head;
	if (!count)
		return NO_SLOT;
	slot = READ_ONCE(*ticket_hint(timeline_slot, head));
	if (likely(job_has_ticket(job_at(slot), timeline_slot, head)))
		return slot;

	slot = tail >> 16;
	bpf_loop(count - 1, older_job_step, &slot, 0);
	return job_has_ticket(job_at(slot), timeline_slot, head) ? slot : NO_SLOT;
}

static __always_inline void show_owner(struct ring_counts *ring, struct timeline *ring_timeline,
				       const struct job *job)
{
	const struct process_counts *process =
		table_at(processes, job->owner.tenant_slots[TABLE_PROCESSES]);

	ring_timeline->executing_tenants = job->owner.tenants;
	if (likely(process))
		WRITE_ONCE(ring->owner_pid, process->pid);
}

static __always_inline void show_idle(struct ring_counts *ring)
{
	WRITE_ONCE(ring->started_ns, 0);
	WRITE_ONCE(ring->owner_pid, 0);
}

/*
 * The usual case of show_executing(), for the event that has just ended the job with @ticket: one
 * job is left. Returns false if that is not so. The caller has to check the head afterwards.
 */
static __always_inline bool show_only_job(struct ring_counts *ring, struct timeline *timeline,
					  __u16 ticket, __u64 done_ns)
{
	__u32 tail = READ_ONCE(timeline->tail);
	const struct job *next = (__u16)(tail - ticket) == 2 ? job_at(tail >> 16) : NULL;

	if (!next || unlikely(READ_ONCE(next->owner.skipped)))
		return false;
	WRITE_ONCE(ring->started_ns, max(done_ns, next->run_ns));
	if (next->owner.tenants != timeline->executing_tenants)
		show_owner(ring, timeline, next);
	return true;
}

/*
 * Sets a ring's `started_ns` and `owner_pid` from a timeline of it, at about @now_ns. Several CPUs
 * may do so at once, so each checks afterwards that what it wrote is still true. Returns whether
 * the oldest job is a skipped one, which the caller should end.
 */
__noinline int show_executing(__u32 ring_slot, __u32 timeline_slot, __u64 now_ns)
{
	struct timeline *timeline = timeline_at(timeline_slot), *own = timeline_at(ring_slot);
	struct ring_counts *ring = table_at(rings, ring_slot);

	for (int attempt = 0; ring && attempt < SHOW_ATTEMPTS; attempt++) {
		__u64 head = READ_ONCE(timeline->head), ring_head = READ_ONCE(own->head);
		const struct job *job = job_at((__u32)oldest_job(timeline_slot, head));
		__u64 started_ns = now_ns - since_stamp_ns(ring_head, now_ns);

		if (ring->flags & RING_PER_QUEUE)
			started_ns = stamp_number(ring_head) ? started_ns : 0;
		else
			started_ns = job ? max(started_ns, job->run_ns) : 0;
		WRITE_ONCE(ring->started_ns, started_ns);
		/* A queue's slot may have gone to another ring's queue by now. */
		if (job && job->owner.ring_slot == ring_slot)
			show_owner(ring, own, job);
		else
			WRITE_ONCE(ring->owner_pid, 0);

		full_barrier();
		if (READ_ONCE(timeline->head) == head && READ_ONCE(own->head) == ring_head &&
		    (job || timeline_is_empty(timeline)))
			return job && READ_ONCE(job->owner.skipped);
	}
	return true;
}

#endif

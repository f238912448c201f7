/* SPDX-License-Identifier: (MIT OR GPL-2.0) */
/*
 * What a front end calls. A front end turns one source's events into these calls, and knows the
 * drivers; nothing that this file includes does. It also has to:
 *
 *  - give each ring a slot, with device_get() and ring_get();
 *  - find a job's owner, with context_hold() or else context_resolve();
 *  - define job_probe(), which tells from a job's handle whether the job is over;
 *  - never report two runs of one timeline at the same time.
 */
#ifndef BPF_CORE_H
#define BPF_CORE_H

#include "recover.bpf.h"

/* A run first checks on the executing job if that has taken this long: its done may be missing. */
#define SUSPECT_AFTER_NS NS_PER_MS
/* No driver takes this long to skip a job. */
#define HUNG_AFTER_NS (100 * NS_PER_MS)

/* A job is queued. @owner holds its tenants, and may be on an ignored ring. */
static __always_inline void job_queued(__u64 key, __u64 handle, __u64 owner, __u64 now_ns)
{
	const struct ring_counts *ring;

	if (likely(account_queue(key, handle, owner, now_ns, true)))
		return;
	ring = table_at(rings, owner_of(owner).ring_slot);
	if (ring) {
		atomic_add(&timeline_at(owner_of(owner).ring_slot)->refused_jobs, 1);
		count_loss(ring->device_slot);
	}
}

/*
 * Makes an entry for a job that has none at its run or its done. @owner holds its tenants. @missed
 * is the number of its events that should have been seen. Returns the entry's slot or NO_SLOT.
 */
__noinline int job_adopt(__u64 key, __u64 handle, __u64 owner, __u32 missed, bool at_done)
{
	__u32 ring_slot = owner_of(owner).ring_slot;
	const struct ring_counts *ring = table_at(rings, ring_slot);
	__u32 *refused = &timeline_at(ring_slot)->refused_jobs;

	if (!ring)
		return NO_SLOT;
	if (!account_queue(key, handle, owner, bpf_ktime_get_ns(), false) && !at_done)
		return NO_SLOT;

	/* A job that found the table full was counted as lost then. */
	if ((__s32)READ_ONCE(*refused) > 0)
		atomic_add(refused, -1);
	else
		for (__u32 i = 0; i < missed && i < 2; i++)
			count_loss(ring->device_slot);
	return job_search(key);
}

/* The run of a job on a per-queue ring, where its queue has a timeline of its own. */
__noinline int job_ran_on_queue(struct job *job, __u32 job_slot, struct ring_counts *ring,
				__u64 now_ns)
{
	__u32 context, slot;

	if (!job || !ring)
		return 0;
	context = job->key >> 32;
	slot = shared_slot_probe(SHARED_QUEUES, context, 0);
	if (!shared_slot_hold(slot, context))
		slot = shared_slot_get(SHARED_QUEUES, context, false);
	/* With no room, the job is counted at its done, like one whose run was missed. */
	if (slot == NO_SLOT)
		return 0;
	slot += MAX_RINGS;
	job->queue_timeline = slot;
	if (since_stamp_ns(timeline_at(slot)->head, now_ns) > (__s64)SUSPECT_AFTER_NS)
		recover_timeline(slot);
	timeline_append(timeline_at(slot), slot, job, job_slot, now_ns);
	return per_queue_ring_change(job, ring, 1, now_ns);
}

/* The job in @slot is handed to the driver. */
static __always_inline void job_ran(struct job *job, __u32 slot, __u64 now_ns)
{
	struct ring_counts *ring = table_at(rings, job->owner.ring_slot);
	struct timeline *timeline;
	__u32 ring_slot;

	if (unlikely(!ring || job->run_ns != RUN_NOT_SEEN))
		return;
	if (unlikely(ring->flags & RING_PER_QUEUE)) {
		job_ran_on_queue(job, slot, ring, now_ns);
		return;
	}
	if (ring->running && unlikely(now_ns > ring->started_ns + SUSPECT_AFTER_NS))
		recover_timeline(job->owner.ring_slot);
	ring_slot = job->owner.ring_slot;
	timeline = timeline_at(ring_slot);
	timeline_append(timeline, ring_slot, job, slot, now_ns);
	start_running(job, ring, timeline, now_ns);
}

/* Advances the head past @job if that is the oldest. Returns the job's start, or else 0. */
static __always_inline __u64 advance_head(struct timeline *timeline, const struct job *job,
					  __u64 done_ns)
{
	__u64 run_ns = READ_ONCE(job->run_ns), head = READ_ONCE(timeline->head);
	__s64 since_previous_ns = since_stamp_ns(head, done_ns);

	if (unlikely(run_ns <= RUN_ENDED || done_ns < run_ns || since_previous_ns < 0 ||
		     stamp_number(head) != job->ticket ||
		     !atomic_replace(&timeline->head, head, stamp_of(done_ns, head + 1))))
		return 0;
	return max(run_ns, done_ns - since_previous_ns);
}

static __always_inline bool job_ended_in_order_on_queue(struct job *job, __u64 done_ns)
{
	__u32 slot = job->queue_timeline;
	__u64 started_ns = advance_head(timeline_at(slot), job, done_ns);

	if (!started_ns)
		return false;
	if (account_end(job, started_ns, done_ns, CAUSE_NONE))
		recover_timeline(slot);
	job_free(job);
	return true;
}

/*
 * The done of a job that is the oldest of its timeline and did not fail, as nearly all are. Returns
 * false, having changed nothing, for any other; job_ended() takes those.
 */
static __always_inline bool job_ended_in_order(struct job *job, __u64 done_ns)
{
	struct ring_counts *ring = table_at(rings, job->owner.ring_slot);
	struct timeline *timeline;
	__u64 started_ns;

	if (unlikely(!ring))
		return false;
	if (unlikely(ring->flags & RING_PER_QUEUE))
		return job_ended_in_order_on_queue(job, done_ns);
	timeline = timeline_at(job->owner.ring_slot);
	started_ns = advance_head(timeline, job, done_ns);
	if (unlikely(!started_ns))
		return false;
	if (unlikely(leave_ring(job, ring, timeline, started_ns, done_ns)))
		recover_timeline(job->owner.ring_slot);
	charge_job(job, ring, started_ns, done_ns, CAUSE_NONE, true);
	job_free(job);
	return true;
}

/* Returns false if an older job is still running; true once the job has been counted, by anyone. */
__noinline int end_if_oldest(const struct job *entry, __u32 timeline_slot, __u64 done_ns,
			     __u32 cause, bool executed)
{
	const struct timeline *timeline = timeline_at(timeline_slot);
	struct job job;

	if (!entry)
		return true;
	/* Another event may end the job meanwhile, and then overwrites `run_ns`. */
	job = *entry;
	for (int attempt = 0; attempt < HEAD_ATTEMPTS; attempt++) {
		__u64 head = READ_ONCE(timeline->head);

		order_memory();
		if (READ_ONCE(entry->run_ns) == RUN_ENDED ||
		    !ticket_is_open(timeline, head, job.ticket))
			return true;
		if (stamp_number(head) != job.ticket)
			return false;
		/* Some resets drop the job that hung with neither a fence nor an error. */
		if (!executed && cause == CAUSE_NONE &&
		    done_ns > max(job.run_ns, stamp_past_ns(head)) + HUNG_AFTER_NS)
			cause = CAUSE_TIMEOUT;
		if (end_at_head(&job, timeline_slot, head, done_ns, cause))
			return true;
	}
	return false;
}

/* Frees the entry of a job that is still queued, and gives a copy. False if another has freed it.
 */
static __always_inline bool job_take_queued(struct job *copy, struct job *job, __u64 key)
{
	return job_copy(copy, job) && copy->run_ns == RUN_NOT_SEEN &&
	       atomic_replace(&job->key, key, KEY_FREE);
}

__noinline int end_queued_job(struct job *job, const struct job_status *status, bool executed,
			      bool adopted)
{
	const struct ring_counts *ring;
	struct job copy;

	if (!job || !status || !job_take_queued(&copy, job, job->key))
		return 0;
	ring = table_at(rings, copy.owner.ring_slot);
	if (ring && !adopted)
		count_loss(ring->device_slot);
	return end_without_run(&copy, status->run_ns, status->done_ns, status->cause, executed);
}

/*
 * Any done. @status has its time and cause, and the time of the run in case that was not seen. The
 * hardware has @executed the job, or else the driver skipped it or dropped it in a reset. It was
 * @adopted if job_adopt() made its entry just now.
 */
static __always_inline void job_ended(struct job *job, const struct job_status *status,
				      bool executed, bool adopted)
{
	const struct ring_counts *ring = table_at(rings, job->owner.ring_slot);
	__u32 timeline_slot;

	if (!ring)
		return;
	timeline_slot = timeline_of(job, ring);
	if (READ_ONCE(job->run_ns) == RUN_ENDED) {
		job_free(job);
		return;
	}
	if (job->run_ns == RUN_NOT_SEEN) {
		if (timeline_slot < MAX_RINGS)
			recover_timeline(timeline_slot);
		end_queued_job(job, status, executed, adopted);
		return;
	}

	if (executed)
		recover_older_than(job, timeline_slot, status->done_ns);
	else
		recover_timeline(timeline_slot);
	if (end_if_oldest(job, timeline_slot, status->done_ns, status->cause, executed)) {
		job_free(job);
	} else {
		/* It takes no time, and is counted and freed by whoever ends the job before it. */
		WRITE_ONCE(job->owner.skipped, 1 + status->cause);
		full_barrier();
	}
	recover_timeline(timeline_slot);
}

/* A job has been killed while it was queued. This may be reported more than once. */
__noinline int job_killed(__u64 key)
{
	struct job *job = job_at(job_search(key)), copy;

	return job && job_take_queued(&copy, job, key) ? account_drop(&copy) : 0;
}

#endif

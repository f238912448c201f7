/* SPDX-License-Identifier: (MIT OR GPL-2.0) */
/*
 * Ending jobs whose events are missing, late or out of order. The kernel skips a BPF program that
 * is already active on the same CPU, and jobs from before the attach have events that nobody saw.
 */
#ifndef BPF_RECOVER_H
#define BPF_RECOVER_H

#include "account.bpf.h"

/* Only jobs whose run was not seen can make a compare-and-swap here fail more than once. */
#define HEAD_ATTEMPTS 16

/* The kernel's time for a job's start may lag the end of the job before it by up to this. */
#define BACK_TO_BACK_NS (NS_PER_MS / 10)

/*
 * With no reader, the queueing of jobs drives a slow sweep. It is quicker without the kill hook,
 * since whole queues of killed jobs can then be left behind.
 */
#define SWEEP_PERIOD_NS	    (250 * NS_PER_MS)
#define SWEEP_JOBS	    32
#define SWEEP_JOBS_UNHOOKED 1024
/* A sweep does not examine younger jobs. */
#define SWEEP_AGE_NS (10 * NS_PER_MS)
/* A busy device's stamp is moved on before it is this old, so that its time cannot wrap. */
#define STAMP_AGE_NS (3600 * NS_PER_SEC)

/* Not a struct: clang 14 would split that up, and describe the parts wrongly in the BTF. */
static __u64 sweep_due_ns;
static __u32 sweep_next_job;

/*
 * Ends @job if its timeline's head is still @head. It started at its run or at the end of the job
 * before it, and a @done_ns before that gives it no time. Returns whether this call ended it.
 */
static __always_inline bool end_at_head(const struct job *job, __u32 timeline_slot, __u64 head,
					__u64 done_ns, __u32 cause)
{
	__u64 started_ns = max(job->run_ns, stamp_past_ns(head));

	done_ns = max(done_ns, started_ns);
	if (!atomic_replace(&timeline_at(timeline_slot)->head, head, stamp_of(done_ns, head + 1)))
		return false;
	account_end(job, started_ns, done_ns, cause);
	return true;
}

/* When the job after @head was handed over, or 0. The job at @head had not ended by then. */
static __always_inline __u64 next_run_ns(__u32 timeline_slot, __u64 head)
{
	const struct job *next = job_at((__u32)oldest_job(timeline_slot, head + 1));

	return next ? next->run_ns : 0;
}

/*
 * Ends a timeline's oldest job if it is over. If @younger_done_ns is not 0, the job with
 * @younger_ticket ended then, so all before it are over, and no others are ended. Returns whether
 * the head has moved.
 */
__noinline int recover_oldest(__u32 timeline_slot, __u32 younger_ticket, __u64 younger_done_ns)
{
	struct timeline *timeline = timeline_at(timeline_slot);
	__u64 head = READ_ONCE(timeline->head);
	struct job *entry = job_at((__u32)oldest_job(timeline_slot, head));
	struct job_status status = { .state = JOB_OVER };
	const struct ring_counts *ring;
	struct job job;

	if (younger_done_ns && (stamp_number(head) == younger_ticket ||
				!ticket_is_open(timeline, head, younger_ticket)))
		return false;
	if (!entry || !job_copy(&job, entry))
		return READ_ONCE(timeline->head) != head;

	if (job.owner.skipped)
		status.cause = job.owner.skipped - 1;
	else
		job_probe(&job, &status);
	if (status.state == JOB_PENDING && !younger_done_ns)
		return false;
	if (status.state == JOB_PENDING)
		status.done_ns = younger_done_ns;
	else if (!status.done_ns && !job.owner.skipped)
		status.done_ns = next_run_ns(timeline_slot, head);
	if (younger_done_ns)
		status.done_ns = min(status.done_ns, younger_done_ns);
	if (!end_at_head(&job, timeline_slot, head, status.done_ns, status.cause))
		return true;

	ring = table_at(rings, job.owner.ring_slot);
	if (status.state < JOB_OVER)
		__sync_val_compare_and_swap(&entry->run_ns, job.run_ns, RUN_ENDED);
	else if (atomic_replace(&entry->key, job.key, KEY_FREE) && !job.owner.skipped && ring)
		count_loss(ring->device_slot);
	return true;
}

struct recovery {
	__u64 younger_done_ns;
	__u32 younger_ticket;
	__u32 timeline_slot;
};

static long recovery_step(__u32 index, const struct recovery *r)
{
	return loop_while(recover_oldest(r->timeline_slot, r->younger_ticket, r->younger_done_ns));
}

/* Ends every job that was handed over before @job, which the hardware finished at @done_ns. */
static __always_inline void recover_older_than(const struct job *job, __u32 timeline_slot,
					       __u64 done_ns)
{
	struct recovery recovery = { done_ns, job->ticket, timeline_slot };

	bpf_loop(JOB_SLOTS, recovery_step, &recovery, 0);
}

/* Ends a timeline's oldest jobs for as long as they are over. */
static __always_inline void recover_timeline(__u32 timeline_slot)
{
	struct recovery recovery = { .timeline_slot = timeline_slot };

	bpf_loop(JOB_SLOTS, recovery_step, &recovery, 0);
}

static __always_inline void raise_total(__u64 *total_ns, __u64 least_ns)
{
	for (int attempt = 0; attempt < HEAD_ATTEMPTS; attempt++) {
		__u64 old_ns = READ_ONCE(*total_ns);

		if (old_ns >= least_ns || atomic_replace(total_ns, old_ns, least_ns))
			return;
	}
}

/*
 * A ring turns out to have been busy from the attach until @done_ns. The unions have taken any part
 * of that time in which no other job ran for idle, so this corrects them.
 */
__noinline int backdate_unions(__u32 ring_slot, __u64 done_ns)
{
	struct ring_counts *ring = table_at(rings, ring_slot);
	struct device_counts *device = ring ? table_at(devices, ring->device_slot) : NULL;
	const struct state *shared = table_at(state, 0);
	__u64 busy_ns;

	if (!ring || !device || !shared)
		return 0;
	busy_ns = elapsed(shared->attached_ns, done_ns);
	device_change(device, 0, done_ns);
	raise_total(&device->busy_ns, device->migrated_ns + busy_ns);
	if (ring_weight(ring) == BUSY_SHADER_RING)
		raise_total(&device->shader_busy_ns, device->migrated_shader_ns + busy_ns);
	if (ring->flags & RING_PER_QUEUE)
		raise_total(&ring->busy_ns, ring->migrated_ns + busy_ns);
	return 0;
}

/* Takes the ring's time up to @done_ns for a job that has no ticket, and returns the job's start.
 */
__noinline __u64 take_ring_time(__u32 ring_slot, __u64 run_ns, __u64 done_ns)
{
	struct timeline *timeline = timeline_at(ring_slot);

	for (int attempt = 0; attempt < HEAD_ATTEMPTS; attempt++) {
		__u64 head = READ_ONCE(timeline->head), previous_ns = stamp_past_ns(head);

		if (previous_ns >= done_ns)
			break;
		if (atomic_replace(&timeline->head, head, stamp_of(done_ns, head)))
			return max(run_ns, previous_ns);
	}
	return done_ns;
}

/* Whether a job that started at @started_ns had the ring, after others like it, since the attach.
 */
static __always_inline bool busy_since_attach(const struct ring_counts *ring, __u64 attached_ns,
					      __u64 started_ns)
{
	if (ring->flags & RING_PER_QUEUE)
		return started_ns == attached_ns;
	return started_ns - attached_ns <= ring->busy_ns - ring->migrated_ns + BACK_TO_BACK_NS;
}

/*
 * Counts a job that has ended without having been seen to run. @job is a copy of an entry that the
 * caller has freed. Unless @executed, the driver skipped the job.
 */
static __always_inline int end_without_run(struct job *job, __u64 run_ns, __u64 done_ns,
					   __u32 cause, bool executed)
{
	struct ring_counts *ring = job ? table_at(rings, job->owner.ring_slot) : NULL;
	const struct state *shared = table_at(state, 0);
	struct timeline *timeline;
	__u64 started_ns;
	bool backdate;

	if (!job || !ring || !shared)
		return 0;
	timeline = timeline_at(job->owner.ring_slot);
	/* It has no ticket. With this one, leave_ring() takes no other job for the one after it. */
	job->ticket = READ_ONCE(timeline->head) + (1 << 15);
	done_ns = max(done_ns, shared->attached_ns);
	started_ns = max(run_ns ? min(run_ns, done_ns) : done_ns, shared->attached_ns);
	job->run_ns = started_ns;
	job->queued_ns = min(job->queued_ns, started_ns);
	if (ring->flags & RING_PER_QUEUE)
		job->queue_timeline = NO_SLOT;
	else if (executed || timeline_is_empty(timeline))
		started_ns = take_ring_time(job->owner.ring_slot, started_ns, done_ns);
	else
		started_ns = done_ns;

	backdate = job->run_ns < done_ns && job->queued_ns == job->run_ns &&
		   busy_since_attach(ring, shared->attached_ns, started_ns);
	if (ring->flags & RING_PER_QUEUE)
		per_queue_ring_change(job, ring, 1, started_ns);
	else
		start_running(job, ring, timeline, started_ns);
	account_end(job, started_ns, done_ns, cause);
	return backdate ? backdate_unions(job->owner.ring_slot, done_ns) : 0;
}

/* Frees a job that is over but is on no timeline: it is still queued, or was counted early. */
__noinline int sweep_job(__u32 slot, __u64 now_ns)
{
	const struct state *shared = table_at(state, 0);
	struct job *entry = job_at(slot), job;
	struct job_status status = {};
	const struct ring_counts *ring;

	if (!shared || !entry || !job_copy(&job, entry) || job.run_ns > RUN_ENDED ||
	    now_ns < job.queued_ns + SWEEP_AGE_NS)
		return 0;
	job_probe(&job, &status);
	order_memory();
	ring = table_at(rings, job.owner.ring_slot);
	/* A job that is over gets no further event, so `run_ns` cannot change after this check. */
	if (!ring || status.state < JOB_OVER || READ_ONCE(entry->run_ns) != job.run_ns)
		return 0;
	job.owner.skipped = READ_ONCE(entry->owner.skipped);
	if (!atomic_replace(&entry->key, job.key, KEY_FREE))
		return 0;

	if (job.run_ns == RUN_ENDED)
		return job.owner.skipped ? 0 : count_loss(ring->device_slot);
	if (status.state == JOB_OVER) {
		/* Both its run and its done were missed. */
		count_loss(ring->device_slot);
		count_loss(ring->device_slot);
		return end_without_run(&job, status.done_ns ? status.run_ns : 0,
				       status.done_ns ? status.done_ns : job.queued_ns,
				       status.cause, true);
	}
	/* Without the hook, a job that has left the queue is taken to have been killed. */
	if (status.state == JOB_GONE && (shared->flags & STATE_KILL_HOOK))
		count_loss(ring->device_slot);
	return account_drop(&job);
}

/*
 * Brings a busy device's totals up to its ring's last done, so that they move while it is busy.
 * Returns whether the ring has running jobs on the timelines of queues.
 */
__noinline int sweep_ring(__u32 ring_slot, __u64 now_ns)
{
	const struct ring_counts *ring = table_at(rings, ring_slot);
	struct device_counts *device = ring ? table_at(devices, ring->device_slot) : NULL;
	__u64 until_ns;

	if (!ring || !device)
		return 0;
	until_ns = max(ring->last_done_ns, elapsed(STAMP_AGE_NS, now_ns));
	device_change(device, 0, until_ns);
	return ring->flags & RING_PER_QUEUE;
}

struct sweep {
	__u64 now_ns;
	__u32 next;
	__u32 end;
	__u32 state_flags;
	__u32 queues_are_busy;
	__u32 may_have_dead_jobs;
};

/* Finishes with a timeline that has nothing more to recover. Returns whether another follows. */
__noinline int sweep_advance(struct sweep *sweep)
{
	const struct ring_counts *ring;

	if (!sweep)
		return false;
	ring = table_at(rings, sweep->next);
	if (ring && ring->running)
		sweep->queues_are_busy |= sweep_ring(sweep->next, sweep->now_ns);
	if (ring && ring->queued && (!ring->running || !(sweep->state_flags & STATE_KILL_HOOK)))
		sweep->may_have_dead_jobs = true;
	return ++sweep->next < sweep->end;
}

/* Stays on one timeline for as long as it ends jobs there. */
static long sweep_timeline_step(__u32 index, struct sweep *sweep)
{
	return loop_while((timeline_has_jobs(sweep->next) && recover_oldest(sweep->next, 0, 0)) ||
			  sweep_advance(sweep));
}

static long sweep_job_step(__u32 index, const struct sweep *sweep)
{
	__u32 slot = (sweep->next + index) % JOB_SLOTS;
	const struct job *job = job_at(slot);

	if (job && job->key)
		sweep_job(slot, sweep->now_ns);
	return LOOP_ON;
}

/* Recovers every timeline. Then examines some of the other jobs, or @for_reader all if need be. */
static __always_inline void sweep(__u64 now_ns, bool for_reader)
{
	const struct state *shared = table_at(state, 0);
	struct sweep sweep = { .now_ns = now_ns };
	__u32 count;

	if (!shared)
		return;
	sweep.state_flags = shared->flags;
	sweep.end = min(shared->rings_used, MAX_RINGS);
	bpf_loop(MAX_RINGS + JOB_SLOTS, sweep_timeline_step, &sweep, 0);
	if (sweep.queues_are_busy) {
		sweep.next = MAX_RINGS;
		sweep.end = TIMELINE_SLOTS;
		bpf_loop(QUEUE_SLOTS + JOB_SLOTS, sweep_timeline_step, &sweep, 0);
	}

	if (!for_reader)
		count = sweep.state_flags & STATE_KILL_HOOK ? SWEEP_JOBS : SWEEP_JOBS_UNHOOKED;
	else if (__sync_lock_test_and_set(&lost_since_sweep, false) || sweep.may_have_dead_jobs)
		count = JOB_SLOTS;
	else
		return;
	sweep.next = sweep_next_job;
	sweep_next_job = (sweep.next + count) % JOB_SLOTS;
	bpf_loop(count, sweep_job_step, &sweep, 0);
}

/* Called for a reader, so that what it is about to see is right. */
static __always_inline void sweep_all(void)
{
	sweep(bpf_ktime_get_ns(), true);
}

static __always_inline void sweep_if_due(__u64 now_ns)
{
	if (likely(now_ns < sweep_due_ns))
		return;
	sweep_due_ns = now_ns + SWEEP_PERIOD_NS;
	sweep(now_ns, false);
}

#endif

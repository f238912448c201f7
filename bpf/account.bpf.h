/* SPDX-License-Identifier: (MIT OR GPL-2.0) */
/*
 * What queueing, running and ending a job do to the counts. Nothing here knows a driver.
 *
 * Events come on any CPU, interrupt each other, and may be stopped at any instruction. There is no
 * lock: every total changes by atomic addition, and one compare-and-swap decides who counts a job.
 * So an event that is stopped delays nothing but its own additions.
 *
 * Readers add the time of the executing job themselves. For their sake a start time moves on before
 * the total that absorbs it, so that a reading in between is too low and never too high.
 */
#ifndef BPF_ACCOUNT_H
#define BPF_ACCOUNT_H

#include "contexts.bpf.h"
#include "waits.bpf.h"
#include "watch.bpf.h"

/*
 * Counts a job as queued, unless its ring is ignored. False if the table has no room for it.
 * @by_current says that the current task is the one that queued it.
 */
static __always_inline bool account_queue(__u64 key, __u64 handle, __u64 owner, __u64 now_ns,
					  bool by_current)
{
	struct ring_counts *ring = table_at(rings, owner_of(owner).ring_slot);
	struct job *job;

	if (unlikely(!ring))
		return true;
	job = job_claim(key);
	if (unlikely(!job)) {
		owner_release(owner);
		return false;
	}
	job->handle = handle;
	job->queued_ns = now_ns;
	job->run_ns = RUN_NOT_SEEN;
	job->owner.word = owner;
	start_waiting(job, ring, owner, !atomic_fetch_add(queued_and_running(ring), ONE_QUEUED));
	if (unlikely(anyone_watches(now_ns)))
		job->owner.watched_by = watchers_of(job->owner.tenant_slots[TABLE_PROCESSES],
						    by_current ? bpf_get_current_task() : 0);
	job_publish(job, key);
	return true;
}

/* Counts a queued job as running. @timeline is its ring's own. */
static __always_inline void start_running(const struct job *job, struct ring_counts *ring,
					  struct timeline *timeline, __u64 run_ns)
{
	struct device_counts *device;

	if (running_in(atomic_fetch_add(queued_and_running(ring), ONE_RUNNING - ONE_QUEUED)))
		return;
	WRITE_ONCE(ring->started_ns, run_ns);
	show_owner(ring, timeline, job);
	device = table_at(devices, ring->device_slot);
	if (likely(device))
		device_change(device, ring_weight(ring), run_ns);
}

/*
 * Counts a job as no longer running, and returns whether it was the ring's last. Younger jobs may
 * have ended while this event was stopped, so the ring is idle from the time in its head.
 */
static __always_inline bool stop_running(struct ring_counts *ring, const struct timeline *timeline,
					 __u64 done_ns)
{
	struct device_counts *device;

	if (running_in(atomic_fetch_add(queued_and_running(ring), -ONE_RUNNING)) != 1)
		return false;
	device = table_at(devices, ring->device_slot);
	if (likely(device))
		device_change(device, -ring_weight(ring),
			      done_ns - since_stamp_ns(READ_ONCE(timeline->head), done_ns));
	return true;
}

/*
 * A per-queue ring is busy while any of its jobs runs. @count is 1 if @job has begun to, and -1 if
 * it has ended. Returns whether the oldest job of its queue is a skipped one.
 */
static __always_inline bool per_queue_ring_change(const struct job *job, struct ring_counts *ring,
						  int count, __u64 at_ns)
{
	struct timeline *timeline = timeline_at(job->owner.ring_slot);
	bool oldest_is_skipped;
	__u64 passed;

	if (count > 0)
		start_running(job, ring, timeline, at_ns);
	passed = union_change(&timeline->head, count, at_ns);
	oldest_is_skipped = show_executing(job->owner.ring_slot, job->queue_timeline, at_ns);
	if (stamp_number(passed))
		atomic_add(&ring->busy_ns, passed >> STAMP_SHIFT);
	if (count < 0) {
		stop_running(ring, timeline, at_ns);
		shared_slot_release(job->queue_timeline - MAX_RINGS);
	}
	return oldest_is_skipped;
}

/* Not for a per-queue ring. Returns whether the ring's next job is a skipped one. */
static __always_inline bool leave_ring(const struct job *job, struct ring_counts *ring,
				       struct timeline *timeline, __u64 started_ns, __u64 done_ns)
{
	bool shown, settled, next_is_skipped = false;

	stop_waiting(job, ring, timeline, started_ns, done_ns);
	/* Before the count falls to 0, since the next run may then show its own job at once. */
	shown = show_only_job(ring, timeline, job->ticket, done_ns);
	if (!shown)
		show_idle(ring);
	if (stop_running(ring, timeline, done_ns))
		settled = !shown;
	else
		settled = shown && (__u16)(READ_ONCE(timeline->head) - job->ticket) == 1;
	if (unlikely(!settled))
		next_is_skipped =
			show_executing(job->owner.ring_slot, job->owner.ring_slot, done_ns);
	atomic_add(&ring->busy_ns, done_ns - started_ns);
	return next_is_skipped;
}

static __always_inline void histogram_add(__u32 *buckets, __u64 ns)
{
	__u32 *bucket = element_at(buckets, histogram_bucket(ns), HISTOGRAM_BUCKETS);

	if (likely(bucket))
		atomic_add(bucket, 1);
}

static __always_inline void charge_ring(struct ring_counts *ring, __u32 ring_slot, __u64 busy_ns,
					__u64 wait_ns)
{
	struct ring_histograms *histogram = table_at(histograms, ring_slot);

	atomic_add(&ring->jobs, 1);
	atomic_add(&ring->wait_ns, wait_ns);
	/* These only cap the percentiles, so it does not matter if two records race. */
	if (unlikely(busy_ns > ring->longest_job_ns))
		ring->longest_job_ns = busy_ns;
	if (unlikely(wait_ns > ring->longest_wait_ns))
		ring->longest_wait_ns = wait_ns;
	if (likely(histogram)) {
		histogram_add(histogram->job, busy_ns);
		histogram_add(histogram->wait, wait_ns);
	}
}

__noinline int charge_error(__u64 owner_word, __u32 cause)
{
	union job_owner owner = { .word = owner_word };
	struct ring_counts *ring = table_at(rings, owner.ring_slot);
	struct device_counts *device = ring ? table_at(devices, ring->device_slot) : NULL;

	if (!ring || !device)
		return 0;
	atomic_add(&ring->causes[cause % CAUSE_COUNT], 1);
	atomic_add(&ring->errors, 1);
	atomic_add(&device->errors, 1);
	for (int table = 0; table < TABLE_COUNT; table++) {
		struct tenant_counts *tenant = tenant_at(table, owner.tenant_slots[table]);

		if (tenant)
			atomic_add(&tenant->errors, 1);
	}
	return 0;
}

/* Adds one job to a tenant that the job holds, and releases the tenant. */
static __always_inline void charge_tenant(struct tenant_counts *tenant,
					  const struct ring_counts *ring, __u64 busy_ns,
					  __u64 wait_ns)
{
	if (unlikely(!tenant))
		return;
	atomic_add(&tenant->busy_ns, busy_ns);
	/* The mask is enough for the verifier, and is cheaper than engine_of(). */
	atomic_add(&tenant->engines_ns[ring->engine & 7], busy_ns);
	atomic_add(&tenant->wait_ns, wait_ns);
	atomic_add(&tenant->jobs, 1);
	tenant->last_done_ns = ring->last_done_ns;
	order_memory();
	tenant_release(tenant);
}

/* Whether the time of the job's tenants comes from the hardware's counters; see run_times.bpf.h. */
static __always_inline bool has_run_times(const struct job *job)
{
	const struct process_counts *process =
		table_at(processes, job->owner.tenant_slots[TABLE_PROCESSES]);

	return process && process->has_run_times;
}

/* Adds a job that has left its ring to all other totals. Its tenants get its time if @with_time. */
static __always_inline void charge_job(const struct job *job, struct ring_counts *ring,
				       __u64 started_ns, __u64 done_ns, __u32 cause, bool with_time)
{
	struct device_counts *device;
	__u64 busy_ns, wait_ns;

	if (unlikely(cause != CAUSE_NONE))
		charge_error(job->owner.word, cause);
	if (unlikely(anyone_watches(done_ns)))
		watch_job_ended(job, started_ns, done_ns, cause);

	busy_ns = done_ns - started_ns;
	wait_ns = elapsed(job->queued_ns, started_ns);
	ring->last_done_ns = done_ns;
	charge_ring(ring, job->owner.ring_slot, busy_ns, wait_ns);
	if (!with_time)
		busy_ns = 0;
	charge_tenant(tenant_at(TABLE_PROCESSES, job->owner.tenant_slots[TABLE_PROCESSES]), ring,
		      busy_ns, wait_ns);
	charge_tenant(tenant_at(TABLE_CGROUPS, job->owner.tenant_slots[TABLE_CGROUPS]), ring,
		      busy_ns, wait_ns);
	order_memory();
	device = table_at(devices, ring->device_slot);
	if (likely(device))
		atomic_add(&device->jobs, 1);
}

/*
 * Counts a running job as ended. The caller has won the sole right to do so, and frees the entry.
 * Returns whether the next job of the timeline is a skipped one.
 */
__noinline int account_end(const struct job *job, __u64 started_ns, __u64 done_ns, __u32 cause)
{
	struct ring_counts *ring = job ? table_at(rings, job->owner.ring_slot) : NULL;
	bool next_is_skipped;

	if (!job || !ring)
		return false;
	if (ring->flags & RING_PER_QUEUE)
		next_is_skipped = per_queue_ring_change(job, ring, -1, done_ns);
	else
		next_is_skipped = leave_ring(job, ring, timeline_at(job->owner.ring_slot),
					     started_ns, done_ns);
	charge_job(job, ring, started_ns, done_ns, cause, !has_run_times(job));
	return next_is_skipped;
}

/* Counts a queued job as gone. It is neither a job nor an error. */
__noinline int account_drop(const struct job *job)
{
	struct ring_counts *ring = job ? table_at(rings, job->owner.ring_slot) : NULL;

	if (!job || !ring)
		return 0;
	cancel_waiting(job);
	atomic_add(queued_and_running(ring), -ONE_QUEUED);
	for (int table = 0; table < TABLE_COUNT; table++) {
		struct tenant_counts *tenant = tenant_at(table, job->owner.tenant_slots[table]);

		if (tenant)
			tenant->last_done_ns = max(tenant->last_done_ns, job->queued_ns);
	}
	return owner_release(job->owner.word);
}

#endif

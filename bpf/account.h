/* SPDX-License-Identifier: (MIT OR GPL-2.0) */
/*
 * The arithmetic: what queueing, running and ending a job do to the counts.
 *
 * serial.h sees to it that one device's events come here one at a time, so this is plain
 * sequential code. Readers take no part in that. For their sake a start time moves before the total
 * that absorbs it, so that a torn read comes out too low and never too high.
 */
#ifndef BPF_ACCOUNT_H
#define BPF_ACCOUNT_H

#include "jobs.h"
#include "lanes.h"
#include "tenants.h"
#include "watch.h"

/* How far to look along a per-queue ring for another job of the same queue. */
#define MAX_WALK 1024

/* A job with all that its events touch. */
struct subject {
	__u64 slot;
	struct job *job;
	struct ring_counts *ring;
	struct device_counts *device;
};

static __always_inline bool subject_on_ring(struct subject *s, __u32 ring_slot)
{
	s->ring = table_at(rings, ring_slot);
	if (unlikely(!s->ring))
		return false;
	s->device = table_at(devices, s->ring->device_slot);
	return likely(s->device);
}

static __always_inline bool subject_of(struct subject *s, __u32 slot)
{
	s->slot = slot;
	s->job = job_at(slot);
	return s->job && subject_on_ring(s, s->job->ring_slot);
}

static __always_inline void span_enter(struct span *span, __u64 at_ns)
{
	at_ns = later(at_ns, span->idle_ns);
	if (!span->active || at_ns < span->started_ns)
		WRITE_ONCE(span->started_ns, at_ns);
	WRITE_ONCE(span->active, span->active + 1);
}

static __always_inline void span_leave(struct span *span, __u64 *busy_ns, __u64 at_ns)
{
	span->latest_ns = later(span->latest_ns, at_ns);
	WRITE_ONCE(span->active, span->active - 1);
	if (span->active)
		return;
	span->idle_ns = span->latest_ns;
	WRITE_ONCE(*busy_ns, *busy_ns + elapsed(span->started_ns, span->latest_ns));
}

/* The bound is for the verifier. */
static __always_inline __u64 engine_of(const struct ring_counts *ring)
{
	__u64 engine = ring->engine;

	opaque(engine);
	return engine < ENGINE_COUNT ? engine : ENGINE_OTHER;
}

static __always_inline bool uses_shaders(const struct ring_counts *ring)
{
	return ring->engine <= ENGINE_COMPUTE;
}

enum direction {
	TO_NEWER,
	TO_OLDER,
	TO_OLDEST
};

struct walk {
	__u32 context;
	__u32 direction;
	__u32 slot;
	__u32 found;
};

static long walk_step(__u32 index, struct walk *walk)
{
	const struct job *job = job_at(walk->slot);

	if (!job)
		return LOOP_STOP;
	if (index && job->key >> 32 == walk->context) {
		walk->found = walk->slot;
		if (walk->direction != TO_OLDEST)
			return LOOP_STOP;
	}
	walk->slot = walk->direction == TO_NEWER ? job->newer : job->older;
	return LOOP_ON;
}

/* On a per-queue ring, another running job of the same queue, or NO_JOB. */
GLOBAL int walk_queue(__u32 slot, __u32 direction)
{
	struct walk walk = { .direction = direction, .slot = slot, .found = NO_JOB };
	const struct job *job = job_at(slot);

	if (!job)
		return NO_JOB;
	walk.context = job->key >> 32;
	bpf_loop(MAX_WALK, walk_step, &walk, 0);
	return walk.found;
}

/* The running job that must end before this one starts. Queues that share a ring run abreast. */
static __always_inline __u32 job_before(const struct subject *s)
{
	if (s->job->older && (s->ring->flags & RING_PER_QUEUE))
		return walk_queue(s->slot, TO_OLDER);
	return s->job->older;
}

static __always_inline __u32 job_after(const struct subject *s)
{
	if (s->job->newer && (s->ring->flags & RING_PER_QUEUE))
		return walk_queue(s->slot, TO_NEWER);
	return s->job->newer;
}

static __always_inline void set_owner(struct ring_counts *ring, const struct job *job)
{
	const struct process_counts *process =
		table_at(processes, job->tenant_slots[TABLE_PROCESSES]);

	ring->owner_pid = process ? process->pid : 0;
}

/* Reads the clock of the job's tenant, which runs while others have the ring. */
static __always_inline void start_waiting(const struct subject *s, enum tenant_table table,
					  const struct job *executing)
{
	struct job *job = s->job;
	__u16 tenant_slot = job->tenant_slots[table];
	const struct lane *lane;
	__u64 others_ns;

	if (likely(tenant_slot == s->ring->residents[table])) {
		job->lane_slots[table] = RESIDENT;
		others_ns = s->ring->foreign_ns[table];
	} else {
		job->lane_slots[table] =
			lane_search_or_take(lane_pair(table, tenant_slot, job->ring_slot));
		lane = lane_at(job->lane_slots[table]);
		if (!lane) {
			count_loss(s->ring->device_slot);
			return;
		}
		others_ns = s->ring->busy_ns - lane->busy_ns;
	}
	if (unlikely(executing && executing->tenant_slots[table] != tenant_slot))
		others_ns += elapsed(executing->started_ns, job->queued_ns);
	job->others[table] = lane_clock(others_ns);
}

/* Reads that clock again, and returns how long it has run. Keeps it still for the job's own time.
 */
static __always_inline __u64 stop_waiting(const struct subject *s, enum tenant_table table,
					  __u64 busy_ns)
{
	struct job *job = s->job;
	struct lane *lane;
	__u32 clock;

	if (likely(job->lane_slots[table] == RESIDENT)) {
		clock = lane_clock(s->ring->foreign_ns[table]);
	} else {
		s->ring->foreign_ns[table] += busy_ns;
		lane = lane_at(job->lane_slots[table]);
		if (!lane)
			return 0;
		clock = lane_clock(s->ring->busy_ns - lane->busy_ns);
		lane->busy_ns += busy_ns;
		lane_release(lane);
	}
	return likely(clock == job->others[table]) ?
		       0 :
		       lane_clock_elapsed_ns(job->others[table], clock);
}

static __always_inline void account_queue(const struct subject *s)
{
	struct ring_counts *ring = s->ring;
	struct job *job = s->job;

	if (unlikely(ring->flags & RING_PER_QUEUE)) {
		/* The waiting for other queues is done in the firmware, out of sight. */
		job->lane_slots[TABLE_PROCESSES] = job->lane_slots[TABLE_CGROUPS] = NO_SLOT;
	} else {
		const struct job *executing = job_at(ring->oldest);

		if (!ring->queued && !ring->running) {
			ring->residents[TABLE_PROCESSES] = job->tenant_slots[TABLE_PROCESSES];
			ring->residents[TABLE_CGROUPS] = job->tenant_slots[TABLE_CGROUPS];
		}
		start_waiting(s, TABLE_PROCESSES, executing);
		start_waiting(s, TABLE_CGROUPS, executing);
	}
	job->state = JOB_QUEUED;
	ring->queued++;
	s->device->queued++;
}

static __always_inline void set_running(const struct subject *s, __u64 run_ns)
{
	struct ring_counts *ring = s->ring;

	s->job->state = JOB_RUNNING;
	s->job->started_ns =
		ring->flags & RING_PER_QUEUE ? run_ns : later(run_ns, ring->last_done_ns);
	ring->queued--;
	ring->running++;
	s->device->queued--;
	s->device->running++;
}

/* The job is the ring's oldest now, and the ring has been busy since it started. */
static __always_inline void set_oldest(const struct subject *s)
{
	__u64 started_ns = later(s->job->started_ns, s->ring->last_done_ns);

	s->ring->oldest = s->slot;
	WRITE_ONCE(s->ring->started_ns, started_ns);
	set_owner(s->ring, s->job);
	span_enter(&s->device->busy, started_ns);
	if (uses_shaders(s->ring))
		span_enter(&s->device->shader, started_ns);
}

static __always_inline void account_run(const struct subject *s, __u64 run_ns)
{
	struct job *newest = job_at(s->ring->newest);

	set_running(s, run_ns);
	s->job->older = s->ring->newest;
	s->job->newer = NO_JOB;
	s->ring->newest = s->slot;
	if (newest)
		newest->newer = s->slot;
	else
		set_oldest(s);
}

static __always_inline void span_backdate(struct span *span, __u64 *busy_ns, __u64 since_ns)
{
	WRITE_ONCE(*busy_ns, 0);
	WRITE_ONCE(span->started_ns, since_ns);
}

/* A job that is about to end without having been seen to run came before all that were. */
static __always_inline void account_late_run(const struct subject *s, __u64 run_ns)
{
	const struct state *shared = table_at(state, 0);
	struct device_counts *device = s->device;
	struct ring_counts *ring = s->ring;
	struct job *oldest = job_at(ring->oldest);

	if (!shared)
		return;
	set_running(s, run_ns);
	s->job->older = NO_JOB;
	s->job->newer = ring->oldest;
	if (oldest) {
		__u64 started_ns = ring->started_ns;

		oldest->older = s->slot;
		set_oldest(s);
		if (started_ns < ring->started_ns) {
			WRITE_ONCE(ring->started_ns, started_ns);
			if (!(ring->flags & RING_PER_QUEUE))
				s->job->started_ns = started_ns;
		}
		/* The ring was in its spans already, and has just entered them again. */
		device->busy.active--;
		device->shader.active -= uses_shaders(ring);
	} else {
		ring->newest = s->slot;
		set_oldest(s);
	}

	/* If this ring has been busy ever since counting began, so has the device. */
	if (ring->started_ns - shared->since_ns == ring->busy_ns) {
		span_backdate(&device->busy, &device->busy_ns, shared->since_ns);
		if (uses_shaders(ring))
			span_backdate(&device->shader, &device->shader_busy_ns, shared->since_ns);
	}
}

/* Gives back a job's lanes and tenants without charging them. */
static __always_inline void account_drop(const struct subject *s)
{
	s->ring->queued--;
	s->device->queued--;
	for (int table = 0; table < TABLE_COUNT; table++) {
		struct tenant_counts *tenant = tenant_at(table, s->job->tenant_slots[table]);
		struct lane *lane = lane_at(s->job->lane_slots[table]);

		if (lane)
			lane_release(lane);
		if (tenant) {
			tenant->last_done_ns = later(tenant->last_done_ns, s->job->queued_ns);
			tenant_release(tenant);
		}
	}
}

struct charge {
	__u64 busy_ns;
	__u64 wait_ns;
	__u64 done_ns;
	__u32 cause;
};

static __always_inline void charge_tenant(const struct subject *s, enum tenant_table table,
					  const struct charge *charge)
{
	struct tenant_counts *tenant = tenant_at(table, s->job->tenant_slots[table]);
	__u64 others_ns;

	if (unlikely(!tenant))
		return;
	others_ns = stop_waiting(s, table, charge->busy_ns);
	if (others_ns)
		tenant->wait_others_ns += earlier(others_ns, charge->wait_ns);
	tenant->busy_ns += charge->busy_ns;
	tenant->engines_ns[engine_of(s->ring)] += charge->busy_ns;
	tenant->jobs++;
	if (unlikely(charge->cause != CAUSE_NONE))
		tenant->errors++;
	tenant->wait_ns += charge->wait_ns;
	tenant->last_done_ns = charge->done_ns;
	tenant_release(tenant);
}

static __always_inline void histogram_add(__u32 *buckets, __u64 ns)
{
	__u32 *bucket = element_at(buckets, histogram_bucket(ns), HISTOGRAM_BUCKETS);

	if (bucket)
		++*bucket;
}

static __always_inline void charge_ring(const struct subject *s, const struct charge *charge)
{
	struct ring_histograms *histogram = table_at(histograms, s->job->ring_slot);
	struct ring_counts *ring = s->ring;

	ring->jobs++;
	ring->running--;
	ring->wait_ns += charge->wait_ns;
	s->device->jobs++;
	s->device->running--;
	if (unlikely(charge->cause != CAUSE_NONE)) {
		ring->causes[charge->cause % CAUSE_COUNT]++;
		ring->errors++;
		s->device->errors++;
	}
	if (charge->busy_ns > ring->longest_job_ns)
		ring->longest_job_ns = charge->busy_ns;
	if (charge->wait_ns > ring->longest_wait_ns)
		ring->longest_wait_ns = charge->wait_ns;
	if (histogram) {
		histogram_add(histogram->job, charge->busy_ns);
		histogram_add(histogram->wait, charge->wait_ns);
	}
}

static __always_inline void unlink_running(const struct subject *s, struct job *older,
					   struct job *newer)
{
	if (older)
		older->newer = s->job->newer;
	else
		s->ring->oldest = s->job->newer;
	if (newer)
		newer->older = s->job->older;
	else
		s->ring->newest = s->job->older;
}

/* A job that held the ring has been unlinked, and @oldest remains: counts the ring's time. */
static __always_inline void hand_over(const struct subject *s, __u64 done_ns, struct job *oldest)
{
	struct ring_counts *ring = s->ring;
	struct job *next = unlikely(ring->flags & RING_PER_QUEUE) ? job_at(job_after(s)) : oldest;
	__u64 started_ns = ring->started_ns;

	if (next && next->started_ns < done_ns)
		next->started_ns = done_ns;
	done_ns = later(done_ns, started_ns);
	ring->last_done_ns = done_ns;

	/* Or clang tests the slot's number again, which the verifier cannot tie to the pointer. */
	opaque(oldest);
	if (oldest) {
		WRITE_ONCE(ring->started_ns, later(done_ns, oldest->started_ns));
		if (oldest->tenant_slots[TABLE_PROCESSES] != s->job->tenant_slots[TABLE_PROCESSES])
			set_owner(ring, oldest);
	} else {
		WRITE_ONCE(ring->started_ns, 0);
		ring->owner_pid = 0;
		span_leave(&s->device->busy, &s->device->busy_ns, done_ns);
		if (uses_shaders(ring))
			span_leave(&s->device->shader, &s->device->shader_busy_ns, done_ns);
	}
	WRITE_ONCE(ring->busy_ns, ring->busy_ns + done_ns - started_ns);
}

enum standing {
	WAS_OLDEST,
	WAS_ABREAST, /* the first of its queue on a per-queue ring, but not the ring's oldest */
	WAS_SKIPPED, /* by the driver, while older jobs ran; it is charged no time */
};

/* Counts a running job as ended, and leaves its entry to the caller. */
static __always_inline void account_end(const struct subject *s, __u64 done_ns, __u32 cause,
					enum standing standing)
{
	struct job *job = s->job, *newer;
	struct charge charge = {
		.done_ns =
			standing == WAS_SKIPPED ? job->started_ns : later(done_ns, job->started_ns),
		.wait_ns = elapsed(job->queued_ns, job->started_ns),
		.cause = cause,
	};

	charge.busy_ns = charge.done_ns - job->started_ns;
	if (unlikely(anyone_watches(charge.done_ns)))
		watch_job_ended(s->slot, charge.done_ns, cause);

	WRITE_ONCE(job->state, JOB_COUNTED);
	charge_tenant(s, TABLE_PROCESSES, &charge);
	charge_tenant(s, TABLE_CGROUPS, &charge);
	charge_ring(s, &charge);

	newer = job_at(job->newer);
	unlink_running(s, standing == WAS_OLDEST ? NULL : job_at(job->older), newer);
	if (standing != WAS_SKIPPED)
		hand_over(s, charge.done_ns,
			  standing == WAS_OLDEST ? newer : job_at(s->ring->oldest));
}

#endif

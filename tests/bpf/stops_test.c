// SPDX-License-Identifier: GPL-2.0
/* What goes on while one event is stopped, for each point at which it can be; and its length. */
#include "native/stops.h"
#include "native/world.h"

#define OTHER_JOBS 200

static __u64 stop_points, stop_at;
static void (*while_stopped)(void);

static void native_stop_point(void)
{
	if (++stop_points == stop_at) {
		__auto_type stopped = native;

		while_stopped();
		stopped.now_ns = native.now_ns;
		native = stopped;
	}
}

static __u64 bpf_ktime_get_ns(void)
{
	return native.now_ns;
}

/* Fires an event, and stops it at its point number @point. False if it has fewer. */
static bool fire_stopped(void (*fire)(struct fake_job *, __u64), struct fake_job *job, __u64 at_ns,
			 __u64 point)
{
	bool reached;

	stop_at = stop_points + point;
	fire(job, at_ns);
	reached = stop_points >= stop_at;
	stop_at = 0;
	return reached;
}

static struct fake_sched *gfx;
static struct fake_task *alice, *bob;
static __u64 now_ns, other_jobs;

static void set_up(void)
{
	gfx = new_ring("gfx");
	alice = new_task(100, 10);
	bob = new_task(200, 20);
}

static void run_other_jobs(void)
{
	for (int i = 0; i < OTHER_JOBS; i++, other_jobs++, now_ns += MS)
		fire_done(submit(gfx, bob, now_ns), now_ns + MS);
}

TEST(stopped_done_holds_up_no_other_job_of_its_ring)
{
	__u64 point = 1;

	set_up();
	while_stopped = run_other_jobs;
	for (bool reached = true; reached; point++) {
		struct fake_job *job = submit(gfx, alice, now_ns);

		now_ns += MS;
		reached = fire_stopped(fire_done, job, now_ns, point);
		ASSERT_EQ(point + other_jobs, ring_at(0)->jobs);
		ASSERT_EQ(point * MS, process_of(alice)->busy_ns);
		ASSERT_EQ(other_jobs * MS, process_of(bob)->busy_ns);
		ASSERT_EQ(now_ns, device_at(0)->busy_ns);
	}
	EXPECT_GT(point, 20);
	EXPECT_EQ(0, device_at(0)->lost_events);
	EXPECT_EQ(0, leftovers());
}

static __u64 highest_reading_ns;

static void read_like_a_reader(void)
{
	const struct ring_counts *ring = ring_at(0);
	const struct device_counts *device = device_at(0);
	__u64 ring_ns = ring->busy_ns, device_ns = device->busy_ns;

	if (ring->started_ns)
		ring_ns += elapsed(ring->started_ns, native.now_ns);
	if (any_ring_is_busy(device->busy_rings))
		device_ns += elapsed(stamp_past_ns(device->busy_rings), native.now_ns);
	highest_reading_ns = max(highest_reading_ns, max(ring_ns, device_ns));
}

TEST(reading_during_a_done_is_never_too_high)
{
	bool reached = true;

	set_up();
	while_stopped = read_like_a_reader;
	for (__u64 point = 1; reached; point++) {
		struct fake_job *first = submit(gfx, alice, now_ns),
				*last = submit(gfx, bob, now_ns);

		reached = fire_stopped(fire_done, first, now_ns += MS, point);
		ASSERT_LE(highest_reading_ns, now_ns);
		reached |= fire_stopped(fire_done, last, now_ns += MS, point);
		ASSERT_LE(highest_reading_ns, now_ns);
	}
	EXPECT_GT(highest_reading_ns, 0);
}

/* The mean number of stop points in the first event of each of @count new processes and cgroups. */
static __u64 cost_of_newcomers(int count)
{
	static __u64 id = 1000;
	__u64 points = 0;

	for (int i = 0; i < count; i++, now_ns += MS) {
		struct fake_job job = { .owner = bob, .s_fence.sched = &gfx->sched };
		__u64 before = stop_points;

		bob->task.start_boottime = bob->node.id = ++id;
		job.s_fence.finished = (struct dma_fence){ .context = 1, .seqno = id };
		job.s_fence.drm_client_id = 7;
		fire_queue(&job, now_ns);
		points += stop_points - before;
		fire_run(&job, now_ns);
		fire_done(&job, now_ns + MS);
	}
	return points / count;
}

TEST(new_tenant_costs_no_more_after_many_have_come_and_gone)
{
	__u64 with_full_tables;

	set_up();
	/* With another's job on the ring, each newcomer also needs its own clocks for waits. */
	fire_queue(new_job(gfx, alice), 0);
	cost_of_newcomers(MAX_PROCESSES);
	with_full_tables = cost_of_newcomers(500);
	cost_of_newcomers(3 * MAX_PROCESSES);
	EXPECT_WITHIN_PERCENT(with_full_tables, cost_of_newcomers(500), 5);
	EXPECT_EQ(0, device_at(0)->lost_events);
}

TEST_HARNESS_MAIN

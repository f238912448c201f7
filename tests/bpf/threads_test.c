// SPDX-License-Identifier: GPL-2.0
/* The BPF programs on several threads at once, which stop at random points within their events. */
#include "native/stops.h"
#include "native/world.h"

#include <pthread.h>

#define THREADS	 6
#define RINGS	 4
#define TASKS	 8 /* those of a ring are equal modulo RINGS */
#define JOBS	 20000
#define IN_QUEUE 16 /* at most, for each ring */

#define TICK_NS	    2000 /* each reading of the clock moves it on */
#define STOP_ONE_IN 4000 /* of the stop points */
#define STOP_EVENTS 600	 /* a stopped thread lets the others get this far, if they can */
#define READ_ONE_IN 400	 /* of a thread's steps */

struct test_job {
	struct fake_job *fake;
	__u64 run_ns, done_ns;
};

/* Its jobs are queued, run and finished in order. Their done events may overlap. */
static struct test_ring {
	pthread_mutex_t queueing, running, finishing;
	struct test_job jobs[JOBS / RINGS];
	size_t queued, ran, finished;
} test_rings[RINGS];

static struct faults {
	int skip_one_in; /* jobs that the driver skips */
	int miss_one_in; /* done events that the kernel skips */
} faults;

static __u64 clock_now_ns = EPOCH, events, missed_dones;
static __thread __u64 first_reading_ns;
static __thread unsigned short *seed;

#define load(word)	(__atomic_load_n(&(word), __ATOMIC_ACQUIRE))
#define add(word, step) (__atomic_add_fetch(&(word), step, __ATOMIC_ACQ_REL))

static bool one_in(int count)
{
	return seed && count && nrand48(seed) % count == 0;
}

static void native_stop_point(void)
{
	if (!one_in(STOP_ONE_IN))
		return;
	for (__u64 until = load(events) + STOP_EVENTS, naps = 0; load(events) < until && naps < 10;
	     naps++)
		usleep(200);
}

static __u64 bpf_ktime_get_ns(void)
{
	__u64 now_ns = add(clock_now_ns, TICK_NS);

	if (!first_reading_ns)
		first_reading_ns = now_ns;
	native_stop_point();
	return now_ns;
}

/* In the terms of world.h. */
static __u64 tick(void)
{
	return add(clock_now_ns, TICK_NS) - EPOCH;
}

static bool try_queue(struct test_ring *ring)
{
	bool possible;

	if (pthread_mutex_trylock(&ring->queueing))
		return false;
	possible = ring->queued < min(JOBS / RINGS, load(ring->ran) + IN_QUEUE);
	if (possible) {
		fire_queue(ring->jobs[ring->queued].fake, 0);
		add(ring->queued, 1);
	}
	pthread_mutex_unlock(&ring->queueing);
	return possible;
}

static bool try_run(struct test_ring *ring)
{
	bool possible;

	if (pthread_mutex_trylock(&ring->running))
		return false;
	possible = ring->ran < min(load(ring->queued), load(ring->finished) + 3);
	if (possible) {
		struct test_job *job = &ring->jobs[ring->ran];

		first_reading_ns = 0;
		on_run(fence_at(job->fake, 0));
		job->run_ns = first_reading_ns ? first_reading_ns - EPOCH : tick();
		signal_fence(&job->fake->s_fence.scheduled, job->run_ns);
		if (one_in(faults.skip_one_in))
			fire_unfenced_done(job->fake, tick());
		else
			job->fake->s_fence.parent = &job->fake->hardware;
		add(ring->ran, 1);
	}
	pthread_mutex_unlock(&ring->running);
	return possible;
}

static bool try_finish(struct test_ring *ring)
{
	struct test_job *job = NULL;

	if (pthread_mutex_trylock(&ring->finishing))
		return false;
	if (ring->finished < load(ring->ran)) {
		job = &ring->jobs[ring->finished];
		job->done_ns = tick();
		signal_fence(&job->fake->hardware, job->done_ns);
		add(ring->finished, 1);
	}
	pthread_mutex_unlock(&ring->finishing);
	if (!job || !job->fake->s_fence.parent)
		return job;

	if (one_in(faults.miss_one_in))
		add(missed_dones, 1);
	else
		on_done(fence_at(job->fake, 0));
	signal_fence(&job->fake->s_fence.finished, job->done_ns);
	return true;
}

static void *be_a_cpu(void *own_seed)
{
	static bool (*const steps[])(struct test_ring *) = { try_queue, try_run, try_finish };
	int failures = 0;

	seed = own_seed;
	while (load(events) < ARRAY_SIZE(steps) * JOBS) {
		if (!steps[nrand48(seed) % ARRAY_SIZE(steps)](&test_rings[nrand48(seed) % RINGS])) {
			if (++failures % 50 == 0)
				usleep(100);
			continue;
		}
		failures = 0;
		add(events, 1);
		if (one_in(READ_ONE_IN))
			sweep_all();
	}
	return NULL;
}

static void run_cpus(void)
{
	unsigned short seeds[THREADS][3];
	pthread_t threads[THREADS];

	for (int i = 0; i < THREADS; i++) {
		seeds[i][0] = seeds[i][1] = seeds[i][2] = i;
		if (pthread_create(&threads[i], NULL, be_a_cpu, seeds[i]))
			give_up("cannot start a thread");
	}
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	/* As much of the slow sweep as covers every job. */
	for (int round = 0; round <= JOB_SLOTS / SWEEP_JOBS_UNHOOKED; round++)
		sweep_if_due(add(clock_now_ns, SWEEP_PERIOD_NS));
}

static __u64 true_busy_ns(const struct fake_task *task)
{
	__u64 busy_ns = 0;

	for (const struct test_ring *ring = test_rings; ring < test_rings + RINGS; ring++) {
		__u64 previous_ns = 0;

		for (const struct test_job *job = ring->jobs; job < ring->jobs + ring->ran; job++) {
			if (job->fake->owner == task)
				busy_ns += job->done_ns - max(job->run_ns, previous_ns);
			previous_ns = job->done_ns;
		}
	}
	return busy_ns;
}

FIXTURE(cpus)
{
	struct fake_task *tasks[TASKS];
	int task_count;
};

FIXTURE_VARIANT(cpus)
{
	bool per_queue;
	struct faults faults;
};

FIXTURE_VARIANT_ADD(cpus, rings){ .per_queue = false };
FIXTURE_VARIANT_ADD(cpus, rings_with_missed_dones){ .faults.miss_one_in = 20 };
FIXTURE_VARIANT_ADD(cpus, rings_with_skipped_jobs){ .faults.skip_one_in = 5 };
FIXTURE_VARIANT_ADD(cpus, queues){ .per_queue = true };
FIXTURE_VARIANT_ADD(cpus, queues_with_faults){ .per_queue = true, .faults = { 5, 20 } };

FIXTURE_SETUP(cpus)
{
	faults = variant->faults;
	self->task_count = variant->per_queue ? RINGS : TASKS;
	for (int i = 0; i < self->task_count; i++)
		self->tasks[i] = new_task(100 + i, 10 + i / 3);
	for (int i = 0; i < RINGS; i++) {
		struct fake_sched *sched = variant->per_queue ? new_sched("xe", "0000:03:00.0",
									  formatted("rcs%d", i)) :
								new_ring(formatted("comp_%d", i));

		for (int j = 0; j < JOBS / RINGS; j++)
			test_rings[i].jobs[j].fake =
				new_job(sched, self->tasks[(i + j / 3 * RINGS) % self->task_count]);
	}
	/* The first use of a map allocates it, which two threads must not do at once. */
	ASSERT_EQ(0, leftovers() + table_at(histograms, 0)->job[0] + table_at(watches, 0)->serial);
}

FIXTURE_TEARDOWN(cpus)
{
}

TEST_F(cpus, count_every_job_once)
{
	__u64 ring_jobs = 0, ring_busy_ns = 0;
	const struct device_counts *device;

	run_cpus();
	/* Threads that meet the card at the same time leave slots unused. */
	for (device = device_at(0); !device->name[0]; device++)
		;
	for (int i = 0; i < MAX_RINGS; i++) {
		ring_jobs += ring_at(i)->jobs;
		ring_busy_ns += ring_at(i)->busy_ns;
	}
	EXPECT_EQ(JOBS, ring_jobs);
	EXPECT_EQ(JOBS, device->jobs);
	EXPECT_EQ(missed_dones, device->lost_events);
	EXPECT_EQ(0, leftovers());
	EXPECT_EQ(total_busy_ns(TABLE_PROCESSES), total_busy_ns(TABLE_CGROUPS));
	if (!variant->per_queue)
		EXPECT_EQ(ring_busy_ns, total_busy_ns(TABLE_PROCESSES));
	/* A skipped job on an idle ring takes the time until its done event, which is not known. */
	for (int i = 0; i < self->task_count && !faults.skip_one_in; i++)
		EXPECT_EQ(true_busy_ns(self->tasks[i]), process_of(self->tasks[i])->busy_ns);
}

TEST_HARNESS_MAIN

// SPDX-License-Identifier: GPL-2.0
/* Splitting a program's wall time, and explaining single waits. Times are small whole numbers. */
#include "support/harness.h"

#include "stats/time_split.h"

#define NEVER TIME_NEVER
#define GAME  1
#define HOG   2
#define OTHER 3

/* A process has one queue on each ring. */
#define CONTEXT(pid, ring) (100 * (pid) + 2 * (ring) + 1)

struct row {
	uint32_t pid;
	uint16_t ring;
	uint64_t queued, ready, started, done;
	uint32_t dependency;
};

static struct timed_job job_of(const struct row *row, uint32_t seqno)
{
	return (struct timed_job){
		.queued_ns = row->queued,
		.ready_ns = row->ready,
		.started_ns = row->started,
		.done_ns = row->done,
		.context = CONTEXT(row->pid, row->ring),
		.seqno = seqno,
		.dependency = row->dependency,
		.ring = row->ring,
		.own = row->pid == GAME,
		.owner = { .pid = row->pid, .name = "name" },
	};
}

static void add(struct time_split *split, struct timed_job job)
{
	if (!vec_append(&split->jobs, job))
		give_up("out of memory");
}

static const struct {
	const char *name;
	struct row jobs[5];
	uint64_t parts[PART_COUNT];
	uint32_t holder, producer;
} cases[] = {
	{ "no job", { { 0 } }, { 0, 0, 0, 100 }, 0, 0 },
	{ "two rings at once count once",
	  { { GAME, 0, 10, 10, 10, 50, 0 }, { GAME, 1, 30, 30, 30, 70, 0 } },
	  { 60, 0, 0, 40 },
	  0,
	  0 },
	{ "behind another",
	  { { HOG, 0, 0, 0, 0, 60, 0 }, { GAME, 0, 20, 20, 60, 70, 0 } },
	  { 10, 40, 0, 50 },
	  HOG,
	  0 },
	{ "a busy process on another ring is not blamed",
	  { { OTHER, 1, 0, 0, 0, 100, 0 }, { GAME, 0, 20, 20, 30, 70, 0 } },
	  { 40, 0, 10, 50 },
	  0,
	  0 },
	{ "its own backlog is running time",
	  { { GAME, 0, 0, 0, 0, 50, 0 }, { GAME, 0, 0, 0, 50, 100, 0 } },
	  { 100, 0, 0, 0 },
	  0,
	  0 },
	{ "running comes before waiting",
	  { { HOG, 0, 0, 0, 0, 60, 0 }, { GAME, 0, 0, 0, 60, 70, 0 }, { GAME, 1, 0, 0, 0, 45, 0 } },
	  { 55, 15, 0, 30 },
	  HOG,
	  0 },
	{ "a busy ring does not matter until the dependency is met",
	  { { HOG, 0, 0, 0, 0, 80, 0 },
	    { OTHER, 1, 0, 0, 0, 50, 0 },
	    { GAME, 0, 0, 50, 80, 90, CONTEXT(OTHER, 1) } },
	  { 10, 30, 50, 10 },
	  HOG,
	  OTHER },
	{ "a job after a blocked one is blocked too",
	  { { HOG, 0, 0, 0, 0, 50, 0 },
	    { OTHER, 1, 0, 0, 0, 50, 0 },
	    { GAME, 0, 0, 50, 50, 60, CONTEXT(OTHER, 1) },
	    { GAME, 0, 5, 5, 60, 70, 0 } },
	  { 20, 0, 50, 30 },
	  0,
	  OTHER },
	{ "a dependency on a job's start",
	  { { OTHER, 1, 0, 0, 40, 50, 0 }, { GAME, 0, 0, 40, 40, 100, CONTEXT(OTHER, 1) - 1 } },
	  { 60, 0, 40, 0 },
	  0,
	  OTHER },
	{ "a job that is listed twice holds its ring until the later end",
	  { { HOG, 0, 0, 0, 0, 60, 0 },
	    { HOG, 0, 10, 10, 10, 30, 0 },
	    { GAME, 0, 0, 0, 60, 100, 0 } },
	  { 40, 60, 0, 0 },
	  HOG,
	  0 },
	{ "its job hangs", { { GAME, 0, 10, 10, 10, NEVER, 0 } }, { 90, 0, 0, 10 }, 0, 0 },
	{ "another's job hangs",
	  { { HOG, 0, 0, 0, 0, NEVER, 0 }, { GAME, 0, 10, 10, NEVER, NEVER, 0 } },
	  { 0, 90, 0, 10 },
	  HOG,
	  0 },
	{ "the dependency is never met",
	  { { OTHER, 1, 0, 0, 0, NEVER, 0 },
	    { GAME, 0, 10, NEVER, NEVER, NEVER, CONTEXT(OTHER, 1) } },
	  { 0, 0, 90, 10 },
	  0,
	  OTHER },
	{ "the end cuts a job", { { GAME, 0, 80, 80, 80, 300, 0 } }, { 20, 0, 0, 80 }, 0, 0 },
};

TEST(each_instant_goes_to_the_first_part_that_applies)
{
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct time_split split;

		time_split_init(&split, 0);
		for (size_t n = 0; cases[i].jobs[n].pid; n++)
			add(&split, job_of(&cases[i].jobs[n], n));
		ASSERT_EQ(0, time_split_advance(&split, 100));
		for (int part = 0; part < PART_COUNT; part++) {
			EXPECT_EQ(cases[i].parts[part], split.totals.parts_ns[part])
			TH_LOG("%s: part %d", cases[i].name, part);
		}
		EXPECT_EQ(!!cases[i].holder, split.totals.holders.count)
		TH_LOG("%s", cases[i].name);
		EXPECT_EQ(cases[i].holder, split.totals.holders.items->owner.pid)
		TH_LOG("%s", cases[i].name);
		EXPECT_EQ(cases[i].producer, split.totals.producers.items->owner.pid)
		TH_LOG("%s", cases[i].name);
		time_split_free(&split);
	}
}

TEST(a_job_from_before_the_counting_gets_the_owner_of_its_queue)
{
	struct timed_job early = job_of(&(struct row){ GAME, 0, 0, 0, 0, 60, 0 }, UINT32_MAX);
	struct time_split split;

	early.own = false;
	early.owner = (struct owner){ 0 };
	time_split_init(&split, 0);
	add(&split, job_of(&(struct row){ GAME, 0, 10, 10, 60, 100, 0 }, 0));
	add(&split, early);
	ASSERT_EQ(0, time_split_advance(&split, 100));
	EXPECT_EQ(100, split.totals.parts_ns[PART_RUNNING]);
	time_split_free(&split);
}

TEST(a_job_of_no_known_queue_does_not_get_the_owner_of_another)
{
	struct timed_job holder = job_of(&(struct row){ HOG, 0, 0, 0, 0, 60, 0 }, 0);
	struct timed_job elsewhere = job_of(&(struct row){ OTHER, 1, 0, 0, 0, 100, 0 }, 0);
	struct time_split split;

	holder.context = elsewhere.context = 0;
	holder.owner = (struct owner){ 0 };
	time_split_init(&split, 0);
	add(&split, holder);
	add(&split, elsewhere);
	add(&split, job_of(&(struct row){ GAME, 0, 0, 0, 60, 100, 0 }, 0));
	ASSERT_EQ(0, time_split_advance(&split, 100));
	EXPECT_EQ(60, split.totals.holders.items->ns);
	EXPECT_EQ(0, split.totals.holders.items->owner.pid);
	time_split_free(&split);
}

TEST(only_running_time_is_throttled_and_only_starved_time_is_sampled)
{
	const struct throttling throttlings[] = { { { 0, 40 }, 0 },
						  { { 40, 50 }, 0 },
						  { { 0, 100 }, 1 } };
	const struct thread_sample samples[] = { { 5, THREAD_IN_IO },
						 { 30, THREAD_ASLEEP },
						 { 80, THREAD_RUNNABLE },
						 { 90, THREAD_IN_IO } };
	struct time_split split;

	time_split_init(&split, 0);
	add(&split, job_of(&(struct row){ GAME, 0, 20, 20, 20, 70, 0 }, 1));
	for (size_t i = 0; i < ARRAY_SIZE(throttlings); i++)
		ASSERT_TRUE(vec_append(&split.throttlings, throttlings[i]));
	for (size_t i = 0; i < ARRAY_SIZE(samples); i++)
		ASSERT_TRUE(vec_append(&split.samples, samples[i]));
	ASSERT_EQ(0, time_split_advance(&split, 45));
	ASSERT_EQ(0, time_split_advance(&split, 85));
	ASSERT_EQ(0, time_split_advance(&split, 100));
	EXPECT_EQ(30, split.totals.throttled_ns);
	EXPECT_EQ(1, split.totals.starved_samples[THREAD_RUNNABLE]);
	EXPECT_EQ(2, split.totals.starved_samples[THREAD_IN_IO]);
	EXPECT_EQ(0, split.totals.starved_samples[THREAD_ASLEEP]);
	EXPECT_EQ(70, split.totals.longest_gaps[0].from_ns);
	EXPECT_EQ(100, split.totals.longest_gaps[0].until_ns);
	EXPECT_EQ(20, split.totals.longest_gaps[1].until_ns);
	EXPECT_EQ(0, split.totals.longest_gaps[2].until_ns);
	time_split_free(&split);
}

TEST(the_finding_is_the_largest_wait_of_a_tenth_or_else_throttling_of_a_tenth)
{
	static const struct {
		uint64_t parts[PART_COUNT], throttled;
		enum finding finding;
	} findings[] = {
		{ { 900, 100, 0, 0 }, 900, FINDING_NEIGHBOUR },
		{ { 0, 0, 0, 0 }, 0, FINDING_GPU_BOUND },
		{ { 901, 99, 0, 0 }, 0, FINDING_GPU_BOUND },
		{ { 730, 90, 90, 90 }, 72, FINDING_GPU_BOUND },
		{ { 730, 90, 90, 90 }, 73, FINDING_THROTTLED },
		{ { 0, 300, 400, 300 }, 0, FINDING_BLOCKED },
		{ { 500, 150, 150, 200 }, 0, FINDING_STARVED },
	};

	for (size_t i = 0; i < ARRAY_SIZE(findings); i++) {
		EXPECT_EQ(findings[i].finding,
			  split_finding(findings[i].parts, findings[i].throttled))
		TH_LOG("case %zu", i);
	}
}

TEST(memory_is_level_over_a_million_jobs_of_many_processes)
{
	const uint64_t rounds = 500000;
	struct time_split split;
	uint64_t blamed = 0;

	time_split_init(&split, 0);
	for (uint64_t i = 0; i < rounds; i++) {
		uint64_t now = 10 * i;

		add(&split,
		    job_of(&(struct row){ i % 2 ? HOG : 10 + i, 0, now, now, now, now + 6, 0 }, i));
		add(&split,
		    job_of(&(struct row){ GAME, 0, now + 1, now + 1, now + 6, now + 9, 0 }, i));
		if (i % 1000 == 999)
			ASSERT_EQ(0, time_split_advance(&split, now + 10));
	}
	EXPECT_GE(4096, split.jobs.capacity);
	EXPECT_EQ(5 * rounds, split.totals.parts_ns[PART_BEHIND]);
	for (size_t i = 0; i < split.totals.holders.count; i++) {
		blamed += split.totals.holders.items[i].ns;
		if (split.totals.holders.items[i].owner.pid == HOG)
			EXPECT_EQ(5 * rounds / 2, split.totals.holders.items[i].ns);
	}
	EXPECT_EQ(5 * rounds, blamed);
	time_split_free(&split);
}

#define TICKS	 600
#define RINGS	 3
#define MAX_JOBS 400

/* A scheduler that runs tick by tick, and so knows each tick's part with no arithmetic on times. */
struct model {
	unsigned int seed;
	struct row jobs[MAX_JOBS];
	size_t count;
	uint64_t parts[PART_COUNT];
	uint64_t longest_gap, gap;
};

static unsigned int below(struct model *model, unsigned int limit)
{
	return rand_r(&model->seed) % limit;
}

/* Whether the job, and each before it in its queue, has its dependencies. */
static bool can_start(const struct model *model, const struct row *job, uint64_t now)
{
	for (const struct row *earlier = model->jobs; earlier <= job; earlier++)
		if (earlier->pid == job->pid && earlier->ring == job->ring && earlier->ready > now)
			return false;
	return job->started > now;
}

/* Returns the pid that has the ring during this tick, or 0. */
static uint32_t run_ring(struct model *model, unsigned int ring, uint64_t now)
{
	uint32_t pid = 1 + below(model, 3);

	for (struct row *job = model->jobs; job < model->jobs + model->count; job++)
		if (job->ring == ring && job->started <= now && now < job->done)
			return job->pid;
	for (struct row *job = model->jobs; job < model->jobs + model->count; job++) {
		if (job->ring == ring && job->pid == pid && can_start(model, job, now)) {
			job->started = now;
			job->done = now + 1 + below(model, 20);
			return pid;
		}
	}
	return 0;
}

static void run_tick(struct model *model, uint64_t now)
{
	enum part part = PART_STARVED;
	uint32_t holders[RINGS];

	if (!below(model, 7) && model->count < MAX_JOBS) {
		struct row *job = &model->jobs[model->count++];

		*job = (struct row){ .queued = now, .ready = now, .started = NEVER, .done = NEVER };
		job->pid = 1 + below(model, 3);
		job->ring = below(model, RINGS);
		if (!below(model, 4))
			job->ready += below(model, 40);
	}
	for (unsigned int ring = 0; ring < RINGS; ring++)
		holders[ring] = run_ring(model, ring, now);
	for (const struct row *job = model->jobs; job < model->jobs + model->count; job++)
		if (job->pid == GAME && now < job->done)
			part = min_u64(part, job->started <= now ? PART_RUNNING :
					     holders[job->ring] && can_start(model, job, now) ?
								   PART_BEHIND :
								   PART_BLOCKED);
	model->parts[part]++;
	model->gap = part == PART_STARVED ? model->gap + 1 : 0;
	model->longest_gap = max_u64(model->longest_gap, model->gap);
}

/* Lists the jobs that are outstanding at @listed, and then those that end in (@from, @until]. */
static void observe(struct time_split *split, const struct model *model, uint64_t listed,
		    uint64_t from, uint64_t until)
{
	for (size_t i = 0; i < model->count; i++) {
		struct row job = model->jobs[i];

		if (job.done > from && job.done <= until)
			add(split, job_of(&job, i));
		if (job.queued > listed || job.done <= listed)
			continue;
		job.ready = job.ready > listed ? NEVER : job.ready;
		job.started = job.started > listed ? NEVER : job.started;
		job.done = NEVER;
		add(split, job_of(&job, i));
	}
}

TEST(random_schedules_split_as_a_tick_by_tick_count_does_wherever_they_are_cut)
{
	for (unsigned int seed = 1; seed <= 100; seed++) {
		struct model model = { .seed = seed };
		struct time_split split;
		uint64_t polled = 0, blamed = 0;

		for (uint64_t now = 0; now < TICKS; now++)
			run_tick(&model, now);
		time_split_init(&split, 0);
		while (split.counted_ns < TICKS) {
			uint64_t until = min_u64(polled + 1 + below(&model, 150), TICKS);
			uint64_t listed = until + below(&model, 5), previous = polled;

			polled = max_u64(polled, listed + below(&model, 5));
			observe(&split, &model, listed, previous, polled);
			ASSERT_EQ(0, time_split_advance(&split, until));
		}
		for (int part = 0; part < PART_COUNT; part++) {
			EXPECT_EQ(model.parts[part], split.totals.parts_ns[part])
			TH_LOG("seed %u, part %d", seed, part);
		}
		for (size_t i = 0; i < split.totals.holders.count; i++)
			blamed += split.totals.holders.items[i].ns;
		EXPECT_EQ(model.parts[PART_BEHIND], blamed);
		EXPECT_EQ(model.longest_gap,
			  split.totals.longest_gaps->until_ns - split.totals.longest_gaps->from_ns);
		time_split_free(&split);
	}
}

TEST(a_wait_names_its_cause_and_who_had_the_ring_for_longest)
{
	static const struct {
		struct row job; /* in milliseconds */
		enum wait_cause cause;
		uint32_t holder, producer;
	} steps[] = {
		{ { HOG, 0, 0, 0, 0, 20, 0 }, WAIT_IDLE_RING, 0, 0 },
		{ { OTHER, 0, 1, 1, 20, 50, 0 }, WAIT_OTHERS, HOG, 0 },
		{ { HOG, 0, 2, 2, 50, 70, 0 }, WAIT_OTHERS, OTHER, 0 },
		{ { GAME, 0, 3, 3, 70, 170, 0 }, WAIT_OTHERS, HOG, 0 },
		{ { GAME, 0, 60, 60, 170, 180, 0 }, WAIT_OWN_JOBS, HOG, 0 },
		{ { OTHER, 1, 100, 100, 100, 400, 0 }, WAIT_IDLE_RING, 0, 0 },
		{ { GAME, 0, 200, 400, 401, 410, CONTEXT(OTHER, 1) }, WAIT_DEPENDENCY, 0, OTHER },
		{ { GAME, 0, 410, 410, 415, 420, 0 }, WAIT_IDLE_RING, 0, 0 },
	};
	static const uint64_t longest_ms[LONGEST_KEPT] = { 201, 110, 67, 48, 19 };
	struct wait_log log = { 0 };

	ASSERT_EQ(0, wait_log_ring(&log, "card", "gfx"));
	ASSERT_EQ(1, wait_log_ring(&log, "card", "copy"));
	ASSERT_EQ(0, wait_log_ring(&log, "card", "gfx"));
	for (size_t i = 0; i < ARRAY_SIZE(steps); i++) {
		struct timed_job job = job_of(&steps[i].job, i);
		struct wait wait;

		job.queued_ns *= 1000000;
		job.ready_ns *= 1000000;
		job.started_ns *= 1000000;
		job.done_ns *= 1000000;
		wait = wait_log_explain(&log, &job, NEVER);
		EXPECT_EQ(steps[i].cause, wait.cause) TH_LOG("step %zu", i);
		EXPECT_EQ(steps[i].holder, wait.holder.pid) TH_LOG("step %zu", i);
		EXPECT_EQ(steps[i].producer, wait.producer.pid) TH_LOG("step %zu", i);
		wait_log_rank(&log, &wait);
		wait_log_add(&log, &job);
	}
	for (size_t i = 0; i < LONGEST_KEPT; i++)
		EXPECT_EQ(longest_ms[i] * 1000000, log.longest[i].wait_ns);
	wait_log_free(&log);
}

TEST_HARNESS_MAIN

// SPDX-License-Identifier: GPL-2.0
/* The BPF programs against traces of real cards, and against a model on random workloads. */
#include "native/world.h"

#include "base/number.h"
#include "base/vec.h"

#define RINGS	3
#define TASKS	5
#define JOBS	600
#define SEEDS	20
#define STEP_NS 1024 /* so that the clocks of waits lose nothing */

struct planned {
	struct fake_job *job;
	int ring, task;
	__u64 queued_ns, run_ns, started_ns, done_ns;
};

struct step {
	__u64 at_ns;
	size_t order;
	struct fake_job *job;
	void (*fire)(struct fake_job *job, __u64 at_ns);
};

typedef VEC(struct step) script;

static void plan(script *steps, struct fake_job *job, __u64 queued_ns, __u64 run_ns, __u64 done_ns)
{
	const struct step three[] = {
		{ queued_ns, steps->count, job, fire_queue },
		{ run_ns, steps->count + 1, job, fire_run },
		{ done_ns, steps->count + 2, job, fire_done },
	};

	for (size_t i = 0; i < ARRAY_SIZE(three); i++)
		if (!vec_append(steps, three[i]))
			give_up("out of memory");
}

static int in_time_order(const void *left, const void *right)
{
	const struct step *a = left, *b = right;

	if (a->at_ns != b->at_ns)
		return a->at_ns < b->at_ns ? -1 : 1;
	return a->order < b->order ? -1 : 1;
}

static void play(script *steps)
{
	if (steps->count)
		qsort(steps->items, steps->count, sizeof(*steps->items), in_time_order);
	vec_for_each(step, steps)
		step->fire(step->job, step->at_ns);
	vec_free(steps);
}

static __u64 overlap(__u64 from_ns, __u64 to_ns, const struct planned *job)
{
	return elapsed(max(from_ns, job->started_ns), min(to_ns, job->done_ns));
}

/* Tasks share cgroups in pairs. */
static int tenant_of(enum tenant_table table, int task)
{
	return table == TABLE_PROCESSES ? task : task / 2;
}

static __u64 model_wait_others_ns(const struct planned *jobs_planned, enum tenant_table table,
				  int task)
{
	__u64 ns = 0;

	for (const struct planned *own = jobs_planned; own < jobs_planned + JOBS; own++)
		for (const struct planned *other = jobs_planned;
		     tenant_of(table, own->task) == tenant_of(table, task) && other < own; other++)
			if (other->ring == own->ring &&
			    tenant_of(table, other->task) != tenant_of(table, task))
				ns += overlap(own->queued_ns, own->started_ns, other);
	return ns;
}

static __u64 model_union_ns(const struct planned *jobs_planned, __u64 from_ns, __u64 to_ns)
{
	bool *busy = fake((to_ns - from_ns) / STEP_NS + 1);
	__u64 ns = 0;

	for (const struct planned *job = jobs_planned; job < jobs_planned + JOBS; job++) {
		for (__u64 step = (job->started_ns - from_ns) / STEP_NS;
		     step < (job->done_ns - from_ns) / STEP_NS; step++) {
			ns += busy[step] ? 0 : STEP_NS;
			busy[step] = true;
		}
	}
	return ns;
}

/* Jobs are queued long before they run, in another order, and handed over early or late. */
static __u64 plan_at_random(struct planned *jobs_planned, unsigned short *seed, __u64 from_ns)
{
	__u64 run_ns[RINGS] = { 0 }, done_ns[RINGS] = { 0 }, end_ns = 0;

	for (struct planned *job = jobs_planned; job < jobs_planned + JOBS; job++) {
		int ring = nrand48(seed) % RINGS;

		run_ns[ring] =
			max(run_ns[ring], from_ns + 300 * STEP_NS) + nrand48(seed) % 70 * STEP_NS;
		job->ring = ring;
		job->task = nrand48(seed) % TASKS;
		job->run_ns = run_ns[ring];
		job->queued_ns =
			job->run_ns - nrand48(seed) % (nrand48(seed) % 8 ? 3 : 300) * STEP_NS;
		job->started_ns = max(job->run_ns, done_ns[ring]);
		job->done_ns = done_ns[ring] = job->started_ns + (1 + nrand48(seed) % 50) * STEP_NS;
		end_ns = max(end_ns, job->done_ns);
	}
	return end_ns;
}

TEST(random_workloads_agree_with_the_definitions)
{
	struct planned *jobs_planned = fake(JOBS * sizeof(*jobs_planned));
	__u64 now_ns = 0;

	for (int round = 0; round < SEEDS; round++) {
		unsigned short seed[3] = { round, 1, 2 };
		__u64 end_ns = plan_at_random(jobs_planned, seed, now_ns), busy_ns[TASKS] = { 0 },
		      wait_ns[TASKS] = { 0 };
		const char *card = formatted("card%d", round);
		struct fake_sched *scheds[RINGS];
		struct fake_task *tasks[TASKS];
		script steps = { 0 };

		for (int i = 0; i < RINGS; i++)
			scheds[i] = new_sched("amdgpu", card, formatted("comp_%d", i));
		for (int i = 0; i < TASKS; i++)
			tasks[i] =
				new_task(100 + i, 10 + round * TASKS + tenant_of(TABLE_CGROUPS, i));
		for (const struct planned *job = jobs_planned; job < jobs_planned + JOBS; job++) {
			plan(&steps, new_job(scheds[job->ring], tasks[job->task]), job->queued_ns,
			     job->run_ns, job->done_ns);
			busy_ns[job->task] += job->done_ns - job->started_ns;
			wait_ns[job->task] += job->started_ns - job->queued_ns;
		}
		play(&steps);

		ASSERT_EQ(model_union_ns(jobs_planned, now_ns, end_ns), device_at(round)->busy_ns)
		TH_LOG("seed %d", round);
		for (int i = 0; i < TASKS; i++) {
			ASSERT_EQ(busy_ns[i], process_of(tasks[i])->busy_ns);
			ASSERT_EQ(wait_ns[i], process_of(tasks[i])->wait_ns);
			ASSERT_EQ(model_wait_others_ns(jobs_planned, TABLE_PROCESSES, i),
				  process_of(tasks[i])->wait_others_ns);
			ASSERT_EQ(model_wait_others_ns(jobs_planned, TABLE_CGROUPS, i),
				  cgroup_of(tasks[i])->wait_others_ns);
		}
		ASSERT_EQ(0, device_at(round)->lost_events);
		now_ns = end_ns;
	}
	EXPECT_EQ(0, leftovers());
}

FIXTURE(trace)
{
	FILE *file;
};

FIXTURE_VARIANT(trace)
{
	const char *name;
	const char *ring;
};

FIXTURE_VARIANT_ADD(trace, gpuvis){ "gpuvis-4.11", "gfx" };
FIXTURE_VARIANT_ADD(trace, old_names){ "perfetto-old-names", "ring0" };
FIXTURE_VARIANT_ADD(trace, new_names){ "perfetto-6.17", "gfx_0.0.0" };

FIXTURE_SETUP(trace)
{
	const char *path = capture_path(formatted("scheduler/%s.jobs.tsv", variant->name));

	self->file = path ? fopen(path, "re") : NULL;
}

FIXTURE_TEARDOWN(trace)
{
	if (self->file)
		fclose(self->file);
}

enum column {
	RING,
	FENCE,
	PID,
	QUEUE_NS,
	RUN_NS,
	START_NS,
	DONE_NS,
	BUSY_NS,
	COLUMNS
};

TEST_F(trace, of_a_real_card_gives_each_submitter_its_time)
{
	struct fake_sched *ring = new_ring(variant->ring);
	struct fake_task *tasks[2] = { NULL };
	__u64 expected_ns[2] = { 0 }, count = 0;
	script steps = { 0 };
	char line[256];

	if (!self->file)
		SKIP(return, "the public captures are not at hand");
	while (fgets(line, sizeof(line), self->file)) {
		uint64_t cells[COLUMNS] = { 0 };
		char *rest = line;
		int who;

		for (enum column column = 0; column < COLUMNS && rest; column++)
			parse_u64(strsep(&rest, "\t\n"), &cells[column]);
		if (!streq(line, variant->ring))
			continue;
		who = tasks[0] && tasks[0]->task.tgid != (int)cells[PID];
		if (!tasks[who])
			tasks[who] = new_task(cells[PID], 10);
		plan(&steps, new_job(ring, tasks[who]),
		     cells[QUEUE_NS] ? cells[QUEUE_NS] : cells[RUN_NS], cells[RUN_NS],
		     cells[DONE_NS]);
		expected_ns[who] += cells[BUSY_NS];
		count++;
	}
	play(&steps);
	EXPECT_GT(count, 0);
	EXPECT_EQ(count, ring_at(0)->jobs);
	EXPECT_EQ(expected_ns[0] + expected_ns[1], ring_at(0)->busy_ns);
	for (int who = 0; who < 2 && tasks[who]; who++)
		EXPECT_EQ(expected_ns[who], process_of(tasks[who])->busy_ns);
}

TEST_HARNESS_MAIN

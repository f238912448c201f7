// SPDX-License-Identifier: GPL-2.0
/* The arithmetic of the BPF programs, and what they do about events that go missing. */
#include "native/world.h"

FIXTURE(card)
{
	struct fake_sched *gfx;
	struct fake_task *alice;
	struct fake_task *bob;
};

FIXTURE_SETUP(card)
{
	self->gfx = new_ring("gfx_0.0.0");
	self->alice = new_task(100, 10);
	self->bob = new_task(200, 20);
}

FIXTURE_TEARDOWN(card)
{
	EXPECT_EQ(0, leftovers());
	EXPECT_EQ(total_busy_ns(TABLE_PROCESSES), total_busy_ns(TABLE_CGROUPS));
}

TEST_F(card, job_starts_when_the_one_before_it_is_done)
{
	struct fake_job *first = submit(self->gfx, self->alice, 0),
			*second = submit(self->gfx, self->bob, 0);

	EXPECT_EQ(100, ring_at(0)->owner_pid);
	fire_done(first, 10 * MS);
	EXPECT_EQ(200, ring_at(0)->owner_pid);
	EXPECT_EQ(EPOCH + 10 * MS, ring_at(0)->started_ns);
	fire_done(second, 20 * MS);
	EXPECT_EQ(20 * MS, ring_at(0)->busy_ns);
	EXPECT_EQ(10 * MS, process_of(self->bob)->busy_ns);
	EXPECT_EQ(10 * MS, process_of(self->bob)->wait_ns);
}

TEST_F(card, device_is_the_union_of_its_rings)
{
	struct fake_job *draw = submit(self->gfx, self->alice, 0);
	struct fake_job *copy = submit(new_ring("sdma0"), self->alice, 5 * MS);

	fire_done(draw, 8 * MS);
	fire_done(copy, 12 * MS);
	fire_done(submit(self->gfx, self->alice, 20 * MS), 21 * MS);
	EXPECT_EQ(13 * MS, device_at(0)->busy_ns);
	EXPECT_EQ(9 * MS, device_at(0)->shader_busy_ns);
	EXPECT_EQ(16 * MS, process_of(self->alice)->busy_ns);
	EXPECT_EQ(7 * MS, process_of(self->alice)->engines_ns[ENGINE_COPY]);
}

TEST_F(card, skipped_job_overtakes_and_is_charged_nothing)
{
	struct fake_job *slow = submit(self->gfx, self->alice, 0);

	fire_unfenced_done(submit(self->gfx, self->bob, 1 * MS), 2 * MS);
	fire_done(slow, 9 * MS);
	EXPECT_EQ(9 * MS, process_of(self->alice)->busy_ns);
	EXPECT_EQ(0, process_of(self->bob)->busy_ns);
	EXPECT_EQ(2, ring_at(0)->jobs);
	EXPECT_EQ(0, ring_at(0)->errors);
}

TEST_F(card, timestamp_before_the_run_counts_no_time)
{
	struct fake_job *empty = submit(self->gfx, self->alice, 5 * MS);

	fire_done(empty, 3 * MS);
	EXPECT_EQ(0, ring_at(0)->busy_ns);
	EXPECT_EQ(0, device_at(0)->busy_ns);
}

TEST_F(card, reset_without_fences_charges_the_hung_job)
{
	struct fake_job *hung = submit(self->gfx, self->alice, 0),
			*behind = submit(self->gfx, self->bob, 1 * MS);

	fire_unfenced_done(hung, 2000 * MS);
	fire_unfenced_done(behind, 2000 * MS);
	EXPECT_EQ(2000 * MS, process_of(self->alice)->busy_ns);
	EXPECT_EQ(1, ring_at(0)->causes[CAUSE_TIMEOUT]);
	EXPECT_EQ(0, process_of(self->bob)->errors);
}

TEST_F(card, errors_are_counted_by_cause)
{
	static const int errors[] = {
		ETIME, ETIMEDOUT, ENODATA, ECANCELED, ECANCELED, EINVAL, EIO
	};

	for (size_t i = 0; i < ARRAY_SIZE(errors); i++) {
		struct fake_job *job = submit(self->gfx, self->alice, i * MS);

		*(i % 2 ? &job->hardware.error : &job->s_fence.finished.error) = -errors[i];
		fire_done(job, (i + 1) * MS);
	}
	EXPECT_EQ(3, ring_at(0)->causes[CAUSE_TIMEOUT]);
	EXPECT_EQ(2, ring_at(0)->causes[CAUSE_CANCELED]);
	EXPECT_EQ(1, ring_at(0)->causes[CAUSE_FAULT]);
	EXPECT_EQ(1, ring_at(0)->causes[CAUSE_OTHER]);
	EXPECT_EQ(7, process_of(self->alice)->errors);
}

TEST_F(card, job_from_before_counting_is_unknown_and_no_loss)
{
	struct fake_job *old = new_job(self->gfx, self->alice), *next;

	signal_fence(&old->s_fence.scheduled, -50 * MS);
	fire_done(submit(new_ring("sdma0"), self->bob, 1 * MS), 2 * MS);
	next = submit(self->gfx, self->alice, 3 * MS);
	fire_done(old, 10 * MS);
	fire_done(next, 14 * MS);
	EXPECT_EQ(10 * MS, fixed_process(TENANT_UNKNOWN)->busy_ns);
	EXPECT_EQ(4 * MS, process_of(self->alice)->busy_ns);
	EXPECT_EQ(14 * MS, ring_at(1)->busy_ns);
	EXPECT_EQ(14 * MS, device_at(0)->busy_ns);
	EXPECT_EQ(0, device_at(0)->lost_events);
}

/* A job of 3 ms in @owner's context, whose queue event the kernel skips. */
static void run_unqueued(struct fake_sched *ring, struct fake_task *owner, __u64 at_ns)
{
	struct fake_job *missed = new_job(ring, owner);

	fire_run(missed, at_ns);
	fire_done(missed, at_ns + 3 * MS);
}

/* A job of 1 ms that @task submits to the context of @opener. */
static void run_in_context_of(struct fake_sched *ring, struct fake_task *opener,
			      struct fake_task *task, __u64 at_ns)
{
	struct fake_job *job = new_job(ring, opener);

	job->owner = task;
	fire_queue(job, at_ns);
	fire_run(job, at_ns);
	fire_done(job, at_ns + 1 * MS);
}

TEST_F(card, missed_queue_is_a_loss_but_keeps_its_time_and_owner)
{
	struct fake_task *thread = new_task(100, 10);

	thread->task.group_leader = &self->alice->task;
	strcpy(self->alice->task.comm, "alice");
	fire_done(submit(self->gfx, self->alice, 0), 1 * MS);
	run_in_context_of(self->gfx, self->alice, thread, 1 * MS);
	fire_done(submit(self->gfx, self->bob, 2 * MS), 3 * MS);
	run_unqueued(self->gfx, self->alice, 3 * MS);
	EXPECT_EQ(5 * MS, process_of(self->alice)->busy_ns);
	EXPECT_EQ(5 * MS, cgroup_of(self->alice)->busy_ns);
	EXPECT_STREQ("alice", process_of(self->alice)->name);
	EXPECT_EQ(1, device_at(0)->lost_events);
}

TEST_F(card, missed_queue_in_a_context_of_two_processes_is_unknown)
{
	fire_done(submit(self->gfx, self->alice, 0), 1 * MS);
	run_in_context_of(self->gfx, self->alice, self->bob, 1 * MS);
	run_unqueued(self->gfx, self->alice, 2 * MS);
	EXPECT_EQ(1 * MS, process_of(self->bob)->busy_ns);
	EXPECT_EQ(3 * MS, fixed_process(TENANT_UNKNOWN)->busy_ns);
	EXPECT_EQ(1, device_at(0)->lost_events);
}

TEST_F(card, missed_queue_is_watched_as_its_owner_is_and_not_as_the_current_task)
{
	const struct job_event *event = (const void *)native_record;
	struct watches *all = table_at(watches, 0);

	fire_done(submit(self->gfx, self->alice, 0), 1 * MS);
	all->until_ns = all->slots[0].expires_ns = EPOCH + 1000 * MS;
	all->slots[0].root_pid = 100;
	all->slots[1].root_pid = 200;
	all->serial++;
	native.task = &self->bob->task;
	run_unqueued(self->gfx, self->alice, 1 * MS);
	EXPECT_EQ(0, event->watched_by);
	fire_done(submit(self->gfx, self->alice, 4 * MS), 5 * MS);
	native.task = &self->bob->task;
	run_unqueued(self->gfx, self->alice, 5 * MS);
	EXPECT_EQ(100, event->pid);
	EXPECT_EQ(1 << 0, event->watched_by);
}

TEST_F(card, missed_queues_of_the_first_jobs_of_a_context_are_each_a_loss)
{
	struct fake_job *job[4];

	for (int i = 0; i < 4; i++) {
		job[i] = new_job(self->gfx, self->alice);
		job[i]->s_fence.finished.seqno = 1 + i;
	}
	fire_queue(job[3], 200000 * MS);
	for (int i = 0; i < 4; i++) {
		fire_run(job[i], (200000 + i) * MS);
		fire_done(job[i], (200001 + i) * MS);
	}
	EXPECT_EQ(3, device_at(0)->lost_events);
	EXPECT_EQ(4 * MS, process_of(self->alice)->busy_ns);
}

TEST_F(card, missed_queue_is_a_loss_after_three_billion_jobs)
{
	struct fake_job *missed;

	fire_done(submit(self->gfx, self->alice, 0), 1 * MS);
	missed = new_job(self->gfx, self->alice);
	missed->s_fence.finished.seqno = 3000000000;
	fire_run(missed, 2 * MS);
	fire_done(missed, 3 * MS);
	EXPECT_EQ(1, device_at(0)->lost_events);
}

TEST_F(card, missed_run_is_recalled_from_the_fence)
{
	struct fake_job *job = new_job(self->gfx, self->alice);

	fire_queue(job, 1 * MS);
	signal_fence(&job->s_fence.scheduled, 2 * MS);
	fire_done(job, 6 * MS);
	EXPECT_EQ(4 * MS, process_of(self->alice)->busy_ns);
	EXPECT_EQ(4 * MS, device_at(0)->busy_ns);
	EXPECT_EQ(1, device_at(0)->lost_events);
}

TEST_F(card, idle_time_after_a_missed_done_is_not_busy)
{
	struct fake_job *missed = new_job(self->gfx, self->alice),
			*later = new_job(self->gfx, self->alice);

	fire_queue(missed, 0);
	fire_queue(later, 0);
	fire_run(missed, 0);
	signal_fence(&missed->s_fence.finished, 1 * MS);
	fire_run(later, 201 * MS);
	fire_done(later, 202 * MS);
	EXPECT_EQ(2 * MS, ring_at(0)->busy_ns);
	EXPECT_EQ(2 * MS, device_at(0)->busy_ns);
	EXPECT_EQ(2 * MS, process_of(self->alice)->busy_ns);
	EXPECT_EQ(1, device_at(0)->lost_events);
}

TEST_F(card, missed_done_is_healed_by_the_next_done)
{
	struct fake_job *missed = submit(self->gfx, self->alice, 0),
			*next = submit(self->gfx, self->bob, 1 * MS);

	signal_fence(&missed->s_fence.finished, 3 * MS);
	fire_done(next, 5 * MS);
	EXPECT_EQ(3 * MS, process_of(self->alice)->busy_ns);
	EXPECT_EQ(2 * MS, process_of(self->bob)->busy_ns);
	EXPECT_EQ(1, device_at(0)->lost_events);
}

TEST_F(card, missed_last_done_is_healed_by_the_next_run)
{
	struct fake_job *missed = submit(self->gfx, self->alice, 0);

	memset(missed, 0x6b, sizeof(*missed)); /* freed and poisoned */
	fire_done(submit(self->gfx, self->bob, 5000 * MS), 5002 * MS);
	EXPECT_EQ(2 * MS, ring_at(0)->busy_ns);
	EXPECT_EQ(2 * MS, device_at(0)->busy_ns);
	EXPECT_EQ(1, device_at(0)->lost_events);
}

TEST_F(card, missed_last_done_is_healed_by_a_reader)
{
	struct fake_job *missed = submit(self->gfx, self->alice, 0);

	reader_looks(1000 * MS);
	EXPECT_EQ(1, ring_at(0)->running); /* for all that anyone can tell, it is stuck */
	signal_fence(&missed->s_fence.finished, 1500 * MS);
	reader_looks(9000 * MS);
	EXPECT_EQ(1500 * MS, ring_at(0)->busy_ns);
}

TEST_F(card, dones_in_reverse_order_count_each_job_once)
{
	struct fake_job *first = submit(self->gfx, self->alice, 0),
			*second = submit(self->gfx, self->alice, 0);

	fire_done(second, 4 * MS);
	fire_done(first, 4 * MS);
	EXPECT_EQ(2, ring_at(0)->jobs);
	EXPECT_EQ(4 * MS, ring_at(0)->busy_ns);
	EXPECT_EQ(0, device_at(0)->lost_events);
}

TEST_F(card, killed_backlog_goes_with_the_hook_or_with_a_sweep)
{
	struct fake_job *hooked = new_job(self->gfx, self->alice),
			*swept = new_job(self->gfx, self->alice);

	fire_queue(hooked, 0);
	fire_queue(swept, 0);
	job_killed(key_of(fence_at(hooked, 1 * MS)));
	reader_looks(100 * MS);
	EXPECT_EQ(1, ring_at(0)->queued);
	swept->s_fence.finished.error = -ESRCH;
	signal_fence(&swept->s_fence.finished, 150 * MS);
	reader_looks(200 * MS);
	EXPECT_EQ(0, ring_at(0)->jobs);
	EXPECT_EQ(0, device_at(0)->lost_events);
}

TEST_F(card, leftovers_go_with_no_reader_as_other_jobs_come)
{
	struct fake_job *missed = submit(new_ring("sdma0"), self->bob, 0);
	__u64 rounds = JOB_SLOTS / SWEEP_JOBS_UNHOOKED + 1;

	for (int i = 0; i < 200; i++) {
		struct fake_job *killed = new_job(self->gfx, self->alice);

		fire_queue(killed, 0);
		killed->s_fence.finished.error = -ESRCH;
		signal_fence(&killed->s_fence.finished, 1 * MS);
	}
	signal_fence(&missed->s_fence.finished, 1 * MS);
	for (__u64 i = 1; i <= rounds; i++)
		fire_done(submit(self->gfx, self->bob, i * SWEEP_PERIOD_NS),
			  i * SWEEP_PERIOD_NS + MS);
	EXPECT_EQ(0, ring_at(1)->queued);
	EXPECT_EQ((rounds + 1) * MS, device_at(0)->busy_ns);
}

TEST_F(card, queues_of_one_engine_run_abreast)
{
	struct fake_sched *one = new_sched("xe", "0000:03:00.0", "rcs1"),
			  *two = new_sched("xe", "0000:03:00.0", "rcs2");
	struct fake_job *long_job = submit(one, self->alice, 0),
			*after = submit(one, self->alice, 0);

	fire_done(submit(two, self->bob, 2 * MS), 3 * MS);
	fire_done(long_job, 8 * MS);
	fire_done(after, 9 * MS);
	EXPECT_STREQ("rcs", ring_at(0)->name);
	EXPECT_EQ(9 * MS, ring_at(0)->busy_ns);
	EXPECT_EQ(9 * MS, process_of(self->alice)->busy_ns);
	EXPECT_EQ(1 * MS, process_of(self->bob)->busy_ns);
}

TEST_F(card, waiting_behind_oneself_is_no_wait_for_others)
{
	struct fake_job *others = submit(self->gfx, self->bob, 0);
	struct fake_job *first = submit(self->gfx, self->alice, 100 * MS),
			*second = new_job(self->gfx, self->alice);

	fire_done(others, 400 * MS);
	fire_queue(second, 410 * MS);
	fire_run(second, 410 * MS);
	fire_done(first, 500 * MS);
	fire_done(second, 600 * MS);
	EXPECT_EQ(390 * MS, process_of(self->alice)->wait_ns);
	EXPECT_NEAR(300 * MS, process_of(self->alice)->wait_others_ns, 2000);
	EXPECT_EQ(0, process_of(self->bob)->wait_others_ns);
}

TEST_F(card, event_of_a_job_has_all_four_times)
{
	const struct job_event *event = (const void *)native_record;
	struct watches *all = table_at(watches, 0);
	struct fake_job *ahead = submit(self->gfx, self->bob, 0),
			*job = new_job(self->gfx, self->alice);

	all->until_ns = all->slots[0].expires_ns = EPOCH + 1000 * MS;
	fire_queue(job, 1 * MS);
	fire_run(job, 2 * MS);
	fire_done(ahead, 3 * MS);
	fire_done(job, 4 * MS);
	EXPECT_EQ(EVENT_JOB, event->header.type);
	EXPECT_EQ(sizeof(*event), event->header.size);
	EXPECT_EQ(EPOCH + 1 * MS, event->queued_ns);
	EXPECT_EQ(EPOCH + 2 * MS, event->run_ns);
	EXPECT_EQ(EPOCH + 3 * MS, event->started_ns);
	EXPECT_EQ(EPOCH + 4 * MS, event->done_ns);
}

TEST_HARNESS_MAIN

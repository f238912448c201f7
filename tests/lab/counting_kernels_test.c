// SPDX-License-Identifier: GPL-2.0
/* The counts against the simulated cards' own, with the scheduler's BTF and without. */
#include "support/harness.h"

#include <bpf/bpf.h>
#include <signal.h>
#include <sys/mman.h>

#include "layout.h"
#include "support/lab.h"

#define FRAMES "--job 4ms --period 16666667ns"

FIXTURE(counting)
{
	json_object *before[2]; /* drmscope's report and the truth, when the test began */
};

FIXTURE_VARIANT(counting)
{
	const char *load;
	int flags;
};

FIXTURE_VARIANT_ADD(counting, typed){ "timeout_ms=1500", STATE_TYPED | STATE_KILL_HOOK };
FIXTURE_VARIANT_ADD(counting, untyped){ "--no-btf timeout_ms=1500", 0 };

/* Loading takes seconds here, so a variant's tests share one attachment and compare differences. */
FIXTURE_SETUP(counting)
{
	const char *marker = formatted("/tmp/counting-%d", variant->flags);

	if (access(marker, F_OK)) {
		lab_reset(variant->load);
		must("drmscope attach && touch %s", marker);
	}
	self->before[0] = lab_report("");
	self->before[1] = lab_truth(CARD0);
}

FIXTURE_TEARDOWN(counting)
{
	json_object *report = lab_report(""), *device = device_in(report, CARD0);

	EXPECT_NUMBER(0, number_at(report, "/lost_events"));
	EXPECT_NUMBER(0, number_at(device, "/queued") + number_at(device, "/running"));
	EXPECT_NUMBER(0, number_at(device, "/busy_percent"));
	EXPECT_NUMBER(sum(device, "/rings", "jobs"), sum(device, "/processes", "jobs"));
	EXPECT_NUMBER(sum(device, "/rings", "busy_ns"), sum(device, "/processes", "busy_ns"));
	EXPECT_NUMBER(sum(device, "/rings", "busy_ns"), sum(device, "/cgroups", "busy_ns"));
}

static double gained(json_object *now, json_object *before, const char *pointer)
{
	return number_at(now, pointer) - (at(before, pointer) ? number_at(before, pointer) : 0);
}

static double ring_gained(json_object *report, json_object *before, const char *ring,
			  const char *pointer)
{
	return gained(ring_in(report, CARD0, ring), ring_in(before, CARD0, ring), pointer);
}

static void expect_the_truth(struct __test_metadata *_metadata, json_object *const before[2])
{
	json_object *report = lab_report(""), *truth = lab_truth(CARD0);

	EXPECT_GT(gained(truth, before[1], "/busy_ns"), 0);
	EXPECT_WITHIN_PERCENT(
		gained(truth, before[1], "/busy_ns"),
		gained(device_in(report, CARD0), device_in(before[0], CARD0), "/busy_ns"), 0.5);
	json_object_object_foreach(at(truth, "/rings"), name, ring) {
		json_object *earlier = json_object_object_get(at(before[1], "/rings"), name);

		if (gained(ring, earlier, "/jobs") == 0)
			continue;
		EXPECT_NUMBER(gained(ring, earlier, "/jobs"),
			      ring_gained(report, before[0], name, "/jobs"));
		EXPECT_WITHIN_PERCENT(gained(ring, earlier, "/busy_ns"),
				      ring_gained(report, before[0], name, "/busy_ns"), 0.5);
	}
}

static json_object *process_in(json_object *report, const char *name)
{
	return find(device_in(report, CARD0), "/processes", "name", name);
}

TEST_F(counting, attaches_in_the_best_way_there_is)
{
	const char *dump = must("bpftool -j map dump pinned " PINS "/state");

	EXPECT_NUMBER(variant->flags, number_at(parse_json(dump), "/0/formatted/value/flags"));
}

TEST_F(counting, frames_batches_and_overlapping_rings)
{
	must("gpuload " FRAMES " --count 30 & gpuload --job 1ms --batch 200 --count 400 & "
	     "gpuload --ring compute --ring copy --ring decode --job 7ms --period 11ms --count 60; wait");
	expect_the_truth(_metadata, self->before);
	EXPECT_STREQ("decode", text_at(ring_in(lab_report(""), CARD0, "vcn_dec_0"), "/engine"));
}

TEST_F(counting, cards_with_equal_ring_names_stay_apart)
{
	json_object *other = parse_json(must(
		"gpuload --job 2ms --count 20 --quiet & gpuload --card 1 --job 3ms --count 50; wait"));
	json_object *ring = ring_in(lab_report(""), CARD1, GFX);

	expect_the_truth(_metadata, self->before);
	EXPECT_NUMBER(50, number_at(ring, "/jobs"));
	EXPECT_WITHIN_PERCENT(number_at(other, "/busy_ns"), number_at(ring, "/busy_ns"), 0.5);
}

TEST_F(counting, long_job_counts_while_it_runs)
{
	struct child stat = lab_watch("-i 100ms"),
		     load = start("exec gpuload --name long --job 1200ms");
	json_object *report;

	do
		report = parse_json(next_line(&stat));
	while (!(number_at(ring_in(report, CARD0, GFX), "/running_for_ns") > 300e6));
	EXPECT_NEAR(100, number_at(device_in(report, CARD0), "/busy_percent"), 0.5);
	EXPECT_NEAR(100, number_at(process_in(report, "long"), "/busy_percent"), 0.5);
	EXPECT_NUMBER(load.pid, number_at(ring_in(report, CARD0, GFX), "/owner_pid"));
	EXPECT_STREQ("false", text_at(process_in(report, "long"), "/exited"));
	finish(&load, 0);
	expect_the_truth(_metadata, self->before);
}

TEST_F(counting, skipped_failed_and_kernel_jobs)
{
	json_object *report;

	must("gpuload --batch 10 --count 90 --skip-every 3; gpuload --name faulty --fail --count 4; gpuload --kernel --ring copy --count 5");
	expect_the_truth(_metadata, self->before);
	report = lab_report("");
	EXPECT_NUMBER(4, ring_gained(report, self->before[0], GFX, "/errors_by_cause/fault"));
	EXPECT_NUMBER(4, number_at(process_in(report, "faulty"), "/errors"));
	EXPECT_NUMBER(5, number_at(process_in(report, "kernel"), "/jobs"));
	EXPECT_TRUE(is_null(process_in(report, "kernel"), "/pid"));
}

TEST_F(counting, hang_and_reset_in_both_styles)
{
	must("cd /sys/module/simgpu/parameters; for style in signal stop; do "
	     "echo $style >reset_style; gpuload --hang --batch 2 --count 2 || true; done");
	expect_the_truth(_metadata, self->before);
	EXPECT_NUMBER(
		2, ring_gained(lab_report(""), self->before[0], GFX, "/errors_by_cause/timeout"));
}

TEST_F(counting, killed_backlog_leaves_the_queue)
{
	struct child stat = lab_watch("-i 100ms"),
		     load = start("exec gpuload --job 10ms --batch 500 --count 500");

	while (!(number_at(ring_in(parse_json(next_line(&stat)), CARD0, GFX), "/queued") > 400))
		;
	finish(&load, SIGKILL);
	sleep_ms(300);
	expect_the_truth(_metadata, self->before);
	EXPECT_LT(ring_gained(lab_report(""), self->before[0], GFX, "/jobs"), 500);
}

/* The scheduler kills such a job by another path than one whose process has a job on the ring. */
TEST_F(counting, killed_job_behind_another_process_leaves_the_queue)
{
	struct child stat = lab_watch("-i 20ms"), victim,
		     hog = start("exec gpuload --job 1400ms --batch 2 --count 2");
	json_object *ring;

	while (!(number_at(ring_in(parse_json(next_line(&stat)), CARD0, GFX), "/running") == 2))
		;
	victim = start("exec gpuload");
	while (!(number_at(ring_in(parse_json(next_line(&stat)), CARD0, GFX), "/queued") == 1))
		;
	finish(&victim, SIGKILL);
	sleep_ms(50);
	ring = ring_in(lab_fresh_report(&stat), CARD0, GFX);
	EXPECT_TRUE(number_at(ring, "/running") >= 1);
	EXPECT_NUMBER(0, number_at(ring, "/queued"));
	finish(&hog, 0);
}

TEST_F(counting, short_processes_are_counted_under_their_leaders_names)
{
	const char *truths =
		must("gpuload --name brief --thread --processes 20 --parallel 3 --job 5ms");
	json_object *device = device_in(lab_report(""), CARD0);

	ASSERT_EQ(20, count_lines(truths));
	for (const char *line = truths; *line; line = strchr(line, '\n') + 1) {
		json_object *truth = parse_json(line),
			    *process = find(device, "/processes", "pid", text_at(truth, "/pid"));

		EXPECT_STREQ("brief", text_at(process, "/name"));
		EXPECT_STREQ("true", text_at(process, "/exited"));
		EXPECT_WITHIN_PERCENT(number_at(truth, "/busy_ns"),
				      number_at(process, "/engines_ns/graphics"), 1);
		EXPECT_NEAR(number_at(truth, "/wait_ns"), number_at(process, "/wait_ns"), 50e3);
	}
}

TEST_F(counting, wait_is_split_between_oneself_and_others)
{
	struct child stat = lab_watch("-i 20ms"),
		     hog = start("exec gpuload --name hog --job 700ms --batch 2 --count 2");
	json_object *report, *truth;

	while (!(number_at(ring_in(parse_json(next_line(&stat)), CARD0, GFX), "/running") > 0))
		;
	truth = parse_json(must("gpuload --name victim"));
	finish(&hog, 0);
	report = lab_report("");
	EXPECT_GT(number_at(truth, "/wait_ns"), 100e6);
	EXPECT_WITHIN_PERCENT(number_at(truth, "/wait_ns"),
			      number_at(process_in(report, "victim"), "/wait_others_ns"), 2);
	EXPECT_WITHIN_PERCENT(700e6, number_at(process_in(report, "hog"), "/wait_ns"), 2);
	EXPECT_NUMBER(0, number_at(process_in(report, "hog"), "/wait_others_ns"));
}

TEST_F(counting, iterators_name_what_has_run)
{
	must("gpuload --name iterated");
	EXPECT_CONTAINS(must("cat " PINS "/summary"), " iterated\n");
	EXPECT_CONTAINS(must("cat " PINS "/totals"), "\"name\":\"iterated\"");
	EXPECT_EQ(1, count_lines(must("cat " PINS "/jobs")));
}

TEST(own_copy_attached_under_load_follows_each_second)
{
	struct child stat;

	lab_reset("");
	start("exec gpuload " FRAMES " --count 0");
	start("exec gpuload --card 1 --job 3ms --batch 100 --count 0");
	stat = lab_watch("");
	for (int second = 0; second < 3; second++) {
		json_object *report = parse_json(next_line(&stat)),
			    *frames = device_in(report, CARD0);

		EXPECT_NUMBER(0, number_at(report, "/lost_events"));
		EXPECT_STREQ("scheduler", text_at(frames, "/sources/busy_percent"));
		EXPECT_NEAR(24, number_at(frames, "/busy_percent"), 0.5);
		EXPECT_NEAR(24, number_at(frames, "/blocks_percent/graphics_pipe"), 2);
		EXPECT_WITHIN_PERCENT(4e6, number_at(ring_in(report, CARD0, GFX), "/job_p50_ns"),
				      12.5);
		EXPECT_NEAR(100, number_at(device_in(report, CARD1), "/busy_percent"), 0.5);
		EXPECT_GT(number_at(find(device_in(report, CARD1), "/processes", "kind", "unknown"),
				    "/jobs"),
			  0);
	}
	EXPECT_EQ(0, finish(&stat, SIGINT).status);
	EXPECT_NE(0, access(PINS, F_OK));
}

TEST(lost_event_of_no_known_device_makes_one_interval_of_an_idle_card_a_lower_bound)
{
	json_object *report, *device;
	struct state *state;
	struct child stat;

	lab_reset("");
	must("drmscope attach");
	state = mmap(NULL, sizeof(*state), PROT_READ | PROT_WRITE, MAP_SHARED,
		     bpf_obj_get(PINS "/state"), 0);
	ASSERT_NE(MAP_FAILED, state);
	stat = lab_watch("-i 100ms -d 0 -n 100");
	state->lost_events++;
	do
		report = parse_json(next_line(&stat));
	while (number_at(report, "/lost_events") == 0);
	EXPECT_STREQ("lower_bound", text_at(device_in(report, CARD0), "/busy_accuracy"));
	device = device_in(parse_json(next_line(&stat)), CARD0);
	EXPECT_STREQ("exact", text_at(device, "/busy_accuracy"));
	EXPECT_STREQ("scheduler", text_at(device, "/sources/busy_percent"));
	EXPECT_NUMBER(0, number_at(device, "/busy_percent"));
}

TEST(scheduler_per_queue_is_an_upper_bound_for_each_engine)
{
	json_object *device, *truth;

	lab_reset("--no-btf driver=xe"); /* so that xe's own counters cannot be hooked */
	must("drmscope attach; gpuload --processes 60 --parallel 3 --job 2ms --batch 3 --count 3 --ring gfx --ring copy");
	device = device_in(lab_report(""), CARD0);
	truth = lab_truth(CARD0);
	EXPECT_EQ(2, length_at(device, "/rings"));
	EXPECT_STREQ("upper_bound", text_at(device, "/busy_accuracy"));
	EXPECT_NUMBER(180, number_at(find(device, "/rings", "name", "rcs"), "/jobs"));
	EXPECT_WITHIN_PERCENT(number_at(truth, "/rings/bcs/busy_ns"),
			      number_at(find(device, "/rings", "engine", "copy"), "/busy_ns"), 1);
	EXPECT_WITHIN_PERCENT(number_at(truth, "/busy_ns"), number_at(device, "/busy_ns"), 1);
	EXPECT_GE(sum(device, "/processes", "busy_ns"), sum(device, "/rings", "busy_ns"));
	EXPECT_TRUE(is_null(device, "/processes/0/wait_others_ns"));
	EXPECT_NUMBER(0, number_at(device, "/lost_events"));
}

TEST_HARNESS_MAIN

// SPDX-License-Identifier: GPL-2.0
/* Run times on the simulated i915 and xe, for each way in which the drivers read their counters. */
#include <signal.h>

#include "support/harness.h"
#include "support/scrape.h"
#include "support/watch.h"

#define PROCESSES 100
#define QUARTER	  "--job 5ms --period 20ms --count 0"

static void reset_and_attach(const char *arguments)
{
	lab_reset(arguments);
	must("drmscope attach --group " LAB_GROUP);
}

static double figure_of(json_object *report, const char *name, const char *pointer)
{
	return number_at(process_named(report, CARD0, name), pointer);
}

static const char *text_of(json_object *report, const char *name, const char *pointer)
{
	return text_at(process_named(report, CARD0, name), pointer);
}

static double true_busy_ns(const char *output)
{
	return number_at(parse_json(output), "/busy_ns");
}

static json_object *saved_result(void)
{
	return parse_json(must("jq -c . /tmp/result"));
}

FIXTURE(card){};

FIXTURE_VARIANT(card)
{
	const char *arguments;
	const char *long_job; /* options of gpuload for work that no event of a job would show */
	bool has_jobs;
};

FIXTURE_VARIANT_ADD(card, execlists){ "driver=i915", "--ring compute", false };
FIXTURE_VARIANT_ADD(card, guc){ "driver=i915 guc=1", "--ring compute", false };
FIXTURE_VARIANT_ADD(card, xe){ "driver=xe", "--bypass", true };

/* Loading the programs is slow, so the tests of one kind of card share the pins. */
FIXTURE_SETUP(card)
{
	lab_steady_clock();
	if (run("echo '%s' | cmp -s - /tmp/loaded", variant->arguments).status)
		reset_and_attach(formatted("%s free_delay_ms=300", variant->arguments));
	must("busybox killall -q -KILL gpuload; echo '%s' >/tmp/loaded", variant->arguments);
}

FIXTURE_TEARDOWN(card)
{
}

/*
 * Four take turns on the engine, so the scheduler's time for each would be four times too long.
 * This comes first, since it needs a card that has had no other work.
 */
TEST_F(card, each_of_100_processes_of_50_ms_has_its_time)
{
	const char *line = must("gpuload --processes %d --parallel 4 --cgroups "
				"--job 5ms --count 10 >/tmp/truth && sleep 1 && cat /tmp/truth",
				PROCESSES);
	json_object *device = device_in(lab_report(""), CARD0);
	double total_ns = number_at(lab_truth(CARD0), "/busy_ns");

	ASSERT_EQ(PROCESSES, count_lines(line));
	for (; *line; line = strchr(line, '\n') + 1) {
		json_object *truth = parse_json(line);
		json_object *process = find(device, "/processes", "pid", text_at(truth, "/pid"));
		json_object *cgroup = find(device, "/cgroups", "path", text_at(process, "/cgroup"));
		double busy_ns = number_at(truth, "/busy_ns");

		EXPECT_WITHIN_PERCENT(busy_ns, number_at(process, "/busy_ns"), 0.1);
		EXPECT_WITHIN_PERCENT(busy_ns, number_at(process, "/engines_ns/graphics"), 0.1);
		EXPECT_WITHIN_PERCENT(busy_ns, number_at(cgroup, "/engines_ns/graphics"), 0.1);
		EXPECT_STREQ("exact", text_at(process, "/busy_accuracy"));
		EXPECT_STREQ("exact", text_at(cgroup, "/busy_accuracy"));
		ASSERT_STREQ("gpuload", text_at(process, "/name"));
	}
	TH_LOG("the processes' sum is off by %g %%",
	       100 * (sum(device, "/processes", "busy_ns") / total_ns - 1));
	EXPECT_WITHIN_PERCENT(total_ns, sum(device, "/processes", "busy_ns"), 0.1);
	EXPECT_WITHIN_PERCENT(total_ns, number_at(device, "/busy_ns"), 0.1);
	EXPECT_NUMBER(0, number_at(device, "/lost_events"));
	EXPECT_WITHIN_PERCENT(
		total_ns,
		sum(parse_json(must("jq -cs 'map(select(.type == \"process\"))' " PINS "/totals")),
		    "", "busy_ns"),
		0.1);
}

TEST_F(card, work_that_goes_on_counts_up_to_each_report)
{
	struct child load =
		start("exec gpuload --name long --job 9s --count 0 %s", variant->long_job);
	struct child stat = lab_watch("-i 500ms");
	json_object *report, *next;

	AWAIT(&stat, report, figure_of(report, "long", "/busy_ns") > 1e9);
	next = parse_json(next_line(&stat));
	EXPECT_WITHIN_PERCENT(number_at(next, "/interval_ns"),
			      figure_of(next, "long", "/engines_ns/compute") -
				      figure_of(report, "long", "/engines_ns/compute"),
			      1);
	EXPECT_NEAR(100, figure_of(next, "long", "/busy_percent"), 1);
	EXPECT_NEAR(100, number_at(next, "/devices/0/busy_percent"), 1);
	EXPECT_STREQ("exact", text_of(next, "long", "/busy_accuracy"));
	EXPECT_STREQ("false", text_of(next, "long", "/bypasses_scheduler"));
	EXPECT_STREQ(variant->has_jobs ? "" : "no_such_reading",
		     text_of(next, "long", "/unavailable/jobs/reason"));
	finish(&stat, SIGTERM);

	must("drmscope run --pid %d -t 450ms --export-json /tmp/result", load.pid);
	EXPECT_WITHIN_PERCENT(450e6, number_at(saved_result(), "/runs/0/gpu_time_ns"), 3);
	finish(&load, SIGKILL);
}

TEST_F(card, run_waits_for_the_last_figure_and_leaves_out_the_neighbour)
{
	struct child neighbour = start("exec gpuload --job 3ms --count 0");
	double busy_ns =
		true_busy_ns(must("drmscope run --export-json /tmp/result -- gpuload "
				  "--ring gfx --ring copy --ring decode --job 2ms --count 5"));
	json_object *result = at(saved_result(), "/runs/0");

	finish(&neighbour, SIGTERM);
	EXPECT_WITHIN_PERCENT(busy_ns, number_at(result, "/gpu_time_ns"), 0.1);
	EXPECT_WITHIN_PERCENT(10e6, number_at(result, "/engines_ns/copy"), 1);
	EXPECT_WITHIN_PERCENT(10e6, number_at(result, "/engines_ns/video"), 1);
	EXPECT_STREQ("exact", text_at(result, "/busy_accuracy"));
	EXPECT_STREQ(variant->has_jobs ? "15" : "null", text_at(result, "/jobs"));
	EXPECT_EQ(!variant->has_jobs, is_null(result, "/job_p99_ns"));
}

TEST_F(card, a_member_of_the_group_can_gate_on_it)
{
	const char *load = formatted("gpuload --job 50ms --count 8 %s", variant->long_job);

	EXPECT_EQ(0, run(AS_USER "drmscope gate --max gpu_time=402ms -- %s", load).status);
	EXPECT_EQ(1, run(AS_USER "drmscope gate --max gpu_time=398ms -- %s", load).status);
	/* The one short job on xe must not stand for the work that has no jobs' times. */
	EXPECT_EQ(
		4,
		run(AS_USER "drmscope gate --max job_max=2ms -- sh -c 'gpuload; %s'", load).status);
	if (!variant->has_jobs)
		EXPECT_EQ(4, run(AS_USER "drmscope gate --max jobs=100 -- %s", load).status);
}

TEST_F(card, the_totals_can_be_read_and_served_without_bpf)
{
	double busy_ns = true_busy_ns(must("mkdir -p /sys/fs/cgroup/%d && cd /sys/fs/cgroup/%d && "
					   "echo 0 >cgroup.procs && gpuload --job 50ms && sleep 1",
					   getpid(), getpid()));
	struct server server;

	deny_bpf();
	server = serve("drmscope serve");
	EXPECT_WITHIN_PERCENT(busy_ns / 1e9,
			      sample(scrape(&server), "drmscope_cgroup_busy_seconds_total",
				     formatted("cgroup=\"/%d\"", getpid())),
			      0.1);
}

/* The user cannot read root's fdinfo, and so cannot make the driver read the counters. */
TEST_F(card, a_run_time_that_may_be_out_of_date_says_so)
{
	struct child load = start("exec gpuload --name others " QUARTER);
	struct child stat = start("exec " AS_USER "drmscope stat --json -i 500ms");
	json_object *report, *cgroup;
	double busy_ns;

	AWAIT(&stat, report, process_named(report, CARD0, "others"));
	cgroup = find(device_in(report, CARD0), "/cgroups", "path", "/");
	EXPECT_STREQ("lower_bound", text_of(report, "others", "/busy_accuracy"));
	EXPECT_STREQ("lower_bound", text_at(cgroup, "/busy_accuracy"));
	EXPECT_STREQ(variant->has_jobs ? "permission_denied" : "",
		     text_of(report, "others", "/unavailable/busy_percent/reason"));

	busy_ns = true_busy_ns(finish(&load, SIGTERM).out);
	AWAIT(&stat, report, figure_of(report, "others", "/busy_ns") > 0.999 * busy_ns);
	EXPECT_WITHIN_PERCENT(busy_ns, figure_of(report, "others", "/busy_ns"), 0.1);
	EXPECT_STREQ("exact", text_of(report, "others", "/busy_accuracy"));
}

TEST_F(card, a_process_that_is_older_than_the_counting_gets_only_its_later_time)
{
	struct child idle, busy;
	json_object *report;

	must("drmscope detach && rm /tmp/loaded");
	idle = start("exec gpuload --name idle --job 2s --linger 100000s --quiet");
	busy = start("exec gpuload --name busy --job 9s --count 0 %s", variant->long_job);
	while (number_at(lab_truth(CARD0), "/open_files") < 2)
		sleep_ms(100);
	sleep_ms(5000);
	report = parse_json(must("drmscope stat --json -n 1"));
	EXPECT_NUMBER(0, figure_of(report, "idle", "/busy_ns"));
	EXPECT_STREQ("exact", text_of(report, "busy", "/busy_accuracy"));
	EXPECT_WITHIN_PERCENT(number_at(report, "/interval_ns"),
			      figure_of(report, "busy", "/busy_ns"), 5);
	finish(&idle, SIGKILL);
	finish(&busy, SIGKILL);
}

/* The first two end before any reading, and the others are read while they have the card open. */
TEST(an_xe_queue_whose_creation_is_not_seen_finds_its_owner)
{
	const char *line;
	struct child stat;

	reset_and_attach("driver=xe hides_creation=1 free_delay_ms=300");
	must("gpuload --processes 2 --parallel 2 --job 5ms --count 10 >/tmp/truth");
	stat = lab_watch("-i 100ms");
	line = must("gpuload --processes 2 --parallel 2 --job 5ms --count 50 >>/tmp/truth && "
		    "sleep 1 && cat /tmp/truth");
	finish(&stat, SIGTERM);
	ASSERT_EQ(4, count_lines(line));
	for (json_object *card = device_in(lab_report(""), CARD0); *line;
	     line = strchr(line, '\n') + 1) {
		json_object *process =
			find(card, "/processes", "pid", text_at(parse_json(line), "/pid"));

		EXPECT_WITHIN_PERCENT(true_busy_ns(line), number_at(process, "/busy_ns"), 0.1);
		EXPECT_WITHIN_PERCENT(600e6, sum(card, "/cgroups", "busy_ns"), 0.1);
	}
}

TEST(guc_on_linux_6_1_gives_a_reason_and_no_zero)
{
	json_object *report;

	reset_and_attach("driver=i915 guc=2");
	EXPECT_EQ(4, run("drmscope gate --max gpu_time=1s --export-json /tmp/result -- "
			 "gpuload --name old --job 50ms")
			     .status);
	EXPECT_TRUE(is_null(saved_result(), "/runs/0/gpu_time_ns"));
	EXPECT_CONTAINS(must("cat /tmp/result"), "GuC");
	report = lab_report("");
	EXPECT_STREQ("driver_has_no_counter",
		     text_of(report, "old", "/unavailable/busy_ns/reason"));
	EXPECT_STREQ("null\n", must("jq 'select(.name == \"old\") | .busy_ns' " PINS "/totals"));
}

TEST(a_driver_that_cannot_be_hooked_is_named_by_doctor)
{
	lab_reset("--no-btf driver=xe");
	EXPECT_CONTAINS(run("drmscope doctor").out, "xe is not hooked");
}

TEST_HARNESS_MAIN

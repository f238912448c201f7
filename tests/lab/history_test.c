// SPDX-License-Identifier: GPL-2.0
/* The history over the simulated cards. Each test uses the pins of the first. */
#include <signal.h>

#include "history/users.h"
#include "support/harness.h"
#include "support/lab.h"
#include "support/pods.h"
#include "support/scrape.h"

#define SLURM_JOB "/system.slice/slurmstepd.scope/job_4711/step_0/user/task_0"

static json_object *usage(const char *history, const char *arguments)
{
	return parse_json(must("drmscope usage --json --history %s %s", history, arguments));
}

static json_object *process_in(const char *history, const char *name)
{
	return find(usage(history, "--by process"), "/rows", "name", name);
}

TEST(each_users_time_is_exact_across_kill_9)
{
	const char *history = formatted("%s/history.db", scratch_dir());

	lab_reset("");
	must("drmscope attach");
	EXPECT_BETWEEN(0, 0.1, error_across_kill(history, 2, (const int[]){ 3, 3, 3 }));
	EXPECT_LE(1, length_at(usage(history, ""), "/gaps"));
}

TEST(short_and_idle_processes_hold_the_card)
{
	const char *history = formatted("%s/history.db", scratch_dir());
	struct server server = serve("drmscope serve --history %s", history);
	json_object *holder;
	double busy;

	kill(server.child.pid, SIGSTOP);
	busy = load_in(cgroup_create(SLURM_JOB), "--name brief --job 10ms --period 50ms --count 5");
	kill(server.child.pid, SIGCONT);
	must("gpuload --name holder --vram 1G --count 1 --linger 40s");
	finish(&server.child, SIGTERM);

	EXPECT_WITHIN_PERCENT(210e6, number_at(process_in(history, "brief"), "/held_ns"), 5);
	EXPECT_WITHIN_PERCENT(busy * 1e9,
			      number_at(usage(history, "--job 4711"), "/rows/0/busy_ns"), 0.1);
	holder = at(usage(history, "--idle --by process"), "/rows/0");
	EXPECT_STREQ("holder", text_at(holder, "/name"));
	EXPECT_WITHIN_PERCENT(40e9, number_at(holder, "/held_ns"), 5);
	EXPECT_WITHIN_PERCENT(40.0 * (1 << 30), number_at(holder, "/memory_byte_seconds"), 5);
}

TEST(work_that_bypasses_the_scheduler_is_an_estimate_and_is_not_idle)
{
	const char *history = formatted("%s/history.db", scratch_dir());
	struct server server = serve("drmscope serve --history %s", history);
	double busy = load_in("/", "--name rocm --bypass --job 100ms --count 200");

	finish(&server.child, SIGTERM);
	EXPECT_STREQ("estimated", text_at(process_in(history, "rocm"), "/busy_accuracy"));
	EXPECT_WITHIN_PERCENT(busy * 1e9, number_at(process_in(history, "rocm"), "/busy_ns"), 15);
	EXPECT_EQ(NULL, find(usage(history, "--idle --by process"), "/rows", "name", "rocm"));
}

TEST(a_render_node_names_its_card)
{
	const char *history = formatted("%s/history.db", scratch_dir());
	struct server server = serve("drmscope serve --history %s", history);
	json_object *result;

	must("gpuload --card 1");
	finish(&server.child, SIGTERM);
	result = usage(history, "--by device -d /dev/dri/renderD129");
	EXPECT_EQ(1, length_at(result, "/rows"));
	EXPECT_STREQ(CARD1, text_at(result, "/rows/0/device"));
}

TEST(the_group_reads_a_directory_that_it_may_not_write_to)
{
	const char *command = "drmscope usage --json --history /tmp/history/history.db";
	struct server server;

	must("install -d -m 2755 -g " LAB_GROUP " /tmp/history");
	server = serve("drmscope serve --history /tmp/history/history.db");
	EXPECT_CONTAINS(must(AS_USER "%s", command), "\"uid\":2000");
	finish(&server.child, SIGKILL);
	EXPECT_CONTAINS(must(AS_USER "%s", command), "\"uid\":2000");
	server = serve("drmscope serve --history /tmp/history/history.db");
	finish(&server.child, SIGTERM);
	EXPECT_CONTAINS(must(AS_USER "%s", command), "\"uid\":2000");
	EXPECT_CONTAINS(must("rm /tmp/history/*-*; " AS_USER "%s", command), "\"uid\":2000");
	EXPECT_CONTAINS(run("setpriv --reuid 7 --regid 7 --clear-groups %s", command).err,
			"Permission denied");
}

TEST(a_full_disk_gets_one_message_and_costs_nothing)
{
	const char *dir = scratch_dir(), *history = formatted("%s/history.db", dir), *log;
	struct server server;
	double busy;

	must("mount -t tmpfs -o size=1m tmpfs %s", dir);
	server = serve("drmscope serve --history %s", history);
	run("cat /dev/zero >%s/filler", dir);
	busy = load_in("/", "--name during --job 10ms --period 1s --count 130");
	EXPECT_CONTAINS(scrape(&server), "drmscope_ring_jobs_total");
	must("rm %s/filler", dir);
	log = finish(&server.child, SIGTERM).err;
	ASSERT_NE(NULL, strstr(log, "the disk is full")) TH_LOG("%s", log);
	EXPECT_EQ(NULL, strstr(strstr(log, "the disk is full"), "cannot record"));
	EXPECT_WITHIN_PERCENT(busy * 1e9, number_at(process_in(history, "during"), "/busy_ns"),
			      0.1);
	must("umount %s", dir);
}

TEST(steps_of_the_clock_and_new_pins_add_and_lose_nothing)
{
	static const char *const events[] = { "date -s '-1 hour'", "date -s '+2 days'",
					      "drmscope attach --replace; sleep 35" };
	const char *history = formatted("%s/history.db", scratch_dir());
	const char *cgroup = cgroup_create("/steps");
	struct server server = serve("drmscope serve --history %s", history);
	double busy = 0;
	json_object *result;

	for (size_t i = 0; i < ARRAY_SIZE(events); i++) {
		busy += load_in(cgroup, "--job 10ms --period 1s --count 3 --linger 2s");
		must("%s", events[i]);
	}
	busy += load_in(cgroup, "--job 10ms --count 3");
	finish(&server.child, SIGTERM);
	result = usage(history, "--by cgroup");
	EXPECT_WITHIN_PERCENT(busy * 1e9,
			      number_at(find(result, "/rows", "path", "/steps"), "/busy_ns"), 0.1);
}

/* It comes last, since it needs other cards. */
TEST(run_times_on_intel_are_exact_across_kill_9)
{
	static const char *const drivers[] = { "driver=i915", "driver=xe" };

	for (size_t i = 0; i < ARRAY_SIZE(drivers); i++) {
		const char *history = formatted("%s/history.db", scratch_dir());
		json_object *row;

		lab_reset(drivers[i]);
		must("drmscope attach");
		EXPECT_BETWEEN(0, 0.1, error_across_kill(history, 2, (const int[]){ 2, 2, 2 }));
		row = at(usage(history, "--user 2000"), "/rows/0");
		EXPECT_STREQ("exact", text_at(row, "/busy_accuracy"));
		EXPECT_STREQ(i ? "30" : "null", text_at(row, "/jobs"));
		EXPECT_LE(0.99 * number_at(row, "/busy_ns"), number_at(row, "/held_ns"));
	}
}

TEST_HARNESS_MAIN

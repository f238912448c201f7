// SPDX-License-Identifier: GPL-2.0
/* The exporter over the simulated cards. */
#include <linux/capability.h>
#include <poll.h>

#include "support/harness.h"
#include "support/lab.h"
#include "support/pods.h"
#include "support/scrape.h"

#define ON_CARD0    "device=\"" CARD0 "\""
#define DEVICE_BUSY "drmscope_device_busy_seconds_total"
#define CGROUP_BUSY "drmscope_cgroup_busy_seconds_total"
#define KEPT	    (1ULL << CAP_SYS_PTRACE | 1ULL << CAP_DAC_READ_SEARCH)
#define CONTAINER   "tests/serve/container build/lab/daemonset.json "

static double truth(const char *pointer)
{
	return number_at(lab_truth(CARD0), pointer);
}

/* The capabilities that any thread of the process is permitted. */
static unsigned long long permitted(pid_t pid)
{
	const char *text = must("cat /proc/%d/task/*/status", pid);
	unsigned long long all = 0;

	while ((text = strstr(text, "CapPrm:")))
		all |= strtoull(text += strlen("CapPrm:"), NULL, 16);
	return all;
}

/* The tests that follow share the pins, and those after them make their own. */
TEST(pods_are_named_inside_the_daemonsets_containers)
{
	struct server server;
	const char *page;
	double busy;

	lab_reset("");
	pods_init();
	must(CONTAINER "attach");
	server = serve(CONTAINER "serve");
	busy = load_in(pod_create("team-a", 1), "--job 10ms --count 20");
	page = scrape(&server);
	EXPECT_WITHIN_PERCENT(
		busy,
		sample(page, CGROUP_BUSY, "container=\"main\",pod=\"pod-1\",namespace=\"team-a\""),
		1);
	EXPECT_WITHIN_PERCENT(busy, sample(page, CGROUP_BUSY, "cgroup=\"/kubepods.slice/"), 1);
	EXPECT_WITHIN_PERCENT(busy, sample(page, "drmscope_namespace_busy_seconds_total", "team-a"),
			      1);
	EXPECT_EQ(KEPT, permitted(server.child.pid));
	pod_delete("team-a", 1);
}

TEST(a_restart_resets_no_counter_of_the_schedulers)
{
	static const char *const names[] = {
		DEVICE_BUSY,
		"drmscope_ring_busy_seconds_total",
		"drmscope_ring_jobs_total",
		"drmscope_job_duration_seconds_bucket",
		"drmscope_job_wait_seconds_sum",
		CGROUP_BUSY,
		"drmscope_cgroup_wait_seconds_total",
	};
	struct server server;
	const char *before, *after;

	must("drmscope attach");
	server = serve("drmscope serve");
	load_in(cgroup_create("/restart.service"), "--job 2ms --count 50 --batch 5");
	before = scrape(&server);
	EXPECT_EQ(0, finish(&server.child, SIGTERM).status);
	server = serve("drmscope serve");
	after = scrape(&server);
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		EXPECT_TRUE(sample(before, names[i], ON_CARD0) > 0);
		EXPECT_NUMBER(sample(before, names[i], ON_CARD0),
			      sample(after, names[i], ON_CARD0));
	}
}

static double device_total(const struct server *server, const char *name)
{
	return sample(scrape(server), name, ON_CARD0);
}

TEST(idle_cards_are_seldom_read_and_their_next_work_is_seen_in_time)
{
	struct server server = serve("drmscope serve");
	double joules, watts, reads, busy, since_ns;

	sleep_ms(5000);
	joules = device_total(&server, "drmscope_energy_joules_total");
	since_ns = monotonic_ns();
	watts = device_total(&server, "drmscope_power_watts");
	reads = sample(scrape(&server), "drmscope_readings_total", "");
	sleep_ms(100000);
	joules = device_total(&server, "drmscope_energy_joules_total") - joules;
	EXPECT_WITHIN_PERCENT(watts * (monotonic_ns() - since_ns) / 1e9, joules, 5);
	EXPECT_BETWEEN(3, 15, sample(scrape(&server), "drmscope_readings_total", "") - reads);

	busy = device_total(&server, DEVICE_BUSY);
	sleep_ms(20000);
	must("gpuload --bypass --job 100ms --count 80");
	sleep_ms(3000);
	EXPECT_NEAR(8, device_total(&server, DEVICE_BUSY) - busy, 1.5);
}

TEST(the_units_user_reads_the_pins)
{
	struct server server;

	must("drmscope attach --group " LAB_GROUP " && chmod o+x /sys/fs/bpf");
	server = serve(
		AS_USER
		"--inh-caps +sys_ptrace,+dac_read_search,+perfmon "
		"--ambient-caps +sys_ptrace,+dac_read_search,+perfmon drmscope serve --processes");
	must("gpuload --ring decode --count 7 --name seven");
	EXPECT_NUMBER(7, sample(scrape(&server), "drmscope_process_jobs_total", "name=\"seven\""));
	EXPECT_EQ(KEPT, permitted(server.child.pid));
}

TEST(a_stuck_sensor_stalls_no_scrape)
{
	struct server server;
	const char *page;

	/* The card's power is a mean, which includes the last test's jobs for a while. */
	sleep_ms(5000);
	server = serve("drmscope serve");
	put_file("/sys/module/simgpu/parameters", "sensor_delay_ms", "20000");
	sleep_ms(5000);
	page = scrape(&server);
	put_file("/sys/module/simgpu/parameters", "sensor_delay_ms", "0");
	/* Had the scrape waited for the sensor, its value would be new. */
	EXPECT_BETWEEN(3, 19, sample(page, "drmscope_sensor_age_seconds", ON_CARD0));
	EXPECT_NUMBER(20, sample(page, "drmscope_power_watts", ON_CARD0));
	sleep_ms(20000);
}

TEST(root_can_still_write_to_node_exporters_directory)
{
	const char *dir = scratch_dir();

	ASSERT_EQ(0, chown(dir, 1000, 1000));
	EXPECT_CONTAINS(must("drmscope serve --textfile %s/f && cat %s/f", dir, dir),
			"drmscope_device_busy_seconds_total{" ON_CARD0);
}

/* libmicrohttpd keeps this timeout by its own clock. */
TEST(a_silent_client_is_closed)
{
	struct server server = serve("drmscope serve");
	struct pollfd client = { .fd = dial(server.port), .events = POLLIN };

	EXPECT_EQ(1, poll(&client, 1, 13000));
}

TEST(a_removed_cgroup_is_retired_after_the_stated_time)
{
	struct server server = serve("drmscope serve --retain 90s");
	double busy = load_in(cgroup_create("/brief"), "--job 10ms --count 5");

	cgroup_delete("/brief");
	sleep_ms(80000);
	EXPECT_WITHIN_PERCENT(busy, sample(scrape(&server), CGROUP_BUSY, "/brief"), 1);
	sleep_ms(15000);
	EXPECT_EQ(NULL, strstr(scrape(&server), "/brief"));
}

TEST(work_that_bypasses_the_scheduler_is_timed_and_flagged)
{
	struct server server = serve("drmscope serve");
	const char *before = scrape(&server), *after;
	double busy;

	sleep_ms(2000);
	busy = load_in(cgroup_create("/rocm"), "--bypass --job 50ms --period 100ms --count 400");
	sleep_ms(2000);
	after = scrape(&server);
	EXPECT_WITHIN_PERCENT(
		busy, sample(after, DEVICE_BUSY, ON_CARD0) - sample(before, DEVICE_BUSY, ON_CARD0),
		25);
	EXPECT_NUMBER(1, sample(after, "drmscope_cgroup_bypasses_scheduler_info", "/rocm"));
	EXPECT_WITHIN_PERCENT(busy, sample(after, "drmscope_cgroup_busy_seconds_total", "/rocm"),
			      5);
}

TEST(sampled_time_outlasts_the_daemonsets_pod)
{
	struct server server;
	double before;

	pods_init();
	server = serve(CONTAINER "serve");
	must("gpuload --bypass --job 100ms --count 50");
	sleep_ms(3000);
	before = sample(scrape(&server), DEVICE_BUSY, ON_CARD0);
	EXPECT_TRUE(before > truth("/busy_ns") / 1e9 + 2);
	finish(&server.child, SIGKILL);
	server = serve(CONTAINER "serve");
	EXPECT_NUMBER(before, sample(scrape(&server), DEVICE_BUSY, ON_CARD0));
}

TEST(detach_resets_a_cgroups_series_to_zero)
{
	struct server server = serve("drmscope serve");
	struct child load;

	cgroup_enter(cgroup_create("/steady"));
	load = start("exec gpuload --job 50ms --period 100ms --count 0");
	cgroup_enter("/");
	sleep_ms(30000);
	EXPECT_TRUE(sample(scrape(&server), CGROUP_BUSY, "/steady") > 10);
	must("drmscope detach");
	sleep_ms(6000);
	EXPECT_BETWEEN(1, 8, sample(scrape(&server), CGROUP_BUSY, "/steady"));
	finish(&load, SIGTERM);
}

TEST(its_own_copy_counts_after_root_has_dropped_its_capabilities)
{
	struct server server;

	lab_reset("");
	server = serve("drmscope serve");
	EXPECT_EQ(KEPT, permitted(server.child.pid));
	must("gpuload --job 3ms --count 40");
	EXPECT_WITHIN_PERCENT(truth("/busy_ns") / 1e9,
			      sample(scrape(&server), DEVICE_BUSY, ON_CARD0), 1);
}

TEST_HARNESS_MAIN

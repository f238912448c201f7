// SPDX-License-Identifier: GPL-2.0
/* `why`, on loads that are built to cause each finding, against the simulated card's own times. */
#include "support/harness.h"

#include "support/screen.h"
#include "support/why.h"

#define EVICT	     "/sys/module/simgpu/parameters/kfd_evict"
#define SENSOR_DELAY "/sys/module/simgpu/parameters/sensor_delay_ms"
#define THROTTLE     "/sys/module/simgpu/parameters/throttle"
/* It keeps another ring busy all the time, and must never be blamed. */
#define BYSTANDER "exec " FOREVER "--name bystander --ring decode --job 50ms --batch 2"

FIXTURE(lab){};

/* Most tests share the cards and the pins. One that spoils them removes this file. */
#define READY "/tmp/why_test.ready"

FIXTURE_SETUP(lab)
{
	lab_steady_clock();
	if (access(READY, F_OK)) {
		lab_reset("gpu_metrics=1 timeout_ms=2000");
		must("drmscope attach && touch " READY);
	}
	must("echo 0 >" THROTTLE "; rm -f " RESULT);
}

FIXTURE_TEARDOWN(lab)
{
}

TEST_F(lab, a_neighbour_is_named_and_a_process_on_another_ring_is_not)
{
	struct child hog = start("exec " AS_USER FOREVER "--name hog --job 30ms --period 60ms");
	struct outcome seen;

	start(BYSTANDER);
	seen = explain("-- gpuload --name game --job 6ms --period 16ms --count 120");
	EXPECT_STREQ("neighbour", text_at(seen.why, "/finding"));
	EXPECT_GT(1, worst_error_percent(&seen));
	EXPECT_EQ(1, length_at(seen.why, "/culprits"));
	EXPECT_EQ(hog.pid, number_at(seen.why, "/culprits/0/pid"));
	EXPECT_EQ(1000, number_at(seen.why, "/culprits/0/uid"));
	EXPECT_EQ(number_at(seen.why, "/behind_others_ns"),
		  number_at(seen.why, "/culprits/0/behind_ns"));
	EXPECT_EQ(hog.pid, number_at(seen.why, "/longest_waits/0/behind_pid"));
	EXPECT_STREQ(GFX, text_at(seen.why, "/longest_waits/0/ring"));
	EXPECT_LT(25e6, number_at(seen.why, "/longest_waits/0/wait_ns"));
	EXPECT_CONTAINS(seen.text, formatted("waiting behind hog (pid %d, ", hog.pid));
	EXPECT_EQ(NULL, strstr(seen.text, "bystander"));
}

TEST_F(lab, a_starved_program_sleeps_or_is_in_io_or_computes_or_waits_for_a_cpu)
{
	struct outcome seen = explain("-- gpuload --thread --job 2ms --period 50ms --count 30");
	double starved = number_at(seen.why, "/starved_ns");
	struct child spinner;

	EXPECT_STREQ("starved", text_at(seen.why, "/finding"));
	EXPECT_GT(1, worst_error_percent(&seen));
	EXPECT_STREQ("submitting", text_at(seen.why, "/starved_threads/kind"));
	EXPECT_LT(0.9 * starved, number_at(seen.why, "/starved_threads/asleep_ns"));
	EXPECT_GT(2e6, fabs(48e6 - number_at(seen.why, "/longest_gaps/2/gap_ns")));

	/* The simulated sensor's delay is an uninterruptible sleep, as a disk's is. */
	seen = explain("-- sh -c 'echo 900 >" SENSOR_DELAY
		       "; read -r _ <$(echo /sys/bus/pci/devices/" CARD1
		       "/hwmon/*/power1_average); echo 0 >" SENSOR_DELAY "'");
	EXPECT_CONTAINS(seen.text, "its main threads were in I/O");

	spinner = start("while :; do :; done");
	seen = explain(formatted("-t 100ms --pid %d", spinner.pid));
	EXPECT_CONTAINS(seen.text, "its main threads were on a CPU");
	start("exec nice -n -5 sh -c 'while :; do :; done'");
	seen = explain(formatted("-t 100ms --pid %d", spinner.pid));
	EXPECT_CONTAINS(seen.text, "its main threads were waiting for a CPU");
}

TEST_F(lab, throttling_is_the_finding_only_when_the_card_was_throttled)
{
	struct outcome seen;

	start(BYSTANDER);
	seen = explain("-- gpuload --job 20ms --count 50");
	EXPECT_STREQ("gpu_bound", text_at(seen.why, "/finding"));
	EXPECT_GT(1, worst_error_percent(&seen));
	EXPECT_EQ(0, length_at(seen.why, "/culprits"));

	seen = explain("-- sh -c '(sleep 1; echo 1 >" THROTTLE "; sleep 3; echo 0 >" THROTTLE
		       ") & exec gpuload --job 10ms --count 450'");
	EXPECT_STREQ("throttled", text_at(seen.why, "/finding"));
	EXPECT_GT(1, worst_error_percent(&seen));
	EXPECT_CONTAINS(seen.text, "ppt0, at 1.25 GHz against its highest 2.50 GHz");
}

TEST_F(lab, a_pid_is_followed_with_its_descendants_until_the_time_is_up)
{
	struct child parent = start(FOREVER "--job 10ms --period 20ms --processes 1; true");
	struct outcome seen;

	sleep_ms(200);
	seen = explain(formatted("-t 2s --pid %d", parent.pid));
	EXPECT_GT(0.02e9, fabs(2e9 - number_at(seen.why, "/wall_ns")));
	EXPECT_GT(0.02e9, fabs(1e9 - number_at(seen.why, "/running_ns")));
	EXPECT_EQ(125, run(WHY "--pid 999999").status);
	EXPECT_EQ(7, run(WHY "-- sh -c 'exit 7'").status);
	EXPECT_EQ(127, run(WHY "-- nonesuch").status);
}

TEST_F(lab, work_that_bypasses_the_scheduler_is_estimated_and_an_eviction_blocks_it)
{
	struct outcome seen = explain("-- gpuload --bypass --job 50ms --count 60");
	struct child load, evictor;

	EXPECT_STREQ("estimated", text_at(seen.why, "/accuracy"));
	EXPECT_LT(0.7 * number_at(seen.why, "/wall_ns"), number_at(seen.why, "/running_ns"));
	EXPECT_CONTAINS(text_at(seen.why, "/unavailable/behind_others_ns/detail"), "single jobs");

	load = start("exec " FOREVER "--bypass --job 50ms");
	/* The guest's clock can leap when a program starts, so the shell pauses by itself. */
	must("mkfifo /tmp/pause");
	evictor = start("exec bash -c 'pause() { read -t 1 <>/tmp/pause; }; "
			"pause; pause; echo 2 >" EVICT "; pause; echo -1 >" EVICT "'");
	seen = explain(formatted("-t 4s --pid %d", load.pid));
	finish(&evictor, 0);
	EXPECT_STREQ("blocked", text_at(seen.why, "/finding"));
	EXPECT_GT(0.04e9, fabs(1e9 - number_at(seen.why, "/blocked_ns")));
	EXPECT_CONTAINS(seen.text, "evicted");
}

TEST_F(lab, a_job_that_outlasts_the_measurement_is_counted_or_else_said_to_be_unknown)
{
	struct child holder, waiter;
	struct outcome seen;

	unlink(READY);
	lab_reset("timeout_ms=0");
	must("drmscope attach");
	holder = start("exec gpuload --quiet --name holder --job 600s");
	sleep_ms(500);
	waiter = start("exec gpuload --quiet");
	sleep_ms(500);
	seen = explain(formatted("-t 500ms --pid %d", waiter.pid));
	EXPECT_EQ(number_at(seen.why, "/wall_ns"), number_at(seen.why, "/behind_others_ns"));
	EXPECT_EQ(holder.pid, number_at(seen.why, "/longest_waits/0/behind_pid"));
	seen = explain(formatted("-t 500ms --pid %d", holder.pid));
	EXPECT_EQ(number_at(seen.why, "/wall_ns"), number_at(seen.why, "/running_ns"));
	EXPECT_STREQ("no_such_reading", text_at(seen.why, "/unavailable/throttled_ns/reason"));

	must("drmscope detach");
	seen = explain(formatted("-t 500ms --pid %d", holder.pid));
	EXPECT_CONTAINS(text_at(seen.why, "/unavailable/starved_ns/detail"), "older jobs");
	EXPECT_CONTAINS(seen.text, "drmscope attach");
}

TEST_F(lab, it_needs_no_pins_and_with_them_no_root)
{
	struct child hog, game;
	struct outcome seen;

	unlink(READY);
	lab_reset("");
	hog = start("exec " FOREVER "--name hog --job 30ms");
	game = start("exec " FOREVER "--name game --job 10ms");
	sleep_ms(500);
	seen = explain(formatted("-t 2s --pid %d", game.pid));
	EXPECT_GT(0.02e9, fabs(0.5e9 - number_at(seen.why, "/running_ns")));
	EXPECT_GT(0.02e9, fabs(1.5e9 - number_at(seen.why, "/behind_others_ns")));
	EXPECT_EQ(hog.pid, number_at(seen.why, "/culprits/0/pid"));
	EXPECT_EQ(0, count_lines(must("bpftool prog | sed -n /drmscope/p")));

	must("drmscope attach --group " LAB_GROUP);
	sleep_ms(200);
	seen = explain_as(AS_USER, formatted("-t 1s --pid %d", game.pid));
	EXPECT_EQ(hog.pid, number_at(seen.why, "/culprits/0/pid"));
	EXPECT_CONTAINS(seen.text, "dependencies were not seen (that needs root)");
}

TEST_F(lab, a_driver_that_does_not_show_who_waits_gets_a_reason)
{
	static const char *const drivers[] = { "driver=xe", "driver=i915" };

	unlink(READY);
	for (size_t i = 0; i < ARRAY_SIZE(drivers); i++) {
		struct outcome seen;

		lab_reset(drivers[i]);
		seen = explain("-- gpuload --job 10ms --period 40ms --count 75");
		EXPECT_STREQ("starved", text_at(seen.why, "/finding"));
		EXPECT_GT(0.03e9, fabs(number_at(seen.truth, "/busy_ns") -
				       number_at(seen.why, "/running_ns")));
		EXPECT_STREQ("no_such_reading",
			     text_at(seen.why, "/unavailable/behind_others_ns/reason"));
	}
}

TEST_F(lab, on_xe_long_running_compute_is_running_time_and_a_neighbour_is_allowed_for)
{
	struct outcome seen;
	struct screen screen;

	unlink(READY);
	lab_reset("driver=xe");
	seen = explain("-- gpuload --bypass --job 50ms --count 40");
	EXPECT_STREQ("estimated", text_at(seen.why, "/accuracy"));
	EXPECT_GT(0.15e9, fabs(2e9 - number_at(seen.why, "/running_ns")));

	start("exec " FOREVER "--name hog --job 30ms");
	seen = explain("-- gpuload --job 5ms --count 100");
	EXPECT_STREQ("upper_bound", text_at(seen.why, "/accuracy"));
	EXPECT_CONTAINS(seen.text, "spent at most ");
	EXPECT_CONTAINS(seen.text, "unless it took turns with another process");

	start("exec " FOREVER "--name trainer --bypass --card 1 --job 50ms");
	screen = screen_open(80, 24, "drmscope top -d 1");
	ASSERT_TRUE(screen_shows(&screen, "trainer"));
	screen_press(&screen, "Enter");
	EXPECT_TRUE(screen_shows(&screen, "Some of its work has no times of single jobs"));
}

TEST_HARNESS_MAIN

// SPDX-License-Identifier: GPL-2.0
/* Cards that sleep, come, go and block, and a monitor that leaves them in peace. */
#include <signal.h>

#include "base/dir.h"
#include "drmscope.h"
#include "support/harness.h"
#include "support/watch.h"

#define DEVICES "/sys/bus/pci/devices/"
#define DRIVER	"/sys/bus/pci/drivers/amdgpu"
#define QUARTER "--job 5ms --period 20ms --count 0 --quiet"

static void allow_sleep(const char *card)
{
	put_file(formatted(DEVICES "%s/power", card), "autosuspend_delay_ms", "1500");
	put_file(formatted(DEVICES "%s/power", card), "control", "auto");
}

static void wait_until_asleep(const char *card)
{
	char status[32] = "";

	while (!streq(status, "suspended")) {
		sleep_ms(100);
		read_text_file(status, sizeof(status), DEVICES "%s/power/runtime_status", card);
	}
}

static bool is_asleep(json_object *report)
{
	return streq("suspended", text_at(report, "/devices/0/state"));
}

static double busy_percent(json_object *report, const char *card)
{
	return number_at(device_in(report, card), "/busy_percent");
}

static bool shows_a_quarter(json_object *report, const char *card)
{
	return fabs(busy_percent(report, card) - 25) < 2;
}

static int open_files(pid_t pid)
{
	return count_lines(must("ls /proc/%d/fd", pid));
}

/* The scheduler's programs take long to load, so these tests leave their pins to the next. */
static void replace_cards(const char *arguments)
{
	must("busybox killall -q -KILL gpuload; simgpu load %s && drmscope attach", arguments);
}

/* Through the library, since `stat` gives up on a machine with no card. */
TEST(a_scheduler_that_loads_after_we_start_is_followed)
{
	const struct drmscope_record *report;
	const struct drmscope_value *jobs;
	struct drmscope *monitor;

	lab_reset("");
	must("simgpu unload");
	ASSERT_EQ(0, drmscope_open(NULL, &monitor));
	ASSERT_EQ(0, drmscope_snapshot(monitor, &report));
	EXPECT_EQ(NULL, drmscope_record_first(report, DRMSCOPE_SCOPE_DEVICE));

	must("simgpu load");
	ASSERT_EQ(0, drmscope_snapshot(monitor, &report));
	must("gpuload --count 7");
	ASSERT_EQ(0, drmscope_snapshot(monitor, &report));
	jobs = drmscope_record_get(drmscope_record_first(report, DRMSCOPE_SCOPE_DEVICE),
				   DRMSCOPE_JOBS);
	ASSERT_NE(NULL, jobs);
	EXPECT_EQ(7, jobs->u64);
	drmscope_close(monitor);
}

FIXTURE(sleeper){};

FIXTURE_VARIANT(sleeper)
{
	const char *driver;
	const char *user; /* a prefix of the commands */
};

FIXTURE_VARIANT_ADD(sleeper, amdgpu){ "amdgpu", "" };
FIXTURE_VARIANT_ADD(sleeper, amdgpu_unprivileged){ "amdgpu", AS_USER };
FIXTURE_VARIANT_ADD(sleeper, xe){ "xe", "" };
FIXTURE_VARIANT_ADD(sleeper, xe_unprivileged){ "xe", AS_USER };

FIXTURE_SETUP(sleeper)
{
	replace_cards(formatted("driver=%s", variant->driver));
	allow_sleep(CARD0);
}

FIXTURE_TEARDOWN(sleeper)
{
}

/* The guest's clock leaps by minutes while so many programs start. */
TEST_F_TIMEOUT(sleeper, it_falls_asleep_while_watched_and_no_command_wakes_it, 7200)
{
	static const char *const commands[] = {
		"stat -n 2 -i 50ms --processes", "list",	"info", "doctor",
		"capture -o capture.tar.gz",	 "run -- true",
	};
	struct child stat = start("exec %s drmscope stat --json -i 200ms", variant->user), load;
	json_object *report, *before, *after;

	/* An idle client keeps nothing awake, unless its fdinfo is read. */
	start("exec %s sleep 1000000 3</dev/dri/renderD128", variant->user);
	load = start("exec %s gpuload " QUARTER, variant->user);
	AWAIT(&stat, report,
	      shows_a_quarter(report, CARD0) && process_named(report, CARD0, "sleep"));
	finish(&load, SIGTERM);
	AWAIT(&stat, report, is_asleep(report));
	EXPECT_STREQ("suspended", text_at(report, "/devices/0/unavailable/power_watts/reason"));
	wait_until_asleep(CARD0);
	before = lab_truth(CARD0);
	EXPECT_NUMBER(1, number_at(before, "/open_files"));

	/* Some fail for lack of privilege or of a library, and must not wake it either. */
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		run("cd $(%s mktemp -d) && %s drmscope %s", variant->user, variant->user,
		    commands[i]);
	EXPECT_TRUE(is_asleep(lab_fresh_report(&stat)));
	after = lab_truth(CARD0);
	EXPECT_NUMBER(number_at(before, "/resumes"), number_at(after, "/resumes"));
	EXPECT_NUMBER(number_at(before, "/sensor_reads"), number_at(after, "/sensor_reads"));
}

TEST(cards_come_and_go_with_no_leak_and_no_break_in_the_others_counts)
{
	json_object *report;
	struct child stat;
	double joules = 0;
	int files = 0;

	replace_cards("");
	put_file(DRIVER, "unbind", CARD1);
	start("exec gpuload " QUARTER);
	stat = lab_watch("-i 500ms --block-rate 0");
	AWAIT(&stat, report, shows_a_quarter(report, CARD0) && !device_in(report, CARD1));

	for (int round = 0; round < 4; round++) {
		double total = number_at(report, "/devices/0/busy_ns");

		put_file(DRIVER, "bind", CARD1);
		AWAIT(&stat, report, at(device_in(report, CARD1), "/power_watts"));
		EXPECT_TRUE(shows_a_quarter(report, CARD0));
		EXPECT_TRUE(number_at(report, "/devices/1/energy_joules") > joules);
		joules = number_at(report, "/devices/1/energy_joules");
		put_file(DRIVER, "unbind", CARD1);
		AWAIT(&stat, report, !device_in(report, CARD1));
		EXPECT_TRUE(shows_a_quarter(report, CARD0));
		EXPECT_TRUE(number_at(report, "/devices/0/busy_ns") > total);
		if (!round)
			files = open_files(stat.pid);
	}
	/* A snapshot has one or two open for a moment; a card has dozens. */
	EXPECT_NEAR(files, open_files(stat.pid), 2);
	put_file(DRIVER, "bind", CARD1);
	start("exec gpuload --card 1 " QUARTER);
	AWAIT(&stat, report, shows_a_quarter(report, CARD1));
}

TEST(a_card_that_returns_keeps_the_busy_time_that_the_driver_gave)
{
	json_object *report;
	struct child stat, load;
	double total;

	replace_cards("");
	load = start("exec gpuload --card 1 --bypass " QUARTER);
	stat = lab_watch("-i 500ms --block-rate 0");
	AWAIT(&stat, report, number_at(report, "/devices/1/unattributed_percent") > 20);
	finish(&load, SIGTERM);
	total = number_at(report, "/devices/1/busy_ns");
	put_file(DRIVER, "unbind", CARD1);
	AWAIT(&stat, report, !device_in(report, CARD1));
	put_file(DRIVER, "bind", CARD1);
	AWAIT(&stat, report, device_in(report, CARD1));
	EXPECT_TRUE(number_at(report, "/devices/1/busy_ns") >= total);
}

TEST(a_sensor_that_blocks_delays_neither_a_report_nor_the_other_card)
{
	const char *parameters = "/sys/module/simgpu/parameters";
	json_object *report;
	struct child stat;

	/* The delay holds for both cards, so the second one rests until the first is stuck. */
	replace_cards("");
	put_file(DRIVER, "unbind", CARD1);
	start("exec gpuload " QUARTER);
	stat = lab_watch("-i 200ms --block-rate 0");
	put_file(parameters, "sensor_delay_ms", "20000");
	AWAIT(&stat, report, number_at(report, "/devices/0/sensor_age_ns") > 5e8);
	put_file(parameters, "sensor_delay_ms", "0");
	put_file(DRIVER, "bind", CARD1);
	AWAIT(&stat, report, at(device_in(report, CARD1), "/power_watts"));

	for (int i = 0; i < 5; i++) {
		report = parse_json(next_line(&stat));
		EXPECT_WITHIN_PERCENT(2e8, number_at(report, "/interval_ns"), 5);
		EXPECT_TRUE(shows_a_quarter(report, CARD0));
		EXPECT_TRUE(number_at(report, "/devices/0/sensor_age_ns") > 5e8);
		EXPECT_NUMBER(0, number_at(report, "/devices/1/sensor_age_ns"));
	}
	AWAIT(&stat, report, number_at(report, "/devices/0/sensor_age_ns") == 0);
}

TEST_HARNESS_MAIN

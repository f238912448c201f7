// SPDX-License-Identifier: GPL-2.0
/* The recorder on a made-up machine, and what `drmscope usage` then says. Times are in seconds. */
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "cmd/serve/recorder.h"
#include "history/reports.h"
#include "support/harness.h"
#include "support/machine.h"
#include "support/scrape.h"
#include "support/screen.h"

#define JANUARY_5  (1767571200 * NS_PER_SEC) /* 2026, at midnight UTC */
#define GIB	   (UINT64_C(1) << 30)
#define HOUR	   3600
#define DAY	   86400
#define ANA	   .uid = 1000, .user = "ana"
#define BEN	   .uid = 1001, .user = "ben"
#define START(...) machine_start((struct made_process){ __VA_ARGS__ })

#define STORED_FILE "tests/compat/history-1.db"

/* Each test is a process of its own. */
static struct history_recorder recorder;
static struct store_limits limits = { .max_bytes = 1000000000 };
static const char *path;

static void take_reading(void)
{
	if (recorder.path)
		history_recorder_update(&recorder, machine_report(), machine.clock_offset_ns);
}

static void start_recorder(void)
{
	if (!history_recorder_open(&recorder, path, &limits))
		give_up("the history cannot be opened");
	machine.read_ns = 0;
	take_reading();
}

static void stop_recorder(void)
{
	history_recorder_close(&recorder);
	recorder.path = NULL;
}

/* With no last write, as after kill -9. tests/lab/history_test.c sends the real signal. */
static void abandon_recorder(void)
{
	recorder.has_reading = false;
	history_recorder_close(&recorder);
	recorder.path = NULL;
}

static void begin_at(const char *zone, uint64_t realtime_ns)
{
	setenv("TZ", zone, 1);
	tzset();
	path = formatted("%s/history.db", scratch_dir());
	machine_boot(realtime_ns, 2);
	start_recorder();
}

static void begin(void)
{
	begin_at("UTC", JANUARY_5);
}

/* The readings are out of step with the minutes. */
static void pass(uint64_t seconds)
{
	uint64_t step_ns = seconds > HOUR ? 59 * NS_PER_SEC : 1700 * NS_PER_MS;

	for (uint64_t left_ns = seconds * NS_PER_SEC; left_ns;
	     left_ns = sub_u64(left_ns, step_ns)) {
		machine_run(min_u64(left_ns, step_ns));
		take_reading();
	}
}

static const char *usage_text(const char *arguments)
{
	return must("drmscope usage --history %s %s", path, arguments);
}

static json_object *usage(const char *arguments)
{
	return parse_json(usage_text(formatted("--json %s", arguments)));
}

static double seconds_of(json_object *result, const char *user, const char *key)
{
	return number_at(find(result, "/rows", "user", user), formatted("/%s", key)) / NS_PER_SEC;
}

static double busy(const char *arguments)
{
	return sum(usage(arguments), "/rows", "busy_ns") / NS_PER_SEC;
}

static double sql(const char *query)
{
	struct database db;
	double result;

	store_open(&db, path, false);
	result = db_u64(&db, 0, query, "");
	if (!db_ok(&db))
		give_up("%s: %s", query, db.error);
	db_close(&db);
	return result;
}

/* To the microsecond. */
#define EXPECT_SECONDS(expected, seen) EXPECT_NEAR(expected, seen, 1e-6)

TEST(a_period_has_each_users_time_memory_and_energy)
{
	json_object *result, *ana;

	begin();
	START(ANA, .percent = 50, .memory_bytes = 2 * GIB);
	START(BEN, .percent = 10, .card = 1);
	pass(600);
	stop_recorder();
	result = usage("--since '2026-01-05 00:02' --until '2026-01-05 00:07'");
	ana = at(result, "/rows/0");
	EXPECT_STREQ("2026-01-05T00:02:00.000Z", text_at(result, "/since"));
	EXPECT_STREQ("2026-01-05T00:07:00.000Z", text_at(result, "/until"));
	EXPECT_EQ(0, length_at(result, "/gaps"));
	EXPECT_STREQ("1000", text_at(ana, "/uid"));
	EXPECT_STREQ("exact", text_at(ana, "/busy_accuracy"));
	EXPECT_SECONDS(150, seconds_of(result, "ana", "busy_ns"));
	EXPECT_SECONDS(150, seconds_of(result, "ana", "engines_ns/compute"));
	EXPECT_SECONDS(300, seconds_of(result, "ana", "held_ns"));
	EXPECT_SECONDS(30, seconds_of(result, "ben", "busy_ns"));
	EXPECT_NUMBER(50, number_at(ana, "/used_percent"));
	EXPECT_WITHIN_PERCENT(600.0 * GIB, number_at(ana, "/memory_byte_seconds"), 1e-6);
	EXPECT_NEAR(15000, number_at(ana, "/estimated_energy_joules"), 0.01);
	EXPECT_TRUE(is_null(ana, "/wait_others_ns"));
	EXPECT_STREQ("no_such_reading", text_at(ana, "/unavailable/wait_others_ns/reason"));
	EXPECT_CONTAINS(usage_text(""), "\nana      5m00s  10m00s  50.0%  0.333GiBh  ~8.33Wh");
	EXPECT_CONTAINS(usage_text("--csv"), "\n1000,ana,300000000000,353,");
}

TEST(a_large_sum_keeps_all_its_digits)
{
	begin();
	START(ANA, .percent = 50);
	stop_recorder();
	machine_run(200 * NS_PER_DAY + 246);
	start_recorder();
	stop_recorder();
	EXPECT_CONTAINS(usage_text("--json"), "\"busy_ns\":8640000000000123,");
}

TEST(rows_are_grouped_and_filtered_by_each_key)
{
	static const struct {
		const char *arguments, *key, *value;
		double seconds;
	} cases[] = {
		{ "--by process", "name", "train", 40 },
		{ "--by cgroup", "path", "/slurm", 60 },
		{ "--by job", "slurm_job", "4711", 60 },
		{ "--by job,user", "user", "ana", 60 },
		{ "--by pod", "pod", "web", 10 },
		{ "--by namespace", "namespace", "team", 10 },
		{ "--by device", "device", "0000:02:00.0", 30 },
		{ "--by device --user ben", "device", "0000:02:00.0", 10 },
		{ "--by device --user 1000", "device", "0000:02:00.0", 20 },
		{ "--job 4711", "user", "ana", 60 },
		{ "--pod web", "user", "ben", 10 },
		{ "-d 1", "user", "ana", 20 },
		{ "-d card0", "user", "ana", 40 },
		{ "-d 02:00.0 -d /dev/dri/card0", "user", "ana", 60 },
	};

	begin();
	START(ANA, .name = "train", .percent = 40, .cgroup = "/slurm", .slurm_job = "4711");
	START(ANA, .percent = 20, .card = 1, .cgroup = "/slurm", .slurm_job = "4711");
	START(BEN, .percent = 10, .card = 1, .cgroup = "/pod", .pod = "web");
	pass(100);
	stop_recorder();
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		json_object *row =
			find(usage(cases[i].arguments), "/rows", cases[i].key, cases[i].value);

		EXPECT_SECONDS(cases[i].seconds, number_at(row, "/busy_ns") / NS_PER_SEC);
	}
	EXPECT_EQ(1, length_at(usage("--pod web"), "/rows"));
	EXPECT_TRUE(is_null(usage("--by unit"), "/rows/0/unit"));
	EXPECT_SECONDS(70, busy("--by unit"));
	EXPECT_STREQ("drmscope: the history has no card '7'\n",
		     run("drmscope usage --history %s -d 7", path).err);
}

TEST(a_card_is_held_once_and_a_short_process_from_its_first_job_to_its_last)
{
	json_object *result;

	begin();
	START(ANA, .percent = 10);
	START(ANA, .percent = 10);
	for (int i = 0; i < 10; i++) {
		struct made_process *process = START(BEN, .percent = 50);

		machine_run(100 * NS_PER_MS);
		process->exited = true;
		machine_run(900 * NS_PER_MS);
		take_reading();
	}
	stop_recorder();
	result = usage("");
	EXPECT_SECONDS(10, seconds_of(result, "ana", "held_ns"));
	EXPECT_SECONDS(1, seconds_of(result, "ben", "held_ns"));
	EXPECT_TRUE(is_null(find(result, "/rows", "user", "ben"), "/memory_byte_seconds"));
}

TEST(the_idle_list_has_the_worst_first_and_nobody_whose_work_is_unseen)
{
	json_object *result;

	begin();
	START(.user = "small", .uid = 1, .memory_bytes = GIB, .cgroup = "/a");
	START(.user = "large", .uid = 2, .memory_bytes = 12 * GIB, .percent = 1, .cgroup = "/b");
	START(.user = "busy", .uid = 3, .memory_bytes = 20 * GIB, .percent = 30, .cgroup = "/c");
	START(.user = "rocm", .uid = 4, .memory_bytes = 30 * GIB, .is_rocm = true, .cgroup = "/d");
	pass(100);
	stop_recorder();
	result = usage("--idle");
	EXPECT_EQ(2, length_at(result, "/rows"));
	EXPECT_STREQ("large", text_at(result, "/rows/0/user"));
	EXPECT_STREQ("small", text_at(result, "/rows/1/user"));
	EXPECT_STREQ("/a", text_at(usage("--idle --by cgroup"), "/rows/1/path"));
	EXPECT_TRUE(is_null(find(usage(""), "/rows", "user", "rocm"), "/busy_ns"));
}

TEST(a_run_time_is_a_lower_bound_and_not_idle_if_it_is_late_by_over_a_minute)
{
	struct made_process *ana;
	json_object *result;

	begin();
	machine.driver = MADE_XE;
	ana = START(ANA, .percent = 50, .is_late = true);
	START(BEN, .percent = 50, .is_late = true, .cgroup = "/b");
	for (int round = 0; round < 10; round++) {
		ana->is_late = !(round % 2);
		pass(40);
	}
	stop_recorder();
	result = usage("");
	EXPECT_SECONDS(200, seconds_of(result, "ana", "busy_ns"));
	EXPECT_STREQ("exact", text_at(result, "/rows/0/busy_accuracy"));
	EXPECT_SECONDS(0, seconds_of(result, "ben", "busy_ns"));
	EXPECT_STREQ("lower_bound", text_at(result, "/rows/1/busy_accuracy"));
	EXPECT_EQ(0, length_at(usage("--idle"), "/rows"));
	EXPECT_EQ(0, length_at(usage("--idle --by cgroup"), "/rows"));
}

TEST(a_cards_time_that_no_row_explains_is_named)
{
	begin();
	START(ANA, .percent = 10, .cgroup = "/a");
	START(BEN, .percent = 60, .is_rocm = true, .cgroup = "/b");
	pass(100);
	stop_recorder();
	EXPECT_SECONDS(60, number_at(usage(""), "/unattributed_ns") / NS_PER_SEC);
	EXPECT_CONTAINS(usage_text(""), "busy for at least 1m00s more");
	EXPECT_EQ(NULL, strstr(usage_text("--user ana"), "busy for at least"));
}

TEST(a_jobs_report_is_there_as_soon_as_it_ends)
{
	struct made_process *job[2];
	const char *report;

	begin();
	for (int i = 0; i < 2; i++)
		job[i] = START(ANA, .percent = 40, .memory_bytes = 3 * GIB, .cgroup = "/slurm",
			       .slurm_job = "4711");
	pass(10);
	job[0]->percent = job[1]->percent = 10;
	pass(10);
	job[0]->exited = job[1]->exited = true;
	pass(1);
	report = usage_text("--job 4711");
	EXPECT_CONTAINS(report, "Job 4711 of ana, on 1 card from 2026-01-05 00:00:00 UTC to");
	EXPECT_CONTAINS(report, "Efficiency   50.0% of the 20.00s for which");
	EXPECT_CONTAINS(report, "Peak memory  6.00GiB");
	EXPECT_CONTAINS(report, " 50% |####");
	EXPECT_CONTAINS(usage_text("--job 1"), "No GPU use is recorded");
	stop_recorder();
}

TEST(an_ended_process_that_is_not_written_yet_keeps_the_readings_coming)
{
	begin();
	for (int i = 0; i < 20; i++) {
		struct made_process *process = START(ANA, .percent = 50);

		pass(1);
		process->exited = true;
		pass(1);
	}
	EXPECT_TRUE(history_recorder_wants_report(&recorder, JANUARY_5 + 41 * NS_PER_SEC));
	pass(21);
	EXPECT_FALSE(history_recorder_wants_report(&recorder, JANUARY_5 + 62 * NS_PER_SEC));
	stop_recorder();
}

FIXTURE(card){};

FIXTURE_VARIANT(card)
{
	enum made_driver driver;
};

FIXTURE_VARIANT_ADD(card, amdgpu){ MADE_AMDGPU };
FIXTURE_VARIANT_ADD(card, xe){ MADE_XE };
FIXTURE_VARIANT_ADD(card, i915){ MADE_I915 };

FIXTURE_SETUP(card)
{
	begin();
	machine.driver = variant->driver;
}

FIXTURE_TEARDOWN(card)
{
}

TEST_F(card, whenever_the_recorder_stops_each_job_is_recorded_once)
{
	struct made_process *all[120];
	unsigned int seed = 1;
	double truth = 0;

	for (size_t i = 0; i < ARRAY_SIZE(all); i++) {
		all[i] = START(.uid = i % 3, .percent = 1 + i % 7, .cgroup = formatted("/%zu", i));
		pass(rand_r(&seed) % 50);
		if (i >= 2)
			all[i - 2]->exited = true;
		if (i >= 20)
			all[i - 20]->evicted = true;
		if (rand_r(&seed) % 3)
			continue;
		if (!recorder.path)
			start_recorder();
		else if (rand_r(&seed) % 2)
			stop_recorder();
		else
			abandon_recorder();
	}
	if (!recorder.path)
		start_recorder();
	stop_recorder();
	for (size_t i = 0; i < ARRAY_SIZE(all); i++)
		truth += (double)all[i]->busy_ns / NS_PER_SEC;
	EXPECT_SECONDS(truth, busy(""));
	EXPECT_SECONDS(truth, busy("--by cgroup"));
}

TEST_F(card, a_process_that_was_evicted_in_a_gap_and_returned_has_its_new_time)
{
	struct made_process *process = START(ANA, .percent = 50);

	pass(100);
	stop_recorder();
	process->busy_ns = process->jobs = 0;
	pass(20);
	start_recorder();
	stop_recorder();
	EXPECT_SECONDS(60, busy(""));
}

TEST_F(card, what_was_counted_with_no_recorder_is_in_the_gap)
{
	struct made_process *ana, *ben;
	json_object *result;

	ana = START(ANA, .percent = 50);
	pass(120);
	stop_recorder();
	ben = START(BEN, .percent = 10);
	pass(60);
	ben->exited = true;
	pass(120);
	ana->evicted = ana->exited = true;
	start_recorder();
	pass(60);
	stop_recorder();
	result = usage("--since '2026-01-05 00:02' --until '2026-01-05 00:06'");
	EXPECT_EQ(1, length_at(result, "/gaps"));
	EXPECT_STREQ("2026-01-05T00:02:00.000Z", text_at(result, "/gaps/0/since"));
	EXPECT_STREQ("2026-01-05T00:05:00.000Z", text_at(result, "/gaps/0/until"));
	EXPECT_SECONDS(6, seconds_of(result, "ben", "busy_ns"));
	EXPECT_SECONDS(60, seconds_of(result, "ben", "held_ns"));
	EXPECT_TRUE(is_null(find(result, "/rows", "user", "ben"), "/estimated_energy_joules"));
	/* Only what the evicted process gained in the gap is nobody's. */
	EXPECT_TRUE(is_null(result, "/rows/0/user"));
	EXPECT_SECONDS(90, number_at(result, "/rows/0/busy_ns") / NS_PER_SEC);
	EXPECT_CONTAINS(usage_text("--since '2026-01-05 00:02:30'"), "The period is wider");
	EXPECT_CONTAINS(usage_text("--csv --until '2026-01-05 00:06'"), "Z,180000000000\n");
}

TEST(a_short_gap_has_rows_of_its_own)
{
	begin();
	START(ANA, .percent = 50);
	pass(10);
	stop_recorder();
	pass(10);
	start_recorder();
	pass(10);
	stop_recorder();
	EXPECT_SECONDS(5, busy("--since '2026-01-05 00:00:10' --until '2026-01-05 00:00:20'"));
}

TEST(ended_processes_that_are_listed_again_are_not_recorded_again)
{
	struct made_process *process;

	begin();
	process = START(ANA, .percent = 50);
	pass(10);
	process->exited = true;
	pass(200);
	machine.read_ns = 0;
	pass(10);
	stop_recorder();
	EXPECT_SECONDS(5, busy(""));
	EXPECT_SECONDS(5, busy("--by cgroup"));
}

TEST(replacing_the_pins_records_nothing_twice)
{
	struct made_process *ana;

	begin();
	ana = START(ANA, .percent = 50);
	pass(100);
	/* The new programs have counted beside the old for two seconds. */
	machine.counting_since = JANUARY_5 + 98 * NS_PER_SEC;
	ana->busy_ns = NS_PER_SEC;
	pass(1);
	pass(99);
	stop_recorder();
	EXPECT_SECONDS(99.5, busy(""));
}

TEST(an_estimate_that_outlasts_the_pins_is_recorded_once)
{
	begin();
	START(ANA, .percent = 50, .is_estimated = true);
	pass(100);
	machine.counting_since = JANUARY_5 + 100 * NS_PER_SEC;
	pass(1);
	pass(99);
	stop_recorder();
	EXPECT_SECONDS(99.5, busy(""));
	EXPECT_CONTAINS(usage_text(""), "~1m40s");
}

TEST_F(card, a_file_that_is_moved_away_is_whole_and_the_new_one_goes_on_from_it)
{
	struct made_process *ended = START(BEN, .percent = 10);

	START(ANA, .percent = 50);
	pass(10);
	ended->exited = true;
	pass(90);
	must("mv %s %s.old", path, path);
	pass(50);
	ended->evicted = true;
	pass(20);
	abandon_recorder();
	start_recorder();
	pass(30);
	stop_recorder();
	EXPECT_NEAR(40, busy(""), 1);
	EXPECT_SECONDS(101, busy(formatted("--history %s.old", path)));
}

TEST(a_gap_costs_a_rocm_tenant_its_estimate_but_not_its_jobs)
{
	begin();
	START(ANA, .percent = 10, .has_rocm_too = true);
	for (int round = 0; round < 2; round++) {
		pass(100);
		stop_recorder();
		pass(50);
		start_recorder();
	}
	stop_recorder();
	EXPECT_SECONDS(30, seconds_of(usage(""), "ana", "engines_ns/copy"));
	EXPECT_SECONDS(230, busy(""));
}

TEST(a_reboot_loses_nothing_even_if_the_clock_is_then_behind)
{
	begin();
	START(ANA, .percent = 50);
	pass(100);
	stop_recorder();
	machine_boot(JANUARY_5 - HOUR * NS_PER_SEC, 2);
	START(ANA, .percent = 50);
	pass(20);
	start_recorder();
	pass(20);
	stop_recorder();
	EXPECT_SECONDS(70, busy(""));
}

TEST(pins_that_were_out_of_reach_for_a_while_are_not_recorded_again)
{
	begin();
	START(ANA, .percent = 50);
	pass(100);
	for (int round = 0; round < 2; round++) {
		struct made_process *process = machine.processes.items[0];

		stop_recorder();
		/* First a recorder counts by itself, from zero. Then the pins are back. */
		machine.counting_since = JANUARY_5 + (round ? 0 : 100 * NS_PER_SEC);
		process->busy_ns = round ? 100 * NS_PER_SEC : 0;
		start_recorder();
		pass(100);
	}
	stop_recorder();
	EXPECT_SECONDS(150, busy(""));
}

TEST(a_step_of_the_clock_adds_and_loses_nothing)
{
	json_object *result;

	begin();
	START(ANA, .percent = 50);
	pass(200);
	machine.clock_offset_ns -= 150 * NS_PER_SEC;
	pass(200);
	machine.clock_offset_ns += DAY * NS_PER_SEC * 100;
	pass(200);
	abandon_recorder();
	machine.clock_offset_ns -= DAY * NS_PER_SEC * 100;
	pass(100);
	start_recorder();
	stop_recorder();
	result = usage("");
	EXPECT_SECONDS(350, seconds_of(result, "ana", "busy_ns"));
	EXPECT_SECONDS(700, seconds_of(result, "ana", "held_ns"));
	EXPECT_STREQ("2026-04-15T00:04:10.000Z", text_at(result, "/gaps/0/until"));
}

static void skip_days(uint64_t days)
{
	machine.clock_offset_ns += days * DAY * NS_PER_SEC;
	pass(1);
	/* Long enough for the recorder to trust the clock, and to apply its limits. */
	for (int i = 0; i < 17; i++) {
		machine_run(59 * NS_PER_SEC);
		take_reading();
	}
}

TEST(a_clock_that_is_years_ahead_for_some_minutes_removes_nothing)
{
	limits.keep_ns = 30 * NS_PER_DAY;
	begin();
	START(ANA, .percent = 50);
	pass(1000);
	machine.clock_offset_ns += 3000 * NS_PER_DAY;
	pass(300);
	machine.clock_offset_ns -= 3000 * NS_PER_DAY;
	pass(1000);
	stop_recorder();
	EXPECT_SECONDS(1150, busy(""));
}

TEST(adjacent_periods_share_a_merged_row_and_say_that_they_estimate)
{
	struct made_process *process;
	json_object *first;

	begin();
	process = START(ANA, .percent = 50);
	pass(1200);
	process->exited = true;
	pass(1);
	skip_days(10);
	stop_recorder();
	first = usage("--until '2026-01-05 00:05'");
	EXPECT_SECONDS(150, seconds_of(first, "ana", "busy_ns"));
	EXPECT_STREQ("estimated", text_at(first, "/rows/0/busy_accuracy"));
	EXPECT_STREQ("2026-01-05T00:05:00.000Z", text_at(first, "/until"));
	EXPECT_SECONDS(450, busy("--since '2026-01-05 00:05'"));
	EXPECT_STREQ("exact", text_at(usage(""), "/rows/0/busy_accuracy"));
}

/* Central European time, whose days of 23 and 25 hours are 29 March and 25 October 2026. */
TEST(merging_keeps_the_sum_of_each_local_day_when_summer_time_changes)
{
	static const struct {
		uint64_t start_s;
		const char *period;
		double hours;
	} days[] = { { 1774735200, "--since 2026-03-29 --until 2026-03-30", 23 },
		     { 1792875600, "--since 2026-10-25 --until 2026-10-26", 25 } };

	for (size_t i = 0; i < ARRAY_SIZE(days); i++) {
		struct made_process *process;
		const char *before;

		begin_at("CET-1CEST,M3.5.0,M10.5.0/3", days[i].start_s * NS_PER_SEC);
		db_script(&recorder.db, "PRAGMA synchronous = OFF");
		process = START(ANA, .percent = 50, .memory_bytes = GIB);
		pass(27 * HOUR);
		process->exited = true;
		pass(1);
		before = usage_text(formatted("--json %s", days[i].period));
		EXPECT_SECONDS(days[i].hours * HOUR / 2,
			       seconds_of(parse_json(before), "ana", "busy_ns"));

		skip_days(10);
		EXPECT_NUMBER(27, sql("SELECT count(*) FROM usage WHERE held_ns"));
		EXPECT_STREQ(before, usage_text(formatted("--json %s", days[i].period)));
		skip_days(100);
		stop_recorder();
		EXPECT_NUMBER(3, sql("SELECT count(*) FROM usage WHERE held_ns"));
		EXPECT_STREQ(before, usage_text(formatted("--json %s", days[i].period)));
		EXPECT_NUMBER(
			days[i].hours * HOUR,
			sql("SELECT max(covered_ms) / 1000 FROM samples WHERE busy_centipercent = 5000"));
	}
}

TEST(what_is_older_than_keep_becomes_a_gap)
{
	json_object *result;

	limits.keep_ns = 2 * NS_PER_DAY;
	begin();
	START(ANA, .percent = 50, .cgroup = "/old");
	pass(100);
	machine.processes.count = 0;
	skip_days(1);
	EXPECT_SECONDS(50, busy(""));
	skip_days(3);
	stop_recorder();
	result = usage("--since 2026-01-05 --until 2026-01-06");
	EXPECT_EQ(0, length_at(result, "/rows"));
	EXPECT_STREQ("2026-01-05T00:00:00.000Z", text_at(result, "/gaps/0/since"));
	EXPECT_NUMBER(
		0,
		sql("SELECT count(*) FROM (SELECT id FROM tenants UNION SELECT id FROM cgroups)"));
}

TEST(a_file_at_its_limit_stops_growing_and_keeps_the_latest_days)
{
	struct stat status;

	limits.max_bytes = 100000;
	begin();
	db_script(&recorder.db, "PRAGMA synchronous = OFF");
	for (int day = 0; day < 40; day++) {
		for (int i = 0; i < 50; i++)
			START(ANA, .percent = 1, .cgroup = formatted("/%d/%d", day, i));
		pass(2);
		vec_for_each(process, &machine.processes)
			(*process)->exited = true;
		pass(1);
		machine.processes.count = 0;
		skip_days(1);
	}
	stop_recorder();
	ASSERT_EQ(0, stat(path, &status));
	EXPECT_GT(150000, status.st_size);
	EXPECT_SECONDS(3, busy("--since 2026-02-11"));
	EXPECT_SECONDS(0, busy("--until 2026-01-20"));
}

TEST(a_card_has_means_and_peaks_every_ten_seconds)
{
	struct history_reports history = { 0 };
	const struct drmscope_record *device, *process;
	struct drmscope_record *report;

	begin();
	START(ANA, .name = "train", .percent = 50, .memory_bytes = GIB);
	pass(70);
	machine.watts = 300;
	pass(1);
	machine.watts = 100;
	pass(49);
	stop_recorder();
	EXPECT_NUMBER(24, sql("SELECT count(*) FROM samples"));
	EXPECT_NUMBER(3000, sql("SELECT max(peak_deciwatts) FROM samples"));

	ASSERT_TRUE(history_reports_open(&history, path));
	report = history_reports_read(&history, 7, true);
	ASSERT_NE(NULL, report) TH_LOG("%s", history.db.error);
	device = drmscope_record_first(report, DRMSCOPE_SCOPE_DEVICE);
	process = drmscope_record_first(device, DRMSCOPE_SCOPE_PROCESS);
	EXPECT_NUMBER(120, number_or(device, DRMSCOPE_POWER_WATTS, NAN));
	EXPECT_STREQ("ana", text_or(process, DRMSCOPE_USER, ""));
	EXPECT_NUMBER(50, number_or(process, DRMSCOPE_BUSY_PERCENT, NAN));
	EXPECT_SECONDS(40, number_or(process, DRMSCOPE_BUSY_NS, NAN) / NS_PER_SEC);
	EXPECT_NEAR(GIB, number_or(process, DRMSCOPE_MEMORY_USED_BYTES, NAN), 1);
	drmscope_record_free(report);
	history_reports_close(&history);
}

TEST(top_opens_a_moment_and_steps_and_jumps)
{
	struct made_process *first;
	struct screen screen;

	begin();
	first = START(ANA, .name = "train", .percent = 50);
	pass(300);
	first->exited = true;
	START(BEN, .name = "infer", .percent = 20);
	pass(300);
	stop_recorder();
	screen = screen_open(120, 40,
			     formatted("env TZ=UTC drmscope top --history %s --at 00:02", path));
	ASSERT_TRUE(screen_shows(&screen, "2026-01-05 00:02:10 UTC.* step 13 of 60"));
	ASSERT_TRUE(screen_shows(&screen, "ana .* 50.0% .*train"));
	screen_press(&screen, "Right");
	ASSERT_TRUE(screen_shows(&screen, "00:02:20 UTC"));
	screen_press(&screen, ": 00:08 Enter");
	ASSERT_TRUE(screen_shows(&screen, "ben .* 20.0% .*infer"));
	ASSERT_TRUE(screen_lacks(&screen, "train"));
	screen_press(&screen, ": 2025-01-01 Enter");
	ASSERT_TRUE(screen_shows(&screen, "Nothing was recorded at 2025-01-01"));
	EXPECT_EQ(2, run("drmscope top --history %s --at noon", path).status);
}

TEST(while_writing_fails_rows_wait_in_memory)
{
	struct rlimit limit;

	begin();
	START(ANA, .percent = 50);
	pass(90);
	signal(SIGXFSZ, SIG_IGN);
	getrlimit(RLIMIT_FSIZE, &limit);
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 1, limit.rlim_max });
	START(BEN, .percent = 10);
	pass(200);
	setrlimit(RLIMIT_FSIZE, &limit);
	EXPECT_CONTAINS(recorder.reported, "File too large");
	EXPECT_NEAR(30, busy(""), 1);
	pass(60);
	EXPECT_STREQ("", recorder.reported);
	stop_recorder();
	EXPECT_SECONDS(175 + 26, busy(""));
	EXPECT_EQ(0, length_at(usage("--until '2026-01-05 00:05'"), "/gaps"));
}

TEST(a_reader_in_a_transaction_does_not_hold_the_writer_up)
{
	struct child reader;

	begin();
	START(ANA, .percent = 50);
	reader = start(
		"(echo 'BEGIN; SELECT count(*) FROM usage;'; sleep 1000) | sqlite3 -readonly %s",
		path);
	ASSERT_STREQ("0", next_line(&reader));
	pass(120);
	EXPECT_SECONDS(60, busy(""));
	stop_recorder();
}

TEST(hostile_names_stay_text)
{
	static const char name[] = "=');DROP TABLE usage;--\"<script>,\n\033[2J\xff";
	const char *page = formatted("%s/page.html", scratch_dir());

	begin();
	START(.name = name, .user = name, .cgroup = name, .slurm_job = name, .pod = name,
	      .percent = 50);
	pass(10);
	stop_recorder();
	setenv("NAME", name, 1);
	EXPECT_SECONDS(5,
		       busy("--by user,process,cgroup,job,pod --job \"$NAME\" --user \"$NAME\""));
	EXPECT_SECONDS(0, busy("--job \"' OR ''='\""));
	EXPECT_CONTAINS(usage_text("--job \"$NAME\""), "<script>,\\x0a\\x1b[2J\\xff of =');DROP");
	EXPECT_CONTAINS(usage_text("--csv --by pod"),
			",\"'=');DROP TABLE usage;--\"\"<script>,\\x0a");
	EXPECT_EQ(NULL,
		  strchr(usage_text(formatted("--by process --export-html %s", page)), '\033'));
	EXPECT_EQ(NULL, strstr(must("cat %s", page), "<script"));
	EXPECT_CONTAINS(must("cat %s", page), "<g class=\"busy\">\n<rect class=\"bar\"");
}

TEST(files_of_several_hosts_are_summed)
{
	const char *first;
	json_object *result;

	for (int host = 0; host < 2; host++) {
		first = path;
		begin();
		START(ANA, .percent = 50);
		pass(60 + 60 * host);
		stop_recorder();
		must("sqlite3 %s \"UPDATE recorder SET host = 'node%d'\"", path, host);
	}
	result = usage(
		formatted("--history %s --history %s --until '2026-01-05 00:02'", first, path));
	EXPECT_SECONDS(90, seconds_of(result, "ana", "busy_ns"));
	EXPECT_SECONDS(180, seconds_of(result, "ana", "held_ns"));
	EXPECT_EQ(1, length_at(result, "/gaps"));
	EXPECT_STREQ("node0", text_at(result, "/gaps/0/host"));
	EXPECT_STREQ("node1",
		     text_at(usage(formatted("--history %s --by host", first)), "/rows/0/host"));
}

TEST(the_time_since_a_recent_write_is_not_said_to_have_had_no_recorder)
{
	begin_at("UTC", clock_ns(CLOCK_REALTIME) - 80 * NS_PER_SEC);
	stop_recorder();
	EXPECT_CONTAINS(usage_text("--since -30s"),
			"Nothing has been written yet of the time from");
	EXPECT_CONTAINS(usage_text("--since -1h --until -30m"), "Nothing was recording");
}

TEST(an_empty_period_is_no_error_and_a_bad_option_is)
{
	static const char *const bad[] = { "--since soon", "--until 2026-02-30",
					   "--by colour",  "--by user,",
					   "--json --csv", "--since -1h --until -2h" };
	const char *period = "--since 2020-01-01 --until 2020-01-02";

	begin();
	stop_recorder();
	EXPECT_STREQ(
		"{\"schema\":1,\"since\":\"2020-01-01T00:00:00.000Z\",\"until\":\"2020-01-02T00:00:00.000Z\","
		"\"rows\":[],\"gaps\":[{\"since\":\"2020-01-01T00:00:00.000Z\",\"until\":\"2020-01-02T00:00:00.000Z\"}]}\n",
		usage_text(formatted("--json %s", period)));
	EXPECT_CONTAINS(usage_text(period),
			"No GPU use is recorded from 2020-01-01 00:00:00 UTC to");
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		struct result result = run("drmscope usage --history %s %s", path, bad[i]);

		EXPECT_EQ(2, result.status);
		EXPECT_EQ(1, count_lines(result.err));
	}
}

static const char *serve_command(void)
{
	const char *root = scratch_dir();

	add_card(root, 0, "0000:03:00.0", "amdgpu", "1002:73BF");
	return formatted("drmscope serve --sysroot %s --history %s", root, path);
}

TEST(a_file_that_cannot_be_used_gets_one_message_and_stays_as_it_is)
{
	static const char *const cases[][2] = {
		{ "sqlite3 $F 'PRAGMA user_version = 2'",
		  "schema version 2, from a newer drmscope" },
		{ "rm $F*; sqlite3 $F 'CREATE TABLE t (a)'", "a database of another program" },
		{ "rm $F*; seq 1000 >$F", "it is damaged, or is not a history" },
		{ "truncate -s 9000 $F", "it is damaged" },
		{ "seq 9000 | head -c 20000 | dd of=$F bs=1024 seek=4 conv=notrunc",
		  "it is damaged" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct result results[3];
		struct server server;
		const char *before;

		begin();
		START(ANA, .percent = 50);
		pass(600);
		stop_recorder();
		before = must("F=%s; %s; cksum $F", path, cases[i][0]);
		server = serve("%s", serve_command());
		EXPECT_CONTAINS(scrape(&server), "drmscope_device_info");
		finish(&server.child, SIGTERM);
		results[0] = run("%s --listen none", serve_command());
		results[1] = run("drmscope usage --history %s", path);
		results[2] = run("drmscope top --history %s", path);
		for (size_t j = 0; j < ARRAY_SIZE(results); j++) {
			EXPECT_EQ(1, results[j].status);
			EXPECT_EQ(1, count_lines(results[j].err));
			EXPECT_CONTAINS(results[j].err, cases[i][1]);
		}
		EXPECT_STREQ(before, must("cksum %s", path));
	}
}

/* SQLite has no checksums, so a changed figure cannot be noticed. */
TEST(a_file_with_changed_bytes_is_read_or_refused)
{
	unsigned int seed = 1, refused = 0;
	struct stat status;

	path = formatted("%s/history.db", scratch_dir());
	ASSERT_EQ(0, stat(STORED_FILE, &status));
	for (int round = 0; round < 30; round++) {
		struct history_reports history = { 0 };
		struct result result;
		FILE *file;

		must("cp " STORED_FILE " %s", path);
		file = fopen(path, "r+");
		for (int i = 0; i < 12; i++) {
			fseek(file, rand_r(&seed) % status.st_size, SEEK_SET);
			putc(rand_r(&seed), file);
		}
		fclose(file);
		result = run("drmscope usage --history %s --export-html %s.html %s", path, path,
			     round % 2 ? "--job 4711" : "--by user,process,pod,device --json");
		ASSERT_EQ(result.status, count_lines(result.err)) TH_LOG("%s", result.err);
		refused += result.status;
		history_reports_open(&history, path);
		for (size_t step = 0; step < history.steps.count; step++)
			drmscope_record_free(history_reports_read(&history, step, true));
		history_reports_close(&history);
	}
	EXPECT_LT(0, refused);
}

TEST(the_file_is_for_the_group_and_has_one_writer)
{
	struct server server;

	path = formatted("%s/history.db", scratch_dir());
	umask(077);
	server = serve("%s", serve_command());
	scrape(&server);
	EXPECT_STREQ("640\n640\n640\n", must("stat -c %%a %s*", path));
	EXPECT_CONTAINS(run("%s --listen none", serve_command()).err,
			"another drmscope is recording");
	EXPECT_EQ(0, finish(&server.child, SIGTERM).status);
	EXPECT_NUMBER(1, sql("SELECT count(*) FROM cards WHERE address = '0000:03:00.0'"));
}

/* With SAVE_HISTORY=FILE it writes a file like the stored one, for the next schema. */
TEST(a_file_of_schema_1_can_be_read_and_continued)
{
	json_object *result;

	begin();
	START(ANA, .name = "train", .percent = 50, .memory_bytes = GIB, .cgroup = "/slurm",
	      .slurm_job = "4711");
	START(BEN, .percent = 10, .card = 1, .cgroup = "/pod", .pod = "web");
	pass(180);
	stop_recorder();
	if (getenv("SAVE_HISTORY"))
		must("cp %s \"$SAVE_HISTORY\"", path);
	must("rm %s*; cp " STORED_FILE " %s", path, path);
	result = usage("--by user,job,pod");
	EXPECT_SECONDS(90, seconds_of(result, "ana", "busy_ns"));
	EXPECT_STREQ("4711", text_at(result, "/rows/0/slurm_job"));
	EXPECT_STREQ("web", text_at(result, "/rows/1/pod"));
	pass(20);
	start_recorder();
	stop_recorder();
	EXPECT_SECONDS(120, busy(""));
}

TEST_HARNESS_MAIN

// SPDX-License-Identifier: GPL-2.0
/* The exporter's totals and page, over snapshots that the tests make up. Times are in seconds. */
#include "cmd/serve/exporter.h"

#include "model/record.h"
#include "support/harness.h"
#include "support/scrape.h"

#define BUSY	  "drmscope_cgroup_busy_seconds_total"
#define NAMESPACE "drmscope_namespace_busy_seconds_total"
#define JOB	  "drmscope_slurm_job_busy_seconds_total"
#define USER	  "drmscope_user_busy_seconds_total"
#define DEVICE	  "drmscope_device_busy_seconds_total"
#define OTHER	  "cgroup=\"other\""
#define RETENTION 300
#define LIMIT	  4

enum state {
	LIVE,
	REMOVED,
	UNSEEN, /* whether it has been removed */
	FOLDED,
};

/* Each test is a process of its own. */
static struct exporter exporter;
static struct arena arena;
static struct drmscope_record *report, *device;
static uint64_t now_s, since_s = 1;
static const char *state_file = "/nonexistent/state";

static void begin(void)
{
	if (!exporter.options.max_tenants)
		exporter_init(&exporter,
			      &(struct exporter_options){ .max_tenants = LIMIT,
							  .retention_ns = RETENTION * NS_PER_SEC,
							  .state_file = state_file });
	arena_reset(&arena);
	report = record_new(&arena);
	record_u64(report, DRMSCOPE_COUNTING_SINCE, NULL, since_s * NS_PER_SEC);
	device = record_add_child(report, DRMSCOPE_SCOPE_DEVICE);
	record_text(device, DRMSCOPE_ID, NULL, "gpu");
}

/* The instance is the path, and may end in a mark such as "#2" that the path does not have. */
static struct drmscope_record *tenant(enum drmscope_scope scope, const char *instance,
				      const char *kind, const char *accuracy)
{
	struct drmscope_record *record = record_add_child(device, scope);

	record_text(record, DRMSCOPE_KIND, NULL, kind);
	record_text(record, scope == DRMSCOPE_SCOPE_CGROUP ? DRMSCOPE_PATH : DRMSCOPE_NAME, NULL,
		    formatted("%.*s", (int)strcspn(instance, "#"), instance));
	record_text(record, DRMSCOPE_INSTANCE, NULL, instance);
	record_text(record, DRMSCOPE_BUSY_ACCURACY, NULL, accuracy);
	return record;
}

static void set_busy(struct drmscope_record *record, const char *source, double busy)
{
	record_u64(record, DRMSCOPE_BUSY_NS, source, busy * NS_PER_SEC);
	record_member_u64(record, DRMSCOPE_ENGINES_NS, "compute", source, busy * NS_PER_SEC);
}

static struct drmscope_record *cgroup_with_jobs(const char *instance, enum state state, double busy,
						uint64_t jobs)
{
	struct drmscope_record *record = tenant(DRMSCOPE_SCOPE_CGROUP, instance,
						state == FOLDED ? "other" : "cgroup", "exact");

	if (state != UNSEEN)
		record_u64(record, DRMSCOPE_REMOVED, NULL, state == REMOVED);
	set_busy(record, "any source", busy);
	record_u64(record, DRMSCOPE_JOBS, "any source", jobs);
	return record;
}

/* Its jobs take a second each. */
static struct drmscope_record *cgroup(const char *instance, enum state state, double busy)
{
	return cgroup_with_jobs(instance, state, busy, busy);
}

static void pod(const char *path, enum state state, double busy)
{
	record_text(cgroup(path, state, busy), DRMSCOPE_NAMESPACE, NULL, "team");
}

static void service(int run, enum state state, double busy)
{
	record_text(cgroup(formatted("/backup.service#%d", run), state, busy), DRMSCOPE_UNIT, NULL,
		    "backup.service");
}

static struct drmscope_record *job_step(const char *job, int step, enum state state, double busy)
{
	struct drmscope_record *record = cgroup(formatted("/job_%s/%d", job, step), state, busy);

	record_text(record, DRMSCOPE_SLURM_JOB, NULL, job);
	return record;
}

/* @user is NULL while the name service has not answered. */
static struct drmscope_record *process(const char *instance, int uid, const char *user, double busy)
{
	struct drmscope_record *record =
		tenant(DRMSCOPE_SCOPE_PROCESS, instance, "process", "exact");

	record_u64(record, DRMSCOPE_UID, NULL, uid);
	if (user)
		record_text(record, DRMSCOPE_USER, NULL, user);
	set_busy(record, "any source", busy);
	return record;
}

/* A pod on a card that is not traced. */
static struct drmscope_record *untraced_pod(const char *path, const char *accuracy)
{
	struct drmscope_record *record = tenant(DRMSCOPE_SCOPE_CGROUP, path, "cgroup", accuracy);

	record_text(record, DRMSCOPE_NAMESPACE, NULL, "team");
	return record;
}

static void device_busy(const char *accuracy, double busy)
{
	record_u64(device, DRMSCOPE_JOBS, "any source", 1);
	record_u64(device, DRMSCOPE_LOST_EVENTS, "any source", 0);
	record_u64(device, DRMSCOPE_BUSY_NS, "any source", busy * NS_PER_SEC);
	record_text(device, DRMSCOPE_BUSY_ACCURACY, NULL, accuracy);
}

static void ring(double busy)
{
	struct drmscope_record *record = record_add_child(device, DRMSCOPE_SCOPE_RING);

	record_text(record, DRMSCOPE_NAME, NULL, "comp");
	record_text(record, DRMSCOPE_ENGINE, NULL, "compute");
	record_u64(record, DRMSCOPE_BUSY_NS, "scheduler", busy * NS_PER_SEC);
}

/* Hands over the snapshot, as one taken @seconds after the last. */
static void reading(uint64_t seconds)
{
	now_s += seconds;
	record_u64(report, DRMSCOPE_INTERVAL_NS, "clock", seconds * NS_PER_SEC);
	exporter_update(&exporter, report, now_s * NS_PER_SEC);
}

static void start_empty(void)
{
	begin();
	reading(1);
	begin();
}

static void restart(void)
{
	exporter_free(&exporter);
	exporter = (struct exporter){ 0 };
	begin();
}

static const char *page(void)
{
	return kept(exporter_page(&exporter, NULL).bytes);
}

TEST(a_tenant_stays_for_the_retention_time_and_its_namespace_longer)
{
	start_empty();
	pod("/a", REMOVED, 5);
	reading(1);
	begin();
	reading(RETENTION);
	EXPECT_NUMBER(5, sample(page(), BUSY, "/a"));
	begin();
	reading(1);
	EXPECT_TRUE(isnan(sample(page(), BUSY, "")));
	EXPECT_EQ(0, exporter.cgroups.tenants.all.count);
	EXPECT_EQ(0, exporter.cgroup_gains.instances.all.count);
	begin();
	reading(24 * 3600);
	EXPECT_NUMBER(5, sample(page(), NAMESPACE, "team"));
	begin();
	reading(2 * 3600);
	EXPECT_TRUE(isnan(sample(page(), NAMESPACE, "")));
}

TEST(a_job_stays_until_it_has_been_scraped_and_then_for_the_retention_time)
{
	start_empty();
	job_step("7", 0, REMOVED, 2);
	job_step("7", 1, REMOVED, 3);
	reading(1);
	begin();
	reading(10ULL * RETENTION);
	EXPECT_CONTAINS(page(), JOB "{device=\"gpu\",slurm_job=\"7\",engine=\"compute\"} 5\n");
	begin();
	reading(RETENTION);
	EXPECT_NUMBER(5, sample(page(), JOB, ""));
	begin();
	reading(1);
	EXPECT_TRUE(isnan(sample(page(), JOB, "")));
	/* A later step goes on from there. From zero, it would look like an increase of 1. */
	begin();
	job_step("7", 2, LIVE, 6);
	reading(3600);
	EXPECT_NUMBER(11, sample(page(), JOB, ""));
}

TEST(jobs_from_before_the_start_take_no_room_and_those_beyond_the_limit_are_summed)
{
	begin();
	for (int i = 0; i < LIMIT; i++)
		job_step(formatted("%d", i), 0, REMOVED, 100);
	reading(1);
	begin();
	for (int i = 0; i < LIMIT + 2; i++)
		job_step(formatted("1%d", i), 0, LIVE, 1);
	reading(1);
	EXPECT_NUMBER(LIMIT + 2, sample(page(), JOB, ""));
	EXPECT_NUMBER(2, sample(page(), JOB, "slurm_job=\"(other)\""));
}

TEST(all_time_goes_to_some_user_without_series_for_processes)
{
	start_empty();
	record_u64(process("a", 1000, "ana", 2), DRMSCOPE_EXITED, NULL, true);
	process("b", 1000, "ana", 3);
	process("c", 1001, NULL, 7);
	set_busy(tenant(DRMSCOPE_SCOPE_PROCESS, "kernel", "kernel", "exact"), "any source", 11);
	set_busy(tenant(DRMSCOPE_SCOPE_PROCESS, "far", "process", "estimated"), "any source", 13);
	reading(1);
	EXPECT_CONTAINS(page(),
			USER "{device=\"gpu\",uid=\"1000\",user=\"ana\",engine=\"compute\"} 5\n");
	EXPECT_NUMBER(7, sample(page(), USER, "user=\"1001\""));
	EXPECT_NUMBER(11, sample(page(), USER, "user=\"(kernel)\""));
	EXPECT_NUMBER(13, sample(page(), USER, "user=\"(unknown)\""));
	EXPECT_NUMBER(1, sample(page(), "drmscope_user_busy_accuracy_info",
				"user=\"(unknown)\",value=\"estimated\""));
	EXPECT_EQ(NULL, strstr(page(), "drmscope_process_"));
}

TEST(a_name_that_comes_late_takes_over_only_what_was_not_scraped)
{
	start_empty();
	process("a", 1000, NULL, 2);
	reading(1);
	EXPECT_NUMBER(2, sample(page(), USER, "user=\"1000\""));
	begin();
	process("a", 1000, NULL, 5);
	reading(1);
	begin();
	process("a", 1000, "ana", 6);
	process("b", 1000, NULL, 10);
	reading(1);
	EXPECT_NUMBER(14, sample(page(), USER, "user=\"ana\""));
	EXPECT_NUMBER(14, sample(page(), USER, ""));
	EXPECT_NUMBER(1, sample(page(), "drmscope_user_busy_accuracy_info", "ana"));
}

TEST(memory_adds_up_to_byte_seconds_where_it_is_known)
{
	static const char *const kinds[] = { "cgroup", "slurm_job", "user" };

	start_empty();
	for (int seconds = 1; seconds <= 3; seconds++) {
		begin();
		record_u64(job_step("7", 0, LIVE, 0), DRMSCOPE_MEMORY_USED_BYTES, "fdinfo",
			   1000ULL * seconds);
		record_u64(process("a", 1000, "ana", 0), DRMSCOPE_MEMORY_USED_BYTES, "fdinfo",
			   1000ULL * seconds);
		job_step("unknown", 0, LIVE, 0);
		process("b", 1001, "unknown", 0);
		reading(seconds);
	}
	begin();
	reading(1);
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		const char *name = formatted("drmscope_%s_memory_byte_seconds_total", kinds[i]);

		EXPECT_NUMBER(1000 + 4000 + 9000, sample(page(), name, ""));
		EXPECT_TRUE(isnan(sample(page(), name, "unknown")));
	}
}

static void ended_job(const char *job, double busy, uint64_t idle_s)
{
	record_u64(job_step(job, 0, REMOVED, busy), DRMSCOPE_IDLE_NS, "clock", idle_s * NS_PER_SEC);
}

TEST(a_job_that_is_listed_again_after_a_migration_of_the_pins_is_not_charged_again)
{
	start_empty();
	ended_job("old", 5, 0);
	reading(1);
	begin();
	reading(100);
	begin();
	ended_job("old", 5, 200);
	/* This one ran just after the previous reading. */
	ended_job("new", 7, 99);
	reading(100);
	EXPECT_NUMBER(5, sample(page(), JOB, "old"));
	EXPECT_NUMBER(5, sample(page(), BUSY, "old"));
	EXPECT_NUMBER(7, sample(page(), JOB, "new"));
}

/* @jobs is 0 while the kernel's table does not have it. */
static void rocm_pod(double busy, uint64_t jobs, double joules)
{
	struct drmscope_record *record;

	begin();
	record = untraced_pod("/rocm", "estimated");
	set_busy(record, "any source", busy);
	record_real(record, DRMSCOPE_ESTIMATED_ENERGY_JOULES, "any source", joules);
	if (jobs)
		record_u64(record, DRMSCOPE_JOBS, "any source", jobs);
	reading(1);
}

TEST(an_estimate_is_not_charged_again_when_the_tenants_jobs_are_evicted)
{
	start_empty();
	/* Its jobs took 2 s. */
	rocm_pod(1002, 5, 900);
	rocm_pod(1000, 0, 0);
	rocm_pod(1010, 0, 9);
	rocm_pod(1021, 1, 18);
	EXPECT_NUMBER(1023, sample(page(), NAMESPACE, "team"));
	EXPECT_NUMBER(918,
		      sample(page(), "drmscope_namespace_estimated_energy_joules_total", "team"));
}

TEST(what_no_page_showed_of_a_retired_tenant_goes_to_other)
{
	start_empty();
	cgroup("/a", LIVE, 5);
	reading(1);
	page();
	begin();
	cgroup("/a", REMOVED, 7);
	reading(1);
	begin();
	reading(RETENTION + 1);
	EXPECT_NUMBER(2, sample(page(), BUSY, OTHER));
}

TEST(tenants_beyond_the_limit_count_as_other_until_there_is_room)
{
	start_empty();
	for (int i = 0; i < LIMIT; i++)
		pod(formatted("/%d", i), LIVE, 1);
	pod("/late", LIVE, 10);
	reading(1);
	EXPECT_NUMBER(10, sample(page(), BUSY, OTHER));
	EXPECT_NUMBER(1, sample(page(), "drmscope_hidden_tenants", ""));
	for (int busy = 11; busy <= 13; busy += 2) {
		begin();
		pod("/late", LIVE, busy);
		reading(RETENTION + 1);
	}
	EXPECT_NUMBER(11, sample(page(), BUSY, OTHER));
	EXPECT_NUMBER(2, sample(page(), BUSY, "/late"));
	EXPECT_NUMBER(LIMIT + 13, sample(page(), NAMESPACE, "team"));
}

TEST(a_cgroup_that_is_made_again_goes_on_in_one_series)
{
	start_empty();
	cgroup("/a", LIVE, 5);
	reading(1);
	begin();
	cgroup("/a", REMOVED, 6);
	cgroup("/a#2", LIVE, 1);
	reading(1);
	EXPECT_CONTAINS(page(), BUSY "{device=\"gpu\",cgroup=\"/a\",engine=\"compute\"} 7\n");
	begin();
	cgroup("/a#2", LIVE, 8);
	reading(60);
	EXPECT_NUMBER(14, sample(page(), BUSY, ""));
}

TEST(a_successor_is_charged_in_full_even_if_its_totals_look_like_growth)
{
	start_empty();
	cgroup("/a", UNSEEN, 5);
	reading(1);
	begin();
	cgroup("/a#2", UNSEEN, 6);
	reading(1);
	EXPECT_NUMBER(11, sample(page(), BUSY, "/a"));
}

TEST(one_instance_on_two_cards_is_counted_on_each)
{
	start_empty();
	for (int busy = 1; busy <= 2; busy++) {
		begin();
		cgroup("/a", LIVE, 10 * busy);
		device = record_add_child(report, DRMSCOPE_SCOPE_DEVICE);
		record_text(device, DRMSCOPE_ID, NULL, "second");
		cgroup("/a", LIVE, busy);
		reading(1);
	}
	EXPECT_NUMBER(20, sample(page(), BUSY, "device=\"gpu\""));
	EXPECT_NUMBER(2, sample(page(), BUSY, "device=\"second\""));
}

TEST(a_counter_that_is_absent_for_a_while_is_not_charged_again)
{
	start_empty();
	for (int i = 0; i < 3; i++) {
		struct drmscope_record *record;

		begin();
		record = cgroup("/a", LIVE, 1);
		if (i != 1)
			record_real(record, DRMSCOPE_ESTIMATED_ENERGY_JOULES, "hwmon", 50 + i);
		reading(1);
	}
	EXPECT_NUMBER(52, sample(page(), "drmscope_cgroup_estimated_energy_joules_total", "/a"));
}

TEST(a_tenant_has_one_accuracy_and_the_idle_time_of_its_latest_job)
{
	static const char accuracy[] = "drmscope_cgroup_busy_accuracy_info";
	static const char idle[] = "drmscope_cgroup_idle_seconds";

	start_empty();
	record_u64(cgroup("/a", UNSEEN, 1), DRMSCOPE_IDLE_NS, "clock", 7 * NS_PER_SEC);
	record_u64(cgroup("/a#2", UNSEEN, 1), DRMSCOPE_IDLE_NS, "clock", 9 * NS_PER_SEC);
	reading(1);
	EXPECT_NUMBER(7, sample(page(), idle, "/a"));
	EXPECT_NUMBER(1, sample(page(), accuracy, "value=\"exact\""));
	begin();
	tenant(DRMSCOPE_SCOPE_CGROUP, "/a", "cgroup", "lower_bound");
	reading(1);
	begin();
	reading(1);
	EXPECT_TRUE(isnan(sample(page(), idle, "")));
	EXPECT_NUMBER(1, sample(page(), accuracy, ""));
	EXPECT_NUMBER(1, sample(page(), accuracy, "value=\"lower_bound\""));
}

TEST(only_a_processs_info_series_has_its_user_which_may_come_late)
{
	start_empty();
	exporter.options.processes = true;
	for (int named = 0; named < 2; named++) {
		struct drmscope_record *record;

		begin();
		record = tenant(DRMSCOPE_SCOPE_PROCESS, "train", "process", "exact");
		record_u64(record, DRMSCOPE_PID, NULL, 7);
		record_u64(record, DRMSCOPE_UID, NULL, 1000);
		record_u64(record, DRMSCOPE_JOBS, "any source", 3);
		if (named)
			record_text(record, DRMSCOPE_USER, NULL, "ana");
		reading(1);
		EXPECT_CONTAINS(
			page(),
			formatted("\ndrmscope_process_info{device=\"gpu\",pid=\"7\",name=\"train\","
				  "kind=\"process\",uid=\"1000\"%s} 1\n",
				  named ? ",user=\"ana\"" : ""));
	}
	EXPECT_CONTAINS(
		page(),
		"\ndrmscope_process_jobs_total{device=\"gpu\",pid=\"7\",name=\"train\"} 3\n");
}

TEST(a_card_that_is_removed_has_no_series_and_goes_on_when_it_returns)
{
	for (int i = 0; i < 3; i++) {
		begin();
		record_real(device, DRMSCOPE_UNATTRIBUTED_PERCENT, "any source", 50);
		if (i == 1)
			report->first[DRMSCOPE_SCOPE_DEVICE] = NULL;
		reading(1);
		EXPECT_EQ(i != 1, !!strstr(page(), "device=\"gpu\""));
	}
	EXPECT_NUMBER(1, sample(page(), "drmscope_device_unattributed_seconds_total", "gpu"));
}

TEST(a_total_that_is_corrected_is_not_charged_again)
{
	static const double totals[] = { 110, 100, 115 };

	start_empty();
	for (size_t i = 0; i < ARRAY_SIZE(totals); i++) {
		cgroup_with_jobs("/a", LIVE, totals[i], i);
		reading(1);
		begin();
	}
	cgroup("/a", LIVE, 115);
	reading(1);
	EXPECT_NUMBER(115, sample(page(), BUSY, "/a"));
}

TEST(folding_adds_to_other_only_what_no_reading_saw)
{
	start_empty();
	cgroup("/a", LIVE, 5);
	ring(5);
	reading(1);
	begin();
	cgroup("other", FOLDED, 5);
	ring(5);
	reading(1);
	EXPECT_TRUE(isnan(sample(page(), BUSY, OTHER)));
	/* /a returns from zero, and another has come and been folded meanwhile. */
	begin();
	cgroup("other", FOLDED, 8);
	cgroup("/a", LIVE, 1);
	ring(9);
	reading(1);
	EXPECT_NUMBER(3, sample(page(), BUSY, OTHER));
	EXPECT_NUMBER(6, sample(page(), BUSY, "/a"));
}

TEST(history_is_not_charged_again_after_a_restart)
{
	begin();
	pod("/a", LIVE, 100);
	cgroup("other", FOLDED, 50);
	ring(150);
	reading(1);
	EXPECT_NUMBER(100, sample(page(), BUSY, ""));
	EXPECT_NUMBER(0, sample(page(), NAMESPACE, "team"));
}

TEST(a_service_that_recurs_does_not_jump_at_a_restart)
{
	double before;

	start_empty();
	service(1, REMOVED, 5);
	reading(1);
	page();
	begin();
	reading(7ULL * 24 * 3600);
	EXPECT_TRUE(isnan(sample(page(), BUSY, "")));
	begin();
	service(2, LIVE, 2);
	reading(1);
	before = sample(page(), BUSY, "");
	restart();
	service(1, REMOVED, 5);
	service(2, LIVE, 2);
	reading(1);
	EXPECT_NUMBER(before, sample(page(), BUSY, ""));
}

TEST(after_detach_a_series_starts_from_zero_and_not_from_fdinfos_total)
{
	start_empty();
	pod("/a", LIVE, 50);
	reading(1);
	page();
	since_s++;
	for (int busy = 40; busy <= 43; busy += 3) {
		begin();
		set_busy(untraced_pod("/a", "lower_bound"), "fdinfo", busy);
		reading(1);
		EXPECT_NUMBER(busy - 40, sample(page(), BUSY, "/a"));
	}
	EXPECT_NUMBER(53, sample(page(), NAMESPACE, "team"));
}

/* What the page says of a device with this much of the scheduler's time, after a restart. */
static double busy_after_restart(double busy)
{
	restart();
	device_busy("exact", busy);
	reading(1);
	return sample(page(), DEVICE, "");
}

TEST(a_device_with_sampled_time_starts_no_lower_than_it_ended)
{
	state_file = formatted("%s/new/state", scratch_dir());
	start_empty();
	device_busy("exact", 100);
	reading(1);
	EXPECT_NUMBER(100, busy_after_restart(100));
	EXPECT_EQ(-1, access(state_file, F_OK));
	begin();
	device_busy("sampled", 130);
	reading(1);
	page();
	EXPECT_NUMBER(130, busy_after_restart(101));
	begin();
	device_busy("exact", 105);
	reading(1);
	EXPECT_NUMBER(134, sample(page(), DEVICE, ""));
	EXPECT_NUMBER(134, busy_after_restart(105));
	since_s++;
	EXPECT_NUMBER(2, busy_after_restart(2));
}

TEST(a_damaged_state_file_is_ignored)
{
	static const char *const texts[] = {
		"",
		"1000000000",
		"1000000000 -5 gpu\n",
		"1000000000 99999999999999999999 gpu\n",
		"1000000000 9000000000 gpu\nrubbish\n",
	};
	const char *dir = scratch_dir();

	state_file = formatted("%s/state", dir);
	put_file(dir, "state", "1000000000 9000000000 gpu\n");
	EXPECT_NUMBER(9, busy_after_restart(2));
	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		put_file(dir, "state", texts[i]);
		EXPECT_NUMBER(2, busy_after_restart(2));
	}
}

TEST(rings_histograms_and_cgroups_that_cannot_be_seen_have_a_reason)
{
	static const char *const names[] = {
		"drmscope_ring_busy_seconds_total",
		"drmscope_job_duration_seconds",
		"drmscope_job_wait_seconds",
		"drmscope_cgroup_wait_seconds_total",
		BUSY,
	};

	begin();
	record_absent(device, DRMSCOPE_JOBS, DRMSCOPE_PERMISSION_DENIED, "no pins");
	record_absent(device, DRMSCOPE_BUSY_PERCENT, DRMSCOPE_PERMISSION_DENIED, "no fdinfo");
	reading(1);
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		EXPECT_CONTAINS(page(),
				formatted("metric=\"%s\",reason=\"permission_denied\"", names[i]));
	begin();
	device_busy("exact", 1);
	ring(1);
	reading(1);
	EXPECT_TRUE(isnan(sample(page(), "drmscope_unavailable_info", "")));
}

TEST(a_namespace_goes_on_when_the_pins_are_replaced)
{
	start_empty();
	pod("/a", LIVE, 5);
	reading(1);
	page();
	since_s++;
	start_empty();
	pod("/a", LIVE, 6);
	reading(1);
	EXPECT_NUMBER(6, sample(page(), BUSY, ""));
	EXPECT_NUMBER(11, sample(page(), NAMESPACE, "team"));
}

TEST(an_idle_tenant_that_returns_is_not_charged_twice)
{
	start_empty();
	pod("/a", UNSEEN, 5);
	reading(1);
	page();
	begin();
	reading(3600);
	EXPECT_TRUE(isnan(sample(page(), BUSY, "")));
	begin();
	pod("/a", UNSEEN, 6);
	reading(1);
	EXPECT_NUMBER(6, sample(page(), BUSY, "/a"));
	EXPECT_NUMBER(6, sample(page(), NAMESPACE, "team"));
}

TEST(a_flag_outlasts_its_tenant_and_a_gauge_does_not)
{
	struct drmscope_record *record;

	start_empty();
	record = cgroup("/a", LIVE, 0);
	record_u64(record, DRMSCOPE_BYPASSES_SCHEDULER, NULL, true);
	record_u64(record, DRMSCOPE_MEMORY_USED_BYTES, "kfd", 4096);
	record_u64(cgroup("/b", LIVE, 0), DRMSCOPE_BYPASSES_SCHEDULER, NULL, false);
	reading(1);
	EXPECT_NUMBER(4096, sample(page(), "drmscope_cgroup_memory_used_bytes", "/a"));
	begin();
	reading(1);
	EXPECT_NUMBER(1, sample(page(), "drmscope_cgroup_bypasses_scheduler_info", ""));
	EXPECT_TRUE(isnan(sample(page(), "drmscope_cgroup_memory_used_bytes", "")));
}

TEST(percents_add_up_to_seconds)
{
	for (int seconds = 1; seconds <= 3; seconds++) {
		begin();
		record_real(device, DRMSCOPE_UNATTRIBUTED_PERCENT, "scheduler", 50);
		if (seconds < 3)
			record_member_real(device, DRMSCOPE_BLOCKS_PERCENT, "tex", "grbm", 10);
		reading(seconds);
	}
	EXPECT_NUMBER(3, sample(page(), "drmscope_device_unattributed_seconds_total", "gpu"));
	EXPECT_NUMBER(0.3, sample(page(), "drmscope_block_busy_seconds_total", "block=\"tex\""));
}

TEST(every_figure_has_a_family_of_its_own_name)
{
	const char *names = " ";
	struct prom_family family;

	for_each_exported_metric(metric) {
		const struct drmscope_metric_info *info = prom_metric_info(metric);
		bool named = false;

		for (enum drmscope_scope scope = 0; scope < SCOPE_COUNT; scope++) {
			if (!prom_family_of(metric, scope, NULL, &family))
				continue;
			EXPECT_EQ(NULL, strstr(names, formatted(" %s ", family.name)));
			EXPECT_GT(PROM_NAME_BYTES, strlen(family.name) + strlen("namespace_"));
			names = formatted("%s%s ", names, family.name);
			named = true;
		}
		EXPECT_TRUE(named || info->kind == DRMSCOPE_IDENTITY) TH_LOG("%s", info->key);
	}
	/* To Prometheus a misspelt name is no error: the alert just never fires. */
	ASSERT_TRUE(
		prom_family_of(DRMSCOPE_UNPLACED_LOST_EVENTS, DRMSCOPE_SCOPE_REPORT, "", &family));
	names = formatted("%s%s ", names, family.name);
	for (const char *used = must("grep -o 'drmscope_[a-z_]*' scripts/deploy/alerts.yml"); *used;
	     used = strchr(used, '\n') + 1)
		EXPECT_CONTAINS(names, formatted(" %.*s ", (int)strcspn(used, "\n"), used));
}

static void fill(struct drmscope_record *record, enum drmscope_scope scope)
{
	for_each_metric(metric) {
		const struct drmscope_metric_info *info = drmscope_metric_info(metric);

		if (info->scopes & 1U << scope && metric != DRMSCOPE_EXITED &&
		    metric != DRMSCOPE_REMOVED)
			record_put(record, &(struct drmscope_value){ .metric = metric,
								     .reason = DRMSCOPE_VALID,
								     .source = "scheduler",
								     .label = info->family,
								     .u64 = 1,
								     .real = 1,
								     .text = "x" });
	}
}

TEST(every_row_of_the_table_reaches_the_page)
{
	struct prom_family family;
	const char *text;

	start_empty();
	exporter.options.processes = true;
	fill(device, DRMSCOPE_SCOPE_DEVICE);
	for (enum drmscope_scope scope = DRMSCOPE_SCOPE_RING; scope < SCOPE_COUNT; scope++)
		fill(record_add_child(device, scope), scope);
	reading(1);
	text = page();
	for (enum drmscope_scope scope = DRMSCOPE_SCOPE_DEVICE; scope < SCOPE_COUNT; scope++)
		for_each_metric(metric)
			if (prom_family_of(metric, scope, NULL, &family))
				EXPECT_CONTAINS(text, formatted("\n%s{", family.name));
}

TEST(the_first_reading_has_no_interval_and_not_one_of_zero)
{
	begin();
	record_absent(report, DRMSCOPE_INTERVAL_NS, DRMSCOPE_NO_PREVIOUS_READING, "the first");
	exporter_update(&exporter, report, 0);
	EXPECT_EQ(NULL, strstr(page(), "drmscope_reading_interval_seconds"));
	EXPECT_EQ(NULL, strstr(page(), "drmscope_unplaced_lost_events_total"));

	begin();
	record_u64(report, DRMSCOPE_UNPLACED_LOST_EVENTS, "scheduler", 3);
	reading(2);
	EXPECT_CONTAINS(page(), "\ndrmscope_reading_interval_seconds 2\n");
	EXPECT_CONTAINS(page(), "\ndrmscope_unplaced_lost_events_total 3\n");
}

TEST(labels_stay_text)
{
	struct prom_text labels = { 0 };

	prom_label(&labels, "a", "\"q\" \\ é \xff\n\xe2\x80\xae");
	prom_label(&labels, "empty", "");
	prom_label(&labels, "b", "x");
	EXPECT_STREQ("a=\"\\\"q\\\" \\\\ é \\\\xff\\\\x0a\\\\xe2\\\\x80\\\\xae\",b=\"x\"",
		     kept(labels.bytes));
}

TEST(an_odd_byte_is_escaped_wherever_it_is_in_a_long_label)
{
	static const char *const odd[][2] = {
		{ "\"", "\\\"" },      { "\\", "\\\\" },      { "\x1f", "\\\\x1f" },
		{ "\x7f", "\\\\x7f" }, { "\x80", "\\\\x80" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(odd); i++) {
		for (int at = 0; at < 40; at++) {
			struct prom_text labels = { 0 };

			prom_label(&labels, "a", formatted("%*s%s%20s", at, "", odd[i][0], ""));
			EXPECT_STREQ(formatted("a=\"%*s%s%20s\"", at, "", odd[i][1], ""),
				     kept(labels.bytes));
		}
	}
}

TEST(numbers_are_exact_to_the_nanosecond)
{
	static const struct {
		double value;
		const char *text;
	} cases[] = {
		{ 0, "0" },
		{ 1e-9, "0.000000001" },
		{ -2.5, "-2.5" },
		{ 0.9999999999, "1" },
		{ 86400.000000123, "86400.000000123" },
		{ 17163091968, "17163091968" },
		{ 0x1p64, "1.8446744073709552e+19" },
		{ NAN, "NaN" },
		{ INFINITY, "+Inf" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct prom_text text = { 0 };

		prom_number(&text, cases[i].value);
		EXPECT_STREQ(cases[i].text, kept(text.bytes));
	}
}

TEST(a_bucket_that_wraps_goes_on_counting)
{
	struct wide_histogram wide = { 0 };

	histogram_widen(&wide, &(struct drmscope_histogram){ .counts = { UINT32_MAX - 1 } });
	histogram_widen(&wide, &(struct drmscope_histogram){ .counts = { 3 } });
	EXPECT_EQ((1ULL << 32) + 3, wide.counts[0]);
}

TEST_HARNESS_MAIN

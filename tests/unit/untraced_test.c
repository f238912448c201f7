// SPDX-License-Identifier: GPL-2.0
/* What `why` makes of work that has no single jobs. The program is this test, for ten seconds. */
#include "support/harness.h"

#include "cmd/why/untraced.h"

#define SECOND 1000000000ULL

/* @device and @process are more members of those objects. A %d in @process is the second, from 1.
 */
static bool estimate(struct why_report *report, const char *device, const char *process)
{
	struct members members = { .root = getpid() };
	struct untraced untraced = { 0 };

	for (int second = 1; second <= 10; second++) {
		const char *json = formatted(
			"{\"schema\":1,\"time\":\"2026-01-05T09:30:01Z\",\"interval_ns\":1e9,"
			"\"devices\":[{\"id\":\"card\",%s,\"processes\":[{\"pid\":%d,\"instance\":\"p\",%s}]}]}",
			device, getpid(), formatted(process, second));
		struct drmscope_record *snapshot;

		if (drmscope_report_read_json(json, strlen(json), &snapshot, NULL, 0))
			give_up("refused: %s", json);
		untraced_add(&untraced, &members, snapshot);
		drmscope_record_free(snapshot);
	}
	members_clear(&members);
	report->wall_ns = 10 * SECOND;
	return untraced_report(&untraced, NULL, report);
}

TEST(a_second_card_that_is_only_open_leaves_the_exact_split_alone)
{
	struct why_report report = { .jobs = 600 };

	EXPECT_FALSE(estimate(&report, "\"busy_percent\":50", "\"busy_percent\":0"));
	ASSERT_TRUE(estimate(&report, "\"busy_percent\":50", "\"busy_percent\":50"));
	EXPECT_EQ(5 * SECOND, report.parts[PART_RUNNING].ns);
	EXPECT_EQ(FINDING_STARVED, report.finding);
	EXPECT_NE(DRMSCOPE_VALID, report.parts[PART_BLOCKED].reason);
}

TEST(a_job_that_has_not_ended_also_keeps_the_exact_split)
{
	struct why_report report = { .parts[PART_BEHIND] = why_known(10 * SECOND) };

	EXPECT_FALSE(estimate(&report, "\"busy_percent\":50", "\"busy_percent\":0"));
}

TEST(beside_a_busy_neighbour_the_rest_is_not_called_starved)
{
	struct why_report report = { 0 };

	ASSERT_TRUE(estimate(&report, "\"busy_percent\":100", "\"busy_percent\":30"));
	EXPECT_EQ(3 * SECOND, report.parts[PART_RUNNING].ns);
	EXPECT_NE(DRMSCOPE_VALID, report.parts[PART_STARVED].reason);
	EXPECT_EQ(FINDING_UNKNOWN, report.finding);
}

TEST(only_evictions_during_the_measurement_count)
{
	struct why_report report = { 0 };

	ASSERT_TRUE(estimate(&report, "\"jobs\":0,\"busy_percent\":5",
			     "\"bypasses_scheduler\":true,\"busy_percent\":5,\"evicted_ns\":%de9"));
	EXPECT_EQ(9 * SECOND, report.parts[PART_BLOCKED].ns);
	EXPECT_EQ(FINDING_BLOCKED, report.finding);
}

TEST(work_with_no_figure_is_unknown_even_beside_some_jobs)
{
	struct why_report report = { .jobs = 3 };

	ASSERT_TRUE(estimate(&report, "\"jobs\":3", "\"bypasses_scheduler\":true"));
	for (int part = 0; part < PART_COUNT; part++)
		EXPECT_NE(DRMSCOPE_VALID, report.parts[part].reason);
	EXPECT_EQ(FINDING_UNKNOWN, report.finding);
}

TEST_HARNESS_MAIN

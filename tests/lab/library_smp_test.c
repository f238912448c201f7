// SPDX-License-Identifier: GPL-2.0
/* The manual's examples and the library's threading rules, on a card that is never idle. */
#include "support/harness.h"

#include <stdlib.h>

#include "drmscope.h"
#include "support/lab.h"

static struct child start_load(void)
{
	lab_reset("");
	return start("exec gpuload --count 0 --name render --job 20ms --batch 100");
}

TEST(the_examples_work_for_a_user_with_no_privilege)
{
	struct child load = start_load();
	const char *busy, *walk, *jobs;

	must("drmscope attach --group " LAB_GROUP " && chmod o+x /sys/fs/bpf");
	must("cp -r build/examples build/lib /tmp");
	busy = must(AS_USER "/tmp/examples/busy");
	walk = must(AS_USER "/tmp/examples/walk");
	jobs = must(AS_USER "/tmp/examples/jobs");

	EXPECT_EQ(5, count_lines(busy));
	EXPECT_NE(NULL, after_prefix(busy, "no_previous_reading: "));
	busy = must("echo '%s' | tail -n 2", busy);
	EXPECT_CONTAINS(busy, " % by the scheduler\n");
	EXPECT_BETWEEN(1, 100, strtod(busy, NULL));

	EXPECT_CONTAINS(walk, "  ring\n    name = " GFX "\n");
	EXPECT_CONTAINS(walk, formatted("    pid = %d\n    name = render\n", load.pid));
	EXPECT_CONTAINS(walk, "  cgroup\n");

	EXPECT_EQ(10, count_lines(jobs));
	EXPECT_CONTAINS(jobs, CARD0 " " GFX ": pid ");
}

static int add_jobs(void *jobs, const struct drmscope_ring_histograms *ring)
{
	for (int i = 0; i < DRMSCOPE_HISTOGRAM_BUCKETS; i++)
		*(int *)jobs += ring->job->counts[i];
	return 0;
}

TEST(a_watch_leaves_the_snapshots_alone)
{
	const struct drmscope_record *report;
	struct drmscope_device *card;
	struct drmscope_watch *watch;
	struct drmscope *monitor;
	int jobs = 0;

	lab_reset("");
	ASSERT_EQ(0, drmscope_open(NULL, &monitor));
	ASSERT_EQ(0, drmscope_device_open_index(monitor, 0, &card));
	ASSERT_EQ(0, drmscope_watch_open(monitor, &watch));
	ASSERT_EQ(0, drmscope_watch_begin(watch));
	must("gpuload --count 7");
	ASSERT_EQ(0, drmscope_snapshot(monitor, &report));
	EXPECT_EQ(DRMSCOPE_NO_PREVIOUS_READING,
		  drmscope_device_read(card, report, DRMSCOPE_BUSY_PERCENT)->reason);

	/* The watch now meets rings that the snapshot has not. */
	must("gpuload --card 1 --ring gfx --ring compute --ring copy --ring decode");
	ASSERT_EQ(0, drmscope_watch_poll(watch, NULL, NULL));
	EXPECT_EQ(0, drmscope_each_histogram(monitor, add_jobs, &jobs));
	EXPECT_EQ(7, jobs);
	drmscope_watch_close(watch);
	drmscope_close(monitor);
	drmscope_device_close(card);
}

TEST(monitors_that_load_their_own_programs_side_by_side_have_no_race)
{
	const char *users;

	start_load();
	users = must("setarch --addr-no-randomize build/threads/threads");
	EXPECT_EQ(2, count_lines(users));
	for (; *users; users = strchr(users, '\n') + 1) {
		EXPECT_GT(number_at(parse_json(users), "/jobs"), 0);
	}
}

TEST_HARNESS_MAIN

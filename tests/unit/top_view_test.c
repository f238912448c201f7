// SPDX-License-Identifier: GPL-2.0
/* When `top` takes snapshots, steps a replay and hides a notice. The tests set the clock. */
#include "support/harness.h"

#include "cmd/top/top.h"
#include "model/record.h"

#define SECONDS(count) ((uint64_t)((count)*1e9))

static struct view view;

static uint64_t tick_at(double seconds)
{
	view.now_ns = SECONDS(seconds);
	return view_tick(&view);
}

/* Starts at second 100, with an interval of 2 s, and takes the first snapshot. */
static void start_live(void)
{
	struct drmscope_options options = { .size = sizeof(options), .sysroot = scratch_dir() };
	struct drmscope *monitor;

	add_card(options.sysroot, 0, "0000:03:00.0", "amdgpu", "1002:73BF");
	view_init(&view, options.sysroot, SECONDS(2), SECONDS(100));
	if (drmscope_open(&options, &monitor) || snapshots_open(monitor, &view.snapshots))
		give_up("the sysroot cannot be opened");
	if (tick_at(100) != LOOP_NO_DEADLINE || !view.snapshot_pending)
		give_up("the first snapshot was not requested at once");
	view_take_snapshot(&view);
}

TEST(the_second_snapshot_comes_early_and_the_rest_keep_the_interval)
{
	start_live();
	EXPECT_EQ(SECONDS(100.25), tick_at(100.125));
	EXPECT_FALSE(view.snapshot_pending);
	tick_at(100.5);
	ASSERT_TRUE(view.snapshot_pending);
	view_take_snapshot(&view);
	EXPECT_EQ(2, view.model.number);
	EXPECT_EQ(SECONDS(102.25), tick_at(101));
	view_free(&view);
}

TEST(a_pause_takes_no_snapshot_and_the_missed_ones_are_skipped)
{
	start_live();
	keys_press(&view, 'p');
	EXPECT_EQ(LOOP_NO_DEADLINE, tick_at(500));
	EXPECT_FALSE(view.snapshot_pending);
	keys_press(&view, 'p');
	tick_at(501);
	ASSERT_TRUE(view.snapshot_pending);
	view_take_snapshot(&view);
	EXPECT_EQ(SECONDS(503), tick_at(501));
	view_free(&view);
}

TEST(a_replay_plays_a_line_each_interval_and_its_last_notice_lasts_ten_seconds)
{
	const char *dir = scratch_dir();
	const char *line = "{\"schema\":1,\"time\":\"2026-01-05T00:00:00Z\",\"devices\":[]}\n";

	put_file(dir, "night", formatted("%s%s%s", line, line, line));
	view_init(&view, formatted("%s/night", dir), SECONDS(2), SECONDS(100));
	ASSERT_EQ(0, replay_open(view.origin, false, &view.model, &view.replay));
	EXPECT_EQ(SECONDS(102), tick_at(100));
	tick_at(101);
	EXPECT_EQ(2, view.model.number);
	tick_at(102);
	EXPECT_EQ(3, view.model.number);
	EXPECT_EQ(SECONDS(114), tick_at(104));
	EXPECT_STREQ("This is the last report.", view.notice);
	EXPECT_EQ(LOOP_NO_DEADLINE, tick_at(114));
	EXPECT_STREQ("", view.notice);
	view_free(&view);
}

static bool doubts_pid(const char *accuracy)
{
	struct arena arena = { 0 };
	struct drmscope_record *process = record_new(&arena);
	bool doubts;

	record_member_u64(process, DRMSCOPE_ENGINES_NS, "compute", "vendor", 5000);
	record_text(process, DRMSCOPE_BUSY_ACCURACY, NULL, accuracy);
	doubts = pid_may_be_hosts(process);
	arena_free(&arena);
	return doubts;
}

/* In a container, a signal to such a pid could reach an unrelated process. */
TEST(a_share_of_a_card_s_time_does_not_show_that_a_pid_is_of_our_namespace)
{
	EXPECT_TRUE(doubts_pid("estimated"));
	EXPECT_FALSE(doubts_pid("lower_bound"));
}

TEST_HARNESS_MAIN

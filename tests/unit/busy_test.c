// SPDX-License-Identifier: GPL-2.0
/* A card's busy figure as its source changes, in the cases that the lab's cards cannot produce. */
#include "monitor/gpu.h"
#include "support/harness.h"

FIXTURE(card)
{
	struct arena arena;
	struct gpu gpu;
};

FIXTURE_SETUP(card)
{
	self->gpu.work.counter = (const struct counter *)self; /* only its presence matters */
	self->gpu.holders.interval_ns = NS_PER_SEC;
	self->gpu.holders.fresh = true;
}

FIXTURE_TEARDOWN(card)
{
	arena_free(&self->arena);
}

/* Passes a second in which the three sources show these percents, and returns the card's. */
static const struct drmscope_value *pass(FIXTURE_DATA(card) * self, int scheduler, double driver,
					 int fdinfo)
{
	struct gpu *gpu = &self->gpu;

	gpu->record = record_new(&self->arena);
	gpu->work.gained_ns = scheduler * NS_PER_SEC / 100;
	gpu->work.busy_ns += gpu->work.gained_ns;
	gpu->holders.usage.shares_ns[0] = fdinfo * NS_PER_SEC / 100;
	if (driver >= 0)
		record_real(gpu->record, DRMSCOPE_DRIVER_BUSY_PERCENT, "sysfs", driver);
	busy_report(gpu, &(struct moment){ .interval_ns = NS_PER_SEC }, true);
	return drmscope_record_get(gpu->record, DRMSCOPE_BUSY_PERCENT);
}

static double total_ms(FIXTURE_DATA(card) * self)
{
	return (double)drmscope_record_get(self->gpu.record, DRMSCOPE_BUSY_NS)->u64 / NS_PER_MS;
}

TEST_F(card, a_driver_counter_that_sticks_at_100_is_only_a_remainder)
{
	EXPECT_NUMBER(20, pass(self, 20, 100, 0)->real);
	EXPECT_NUMBER(80, record_valid(self->gpu.record, DRMSCOPE_UNATTRIBUTED_PERCENT)->real);
	EXPECT_NUMBER(200, total_ms(self));
}

TEST_F(card, queues_hand_the_figure_to_the_driver_and_back_with_one_total)
{
	pass(self, 20, 20, 0);
	self->gpu.holders.has_queues = true;
	EXPECT_STREQ("sysfs", pass(self, 20, 70, 0)->source);
	self->gpu.holders.has_queues = false;
	EXPECT_NUMBER(50, pass(self, 20, 50, 0)->real); /* they went during this second */
	EXPECT_STREQ("scheduler", pass(self, 10, 50, 0)->source);
	EXPECT_NEAR(1500, total_ms(self), 0.001);
}

TEST_F(card, queues_with_no_figure_from_the_driver_are_not_idleness)
{
	self->gpu.holders.has_queues = true;
	EXPECT_EQ(DRMSCOPE_QUERY_FAILED, pass(self, 0, UNKNOWN, 0)->reason);
}

TEST_F(card, fdinfo_that_keeps_passing_an_upper_bound_is_believed)
{
	self->gpu.work.upper_bound = true;
	EXPECT_NUMBER(0, pass(self, 0, UNKNOWN, 90)->real);
	EXPECT_NUMBER(90, pass(self, 0, UNKNOWN, 90)->real);
	EXPECT_STREQ("scheduler", pass(self, 30, UNKNOWN, 35)->source);
	EXPECT_NEAR(1200, total_ms(self), 0.001);
}

TEST_F(card, the_total_stands_when_the_counts_are_detached)
{
	pass(self, 40, 40, 0);
	busy_lose_scheduler(&self->gpu.busy);
	self->gpu.work.counter = NULL;
	EXPECT_STREQ("sysfs", pass(self, 0, 25, 0)->source);
	EXPECT_NUMBER(650, total_ms(self));
}

TEST_HARNESS_MAIN

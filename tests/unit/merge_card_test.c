// SPDX-License-Identifier: GPL-2.0
/* A card's load and energy as its sources come and go. Each row of a table is one second. */
#include "monitor/merge.h"
#include "support/harness.h"

#define NONE (-1)

static const struct unavailable untraced = { DRMSCOPE_PERMISSION_DENIED, "not root" };

struct second {
	/* What each source shows, in percent. */
	int scheduler, driver, fdinfo;
	bool has_queues;

	/* What the card must show. With no source, the load must be absent for `reason`. */
	const char *source;
	enum accuracy accuracy;
	int percent, total_ms;
	enum drmscope_reason reason;
};

struct card_under_test {
	enum accuracy scheduler_accuracy;
	struct card_usage scheduler, fdinfo;
	struct driver_traits traits;
	struct card_inputs in;
	struct card_totals totals;
	struct card_figures figures;
};

static void set_load(struct card_usage *usage, const char *source, int percent)
{
	usage->source = source;
	usage->fresh = true;
	usage->active = percent > 0;
	usage->gained_ns = percent > 0 ? percent * NS_PER_SEC / 100 : 0;
	usage->busy_ns += usage->gained_ns;
	usage->busy_percent = percent == NONE ? figure_absent(NULL) : figure_real(source, percent);
}

static void pass(struct card_under_test *card, const struct second *second)
{
	set_load(&card->scheduler, "scheduler", second->scheduler);
	card->scheduler.traced = second->scheduler != NONE;
	card->scheduler.untraced = card->scheduler.traced ? NULL : &untraced;
	card->scheduler.accuracy =
		card->scheduler.traced ? card->scheduler_accuracy : ACCURACY_NONE;
	set_load(&card->fdinfo, "fdinfo", second->fdinfo);
	card->fdinfo.accuracy = ACCURACY_LOWER_BOUND;
	card->fdinfo.has_queues = second->has_queues;

	card->in.traits = &card->traits;
	card->in.sources[0] = &card->scheduler;
	card->in.sources[1] = &card->fdinfo;
	card->in.interval_ns = NS_PER_SEC;
	card->in.live = card->in.sensors_fresh = true;
	card->in.driver_percent =
		second->driver == NONE ? figure_absent(NULL) : figure_real("sysfs", second->driver);
	merge_card(&card->in, &card->totals, &card->figures);
}

static void check_table(struct __test_metadata *_metadata, enum accuracy scheduler_accuracy,
			const struct second *table, size_t count)
{
	struct card_under_test card = { .scheduler_accuracy = scheduler_accuracy };
	const struct card_figures *seen = &card.figures;

	for (const struct second *row = table; row < table + count; row++) {
		pass(&card, row);
		EXPECT_STREQ(row->source ?: "none", seen->busy_percent.source ?: "none")
		TH_LOG("in row %td", row - table);
		EXPECT_EQ(row->accuracy, seen->accuracy) TH_LOG("in row %td", row - table);
		EXPECT_NEAR(row->total_ms, (double)seen->busy_ns.u64 / NS_PER_MS, 0.001);
		if (row->source) {
			EXPECT_NUMBER(row->percent, seen->busy_percent.real);
		} else {
			ASSERT_NE(NULL, seen->busy_percent.why);
			EXPECT_EQ(row->reason, seen->busy_percent.why->reason);
		}
	}
}

#define CHECK_TABLE(accuracy, ...)                                          \
	do {                                                                \
		static const struct second table[] = { __VA_ARGS__ };       \
		check_table(_metadata, accuracy, table, ARRAY_SIZE(table)); \
	} while (0)

#define SHOWS(from, how, load, total) \
	.source = (from), .accuracy = ACCURACY_##how, .percent = (load), .total_ms = (total)

TEST(a_driver_counter_that_sticks_at_100_is_only_a_remainder)
{
	struct card_under_test card = { .scheduler_accuracy = ACCURACY_EXACT };

	pass(&card, &(struct second){ .scheduler = 20, .driver = 100 });
	EXPECT_NUMBER(20, card.figures.busy_percent.real);
	EXPECT_NUMBER(80, card.figures.unattributed_percent.real);
	EXPECT_EQ(200 * NS_PER_MS, card.figures.busy_ns.u64);
}

TEST(queues_hand_the_load_to_the_driver_and_back_with_one_total)
{
	/* In the third second the queues go, so it still belongs to the driver. */
	CHECK_TABLE(ACCURACY_EXACT, { 20, 20, 0, false, SHOWS("scheduler", EXACT, 20, 200) },
		    { 20, 70, 0, true, SHOWS("sysfs", SAMPLED, 70, 900) },
		    { 20, 50, 0, false, SHOWS("sysfs", SAMPLED, 50, 1400) },
		    { 10, 50, 0, false, SHOWS("scheduler", EXACT, 10, 1500) });
}

TEST(queues_with_no_load_from_the_driver_are_not_idleness)
{
	CHECK_TABLE(ACCURACY_EXACT,
		    { 0, NONE, 0, true, SHOWS(NULL, LOWER_BOUND, 0, 0), DRMSCOPE_QUERY_FAILED });
}

TEST(fdinfo_that_keeps_passing_an_upper_bound_is_believed)
{
	CHECK_TABLE(ACCURACY_UPPER_BOUND,
		    { 0, NONE, 90, false, SHOWS("scheduler", UPPER_BOUND, 0, 0) },
		    { 0, NONE, 90, false, SHOWS("fdinfo", LOWER_BOUND, 90, 900) },
		    { 30, NONE, 35, false, SHOWS("scheduler", UPPER_BOUND, 30, 1200) });
}

TEST(fdinfo_never_overrules_exact_counts)
{
	CHECK_TABLE(ACCURACY_EXACT, { 10, NONE, 90, false, SHOWS("scheduler", EXACT, 10, 100) },
		    { 10, NONE, 90, false, SHOWS("scheduler", EXACT, 10, 200) },
		    { 10, NONE, 90, false, SHOWS("scheduler", EXACT, 10, 300) });
}

TEST(the_total_stands_as_each_source_goes)
{
	CHECK_TABLE(
		ACCURACY_EXACT, { 40, 40, 35, false, SHOWS("scheduler", EXACT, 40, 400) },
		{ NONE, 25, 20, false, SHOWS("sysfs", SAMPLED, 25, 650) },
		{ NONE, NONE, 20, false, SHOWS("fdinfo", LOWER_BOUND, 20, 850) },
		{ NONE, NONE, NONE, false, SHOWS(NULL, NONE, 0, 850), DRMSCOPE_PERMISSION_DENIED });
}

TEST(energy_is_integrated_and_survives_a_failed_reading)
{
	static const struct {
		int watts, joules;
	} table[] = { { 100, 100 }, { 200, 250 }, { NONE, 250 }, { 50, 300 } };
	struct card_under_test card = { .scheduler_accuracy = ACCURACY_EXACT };

	for (size_t i = 0; i < ARRAY_SIZE(table); i++) {
		card.in.watts = table[i].watts == NONE ? figure_absent(&untraced) :
							 figure_real("hwmon", table[i].watts);
		pass(&card, &(struct second){ .scheduler = 10, .driver = 10 });
		EXPECT_NUMBER(table[i].joules, card.figures.joules.real);
	}
}

TEST_HARNESS_MAIN

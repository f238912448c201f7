// SPDX-License-Identifier: GPL-2.0
/* The union of intervals and the peak of memory, whatever the order of their records. */
#include "base/coverage.h"
#include "support/harness.h"

TEST(the_union_is_that_of_a_bitmap)
{
	for (unsigned int seed = 0; seed < 200; seed++) {
		struct coverage coverage = { 0 };
		unsigned int state = seed;
		uint64_t expected_ns = 0;
		bool busy[1100] = { 0 };

		for (unsigned int i = 0; i < seed; i++) {
			uint64_t start = rand_r(&state) % 1000, end = start + rand_r(&state) % 20;

			ASSERT_TRUE(coverage_add(&coverage, start, end));
			for (; start < end; busy[start++] = true)
				expected_ns += !busy[start];
			if (i % 7 == 0)
				ASSERT_EQ(expected_ns, coverage_ns(&coverage));
		}
		coverage_shrink(&coverage);
		ASSERT_EQ(expected_ns, coverage_ns(&coverage));
		ASSERT_EQ(0, coverage.error_ns);
		vec_free(&coverage.spans);
	}
}

#define JOBS (2 * COVERAGE_MAX_SPANS + 1000)

/* Each job takes 3 ns of every 10. */
static struct coverage long_run(void)
{
	struct coverage coverage = { 0 };

	for (uint64_t i = 0; i < JOBS; i++)
		if (!coverage_add(&coverage, 10 * i, 10 * i + 3))
			give_up("out of memory");
	kept(coverage.spans.items);
	return coverage;
}

TEST(a_long_run_is_exact_in_bounded_memory)
{
	struct coverage coverage = long_run();

	EXPECT_GE(COVERAGE_MAX_SPANS, coverage.spans.count);
	EXPECT_EQ(3 * JOBS, coverage_ns(&coverage));
	/* A kernel that ran beside all the others is reported last. */
	coverage_add(&coverage, 0, 10 * JOBS);
	EXPECT_EQ(10 * JOBS, coverage_ns(&coverage));
	EXPECT_EQ(0, coverage.error_ns);
}

TEST(an_interval_among_the_oldest_has_a_stated_error)
{
	struct coverage coverage = long_run();

	coverage_add(&coverage, 3, 10);
	EXPECT_NEAR(3 * JOBS + 7, coverage_ns(&coverage), 7);
	EXPECT_EQ(7, coverage.error_ns);
}

TEST(the_peak_goes_by_time_and_then_by_arrival)
{
	struct peak peak = { 0 };

	peak_add(&peak, 30, 500);
	peak_add(&peak, 10, 400);
	peak_add(&peak, 20, -400);
	EXPECT_EQ(500, peak_bytes(&peak));
	peak_add(&peak, 40, 100);
	peak_add(&peak, 40, -100);
	for (uint64_t i = 0; i < PEAK_MAX_CHANGES; i++) {
		peak_add(&peak, 50 + i, 7);
		peak_add(&peak, 50 + i, -7);
	}
	EXPECT_GE(PEAK_MAX_CHANGES, peak.changes.count);
	EXPECT_EQ(500, peak_shrink(&peak));
	EXPECT_EQ(600, peak_bytes(&peak));
}

TEST_HARNESS_MAIN

// SPDX-License-Identifier: GPL-2.0
/* The gate's arithmetic: units, percentiles, rank statistics and verdicts. */
#include "stats/verdict.h"
#include "support/harness.h"

static const double steady[] = { 100, 100.4, 99.7, 100.2, 99.9, 100.1, 99.6, 100.3, 99.8, 100 };
static const double noisy[] = { 100, 106, 95, 103, 98, 101, 93, 105, 97, 102 };

static void fill(struct series *series, enum quantity quantity, const double *values, double scale)
{
	if (!vec_extend(&series->runs, ARRAY_SIZE(steady)))
		give_up("out of memory");
	for (size_t i = 0; i < series->runs.count; i++)
		series->runs.items[i].figures[quantity] = figure_of(values[i] * scale);
}

static struct measure_result *new_result(void)
{
	struct measure_result *result = kept(calloc(1, sizeof(*result)));

	result->tolerance_percent = 3;
	return result;
}

/* Compares @values with themselves, scaled by @change, under a clock scaled by @clock. */
static struct measure_result *compared(enum quantity quantity, const double *values, double change,
				       double clock)
{
	struct measure_result *result = new_result();

	fill(&result->baseline, quantity, values, 1);
	fill(&result->series, quantity, values, change);
	fill(&result->baseline, CLOCK_MEAN, steady, 2e7);
	fill(&result->series, CLOCK_MEAN, steady, 2e7 * clock);
	result_add_check(result, quantity, NULL, CHECK_BASELINE, NAN);
	result_judge(result);
	return result;
}

static enum verdict budget(enum quantity quantity, enum check_kind kind, double limit)
{
	struct measure_result *result = new_result();

	fill(&result->series, quantity, noisy, 1);
	result_add_check(result, quantity, NULL, kind, limit);
	result_judge(result);
	return result->verdict;
}

static double parsed(enum quantity quantity, const char *text)
{
	double value;

	return quantity_parse(quantity, text, &value) ? value : -1;
}

TEST(units_ignore_case_unless_that_is_ambiguous)
{
	static const char *const bad_times[] = { "250", "ms",	  "-1s", "1e3s", "0x10s",
						 "nan", "1.2.3s", "5W",	 "1,5s", "" };

	EXPECT_NUMBER(250e6, parsed(GPU_TIME, "250MS"));
	EXPECT_NUMBER(1.5e9, parsed(GPU_TIME, "1.5 s"));
	EXPECT_NUMBER(2 << 20, parsed(MEMORY_PEAK, "2mib"));
	EXPECT_NUMBER(2e9, parsed(MEMORY_PEAK, "2GB"));
	EXPECT_NUMBER(80, parsed(BUSY, "80%"));
	EXPECT_NUMBER(1e-3, parsed(ENERGY, "1mJ"));
	EXPECT_NUMBER(1e6, parsed(ENERGY, "1MJ"));
	EXPECT_NUMBER(-1, parsed(ENERGY, "1mj"));
	EXPECT_NUMBER(-1, parsed(JOBS, "3ms"));
	for (size_t i = 0; i < ARRAY_SIZE(bad_times); i++)
		EXPECT_NUMBER(-1, parsed(GPU_TIME, bad_times[i]));
}

TEST(percentiles_are_close_at_any_scale)
{
	for (uint64_t step_ns = 1; step_ns < UINT64_MAX / 100000; step_ns *= 37) {
		struct histogram *histogram = kept(calloc(1, sizeof(*histogram)));

		for (uint64_t i = 1; i <= 1000; i++)
			histogram_add(histogram, i * step_ns);
		EXPECT_WITHIN_PERCENT(500.0 * step_ns, histogram_percentile(histogram, 50), 0.21);
		EXPECT_WITHIN_PERCENT(990.0 * step_ns, histogram_percentile(histogram, 99), 0.21);
		EXPECT_EQ(100, histogram_count_below(histogram, 100.5 * step_ns));
		histogram_clear(histogram);
	}
}

/* Published one-sided critical values of U at 5 %. */
TEST(bounds_agree_with_the_tables_of_u)
{
	EXPECT_EQ(-1, pairs_beyond_bound(2, 4, 1));
	EXPECT_EQ(0, pairs_beyond_bound(3, 3, 1));
	EXPECT_EQ(4, pairs_beyond_bound(5, 5, 1));
	EXPECT_EQ(11, pairs_beyond_bound(10, 5, 1));
	EXPECT_EQ(27, pairs_beyond_bound(10, 10, 1));
	EXPECT_EQ(138, pairs_beyond_bound(20, 20, 1));
	EXPECT_NEAR(628, pairs_beyond_bound(40, 40, 1), 1);
	/* At 1 %. */
	EXPECT_EQ(19, pairs_beyond_bound(10, 10, 5));
	EXPECT_NEAR(557, pairs_beyond_bound(40, 40, 5), 1);
	EXPECT_EQ(3, fewest_runs(0));
	EXPECT_EQ(2, fewest_runs(10));
	EXPECT_EQ(19, fewest_runs(1));
}

TEST(a_change_passes_or_fails_only_with_confidence)
{
	const struct measure_result *unsure = compared(GPU_TIME, noisy, 1.02, 1);

	EXPECT_EQ(VERDICT_PASS, compared(GPU_TIME, steady, 1.02, 1)->verdict);
	EXPECT_EQ(VERDICT_PASS, compared(GPU_TIME, steady, 0.5, 1)->verdict);
	EXPECT_EQ(VERDICT_FAIL, compared(GPU_TIME, steady, 1.04, 1)->verdict);
	EXPECT_EQ(VERDICT_INCONCLUSIVE, compared(GPU_TIME, noisy, 1.04, 1)->verdict);
	EXPECT_EQ(VERDICT_INCONCLUSIVE, unsure->verdict);
	/* The interval reaches 3 to 4 points up, and must shrink to 1. */
	EXPECT_BETWEEN(90, 170, unsure->checks.items[0].runs_to_settle);
	EXPECT_CONTAINS(unsure->reason, "runs on each side would settle it");
}

static enum verdict unchanged(enum quantity quantity, enum run_accuracy old, enum run_accuracy new)
{
	struct measure_result *result = compared(quantity, steady, 1, 1);

	vec_for_each(measured, &result->baseline.runs)
		measured->accuracy = old;
	vec_for_each(measured, &result->series.runs)
		measured->accuracy = new;
	result_judge(result);
	return result->verdict;
}

TEST(a_comparison_passes_only_if_the_accuracy_can_show_it)
{
	EXPECT_EQ(VERDICT_PASS, unchanged(GPU_TIME, RUN_EXACT, RUN_UPPER_BOUND));
	EXPECT_EQ(VERDICT_PASS, unchanged(GPU_TIME, RUN_ESTIMATED, RUN_ESTIMATED));
	EXPECT_EQ(VERDICT_PASS, unchanged(BUSY, RUN_UPPER_BOUND, RUN_EXACT));
	EXPECT_EQ(VERDICT_PASS, unchanged(JOBS, RUN_UPPER_BOUND, RUN_UPPER_BOUND));
	EXPECT_EQ(VERDICT_INCONCLUSIVE, unchanged(GPU_TIME, RUN_UPPER_BOUND, RUN_UPPER_BOUND));
	EXPECT_EQ(VERDICT_INCONCLUSIVE, unchanged(GPU_TIME, RUN_EXACT, RUN_ESTIMATED));
	EXPECT_EQ(VERDICT_INCONCLUSIVE, unchanged(GPU_TIME, RUN_ESTIMATED, RUN_EXACT));
	EXPECT_EQ(VERDICT_INCONCLUSIVE, unchanged(BUSY, RUN_EXACT, RUN_UPPER_BOUND));
}

TEST(less_busy_is_the_regression)
{
	EXPECT_EQ(VERDICT_FAIL, compared(BUSY, steady, 0.9, 1)->verdict);
	EXPECT_EQ(VERDICT_PASS, compared(BUSY, steady, 1.1, 1)->verdict);
}

TEST(anything_is_worse_than_a_baseline_of_zero)
{
	struct measure_result *result = new_result();

	EXPECT_EQ(VERDICT_PASS, compared(ERRORS, (double[10]){ 0 }, 1, 1)->verdict);
	fill(&result->baseline, ERRORS, steady, 0);
	fill(&result->series, ERRORS, steady, 1);
	result_add_check(result, ERRORS, NULL, CHECK_BASELINE, NAN);
	result_judge(result);
	EXPECT_EQ(VERDICT_FAIL, result->verdict);
}

TEST(another_clock_leaves_a_comparison_of_times_open)
{
	EXPECT_CONTAINS(compared(GPU_TIME, steady, 1.1, 0.9)->reason, "mean clock");
	EXPECT_EQ(VERDICT_INCONCLUSIVE, compared(GPU_TIME, steady, 1.1, 0.9)->verdict);
	EXPECT_EQ(VERDICT_INCONCLUSIVE, compared(GPU_TIME, steady, 1, 1.1)->verdict);
	EXPECT_EQ(VERDICT_PASS, compared(GPU_TIME, steady, 1, 1.02)->verdict);
	EXPECT_EQ(VERDICT_FAIL, compared(GPU_TIME, steady, 1.1, 1.1)->verdict);
	EXPECT_EQ(VERDICT_FAIL, compared(JOBS, steady, 1.1, 0.9)->verdict);
}

TEST(faster_at_a_lower_clock_passes)
{
	EXPECT_EQ(VERDICT_PASS, compared(GPU_TIME, steady, 0.77, 0.67)->verdict);
	/* A lower clock by itself saves energy, and raises the busy share. */
	EXPECT_EQ(VERDICT_INCONCLUSIVE, compared(ENERGY, steady, 0.77, 0.67)->verdict);
	EXPECT_EQ(VERDICT_INCONCLUSIVE, compared(BUSY, steady, 1.2, 0.67)->verdict);
}

TEST(zero_against_zero_passes_despite_a_stray_run)
{
	EXPECT_EQ(VERDICT_PASS,
		  compared(MEMORY_PEAK, (double[10]){ 0, 0, 1e9, 0, 1e9 }, 1, 1)->verdict);
	EXPECT_EQ(VERDICT_PASS, compared(WAIT_TIME, (double[10]){ 0 }, 1, 1.5)->verdict);
}

TEST(far_less_time_than_the_baseline_gets_a_note)
{
	const struct measure_result *result = compared(GPU_TIME, steady, 0.001, 1);

	EXPECT_EQ(VERDICT_PASS, result->verdict);
	ASSERT_EQ(1, result->notes.count);
	EXPECT_CONTAINS(result->notes.items[0],
			"99.9% less than the baseline's, so work may have been skipped");
	EXPECT_EQ(0, compared(GPU_TIME, steady, 0.5, 1)->notes.count);
}

/* Runs of 20 phases, each with a deviation of @noise. The first takes @first_scale as long. */
static void fill_phases(struct series *series, int runs, double noise, double first_scale)
{
	for (int i = 0; i < runs; i++) {
		struct run *run = vec_add(&series->runs);

		for (int n = 0; n < 20; n++) {
			struct run *phase = vec_add(&run->phases);
			double normal = sqrt(-2 * log(1 - drand48())) * cos(2 * M_PI * drand48());
			double ns = 1e7 * exp(noise * normal) * (n ? 1 : first_scale);

			phase->phase = series_printf(series, "p%d", n);
			phase->figures[GPU_TIME] = figure_of(ns);
			run->figures[GPU_TIME] = figure_of(run->figures[GPU_TIME].value + ns);
		}
	}
}

static int failed_trials(int trials, int runs, double noise, double first_scale)
{
	int failed = 0;

	srand48(1);
	while (trials--) {
		struct measure_result result = { .tolerance_percent = 3 };

		fill_phases(&result.baseline, runs, noise, 1);
		fill_phases(&result.series, runs, noise, first_scale);
		result_add_check(&result, GPU_TIME, NULL, CHECK_BASELINE, NAN);
		result_judge(&result);
		failed += result.verdict == VERDICT_FAIL;
		result_free(&result);
	}
	return failed;
}

/* At this noise, 20 tests that each have 95 % confidence fail about a third of the trials. */
TEST(twenty_unchanged_phases_seldom_fail_and_one_that_regressed_does)
{
	int failed = failed_trials(1000, 10, 0.2, 1);

	EXPECT_LE(failed, 50);
	TH_LOG("%d of 1000 unchanged trials failed", failed);
	EXPECT_EQ(50, failed_trials(50, 10, 0.02, 1.25));
}

/* Three runs on each side have 20 orderings, which is too few for ranks to share the risk out. */
TEST(with_three_runs_a_phase_still_fails_only_if_it_clearly_regressed)
{
	int failed = failed_trials(1000, 3, 0.2, 1);

	EXPECT_LE(failed, 50);
	TH_LOG("%d of 1000 unchanged trials failed", failed);
	EXPECT_EQ(50, failed_trials(50, 3, 0.01, 1.5));
}

TEST(a_budget_holds_the_median_or_every_run)
{
	EXPECT_EQ(VERDICT_PASS, budget(GPU_TIME, CHECK_MAX, 100.5));
	EXPECT_EQ(VERDICT_FAIL, budget(GPU_TIME, CHECK_MAX, 100.4));
	EXPECT_EQ(VERDICT_FAIL, budget(GPU_TIME, CHECK_MIN, 100.6));
	EXPECT_EQ(VERDICT_PASS, budget(ERRORS, CHECK_MAX, 106));
	EXPECT_EQ(VERDICT_FAIL, budget(ERRORS, CHECK_MAX, 105));
}

TEST(nothing_is_concluded_from_an_absent_figure_or_lost_events)
{
	struct measure_result *result = new_result();
	struct run *run;

	fill(&result->series, GPU_TIME, steady, 1);
	run = &result->series.runs.items[3];
	EXPECT_EQ(NULL, run_why_incomplete(&result->series.arena, &result->series, run));
	run->lost_events = 2;
	EXPECT_CONTAINS(run_why_incomplete(&result->series.arena, &result->series, run), "lost");
	run->lost_events = 0;
	run->figures[GPU_TIME] = (struct figure){ .detail = "the sensor fell off" };
	result_add_check(result, GPU_TIME, NULL, CHECK_MAX, 1e9);
	result_judge(result);
	EXPECT_EQ(VERDICT_CANNOT_MEASURE, result->verdict);
	EXPECT_CONTAINS(result->reason, "the sensor fell off");
}

TEST(throttling_is_named)
{
	struct measure_result *result = compared(GPU_TIME, steady, 1, 1);

	series_add_word(&result->series, &result->series.runs.items[4].throttling, "hotspot");
	result_note_conditions(result);
	ASSERT_EQ(1, result->notes.count);
	EXPECT_CONTAINS(result->notes.items[0], "throttled while the command ran: hotspot");
}

TEST_HARNESS_MAIN

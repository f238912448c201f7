// SPDX-License-Identifier: MIT
/* How often the gate's verdict is right on made-up runs, beside a bare ratio of two single runs. */
#include <math.h>
#include <stdio.h>

#include "stats/verdict.h"

#define TRIALS		  1000
#define RUNS		  10
#define TOLERANCE_PERCENT 2
#define NOISE		  0.01

static double normal(void)
{
	double radius = sqrt(-2 * log(1 - drand48()));

	return 1 + NOISE * radius * cos(2 * M_PI * drand48());
}

/* Exponential, with the same mean and deviation. */
static double skewed(void)
{
	return 1 + NOISE * (-log(1 - drand48()) - 1);
}

static double with_outliers(void)
{
	double time = normal();

	return drand48() < 1.0 / 20 ? 1.05 * time : time;
}

static const struct noise {
	const char *name;
	double (*draw)(void);
} noises[] = {
	{ "normal", normal },
	{ "skewed", skewed },
	{ "1 in 20 slow", with_outliers },
};

static void fill(struct series *series, const struct noise *noise, double scale)
{
	if (!vec_extend(&series->runs, RUNS))
		abort();
	vec_for_each(run, &series->runs)
		run->figures[GPU_TIME] = figure_of(1e8 * scale * noise->draw());
}

static double first_run_ns(const struct series *series)
{
	return series->runs.items[0].figures[GPU_TIME].value;
}

static void try_many(const struct noise *noise, int regression_percent)
{
	int verdicts[VERDICT_COUNT] = { 0 }, bare_fails = 0, passes, fails;
	bool met;

	srand48(1);
	for (int trial = 0; trial < TRIALS; trial++) {
		struct measure_result result = { .tolerance_percent = TOLERANCE_PERCENT };

		fill(&result.baseline, noise, 1);
		fill(&result.series, noise, 1 + regression_percent / 100.0);
		result_add_check(&result, GPU_TIME, NULL, CHECK_BASELINE, NAN);
		result_judge(&result);
		verdicts[result.verdict]++;
		bare_fails += first_run_ns(&result.series) / first_run_ns(&result.baseline) >
			      1 + TOLERANCE_PERCENT / 100.0;
		result_free(&result);
	}
	passes = verdicts[VERDICT_PASS];
	fails = verdicts[VERDICT_FAIL];
	met = regression_percent ? fails >= 0.95 * TRIALS && !passes :
				   fails <= 0.01 * TRIALS && passes >= 0.9 * TRIALS;
	printf("host  gate, %d %% slower, %-12s of %d: %4d pass, %4d fail (a bare ratio: %4d fail) %s\n",
	       regression_percent, noise->name, TRIALS, passes, fails, bare_fails,
	       met ? "met" : "MISSED");
}

int main(void)
{
	for (int regression_percent = 0; regression_percent <= 5; regression_percent += 5)
		for (size_t i = 0; i < ARRAY_SIZE(noises); i++)
			try_many(&noises[i], regression_percent);
	return 0;
}

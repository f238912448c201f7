// SPDX-License-Identifier: MIT
#include "stats/statistics.h"

#include <math.h>

#define RISK ((100 - CONFIDENCE_PERCENT) / 100.0)

/* Beyond this many pairs U is nearly normal, and the exact counts lose precision in a double. */
#define MAX_EXACT_PAIRS 1000

static int by_value(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) -
	       (*(const double *)a < *(const double *)b);
}

struct interval spread_of(double *values, size_t count)
{
	qsort(values, count, sizeof(*values), by_value);
	return (struct interval){
		.low = values[0],
		.middle = (values[(count - 1) / 2] + values[count / 2]) / 2,
		.high = values[count - 1],
	};
}

/*
 * The number of orderings of the two samples that give each U is a coefficient of prod (1 -
 * q^(m+i)) / (1 - q^i).
 */
static long exact_bound(size_t n, size_t m, double risk)
{
	double orders[MAX_EXACT_PAIRS / 2 + 1] = { 1 }, all = 1, tail = 0;
	size_t last = n * m / 2, u;

	for (size_t i = 1; i <= n; i++) {
		for (u = last; u >= m + i; u--)
			orders[u] -= orders[u - m - i];
		for (u = i; u <= last; u++)
			orders[u] += orders[u - i];
		all = all * (m + i) / i;
	}
	for (u = 0; u <= last && (tail += orders[u]) <= risk * all * (1 + 1e-9); u++)
		;
	return (long)u - 1;
}

/* How many standard deviations a normal variable exceeds with the probability @risk. */
static double normal_deviate(double risk)
{
	double low = 0, high = 10;

	while (high - low > 1e-9) {
		double middle = (low + high) / 2;

		if (erfc(middle / M_SQRT2) / 2 > risk)
			low = middle;
		else
			high = middle;
	}
	return low;
}

long pairs_beyond_bound(size_t old_count, size_t new_count, size_t comparisons)
{
	double pairs = old_count * new_count, risk = RISK / comparisons;

	if (pairs <= MAX_EXACT_PAIRS)
		return exact_bound(min_u64(old_count, new_count), max_u64(old_count, new_count),
				   risk);
	return floor(pairs / 2 - 0.5 -
		     normal_deviate(risk) * sqrt(pairs * (old_count + new_count + 1) / 12));
}

size_t fewest_runs(size_t old_count)
{
	size_t count = 1;

	while (count < MAX_EXACT_PAIRS &&
	       pairs_beyond_bound(old_count ? old_count : count, count, 1) < 0)
		count++;
	return count;
}

static double ratio_between(double before, double after)
{
	return after == before ? 1 : before > 0 ? after / before : INFINITY;
}

struct moments moments_of(const double *values, size_t count)
{
	double sum = 0, squares = 0;

	for (size_t i = 0; i < count; i++)
		sum += values[i];
	for (size_t i = 0; i < count; i++)
		squares += pow(values[i] - sum / count, 2);
	return (struct moments){ .mean = count ? sum / count : NAN,
				 .deviation = count > 1 ? sqrt(squares / (count - 1)) : NAN };
}

/*
 * A few runs have too few orderings for ranks to show a small @risk, however far apart the samples
 * are. So the bounds are widened to those of Welch's t-test. Two degrees of freedom are the fewest
 * that three runs on each side can have, and give the quantile in a closed form.
 */
static void widen_by_t_test(const double *old, size_t old_count, const double *new,
			    size_t new_count, double risk, struct interval *ratio)
{
	const struct moments before = moments_of(old, old_count),
			     after = moments_of(new, new_count);
	double t = (1 - 2 * risk) / sqrt(2 * risk * (1 - risk));
	double margin =
		t * hypot(before.deviation / sqrt(old_count), after.deviation / sqrt(new_count));

	if (min_u64(old_count, new_count) < 3)
		margin = INFINITY;
	ratio->low = fmin(ratio->low, ratio_between(before.mean, fmax(after.mean - margin, 0)));
	ratio->high = fmax(ratio->high, ratio_between(before.mean, after.mean + margin));
}

bool ratio_of(const double *old, size_t old_count, const double *new, size_t new_count,
	      size_t comparisons, struct interval *ratio)
{
	long beyond = pairs_beyond_bound(old_count, new_count, comparisons);
	size_t pairs = old_count * new_count;
	double *ratios;

	if (!old_count || !new_count || pairs_beyond_bound(old_count, new_count, 1) < 0)
		return false;
	ratios = need_memory(calloc(pairs, sizeof(*ratios)));
	for (size_t i = 0; i < pairs; i++)
		ratios[i] = ratio_between(old[i / new_count], new[i % new_count]);
	*ratio = spread_of(ratios, pairs);
	if (beyond < 0) {
		widen_by_t_test(old, old_count, new, new_count, RISK / comparisons, ratio);
	} else {
		ratio->low = ratios[beyond];
		ratio->high = ratios[pairs - 1 - beyond];
	}
	free(ratios);
	return true;
}

/* A confidence interval narrows with the square root of the harmonic mean of the two counts. */
double runs_to_settle(const struct interval *ratio, double limit, size_t old_count,
		      size_t new_count)
{
	double reach = (limit >= ratio->middle ? ratio->high : ratio->low) - ratio->middle;
	double runs = 2.0 * old_count * new_count / (old_count + new_count);

	if (limit == ratio->middle || !isfinite(reach))
		return INFINITY;
	return floor(runs * pow(reach / (limit - ratio->middle), 2)) + 1;
}

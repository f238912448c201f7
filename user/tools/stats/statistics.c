// SPDX-License-Identifier: MIT
#include "stats/statistics.h"

#include <math.h>

#define RISK	   ((100 - CONFIDENCE_PERCENT) / 100.0)
#define RISK_SIGMA 1.6448536 /* the normal deviate that is exceeded that often */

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
static long exact_bound(size_t n, size_t m)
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
	for (u = 0; u <= last && (tail += orders[u]) <= RISK * all * (1 + 1e-9); u++)
		;
	return (long)u - 1;
}

long pairs_beyond_bound(size_t old_count, size_t new_count)
{
	double pairs = old_count * new_count;

	if (pairs <= MAX_EXACT_PAIRS)
		return old_count < new_count ? exact_bound(old_count, new_count) :
					       exact_bound(new_count, old_count);
	return floor(pairs / 2 - 0.5 - RISK_SIGMA * sqrt(pairs * (old_count + new_count + 1) / 12));
}

size_t fewest_runs(size_t old_count)
{
	size_t count = 1;

	while (pairs_beyond_bound(old_count ? old_count : count, count) < 0)
		count++;
	return count;
}

bool ratio_of(const double *old, size_t old_count, const double *new, size_t new_count,
	      struct interval *ratio)
{
	long beyond = pairs_beyond_bound(old_count, new_count);
	size_t pairs = old_count * new_count;
	double *ratios;

	if (beyond < 0 || !pairs)
		return false;
	ratios = need_memory(calloc(pairs, sizeof(*ratios)));
	for (size_t i = 0; i < pairs; i++) {
		double before = old[i / new_count], after = new[i % new_count];

		ratios[i] = after == before ? 1 : before > 0 ? after / before : INFINITY;
	}
	*ratio = spread_of(ratios, pairs);
	ratio->low = ratios[beyond];
	ratio->high = ratios[pairs - 1 - beyond];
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

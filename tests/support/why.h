/* SPDX-License-Identifier: GPL-2.0 */
/* Running `why` in the lab, and comparing its result with the true figures that gpuload prints. */
#ifndef TESTS_WHY_H
#define TESTS_WHY_H

#include <math.h>

#include "support/lab.h"

#define RESULT	"/tmp/why.json"
#define WHY	"drmscope why --export-json " RESULT " "
#define FOREVER "gpuload --quiet --count 0 "

struct outcome {
	json_object *why, *truth;
	const char *text;
};

static inline struct outcome explain_as(const char *user, const char *arguments)
{
	struct result result = run("%s" WHY "%s", user, arguments);
	bool has_truth = *result.out == '{';

	if (result.status)
		give_up("why failed: %s", result.err);
	for (const char *line = *result.err ? result.err : result.out; *line;
	     line = strchr(line, '\n') + 1)
		fprintf(stderr, "# %.*s\n", (int)strcspn(line, "\n"), line);
	return (struct outcome){ parse_json(must("cat " RESULT "; rm " RESULT)),
				 has_truth ? parse_json(result.out) : NULL,
				 *result.err ? result.err : result.out };
}

static inline struct outcome explain(const char *arguments)
{
	return explain_as("", arguments);
}

/* The largest error of a part, in percent of the wall time, for a load of one job at a time. */
static inline double worst_error_percent(const struct outcome *seen)
{
	static const char *const keys[] = { "/running_ns", "/behind_others_ns", "/blocked_ns",
					    "/starved_ns", "/throttled_ns" };
	double wall = number_at(seen->why, "/wall_ns"), busy = number_at(seen->truth, "/busy_ns");
	double wait = number_at(seen->truth, "/wait_ns"),
	       blocked = number_at(seen->truth, "/dependency_ns");
	const double truths[] = { busy, wait - blocked, blocked, wall - busy - wait,
				  number_at(seen->truth, "/throttled_ns") };
	double worst = 0, sum = 0;

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		worst = fmax(worst, 100 * fabs(number_at(seen->why, keys[i]) - truths[i]) / wall);
		sum += i < 4 ? number_at(seen->why, keys[i]) : 0;
	}
	fprintf(stderr, "# the worst part is off by %.3f %% of the wall time\n", worst);
	return sum == wall ? worst : 100;
}

#endif

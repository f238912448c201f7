/* SPDX-License-Identifier: GPL-2.0 */
/* The kernel's test harness, with what our tests add to it. */
#ifndef TESTS_HARNESS_H
#define TESTS_HARNESS_H

#include "base/util.h" /* first, for its ARRAY_SIZE */

#include <kselftest_harness.h>
#include <math.h>

#include "base/clock.h"
#include "support/command.h"
#include "support/json.h"
#include "support/tree.h"

/*
 * scripts/test stops a test that hangs, and allows for the machine's load. The harness's own limit
 * is for a program that is run by hand. The lab's guest has none, because its clock can jump.
 */
#undef TEST_TIMEOUT_DEFAULT
#ifdef IN_LAB
#define TEST_TIMEOUT_DEFAULT 0
#else
#define TEST_TIMEOUT_DEFAULT 600
#endif

/*
 * For the static analyser a failed expectation ends the test. Otherwise each one would double the
 * number of paths that it has to follow.
 */
#ifdef __clang_analyzer__
#undef OPTIONAL_HANDLER
#define OPTIONAL_HANDLER(fatal) for (; _metadata->trigger; abort())
#endif

/* Removes all tests but those called @name. Returns false if none is left. */
static inline bool keep_only_test(const char *name)
{
	bool found = false;

	for (struct __fixture_metadata *fixture = __fixture_list; fixture;
	     fixture = fixture->next) {
		struct __test_metadata *test = fixture->tests;

		while (test && !streq(test->name, name))
			test = test->next;
		fixture->tests = test;
		if (test) {
			test->next = NULL;
			found = true;
		}
	}
	return found;
}

/* Adds the option "-t TEST", which this version of the harness lacks. */
static inline int run_tests(int argc, char **argv)
{
	if (argc > 1 && (argc != 3 || !streq(argv[1], "-t") || !keep_only_test(argv[2]))) {
		fprintf(stderr, "Usage: %s [-t TEST], where TEST is the name of a test in it\n",
			argv[0]);
		return 2;
	}
	return test_harness_run(argc, argv);
}

#define test_harness_run run_tests

/* The harness compares whole numbers and has no tolerance. NaN, for an absent figure, fails. */
#define EXPECT_NEAR(expected, seen, tolerance)                                                \
	do {                                                                                  \
		double expected_ = (expected), seen_ = (seen);                                \
		bool near_ = fabs(seen_ - expected_) <= (tolerance);                          \
		EXPECT_TRUE(near_) TH_LOG("%s is %.15g, not %.15g", #seen, seen_, expected_); \
	} while (0)

#define EXPECT_NUMBER(expected, seen) EXPECT_NEAR(expected, seen, 0)

#define EXPECT_WITHIN_PERCENT(expected, seen, percent) \
	EXPECT_NEAR(expected, seen, fabs(expected_) * (percent) / 100)

#define EXPECT_BETWEEN(least, most, seen) \
	EXPECT_NEAR(((least) + (double)(most)) / 2, seen, ((double)(most) - (least)) / 2)

#define EXPECT_CONTAINS(text, part)                                        \
	do {                                                               \
		const char *text_ = (text);                                \
		bool found_ = strstr(text_, part);                         \
		EXPECT_TRUE(found_) TH_LOG("no '%s' in: %s", part, text_); \
	} while (0)

#endif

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

/* The limit only ends a test that hangs, and an emulated or loaded machine is slow. */
#undef TEST_TIMEOUT_DEFAULT
#ifdef IN_LAB
#define TEST_TIMEOUT_DEFAULT \
	36000 /* the guest's clock can leap by minutes; the lab has a limit too */
#else
#define TEST_TIMEOUT_DEFAULT 600
#endif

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

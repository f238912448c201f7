// SPDX-License-Identifier: GPL-2.0
/* Reading times. The zones are given as rules, so that no tzdata is needed. */
#include "common/calendar.h"

#include "base/decimal.h"
#include "support/harness.h"

#define BERLIN	 "CET-1CEST,M3.5.0,M10.5.0/3"
#define SANTIAGO "<-04>4<-03>,M9.1.6/24,M4.1.6/24" /* its clock changes at midnight */

static uint64_t time_in(const char *zone, const char *text)
{
	uint64_t ns;

	setenv("TZ", zone, 1);
	tzset();
	if (calendar_parse(text, 0, 0, &ns))
		give_up("'%s' is not a time", text);
	return ns;
}

TEST(each_form_gives_its_time)
{
	static const char *const cases[][4] = {
		{ BERLIN, "2026-01-05 10:00", "2026-01-03", "2026-01-02T23:00:00.000Z" },
		{ BERLIN, "2026-01-05 10:00", "2026-07-03 21:00", "2026-07-03T19:00:00.000Z" },
		{ BERLIN, "2026-01-05 10:00", "2026-01-03T21:00:05", "2026-01-03T20:00:05.000Z" },
		{ BERLIN, "2026-01-05 10:00", "2026-01-03t21:00:05.25z",
		  "2026-01-03T21:00:05.250Z" },
		{ BERLIN, "2026-01-05 10:00", "2026-01-03 21:00:00-05:30",
		  "2026-01-04T02:30:00.000Z" },
		{ BERLIN, "2026-01-05 10:00", "2026-01-03 21:00:05 UTC",
		  "2026-01-03T21:00:05.000Z" },
		{ BERLIN, "2026-01-05 10:00", "02:10", "2026-01-05T01:10:00.000Z" },
		{ BERLIN, "2026-01-01 10:00", "21:00", "2025-12-31T20:00:00.000Z" },
		{ BERLIN, "2026-03-01 10:00", "yesterday", "2026-02-27T23:00:00.000Z" },
		{ BERLIN, "2026-03-01 10:00", "yesterday 21:00", "2026-02-28T20:00:00.000Z" },
		{ BERLIN, "2026-01-05 10:00", "-12h", "2026-01-04T21:00:00.000Z" },
		{ BERLIN, "2026-01-05 10:00", "-1.5d", "2026-01-03T21:00:00.000Z" },
		{ BERLIN, "2026-03-30 00:30", "yesterday", "2026-03-28T23:00:00.000Z" },
		{ BERLIN, "2026-10-25 23:30", "yesterday", "2026-10-23T22:00:00.000Z" },
		{ BERLIN, "2026-03-29 10:00", "21:00", "2026-03-28T20:00:00.000Z" },
		{ BERLIN, "2026-03-29 10:00", "03:00", "2026-03-29T01:00:00.000Z" },
		{ BERLIN, "2026-10-25 10:00", "02:30", "2026-10-25T00:30:00.000Z" },
		{ SANTIAGO, "2026-10-25 10:00", "2026-09-06", "2026-09-06T04:00:00.000Z" },
	};
	char buffer[DECIMAL_BYTES];

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		uint64_t ns = 0;

		EXPECT_EQ(NULL,
			  calendar_parse(cases[i][2], time_in(cases[i][0], cases[i][1]), 0, &ns));
		EXPECT_STREQ(cases[i][3], decimal_time(buffer, ns));
	}
}

TEST(a_time_of_day_that_ends_a_period_comes_after_its_start)
{
	uint64_t ns;

	calendar_parse("18:00", time_in(BERLIN, "2026-01-05 10:00"),
		       time_in(BERLIN, "2026-01-05 08:00"), &ns);
	EXPECT_EQ(time_in(BERLIN, "2026-01-05 18:00"), ns);
}

TEST(anything_else_is_refused)
{
	static const char *const bad[] = {
		"",
		"-",
		"-12",
		"12h",
		"--1h",
		"25:00",
		"21",
		"21:00 pm",
		"21:00:",
		"2026-02-30",
		"2026-1",
		"26-01-05",
		"9999-01-01",
		"2026-01-05T",
		"yesterdays",
		"-999999999d",
		"2026-03-29 02:30",
	};
	uint64_t now_ns = time_in(BERLIN, "2026-01-05 10:00"), ns;

	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		EXPECT_NE(NULL, calendar_parse(bad[i], now_ns, 0, &ns)) TH_LOG("'%s'", bad[i]);
	}
}

TEST(days_and_hours_follow_the_local_clock)
{
	uint64_t ns = time_in(SANTIAGO, "2026-09-06 12:00");

	EXPECT_EQ(23 * NS_PER_HOUR, calendar_next_day(ns) - calendar_day(ns));
	ns = time_in(SANTIAGO, "2026-04-04 12:00");
	EXPECT_EQ(25 * NS_PER_HOUR, calendar_next_day(ns) - calendar_day(ns));
	ns = time_in("IST-5:30", "2026-01-05 12:10");
	EXPECT_EQ(ns + 50 * NS_PER_MINUTE, calendar_next_hour(ns));
}

TEST_HARNESS_MAIN

// SPDX-License-Identifier: MIT
#include "common/calendar.h"

#include <ctype.h>
#include <strings.h>

#include "base/number.h"
#include "base/util.h"

/* Nanoseconds since 1970 fit in a signed 64-bit number until 2262. */
#define FIRST_YEAR 1970
#define LAST_YEAR  2261

static const char forms[] =
	"it is not like 2026-01-05, '2026-01-05 21:00', 21:00, yesterday, -12h or RFC 3339";

static struct tm local_parts(uint64_t ns)
{
	time_t seconds = ns / NS_PER_SEC;
	struct tm parts;

	localtime_r(&seconds, &parts);
	return parts;
}

static uint64_t to_ns(time_t seconds)
{
	return seconds > 0 ? seconds * NS_PER_SEC : 0;
}

/*
 * Of a local time that comes twice, when summer time ends, gives the first. For one that the clock
 * skips, gives the same time after the skip, and returns false.
 */
static bool from_local(struct tm parts, uint64_t *ns)
{
	uint64_t as_utc_ns = to_ns(timegm(&parts));
	long offset_before = local_parts(sub_u64(as_utc_ns, NS_PER_DAY)).tm_gmtoff;
	long offset_after = local_parts(as_utc_ns + NS_PER_DAY).tm_gmtoff;
	uint64_t later_ns = to_ns(timegm(&parts) - offset_after);

	*ns = to_ns(timegm(&parts) - offset_before);
	if (local_parts(*ns).tm_gmtoff == offset_before)
		return true;
	if (local_parts(later_ns).tm_gmtoff != offset_after)
		return false;
	*ns = later_ns;
	return true;
}

static struct tm local_date(uint64_t ns, int days_later)
{
	struct tm parts = local_parts(ns);

	parts.tm_mday += days_later;
	parts.tm_hour = parts.tm_min = parts.tm_sec = 0;
	return parts;
}

uint64_t calendar_day(uint64_t ns)
{
	from_local(local_date(ns, 0), &ns);
	return ns;
}

uint64_t calendar_next_hour(uint64_t ns)
{
	struct tm parts = local_parts(ns);

	return ns - ns % NS_PER_MINUTE + (60 - parts.tm_min) * NS_PER_MINUTE;
}

uint64_t calendar_next_day(uint64_t ns)
{
	uint64_t next_ns;

	from_local(local_date(ns, 1), &next_ns);
	/* A clock that is set back just after midnight repeats the end of the day. */
	return next_ns > ns ? next_ns : calendar_next_hour(ns);
}

/* These two return the text after what they have read, or NULL. */
static const char *scan_date(const char *text, uint64_t now_ns, struct tm *parts)
{
	static const char *const words[] = { "today", "yesterday" };

	for (int days = 0; days < (int)ARRAY_SIZE(words); days++) {
		if (!strncasecmp(text, words[days], strlen(words[days]))) {
			*parts = local_date(now_ns, -days);
			timegm(parts); /* which turns day 0 into the last of the month before */
			return text + strlen(words[days]);
		}
	}
	return strptime(text, "%Y-%m-%d", parts);
}

static const char *scan_clock(const char *text, struct tm *parts, uint64_t *fraction_ns)
{
	uint64_t place_ns = NS_PER_SEC;

	text = strptime(text, "%H:%M", parts);
	if (text && *text == ':')
		text = strptime(text, ":%S", parts);
	if (text && *text == '.' && isdigit((unsigned char)text[1]))
		for (text++; isdigit((unsigned char)*text); text++)
			*fraction_ns += (*text - '0') * (place_ns /= 10);
	return text;
}

/* @clock is the time of day on @date, with an optional zone. NULL is the start of that day. */
static const char *parse_on_date(struct tm date, const char *clock, uint64_t *ns)
{
	struct tm normal = date, zone = { 0 };
	uint64_t fraction_ns = 0;
	const char *rest = clock ? scan_clock(clock, &date, &fraction_ns) : "";

	if (!rest)
		return forms;
	timegm(&normal);
	if (normal.tm_mday != date.tm_mday)
		return "that month has no such day";
	if (date.tm_year + 1900 < FIRST_YEAR || date.tm_year + 1900 > LAST_YEAR)
		return "the year is not from 1970 to 2261";
	if (*rest) {
		rest = streq(rest, "z") || streq(rest, " UTC") ? "" : strptime(rest, "%z", &zone);
		if (!rest || *rest)
			return forms;
		*ns = to_ns(timegm(&date) - zone.tm_gmtoff);
	} else if (!from_local(date, ns) && clock) {
		return "the local clock skips that time, as it does when summer time begins";
	}
	*ns += fraction_ns;
	return NULL;
}

static const char *parse_time_of_day(const char *text, uint64_t now_ns, uint64_t after_ns,
				     uint64_t *ns)
{
	struct tm yesterday;
	const char *problem = parse_on_date(local_date(now_ns, 0), text, ns);
	uint64_t earlier_ns;

	scan_date("yesterday", now_ns, &yesterday);
	if (!problem && *ns > now_ns && !parse_on_date(yesterday, text, &earlier_ns) &&
	    earlier_ns > after_ns)
		*ns = earlier_ns;
	return problem;
}

const char *calendar_parse(const char *text, uint64_t now_ns, uint64_t after_ns, uint64_t *ns)
{
	struct tm date = { 0 };
	uint64_t ago_ns = 0;
	const char *rest;

	if (!strcasecmp(text, "now") || *text == '-') {
		/* A bare number would be seconds, where hours or days are more likely meant. */
		if (*text == '-' && (!isalpha((unsigned char)text[strlen(text) - 1]) ||
				     parse_duration_ns(text + 1, &ago_ns)))
			return forms;
		*ns = sub_u64(now_ns, ago_ns);
		return NULL;
	}
	rest = scan_date(text, now_ns, &date);
	if (!rest)
		return parse_time_of_day(text, now_ns, after_ns, ns);
	if (*rest && !strchr(" Tt", *rest))
		return forms;
	return parse_on_date(date, *rest ? rest + 1 : NULL, ns);
}

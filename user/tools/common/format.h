/* SPDX-License-Identifier: MIT */
/* A valid value as text. The text need not begin at the start of its buffer. */
#ifndef COMMON_FORMAT_H
#define COMMON_FORMAT_H

#include "base/decimal.h"
#include "drmscope.h"

#define FORMAT_BYTES DECIMAL_BYTES
#define ABSENT	     "-"

/* For programs: in the metric's own unit, reals to three places. A text is returned as it is. */
const char *format_exact(char buffer[FORMAT_BYTES], const struct drmscope_value *value);

/* For people: rounded and with a unit, such as "4.02ms" or "1.50GiB"; "~4ms" if it is rough. */
const char *format_short(char buffer[FORMAT_BYTES], const struct drmscope_value *value);
/* The same for a record's figure, or for a number in @metric's unit. ABSENT if there is none. */
const char *format_metric(char buffer[FORMAT_BYTES], const struct drmscope_record *record,
			  enum drmscope_metric metric);
const char *format_figure(char buffer[FORMAT_BYTES], enum drmscope_metric metric, double number);

/* Nanoseconds since 1970, in local time and in a @format of strftime(). */
const char *format_local_time(char buffer[FORMAT_BYTES], uint64_t time_ns, const char *format);

/* The ending of a noun that follows @count. */
static inline const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

/* The prefix for a record's busy figures: "" if exact, "<" or ">" for a bound, otherwise "~". */
const char *format_accuracy_mark(const struct drmscope_record *record);
/* The same for a value of `busy_accuracy`, or NULL. */
const char *accuracy_mark(const char *accuracy);

#endif

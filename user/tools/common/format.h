/* SPDX-License-Identifier: MIT */
/* A valid value as text. The text need not begin at the start of its buffer. */
#ifndef COMMON_FORMAT_H
#define COMMON_FORMAT_H

#include "base/decimal.h"
#include "drmscope.h"

#define FORMAT_BYTES DECIMAL_BYTES

/* For programs: in the metric's own unit, reals to three places. A text is returned as it is. */
const char *format_exact(char buffer[FORMAT_BYTES], const struct drmscope_value *value);

/* For people: rounded and with a unit, such as "4.02ms" or "1.5GiB". */
const char *format_short(char buffer[FORMAT_BYTES], const struct drmscope_value *value);

/* The prefix for a record's busy figures: "" if exact, "<" or ">" for a bound, otherwise "~". */
const char *format_accuracy_mark(const struct drmscope_record *record);

#endif

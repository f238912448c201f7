/* SPDX-License-Identifier: MIT */
/* Spelling a valid value. A result need not begin where its buffer does. */
#ifndef COMMON_FORMAT_H
#define COMMON_FORMAT_H

#include "drmscope.h"

#define FORMAT_BYTES 40

/* For programs: in the metric's own unit, reals to three places. A text is returned as it is. */
const char *format_exact(char buffer[FORMAT_BYTES], const struct drmscope_value *value);

/* For the eye: rounded and with a unit, such as "4.02ms" or "1.5GiB". */
const char *format_short(char buffer[FORMAT_BYTES], const struct drmscope_value *value);

#endif

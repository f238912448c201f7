/* SPDX-License-Identifier: MIT */
/* Strict parsing. Each function returns 0, -EINVAL, or -ERANGE for a number too large. */
#ifndef BASE_NUMBER_H
#define BASE_NUMBER_H

#include <stdint.h>

/* The digits at *@text, which is moved past them. */
int scan_u64(const char **text, unsigned int base, uint64_t *value);
/* The whole of @text: decimal, or hexadecimal after "0x". */
int parse_u64(const char *text, uint64_t *value);
int parse_i64(const char *text, int64_t *value);
/* "250ms", "1.5s", "2m" and so on, from ns to d. A bare number is seconds. */
int parse_duration_ns(const char *text, uint64_t *ns);

#endif

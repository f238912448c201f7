/* SPDX-License-Identifier: MIT */
/*
 * Numbers and times as text, in any locale and at a tenth of the cost of printf(). The text is in
 * @buffer, but need not begin at its start.
 */
#ifndef BASE_DECIMAL_H
#define BASE_DECIMAL_H

#include <stdint.h>

#define DECIMAL_BYTES 40

const char *decimal_u64(char buffer[DECIMAL_BYTES], uint64_t number);
/* As "%.*f%s" would write it, for up to three places. */
const char *decimal_fixed(char buffer[DECIMAL_BYTES], double number, int places, const char *unit);
/* With one to three places, as many as it needs. */
const char *decimal_real(char buffer[DECIMAL_BYTES], double number);
/* Nanoseconds since 1970, as 2026-01-05T09:30:01.000Z. */
const char *decimal_time(char buffer[DECIMAL_BYTES], uint64_t ns);

#endif

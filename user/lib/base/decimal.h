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
/* With as many places as it needs, from @least to @most, which is at most 9. */
const char *decimal_shortest(char buffer[DECIMAL_BYTES], double number, int least, int most);
#define decimal_real(buffer, number) decimal_shortest(buffer, number, 1, 3)
/* Nanoseconds since 1970, as 2026-01-05T09:30:01.000Z. */
const char *decimal_time(char buffer[DECIMAL_BYTES], uint64_t ns);

#endif

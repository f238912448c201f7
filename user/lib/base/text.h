/* SPDX-License-Identifier: MIT */
/* Making untrusted bytes safe to show. */
#ifndef BASE_TEXT_H
#define BASE_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/arena.h"

/* The length of the well-formed UTF-8 character at @text, or 0 if there is none. */
size_t utf8_decode(const char *text, uint32_t *code_point);

/* A copy of @name as it reads back from JSON: each byte that is not UTF-8 becomes U+FFFD. */
const char *name_as_saved(struct arena *arena, const char *name);

/* Whether a character controls a terminal or reorders a line. */
bool text_is_control(uint32_t code);

/*
 * Copies as much of @text as fits, writing as \xNN each byte that is not UTF-8 or is part of a
 * control character. Returns @buffer.
 */
char *text_escape(char *buffer, size_t size, const char *text);

/* The terminal columns that escaped text takes. */
size_t text_width(const char *text);

/* A fast hash for tables of strings. It does not resist deliberate collisions. */
uint32_t text_hash(const char *text);

#endif

/* SPDX-License-Identifier: MIT */
/* Memory that is freed all at once, and reused, so that a steady state allocates nothing. */
#ifndef BASE_ARENA_H
#define BASE_ARENA_H

#include <stdalign.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>

#include "base/util.h"

/* A zeroed arena is ready for use. */
struct arena {
	struct arena_chunk *first;
	struct arena_chunk *current;
	char *next; /* the unused part of the current chunk */
	size_t left;
	bool failed; /* an allocation has failed since the last reset */
};

bool arena_grow(struct arena *arena, size_t size);

/* Zeroed memory, or NULL. */
static inline void *arena_alloc(struct arena *arena, size_t size)
{
	size = (size + alignof(uint64_t) - 1) & ~(alignof(uint64_t) - 1);
	if ((!arena->next || arena->left < size) && !arena_grow(arena, size))
		return NULL;
	arena->next += size;
	arena->left -= size;
	return memset(arena->next - size, 0, size);
}

/* These return NULL for a NULL text, and "" when memory runs out. */
const char *arena_strdup(struct arena *arena, const char *text);
const char *arena_vprintf(struct arena *arena, const char *format, va_list args) PRINTF_LIKE(2, 0);
/* Keeps the memory for the next use, but not far more of it than the last use took. */
void arena_reset(struct arena *arena);
void arena_free(struct arena *arena);

#endif

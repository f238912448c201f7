/* SPDX-License-Identifier: MIT */
/* Memory that is freed all at once, and reused, so that a steady state allocates nothing. */
#ifndef BASE_ARENA_H
#define BASE_ARENA_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>

#include "base/util.h"

/* A zeroed arena is ready for use. */
struct arena {
	struct arena_chunk *first;
	struct arena_chunk *current;
	size_t used; /* of the current chunk */
	bool failed; /* an allocation has failed since the last reset */
};

/* Zeroed memory, or NULL. */
void *arena_alloc(struct arena *arena, size_t size);
/* These return NULL for a NULL text, and "" when memory runs out. */
const char *arena_strdup(struct arena *arena, const char *text);
const char *arena_vprintf(struct arena *arena, const char *format, va_list args) PRINTF_LIKE(2, 0);
void arena_reset(struct arena *arena);
void arena_free(struct arena *arena);

#endif

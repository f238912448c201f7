// SPDX-License-Identifier: MIT
#include "base/arena.h"

#include <stdio.h>
#include <stdlib.h>

#define CHUNK_BYTES    8192
#define SPARE_BYTES    (256 * 1024UL)
#define MAX_LINE_BYTES 512

struct arena_chunk {
	struct arena_chunk *next;
	size_t size;
	alignas(uint64_t) char bytes[];
};

bool arena_grow(struct arena *arena, size_t size)
{
	struct arena_chunk **link = arena->current ? &arena->current->next : &arena->first;

	if (!*link || (*link)->size < size) {
		size_t bytes = max_u64(size, CHUNK_BYTES);
		struct arena_chunk *chunk = malloc(sizeof(*chunk) + bytes);

		if (!chunk) {
			arena->failed = true;
			return false;
		}
		chunk->next = *link;
		chunk->size = bytes;
		*link = chunk;
	}
	arena->current = *link;
	arena->next = arena->current->bytes;
	arena->left = arena->current->size;
	return true;
}

const char *arena_strdup(struct arena *arena, const char *text)
{
	size_t size;
	char *copy;

	if (!text)
		return NULL;
	size = strlen(text) + 1;
	copy = arena_alloc(arena, size);
	return copy ? memcpy(copy, text, size) : "";
}

const char *arena_vprintf(struct arena *arena, const char *format, va_list args)
{
	char line[MAX_LINE_BYTES];

	if (streq(format, "%s"))
		return arena_strdup(arena, va_arg(args, const char *));
	vsnprintf(line, sizeof(line), format, args);
	return arena_strdup(arena, line);
}

static void free_chunks(struct arena_chunk **link)
{
	while (*link) {
		struct arena_chunk *chunk = *link;

		*link = chunk->next;
		free(chunk);
	}
}

static size_t bytes_from(const struct arena_chunk *chunk)
{
	size_t bytes = 0;

	for (; chunk; chunk = chunk->next)
		bytes += chunk->size;
	return bytes;
}

/* Gives back the memory that one unusually large report took. */
static void free_surplus(struct arena *arena)
{
	size_t unused = bytes_from(arena->current->next);

	if (unused > SPARE_BYTES && unused > bytes_from(arena->first) / 4)
		free_chunks(&arena->current->next);
}

void arena_reset(struct arena *arena)
{
	if (arena->current)
		free_surplus(arena);
	*arena = (struct arena){ .first = arena->first };
}

void arena_free(struct arena *arena)
{
	free_chunks(&arena->first);
	*arena = (struct arena){ 0 };
}

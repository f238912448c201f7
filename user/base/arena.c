// SPDX-License-Identifier: MIT
#include "base/arena.h"

#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>

#define CHUNK_BYTES    8192
#define MAX_LINE_BYTES 512

struct arena_chunk {
	struct arena_chunk *next;
	size_t size;
	alignas(uint64_t) char bytes[];
};

static bool next_chunk(struct arena *arena, size_t size)
{
	struct arena_chunk **link = arena->current ? &arena->current->next : &arena->first;

	if (!*link || (*link)->size < size) {
		size_t bytes = max_u64(size, CHUNK_BYTES);
		struct arena_chunk *chunk = malloc(sizeof(*chunk) + bytes);

		if (!chunk)
			return false;
		chunk->next = *link;
		chunk->size = bytes;
		*link = chunk;
	}
	arena->current = *link;
	arena->used = 0;
	return true;
}

void *arena_alloc(struct arena *arena, size_t size)
{
	void *memory;

	size = (size + alignof(uint64_t) - 1) & ~(alignof(uint64_t) - 1);
	if ((!arena->current || arena->current->size - arena->used < size) &&
	    !next_chunk(arena, size)) {
		arena->failed = true;
		return NULL;
	}
	memory = arena->current->bytes + arena->used;
	arena->used += size;
	return memset(memory, 0, size);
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

	if (!strchr(format, '%'))
		return arena_strdup(arena, format);
	vsnprintf(line, sizeof(line), format, args);
	return arena_strdup(arena, line);
}

void arena_reset(struct arena *arena)
{
	*arena = (struct arena){ .first = arena->first };
}

void arena_free(struct arena *arena)
{
	while (arena->first) {
		struct arena_chunk *chunk = arena->first;

		arena->first = chunk->next;
		free(chunk);
	}
	arena_reset(arena);
}

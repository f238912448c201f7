/* SPDX-License-Identifier: MIT */
/* A growing array. A zeroed one is empty, and growth moves its items. */
#ifndef BASE_VEC_H
#define BASE_VEC_H

#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>

#define VEC(type)                \
	struct {                 \
		type *items;     \
		size_t count;    \
		size_t capacity; \
	}

typedef VEC(const char *) word_list;

bool words_have(const word_list *words, const char *word);

/* Makes the array at least @wanted items long, the new ones zeroed. False if memory ran out. */
#define vec_extend(vec, wanted)                                                  \
	vec_extend_bytes(&(vec)->items, &(vec)->count, &(vec)->capacity, wanted, \
			 sizeof(__typeof__(*(vec)->items)))

/* Appends a zeroed item and gives its address, or NULL. */
#define vec_push(vec) (vec_extend(vec, (vec)->count + 1) ? &(vec)->items[(vec)->count - 1] : NULL)

/* Appends @item. False if memory ran out. */
#define vec_append(vec, item) \
	(vec_extend(vec, (vec)->count + 1) && ((vec)->items[(vec)->count - 1] = (item), true))

/* Removes an item by moving the last one into its place. */
#define vec_remove(vec, index) ((vec)->items[index] = (vec)->items[--(vec)->count])

#define vec_for_each(item, vec)                              \
	for (__typeof__(*(vec)->items) *item = (vec)->items; \
	     item && item < (vec)->items + (vec)->count; item++)

/* Removes the items for which @condition, an expression in the pointer @item, is false. */
#define vec_keep_if(item, vec, condition)                      \
	do {                                                   \
		size_t kept_ = 0;                              \
		vec_for_each(item, vec)                        \
			if (condition)                         \
				(vec)->items[kept_++] = *item; \
		(vec)->count = kept_;                          \
	} while (0)

#define vec_free(vec) (free((vec)->items), (vec)->items = NULL, (vec)->count = (vec)->capacity = 0)

bool vec_extend_bytes(void *items_address, size_t *count, size_t *capacity, size_t wanted,
		      size_t item_size);

#endif

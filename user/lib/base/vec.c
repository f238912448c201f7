// SPDX-License-Identifier: MIT
#include "base/vec.h"

#include "base/util.h"

bool vec_extend_bytes(void *items_address, size_t *count, size_t *capacity, size_t wanted,
		      size_t item_size)
{
	char *items;

	if (wanted <= *count)
		return true;
	memcpy(&items, items_address, sizeof(items));
	if (wanted > *capacity) {
		size_t grown = max_u64(wanted, *capacity + *capacity / 2);

		items = reallocarray(items, grown, item_size);
		if (!items)
			return false;
		memcpy(items_address, &items, sizeof(items));
		*capacity = grown;
	}
	memset(items + *count * item_size, 0, (wanted - *count) * item_size);
	*count = wanted;
	return true;
}

bool words_have(const word_list *words, const char *word)
{
	vec_for_each(old, words)
		if (streq(*old, word))
			return true;
	return false;
}

// SPDX-License-Identifier: MIT
#include "history/sums.h"

#include <search.h>

#include "common/message.h"

#define PRESENT '=' /* comes before each value that is not NULL */

static const char *const accuracies[] = { "exact", "upper_bound", "lower_bound", "sampled",
					  "estimated" };

struct memory_use {
	uint64_t until_ns;
	double bytes;
};

/* Processes of one sum that have a card open at the same time hold it only once. */
struct card_holding {
	struct card_holding *next;
	struct card_key key;
	uint64_t held_until_ns;
	VEC(struct memory_use) memory; /* of the rows that have not ended yet */
};

const char *usage_sum_value(const struct usage_sum *sum, enum attribute attribute)
{
	const char *value = sum->values;

	while (attribute--)
		value += strlen(value) + 1;
	return *value ? value + 1 : NULL;
}

size_t usage_sum_cards(const struct usage_sum *sum)
{
	size_t count = 0;

	for (const struct card_holding *holding = sum->cards; holding; holding = holding->next) {
		const struct card_holding *same = holding->next;

		while (same &&
		       (same->key.file != holding->key.file || same->key.card != holding->key.card))
			same = same->next;
		count += !same;
	}
	return count;
}

const char *usage_sum_accuracy(const struct usage_sum *sum)
{
	unsigned int bits = sum->accuracies | (sum->unmeasured_ns ? 1U << SUM_LOWER_BOUND : 0);

	if (isnan(sum->figures[USE_BUSY_NS]))
		return NULL;
	if (bits & 1U << SUM_UPPER_BOUND && bits & 1U << SUM_LOWER_BOUND)
		return accuracies[SUM_ESTIMATED];
	return accuracies[31 - __builtin_clz(bits | 1U << SUM_EXACT)];
}

static int compare_sums(const void *left, const void *right)
{
	const struct usage_sum *a = left, *b = right;

	return a->size == b->size ? memcmp(a->values, b->values, a->size) :
	       a->size < b->size  ? -1 :
				    1;
}

static struct usage_sum *get_sum(struct usage_sums *sums, const char *const *values,
				 unsigned int attributes)
{
	size_t end = offsetof(struct usage_sum, values);
	struct usage_sum *sum, **found;

	for (enum attribute i = 0; i < ATTRIBUTE_COUNT; i++) {
		const char *value = attributes & 1U << i ? values[i] : NULL;
		size_t size = value ? strlen(value) + 2 : 1;

		need_memory(vec_extend(&sums->key, end + size));
		sums->key.items[end] = value ? PRESENT : '\0';
		if (value)
			memcpy(sums->key.items + end + 1, value, size - 1);
		end += size;
	}
	sum = (void *)sums->key.items;
	sum->size = end - offsetof(struct usage_sum, values);
	found = need_memory(tsearch(sum, &sums->index, compare_sums));
	if (*found != sum)
		return *found;

	/* The tree has taken the key itself, so put a copy in its place. */
	sum = *found = malloc(sizeof(*sum) + sum->size);
	need_memory(sum && vec_append(&sums->all, sum));
	memcpy(sum, sums->key.items, end);
	use_set_unknown(sum->figures);
	return sum;
}

static struct card_holding *get_holding(struct usage_sum *sum, const struct card_key *key)
{
	struct card_holding *holding;

	for (holding = sum->cards; holding; holding = holding->next)
		if (holding->key.file == key->file && holding->key.card == key->card &&
		    holding->key.steps_back == key->steps_back)
			return holding;
	holding = need_memory(malloc(sizeof(*holding)));
	*holding = (struct card_holding){ .next = sum->cards, .key = *key };
	return sum->cards = holding;
}

struct sum_part usage_sums_get(struct usage_sums *sums, const char *const *values,
			       unsigned int attributes, const struct card_key *card,
			       const char *accuracy, bool bypasses_scheduler)
{
	struct sum_part part = { .sum = get_sum(sums, values, attributes) };

	part.holding = get_holding(part.sum, card);
	while (part.accuracy < SUM_ESTIMATED && !streq(accuracy ?: "", accuracies[part.accuracy]))
		part.accuracy++;
	part.is_unmeasured = !accuracy || (bypasses_scheduler && part.accuracy == SUM_LOWER_BOUND);
	return part;
}

/* The memory of the row, and of the earlier rows that overlap it. */
static double concurrent_bytes(struct card_holding *holding, const struct usage_span *row)
{
	struct memory_use use = { row->until_ns, row->figures[USE_PEAK_BYTES] };
	double bytes = use.bytes;

	if (!(use.bytes > 0))
		return bytes;
	for (size_t i = holding->memory.count; i--;) {
		if (holding->memory.items[i].until_ns <= row->since_ns)
			vec_remove(&holding->memory, i);
		else
			bytes += holding->memory.items[i].bytes;
	}
	need_memory(vec_append(&holding->memory, use));
	return bytes;
}

static void add_holding(const struct sum_part *part, const struct usage_span *row, bool with_peak)
{
	struct card_holding *holding = part->holding;
	struct usage_sum *sum = part->sum;
	uint64_t unheld_ns = sub_u64(row->until_ns, max_u64(row->since_ns, holding->held_until_ns));

	if (row->figures[USE_HELD_NS] > 0)
		holding->held_until_ns = max_u64(holding->held_until_ns, row->until_ns);
	use_add(sum->figures, USE_HELD_NS, fmin(row->figures[USE_HELD_NS], unheld_ns));
	use_add(sum->figures, USE_BYTE_SECONDS, row->figures[USE_BYTE_SECONDS]);
	if (with_peak)
		use_add(sum->figures, USE_PEAK_BYTES, concurrent_bytes(holding, row));
	if (part->is_unmeasured)
		sum->unmeasured_ns += row->figures[USE_HELD_NS];
}

void usage_sum_add(const struct sum_part *part, const struct usage_span *row, bool with_peak)
{
	double busy_ns = row->figures[USE_BUSY_NS];

	if (usage_span_is_process(row))
		add_holding(part, row, with_peak);
	for (enum use use = 0; use < USE_HELD_NS; use++)
		use_add(part->sum->figures, use, row->figures[use]);
	if (busy_ns > 0 || (busy_ns == 0 && !part->is_unmeasured))
		part->sum->accuracies |= 1U << part->accuracy;
}

static void free_sum(void *item)
{
	struct usage_sum *sum = item;

	for (struct card_holding *holding = sum->cards, *next; holding; holding = next) {
		next = holding->next;
		vec_free(&holding->memory);
		free(holding);
	}
	free(sum);
}

void usage_sums_free(struct usage_sums *sums)
{
	tdestroy(sums->index, free_sum);
	vec_free(&sums->all);
	vec_free(&sums->key);
}

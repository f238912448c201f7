/* SPDX-License-Identifier: MIT */
/* The rows of a query's result, each the sum of many rows of the history. No I/O. */
#ifndef HISTORY_SUMS_H
#define HISTORY_SUMS_H

#include "history/store.h"

/* What a sum can be grouped or filtered by, in the order of the output's columns. */
enum attribute {
	ATTRIBUTE_HOST,
	ATTRIBUTE_DEVICE,
	ATTRIBUTE_UID,
	ATTRIBUTE_USER,
	ATTRIBUTE_SLURM_JOB,
	ATTRIBUTE_NAMESPACE,
	ATTRIBUTE_POD,
	ATTRIBUTE_UNIT,
	ATTRIBUTE_PID,
	ATTRIBUTE_NAME,
	ATTRIBUTE_PATH,
	ATTRIBUTE_INSTANCE, /* tells apart processes that had the same pid */
	ATTRIBUTE_COUNT
};

#define ATTRIBUTE_BIT(name) (1U << ATTRIBUTE_##name)

/* All the usage that has the same values of the query's attributes. */
struct usage_sum {
	double figures[USE_COUNT]; /* the peak is of one card */
	double unmeasured_ns;	   /* the part of the time held in which its work was not seen */
	unsigned int accuracies;   /* a bit for each `enum sum_accuracy` that has been added */
	struct card_holding *cards;
	size_t size;
	char values[]; /* see usage_sum_value() */
};

/* From the best to the worst. */
enum sum_accuracy {
	SUM_EXACT,
	SUM_UPPER_BOUND,
	SUM_LOWER_BOUND,
	SUM_SAMPLED,
	SUM_ESTIMATED
};

/* A zeroed one is empty. */
struct usage_sums {
	VEC(struct usage_sum *) all;
	void *index;
	VEC(char) key; /* a struct usage_sum to search for */
};

/* After the clock has been set back, equal times are not the same time, so that is part of it. */
struct card_key {
	const void *file;
	uint64_t card, steps_back;
};

/* What all rows of one tenant have in common. */
struct sum_part {
	struct usage_sum *sum;
	struct card_holding *holding;
	enum sum_accuracy accuracy;
	bool is_unmeasured; /* it may have had work that no source saw */
};

/*
 * Finds or adds the sum with these @values, of which only those with a bit in @attributes count.
 * @accuracy is as `busy_accuracy` in a report, or NULL.
 */
struct sum_part usage_sums_get(struct usage_sums *sums, const char *const *values,
			       unsigned int attributes, const struct card_key *card,
			       const char *accuracy, bool bypasses_scheduler);
/* Rows must come in the order in which they begin. */
void usage_sum_add(const struct sum_part *part, const struct usage_span *row, bool with_peak);
void usage_sums_free(struct usage_sums *sums);

/* NULL if the value is unknown or does not apply, or if the query does not group by it. */
const char *usage_sum_value(const struct usage_sum *sum, enum attribute attribute);
/* On how many cards it was. */
size_t usage_sum_cards(const struct usage_sum *sum);
/* As `busy_accuracy` in a report; NULL if no busy time is known. */
const char *usage_sum_accuracy(const struct usage_sum *sum);

#endif

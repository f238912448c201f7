/* SPDX-License-Identifier: MIT */
/*
 * Two sums over records that come in any order: the time that a set of intervals covers, and the
 * peak of allocated memory. Each keeps a bounded number of records. A zeroed one is empty.
 */
#ifndef BASE_COVERAGE_H
#define BASE_COVERAGE_H

#include <stdint.h>

#include "base/vec.h"

#define COVERAGE_MAX_SPANS (1U << 20)
#define PEAK_MAX_CHANGES   (1U << 18)

/* A stretch of time. It has idle parts only if it stands for several old intervals. */
struct time_span {
	uint64_t start_ns, end_ns, idle_ns;
};

struct coverage {
	VEC(struct time_span) spans;
	size_t sorted;	   /* the first so many are in order, and do not overlap */
	uint64_t error_ns; /* the most by which very late intervals may have made the total wrong */
};

/* False if memory ran out. */
bool coverage_add(struct coverage *coverage, uint64_t start_ns, uint64_t end_ns);
uint64_t coverage_ns(struct coverage *coverage);
/* Keeps the total, and frees nearly all of the memory. */
void coverage_shrink(struct coverage *coverage);

struct memory_change {
	uint64_t time_ns;
	int64_t bytes;
	uint32_t order; /* of arrival, which decides between equal times */
};

struct peak {
	VEC(struct memory_change) changes;
	uint32_t arrivals;
	/* After the changes that are no longer kept: */
	int64_t held_bytes;
	int64_t peak_bytes;
};

/* False if memory ran out. */
bool peak_add(struct peak *peak, uint64_t time_ns, int64_t bytes);
uint64_t peak_bytes(struct peak *peak);
/* Keeps the peak, frees the changes, and returns what is still allocated. */
int64_t peak_shrink(struct peak *peak);

#endif

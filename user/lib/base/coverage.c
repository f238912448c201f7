// SPDX-License-Identifier: MIT
#include "base/coverage.h"

#include "base/util.h"

static int compare_u64(uint64_t a, uint64_t b)
{
	return (a > b) - (a < b);
}

static int earliest_span_first(const void *a, const void *b)
{
	return compare_u64(((const struct time_span *)a)->start_ns,
			   ((const struct time_span *)b)->start_ns);
}

static uint64_t length_ns(const struct time_span *span)
{
	return span->end_ns - span->start_ns;
}

/* The share of @span's idle time that falls into @part_ns of it, if that is spread evenly. */
static uint64_t idle_in(const struct time_span *span, uint64_t part_ns)
{
	if (!span->idle_ns || part_ns == length_ns(span))
		return span->idle_ns;
	return (double)span->idle_ns * part_ns / length_ns(span);
}

/* Extends @span over @next, which starts no earlier. Returns the most that this can be wrong by. */
static uint64_t join(struct time_span *span, const struct time_span *next)
{
	uint64_t shared_ns = sub_u64(min_u64(span->end_ns, next->end_ns), next->start_ns);
	uint64_t first_ns = idle_in(span, shared_ns), second_ns = idle_in(next, shared_ns);
	uint64_t error_ns = 0;

	if (shared_ns < length_ns(span))
		error_ns += min_u64(span->idle_ns, shared_ns);
	if (shared_ns < length_ns(next))
		error_ns += min_u64(next->idle_ns, shared_ns);
	/* The shared part is idle only where both are. */
	span->idle_ns += next->idle_ns - max_u64(first_ns, second_ns);
	span->idle_ns += sub_u64(next->start_ns, span->end_ns);
	span->end_ns = max_u64(span->end_ns, next->end_ns);
	return error_ns;
}

static void sort_spans(struct coverage *coverage)
{
	struct time_span *spans = coverage->spans.items, *last = spans;

	if (coverage->sorted == coverage->spans.count)
		return;
	qsort(spans, coverage->spans.count, sizeof(*spans), earliest_span_first);
	for (size_t i = 1; i < coverage->spans.count; i++) {
		if (spans[i].start_ns < last->end_ns)
			coverage->error_ns += join(last, &spans[i]);
		else
			*++last = spans[i];
	}
	coverage->sorted = coverage->spans.count = last - spans + 1;
}

/* Joins the oldest @count of the sorted spans in groups of @group. */
static void join_oldest(struct coverage *coverage, size_t count, size_t group)
{
	struct time_span *spans = coverage->spans.items;
	size_t kept = 0;

	for (size_t i = 0; i < coverage->spans.count; i++) {
		if (i < count && i % group)
			join(&spans[kept - 1], &spans[i]);
		else
			spans[kept++] = spans[i];
	}
	coverage->sorted = coverage->spans.count = kept;
}

bool coverage_add(struct coverage *coverage, uint64_t start_ns, uint64_t end_ns)
{
	const struct time_span span = { start_ns, end_ns, 0 };
	size_t count;

	if (coverage->spans.count == COVERAGE_MAX_SPANS) {
		sort_spans(coverage);
		join_oldest(coverage, coverage->spans.count / 2, 16);
	}
	count = coverage->spans.count;
	if (!vec_append(&coverage->spans, span))
		return false;
	if (coverage->sorted == count &&
	    (!count || coverage->spans.items[count - 1].end_ns <= start_ns))
		coverage->sorted++;
	return true;
}

uint64_t coverage_ns(struct coverage *coverage)
{
	uint64_t total_ns = 0;

	sort_spans(coverage);
	vec_for_each(span, &coverage->spans)
		total_ns += length_ns(span) - span->idle_ns;
	return total_ns;
}

void coverage_shrink(struct coverage *coverage)
{
	struct time_span *smaller;

	if (!coverage->spans.count)
		return;
	sort_spans(coverage);
	join_oldest(coverage, SIZE_MAX, SIZE_MAX);
	smaller = realloc(coverage->spans.items, sizeof(*smaller));
	if (smaller) {
		coverage->spans.items = smaller;
		coverage->spans.capacity = 1;
	}
}

static int earliest_change_first(const void *a, const void *b)
{
	const struct memory_change *first = a, *second = b;
	int by_time = compare_u64(first->time_ns, second->time_ns);

	return by_time ? by_time : compare_u64(first->order, second->order);
}

/* Sorts the changes, and applies the oldest @count to the two totals. */
static void apply(struct peak *peak, size_t count, int64_t *held_bytes, int64_t *most_bytes)
{
	if (count)
		qsort(peak->changes.items, peak->changes.count, sizeof(struct memory_change),
		      earliest_change_first);
	for (size_t i = 0; i < count; i++) {
		/* Unsigned, so that absurd sizes wrap. */
		*held_bytes = (uint64_t)*held_bytes + peak->changes.items[i].bytes;
		if (*held_bytes > *most_bytes)
			*most_bytes = *held_bytes;
	}
}

bool peak_add(struct peak *peak, uint64_t time_ns, int64_t bytes)
{
	const struct memory_change change = { time_ns, bytes, peak->arrivals++ };
	const size_t half = PEAK_MAX_CHANGES / 2;

	if (peak->changes.count == PEAK_MAX_CHANGES) {
		apply(peak, half, &peak->held_bytes, &peak->peak_bytes);
		memcpy(peak->changes.items, peak->changes.items + half, half * sizeof(change));
		peak->changes.count = half;
	}
	return vec_append(&peak->changes, change);
}

uint64_t peak_bytes(struct peak *peak)
{
	int64_t held_bytes = peak->held_bytes, most_bytes = peak->peak_bytes;

	apply(peak, peak->changes.count, &held_bytes, &most_bytes);
	return most_bytes;
}

int64_t peak_shrink(struct peak *peak)
{
	apply(peak, peak->changes.count, &peak->held_bytes, &peak->peak_bytes);
	vec_free(&peak->changes);
	return peak->held_bytes;
}

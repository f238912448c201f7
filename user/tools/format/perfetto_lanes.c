// SPDX-License-Identifier: MIT
#include "format/perfetto_packets.h"

/* Beyond this a new lane replaces the one that ended first, which only costs a track descriptor. */
#define MAX_LANES 4096

static size_t count_ended_by(const lane_list *lanes, uint64_t time_ns)
{
	size_t low = 0, high = lanes->count;

	if (!high || lanes->items[high - 1].end_ns <= time_ns)
		return high;
	while (low < high) {
		size_t middle = (low + high) / 2;

		if (lanes->items[middle].end_ns <= time_ns)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* Taking the lane that ended first would be quicker, but would leave none for a long slice. */
struct lane *lanes_take(lane_list *lanes, uint64_t start_ns, uint64_t end_ns)
{
	size_t free_count = count_ended_by(lanes, start_ns), to = count_ended_by(lanes, end_ns);
	struct lane taken = { .end_ns = end_ns };
	size_t from = 0;

	if (free_count) {
		from = free_count - 1;
		taken.uuid = lanes->items[from].uuid;
	} else if (lanes->count < MAX_LANES) {
		from = lanes->count;
		need_memory(vec_extend(lanes, from + 1));
	}
	if (from < to) {
		to--;
		memmove(&lanes->items[from], &lanes->items[from + 1], (to - from) * sizeof(taken));
	} else {
		memmove(&lanes->items[to + 1], &lanes->items[to], (from - to) * sizeof(taken));
	}
	lanes->items[to] = taken;
	return &lanes->items[to];
}

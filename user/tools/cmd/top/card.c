// SPDX-License-Identifier: MIT
#include "base/clock.h"
#include "cmd/top/model.h"

#define STUCK_NS	     (2 * NS_PER_SEC)
#define DRIVER_NOISE_PERCENT 5

bool card_is_suspended(const struct drmscope_record *device)
{
	return streq(text_or(device, DRMSCOPE_STATE, ""), "suspended");
}

const char *card_name(const struct drmscope_record *device)
{
	return text_or(device, DRMSCOPE_NAME, text_or(device, DRMSCOPE_DRIVER, ""));
}

double card_unattributed_percent(const struct drmscope_record *device)
{
	double percent = figure_of(device, DRMSCOPE_UNATTRIBUTED_PERCENT);

	return percent >= DRIVER_NOISE_PERCENT ? percent : 0;
}

bool ring_is_stuck(const struct drmscope_record *ring)
{
	return u64_or(ring, DRMSCOPE_RUNNING_FOR_NS, 0) >= STUCK_NS;
}

const struct drmscope_record *card_stuck_ring(const struct drmscope_record *device)
{
	const struct drmscope_record *longest = NULL;

	for_each_record(ring, device, DRMSCOPE_SCOPE_RING)
		if (u64_or(ring, DRMSCOPE_RUNNING_FOR_NS, 0) >
		    u64_or(longest, DRMSCOPE_RUNNING_FOR_NS, 0))
			longest = ring;
	return ring_is_stuck(longest) ? longest : NULL;
}

enum drmscope_metric series_metric(const struct drmscope_record *device, enum series series)
{
	static const enum drmscope_metric metrics[SERIES_COUNT] = {
		[SERIES_BUSY] = DRMSCOPE_BUSY_PERCENT,
		[SERIES_MEMORY] = DRMSCOPE_MEMORY_USED_BYTES,
		[SERIES_POWER] = DRMSCOPE_POWER_WATTS,
		[SERIES_TEMPERATURE] = DRMSCOPE_TEMPERATURE_CELSIUS,
	};

	/* An integrated GPU may have no memory of its own. */
	if (series == SERIES_MEMORY && !valid_value(device, DRMSCOPE_MEMORY_USED_BYTES) &&
	    valid_value(device, DRMSCOPE_GTT_USED_BYTES))
		return DRMSCOPE_GTT_USED_BYTES;
	return metrics[series];
}

double series_limit(const struct drmscope_record *device, enum series series)
{
	static const enum drmscope_metric limits[] = {
		[DRMSCOPE_MEMORY_USED_BYTES] = DRMSCOPE_MEMORY_TOTAL_BYTES,
		[DRMSCOPE_GTT_USED_BYTES] = DRMSCOPE_GTT_TOTAL_BYTES,
		[DRMSCOPE_POWER_WATTS] = DRMSCOPE_POWER_CAP_WATTS,
		[DRMSCOPE_TEMPERATURE_CELSIUS] = DRMSCOPE_CRITICAL_TEMPERATURES_CELSIUS,
	};
	double limit = 100;

	if (series != SERIES_BUSY)
		limit = figure_of(device, limits[series_metric(device, series)]);
	return limit > 0 ? limit : NAN;
}

// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* Busy time, as a running total and as the recent average that firmware reports. */
#include "simgpu.h"

/* A whole number of frames at 60 Hz, so that such a load reads steadily. */
#define WINDOW_NS (250 * NSEC_PER_MSEC)

u64 simgpu_meter_total_ns(const struct simgpu_meter *meter, u64 now_ns)
{
	return meter->total_ns + (meter->active ? now_ns - meter->since_ns : 0);
}

/*
 * Called before each change, so the state has been constant since window_end_ns. A timer would
 * do the same, but would wake an idle guest and add to the instructions that benchmarks count.
 */
static void close_windows(struct simgpu_meter *meter, u64 now_ns)
{
	u64 start_ns, total_ns;

	if (now_ns < meter->window_end_ns)
		return;

	start_ns = rounddown(now_ns, WINDOW_NS);
	total_ns = simgpu_meter_total_ns(meter, start_ns);
	if (start_ns == meter->window_end_ns)
		meter->last_window_ns = total_ns - meter->window_start_total_ns;
	else
		meter->last_window_ns = meter->active ? WINDOW_NS : 0;
	meter->window_start_total_ns = total_ns;
	meter->window_end_ns = start_ns + WINDOW_NS;
}

void simgpu_meter_start(struct simgpu_meter *meter, u64 now_ns)
{
	close_windows(meter, now_ns);
	if (!meter->active++)
		meter->since_ns = now_ns;
}

void simgpu_meter_stop(struct simgpu_meter *meter, u64 now_ns)
{
	close_windows(meter, now_ns);
	if (!--meter->active)
		meter->total_ns += now_ns - meter->since_ns;
}

/* The busy share of the last complete window. */
unsigned int simgpu_meter_percent(struct simgpu_meter *meter, u64 now_ns)
{
	close_windows(meter, now_ns);
	return DIV_ROUND_CLOSEST_ULL(meter->last_window_ns * 100, WINDOW_NS);
}

// SPDX-License-Identifier: MIT
/* The order in which a snapshot is put together. */
#include <errno.h>

#include "base/clock.h"
#include "monitor/monitor.h"

/* Sensors that take longer are reported with their previous values and their age. */
#define SENSOR_WAIT_NS (50 * NS_PER_MS)
/* The first snapshot has no previous values, and no schedule to keep. */
#define FIRST_SENSOR_WAIT_NS (200 * NS_PER_MS)

static struct moment begin_report(struct drmscope *monitor, struct drmscope_record *report)
{
	const struct tracing *tracing = &monitor->tracing;
	uint64_t realtime_ns = clock_ns(CLOCK_REALTIME);
	struct moment moment = { .now_ns = monotonic_ns() };
	uint64_t previous_ns = monitor->previous_ns;

	if (!previous_ns)
		monitor->since_realtime_ns = realtime_ns;
	moment.sensor_deadline_ns =
		moment.now_ns + (previous_ns ? SENSOR_WAIT_NS : FIRST_SENSOR_WAIT_NS);

	/* Rates of the counts are over the very times at which those were read. */
	monitor->previous_ns = tracing->counter ? tracing->counts.read_ns : moment.now_ns;
	record_u64(report, DRMSCOPE_TIME, NULL, realtime_ns);
	if (previous_ns) {
		moment.interval_ns = monitor->previous_ns - previous_ns;
		record_u64(report, DRMSCOPE_INTERVAL_NS, "clock", moment.interval_ns);
	} else {
		record_absent(report, DRMSCOPE_INTERVAL_NS, DRMSCOPE_NO_PREVIOUS_READING,
			      "this is the first snapshot");
	}
	if (tracing->fresh)
		moment.interval_ns = 0;
	record_u64(report, DRMSCOPE_COUNTING_SINCE, NULL,
		   tracing->counter ? tracing->counts.state.since_realtime_ns :
				      monitor->since_realtime_ns);
	tracing_report_losses(tracing, report);
	return moment;
}

static int add_devices(struct drmscope *monitor, const struct moment *moment,
		       struct drmscope_record *report)
{
	int err;

	vec_for_each(gpu, &monitor->gpus)
		gpu_begin(*gpu, record_add_child(report, DRMSCOPE_SCOPE_DEVICE));
	err = tracing_report_rings(&monitor->tracing, &monitor->gpus, moment);
	if (err)
		return err;
	vec_for_each(gpu, &monitor->gpus)
		gpu_request_sensors(*gpu, moment);
	vec_for_each(gpu, &monitor->gpus)
		gpu_finish(*gpu, moment);
	err = tracing_report_tenants(&monitor->tracing, moment);
	vec_for_each(gpu, &monitor->gpus)
		selection_apply(&monitor->selection, (*gpu)->record);
	return err;
}

int drmscope_snapshot(struct drmscope *monitor, const struct drmscope_record **taken)
{
	struct drmscope_record *report;
	struct moment moment;
	int err = monitor_follow_cards(monitor);

	if (err)
		return err;
	tracing_read(&monitor->tracing, &monitor->gpus);

	arena_reset(&monitor->snapshot);
	report = record_new(&monitor->snapshot);
	moment = begin_report(monitor, report);
	err = add_devices(monitor, &moment, report);
	if (err || monitor->snapshot.failed)
		return err ? err : -ENOMEM;
	*taken = report;
	return 0;
}

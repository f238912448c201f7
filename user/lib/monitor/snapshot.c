// SPDX-License-Identifier: MIT
/* The order in which a snapshot is put together. */
#include <errno.h>

#include "base/clock.h"
#include "monitor/monitor.h"
#include "monitor/roster.h"

/* Readings that take longer are reported with their previous values. */
#define WAIT_NS (50 * NS_PER_MS)
/* The first snapshot has no previous values, and no schedule to keep. */
#define FIRST_WAIT_NS (200 * NS_PER_MS)

static struct moment begin_report(struct drmscope *monitor, struct drmscope_record *report)
{
	const struct tracing *tracing = &monitor->tracing;
	uint64_t realtime_ns = clock_ns(CLOCK_REALTIME);
	struct moment moment = { .now_ns = monotonic_ns() };
	uint64_t previous_ns = monitor->previous_ns;

	if (!previous_ns)
		monitor->since_realtime_ns = realtime_ns;
	moment.sees_all_processes = monitor->view.sees_all;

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

/* Each step is taken for all cards before the next, so that they are all waited for at once. */
static void read_cards(struct drmscope *monitor, struct moment *moment, uint64_t wait_ns)
{
	vec_for_each(gpu, &monitor->gpus)
		gpu_request_census(*gpu, &monitor->view, &monitor->discovery.rocm_pids, moment);
	moment->deadline_ns = monotonic_ns() + wait_ns;
	vec_for_each(gpu, &monitor->gpus)
		holders_collect(&(*gpu)->holders, &monitor->view, moment->deadline_ns);

	vec_for_each(gpu, &monitor->gpus)
		gpu_request_sensors(*gpu, moment);
	moment->deadline_ns = monotonic_ns() + wait_ns;
	vec_for_each(gpu, &monitor->gpus)
		gpu_finish(*gpu, moment);
}

static int add_tenants(struct drmscope *monitor, const struct moment *moment)
{
	int err = tracing_report_tenants(&monitor->tracing, moment);

	for (size_t i = 0; i < monitor->gpus.count && !err; i++) {
		struct gpu *gpu = monitor->gpus.items[i];

		unseen_amend_tenants(gpu, moment);
		roster_add_processes(gpu, &monitor->view, moment);
		roster_add_cgroups(gpu, &monitor->view, moment);
		err = gpu->holders.failed ? -ENOMEM : 0;
		gpu->holders.failed = false;
		selection_apply(&monitor->selection, gpu->record);
	}
	return err;
}

static int fill_report(struct drmscope *monitor, struct drmscope_record *report)
{
	uint64_t wait_ns = monitor->previous_ns ? WAIT_NS : FIRST_WAIT_NS;
	struct moment moment = begin_report(monitor, report);
	int err;

	vec_for_each(gpu, &monitor->gpus)
		gpu_begin(*gpu, record_add_child(report, DRMSCOPE_SCOPE_DEVICE));
	err = tracing_report_rings(&monitor->tracing, &monitor->gpus, &moment,
				   &monitor->discovery.submitters);
	if (!err)
		err = discovery_run(&monitor->discovery, &monitor->view, &monitor->gpus,
				    moment.now_ns);
	if (err)
		return err;
	read_cards(monitor, &moment, wait_ns);
	return add_tenants(monitor, &moment);
}

int drmscope_snapshot(struct drmscope *monitor, const struct drmscope_record **report)
{
	struct drmscope_record *record;
	int err = monitor_follow_cards(monitor);

	if (err)
		return err;
	monitor_read_counts(monitor);

	arena_reset(&monitor->snapshot);
	record = record_new(&monitor->snapshot);
	err = fill_report(monitor, record);
	if (err || monitor->snapshot.failed)
		return err ? err : -ENOMEM;
	*report = record;
	return 0;
}

// SPDX-License-Identifier: MIT
/* A snapshot: read the sources and sensors, merge what they give, and write the records. */
#include <errno.h>

#include "monitor/emit.h"
#include "monitor/monitor.h"

/* How long to wait for a driver or the name service. After that the previous values are used. */
#define WAIT_NS (50 * NS_PER_MS)
/* The first snapshot has no previous values, and no schedule to keep. */
#define FIRST_WAIT_NS (200 * NS_PER_MS)

_Static_assert(DRMSCOPE_HISTOGRAM_BUCKETS == HISTOGRAM_BUCKETS, "the API shows every bucket");

struct snapshot {
	struct drmscope *monitor;
	uint64_t now_ns, realtime_ns;
	uint64_t interval_ns; /* 0 in the first snapshot */
	uint64_t wait_ns;
	const struct job_source *counting; /* the first source that counts in the kernel, or NULL */
	bool restarted;			   /* it was not counting at the previous snapshot */
};

static int count_jobs(struct snapshot *snapshot)
{
	struct drmscope *monitor = snapshot->monitor;

	vec_for_each(gpu, &monitor->gpus)
		for (size_t i = 0; i < MAX_SOURCES; i++)
			if ((*gpu)->jobs[i])
				job_card_begin((*gpu)->jobs[i]);
	for_each_source(source, monitor) {
		int err = source->ops->count ? source->ops->count(source) : 0;

		if (err)
			return err;
		if (source->counting && !snapshot->counting)
			snapshot->counting = source;
	}
	monitor_follow_cgroup_root(monitor);
	return 0;
}

static void set_times(struct snapshot *snapshot)
{
	const struct job_source *counting = snapshot->counting;
	struct drmscope *monitor = snapshot->monitor;

	/* The interval runs between the very moments at which the counts were read. */
	if (counting) {
		snapshot->now_ns = counting->read_ns;
		snapshot->restarted = counting->generation != monitor->generation;
		monitor->generation = counting->generation;
	}
	snapshot->realtime_ns = clock_ns(CLOCK_REALTIME);
	snapshot->wait_ns = monitor->previous_ns ? WAIT_NS : FIRST_WAIT_NS;
	if (monitor->previous_ns)
		snapshot->interval_ns = snapshot->now_ns - monitor->previous_ns;
	else
		monitor->since_realtime_ns = snapshot->realtime_ns;
	monitor->previous_ns = snapshot->now_ns;
}

/* Adds to the card's tenants the rows of the sources that are @fetched, or of the others. */
static int take_rows(const struct snapshot *snapshot, struct gpu *gpu, bool fetched)
{
	int err = 0;

	for (size_t i = 0; i < MAX_SOURCES && !err; i++)
		if (gpu->jobs[i] && gpu->jobs[i]->usage.fresh &&
		    !!gpu->jobs[i]->ops->read == fetched)
			err = tenants_add_rows(&gpu->history->tenants, &snapshot->monitor->view, i,
					       &gpu->jobs[i]->usage, gpu->inputs.interval_ns);
	return err;
}

static int begin_card(const struct snapshot *snapshot, struct gpu *gpu)
{
	struct gpu_history *history = gpu->history;

	gpu->inputs.now_ns = snapshot->now_ns;
	gpu->inputs.interval_ns = snapshot->restarted ? 0 : snapshot->interval_ns;
	gpu->inputs.restarted = false;
	gpu->tracer = NULL;
	for (size_t i = MAX_SOURCES; i--;) {
		if (!gpu->jobs[i])
			continue;
		if (gpu->jobs[i]->usage.traced)
			gpu->tracer = gpu->jobs[i];
		if (history->generations[i] != gpu->jobs[i]->source->generation) {
			history->generations[i] = gpu->jobs[i]->source->generation;
			tenants_forget_source(&history->tenants, i);
			gpu->inputs.restarted = true;
		}
	}
	gpu->status.traced = gpu->tracer ? &gpu->tracer->usage : NULL;
	tenants_begin(&history->tenants, &snapshot->monitor->view);
	return take_rows(snapshot, gpu, false);
}

static int collect_jobs(const struct snapshot *snapshot, struct gpu *gpu, uint64_t deadline_ns)
{
	struct drmscope *monitor = snapshot->monitor;
	struct tenants *tenants = &gpu->history->tenants;
	int err = 0;

	for (size_t i = 0; i < MAX_SOURCES && !err; i++)
		if (gpu->jobs[i])
			err = job_card_collect(gpu->jobs[i], deadline_ns);
	if (!err)
		err = take_rows(snapshot, gpu, true);
	tenants_choose(tenants, &monitor->view, gpu->status.traced, snapshot->now_ns);
	vec_for_each(process, &tenants->tables[TABLE_PROCESSES])
		if ((*process)->listed && (*process)->uid != UNKNOWN_UID)
			users_want(monitor->users, (*process)->uid, snapshot->now_ns);
	return err;
}

/* Each step is taken for all cards before the next, so that they are all waited for at once. */
static int read_cards(const struct snapshot *snapshot)
{
	struct drmscope *monitor = snapshot->monitor;
	uint64_t deadline_ns;
	int err = 0;

	vec_for_each(gpu, &monitor->gpus)
		err = err ?: begin_card(snapshot, *gpu);
	for_each_source(source, monitor)
		if (!err && source->ops->discover)
			err = source->ops->discover(source, snapshot->now_ns);
	if (err)
		return err;

	vec_for_each(gpu, &monitor->gpus)
		gpu_request_jobs(*gpu, snapshot->now_ns);
	deadline_ns = monotonic_ns() + snapshot->wait_ns;
	vec_for_each(gpu, &monitor->gpus)
		err = err ?: collect_jobs(snapshot, *gpu, deadline_ns);

	vec_for_each(gpu, &monitor->gpus)
		gpu_request_sensors(*gpu, snapshot->now_ns);
	deadline_ns = monotonic_ns() + snapshot->wait_ns;
	users_look_up(monitor->users, deadline_ns);
	vec_for_each(gpu, &monitor->gpus)
		gpu_collect_sensors(*gpu, deadline_ns);
	return err;
}

static void emit_report(const struct snapshot *snapshot, struct drmscope_record *report)
{
	const struct job_source *counting = snapshot->counting;
	const char *source = (counting ?: snapshot->monitor->sources)->ops->name;

	record_u64(report, DRMSCOPE_TIME, NULL, snapshot->realtime_ns);
	if (snapshot->interval_ns)
		record_u64(report, DRMSCOPE_INTERVAL_NS, "clock", snapshot->interval_ns);
	else
		record_absent(report, DRMSCOPE_INTERVAL_NS, DRMSCOPE_NO_PREVIOUS_READING,
			      "this is the first snapshot");
	record_u64(report, DRMSCOPE_COUNTING_SINCE, NULL,
		   counting ? counting->since_realtime_ns : snapshot->monitor->since_realtime_ns);
	/* Without counting no event is lost; each device says that it is not traced. */
	record_u64(report, DRMSCOPE_LOST_EVENTS, source, counting ? counting->lost_events : 0);
	if (counting)
		record_u64(report, DRMSCOPE_UNPLACED_LOST_EVENTS, source,
			   counting->unplaced_lost_events);
}

static int merge_and_emit(struct drmscope *monitor, struct gpu *gpu, struct drmscope_record *report)
{
	struct drmscope_record *device = record_add_child(report, DRMSCOPE_SCOPE_DEVICE);
	struct gpu_history *history = gpu->history;
	int err;

	merge_card(&gpu->inputs, &history->totals, &gpu->figures);
	err = merge_tenants(&gpu->inputs, &gpu->figures, &history->tenants, &monitor->snapshot);
	if (err)
		return err;
	gpu_emit(gpu, device);
	emit_tenants(device, &history->tenants, &monitor->selection, monitor->users);
	return 0;
}

int monitor_snapshot(struct drmscope *monitor, uint64_t (*now_ns)(void),
		     const struct drmscope_record **report)
{
	struct snapshot snapshot = { .monitor = monitor };
	struct drmscope_record *record;
	int err = monitor_follow_cards(monitor);

	if (err)
		return err;
	drmscope_start_counting(monitor);
	arena_reset(&monitor->snapshot);
	snapshot.now_ns = now_ns();
	err = count_jobs(&snapshot);
	set_times(&snapshot);
	if (!err)
		err = read_cards(&snapshot);

	record = record_new(&monitor->snapshot);
	emit_report(&snapshot, record);
	vec_for_each(gpu, &monitor->gpus)
		err = err ?: merge_and_emit(monitor, *gpu, record);
	if (err || monitor->snapshot.failed)
		return err ?: -ENOMEM;
	*report = record;
	return 0;
}

int drmscope_snapshot(struct drmscope *monitor, const struct drmscope_record **report)
{
	return monitor_snapshot(monitor, monotonic_ns, report);
}

bool drmscope_skip_idle(struct drmscope *monitor)
{
	uint64_t now_ns = monotonic_ns();

	if (!monitor->gpus.count || monitor->gpus_stale)
		return false;
	vec_for_each(gpu, &monitor->gpus)
		if (!gpu_was_idle(*gpu))
			return false;
	for_each_source(source, monitor)
		if (source->cards.count &&
		    !(source->ops->is_idle && source->ops->is_idle(source, now_ns)))
			return false;

	vec_for_each(gpu, &monitor->gpus)
		merge_idle_time(&(*gpu)->history->totals, now_ns - monitor->previous_ns);
	for_each_source(source, monitor)
		source->read_ns = now_ns;
	monitor->previous_ns = now_ns;
	return true;
}

uint64_t drmscope_histogram_limit_ns(unsigned int bucket)
{
	return bucket < HISTOGRAM_BUCKETS - 1 ? histogram_floor_ns(bucket + 1) : UINT64_MAX;
}

static const struct drmscope_histogram *copy_histogram(struct drmscope_histogram *histogram,
						       const struct ring_times *times)
{
	histogram->sum_ns = times->sum_ns;
	memcpy(histogram->counts, times->buckets, sizeof(histogram->counts));
	return histogram;
}

/* The histograms are too many figures to copy into every report. */
int drmscope_each_histogram(const struct drmscope *monitor, drmscope_histograms_fn visit,
			    void *context)
{
	int result = 0;

	vec_for_each(gpu, &monitor->gpus) {
		const struct card_usage *traced = (*gpu)->figures.traced;

		for (const struct ring_row *ring = traced ? traced->rings : NULL; ring && !result;
		     ring = ring->next) {
			struct drmscope_histogram job, wait;

			if (ring->job.buckets)
				result = visit(context,
					       &(struct drmscope_ring_histograms){
						       .device = (*gpu)->record,
						       .ring = ring->record,
						       .index = ring->index,
						       .job = copy_histogram(&job, &ring->job),
						       .wait = copy_histogram(&wait, &ring->wait),
					       });
		}
	}
	return result;
}

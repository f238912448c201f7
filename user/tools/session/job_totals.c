// SPDX-License-Identifier: MIT
/* Counting by a watch: totals from the kernel's tables, and percentiles from its stream. */
#include <errno.h>

#include "common/values.h"
#include "session/tally.h"
#include "stats/histogram.h"

struct watch_tally {
	struct tally tally;
	struct histogram jobs;
	struct histogram waits;
};

static const struct {
	enum quantity quantity;
	enum drmscope_metric metric;
} sums[] = {
	{ GPU_TIME, DRMSCOPE_BUSY_NS },
	{ JOBS, DRMSCOPE_JOBS },
	{ ERRORS, DRMSCOPE_ERRORS },
	{ WAIT_TIME, DRMSCOPE_WAIT_NS },
};

static struct watch_tally *whole(struct tally *tally)
{
	return (struct watch_tally *)tally;
}

static int begin(struct tally *tally)
{
	histogram_clear(&whole(tally)->jobs);
	histogram_clear(&whole(tally)->waits);
	return drmscope_watch_begin(tally->watch);
}

static void take_job(void *context, const struct drmscope_job *job)
{
	struct watch_tally *self = context;

	if (!job->watched)
		return;
	histogram_add(&self->jobs, sub_u64(job->done_ns, job->started_ns));
	histogram_add(&self->waits, sub_u64(job->started_ns, job->queued_ns));
}

static int poll_watch(struct tally *tally)
{
	return drmscope_watch_poll(tally->watch, take_job, tally);
}

static void end(struct tally *tally, bool has_survivors)
{
	(void)has_survivors; /* the report says which they are */
	drmscope_watch_end(tally->watch);
}

static bool has_pending(const struct tally *tally)
{
	return drmscope_watch_pending(tally->watch);
}

static bool is_alive(const struct drmscope_record *process)
{
	const struct drmscope_value *exited = valid_value(process, DRMSCOPE_EXITED);

	return exited && !exited->u64;
}

static bool has_living_user(struct tally *tally)
{
	const struct drmscope_record *totals;

	if (drmscope_watch_report(tally->watch, &totals))
		return false;
	for_each_record(device, totals, DRMSCOPE_SCOPE_DEVICE)
		for_each_record(process, device, DRMSCOPE_SCOPE_PROCESS)
			if (is_alive(process))
				return true;
	return false;
}

static bool add_process(struct series *series, struct run *run, struct run_card *card,
			const struct drmscope_record *record)
{
	const struct run_process process = {
		.name = arena_strdup(&series->arena, text_or_null(record, DRMSCOPE_NAME)),
		.device = card->id,
		.pid = number_or_zero(record, DRMSCOPE_PID),
		.jobs = number_or_zero(record, DRMSCOPE_JOBS),
		.gpu_time_ns = number_or_zero(record, DRMSCOPE_BUSY_NS),
	};

	if (!process.name) {
		run->figures[OTHERS_GPU_TIME].value += process.gpu_time_ns;
		return true;
	}
	for (size_t i = 0; i < ARRAY_SIZE(sums); i++)
		run->figures[sums[i].quantity].value += number_or_zero(record, sums[i].metric);
	for_each_member(engine, record, DRMSCOPE_ENGINES_NS)
		series_add_share(series, &run->engines_ns, engine->label, engine->u64);
	card->gpu_time_ns += process.gpu_time_ns;
	if (is_alive(record))
		run->survivor = process.name;
	return vec_append(&run->processes, process);
}

static bool add_card(struct series *series, struct run *run, const struct drmscope_record *device)
{
	struct run_card *card = vec_push(&run->cards);

	if (!card)
		return false;
	card->id = arena_strdup(&series->arena, text_or_null(device, DRMSCOPE_ID));
	run->lost_events += number_or_zero(device, DRMSCOPE_LOST_EVENTS);
	for_each_record(process, device, DRMSCOPE_SCOPE_PROCESS)
		if (!add_process(series, run, card, process))
			return false;
	return true;
}

static void add_percentiles(const struct watch_tally *self, struct series *series,
			    struct figure *figures)
{
	/* The stream is shared with the neighbours' jobs, and those may be all that it dropped. */
	if (!drmscope_watch_dropped(self->tally.watch) || self->jobs.count >= figures[JOBS].value) {
		series_add_job_times(series, &self->jobs, &self->waits, figures);
		return;
	}
	for (enum quantity quantity = JOB_P50; quantity <= WAIT_P99; quantity++)
		figures[quantity] = (struct figure){
			.reason = DRMSCOPE_QUERY_FAILED,
			.detail = "jobs came faster than their events could be read",
		};
}

static int busiest_first(const void *a, const void *b)
{
	const struct run_process *first = a, *second = b;

	return (first->gpu_time_ns < second->gpu_time_ns) -
	       (first->gpu_time_ns > second->gpu_time_ns);
}

static int report(struct tally *tally, struct series *series, struct run *run)
{
	const struct drmscope_record *totals;
	int err = drmscope_watch_report(tally->watch, &totals);

	if (err)
		return err;
	for (size_t i = 0; i < ARRAY_SIZE(sums); i++)
		run->figures[sums[i].quantity] = figure_of(0);
	run->figures[OTHERS_GPU_TIME] = figure_of(0);
	for_each_record(device, totals, DRMSCOPE_SCOPE_DEVICE)
		if (!add_card(series, run, device))
			return -ENOMEM;
	if (run->processes.count)
		qsort(run->processes.items, run->processes.count, sizeof(struct run_process),
		      busiest_first);
	if (run->engines_ns.count)
		run->busiest_engine_ns = run->engines_ns.items[0].value;
	add_percentiles(whole(tally), series, run->figures);
	return 0;
}

static void close_watch(struct tally *tally)
{
	drmscope_watch_close(tally->watch);
	histogram_clear(&whole(tally)->jobs);
	histogram_clear(&whole(tally)->waits);
	free(tally);
}

static const struct tally_ops ops = {
	.begin = begin,
	.poll = poll_watch,
	.end = end,
	.has_pending = has_pending,
	.has_living_user = has_living_user,
	.report = report,
	.close = close_watch,
};

int tally_open_watch(struct drmscope *monitor, const struct tally_cgroups *cgroups,
		     struct tally **opened)
{
	struct watch_tally *self = calloc(1, sizeof(*self));
	struct tally *tally;
	int err;

	if (!self)
		return -ENOMEM;
	tally = &self->tally;
	tally->ops = &ops;
	err = drmscope_watch_open(monitor, &tally->watch);
	if (!err && cgroups->own)
		err = drmscope_watch_add_cgroup(tally->watch, NULL);
	for (size_t i = 0; i < cgroups->paths->count && !err; i++)
		err = drmscope_watch_add_cgroup(tally->watch, cgroups->paths->items[i]);
	if (err)
		close_watch(tally);
	else
		*opened = tally;
	return err;
}

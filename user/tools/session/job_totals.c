// SPDX-License-Identifier: MIT
#include "common/values.h"
#include "session/figures.h"

#define MAX_PROCESSES 256

void job_totals_init(struct job_totals *totals, struct series *series, struct run *run)
{
	*totals = (struct job_totals){ .series = series, .run = run };
	for_each_quantity(quantity, SUM_OF_JOBS)
		run->figures[quantity] = figure_of(0);
	run->figures[OTHERS_GPU_TIME] = figure_of(0);
}

void job_totals_free(struct job_totals *totals)
{
	histogram_clear(&totals->job_times);
	histogram_clear(&totals->waits);
}

void job_totals_add_times(struct job_totals *totals, const struct drmscope_job *job)
{
	histogram_add(&totals->job_times, sub_u64(job->done_ns, job->started_ns));
	histogram_add(&totals->waits, sub_u64(job->started_ns, job->queued_ns));
}

static struct run_process *new_process(struct job_totals *totals, const struct run_card *card,
				       const char *name, uint64_t pid)
{
	struct run_process *process = vec_add(&totals->run->processes);

	*process = (struct run_process){ .device = card->id, .pid = pid, .uid = NAN };
	copy_text(process->name, sizeof(process->name), name);
	return process;
}

static void add_row(struct job_totals *totals, struct run_card *card,
		    const struct drmscope_record *row)
{
	const char *name = text_or_null(row, DRMSCOPE_NAME);
	double busy_ns = number_or_zero(row, DRMSCOPE_BUSY_NS);
	struct series *series = totals->series;
	struct run *run = totals->run;
	struct run_process *process;

	/* This is the sum of the processes that are not watched. */
	if (streq(text_or(row, DRMSCOPE_KIND, ""), "other")) {
		run->figures[OTHERS_GPU_TIME].value += busy_ns;
		return;
	}
	for_each_quantity(quantity, SUM_OF_JOBS)
		run->figures[quantity].value += number_or_zero(row, quantities[quantity].metric);
	for_each_member(engine, row, DRMSCOPE_ENGINES_NS)
		series_add_share(series, &run->engines_ns, engine->label, engine->u64);
	card->gpu_time_ns += busy_ns;
	if (process_is_alive(row))
		run->survivor = arena_strdup(&series->arena, name);

	if (!streq(text_or(row, DRMSCOPE_KIND, ""), "process"))
		return;
	process = new_process(totals, card, name, u64_or(row, DRMSCOPE_PID, 0));
	process->uid = number_or(row, DRMSCOPE_UID, NAN);
	process->user = arena_strdup(&series->arena, text_or_null(row, DRMSCOPE_USER));
	process->jobs = u64_or(row, DRMSCOPE_JOBS, 0);
	process->gpu_time_ns = busy_ns;
}

void job_totals_add_report(struct job_totals *totals, const struct drmscope_record *report)
{
	for_each_record(device, report, DRMSCOPE_SCOPE_DEVICE) {
		struct run_card *card = series_add_card(totals->series, totals->run,
							text_or_null(device, DRMSCOPE_ID));

		totals->run->lost_events += u64_or(device, DRMSCOPE_LOST_EVENTS, 0);
		for_each_record(row, device, DRMSCOPE_SCOPE_PROCESS)
			add_row(totals, card, row);
		for_each_record(row, device, DRMSCOPE_SCOPE_CGROUP)
			add_row(totals, card, row);
	}
}

static int busiest_first(const void *a, const void *b)
{
	const struct run_process *first = a, *second = b;

	return (first->gpu_time_ns < second->gpu_time_ns) -
	       (first->gpu_time_ns > second->gpu_time_ns);
}

static void sort_processes(struct run *run)
{
	if (run->processes.count)
		qsort(run->processes.items, run->processes.count, sizeof(struct run_process),
		      busiest_first);
}

static struct run_process *process_of(struct job_totals *totals, const struct run_card *card,
				      const struct drmscope_job *job)
{
	struct run *run = totals->run;

	vec_for_each(process, &run->processes)
		if (process->pid == job->pid && process->device == card->id &&
		    streq(process->name, job->name))
			return process;
	/* Dropping half at once gives a new process time to become one of the busiest. */
	if (run->processes.count >= MAX_PROCESSES) {
		sort_processes(run);
		run->processes.count /= 2;
		totals->has_forgotten = true;
	}
	return new_process(totals, card, job->name, job->pid);
}

void job_totals_add(struct job_totals *totals, const struct drmscope_job *job)
{
	struct run_card *card = series_add_card(totals->series, totals->run, job->device);
	struct run_process *process = process_of(totals, card, job);
	uint64_t busy_ns = sub_u64(job->done_ns, job->started_ns);
	struct figure *figures = totals->run->figures;

	job_totals_add_times(totals, job);
	figures[GPU_TIME].value += busy_ns;
	figures[WAIT_TIME].value += sub_u64(job->started_ns, job->queued_ns);
	figures[JOBS].value++;
	figures[ERRORS].value += job->failed;
	card->gpu_time_ns += busy_ns;
	process->gpu_time_ns += busy_ns;
	process->jobs++;
}

void job_totals_finish(struct job_totals *totals, bool has_dropped_events)
{
	const struct histogram *job_times = &totals->job_times, *waits = &totals->waits;
	struct figure *figures = totals->run->figures;

	sort_processes(totals->run);
	/* The dropped events may all have been those of other processes. */
	if (has_dropped_events && job_times->count < figures[JOBS].value) {
		run_set_unavailable(totals->run, PERCENTILE, DRMSCOPE_QUERY_FAILED,
				    "jobs came faster than their events could be read");
		return;
	}
	if (!job_times->count || !waits->count) {
		run_set_unavailable(totals->run, PERCENTILE, DRMSCOPE_NO_SUCH_READING,
				    "no job ended");
		return;
	}
	figures[JOB_P50] = figure_of(histogram_percentile(job_times, 50));
	figures[JOB_P99] = figure_of(histogram_percentile(job_times, 99));
	figures[JOB_MAX] = figure_of(job_times->max_ns);
	figures[WAIT_P50] = figure_of(histogram_percentile(waits, 50));
	figures[WAIT_P99] = figure_of(histogram_percentile(waits, 99));
	histogram_merge(&totals->series->job_times, job_times);
	histogram_merge(&totals->series->waits, waits);
}

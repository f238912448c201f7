// SPDX-License-Identifier: MIT
#include "common/values.h"
#include "session/figures.h"

#define MAX_PROCESSES 256
#define MAX_KERNELS   1000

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

/* Until the run is finished, a kernel's place in the list is the index of its label. */
static void add_kernel(struct run *run, const struct drmscope_job *job)
{
	struct run_kernel *kernel;

	need_memory(vec_extend(&run->kernels, job->label_index + 1UL));
	kernel = &run->kernels.items[job->label_index];
	kernel->name = job->label;
	kernel->gpu_time_ns += job->done_ns - job->started_ns;
	kernel->jobs++;
}

void job_totals_add_times(struct job_totals *totals, const struct drmscope_job *job)
{
	histogram_add(&totals->job_times, sub_u64(job->done_ns, job->started_ns));
	if (job->queued_ns)
		histogram_add(&totals->waits, sub_u64(job->started_ns, job->queued_ns));
	if (job->label && streq(job->engine, "compute"))
		add_kernel(totals->run, job);
}

static struct run_process *new_process(struct job_totals *totals, const struct run_card *card,
				       const char *name, uint64_t pid)
{
	struct run_process *process = vec_add(&totals->run->processes);

	*process = (struct run_process){ .device = card->id, .pid = pid, .uid = NAN };
	copy_text(process->name, sizeof(process->name), name);
	return process;
}

static void add_sums(struct job_totals *totals, struct run_card *card,
		     const struct drmscope_record *record)
{
	struct series *series = totals->series;
	struct run *run = totals->run;

	for_each_quantity(quantity, SUM_OF_JOBS)
		run->figures[quantity].value += number_or_zero(record, quantities[quantity].metric);
	for_each_member(engine, record, DRMSCOPE_ENGINES_NS)
		series_add_share(series, &run->engines_ns, engine->label, engine->u64);
	card->gpu_time_ns += number_or_zero(record, DRMSCOPE_BUSY_NS);
}

/* The processes on an NVIDIA card overlap in time, so the card has totals of its own. */
static void add_cuda_card(struct job_totals *totals, struct run_card *card,
			  const struct drmscope_record *device)
{
	struct run *run = totals->run;

	add_sums(totals, card, device);
	card->memory_peak_bytes = u64_or(device, DRMSCOPE_MEMORY_USED_BYTES, 0);
	if (!streq(text_or(device, DRMSCOPE_BUSY_ACCURACY, ""), "exact"))
		run->accuracy = RUN_ESTIMATED;
	for_each_quantity(quantity, SUM_OF_JOBS) {
		const struct drmscope_value *value =
			drmscope_record_get(device, quantities[quantity].metric);

		if (!value || value->reason == DRMSCOPE_VALID)
			continue;
		run->figures[quantity].reason = value->reason;
		run->figures[quantity].detail = arena_strdup(&totals->series->arena, value->detail);
	}
}

static void add_row(struct job_totals *totals, struct run_card *card,
		    const struct drmscope_record *row, bool to_sums)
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
	if (to_sums)
		add_sums(totals, card, row);
	if (process_is_alive(row))
		run->survivor = arena_strdup(&series->arena, name);

	if (!streq(text_or(row, DRMSCOPE_KIND, ""), "process"))
		return;
	process = new_process(totals, card, name, u64_or(row, DRMSCOPE_PID, 0));
	process->uid = number_or(row, DRMSCOPE_UID, NAN);
	process->user = arena_strdup(&series->arena, text_or_null(row, DRMSCOPE_USER));
	process->jobs = u64_or(row, DRMSCOPE_JOBS, 0);
	process->gpu_time_ns = busy_ns;
	process->memory_peak_bytes = to_sums ? 0 : u64_or(row, DRMSCOPE_MEMORY_USED_BYTES, 0);
}

void job_totals_add_device(struct job_totals *totals, const struct drmscope_record *device)
{
	struct run_card *card =
		series_add_card(totals->series, totals->run, text_or_null(device, DRMSCOPE_ID));
	bool has_own_totals = valid_value(device, DRMSCOPE_BUSY_NS);

	totals->run->lost_events += u64_or(device, DRMSCOPE_LOST_EVENTS, 0);
	if (has_own_totals)
		add_cuda_card(totals, card, device);
	for_each_record(row, device, DRMSCOPE_SCOPE_PROCESS)
		add_row(totals, card, row, !has_own_totals);
	/* Where bpf() is denied, the pins of release 0.1.0 give cgroups in place of processes. */
	for_each_record(row, device, DRMSCOPE_SCOPE_CGROUP)
		add_row(totals, card, row, !has_own_totals);
}

void job_totals_add_report(struct job_totals *totals, const struct drmscope_record *report)
{
	for_each_record(device, report, DRMSCOPE_SCOPE_DEVICE)
		job_totals_add_device(totals, device);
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

static int costliest_first(const void *a, const void *b)
{
	const struct run_kernel *first = a, *second = b;

	if (first->gpu_time_ns != second->gpu_time_ns)
		return first->gpu_time_ns < second->gpu_time_ns ? 1 : -1;
	return (first->jobs < second->jobs) - (first->jobs > second->jobs);
}

static void sort_kernels(struct run *run)
{
	size_t kept = 0;

	if (run->kernels.count)
		qsort(run->kernels.items, run->kernels.count, sizeof(struct run_kernel),
		      costliest_first);
	while (kept < min_u64(run->kernels.count, MAX_KERNELS) && run->kernels.items[kept].jobs)
		kept++;
	run->kernels.count = kept;
}

void job_totals_finish(struct job_totals *totals, bool has_dropped_events)
{
	const struct histogram *job_times = &totals->job_times, *waits = &totals->waits;
	struct figure *figures = totals->run->figures;

	sort_processes(totals->run);
	sort_kernels(totals->run);
	/* A job that failed on one card counts, even if another card cannot tell. */
	if (figures[ERRORS].value)
		figures[ERRORS] = figure_of(figures[ERRORS].value);
	/* The dropped events may all have been those of other processes. */
	if (has_dropped_events && job_times->count < figures[JOBS].value) {
		run_set_unavailable(totals->run, PERCENTILE, DRMSCOPE_QUERY_FAILED,
				    "jobs came faster than their events could be read");
		return;
	}
	if (!job_times->count) {
		run_set_unavailable(totals->run, PERCENTILE, DRMSCOPE_NO_SUCH_READING,
				    "no job ended");
		return;
	}
	figures[JOB_P50] = figure_of(histogram_percentile(job_times, 50));
	figures[JOB_P99] = figure_of(histogram_percentile(job_times, 99));
	figures[JOB_MAX] = figure_of(job_times->max_ns);
	histogram_merge(&totals->series->job_times, job_times);
	if (!waits->count || !figure_is_valid(&figures[WAIT_TIME])) {
		figures[WAIT_P50] = figures[WAIT_P99] =
			(struct figure){ .detail = figures[WAIT_TIME].detail };
		return;
	}
	figures[WAIT_P50] = figure_of(histogram_percentile(waits, 50));
	figures[WAIT_P99] = figure_of(histogram_percentile(waits, 99));
	histogram_merge(&totals->series->waits, waits);
}

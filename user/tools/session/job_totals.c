// SPDX-License-Identifier: MIT
#include "common/values.h"
#include "session/figures.h"

#define MAX_PROCESSES 256
#define MAX_KERNELS   1000

/* CUDA's jobs overlap, so the time of an engine is their union. */
struct cuda_engine {
	const char *card;
	const char *name;
	struct coverage coverage;
};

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
	vec_free(&totals->any_busy.spans);
	vec_for_each(engine, &totals->cuda_engines)
		vec_free(&engine->coverage.spans);
	vec_free(&totals->cuda_engines);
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
	if (job->done_ns > job->started_ns)
		need_memory(coverage_add(&totals->any_busy, job->started_ns, job->done_ns));
	if (job->label && streq(job->engine, "compute") && !totals->run->phase)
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

static bool has_run_times(const struct drmscope_record *record)
{
	const struct drmscope_value *time = valid_value(record, DRMSCOPE_BUSY_NS);
	const struct drmscope_value *jobs = valid_value(record, DRMSCOPE_JOBS);

	return time && jobs && !streq(time->source ?: "", jobs->source ?: "");
}

static void add_sums(struct job_totals *totals, struct run_card *card,
		     const struct drmscope_record *record)
{
	const char *accuracy = text_or(record, DRMSCOPE_BUSY_ACCURACY, "");
	struct series *series = totals->series;
	struct run *run = totals->run;

	for_each_member(engine, record, DRMSCOPE_ENGINES_NS)
		series_add_share(series, &run->engines_ns, engine->label, engine->u64);
	card->gpu_time_ns += number_or_zero(record, DRMSCOPE_BUSY_NS);
	totals->has_run_times |= has_run_times(record);
	for_each_quantity(quantity, SUM_OF_JOBS)
		run->figures[quantity].value += number_or_zero(record, quantities[quantity].metric);
	/* bypass_count() decides what becomes of the figures that such a process lacks. */
	if (is_true(record, DRMSCOPE_BYPASSES_SCHEDULER))
		return;
	if (streq(accuracy, "estimated") || streq(accuracy, "sampled"))
		run->accuracy = RUN_ESTIMATED;
	if (streq(accuracy, "upper_bound"))
		run->accuracy = max_u64(run->accuracy, RUN_UPPER_BOUND);
	for_each_quantity(quantity, SUM_OF_JOBS) {
		const struct drmscope_value *value =
			drmscope_record_get(record, quantities[quantity].metric);
		struct figure *sum = &run->figures[quantity];

		if (!value || value->reason == DRMSCOPE_VALID || !figure_is_valid(sum))
			continue;
		sum->reason = value->reason;
		sum->detail = arena_strdup(&series->arena, value->detail);
	}
}

/* The processes on an NVIDIA card overlap in time, so the card has totals of its own. */
static void add_cuda_card(struct job_totals *totals, struct run_card *card,
			  const struct drmscope_record *device)
{
	add_sums(totals, card, device);
	card->memory_peak_bytes = u64_or(device, DRMSCOPE_MEMORY_USED_BYTES, 0);
	if (!streq(text_or(device, DRMSCOPE_BUSY_ACCURACY, ""), "exact"))
		totals->run->accuracy = RUN_ESTIMATED;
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
		card->others_ns += busy_ns;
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
	process->gpu_time_ns = busy_ns;
	process->bypasses = is_true(row, DRMSCOPE_BYPASSES_SCHEDULER);
	process->jobs = process->bypasses ? NAN : number_or(row, DRMSCOPE_JOBS, NAN);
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

void run_sort_processes(struct run *run)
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
		run_sort_processes(run);
		run->processes.count /= 2;
		totals->has_forgotten = true;
	}
	return new_process(totals, card, job->name, job->pid);
}

static void add_time(struct job_totals *totals, const char *card, const char *engine, double ns)
{
	totals->run->figures[GPU_TIME].value += ns;
	series_add_card(totals->series, totals->run, card)->gpu_time_ns += ns;
	if (engine)
		series_add_share(totals->series, &totals->run->engines_ns, engine, ns);
}

static struct coverage *cuda_coverage(struct job_totals *totals, const char *card, const char *name)
{
	struct cuda_engine *added;

	vec_for_each(engine, &totals->cuda_engines)
		if (engine->card == card && streq(engine->name, name))
			return &engine->coverage;
	added = vec_add(&totals->cuda_engines);
	added->card = card;
	added->name = arena_strdup(&totals->series->arena, name);
	return &added->coverage;
}

void job_totals_add(struct job_totals *totals, const struct drmscope_job *job)
{
	struct run_card *card = series_add_card(totals->series, totals->run, job->device);
	struct run_process *process = process_of(totals, card, job);
	uint64_t busy_ns = sub_u64(job->done_ns, job->started_ns);
	struct figure *figures = totals->run->figures;

	job_totals_add_times(totals, job);
	if (job->label)
		need_memory(coverage_add(cuda_coverage(totals, card->id, job->engine),
					 job->started_ns, job->started_ns + busy_ns));
	else
		add_time(totals, card->id, job->engine, busy_ns);
	if (job->queued_ns || !job->label)
		figures[WAIT_TIME].value += sub_u64(job->started_ns, job->queued_ns);
	figures[JOBS].value++;
	figures[ERRORS].value += job->failed;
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

void job_totals_finish(struct job_totals *totals)
{
	const struct histogram *job_times = &totals->job_times, *waits = &totals->waits;
	struct figure *figures = totals->run->figures;

	vec_for_each(engine, &totals->cuda_engines)
		add_time(totals, engine->card, engine->name, coverage_ns(&engine->coverage));
	run_sort_processes(totals->run);
	sort_kernels(totals->run);
	/* A job that failed on one card counts, even if another card cannot tell. */
	if (figures[ERRORS].value)
		figures[ERRORS] = figure_of(figures[ERRORS].value);
	if (!job_times->count && !figure_is_valid(&figures[JOBS])) {
		run_set_unavailable(totals->run, PERCENTILE, figures[JOBS].reason,
				    figures[JOBS].detail);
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
	figures[ANY_BUSY] = figure_of(0); /* run_set_busy() gives it its value */
	totals->run->any_busy_ns = coverage_ns(&totals->any_busy);
	if (!totals->run->phase)
		histogram_merge(&totals->series->job_times, job_times);
	if (!waits->count || !figure_is_valid(&figures[WAIT_TIME])) {
		figures[WAIT_P50] = figures[WAIT_P99] =
			(struct figure){ .detail = figures[WAIT_TIME].detail };
		return;
	}
	figures[WAIT_P50] = figure_of(histogram_percentile(waits, 50));
	figures[WAIT_P99] = figure_of(histogram_percentile(waits, 99));
	if (!totals->run->phase)
		histogram_merge(&totals->series->waits, waits);
}

// SPDX-License-Identifier: MIT
#include <math.h>

#include "session/figures.h"

/* A neighbour is named if it holds this share of `memory_peak`. */
#define LARGE_NEIGHBOUR_SHARE 0.25
/* How many names of processes a run keeps the time of. */
#define KEPT_NAMES 50
/* By how much the hardware's run time and the sum of the jobs' times may differ, and still agree.
 */
#define RUN_TIME_MARGIN	   0.02
#define RUN_TIME_MARGIN_NS NS_PER_MS

struct phase_totals {
	struct run run;
	struct job_totals jobs;
};

void run_totals_init(struct run_totals *totals, struct series *series, struct run *run,
		     struct phase_log *log, struct members *members)
{
	*totals = (struct run_totals){ .log = log,
				       .why_no_events.detail =
					       "a card's own counters do not count jobs" };
	job_totals_init(&totals->jobs, series, run);
	sensor_stats_init(&totals->sensors, series, NULL);
	totals->sensors.phases = log;
	totals->sensors.members = members;
}

void run_totals_free(struct run_totals *totals)
{
	vec_for_each(phase, &totals->phases) {
		if (*phase) {
			job_totals_free(&(*phase)->jobs);
			run_free(&(*phase)->run);
			free(*phase);
		}
	}
	vec_free(&totals->phases);
	vec_free(&totals->engines_ns);
	vec_free(&totals->cards_ns);
	job_totals_free(&totals->jobs);
	sensor_stats_free(&totals->sensors);
}

static struct phase_totals *phase_totals_of(struct run_totals *totals, size_t index)
{
	struct series *series = totals->jobs.series;
	struct phase_totals *phase;

	need_memory(vec_extend(&totals->phases, index + 1));
	if (totals->phases.items[index])
		return totals->phases.items[index];
	phase = totals->phases.items[index] = need_memory(calloc(1, sizeof(*phase)));
	phase->run.phase = arena_strdup(&series->arena, totals->log->phases.items[index].name);
	job_totals_init(&phase->jobs, series, &phase->run);
	return phase;
}

void run_totals_add_job(struct run_totals *totals, const struct drmscope_job *job)
{
	uint64_t busy_ns = sub_u64(job->done_ns, job->started_ns);
	size_t index;

	if (!job->watched)
		return;
	index = phase_log_find(totals->log, job);
	totals->events++;
	series_add_share(totals->jobs.series, &totals->engines_ns, job->engine, busy_ns);
	series_add_share(totals->jobs.series, &totals->cards_ns, job->device, busy_ns);
	totals->timeouts += job->error && streq(job->error, "timeout");
	totals->has_unknown_queue_time |=
		job->label && !job->queued_ns && streq(job->engine, "compute");
	if (index != NO_PHASE)
		job_totals_add(&phase_totals_of(totals, index)->jobs, job);
	if (!totals->log->phases.items[index].skipped)
		job_totals_add_times(&totals->jobs, job);
}

/* Each job that hangs causes a reset. Without job events, any failed job may have been that one. */
static void count_errors_of_cards(struct run_totals *totals)
{
	struct run *run = totals->jobs.run;
	uint64_t timeouts = 0, own_timeouts = totals->timeouts;

	vec_for_each(card, &run->cards) {
		const struct card_stats *seen = sensor_stats_card(&totals->sensors, card->id);

		timeouts += seen ? seen->errors.timeouts : 0;
		run->xid_errors += seen ? seen->errors.xids : 0;
	}
	if (!figure_is_valid(&totals->why_no_events))
		own_timeouts = run->figures[ERRORS].value;
	run->others_resets = sub_u64(timeouts, own_timeouts);
}

static bool clearly_exceeds(double ns, double other_ns)
{
	return ns > other_ns * (1 + RUN_TIME_MARGIN) + RUN_TIME_MARGIN_NS;
}

/*
 * xe's counters include its long-running compute queues, whose jobs have no time. A process that is
 * followed by its pid is not checked, since its last job may still be running.
 */
static bool has_time_outside_jobs(const struct run_totals *totals)
{
	if (!totals->jobs.has_run_times || totals->sensors.follows_pid)
		return false;
	vec_for_each(engine, &totals->jobs.run->engines_ns)
		if (clearly_exceeds(engine->value, share_named(&totals->engines_ns, engine->name)))
			return true;
	return false;
}

void run_totals_add_report(struct run_totals *totals, const struct drmscope_record *report,
			   bool has_stream, bool has_dropped_events)
{
	struct figure *why = &totals->why_no_events;
	struct run *run = totals->jobs.run;

	job_totals_add_report(&totals->jobs, report);
	bypass_add_totals(&totals->sensors, report);
	*why = figure_of(0);
	if (!has_stream)
		*why = (struct figure){ DRMSCOPE_PERMISSION_DENIED,
					.detail = "single jobs cannot be followed without bpf()" };
	else if (!figure_is_valid(&run->figures[JOBS]))
		*why = run->figures[JOBS];
	/* The dropped events may all have been those of other processes. */
	else if (has_dropped_events && totals->events < run->figures[JOBS].value)
		*why = (struct figure){
			DRMSCOPE_QUERY_FAILED,
			.detail = "jobs came faster than their events could be read"
		};
	else if (has_time_outside_jobs(totals))
		*why = (struct figure){
			DRMSCOPE_NO_SUCH_READING,
			.detail =
				"some of the work, such as long-running compute, has no times of single jobs"
		};
	job_totals_finish(&totals->jobs);
	if (!figure_is_valid(why))
		run_set_unavailable(run, PERCENTILE, why->reason, why->detail);
}

/* Returns a valid figure if the job events cover all of the run's work, and otherwise why not. */
static struct figure why_no_phase_jobs(const struct run_totals *totals)
{
	const struct figure *figures = totals->jobs.run->figures;

	if (!figure_is_valid(&totals->why_no_events))
		return totals->why_no_events;
	if (totals->log->has_lost_jobs)
		return (struct figure){
			.detail =
				"there were too many marks between the queueing of a job and its end"
		};
	if (!figure_is_valid(&figures[JOBS]))
		return figures[JOBS];
	if (totals->events < figures[JOBS].value || (!totals->events && figures[GPU_TIME].value))
		return (struct figure){ .detail = "some of the work was counted only as a total" };
	return figures[GPU_TIME];
}

static void add_phase(struct run_totals *totals, size_t index)
{
	struct phase_totals *phase = phase_totals_of(totals, index);
	const struct figure why = why_no_phase_jobs(totals);
	struct figure *figures = phase->run.figures;
	struct run *run = totals->jobs.run;

	/* What the whole run lacks, such as CUDA's waits, its phases lack too. */
	for_each_quantity(quantity, SUM_OF_JOBS) {
		figures[quantity].reason = run->figures[quantity].reason;
		figures[quantity].detail = run->figures[quantity].detail;
	}
	job_totals_finish(&phase->jobs);
	if (!figure_is_valid(&why)) {
		run_set_unavailable(&phase->run, SUM_OF_JOBS | PERCENTILE, why.reason, why.detail);
		phase->run.engines_ns.count = phase->run.cards.count = phase->run.processes.count =
			0;
	}
	figures[WALL_TIME] = figure_of(totals->log->phases.items[index].wall_ns);
	figures[CPU_TIME].detail = "it is not measured for phases";
	figures[OTHERS_GPU_TIME] = (struct figure){ 0 };
	sensor_stats_report_phase(&totals->sensors, run, index, &phase->run);
	run_set_busy(&phase->run);
	*vec_add(&run->phases) = phase->run;
	phase->run = (struct run){ 0 };
}

/* A job has its pid in the initial namespace, so in a container only the names match. */
static void subtract_process(struct run *run, struct run_process skipped)
{
	for (int by_name = false; by_name <= true; by_name++) {
		vec_for_each(process, &run->processes) {
			double ns = fmin(process->gpu_time_ns, skipped.gpu_time_ns);
			double jobs = fmin(process->jobs, skipped.jobs);

			if (!streq(process->device, skipped.device) ||
			    !(by_name ? streq(process->name, skipped.name) :
					process->pid == skipped.pid))
				continue;
			process->gpu_time_ns -= ns;
			process->jobs -= jobs;
			skipped.gpu_time_ns -= ns;
			skipped.jobs -= jobs;
		}
	}
}

static void skip_phase(struct run *run, struct run *phase)
{
	run_subtract_phase(run, phase);
	/* CUDA's jobs of a skipped phase may have overlapped those of another. */
	run->figures[GPU_TIME].value = fmax(run->figures[GPU_TIME].value, run->any_busy_ns);
	vec_for_each(process, &phase->processes)
		subtract_process(run, *process);
	for (size_t i = run->processes.count; i--;)
		if (!run->processes.items[i].jobs)
			vec_remove(&run->processes, i);
	run_sort_processes(run);
}

/*
 * On xe a run has the hardware's run time, but a phase has its jobs' times, which include waits for
 * the engine. Subtracting a skipped phase would take too much, so the run then gets those times
 * too.
 */
static void match_run_to_phases(const struct run_totals *totals, struct measure_result *result)
{
	struct series *series = totals->jobs.series;
	struct run *run = totals->jobs.run;
	double jobs_ns = 0;

	vec_for_each(engine, &totals->engines_ns)
		jobs_ns += engine->value;
	if (!totals->jobs.has_run_times || !run->phases.count ||
	    !figure_is_valid(&run->phases.items->figures[GPU_TIME]))
		return;
	if (clearly_exceeds(jobs_ns, run->figures[GPU_TIME].value)) {
		result_note(
			result,
			"the GPU time of a phase is an upper bound, because this card's jobs include waits for their engine");
		if (series->skipped.count)
			run->accuracy = max_u64(run->accuracy, RUN_UPPER_BOUND);
	}
	if (!series->skipped.count)
		return;
	run->figures[GPU_TIME].value = jobs_ns;
	run->engines_ns.count = 0;
	vec_for_each(engine, &totals->engines_ns)
		*vec_add(&run->engines_ns) = *engine;
	vec_for_each(card, &run->cards)
		card->gpu_time_ns = share_named(&totals->cards_ns, card->id);
}

/* `run` shows every figure that it has, and a gate only those that it checks. */
static bool is_shown(const struct measure_result *result, const struct run *run,
		     enum quantity quantity)
{
	bool is_checked = !result->checks.count;

	vec_for_each(check, &result->checks)
		is_checked |= check->quantity == quantity;
	return is_checked && figure_is_valid(&run->figures[quantity]);
}

static void find_unread_processes(const struct run_totals *totals, struct measure_result *result)
{
	struct run *run = totals->jobs.run;

	vec_for_each(process, &run->processes) {
		const struct card_stats *seen =
			sensor_stats_card(&totals->sensors, process->device);

		run->has_unread_process |= seen && !process->memory_peak_bytes &&
					   !card_stats_has_read(seen, process->pid);
	}
	if (run->has_unread_process &&
	    (is_shown(result, run, MEMORY_PEAK) || is_shown(result, run, PROCESS_MEMORY_PEAK)))
		result_note(
			result,
			"a process of the command used the card only between two readings, so the memory peaks leave it out");
}

static void note_memory_of_neighbours(const struct run_totals *totals,
				      struct measure_result *result)
{
	const struct run *run = totals->jobs.run;
	const struct figure *peak = &run->figures[MEMORY_PEAK];

	if (!is_shown(result, run, MEMORY_PEAK))
		return;
	vec_for_each(card, &run->cards) {
		const struct card_stats *seen = sensor_stats_card(&totals->sensors, card->id);

		if (seen && seen->neighbour_bytes > LARGE_NEIGHBOUR_SHARE * peak->value)
			result_note(
				result,
				"memory_peak is the whole card's, and the neighbour %s held %s on %s; process_memory_peak is the command's own",
				seen->largest_neighbour,
				quantity_format(MEMORY_PEAK, seen->neighbour_bytes).text, card->id);
	}
}

void run_totals_finish(struct run_totals *totals, struct measure_result *result)
{
	struct series *series = totals->jobs.series;
	struct run *run = totals->jobs.run;

	if (series->scope != SCOPE_DEVICE)
		bypass_count(&totals->sensors, run, result);
	count_errors_of_cards(totals);
	sensor_stats_report(&totals->sensors, run);
	note_memory_of_neighbours(totals, result);
	for (size_t index = NO_PHASE + 1; index < totals->log->phases.count; index++)
		add_phase(totals, index);
	match_run_to_phases(totals, result);
	vec_for_each(phase, &run->phases) {
		if (words_have(&series->skipped, phase->phase))
			skip_phase(run, phase);
		vec_free(&phase->processes);
	}
	find_unread_processes(totals, result);
	/* run_why_incomplete() tells by the detail that the figure was measured, and is absent. */
	if (!figure_is_valid(&run->figures[GPU_TIME]))
		run->figures[GPU_TIME].detail = figure_detail(&run->figures[GPU_TIME]);
	run_set_busy(run);
	vec_for_each(process, &run->processes)
		series_add_share(series, &run->names_ns, process->name, process->gpu_time_ns);
	run->names_ns.count = min_u64(run->names_ns.count, KEPT_NAMES);

	if (totals->log->has_too_many)
		result_note(result,
			    "only the first %d phases are followed, and those that an option names",
			    MAX_PHASES);
	if (run->phases.count && totals->has_unknown_queue_time)
		result_note(
			result,
			"each CUDA kernel is in the phase in which it started; with --queue-times it is in the one in which it was launched");
}

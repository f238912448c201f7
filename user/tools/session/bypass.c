// SPDX-License-Identifier: MIT
/*
 * The kernel never sees the jobs of a ROCm queue. If only the command had such queues on a card,
 * their time is what the card's own counter shows beyond the scheduler's jobs. Any other work that
 * a watch does not count, and that may be the command's, makes the run incomplete.
 */
#include "common/values.h"
#include "session/figures.h"

/* Other processes' jobs may overlap the command's work and hide it. This share is tolerated. */
#define MOST_OTHERS_SHARE 0.1

void bypass_add_totals(struct sensor_stats *stats, const struct drmscope_record *totals)
{
	for_each_record(device, totals, DRMSCOPE_SCOPE_DEVICE) {
		struct card_stats *seen =
			sensor_stats_card(stats, text_or(device, DRMSCOPE_ID, ""));

		for_each_record(row, seen ? device : NULL, DRMSCOPE_SCOPE_PROCESS) {
			bool of_others = streq(text_or(row, DRMSCOPE_KIND, ""), "other");

			seen->bypassed_by[of_others ? SIDE_NEIGHBOUR : SIDE_COMMAND] |=
				is_true(row, DRMSCOPE_BYPASSES_SCHEDULER);
			stats->watch_sees_queues |=
				of_others && valid_value(row, DRMSCOPE_BYPASSES_SCHEDULER);
		}
	}
}

bool bypass_needs_counters(const struct sensor_stats *stats)
{
	vec_for_each(seen, &stats->cards)
		if (seen->bypassed_by[SIDE_COMMAND])
			return true;
	return false;
}

static bool has_unknown_bypass(const struct sensor_stats *stats, const struct card_stats *seen)
{
	const bool *by = seen->bypassed_by;
	bool has_owner = by[SIDE_COMMAND] || by[SIDE_NEIGHBOUR] || seen->bypassed_earlier;

	return !stats->watch_sees_queues && (by[SIDE_UNKNOWN] || (seen->bypassed && !has_owner));
}

/* Returns why the counter cannot stand for the command's work, or NULL. */
static const char *why_no_estimate(const struct sensor_stats *stats, const struct card_stats *seen,
				   const struct run_card *card)
{
	if (!seen->bypassed_by[SIDE_COMMAND])
		return "it is not known whose work that was";
	if (seen->bypassed_by[SIDE_NEIGHBOUR] || has_unknown_bypass(stats, seen))
		return "another process had such work too";
	if (!figure_is_valid(&seen->driver_busy_ns))
		return "the card's own counter cannot be read";
	if (!seen->driver_busy_ns.value)
		return "it was too short to show in the card's own counter";
	if (card->others_ns > MOST_OTHERS_SHARE * seen->driver_busy_ns.value)
		return "other processes kept the card busy too";
	return NULL;
}

/* The jobs that were counted are only a part of the work, so their figures are dropped. */
static void add_estimate(struct run *run, struct run_card *card, double ns, const char *why_no_jobs)
{
	const struct figure time = run->figures[GPU_TIME], errors = run->figures[ERRORS];

	run_set_unavailable(run, SUM_OF_JOBS | PERCENTILE, DRMSCOPE_NO_SUCH_READING, why_no_jobs);
	/* Jobs that failed still fail a gate. */
	if (errors.value)
		run->figures[ERRORS] = errors;
	run->figures[GPU_TIME] = time;
	run->figures[GPU_TIME].value += ns;
	run->accuracy = RUN_ESTIMATED;
	card->gpu_time_ns += ns;
}

static void set_uncounted(struct run *run, const char *why, bool is_commands)
{
	run->uncounted = why;
	if (is_commands || !run->figures[GPU_TIME].value)
		run_set_unavailable(run, SUM_OF_JOBS | PERCENTILE, DRMSCOPE_NO_SUCH_READING, why);
}

/* The one process that made the queues gets their time. */
static void credit_process(struct run *run, const struct run_card *card, double ns)
{
	struct run_process *owner = NULL;
	size_t count = 0;

	vec_for_each(process, &run->processes) {
		if (process->bypasses && streq(process->device, card->id)) {
			owner = process;
			count++;
		}
	}
	if (count == 1)
		owner->gpu_time_ns += ns;
	run_sort_processes(run);
}

/* @shader_ns is the time of the run's graphics and compute jobs, on all cards. */
static void count_bypassing(const struct sensor_stats *stats, const struct card_stats *seen,
			    double shader_ns, struct run *run, struct measure_result *result)
{
	struct run_card *card = series_add_card(stats->series, run, seen->card.id);
	const char *why = why_no_estimate(stats, seen, card);
	double ns = fmin(seen->driver_busy_ns.value, seen->covered_ns) - card->others_ns;

	if (why) {
		why = series_printf(
			stats->series,
			"work on %s bypasses the scheduler, and %s; --scope device estimates the whole card",
			card->id, why);
		set_uncounted(run, why, seen->bypassed_by[SIDE_COMMAND]);
		return;
	}
	/* The counter includes the jobs that ran on the shaders, but not copies or video. */
	ns = round(fmax(ns - fmin(card->gpu_time_ns, shader_ns), 0));
	add_estimate(run, card, ns, "the jobs of work that bypasses the scheduler cannot be seen");
	series_add_share(stats->series, &run->engines_ns, "compute", ns);
	credit_process(run, card, ns);
	result_note(
		result,
		"the command's work on %s bypasses the scheduler, so GPU time is an estimate from the card's own counter",
		card->id);
}

/* For a card that is not in the watch's report, and whose work the watch would not have seen. */
static void count_unwatched(const struct sensor_stats *stats, const struct card_stats *seen,
			    struct run *run, struct measure_result *result)
{
	const bool *worked_for = seen->worked_for;
	const char *id = seen->card.id;

	if (stats->follows_pid && seen->command_ns) {
		add_estimate(run, series_add_card(stats->series, run, id), round(seen->command_ns),
			     "the driver's figures for a process do not count jobs");
		result_note(
			result,
			"the jobs on %s cannot be counted, so GPU time is an estimate from its driver's figures",
			id);
		run->figures[OTHERS_GPU_TIME] = run->figures[JOBS];
	} else if (seen->command_ns || (seen->busy_ns.value && worked_for[SIDE_COMMAND])) {
		const char *why = series_printf(
			stats->series,
			"the command used %s, whose jobs cannot be counted; --scope device estimates them, and -d leaves the card out",
			id);

		set_uncounted(run, why, true);
	} else if (seen->busy_ns.value && !worked_for[SIDE_NEIGHBOUR]) {
		result_note(result, "%s was busy too, but its jobs cannot be counted", id);
	}
}

void bypass_count(const struct sensor_stats *stats, struct run *run, struct measure_result *result)
{
	double shader_ns = share_named(&run->engines_ns, "graphics") +
			   share_named(&run->engines_ns, "compute");

	vec_for_each(seen, &stats->cards) {
		bool is_used = false;

		vec_for_each(card, &run->cards)
			is_used |= streq(card->id, seen->card.id);
		if (seen->bypassed_by[SIDE_COMMAND] || has_unknown_bypass(stats, seen))
			count_bypassing(stats, seen, shader_ns, run, result);
		else if (is_used && seen->bypassed_by[SIDE_NEIGHBOUR])
			result_note(result,
				    "a neighbour had work on %s that bypasses the scheduler",
				    seen->card.id);
		else if (!is_used && seen->unwatched)
			count_unwatched(stats, seen, run, result);
	}
	if (stats->follows_pid && stats->has_no_watch && !run->cards.count && !run->uncounted) {
		run_set_unavailable(run, SUM_OF_JOBS, DRMSCOPE_NO_SUCH_READING,
				    "no driver's figures showed any work of the process");
		run->figures[OTHERS_GPU_TIME] = run->figures[JOBS];
	}
}

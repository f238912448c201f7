// SPDX-License-Identifier: MIT
#include "session/nvidia_run.h"

struct run_check {
	struct nvidia_cards *cards;
	const struct drmscope_record *traced;
	struct series *series;
	struct run *run;
	struct measure_result *result;
};

static void qualify_jobs(const struct run_check *check, const struct nvidia_card *card)
{
	const char *why = nvidia_card_why_upper_bound(check->cards, card, check->traced);
	struct run *run = check->run;

	if (!figure_is_valid(&card->counted))
		result_note(check->result,
			    "the traced jobs could not be checked against the counter of %s: %s",
			    card->id, figure_detail(&card->counted));
	if (!why)
		return;
	run->accuracy = max_u64(run->accuracy, RUN_UPPER_BOUND);
	run->figures[OTHERS_GPU_TIME] = (struct figure){
		.detail = "a CUDA kernel's time includes the turns of other processes",
	};
	result_note(check->result, "GPU time is an upper bound, because %s", why);
}

static void use_counter(struct series *series, struct run *run, const struct nvidia_card *card)
{
	struct run_card *used = series_add_card(series, run, card->id);
	double time_ns = round(fmin(card->counted.value, run->figures[WALL_TIME].value));

	run->figures[GPU_TIME] =
		figure_of(run->figures[GPU_TIME].value - used->gpu_time_ns + time_ns);
	*used = (struct run_card){ .id = used->id, .gpu_time_ns = time_ns };
}

/* Returns why the counter of @card cannot stand for the command's time, or NULL. */
static const char *why_no_counter(const struct run_check *check, const struct nvidia_card *card)
{
	if (!figure_is_valid(&card->counted))
		return series_printf(check->series, "the counter of %s cannot be read: %s",
				     card->id, figure_detail(&card->counted));
	return nvidia_card_why_shared(check->cards, card, check->traced);
}

/* Discards the figures of incomplete records, which would be mistaken for the whole run's. */
static void drop_jobs(const struct run_check *check, const char *why)
{
	struct run *run = check->run;
	const struct figure errors = run->figures[ERRORS];

	run_set_unavailable(run, SUM_OF_JOBS | PERCENTILE, DRMSCOPE_NO_SUCH_READING,
			    arena_strdup(&check->series->arena, why));
	/* Jobs that failed on another card still fail a gate. */
	if (errors.value)
		run->figures[ERRORS] = errors;
	run->processes.count = run->kernels.count = run->engines_ns.count = 0;
	series_clear_job_times(check->series);
}

static void use_counters(const struct run_check *check, const char *why)
{
	const char *obstacle = NULL, *elsewhere = NULL;
	struct run *run = check->run;
	bool used_any = false;
	struct figure time;

	vec_for_each(card, &check->cards->cards) {
		bool used = nvidia_card_was_used(check->cards, card, check->traced);
		const char *why_not = why_no_counter(check, card);

		used_any |= used;
		if (!used)
			elsewhere = elsewhere ? elsewhere : why_not;
		else if (why_not)
			obstacle = why_not;
		else
			use_counter(check->series, run, card);
	}
	/* A short process is never listed, so it may have used any card that had other work too. */
	if (!used_any) {
		if (run->cards.count &&
		    !drmscope_record_first(check->traced, DRMSCOPE_SCOPE_PROCESS))
			return;
		obstacle = elsewhere;
	}
	time = run->figures[GPU_TIME];
	drop_jobs(check, why);
	if (obstacle) {
		run->cards.count = 0;
		run->figures[OTHERS_GPU_TIME] = run->figures[GPU_TIME] = (struct figure){
			.reason = DRMSCOPE_QUERY_FAILED,
			.detail = series_printf(check->series, "%s, and %s", why, obstacle),
		};
		return;
	}
	run->figures[GPU_TIME] = time;
	run->accuracy = RUN_ESTIMATED;
	result_note(check->result,
		    "GPU time is an estimate from the card's own counter, because %s", why);
}

void nvidia_check_run(struct nvidia_cards *cards, const struct drmscope_record *traced,
		      bool counts_others, struct series *series, struct run *run,
		      struct measure_result *result)
{
	const struct run_check check = { cards, traced, series, run, result };
	const char *why = nvidia_cards_why_incomplete(cards, traced);

	for_each_record(process, traced, DRMSCOPE_SCOPE_PROCESS)
		run->traced |= !!valid_value(process, DRMSCOPE_JOBS);
	vec_for_each(card, &cards->cards)
		if (!why && counts_others && nvidia_card_why_shared(cards, card, traced) &&
		    nvidia_card_was_used(cards, card, traced))
			why = "only the command's own processes can be traced, not a cgroup's";
	if (why) {
		use_counters(&check, why);
		return;
	}
	vec_for_each(card, &cards->cards)
		if (nvidia_card_jobs(card, traced))
			qualify_jobs(&check, card);
}

/* The counter is read for longer than the command runs, so the card must be idle around it. */
void nvidia_count_devices(const struct nvidia_cards *cards, struct series *series, struct run *run)
{
	vec_for_each(card, &cards->cards)
		if (nvidia_card_worked(cards, card) && !card->is_sampled && !card->busy_after)
			use_counter(series, run, card);
}

// SPDX-License-Identifier: MIT
#include "region/cuda.h"

#include <dlfcn.h>
#include <errno.h>
#include <inttypes.h>
#include <signal.h>

#include "base/nvidia_counter.h"

#define for_each_cuda_card(card, cards) \
	vec_for_each(card, cards)       \
		if (card->runs_cuda)

void cuda_synchronize(void)
{
	void *driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
	int (*synchronize)(void) = driver ? dlsym(driver, "cuCtxSynchronize") : NULL;

	if (synchronize)
		synchronize();
	if (driver)
		dlclose(driver);
}

static const struct card_usage *nvml_usage(const struct gpu *gpu)
{
	size_t i = 0;

	while (!gpu->jobs[i] || gpu->jobs[i]->ops != &nvml_source)
		i++;
	return &gpu->jobs[i]->usage;
}

/* In a container NVML may give the host's pids, and some sandboxes give 1 for every process. */
static void add_user(struct cuda_counter *counter, const struct owner *user)
{
	if (user->id == (uint64_t)getpid()) {
		counter->lists_us = true;
	} else if (user->id > 1 && (!kill(user->id, 0) || errno != ESRCH)) {
		counter->neighbour = user->id;
	} else {
		counter->has_many_unknown |= counter->unknown && counter->unknown != user->id;
		counter->unknown = user->id;
	}
}

static void keep_reason(struct unavailable *why, const struct gpu *gpu, enum drmscope_metric metric)
{
	const struct drmscope_value *value = drmscope_record_get(gpu->record, metric);

	if (value && value->reason != DRMSCOPE_VALID &&
	    value->reason != DRMSCOPE_NO_PREVIOUS_READING)
		unavailable_set(why, value->reason, "%s", value->detail);
}

void cuda_card_read(struct region_card *card, bool has_begun)
{
	struct cuda_counter *counter = &card->counter;
	const struct gpu *gpu = card->gpu;
	const struct card_usage *nvml = nvml_usage(gpu);
	uint64_t gained_ns = raise_u64(&counter->latest_ns, gpu->figures.busy_ns.u64);

	counter->has_answered = nvml->fresh || (counter->has_answered && has_begun);
	if (!has_begun || gpu->inputs.suspended)
		return;
	counter->gained_ns += gained_ns;
	if (gained_ns && gpu->figures.busy_percent.real >= LEAST_WORK_PERCENT)
		counter->worked_ns = monotonic_ns();
	if (!nvml->fresh)
		return;
	keep_reason(&counter->no_time, gpu, DRMSCOPE_BUSY_PERCENT);
	keep_reason(&counter->no_list, gpu, DRMSCOPE_DRIVER_PROCESS_COUNT);
	for (const struct usage_row *row = nvml->rows[TABLE_PROCESSES]; row; row = row->next)
		add_user(counter, &row->owner);
}

static bool is_awake(const struct region_card *card)
{
	return card->gpu && !card->gpu->inputs.suspended;
}

/* How long work takes to reach the card's counter. */
static uint64_t lag_ns(const struct region_card *card)
{
	if (!is_awake(card))
		return 0;
	return card->gpu->figures.accuracy == ACCURACY_EXACT ? COUNTER_LAG_NS : SAMPLES_LAG_NS;
}

static bool lists_us_anywhere(const region_card_list *cards)
{
	for_each_cuda_card(card, cards)
		if (card->counter.lists_us)
			return true;
	return false;
}

static bool may_have_used(const region_card_list *cards, const struct region_card *card)
{
	const struct cuda_counter *counter = &card->counter;

	if (counter->lists_us || card->jobs.sums.jobs)
		return true;
	if (counter->no_list.detail[0])
		return counter->worked_ns || counter->no_time.detail[0];
	return !lists_us_anywhere(cards) &&
	       (counter->unknown || (counter->worked_ns && !counter->neighbour));
}

/* Whether another process may have used the card. If so, sets @why. */
static bool is_shared(const region_card_list *cards, const struct region_card *card,
		      struct unavailable *why)
{
	const struct cuda_counter *counter = &card->counter;

	if (counter->no_list.detail[0])
		unavailable_set(why, counter->no_list.reason, "the users of %s are not known: %s",
				card->id, counter->no_list.detail);
	else if (counter->neighbour || counter->has_many_unknown ||
		 (counter->unknown && lists_us_anywhere(cards)))
		unavailable_set(why, DRMSCOPE_NO_SUCH_READING,
				"the counter of %s is the whole card's, and pid %" PRIu32
				" had the card open too",
				card->id, counter->neighbour ?: counter->unknown);
	else
		return false;
	return true;
}

/* Whether the card's counter can stand for our time on it. If not, sets @why. */
static bool counter_is_ours(const region_card_list *cards, const struct region_card *card,
			    struct unavailable *why)
{
	size_t candidates = 0;

	for_each_cuda_card(other, cards)
		candidates += may_have_used(cards, other);
	if (card->counter.no_time.detail[0])
		*why = card->counter.no_time;
	else if (!card->gpu || !card->counter.has_answered)
		unavailable_set(why, DRMSCOPE_QUERY_FAILED, "%s did not answer, or was removed",
				card->id);
	else if (!card->counter.lists_us && candidates > 1)
		unavailable_set(why, DRMSCOPE_NO_SUCH_READING,
				"NVML does not list this process by its pid, as in a container, "
				"and several cards were in use; select this process's card");
	else
		return !is_shared(cards, card, why);
	return false;
}

/* The counter also has the gaps between close kernels, and old cards' samples are rough. */
static bool counter_exceeds_jobs(struct region_card *card, uint64_t slack_ns)
{
	return card->counter.gained_ns > coverage_ns(&card->jobs.cuda[CUDA_COMPUTE]) * 5 / 4 +
						 card->jobs.sums.jobs * 2 * NS_PER_US + slack_ns;
}

/*
 * Whether the traced jobs are all of the work that was launched before @end_ns. If not, sets @why.
 *
 * A buffer that CUPTI has not returned may just be empty, which the card's counter has to confirm.
 * Otherwise the counter only has to reveal much work that CUDA does not know of, such as Vulkan's.
 * It may then include some from before the region.
 */
static bool has_all_jobs(const region_card_list *cards, const struct own_trace *trace,
			 uint64_t end_ns, struct unavailable *why)
{
	bool has_all_buffers = trace->sent_until_ns >= end_ns;

	if (!own_trace_is_whole(trace, why))
		return false;
	for_each_cuda_card(card, cards) {
		bool can_check = counter_is_ours(cards, card, why);

		if (!may_have_used(cards, card))
			continue;
		if (!has_all_buffers && (!can_check || counter_exceeds_jobs(card, 10 * NS_PER_MS) ||
					 monotonic_ns() < card->counter.worked_ns + lag_ns(card))) {
			unavailable_set(
				why, DRMSCOPE_QUERY_FAILED,
				"CUPTI has not delivered all records of this process's jobs");
			return false;
		}
		if (can_check && counter_exceeds_jobs(card, lag_ns(card))) {
			unavailable_set(why, DRMSCOPE_QUERY_FAILED,
					"the counter of %s shows more work than the traced jobs",
					card->id);
			return false;
		}
	}
	return true;
}

bool cuda_lags_at_begin(const region_card_list *cards, const struct own_trace *trace,
			uint64_t since_ns)
{
	for_each_cuda_card(card, cards)
		if (is_awake(card) &&
		    (!card->counter.has_answered ||
		     (!own_trace_is_running(trace) && monotonic_ns() < since_ns + lag_ns(card))))
			return true;
	return false;
}

bool cuda_lags_at_end(const region_card_list *cards, const struct own_trace *trace,
		      uint64_t since_ns)
{
	bool awaits_jobs = own_trace_is_running(trace) && trace->sent_until_ns < since_ns;
	struct unavailable unused;

	if (!awaits_jobs && has_all_jobs(cards, trace, since_ns, &unused))
		return false;
	/* Jobs of a context that was not synchronised may run for as long as the card is busy. */
	for_each_cuda_card(card, cards)
		if (monotonic_ns() < max_u64(since_ns, awaits_jobs && may_have_used(cards, card) ?
							       card->counter.worked_ns :
							       0) +
					     lag_ns(card))
			return true;
	return false;
}

static void use_jobs(const region_card_list *cards, struct region_card *card,
		     const struct own_trace *trace, uint64_t end_ns)
{
	static const struct unavailable no_errors = { DRMSCOPE_NO_SUCH_READING, CUDA_NO_ERRORS };
	static const struct unavailable no_waits = { DRMSCOPE_NO_SUCH_READING, CUDA_NO_WAITS };
	struct usage *cost = &card->phase_cost;

	card->is_used = card->jobs.sums.jobs;
	/* The card gives its processes turns, and a job's record includes the others' turns. */
	cost->accuracy = ACCURACY_EXACT;
	if (card->has_late_jobs || (card->is_used && is_shared(cards, card, &card->why)))
		cost->accuracy = ACCURACY_UPPER_BOUND;
	if (trace->sent_until_ns < end_ns)
		cost->accuracy = ACCURACY_ESTIMATED;
	cost->figures[FIGURE_ERRORS] = figure_absent(&no_errors);
	if (!trace->has_queue_times)
		cost->figures[FIGURE_WAIT_NS] = figure_absent(&no_waits);
	usage_fill(cost, COST_FIGURES, figure_u64(CUDA_SOURCE, 0));
	card->cost = *cost;
	cost_set_jobs(&card->cost, &card->jobs);
	if (card->has_late_jobs)
		card->phase_cost.accuracy = ACCURACY_ESTIMATED;
}

static void use_counter(const region_card_list *cards, struct region_card *card,
			const struct unavailable *no_jobs, uint64_t wall_ns)
{
	static const struct unavailable no_engines = {
		DRMSCOPE_NO_SUCH_READING, "a card's own counter does not tell engines apart"
	};
	struct unavailable no_time;

	card->is_used = may_have_used(cards, card);
	region_card_fail(card, &card->why);
	if (card->is_used && !counter_is_ours(cards, card, &no_time)) {
		unavailable_set(&card->why, no_time.reason, "%s; %s", no_time.detail,
				no_jobs->detail);
		return;
	}
	unavailable_set(&card->why, no_jobs->reason,
			"a card's own counter cannot tell jobs or phases apart, and %s",
			no_jobs->detail);
	card->cost.accuracy = ACCURACY_ESTIMATED;
	card->cost.no_engines = &no_engines;
	/* The counter was read for longer than the region lasted. */
	card->cost.figures[FIGURE_BUSY_NS] = figure_u64(
		(card->gpu ? card->gpu->figures.busy_ns.source : NULL) ?: nvml_source.name,
		card->is_used ? min_u64(card->counter.gained_ns, wall_ns) : 0);
}

void cuda_conclude(const region_card_list *cards, const struct own_trace *trace, uint64_t begin_ns,
		   uint64_t end_ns)
{
	struct unavailable no_jobs;
	bool has_jobs = has_all_jobs(cards, trace, end_ns, &no_jobs);

	for_each_cuda_card(card, cards) {
		if (has_jobs)
			use_jobs(cards, card, trace, end_ns);
		else
			use_counter(cards, card, &no_jobs, end_ns - begin_ns);
	}
}

// SPDX-License-Identifier: MIT
#include "region/card.h"

static void free_job_sums(struct job_sums *jobs)
{
	for (enum cuda_engine engine = 0; engine < CUDA_ENGINES; engine++)
		vec_free(&jobs->cuda[engine].spans);
}

void region_card_free(struct region_card *card)
{
	free_job_sums(&card->jobs);
	vec_for_each(phase, &card->phases)
		free_job_sums(phase);
	vec_free(&card->phases);
}

/* NULL if the latest snapshot does not list our process on the card. */
static const struct tenant *find_self(const struct gpu *gpu)
{
	uint64_t pid = getpid();

	if (!gpu)
		return NULL;
	vec_for_each(process, &gpu->history->tenants.tables[TABLE_PROCESSES])
		if ((*process)->id == pid && (*process)->presence == PRESENT && (*process)->merged)
			return *process;
	return NULL;
}

/* Our process's totals from the source that counts the card's jobs, or NULL. */
static const struct usage *find_counted(const struct gpu *gpu)
{
	const struct tenant *self = find_self(gpu);

	for (size_t i = 0; self && gpu->tracer && i < MAX_SOURCES; i++)
		if (gpu->jobs[i] == gpu->tracer)
			return self->usage[i];
	return NULL;
}

static struct sums sums_of(const struct usage *usage)
{
	struct sums sums = { .jobs = usage->figures[FIGURE_JOBS].u64,
			     .errors = usage->figures[FIGURE_ERRORS].u64,
			     .wait_ns = usage->figures[FIGURE_WAIT_NS].u64 };

	memcpy(sums.engines_ns, usage->engines_ns, sizeof(sums.engines_ns));
	return sums;
}

static void add_gain(struct sums *gained, struct sums before, const struct sums *after)
{
	/* The kernel's table was full, and an idle process that it evicts starts again from 0. */
	if (after->jobs < before.jobs)
		before = (struct sums){ 0 };
	for (int engine = 0; engine < ENGINE_COUNT; engine++)
		gained->engines_ns[engine] +=
			sub_u64(after->engines_ns[engine], before.engines_ns[engine]);
	gained->jobs += after->jobs - before.jobs;
	gained->errors += sub_u64(after->errors, before.errors);
	gained->wait_ns += sub_u64(after->wait_ns, before.wait_ns);
}

void region_card_read(struct region_card *card, const struct gpu *gpu, bool has_begun)
{
	const struct tenant *self = find_self(gpu);
	const struct usage *usage = self ? self->merged : &(struct usage){ 0 };
	const struct job_card *tracer = gpu->tracer;
	const struct sums latest = sums_of(usage);
	uint64_t lost_events =
		tracer ? tracer->usage.lost_events + tracer->source->unplaced_lost_events : 0;

	if (!tracer && gpu->figures.run_times)
		lost_events = gpu->figures.run_times->lost_events;
	if (has_begun) {
		add_gain(&card->gained, card->latest, &latest);
		card->has_lost_events |= lost_events != card->lost_events;
		card->was_restarted |= gpu->inputs.restarted;
		card->was_open |= self && !gpu->inputs.suspended;
	}
	card->bypassed = usage->bypasses || (has_begun && card->bypassed);
	if (usage->bypasses)
		card->has_uncounted_work = usage->accuracy == ACCURACY_LOWER_BOUND;
	card->has_run_times = usage->has_run_times;
	card->gpu = gpu;
	card->latest = latest;
	card->lost_events = lost_events;
}

bool region_card_needs_readings(const struct region_card *card)
{
	const struct tenant *self = find_self(card->gpu);

	return card->runs_cuda || (self && (!card->gpu->tracer || self->merged->needs_fdinfo));
}

static bool add_job(struct job_sums *to, const struct drmscope_job *job)
{
	to->sums.jobs++;
	to->sums.errors += job->failed;
	if (job->queued_ns)
		to->sums.wait_ns += sub_u64(job->started_ns, job->queued_ns);
	for (enum cuda_engine engine = 0; job->label && engine < CUDA_ENGINES; engine++)
		if (streq(job->engine, cuda_engine_name(engine)))
			return coverage_add(&to->cuda[engine], job->started_ns, job->done_ns);
	for (int engine = 0; engine < ENGINE_COUNT; engine++)
		if (streq(job->engine, engine_name(engine)))
			to->sums.engines_ns[engine] += sub_u64(job->done_ns, job->started_ns);
	return true;
}

bool region_card_add_job(struct region_card *card, const struct drmscope_job *job, size_t phase)
{
	return add_job(&card->jobs, job) && vec_extend(&card->phases, phase + 1) &&
	       add_job(&card->phases.items[phase], job);
}

void region_card_await_jobs(struct region_card *card)
{
	const struct usage *counted = find_counted(card->gpu);

	card->last_job = counted ? counted->figures[FIGURE_JOBS].u64 + counted->outstanding : 0;
}

bool region_card_has_jobs_left(const struct region_card *card)
{
	const struct usage *counted = find_counted(card->gpu);

	return counted && counted->outstanding &&
	       counted->figures[FIGURE_JOBS].u64 < card->last_job;
}

static void set_sums(struct usage *cost, const struct sums *sums)
{
	memcpy(cost->engines_ns, sums->engines_ns, sizeof(cost->engines_ns));
	cost->figures[FIGURE_BUSY_NS].u64 = usage_busy_ns(cost);
	cost->figures[FIGURE_JOBS].u64 = sums->jobs;
	cost->figures[FIGURE_ERRORS].u64 = sums->errors;
	cost->figures[FIGURE_WAIT_NS].u64 = sums->wait_ns;
}

void cost_set_jobs(struct usage *cost, struct job_sums *jobs)
{
	struct sums sums = jobs->sums;

	sums.engines_ns[ENGINE_COMPUTE] += coverage_ns(&jobs->cuda[CUDA_COMPUTE]);
	sums.engines_ns[ENGINE_COPY] += coverage_ns(&jobs->cuda[CUDA_COPY]);
	set_sums(cost, &sums);
	for (enum cuda_engine engine = 0; engine < CUDA_ENGINES; engine++)
		if (jobs->cuda[engine].error_ns)
			cost->accuracy = ACCURACY_ESTIMATED;
}

void region_card_fail(struct region_card *card, const struct unavailable *why)
{
	card->cost = (struct usage){ 0 };
	usage_fill(&card->cost, COST_FIGURES, figure_absent(why));
	card->phase_cost = card->cost;
}

/* The sources and reasons that a snapshot has for our process, or would have if it listed it. */
static struct usage describe_totals(struct region_card *card)
{
	const struct gpu *gpu = card->gpu;
	const struct tenant *self = find_self(gpu);
	const struct card_usage *traced = gpu->figures.traced;
	const struct card_usage *clients = gpu->figures.clients;
	struct usage usage = { 0 };

	if (self)
		return *self->merged;
	if (traced)
		return traced->unlisted;
	/* Between two snapshots the process may have opened the card and closed it again. */
	if (clients && !card->was_open && !card_shows_no_load(&gpu->card)) {
		usage.accuracy = ACCURACY_LOWER_BOUND;
		usage.figures[FIGURE_BUSY_NS] = figure_u64(clients->source, 0);
	}
	unavailable_set(&card->why, DRMSCOPE_DRIVER_HAS_NO_COUNTER,
			"no source counts a process's time on %s", card->id);
	usage_fill(&usage, 1U << FIGURE_BUSY_NS, figure_absent(&card->why));
	usage_fill(&usage, COUNT_FIGURES, figure_absent(gpu->figures.untraced ?: &card->why));
	return usage;
}

static void limit_time(struct usage *cost, uint64_t most_ns)
{
	uint64_t excess_ns = sub_u64(cost->engines_ns[ENGINE_COMPUTE], most_ns);

	cost->engines_ns[ENGINE_COMPUTE] -= excess_ns;
	cost->figures[FIGURE_BUSY_NS].u64 -= excess_ns;
}

static void conclude_bypassed(struct region_card *card, uint64_t wall_ns)
{
	static const struct unavailable unseen = {
		DRMSCOPE_NO_SUCH_READING,
		"this process has work that bypasses the scheduler, whose jobs cannot be seen"
	};
	struct usage totals = card->cost;

	region_card_fail(card, &unseen);
	if (card->has_uncounted_work)
		return;
	memcpy(card->cost.engines_ns, totals.engines_ns, sizeof(totals.engines_ns));
	card->cost.figures[FIGURE_BUSY_NS] = totals.figures[FIGURE_BUSY_NS];
	card->cost.accuracy = totals.accuracy;
	/* The card's counter was read for longer than the region lasted. */
	limit_time(&card->cost, wall_ns);
}

static void use_events(struct region_card *card)
{
	static const struct unavailable beyond_jobs = {
		DRMSCOPE_NO_SUCH_READING,
		"the hardware counted more time than this process's jobs lasted"
	};
	const struct card_usage *traced = card->gpu->figures.traced;
	const struct usage *counted = find_counted(card->gpu) ?: &traced->unlisted;
	struct usage by_jobs = { .accuracy = counted->accuracy };

	if (card->has_lost_events)
		by_jobs.accuracy = ACCURACY_LOWER_BOUND;
	else if (counted->has_run_times)
		by_jobs.accuracy = ACCURACY_UPPER_BOUND;
	usage_fill(&by_jobs, COST_FIGURES, figure_u64(traced->source, 0));
	card->phase_cost = by_jobs;
	cost_set_jobs(&by_jobs, &card->jobs);
	if (!counted->has_run_times) {
		card->cost = by_jobs;
		return;
	}

	/* The time stays that of the hardware's counters, which know no phases. */
	for (enum figure_id id = FIGURE_JOBS; id <= FIGURE_WAIT_NS; id++)
		card->cost.figures[id] = by_jobs.figures[id];
	if (usage_busy_ns(&card->cost) > usage_busy_ns(&by_jobs) * 11 / 10)
		card->phase_cost.figures[FIGURE_BUSY_NS] = figure_absent(&beyond_jobs);
}

void region_card_conclude(struct region_card *card, const struct unavailable *no_events,
			  uint64_t wall_ns)
{
	static const struct unavailable interrupted = {
		DRMSCOPE_QUERY_FAILED,
		"a card was removed, or the counting was detached or replaced, during the region"
	};
	static const struct unavailable unfinished = {
		DRMSCOPE_QUERY_FAILED, "jobs were still outstanding long after the region's end"
	};
	static const struct unavailable maybe_bypassed = {
		DRMSCOPE_DRIVER_HAS_NO_COUNTER,
		"no job ran, but this driver's older clients bypass the scheduler"
	};
	const struct gpu *gpu = card->gpu;
	const struct figure *figures = card->cost.figures;

	if (!gpu || card->was_restarted) {
		card->is_used = card->was_open;
		region_card_fail(card, &interrupted);
		return;
	}
	card->cost = describe_totals(card);
	set_sums(&card->cost, &card->gained);
	if (card->has_lost_events)
		card->cost.accuracy = max_u64(card->cost.accuracy, ACCURACY_LOWER_BOUND);
	card->is_used = card->bypassed || card->gained.jobs || figures[FIGURE_BUSY_NS].u64 ||
			(card->was_open && figures[FIGURE_BUSY_NS].why &&
			 gpu->card.traits.kind != CARD_VIRTUAL);

	if (region_card_has_jobs_left(card)) {
		card->is_used = true;
		region_card_fail(card, &unfinished);
	} else if (card->bypassed) {
		conclude_bypassed(card, wall_ns);
	} else if (card->was_open && !card->is_used &&
		   gpu->card.traits.some_clients_bypass_scheduler) {
		card->is_used = true;
		region_card_fail(card, &maybe_bypassed);
	} else if (figures[FIGURE_JOBS].why || no_events) {
		usage_fill(&card->phase_cost, COST_FIGURES,
			   figure_absent(figures[FIGURE_JOBS].why ?: no_events));
	} else {
		use_events(card);
	}
}

struct usage region_card_cost(struct region_card *card, size_t phase)
{
	struct usage cost = phase == WHOLE_REGION ? card->cost : card->phase_cost;

	if (phase < card->phases.count)
		cost_set_jobs(&cost, &card->phases.items[phase]);
	return cost;
}

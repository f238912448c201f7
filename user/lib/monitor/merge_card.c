// SPDX-License-Identifier: MIT
/* A card's load and energy, each from the best source that it has at the moment. */
#include <math.h>

#include "monitor/merge.h"

#define EXCESS_INTERVALS 2

struct merge {
	const struct card_inputs *in;
	struct card_totals *totals;
	struct card_figures *card;
	const struct card_usage *counter; /* the source that reads the card's own, or NULL */
	struct figure driver;		  /* its load over the interval, or else at the moment */
	uint64_t unscheduled_gain_ns;
};

static void set_load(struct merge *merge, struct figure percent, enum accuracy accuracy)
{
	merge->card->busy_percent = percent;
	merge->card->accuracy = accuracy;
}

static void add_unscheduled(struct merge *merge, double percent)
{
	merge->unscheduled_gain_ns = percent / 100 * merge->in->interval_ns;
}

/*
 * Where firmware schedules the card, the scheduler's time is an upper bound, so the clients' own
 * counters should never exceed it. If they do, work is bypassing the scheduler. That happens on
 * older xe, whose long-running compute jobs end as soon as they are handed over.
 */
static bool clients_exceed_jobs(struct merge *merge, double percent)
{
	const struct card_usage *clients = merge->card->clients;
	unsigned int *intervals = &merge->totals->excess_intervals;
	bool from_run_times = clients && clients == merge->card->run_times;

	if ((from_run_times || merge->card->traced->accuracy == ACCURACY_UPPER_BOUND) && clients &&
	    clients->fresh && clients->busy_percent.source &&
	    exceeds_jobs(clients->busy_percent.real, percent))
		*intervals += *intervals < EXCESS_INTERVALS;
	else
		*intervals = 0;
	/* fdinfo alone may show work an interval late. */
	return *intervals >= (from_run_times ? 1 : EXCESS_INTERVALS);
}

/* An old figure of the driver's says nothing of this interval, unless it is all that we have. */
static void set_unattributed(struct merge *merge, struct figure jobs)
{
	struct figure *kept = &merge->totals->unattributed_percent;
	struct figure driver = merge->driver;

	if (!driver.source)
		*kept = figure_absent(NULL);
	else if (merge->in->sensors_fresh || merge->card->bypassed || !kept->source)
		*kept = figure_real(jobs.source, fmax(driver.real - jobs.real, 0));
	merge->card->unattributed_percent = *kept;
}

static void load_from_jobs(struct merge *merge)
{
	static const struct unavailable maybe_bypassed = {
		DRMSCOPE_DRIVER_HAS_NO_COUNTER,
		"no job ran, but this driver's older clients bypass the scheduler"
	};
	static const struct unavailable no_driver_load = {
		DRMSCOPE_QUERY_FAILED,
		"some work bypasses the scheduler, and the driver gave no load"
	};
	const struct card_inputs *in = merge->in;
	struct card_figures *card = merge->card;
	struct figure jobs = card->traced->busy_percent, driver = merge->driver;

	merge->totals->scheduled_ns = card->traced->busy_ns;
	merge->totals->busy_source =
		card->bypassed && driver.source ? driver.source : card->traced->source;
	if (!jobs.source) {
		set_load(merge, jobs, card->bypassed ? ACCURACY_SAMPLED : card->traced->accuracy);
		card->unattributed_percent = jobs;
		return;
	}
	set_unattributed(merge, jobs);
	if (clients_exceed_jobs(merge, jobs.real)) {
		set_load(merge, card->clients->busy_percent, ACCURACY_LOWER_BOUND);
		add_unscheduled(merge, card->busy_percent.real - jobs.real);
		merge->totals->busy_source = card->clients->source;
		card->bypassed = card->clients_exceed = !card->run_times;
	} else if (!card->traced->active && !in->suspended &&
		   in->traits->some_clients_bypass_scheduler) {
		set_load(merge, figure_absent(&maybe_bypassed), ACCURACY_NONE);
	} else if (!card->bypassed || in->suspended) {
		set_load(merge, jobs, card->traced->accuracy);
	} else if (driver.source) {
		set_load(merge, figure_real(driver.source, fmax(driver.real, jobs.real)),
			 ACCURACY_SAMPLED);
		add_unscheduled(merge, card->unattributed_percent.real);
	} else {
		set_load(merge, figure_absent(&no_driver_load), ACCURACY_LOWER_BOUND);
	}
}

static void load_from_driver(struct merge *merge)
{
	struct figure driver = merge->driver;

	set_load(merge, driver, ACCURACY_SAMPLED);
	if (!merge->in->interval_ns || !merge->in->live)
		return;
	add_unscheduled(merge, driver.real);
	merge->totals->busy_source = driver.source;
}

/* Until the counter has covered some time the driver's percent is shown, but is not added up. */
static void load_from_counter(struct merge *merge)
{
	const struct card_usage *counter = merge->counter;

	if (counter->busy_percent.source || !merge->in->driver_percent.source)
		set_load(merge, counter->busy_percent, counter->accuracy);
	else
		set_load(merge, merge->in->driver_percent, ACCURACY_SAMPLED);
	merge->unscheduled_gain_ns = counter->gained_ns;
	if (merge->in->interval_ns)
		merge->totals->busy_source = counter->counter;
}

static void load_from_clients(struct merge *merge)
{
	struct card_figures *card = merge->card;
	const struct card_usage *clients = card->clients;

	if (merge->in->suspended && !(clients && clients->gained_ns)) {
		card->busy_percent = figure_absent(&card_sleeps);
	} else if (!clients || !figure_is_set(clients->busy_percent) || card->bypassed) {
		card->busy_percent = figure_absent(card->untraced);
	} else if (!clients->busy_percent.source) {
		card->busy_percent = clients->busy_percent;
	} else {
		set_load(merge, clients->busy_percent, clients->accuracy);
		merge->unscheduled_gain_ns = clients->gained_ns;
		merge->totals->busy_source = clients->source;
	}
}

/* An idle card's sensors are not read, so that it can sleep. It may have had work since. */
static bool driver_load_is_current(const struct card_inputs *in)
{
	return in->driver_percent.source && (in->sensors_fresh || !in->sensors_skipped ||
					     in->driver_percent.real || in->traits->has_pmu);
}

static void set_unexplained(struct merge *merge)
{
	struct card_figures *card = merge->card;
	const struct card_usage *clients = card->traced ? NULL : card->clients;

	/* Run times explain all of the load. */
	if (!card->run_times)
		card->unexplained_ns =
			sub_u64(merge->unscheduled_gain_ns, clients ? clients->gained_ns : 0);
	card->unexplained_percent = card->traced ? card->unattributed_percent : card->busy_percent;
	if (!figure_is_set(card->unexplained_percent))
		card->unexplained_percent = figure_absent(card->busy_percent.why);
	if (clients && clients->busy_percent.source && card->busy_percent.source)
		card->unexplained_percent.real =
			fmax(card->busy_percent.real - clients->busy_percent.real, 0);
}

static void merge_load(struct merge *merge)
{
	struct card_totals *totals = merge->totals;
	struct card_figures *card = merge->card;

	/* When counting stops, its time stays in the total. When it starts, so does the total. */
	if (merge->in->restarted || totals->traced != (card->traced != NULL)) {
		totals->unscheduled_ns =
			card->traced ? 0 : totals->unscheduled_ns + totals->scheduled_ns;
		/* Pins may have counted run times long before this monitor was opened. */
		if (!card->traced && card->run_times)
			totals->unscheduled_ns = card->run_times->busy_ns;
		totals->scheduled_ns = totals->excess_intervals = 0;
	}
	totals->traced = card->traced;

	/* Queues that have gone were there for part of this interval. */
	card->bypassed = card->has_queues || totals->had_queues;
	totals->had_queues = card->has_queues;

	if (card->traced)
		load_from_jobs(merge);
	else if (merge->counter && !merge->in->suspended)
		load_from_counter(merge);
	else if (driver_load_is_current(merge->in) || (card->bypassed && merge->driver.source))
		load_from_driver(merge);
	else
		load_from_clients(merge);
	if (!card->traced)
		card->unattributed_percent = figure_absent(card->untraced);
	set_unexplained(merge);

	totals->unscheduled_ns += merge->unscheduled_gain_ns;
	if (totals->busy_source)
		card->busy_ns = figure_u64(totals->busy_source,
					   totals->scheduled_ns + totals->unscheduled_ns);
	else
		card->busy_ns = figure_absent(card->busy_percent.why ?: &needs_two_readings);
}

/* From the card's own counter if it has one, and otherwise by integrating its power. */
static void merge_energy(struct merge *merge)
{
	const struct card_inputs *in = merge->in;
	struct card_totals *totals = merge->totals;
	struct card_figures *card = merge->card;
	double gained = 0;

	if (in->joules.source) {
		gained = fmax(in->joules.real - totals->counter_joules, 0);
		totals->counter_joules = in->joules.real;
		totals->joules = in->joules;
	} else if (in->watts.source && in->interval_ns && in->live) {
		double previous = totals->watts.source ? totals->watts.real : in->watts.real;

		gained = (previous + in->watts.real) / 2 * in->interval_ns / NS_PER_SEC;
		totals->joules = figure_real(in->watts.source, totals->joules.real + gained);
	}
	totals->watts = in->watts;

	/* The total stays while the card sleeps or a reading fails. */
	if (totals->joules.source)
		card->joules = totals->joules;
	else
		card->joules = in->watts.source ? figure_absent(&needs_two_readings) : in->joules;

	card->tenants_joules = gained;
}

void merge_idle_time(struct card_totals *totals, uint64_t ns)
{
	double joules = totals->watts.source ? totals->watts.real * ns / NS_PER_SEC : 0;

	totals->joules.real += joules;
	totals->counter_joules += joules;
}

void merge_card(const struct card_inputs *in, struct card_totals *totals, struct card_figures *card)
{
	struct merge merge = {
		.in = in, .totals = totals, .card = card, .driver = in->driver_percent
	};

	*card = (struct card_figures){ .driver_percent = in->driver_percent };
	for (size_t i = MAX_SOURCES; i--;) {
		const struct card_usage *source = in->sources[i];

		if (!source)
			continue;
		card->has_queues |= source->has_queues;
		if (source->mean_percent.source && in->interval_ns)
			merge.driver = source->mean_percent;
		card->untraced = source->untraced ?: card->untraced;
		if (source->traced)
			card->traced = source;
		else if (source->has_run_times)
			card->run_times = source;
		else if (source->counter)
			merge.counter = source;
		else if (source->accuracy == ACCURACY_LOWER_BOUND)
			card->clients = source;
	}
	if (card->run_times && figure_is_set(card->run_times->busy_percent))
		card->clients = card->run_times;
	merge_load(&merge);
	merge_energy(&merge);
}

// SPDX-License-Identifier: MIT
#include "monitor/busy.h"

#include <math.h>

#include "monitor/gpu.h"

/* The two sources are not read at one instant, and fdinfo may count a job only when it ends. */
#define OUTRUN_MARGIN_PERCENT 10
#define OUTRUN_INTERVALS      2

/* What the scheduler gives of a device besides its busy time. */
static const enum drmscope_metric scheduler_metrics[] = {
	DRMSCOPE_LOST_EVENTS, DRMSCOPE_JOBS,	DRMSCOPE_ERRORS,
	DRMSCOPE_QUEUED,      DRMSCOPE_RUNNING, DRMSCOPE_UNATTRIBUTED_PERCENT,
};

void busy_lose_scheduler(struct busy *busy)
{
	busy->unscheduled_ns += busy->scheduled_ns;
	busy->scheduled_ns = 0;
	busy->outrun_intervals = 0;
	busy->traced = false;
}

static void set_percent(struct gpu *gpu, const char *source, const char *accuracy, double percent)
{
	record_real(gpu->record, DRMSCOPE_BUSY_PERCENT, source, percent);
	record_text(gpu->record, DRMSCOPE_BUSY_ACCURACY, NULL, accuracy);
}

static uint64_t share_ns(double percent, const struct moment *moment)
{
	return (uint64_t)(percent / 100 * moment->interval_ns);
}

static double fdinfo_percent(const struct gpu *gpu, const struct usage *usage)
{
	uint64_t interval_ns = gpu->holders.interval_ns;

	return interval_ns ? fmin(100.0 * usage_busiest_ns(usage) / interval_ns, 100) : 0;
}

bool busy_is_outrun(const struct gpu *gpu, const struct usage *usage, double percent)
{
	return gpu->busy.outrun_intervals >= OUTRUN_INTERVALS &&
	       fdinfo_percent(gpu, usage) > percent + OUTRUN_MARGIN_PERCENT;
}

/*
 * Where firmware shares the card out, the scheduler's time is an upper bound, so fdinfo's cannot
 * honestly pass it. It does on older xe, whose long-running compute jobs end as they are handed
 * over.
 */
static void compare_with_fdinfo(struct gpu *gpu, double percent)
{
	struct busy *busy = &gpu->busy;

	if (!gpu->work.upper_bound || !gpu->holders.fresh ||
	    fdinfo_percent(gpu, &gpu->holders.usage) <= percent + OUTRUN_MARGIN_PERCENT)
		busy->outrun_intervals = 0;
	else if (busy->outrun_intervals < OUTRUN_INTERVALS)
		busy->outrun_intervals++;
}

static void from_scheduler(struct gpu *gpu, const struct moment *moment, bool fresh,
			   const struct drmscope_value *driver)
{
	const char *accuracy = gpu->work.upper_bound ? "upper_bound" : "exact";
	struct busy *busy = &gpu->busy;
	double percent;

	/* `counting_since` has moved, and the total starts again with the counter's own. */
	if (!busy->traced)
		busy->unscheduled_ns = 0;
	busy->traced = true;
	busy->scheduled_ns = gpu->work.busy_ns;
	busy->source = busy->bypassed && driver ? driver->source : SCHEDULER;
	if (!moment->interval_ns) {
		record_text(gpu->record, DRMSCOPE_BUSY_ACCURACY, NULL,
			    busy->bypassed ? "sampled" : accuracy);
		gpu_no_rate_yet(gpu, DRMSCOPE_BUSY_PERCENT);
		gpu_no_rate_yet(gpu, DRMSCOPE_UNATTRIBUTED_PERCENT);
		return;
	}
	percent = 100.0 * gpu->work.gained_ns / moment->interval_ns;

	/* An old figure of the driver's says nothing of this interval, unless it is all we have. */
	if (!driver)
		busy->unattributed_percent = UNKNOWN;
	else if (fresh || busy->bypassed || busy->unattributed_percent < 0)
		busy->unattributed_percent = fmax(driver->real - percent, 0);
	if (driver)
		record_real(gpu->record, DRMSCOPE_UNATTRIBUTED_PERCENT, SCHEDULER,
			    busy->unattributed_percent);

	compare_with_fdinfo(gpu, percent);
	if (busy_is_outrun(gpu, &gpu->holders.usage, percent)) {
		double least = fdinfo_percent(gpu, &gpu->holders.usage);

		set_percent(gpu, FDINFO, "lower_bound", least);
		busy->unscheduled_gain_ns = share_ns(least - percent, moment);
		busy->source = FDINFO;
		busy->bypassed = true;
	} else if (!gpu->work.active && !gpu->power.suspended &&
		   gpu->card.traits.some_clients_bypass_scheduler) {
		record_absent(gpu->record, DRMSCOPE_BUSY_PERCENT, DRMSCOPE_DRIVER_HAS_NO_COUNTER,
			      "no job ran, but nouveau's older clients go round the scheduler");
	} else if (!busy->bypassed || gpu->power.suspended) {
		set_percent(gpu, SCHEDULER, accuracy, percent);
	} else if (driver) {
		set_percent(gpu, driver->source, "sampled", fmax(driver->real, percent));
		busy->unscheduled_gain_ns = share_ns(busy->unattributed_percent, moment);
	} else {
		record_absent(gpu->record, DRMSCOPE_BUSY_PERCENT, DRMSCOPE_QUERY_FAILED,
			      "some work bypasses the scheduler, and the driver gave no load");
		record_text(gpu->record, DRMSCOPE_BUSY_ACCURACY, NULL, "lower_bound");
	}
}

static void from_driver(struct gpu *gpu, const struct moment *moment,
			const struct drmscope_value *driver)
{
	set_percent(gpu, driver->source, "sampled", driver->real);
	if (!moment->interval_ns || !card_is_live(&gpu->card)) {
		if (!gpu->busy.source)
			gpu_no_rate_yet(gpu, DRMSCOPE_BUSY_NS);
		return;
	}
	gpu->busy.unscheduled_gain_ns = share_ns(driver->real, moment);
	gpu->busy.source = driver->source;
}

static void explain(struct gpu *gpu, enum drmscope_reason reason, const char *detail)
{
	record_absent(gpu->record, DRMSCOPE_BUSY_PERCENT, reason, "%s", detail);
	if (!gpu->busy.source)
		record_absent(gpu->record, DRMSCOPE_BUSY_NS, reason, "%s", detail);
}

/* The busiest engine's load is the least that the card's can have been. */
static void from_fdinfo(struct gpu *gpu, const struct moment *moment)
{
	const struct holders *holders = &gpu->holders;
	enum knowledge knowledge = holders->usage.knowledge;
	bool no_client = knowledge == KNOWN_NOTHING && card_is_live(&gpu->card) &&
			 (holders->usage.counted || gpu->card.traits.fdinfo_counts_all_work);

	if (gpu->power.suspended && !(holders->fresh && holders->usage.gained_ns)) {
		explain(gpu, DRMSCOPE_SUSPENDED, "the card sleeps, and reading would wake it");
	} else if (no_client && !moment->sees_all_processes) {
		explain(gpu, DRMSCOPE_PERMISSION_DENIED,
			"none of the processes that we may read has the card open; root sees all");
	} else if (gpu->busy.bypassed || knowledge == KNOWN_NO_COUNTER ||
		   (knowledge == KNOWN_NOTHING && !no_client)) {
		explain(gpu, gpu->work.untraced.reason, gpu->work.untraced.detail);
	} else if (!holders->interval_ns || (knowledge != KNOWN_RATE && !no_client)) {
		explain(gpu, DRMSCOPE_NO_PREVIOUS_READING, "this takes two readings");
	} else {
		set_percent(gpu, FDINFO, "lower_bound", fdinfo_percent(gpu, &holders->usage));
		gpu->busy.unscheduled_gain_ns = holders->busy_ns - gpu->busy.fdinfo_ns;
		gpu->busy.source = FDINFO;
	}
}

void busy_report(struct gpu *gpu, const struct moment *moment, bool fresh)
{
	const struct drmscope_value *driver =
		record_valid(gpu->record, DRMSCOPE_DRIVER_BUSY_PERCENT);
	const struct unavailable *why = &gpu->work.untraced;
	struct busy *busy = &gpu->busy;

	busy->driver_percent = driver ? driver->real : UNKNOWN;
	busy->bypassed = gpu->holders.has_queues || busy->had_queues;
	busy->had_queues = gpu->holders.has_queues;
	busy->unscheduled_gain_ns = 0;
	if (gpu->work.counter) {
		from_scheduler(gpu, moment, fresh, driver);
	} else {
		for (size_t i = 0; i < ARRAY_SIZE(scheduler_metrics); i++)
			record_absent(gpu->record, scheduler_metrics[i], why->reason, "%s",
				      why->detail);
		/* A card that was idle is left to fall asleep, and may have had work since. */
		if (!driver ||
		    (!fresh && !gpu->may_disturb && !driver->real && !streq(driver->source, "pmu")))
			from_fdinfo(gpu, moment);
		else
			from_driver(gpu, moment, driver);
	}
	busy->fdinfo_ns = gpu->holders.busy_ns;
	busy->unscheduled_ns += busy->unscheduled_gain_ns;
	if (busy->source)
		record_u64(gpu->record, DRMSCOPE_BUSY_NS, busy->source,
			   busy->scheduled_ns + busy->unscheduled_ns);
	record_u64(gpu->record, DRMSCOPE_BYPASSES_SCHEDULER, NULL, busy->bypassed);
}

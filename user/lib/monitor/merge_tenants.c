// SPDX-License-Identifier: MIT
/* Each process's and cgroup's figures, from all the sources that have a row for it. */
#include <errno.h>

#include "monitor/merge.h"

#define ABSENT(detail)                           \
	{                                        \
		DRMSCOPE_NO_SUCH_READING, detail \
	}

static const struct unavailable no_time = ABSENT("no source counts its time");
static const struct unavailable no_jobs = ABSENT("no source counts its jobs");
static const struct unavailable no_memory = ABSENT("no source gives this memory");
static const struct unavailable no_work = ABSENT("no work of its has been seen");
static const struct unavailable bypasses =
	ABSENT("it has work that bypasses the scheduler, such as ROCm or user-mode queues");

/* What @source says of the tenant: in its own row, or else of all tenants that have none. */
static struct figure figure_from(const struct card_usage *source, const struct usage *row,
				 const struct tenant *tenant, enum figure_id id)
{
	static const struct unavailable late = { DRMSCOPE_QUERY_FAILED,
						 "the driver has not answered yet" };
	struct figure figure = source->unlisted.figures[id];

	if (row && (row->listed || figure_is_set(row->figures[id])))
		return row->figures[id];
	if (!figure.source || !(MEMORY_FIGURES & 1U << id) || tenant->presence == ENDED)
		return figure;
	if (tenant->unreadable && (source->reads_proc || tenant->kind != TENANT_NAMED))
		return figure_absent(tenant->unreadable);
	return source->fresh ? figure : figure_absent(&late);
}

/* Time comes whole from the most accurate source, so that the engines add up to the total. */
static void choose_time(const struct card_inputs *in, const struct tenant *tenant,
			struct usage *merged)
{
	const struct usage *best = NULL;
	size_t chosen = 0;

	for (size_t i = 0; i < MAX_SOURCES; i++) {
		const struct usage *usage;

		if (!in->sources[i])
			continue;
		usage = tenant->usage[i] ?: &in->sources[i]->unlisted;
		/* Of two rows of run times, the later has what a read of fdinfo has added. */
		if (usage->accuracy &&
		    (!best || usage->accuracy < best->accuracy || usage->has_run_times)) {
			best = usage;
			chosen = i;
		}
	}
	if (!best)
		return;
	merged->accuracy = best->accuracy;
	merged->gained_ns = best->gained_ns;
	merged->working = best->working;
	merged->has_run_times = best->has_run_times;
	merged->needs_fdinfo = best->needs_fdinfo;
	merged->open_queues = best->open_queues;
	merged->no_engines = best->no_engines;
	merged->last_work_ns = best->last_work_ns;
	memcpy(merged->engines_ns, best->engines_ns, sizeof(merged->engines_ns));
	for (enum figure_id id = FIGURE_BUSY_NS; id <= FIGURE_ENERGY; id++)
		merged->figures[id] =
			figure_from(in->sources[chosen], tenant->usage[chosen], tenant, id);
	merged->figures[FIGURE_BUSY_NS].u64 = usage_busy_ns(best);
	merged->figures[FIGURE_BUSY_PERCENT].real = usage_busy_percent(best);
}

/* Sources of memory overlap, as ROCm allocates through a render node, so the largest counts. */
static void choose_figure(struct figure *chosen, struct figure other, enum figure_id id)
{
	if (!figure_is_set(*chosen) ||
	    (other.source && MEMORY_FIGURES & 1U << id && other.u64 >= chosen->u64))
		*chosen = other;
}

static bool row_bypasses(const struct card_figures *card, const struct usage *row,
			 const struct usage *merged)
{
	struct figure jobs = merged->figures[FIGURE_BUSY_PERCENT];

	return row->bypasses || (row->may_bypass && card->has_queues) ||
	       (card->clients_exceed && jobs.source &&
		exceeds_jobs(usage_busy_percent(row), jobs.real));
}

/* Removes the figures that would make a tenant with queues of its own read as idle. */
static void mark_bypassing(const struct card_inputs *in, const struct card_figures *card,
			   const struct share *share, struct usage *merged)
{
	struct figure *figures = merged->figures;
	unsigned int mask = 1U << FIGURE_BUSY_PERCENT | 1U << FIGURE_ENERGY | 1U << FIGURE_IDLE_NS;

	/* What it did send through the scheduler is part of the rings' totals, and stays. */
	if (share->has_total)
		mask = figures[FIGURE_JOBS].source && !figures[FIGURE_JOBS].u64 ? JOB_FIGURES : 0;
	else if (!figures[FIGURE_BUSY_NS].u64 && !figures[FIGURE_JOBS].u64)
		mask |= TIME_FIGURES | JOB_FIGURES;
	/* A capture has no totals, but ROCm's processes share the load of its one moment. */
	if (!in->live && card->has_queues && share->source && card->unexplained_percent.source)
		mask &= ~(1U << FIGURE_BUSY_PERCENT);
	for (enum figure_id id = 0; id < FIGURE_COUNT; id++)
		if (mask & 1U << id)
			figures[id] = figure_absent(&bypasses);
	if (mask & 1U << FIGURE_BUSY_PERCENT)
		merged->accuracy = ACCURACY_LOWER_BOUND;
}

/* Why we cannot make the driver read the counters of a process's open queues, or NULL. */
static const struct unavailable *why_not_current(const struct tenant *process)
{
	for (size_t i = 0; i < MAX_SOURCES; i++) {
		const struct usage *row = process->usage[i];
		const struct unavailable *why = row ? row->figures[FIGURE_BUSY_NS].why : NULL;

		if (why && why->reason == DRMSCOPE_DRIVER_HAS_NO_COUNTER)
			return why;
	}
	return process->presence == ENDED ? NULL : process->unreadable;
}

/* A run time that is not up to date is a lower bound. One that stands still gives no rate. */
static void check_run_time(const struct card_inputs *in, const struct tenant *process,
			   struct usage *merged)
{
	const struct unavailable *why = why_not_current(process);

	/* A job that has added no time may be on older xe, which shows that only afterwards. */
	if (why || (merged->working && in->interval_ns && !merged->gained_ns))
		merged->accuracy = ACCURACY_LOWER_BOUND;
	if (why && merged->needs_fdinfo)
		merged->figures[FIGURE_BUSY_PERCENT] = figure_absent(why);
}

static void merge_tenant(const struct card_inputs *in, const struct card_figures *card,
			 const struct tenant *tenant, struct usage *merged)
{
	struct figure *figures = merged->figures;
	enum figure_id first;

	choose_time(in, tenant, merged);
	if (merged->open_queues)
		check_run_time(in, tenant, merged);
	first = merged->accuracy ? FIGURE_JOBS : FIGURE_BUSY_NS;
	for (size_t i = 0; i < MAX_SOURCES; i++) {
		const struct usage *row = tenant->usage[i];

		for (enum figure_id id = first; in->sources[i] && id < FIGURE_COUNT; id++) {
			/* A cgroup's memory is the sum of its members', if it has any. */
			if (tenant->path && MEMORY_FIGURES & 1U << id)
				usage_fill(merged, 1U << id, in->sources[i]->unlisted.figures[id]);
			else
				choose_figure(&figures[id],
					      figure_from(in->sources[i], row, tenant, id), id);
		}
		if (row && row->figures[FIGURE_EVICTIONS].source)
			memcpy(merged->evictions, row->evictions, sizeof(merged->evictions));
		merged->partitions |= row ? row->partitions : 0;
		merged->listed |= row && row->listed && tenant->presence != ENDED;
		if (row && row->first_work_ns)
			merged->first_work_ns = row->first_work_ns;
		merged->bypasses |= row && row_bypasses(card, row, merged);
	}
	merge_add_share(card, &tenant->share, merged);
	if (merged->working || merged->last_work_ns)
		figures[FIGURE_IDLE_NS] =
			figure_u64(figures[FIGURE_BUSY_NS].source ?: "clock",
				   merged->working ? 0 : sub_u64(in->now_ns, merged->last_work_ns));
	if (merged->first_work_ns)
		figures[FIGURE_FIRST_JOB_AGE_NS] =
			figure_u64("clock", sub_u64(in->now_ns, merged->first_work_ns));
	if (merged->bypasses || tenant->share.has_total)
		mark_bypassing(in, card, &tenant->share, merged);
	if (figures[FIGURE_BUSY_NS].why)
		usage_fill(merged, TIME_FIGURES, figure_absent(figures[FIGURE_BUSY_NS].why));
	if (!figures[FIGURE_BUSY_NS].source)
		usage_fill(merged, TIME_FIGURES, figure_absent(&no_time));
	usage_fill(merged, JOB_FIGURES, figure_absent(&no_jobs));
	usage_fill(merged, MEMORY_FIGURES, figure_absent(&no_memory));
	usage_fill(merged, 1U << FIGURE_IDLE_NS, figure_absent(&no_work));
}

/* A cgroup's run time is no better than that of its members. */
static void follow_members(const struct tenant *process)
{
	struct usage *sum = process->cgroup ? process->cgroup->merged : NULL;
	const struct usage *member = process->merged;

	/* A member that only fdinfo lists has had no work since counting began. */
	if (!sum || !sum->has_run_times || !process->counted)
		return;
	sum->accuracy = max_u64(sum->accuracy, member->accuracy);
	if (member->needs_fdinfo && member->figures[FIGURE_BUSY_PERCENT].why)
		sum->figures[FIGURE_BUSY_PERCENT] = member->figures[FIGURE_BUSY_PERCENT];
}

static void add_to_cgroup(const struct tenant *process)
{
	struct usage *sum = process->cgroup ? process->cgroup->merged : NULL;

	if (sum && process->merged->first_work_ns)
		sum->first_work_ns =
			min_u64(sum->first_work_ns ?: UINT64_MAX, process->merged->first_work_ns);
	if (!sum || process->presence == ENDED)
		return;
	sum->bypasses |= process->merged->bypasses;
	for (enum figure_id id = FIGURE_VIDEO_MEMORY; id <= FIGURE_SYSTEM_MEMORY; id++)
		figure_add(&sum->figures[id], process->merged->figures[id]);
}

/* The card's energy is shared by the time gained in the interval, among those that have a share. */
static void share_energy(const struct card_figures *card, const struct tenants *tenants,
			 enum tenant_table table)
{
	uint64_t total_ns = 0;

	vec_for_each(item, &tenants->tables[table])
		if ((*item)->merged && (*item)->kind != TENANT_OTHER)
			total_ns += (*item)->merged->gained_ns;
	vec_for_each(item, &tenants->tables[table]) {
		struct tenant *tenant = *item;
		struct figure energy = card->joules;

		if (!tenant->merged)
			continue;
		if (tenant->merged->gained_ns && tenant->kind != TENANT_OTHER)
			tenant->joules +=
				card->tenants_joules * tenant->merged->gained_ns / total_ns;
		energy.real = tenant->joules;
		usage_fill(tenant->merged, 1U << FIGURE_ENERGY, energy);
	}
}

int merge_tenants(const struct card_inputs *in, struct card_figures *card, struct tenants *tenants,
		  struct arena *arena)
{
	merge_shares(in, card, tenants);
	for (enum tenant_table table = 0; table < TABLE_COUNT; table++) {
		vec_for_each(item, &tenants->tables[table]) {
			struct tenant *tenant = *item;

			tenant->merged =
				tenant->listed ? arena_alloc(arena, sizeof(struct usage)) : NULL;
			if (tenant->listed && !tenant->merged)
				return -ENOMEM;
		}
	}
	for (enum tenant_table table = 0; table < TABLE_COUNT; table++) {
		vec_for_each(item, &tenants->tables[table]) {
			if (!(*item)->merged)
				continue;
			merge_tenant(in, card, *item, (*item)->merged);
			add_to_cgroup(*item);
		}
		share_energy(card, tenants, table);
	}
	vec_for_each(process, &tenants->tables[TABLE_PROCESSES])
		if ((*process)->merged)
			follow_members(*process);
	return 0;
}

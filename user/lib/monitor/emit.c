// SPDX-License-Identifier: MIT
#include "monitor/emit.h"

static const enum drmscope_metric tenant_metrics[FIGURE_COUNT] = {
	[FIGURE_BUSY_NS] = DRMSCOPE_BUSY_NS,
	[FIGURE_BUSY_PERCENT] = DRMSCOPE_BUSY_PERCENT,
	[FIGURE_ENERGY] = DRMSCOPE_ESTIMATED_ENERGY_JOULES,
	[FIGURE_JOBS] = DRMSCOPE_JOBS,
	[FIGURE_ERRORS] = DRMSCOPE_ERRORS,
	[FIGURE_WAIT_NS] = DRMSCOPE_WAIT_NS,
	[FIGURE_WAIT_OTHERS_NS] = DRMSCOPE_WAIT_OTHERS_NS,
	[FIGURE_VIDEO_MEMORY] = DRMSCOPE_MEMORY_USED_BYTES,
	[FIGURE_SYSTEM_MEMORY] = DRMSCOPE_GTT_USED_BYTES,
	[FIGURE_IDLE_NS] = DRMSCOPE_IDLE_NS,
	[FIGURE_FIRST_JOB_AGE_NS] = DRMSCOPE_FIRST_JOB_AGE_NS,
	[FIGURE_COPY_NS] = DRMSCOPE_COPY_NS,
	[FIGURE_COMPUTE_UNITS] = DRMSCOPE_COMPUTE_UNITS_OCCUPIED,
	[FIGURE_EVICTIONS] = DRMSCOPE_EVICTIONS,
	[FIGURE_EVICTED_NS] = DRMSCOPE_EVICTED_NS,
};

void emit_figure(struct drmscope_record *record, enum drmscope_metric metric, struct figure figure)
{
	if (figure.why)
		record_put(record, &(struct drmscope_value){ .metric = metric,
							     .reason = figure.why->reason,
							     .detail = figure.why->detail });
	else if (figure.source && drmscope_metric_info(metric)->type == DRMSCOPE_TYPE_REAL)
		record_real(record, metric, figure.source, figure.real);
	else if (figure.source)
		record_u64(record, metric, figure.source, figure.u64);
}

/* @first is the metric of the median, which those of the 99th percentile and the maximum follow. */
static void emit_times(struct drmscope_record *record, enum drmscope_metric first,
		       const char *source, const struct ring_times *times,
		       const struct unavailable *why)
{
	static const struct unavailable no_job = { DRMSCOPE_NO_SUCH_READING,
						   "no job ended in the interval" };
	const uint64_t values[] = { times->interval.p50_ns, times->interval.p99_ns,
				    times->interval.max_ns };

	for (size_t i = 0; i < ARRAY_SIZE(values); i++)
		emit_figure(record, first + i,
			    times->any && !why ? figure_u64(source, values[i]) :
						 figure_absent(why ?: &no_job));
}

static void emit_ring(struct drmscope_record *device, const char *source, struct ring_row *ring,
		      uint64_t interval_ns)
{
	struct drmscope_record *record = record_add_child(device, DRMSCOPE_SCOPE_RING);
	const struct unavailable *no_times = interval_ns ? ring->no_details : &needs_two_readings;

	ring->record = record;
	record_text(record, DRMSCOPE_NAME, NULL, ring->name);
	record_text(record, DRMSCOPE_ENGINE, NULL, engine_name(ring->engine));
	emit_figure(record, DRMSCOPE_BUSY_PERCENT,
		    figure_percent(source, ring->gained_ns, interval_ns));
	record_u64(record, DRMSCOPE_BUSY_NS, source, ring->busy_ns);
	record_text(record, DRMSCOPE_BUSY_ACCURACY, NULL, accuracy_name(ring->accuracy));
	record_u64(record, DRMSCOPE_JOBS, source, ring->jobs);
	record_u64(record, DRMSCOPE_ERRORS, source, ring->errors);
	if (ring->no_details)
		emit_figure(record, DRMSCOPE_ERRORS_BY_CAUSE, figure_absent(ring->no_details));
	for (enum cause cause = 0; !ring->no_details && cause < CAUSE_COUNT; cause++)
		record_member_u64(record, DRMSCOPE_ERRORS_BY_CAUSE, cause_name(cause), source,
				  ring->causes[cause]);
	record_u64(record, DRMSCOPE_QUEUED, source, ring->queued);
	record_u64(record, DRMSCOPE_RUNNING, source, ring->running);
	emit_figure(record, DRMSCOPE_RUNNING_FOR_NS,
		    ring->no_details && ring->running ? figure_absent(ring->no_details) :
							figure_u64(source, ring->running_for_ns));
	if (ring->owner_pid)
		record_u64(record, DRMSCOPE_OWNER_PID, NULL, ring->owner_pid);
	if (ring->owner_name)
		record_text(record, DRMSCOPE_OWNER_NAME, NULL, ring->owner_name);
	record_u64(record, DRMSCOPE_WAIT_NS, source, ring->wait.sum_ns);
	emit_times(record, DRMSCOPE_JOB_P50_NS, source, &ring->job, no_times);
	emit_times(record, DRMSCOPE_WAIT_P50_NS, source, &ring->wait, no_times);
}

void emit_card(struct drmscope_record *device, const struct card_figures *card,
	       uint64_t interval_ns)
{
	static const struct card_usage untraced;
	const struct card_usage *jobs = card->traced ?: &untraced;
	const struct {
		enum drmscope_metric metric;
		uint64_t value;
	} counts[] = {
		{ DRMSCOPE_LOST_EVENTS, jobs->lost_events }, { DRMSCOPE_JOBS, jobs->jobs },
		{ DRMSCOPE_ERRORS, jobs->errors },	     { DRMSCOPE_QUEUED, jobs->queued },
		{ DRMSCOPE_RUNNING, jobs->running },
	};

	record_u64(device, DRMSCOPE_BYPASSES_SCHEDULER, NULL, card->bypassed);
	if (card->run_times && !card->traced)
		record_u64(device, DRMSCOPE_LOST_EVENTS, card->run_times->source,
			   card->run_times->lost_events);
	emit_figure(device, DRMSCOPE_BUSY_PERCENT, card->busy_percent);
	emit_figure(device, DRMSCOPE_BUSY_NS, card->busy_ns);
	if (card->accuracy)
		record_text(device, DRMSCOPE_BUSY_ACCURACY, NULL, accuracy_name(card->accuracy));
	for (size_t i = 0; i < ARRAY_SIZE(counts); i++)
		emit_figure(device, counts[i].metric,
			    card->traced ? figure_u64(jobs->source, counts[i].value) :
					   figure_absent(card->untraced));
	emit_figure(device, DRMSCOPE_UNATTRIBUTED_PERCENT, card->unattributed_percent);
	emit_figure(device, DRMSCOPE_ENERGY_JOULES, card->joules);
	for (struct ring_row *ring = jobs->rings; ring; ring = ring->next)
		emit_ring(device, jobs->source, ring, interval_ns);
}

static void emit_unknown(struct drmscope_record *record, enum drmscope_metric metric,
			 const char *detail)
{
	record_put(record, &(struct drmscope_value){ .metric = metric, .detail = detail });
}

static void identify_process(struct drmscope_record *record, const struct tenant *process,
			     const struct users *users)
{
	bool named = process->kind == TENANT_NAMED;
	const char *why = "/proc does not show it";

	if (!named)
		why = "this is no single process";
	else if (process->outside)
		why = "it is outside this pid namespace";

	if (named && !process->outside)
		record_u64(record, DRMSCOPE_PID, NULL, process->id);
	else
		emit_unknown(record, DRMSCOPE_PID, why);
	if (process->has_name || !named)
		record_text(record, DRMSCOPE_NAME, NULL, named ? process->name : process->instance);
	else
		emit_unknown(record, DRMSCOPE_NAME, why);
	if (process->cgroup)
		record_text(record, DRMSCOPE_CGROUP, NULL, cgroup_name_path(process->cgroup->path));
	else if (!process->has_name || (process->presence != PRESENT && !process->start_ns))
		emit_unknown(record, DRMSCOPE_CGROUP, why);
	else
		emit_unknown(record, DRMSCOPE_CGROUP,
			     process->start_ns ? "its cgroup was evicted from the full table" :
						 "/proc gives no cgroup for it");
	if (process->presence == NOT_FOLLOWED)
		emit_unknown(record, DRMSCOPE_EXITED, "it is not of the watched tree");
	else if (process->presence == HIDDEN)
		emit_unknown(record, DRMSCOPE_EXITED, why);
	else
		record_u64(record, DRMSCOPE_EXITED, NULL, process->presence == ENDED);
	record_u64(record, DRMSCOPE_OUTSIDE_NAMESPACE, NULL, process->outside);

	if (process->uid != UNKNOWN_UID) {
		record_u64(record, DRMSCOPE_UID, NULL, process->uid);
		users_record(users, process->uid, record);
	} else {
		why = process->has_name ? "no source gives its user" : why;
		emit_unknown(record, DRMSCOPE_UID, why);
		emit_unknown(record, DRMSCOPE_USER, why);
	}
}

static void identify_cgroup(struct drmscope_record *record, const struct tenant *cgroup)
{
	if (cgroup->path) {
		cgroup_name_record(cgroup->path, record);
	} else {
		record_text(record, DRMSCOPE_PATH, NULL, cgroup->instance);
		record_u64(record, DRMSCOPE_OUTSIDE_NAMESPACE, NULL, false);
	}
	if (cgroup->presence == HIDDEN)
		emit_unknown(record, DRMSCOPE_REMOVED,
			     "it is outside the cgroup tree that is mounted here");
	else
		record_u64(record, DRMSCOPE_REMOVED, NULL, cgroup->presence != PRESENT);
}

void emit_time(struct drmscope_record *record, const struct usage *usage)
{
	struct figure busy = usage->figures[FIGURE_BUSY_NS];

	if (busy.source || usage->figures[FIGURE_BUSY_PERCENT].source)
		record_text(record, DRMSCOPE_BUSY_ACCURACY, NULL, accuracy_name(usage->accuracy));
	else
		emit_figure(record, DRMSCOPE_BUSY_ACCURACY, busy);
	if (usage->no_engines)
		busy = figure_absent(usage->no_engines);
	if (!busy.source)
		emit_figure(record, DRMSCOPE_ENGINES_NS, busy);
	else if (!busy.u64)
		record_empty_family(record, DRMSCOPE_ENGINES_NS, busy.source);
	for (int engine = 0; busy.source && engine < ENGINE_COUNT; engine++)
		if (usage->engines_ns[engine])
			record_member_u64(record, DRMSCOPE_ENGINES_NS, engine_name(engine),
					  busy.source, usage->engines_ns[engine]);
}

/* Lists @process under each of the device's partitions that it uses. @record is its full one. */
static void emit_partitions(struct drmscope_record *device, struct drmscope_record *record,
			    uint64_t partitions)
{
	static const enum drmscope_metric copied[] = { DRMSCOPE_PID, DRMSCOPE_NAME,
						       DRMSCOPE_INSTANCE };

	if (is_power_of_two(partitions))
		record_u64(record, DRMSCOPE_PARTITION, NULL, __builtin_ctzll(partitions));
	for (struct drmscope_record *partition = record_children(device, DRMSCOPE_SCOPE_PARTITION);
	     partition; partition = partition->next) {
		uint64_t number = record_u64_or_zero(partition, DRMSCOPE_PARTITION);
		struct drmscope_record *member;

		if (number >= 64 || !(partitions >> number & 1))
			continue;
		member = record_add_child(partition, DRMSCOPE_SCOPE_PROCESS);
		for (size_t i = 0; i < ARRAY_SIZE(copied); i++)
			if (drmscope_record_get(record, copied[i]))
				record_put(member, drmscope_record_get(record, copied[i]));
	}
}

static void emit_evictions(struct drmscope_record *record, const struct usage *usage)
{
	static const char *const causes[EVICTION_CAUSES - 1] = { "svm", "user_pointer",
								 "memory_pressure", "suspend",
								 "checkpoint" };
	const char *source = usage->figures[FIGURE_EVICTIONS].source;
	const uint32_t *counts = usage->evictions;

	/* KFD's last two triggers, making a checkpoint and restoring one, are shown as one. */
	for (size_t cause = 0; source && cause < ARRAY_SIZE(causes); cause++)
		record_member_u64(
			record, DRMSCOPE_EVICTIONS_BY_CAUSE, causes[cause], source,
			counts[cause] + (cause + 1 == ARRAY_SIZE(causes) ? counts[cause + 1] : 0));
}

void emit_tenant(struct drmscope_record *device, enum tenant_table table,
		 const struct tenant *tenant, const struct usage *usage, const struct users *users)
{
	enum drmscope_scope scope =
		table == TABLE_PROCESSES ? DRMSCOPE_SCOPE_PROCESS : DRMSCOPE_SCOPE_CGROUP;
	struct drmscope_record *record = record_add_child(device, scope);

	record_text(record, DRMSCOPE_KIND, NULL, tenant_kind_name(table, tenant->kind));
	if (table == TABLE_PROCESSES)
		identify_process(record, tenant, users);
	else
		identify_cgroup(record, tenant);
	/* Queries for chargeback find by this mark the cgroups whose time is only an estimate. */
	record_u64(record, DRMSCOPE_BYPASSES_SCHEDULER, NULL,
		   usage->bypasses ||
			   (table == TABLE_CGROUPS && usage->accuracy == ACCURACY_ESTIMATED));
	emit_time(record, usage);
	for (enum figure_id id = 0; id < FIGURE_COUNT; id++)
		if (drmscope_metric_info(tenant_metrics[id])->scopes & 1U << scope)
			emit_figure(record, tenant_metrics[id], usage->figures[id]);
	if (table == TABLE_PROCESSES)
		emit_evictions(record, usage);
	record_text(record, DRMSCOPE_INSTANCE, NULL, tenant->instance);
	if (table == TABLE_PROCESSES && usage->partitions)
		emit_partitions(device, record, usage->partitions);
	if (table == TABLE_PROCESSES)
		record_u64(record, DRMSCOPE_HAS_CARD_OPEN, NULL, usage->listed);
}

static const char *path_of(const struct tenant *cgroup)
{
	return cgroup->path ? cgroup_name_path(cgroup->path) : NULL;
}

void emit_tenants(struct drmscope_record *device, const struct tenants *tenants,
		  const struct selection *selection, const struct users *users)
{
	vec_for_each(item, &tenants->tables[TABLE_CGROUPS])
		(*item)->selected =
			!selection->pids.count && selection_has_cgroup(selection, path_of(*item));
	vec_for_each(item, &tenants->tables[TABLE_PROCESSES]) {
		const struct tenant *process = *item;

		if (!process->listed ||
		    !selection_has_pid(selection, process->outside ? 0 : process->id) ||
		    !selection_has_cgroup(selection,
					  process->cgroup ? path_of(process->cgroup) : NULL))
			continue;
		emit_tenant(device, TABLE_PROCESSES, process, process->merged, users);
		if (process->cgroup)
			process->cgroup->selected = true;
	}
	vec_for_each(item, &tenants->tables[TABLE_CGROUPS])
		if ((*item)->listed && (*item)->selected)
			emit_tenant(device, TABLE_CGROUPS, *item, (*item)->merged, users);
}

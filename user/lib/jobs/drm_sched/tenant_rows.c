// SPDX-License-Identifier: MIT
/*
 * Rows for the processes and cgroups in the kernel's tables. Those tables fill up with tenants that
 * have ended and stay full, so a slot gets a row only when it has changed.
 */
#include <errno.h>

#include "jobs/drm_sched/source.h"
#include "jobs/drm_sched/stream.h"

_Static_assert(MAX_DEVICES <= 64, "a word has a bit for each device");

union entry {
	struct tenant_counts tenant;
	struct process_counts process;
	struct cgroup_counts cgroup;
};

struct scan {
	struct drm_sched *sched;
	const struct job_env *env;
	enum tenant_table table;
};

/* Raises each engine's time to include the slot's executing jobs, unless it does so already. */
static void add_executing(const struct scan *scan, const struct job_card *card, size_t slot,
			  uint64_t *engines_ns)
{
	const struct drm_sched_card *state = card->state;
	const struct counts *counts = &scan->sched->counts;
	uint64_t totals_ns[ENGINE_COUNT] = { 0 };

	for (size_t i = 0; i < counts->executing_count; i++) {
		const struct executing_job *job = &counts->executing[i];
		enum engine engine;

		if (job->tenant_slots[scan->table] != slot || job->has_run_times ||
		    job->ring_slot >= counts->ring_count ||
		    preexisting_holds_ring(&state->preexisting, counts->rings[job->ring_slot].name))
			continue;
		engine = counts->rings[job->ring_slot].engine % ENGINE_COUNT;
		if (!totals_ns[engine])
			totals_ns[engine] = job->earlier_ns[scan->table];
		totals_ns[engine] += sub_u64(counts->now_ns, job->started_ns);
		engines_ns[engine] = max_u64(engines_ns[engine], totals_ns[engine]);
	}
}

static void set_figures(const struct job_card *card, const struct tenant_counts *tenant,
			struct usage *usage)
{
	static const struct unavailable folded = {
		DRMSCOPE_NO_SUCH_READING, "the time of evicted tenants belongs to no interval"
	};
	static const struct unavailable not_queued = { DRMSCOPE_NO_SUCH_READING,
						       "these jobs were not seen queued" };
	static const struct unavailable firmware = {
		DRMSCOPE_NO_SUCH_READING, "this card's firmware decides whose job runs"
	};
	struct figure *figures = usage->figures;

	/* The percent is left unset: whether there has been an interval changes without a new row.
	 */
	figures[FIGURE_BUSY_NS] = figure_u64(SCHEDULER, 0);
	figures[FIGURE_JOBS] = figure_u64(SCHEDULER, tenant->jobs);
	figures[FIGURE_ERRORS] = figure_u64(SCHEDULER, tenant->errors);
	figures[FIGURE_WAIT_NS] = figure_u64(SCHEDULER, tenant->wait_ns);
	figures[FIGURE_WAIT_OTHERS_NS] = card->usage.accuracy == ACCURACY_UPPER_BOUND ?
						 figure_absent(&firmware) :
						 figure_u64(SCHEDULER, tenant->wait_others_ns);
	if (tenant->kind == TENANT_OTHER)
		figures[FIGURE_BUSY_PERCENT] = figures[FIGURE_ENERGY] = figure_absent(&folded);
	if (tenant->kind == TENANT_UNKNOWN)
		figures[FIGURE_WAIT_NS] = figures[FIGURE_WAIT_OTHERS_NS] =
			figure_absent(&not_queued);
}

/* In a time namespace our clock differs from the kernel's. */
static uint64_t our_time_ns(const struct scan *scan, uint64_t kernel_ns)
{
	return kernel_ns + (scan->sched->counts.read_ns - scan->sched->counts.now_ns);
}

/* Corrects the figures of a tenant on a card whose hardware counts each queue's run time. */
static void set_run_times(const struct scan *scan, const struct device_totals *device,
			  const struct tenant_counts *tenant, struct usage *usage)
{
	static const struct unavailable no_jobs = {
		DRMSCOPE_NO_SUCH_READING, "i915 counts each context's run time, but not its jobs"
	};
	static const struct unavailable no_counter = {
		DRMSCOPE_DRIVER_HAS_NO_COUNTER,
		"i915 counts no run time before Gen8, or with GuC submission on Linux 6.1"
	};
	const struct process_counts *process =
		scan->table == TABLE_PROCESSES && tenant->kind == TENANT_NAMED ?
			(const void *)tenant :
			NULL;

	if (!device->flags)
		return;
	if (device->flags & DEVICE_NO_JOBS) {
		for (enum figure_id id = FIGURE_JOBS; id <= FIGURE_WAIT_OTHERS_NS; id++)
			usage->figures[id] = figure_absent(&no_jobs);
		usage->working = false;
		usage->outstanding = 0;
	} else if (tenant->kind == TENANT_KERNEL || tenant->kind == TENANT_UNKNOWN ||
		   (process && !process->has_run_times)) {
		return; /* its time is that of its jobs */
	}
	if (!(device->flags & DEVICE_RUN_TIMES)) {
		usage->accuracy = ACCURACY_NONE;
		usage->figures[FIGURE_BUSY_NS] = figure_absent(&no_counter);
		return;
	}
	usage->accuracy = ACCURACY_EXACT;
	usage->figures[FIGURE_BUSY_NS].source = INTEL_SOURCE;
	usage->has_run_times = true;
	usage->needs_fdinfo = needs_fdinfo(device);
	usage->open_queues = process ? process->open_queues : 0;
}

static struct usage_row *add_totals(const struct scan *scan, struct job_card *card, size_t slot,
				    const struct tenant_counts *tenant)
{
	struct usage_row *row = usage_add_row(&card->usage, scan->env->arena, scan->table);
	const struct drm_sched_card *state = card->state;
	struct usage *usage;

	if (!row)
		return NULL;
	row->type = ROW_TOTALS;
	row->owner.kind = tenant->kind;
	usage = &row->usage;
	usage->accuracy = ACCURACY_EXACT;
	usage->working = tenant->outstanding;
	usage->outstanding = tenant->outstanding;
	usage->no_engines = scan->sched->counts.sums_only ? &needs_new_pins : NULL;
	if (tenant->last_done_ns)
		usage->last_work_ns = our_time_ns(scan, tenant->last_done_ns);
	memcpy(usage->engines_ns, tenant->engines_ns, sizeof(usage->engines_ns));
	add_executing(scan, card, slot, usage->engines_ns);
	for (int engine = 0; engine < ENGINE_COUNT; engine++)
		if (usage->engines_ns[engine] && state->inexact_engines & 1U << engine)
			usage->accuracy = ACCURACY_UPPER_BOUND;
	set_figures(card, tenant, usage);
	if (state->slot >= 0)
		set_run_times(scan, &scan->sched->counts.devices[state->slot], tenant, usage);
	return row;
}

struct owner process_owner(const struct drm_sched *sched, const struct job_env *env,
			   const struct process_counts *process)
{
	uint32_t pid = local_pid(&env->view->pids, process);
	char name[COMM_BYTES];

	copy_text(name, sizeof(name), process->name);
	return (struct owner){
		.kind = TENANT_NAMED,
		.id = pid ?: process->pid,
		.outside = !pid,
		.start_ns = process->start_boottime_ns,
		.name = arena_strdup(env->arena, name),
		.uid = process->uid,
		.in_tree = sched->stream && stream_has_process(sched->stream, process),
	};
}

static void set_owner(const struct scan *scan, const union entry *entry, struct owner *owner)
{
	const struct process_counts *process = &entry->process;
	char path[PATH_BYTES];

	if (scan->table == TABLE_CGROUPS) {
		copy_text(path, sizeof(path), entry->cgroup.path);
		owner->id = entry->cgroup.id;
		owner->name = arena_strdup(scan->env->arena, path);
	} else {
		*owner = process_owner(scan->sched, scan->env, process);
		/* For set_cgroup_ids() to replace. */
		owner->cgroup_id =
			(uint64_t)process->cgroup_slot << 16 | process->cgroup_generation;
	}
}

uint64_t cgroup_id_in_slot(const struct drm_sched *sched, size_t slot, uint16_t generation)
{
	const struct seen_slot *seen = sched->slots[TABLE_CGROUPS].items;

	return slot < sched->slots[TABLE_CGROUPS].count && seen[slot].generation == generation ?
		       seen[slot].id :
		       0;
}

/* The cgroups are read after the processes, so that every process's cgroup has been seen. */
static void set_cgroup_ids(const struct drm_sched *sched, struct usage_row *row)
{
	for (; row; row = row->next)
		row->owner.cgroup_id =
			cgroup_id_in_slot(sched, row->owner.cgroup_id >> 16, row->owner.cgroup_id);
}

static int add_folded(const struct scan *scan, const struct seen_slot *seen)
{
	struct job_card *card = scan->sched->cards[seen->device_slot];
	struct usage_row *row =
		card ? usage_add_row(&card->usage, scan->env->arena, scan->table) : NULL;

	if (!row)
		return card ? -ENOMEM : 0;
	row->type = ROW_FOLDED;
	row->owner = (struct owner){ .kind = TENANT_NAMED,
				     .id = seen->id,
				     .outside = seen->outside,
				     .start_ns = seen->start_ns };
	return 0;
}

static uint32_t open_queues(const struct scan *scan, const struct tenant_counts *tenant)
{
	const struct process_counts *process = (const struct process_counts *)tenant;

	return scan->table == TABLE_PROCESSES ?
		       __atomic_load_n(&process->open_queues, __ATOMIC_ACQUIRE) :
		       0;
}

static uint32_t mark_of(const struct tenant_counts *tenant)
{
	return tenant->jobs + tenant->busy_ns;
}

/* False if the slot is free, has nothing to show, or changed owner during the copy. */
static bool copy_entry(const struct scan *scan, const struct tenant_counts *live,
		       union entry *entry)
{
	uint64_t key = __atomic_load_n(&live->key, __ATOMIC_ACQUIRE);
	/* Read before the totals, so that a job or a queue that has ended is in them. */
	uint32_t outstanding = __atomic_load_n(&live->outstanding, __ATOMIC_ACQUIRE);
	uint32_t queues = open_queues(scan, live);
	const struct tenant_counts *tenant = &entry->tenant;

	memcpy(entry, live,
	       scan->table == TABLE_PROCESSES ? sizeof(entry->process) : sizeof(entry->cgroup));
	entry->tenant.outstanding = outstanding;
	if (scan->table == TABLE_PROCESSES)
		entry->process.open_queues = queues;
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	return key && key == __atomic_load_n(&live->key, __ATOMIC_RELAXED) &&
	       (tenant->kind == TENANT_NAMED || tenant->jobs || tenant->outstanding ||
		tenant->busy_ns);
}

static int visit_slot(size_t slot, const struct tenant_counts *live, void *context)
{
	const struct scan *scan = context;
	struct seen_slot *seen = &scan->sched->slots[scan->table].items[slot];
	struct usage_row *row = NULL;
	struct job_card *card;
	union entry entry;
	bool same_owner;

	if (seen->used && !seen->working && !live->outstanding && !open_queues(scan, live) &&
	    seen->generation == live->generation && seen->mark == mark_of(live))
		return 0;
	if (!copy_entry(scan, live, &entry))
		return 0;
	same_owner = seen->used && seen->generation == entry.tenant.generation;
	if (seen->used && !same_owner && add_folded(scan, seen))
		return -ENOMEM;
	seen->used = same_owner;
	card = scan->sched->cards[entry.tenant.device_slot % MAX_DEVICES];
	if (!card)
		return 0;

	if (entry.tenant.kind == TENANT_UNKNOWN) {
		struct drm_sched_card *state = card->state;

		state->unknown[scan->table] = entry.tenant;
		state->unknown_changed[scan->table] = true;
	} else if (!(row = add_totals(scan, card, slot, &entry.tenant))) {
		return -ENOMEM;
	} else if (entry.tenant.kind == TENANT_NAMED) {
		row->type = same_owner ? ROW_RESUMED : ROW_TOTALS;
		set_owner(scan, &entry, &row->owner);
		if (scan->table == TABLE_PROCESSES && entry.process.first_queued_ns)
			row->usage.first_work_ns = our_time_ns(scan, entry.process.first_queued_ns);
	}
	*seen = (struct seen_slot){
		.id = row ? row->owner.id : 0,
		.start_ns = row ? row->owner.start_ns : 0,
		.outside = row && row->owner.outside,
		.mark = mark_of(&entry.tenant),
		.generation = entry.tenant.generation,
		.device_slot = entry.tenant.device_slot % MAX_DEVICES,
		.used = true,
		.working = entry.tenant.outstanding || open_queues(scan, &entry.tenant),
	};
	return 0;
}

/* A ring's time is the sum of its tenants', so `unknown` gets what older jobs added to the ring. */
static int add_unknown(const struct scan *scan, struct job_card *card)
{
	struct drm_sched_card *state = card->state;
	struct tenant_counts *tenant = &state->unknown[scan->table];
	size_t slot = state->slot < 0 ? NO_SLOT : FIXED_SLOT(state->slot, TENANT_UNKNOWN);
	struct usage_row *row;

	if (!state->unknown_changed[scan->table] && !state->preexisting.rings.count)
		return 0;
	state->unknown_changed[scan->table] = false;
	tenant->kind = TENANT_UNKNOWN;
	row = add_totals(scan, card, slot, tenant);
	if (!row)
		return -ENOMEM;
	vec_for_each(ring, &state->preexisting.rings) {
		row->usage.engines_ns[ring->engine] += ring->total.added_ns;
		row->usage.working |= ring->running;
	}
	return 0;
}

int add_tenant_rows(struct job_source *source)
{
	struct drm_sched *sched = source->state;
	uint64_t rest_mark = counts_rest_mark(&sched->counts), device_mask = 0;
	bool changed;
	int err = 0;

	for (size_t slot = 0; slot < sched->counts.device_count; slot++)
		device_mask |= (uint64_t)(sched->cards[slot] != NULL) << slot;
	changed = !rest_mark || rest_mark != sched->rest_mark || device_mask != sched->device_mask;

	for (enum tenant_table table = 0; table < TABLE_COUNT && !err; table++) {
		struct scan scan = { .sched = sched, .env = source->env, .table = table };

		if (!vec_extend(&sched->slots[table], sched->counts.tenant_count[table]))
			return -ENOMEM;
		if (changed)
			err = counter_each_tenant(sched->counter, &sched->counts, table, visit_slot,
						  &scan);
		vec_for_each(card, &source->cards)
			if (!err && (*card)->usage.traced)
				err = add_unknown(&scan, *card);
	}
	vec_for_each(card, &source->cards)
		set_cgroup_ids(sched, (*card)->usage.rows[TABLE_PROCESSES]);
	sched->rest_mark = err ? 0 : rest_mark;
	sched->device_mask = device_mask;
	return err;
}

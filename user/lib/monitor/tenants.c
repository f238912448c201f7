// SPDX-License-Identifier: MIT
#include "monitor/tenants.h"

#include <errno.h>

#include "base/clock.h"
#include "monitor/rings.h"

/*
 * A total does not fall by less than this, which a reading can be off by. A larger fall corrects a
 * job that seemed to be executing while it waited behind one that had not been seen.
 */
#define JITTER_NS NS_PER_MS

struct pass {
	struct tenant_history *history;
	const struct tenant_context *context;
	enum tenant_table table;
	uint64_t gained_ns[MAX_DEVICES]; /* by all of a device's tenants */
};

/* The card of a slot that has something to show, else NULL. */
static struct gpu *gpu_of(const struct tenant_context *context, const struct tenant_slot *slot)
{
	return slot->past ? context->gpus[slot->past->tenant.device_slot % MAX_DEVICES] : NULL;
}

/* Raises each engine's time to include the slot's executing jobs, unless it does so already. */
static void add_executing(const struct pass *pass, size_t slot, uint64_t *engines_ns)
{
	const struct counts *counts = pass->context->counts;
	uint64_t totals_ns[ENGINE_COUNT] = { 0 };

	for (size_t i = 0; i < counts->executing_count; i++) {
		const struct executing_job *job = &counts->executing[i];
		const struct ring_counts *ring;
		const struct gpu *gpu;
		enum engine engine;

		if (job->tenant_slots[pass->table] != slot || job->ring_slot >= counts->ring_count)
			continue;
		ring = &counts->rings[job->ring_slot];
		gpu = pass->context->gpus[ring->device_slot % MAX_DEVICES];
		if (gpu && unseen_holds_ring(&gpu->unseen, ring->name))
			continue;
		engine = ring->engine % ENGINE_COUNT;
		if (!totals_ns[engine])
			totals_ns[engine] = job->earlier_ns[pass->table];
		totals_ns[engine] += sub_u64(counts->now_ns, job->started_ns);
		engines_ns[engine] = max_u64(engines_ns[engine], totals_ns[engine]);
	}
}

static void measure(struct pass *pass, size_t slot)
{
	struct tenant_past *past = pass->history->tables[pass->table].items[slot].past;
	const struct tenant_counts *tenant = &past->tenant;
	uint64_t engines_ns[ENGINE_COUNT];

	past->gained_ns = past->busiest_ns = 0;
	if (!past->changed)
		return;
	past->changed = false;
	past->listings_since_gone = 0;

	memcpy(engines_ns, tenant->engines_ns, sizeof(engines_ns));
	add_executing(pass, slot, engines_ns);
	for (int engine = 0; engine < ENGINE_COUNT; engine++) {
		uint64_t gained_ns = sub_u64(engines_ns[engine], past->engines_ns[engine]);

		if (gained_ns || past->engines_ns[engine] - engines_ns[engine] > JITTER_NS)
			past->engines_ns[engine] = engines_ns[engine];
		past->gained_ns += gained_ns;
		past->busiest_ns = max_u64(past->busiest_ns, gained_ns);
	}
	if (tenant->kind != TENANT_OTHER)
		pass->gained_ns[tenant->device_slot % MAX_DEVICES] += past->gained_ns;
}

/* What work that bypasses the scheduler has used is not for the jobs' owners to share. */
static double scheduled_joules(const struct gpu *gpu)
{
	uint64_t other_ns = gpu->busy.unscheduled_gain_ns;

	if (!other_ns)
		return gpu->gained_joules;
	return gpu->gained_joules * gpu->work.gained_ns / (gpu->work.gained_ns + other_ns);
}

static void record_energy(const struct pass *pass, const struct tenant_counts *tenant,
			  struct tenant_past *past, const struct gpu *gpu,
			  struct drmscope_record *record)
{
	const struct drmscope_value *energy =
		drmscope_record_get(gpu->record, DRMSCOPE_ENERGY_JOULES);

	if (!energy)
		return;
	if (energy->reason != DRMSCOPE_VALID) {
		record_absent(record, DRMSCOPE_ESTIMATED_ENERGY_JOULES, energy->reason,
			      "the card's energy is not known");
		return;
	}
	if (past->gained_ns && gpu->gained_joules > 0)
		past->joules += scheduled_joules(gpu) * past->gained_ns /
				pass->gained_ns[tenant->device_slot % MAX_DEVICES];
	record_real(record, DRMSCOPE_ESTIMATED_ENERGY_JOULES, energy->source, past->joules);
}

static void record_counts(const struct pass *pass, const struct tenant_counts *tenant,
			  struct tenant_past *past, const struct gpu *gpu,
			  struct drmscope_record *record)
{
	uint64_t interval_ns = pass->context->moment->interval_ns, busy_ns = 0;

	if (tenant->kind == TENANT_OTHER) {
		record_absent(record, DRMSCOPE_BUSY_PERCENT, DRMSCOPE_NO_SUCH_READING,
			      "folded time belongs to no interval");
		record_absent(record, DRMSCOPE_ESTIMATED_ENERGY_JOULES, DRMSCOPE_NO_SUCH_READING,
			      "folded time belongs to no interval");
	} else {
		if (interval_ns)
			record_real(record, DRMSCOPE_BUSY_PERCENT, SCHEDULER,
				    100.0 * past->busiest_ns / interval_ns);
		else
			record_absent(record, DRMSCOPE_BUSY_PERCENT, DRMSCOPE_NO_PREVIOUS_READING,
				      "this takes two readings");
		record_energy(pass, tenant, past, gpu, record);
	}

	for (int engine = 0; engine < ENGINE_COUNT; engine++) {
		busy_ns += past->engines_ns[engine];
		if (past->engines_ns[engine])
			record_member_u64(record, DRMSCOPE_ENGINES_NS, engine_name(engine),
					  SCHEDULER, past->engines_ns[engine]);
	}
	if (!busy_ns)
		record_empty_family(record, DRMSCOPE_ENGINES_NS, SCHEDULER);
	record_u64(record, DRMSCOPE_BUSY_NS, SCHEDULER, busy_ns);
	record_u64(record, DRMSCOPE_JOBS, SCHEDULER, tenant->jobs);
	record_u64(record, DRMSCOPE_ERRORS, SCHEDULER, tenant->errors);
	if (tenant->kind == TENANT_UNKNOWN) {
		record_absent(record, DRMSCOPE_WAIT_NS, DRMSCOPE_NO_SUCH_READING,
			      "these jobs were not seen queued");
		record_absent(record, DRMSCOPE_WAIT_OTHERS_NS, DRMSCOPE_NO_SUCH_READING,
			      "these jobs were not seen queued");
		return;
	}
	record_u64(record, DRMSCOPE_WAIT_NS, SCHEDULER, tenant->wait_ns);
	if (gpu->work.upper_bound)
		record_absent(record, DRMSCOPE_WAIT_OTHERS_NS, DRMSCOPE_NO_SUCH_READING,
			      "this card's firmware shares it out, unseen");
	else
		record_u64(record, DRMSCOPE_WAIT_OTHERS_NS, SCHEDULER, tenant->wait_others_ns);
}

static int name_new_cgroups(struct tenant_history *history, const struct tenant_context *context)
{
	struct kubelet_query *queries = NULL;
	int err = 0;

	vec_for_each(index, &history->kept[TABLE_CGROUPS]) {
		const struct tenant_slot *slot = &history->tables[TABLE_CGROUPS].items[*index];
		struct tenant_past *past = slot->past;
		char path[PATH_BYTES];

		if (!gpu_of(context, slot) || past->name || past->tenant.kind != TENANT_NAMED)
			continue;
		copy_text(path, sizeof(path), cgroup_of(past)->path);
		past->name = cgroup_name_new(context->cgroups, cgroup_of(past)->id, path);
		if (past->name)
			cgroup_name_add_query(past->name, &queries);
		else
			err = -ENOMEM;
	}
	kubelet_answer(context->cgroups->root, queries);
	return err;
}

static void record_cgroup_of(const struct pass *pass, const struct process_counts *process,
			     struct drmscope_record *record)
{
	const struct tenant_history *history = pass->history;
	const struct cgroup_name *name = NULL;
	struct tenant_past *cgroup = NULL;
	size_t slot = process->cgroup_slot;

	if (slot >= FIXED_SLOTS && slot < history->tables[TABLE_CGROUPS].count)
		cgroup = history->tables[TABLE_CGROUPS].items[slot].past;
	if (cgroup && cgroup->tenant.generation == process->cgroup_generation) {
		cgroup->wanted = true;
		name = cgroup->name;
	}
	if (name)
		record_text(record, DRMSCOPE_CGROUP, NULL, cgroup_name_path(name));
	else
		record_absent(record, DRMSCOPE_CGROUP, DRMSCOPE_NO_SUCH_READING,
			      "its cgroup has been folded into other");
}

/* A process that holds the card has been looked at for this snapshot already. */
static bool has_exited(const struct pid_view *pids, struct gpu *gpu, uint32_t pid,
		       const struct process_counts *process)
{
	const struct holder *holder = holders_find(&gpu->holders, pid, false);

	if (holder && pids->proc_is_ours)
		return !pid_view_is_same(pids, &holder->identity, process->start_boottime_ns);
	return pid_view_has_exited(pids, pid, process->start_boottime_ns);
}

static void identify_process(const struct pass *pass, struct tenant_past *past, struct gpu *gpu,
			     struct drmscope_record *record)
{
	const struct process_counts *process = process_of(past);
	uint32_t pid = pid_view_translate(pass->context->pids, process);
	char name[COMM_BYTES];

	copy_text(name, sizeof(name), process->name);
	record_text(record, DRMSCOPE_KIND, NULL, "process");
	record_text(record, DRMSCOPE_NAME, NULL, name);
	record_cgroup_of(pass, process, record);
	record_u64(record, DRMSCOPE_OUTSIDE_NAMESPACE, NULL, !pid);
	if (!pid) {
		record_absent(record, DRMSCOPE_PID, DRMSCOPE_NO_SUCH_READING,
			      "it is outside this pid namespace");
		record_absent(record, DRMSCOPE_EXITED, DRMSCOPE_NO_SUCH_READING,
			      "it is outside this pid namespace");
		past->gone = true;
		return;
	}
	past->gone = past->ended =
		past->ended || has_exited(pass->context->pids, gpu, pid, process);
	record_u64(record, DRMSCOPE_PID, NULL, pid);
	record_u64(record, DRMSCOPE_EXITED, NULL, past->gone);
}

static void identify_cgroup(const struct pass *pass, struct tenant_past *past,
			    struct drmscope_record *record)
{
	int removed = past->ended ? 1 : cgroup_name_removed(pass->context->cgroups, past->name);

	record_text(record, DRMSCOPE_KIND, NULL, "cgroup");
	cgroup_name_record(past->name, record);
	past->gone = removed;
	/* One whose path could not be completed may only be out of this user's reach. */
	past->ended = removed > 0 && cgroup_name_is_whole(past->name);
	if (removed < 0)
		record_absent(record, DRMSCOPE_REMOVED, DRMSCOPE_NO_SUCH_READING,
			      "it is outside the cgroup tree that is mounted here");
	else
		record_u64(record, DRMSCOPE_REMOVED, NULL, removed);
}

void tenants_identify_fixed(enum tenant_table table, enum tenant_kind kind,
			    struct drmscope_record *record)
{
	const char *name = tenant_kind_name(kind);

	record_text(record, DRMSCOPE_KIND, NULL, name);
	record_u64(record, DRMSCOPE_OUTSIDE_NAMESPACE, NULL, false);
	if (table == TABLE_CGROUPS) {
		record_text(record, DRMSCOPE_PATH, NULL, name);
		record_u64(record, DRMSCOPE_REMOVED, NULL, false);
		return;
	}
	record_absent(record, DRMSCOPE_PID, DRMSCOPE_NO_SUCH_READING, "this is no single process");
	record_text(record, DRMSCOPE_NAME, NULL, name);
	record_absent(record, DRMSCOPE_CGROUP, DRMSCOPE_NO_SUCH_READING,
		      "this is no single process");
	record_u64(record, DRMSCOPE_EXITED, NULL, false);
}

static void list(const struct pass *pass, struct tenant_past *past, struct gpu *gpu)
{
	const struct tenant_counts *tenant = &past->tenant;
	bool is_process = pass->table == TABLE_PROCESSES;
	struct drmscope_record *record;

	record = record_add_child(gpu->record,
				  is_process ? DRMSCOPE_SCOPE_PROCESS : DRMSCOPE_SCOPE_CGROUP);
	if (tenant->kind != TENANT_NAMED)
		tenants_identify_fixed(pass->table, tenant->kind, record);
	else if (is_process)
		identify_process(pass, past, gpu, record);
	else
		identify_cgroup(pass, past, record);
	record_counts(pass, tenant, past, gpu, record);
	if (past->gone && past->listings_since_gone < LINGER_SNAPSHOTS)
		past->listings_since_gone++;
}

static void list_or_retire(const struct pass *pass, struct tenant_slot *slot, struct gpu *gpu)
{
	struct tenant_past *past = slot->past;
	bool wanted = past->wanted;

	past->wanted = false;
	if (past->listings_since_gone < LINGER_SNAPSHOTS ||
	    pass->context->counts->now_ns <= past->tenant.last_done_ns + LINGER_NS)
		list(pass, past, gpu);
	else if (past->ended && !wanted)
		tenant_history_retire(pass->history, slot);
}

static void report_table(struct pass *pass)
{
	struct tenant_slot *slots = pass->history->tables[pass->table].items;
	const slot_list *kept = &pass->history->kept[pass->table];

	/* Energy is shared out by busy time, so all of that must be known first. */
	vec_for_each(slot, kept)
		if (gpu_of(pass->context, &slots[*slot]))
			measure(pass, *slot);
	vec_for_each(slot, kept) {
		struct gpu *gpu = gpu_of(pass->context, &slots[*slot]);

		if (gpu)
			list_or_retire(pass, &slots[*slot], gpu);
	}
}

int tenants_list_submitters(const struct tenant_history *history,
			    const struct tenant_context *context, pid_list *pids)
{
	vec_for_each(index, &history->kept[TABLE_PROCESSES]) {
		const struct tenant_slot *slot = &history->tables[TABLE_PROCESSES].items[*index];
		uint32_t pid;

		if (*index < FIXED_SLOTS || !gpu_of(context, slot) || !slot->past->changed)
			continue;
		pid = pid_view_translate(context->pids, process_of(slot->past));
		if (pid && !vec_append(pids, pid))
			return -ENOMEM;
	}
	return 0;
}

int tenants_report(struct tenant_history *history, const struct tenant_context *context)
{
	int err = name_new_cgroups(history, context);

	for (enum tenant_table table = 0; table < TABLE_COUNT && !err; table++)
		report_table(
			&(struct pass){ .history = history, .context = context, .table = table });
	return err;
}

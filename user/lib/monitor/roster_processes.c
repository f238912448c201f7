// SPDX-License-Identifier: MIT
#include "monitor/holder_figures.h"
#include "monitor/roster.h"

struct roster {
	struct gpu *gpu;
	struct holders *holders;
	const struct proc_view *view;
	const struct moment *moment;
};

static void identify_stranger(const struct roster *roster, uint32_t pid,
			      struct drmscope_record *record)
{
	static const enum drmscope_metric unknown[] = { DRMSCOPE_NAME, DRMSCOPE_CGROUP,
							DRMSCOPE_EXITED };
	bool outside = !roster->view->root[0] && !pid_view_is_host(&roster->view->pids);
	const char *why = outside ? "it is outside this pid namespace" : "/proc does not show it";

	record_u64(record, DRMSCOPE_OUTSIDE_NAMESPACE, NULL, outside);
	if (outside)
		record_absent(record, DRMSCOPE_PID, DRMSCOPE_NO_SUCH_READING, "%s", why);
	else
		record_u64(record, DRMSCOPE_PID, NULL, pid);
	for (size_t i = 0; i < ARRAY_SIZE(unknown); i++)
		record_absent(record, unknown[i], DRMSCOPE_NO_SUCH_READING, "%s", why);
}

static void identify(const struct roster *roster, uint32_t pid, const struct holder *holder,
		     struct drmscope_record *record)
{
	record_text(record, DRMSCOPE_KIND, NULL, "process");
	if (!holder || holder->outside) {
		identify_stranger(roster, pid, record);
		return;
	}
	record_u64(record, DRMSCOPE_PID, NULL, pid);
	record_text(record, DRMSCOPE_NAME, NULL, holder->identity.name);
	record_u64(record, DRMSCOPE_EXITED, NULL, holder->identity.ended);
	record_u64(record, DRMSCOPE_OUTSIDE_NAMESPACE, NULL, false);
	if (holder->cgroup)
		record_text(record, DRMSCOPE_CGROUP, NULL, cgroup_name_path(holder->cgroup->name));
	else
		record_absent(record, DRMSCOPE_CGROUP, DRMSCOPE_NO_SUCH_READING,
			      "it has no cgroup of version 2");
}

static bool bypasses_scheduler(const struct roster *roster, const struct holder *holder,
			       const struct drmscope_record *record)
{
	const struct drmscope_value *percent = record_valid(record, DRMSCOPE_BUSY_PERCENT);

	if (percent && busy_is_outrun(roster->gpu, &holder->usage, percent->real))
		return true;
	/* In a pid namespace KFD's pids mean nothing, and an open /dev/kfd is the only sign. */
	return holder->rocm.uses_card || holder->has_user_queues ||
	       (holder->has_kfd && holder->nodes.count && roster->holders->has_queues &&
		!pid_view_is_host(&roster->view->pids));
}

/* For a process of which no open node is known. */
static void explain_memory(const struct roster *roster, struct drmscope_record *record)
{
	const struct drmscope_value *pid = record_valid(record, DRMSCOPE_PID);
	const struct proc_view *view = roster->view;

	if (record_u64_or_zero(record, DRMSCOPE_EXITED)) {
		figures_zero_memory(record);
		return;
	}
	if (!pid || (!view->root[0] && !view->pids.proc_is_ours))
		figures_no_memory(record, DRMSCOPE_NO_SUCH_READING, "/proc has no entry for it");
	else if (!view->root[0] && procfs_is_denied(view->root, pid->u64))
		figures_no_memory(record, DRMSCOPE_PERMISSION_DENIED,
				  "reading another user's fdinfo needs root or CAP_SYS_PTRACE");
	else if (view->root[0] || pid->u64 == (uint64_t)getpid())
		figures_no_memory(record, DRMSCOPE_NO_SUCH_READING, "its fdinfo is not read");
	else
		figures_zero_memory(record);
}

static void add_holdings(const struct roster *roster, struct holder *holder,
			 struct drmscope_record *record)
{
	holder->recorded = true;
	figures_of_memory(roster->gpu, holder, record);
	if (holder->rocm.uses_card)
		figures_of_rocm(&holder->rocm, record);
	if (bypasses_scheduler(roster, holder, record))
		figures_of_bypass(record);
}

/* The vendor's library gives a pid and its own figures, which fdinfo would only contradict. */
static void complete_vendors_process(const struct roster *roster, struct drmscope_record *record)
{
	uint32_t pid = record_u64_or_zero(record, DRMSCOPE_PID);
	struct holder *holder = holders_get(roster->holders, roster->view, pid, false);

	record_retract(record, DRMSCOPE_PID);
	identify(roster, pid, holder, record);
	if (holder)
		holder->wanted = holder->recorded = true;
}

static void complete_process(const struct roster *roster, struct drmscope_record *record)
{
	uint32_t pid = record_u64_or_zero(record, DRMSCOPE_PID);
	struct holder *holder = NULL;

	if (!record_valid(record, DRMSCOPE_KIND)) {
		complete_vendors_process(roster, record);
		return;
	}
	if (pid && !record_u64_or_zero(record, DRMSCOPE_EXITED)) {
		holder = holders_find(roster->holders, pid, false);
		if (!holder && pid_view_is_host(&roster->view->pids))
			holder = holders_find(roster->holders, pid, true);
	}
	if (holder)
		add_holdings(roster, holder, record);
	if (!holder || !holder->nodes.count)
		explain_memory(roster, record);
}

static bool deserves_record(const struct roster *roster, const struct holder *holder)
{
	if (holder->recorded || roster_is_vendors(roster->gpu))
		return false;
	if (holder->rocm.uses_card || (holder->nodes.count && (holder->err || holder->owns_client)))
		return true;
	return !roster->gpu->work.counter && holder->usage.counted;
}

static void add_process(const struct roster *roster, struct holder *holder)
{
	struct gpu *gpu = roster->gpu;
	struct drmscope_record *record = record_add_child(gpu->record, DRMSCOPE_SCOPE_PROCESS);

	identify(roster, holder->pid, holder, record);
	if (gpu->work.counter)
		figures_of_no_jobs(gpu, roster->moment, record);
	else
		figures_of_usage(gpu, &holder->usage, &holder->joules, record);
	add_holdings(roster, holder, record);
	if (!holder->nodes.count)
		explain_memory(roster, record);
}

void roster_add_processes(struct gpu *gpu, const struct proc_view *view,
			  const struct moment *moment)
{
	struct roster roster = {
		.gpu = gpu, .holders = &gpu->holders, .view = view, .moment = moment
	};
	struct drmscope_record *record;

	for (record = record_children(gpu->record, DRMSCOPE_SCOPE_PROCESS); record;
	     record = record->next)
		complete_process(&roster, record);
	vec_for_each(holder, &gpu->holders.processes)
		if (deserves_record(&roster, holder))
			add_process(&roster, holder);
	for (record = record_children(gpu->record, DRMSCOPE_SCOPE_PROCESS); record;
	     record = record->next)
		figures_complete(gpu, record);
}

// SPDX-License-Identifier: GPL-2.0
#include "support/machine.h"

#include "base/clock.h"
#include "model/record.h"
#include "support/command.h"

#define SOURCE	  "made up"
#define LINGER_NS (60 * NS_PER_SEC)

struct machine machine;

void machine_boot(uint64_t realtime_ns, unsigned int cards)
{
	kept(machine.processes.items);
	machine = (struct machine){ .cards = cards,
				    .monotonic_ns = NS_PER_SEC,
				    .clock_offset_ns = realtime_ns - NS_PER_SEC,
				    .counting_since = realtime_ns,
				    .watts = 100,
				    .last_pid = machine.last_pid };
}

struct made_process *machine_start(struct made_process process)
{
	struct made_process *new = kept(malloc(sizeof(*new)));

	if (!new || !vec_append(&machine.processes, new))
		give_up("out of memory");
	*new = process;
	new->pid = ++machine.last_pid;
	new->cgroup = process.cgroup ?: "/";
	return new;
}

void machine_run(uint64_t ns)
{
	vec_for_each(item, &machine.processes) {
		struct made_process *process = *item;

		if (process->exited || !process->percent)
			continue;
		process->late_ns += ns * process->percent / 100;
		if (!process->is_late) {
			process->busy_ns += process->late_ns;
			process->late_ns = 0;
		}
		process->joules += machine.watts * ns / NS_PER_SEC * process->percent / 100;
		process->estimate_ns += process->has_rocm_too ? ns : 0;
		process->jobs++;
		process->first_ns = process->first_ns ?: machine.monotonic_ns;
		process->last_ns = machine.monotonic_ns + ns;
	}
	machine.monotonic_ns += ns;
}

static void put_totals(struct drmscope_record *record, const struct made_process *totals)
{
	const char *source = machine.driver == MADE_AMDGPU ? SOURCE : "intel";

	record_u64(record, DRMSCOPE_BYPASSES_SCHEDULER, NULL, totals->is_rocm);
	if (totals->is_rocm)
		return;
	record_u64(record, DRMSCOPE_BUSY_NS, source, totals->busy_ns + totals->estimate_ns);
	record_text(record, DRMSCOPE_BUSY_ACCURACY, NULL,
		    totals->is_estimated || totals->has_rocm_too ? "estimated" :
		    totals->is_late				 ? "lower_bound" :
								   "exact");
	if (totals->is_late)
		record_real(record, DRMSCOPE_BUSY_PERCENT, source, 0);
	record_member_u64(record, DRMSCOPE_ENGINES_NS, totals->has_rocm_too ? "copy" : "compute",
			  source, totals->busy_ns);
	if (totals->estimate_ns)
		record_member_u64(record, DRMSCOPE_ENGINES_NS, "compute", source,
				  totals->estimate_ns);
	if (machine.driver != MADE_I915) {
		record_u64(record, DRMSCOPE_JOBS, SOURCE, totals->jobs);
		record_u64(record, DRMSCOPE_WAIT_NS, SOURCE, totals->jobs * NS_PER_MS);
	}
	record_real(record, DRMSCOPE_ESTIMATED_ENERGY_JOULES, SOURCE, totals->joules);
	if (!totals->first_ns)
		return;
	record_u64(record, DRMSCOPE_IDLE_NS, SOURCE, machine.monotonic_ns - totals->last_ns);
	record_u64(record, DRMSCOPE_FIRST_JOB_AGE_NS, SOURCE,
		   machine.monotonic_ns - totals->first_ns);
}

static void add_totals(struct made_process *sum, const struct made_process *process)
{
	sum->busy_ns += process->busy_ns;
	sum->jobs += process->jobs;
	sum->joules += process->joules;
	sum->first_ns = min_u64(sum->first_ns ?: UINT64_MAX, process->first_ns);
	sum->last_ns = max_u64(sum->last_ns, process->last_ns);
	sum->exited &= process->exited;
}

static bool is_listed(const struct made_process *tenant)
{
	return !tenant->exited || !machine.read_ns || tenant->last_ns + LINGER_NS > machine.read_ns;
}

static void put_process(struct drmscope_record *device, const struct made_process *process)
{
	struct drmscope_record *record = record_add_child(device, DRMSCOPE_SCOPE_PROCESS);
	char instance[32];

	snprintf(instance, sizeof(instance), "p%u-123456789-0badcafe", process->pid);
	record_text(record, DRMSCOPE_KIND, NULL, "process");
	record_text(record, DRMSCOPE_INSTANCE, NULL, instance);
	record_u64(record, DRMSCOPE_PID, NULL, process->pid);
	record_text(record, DRMSCOPE_NAME, NULL, process->name ?: "job");
	record_text(record, DRMSCOPE_CGROUP, NULL, process->cgroup);
	record_u64(record, DRMSCOPE_UID, NULL, process->uid);
	if (process->user)
		record_text(record, DRMSCOPE_USER, NULL, process->user);
	record_u64(record, DRMSCOPE_EXITED, NULL, process->exited);
	record_u64(record, DRMSCOPE_HAS_CARD_OPEN, NULL, !process->exited);
	record_u64(record, DRMSCOPE_MEMORY_USED_BYTES, SOURCE,
		   process->exited ? 0 : process->memory_bytes);
	put_totals(record, process);
}

static bool share_cgroup(const struct made_process *a, const struct made_process *b)
{
	return a->card == b->card && streq(a->cgroup, b->cgroup);
}

/* Unless an earlier process is in it too. */
static void put_cgroup(struct drmscope_record *device, struct made_process *const *member)
{
	struct made_process sum = { .exited = true, .is_rocm = (*member)->is_rocm };
	struct drmscope_record *record;
	char instance[32];

	vec_for_each(other, &machine.processes) {
		if (share_cgroup(*other, *member) && other < member)
			return;
		if (share_cgroup(*other, *member))
			add_totals(&sum, *other);
	}
	if (!is_listed(&sum))
		return;
	record = record_add_child(device, DRMSCOPE_SCOPE_CGROUP);
	record_text(record, DRMSCOPE_KIND, NULL, "cgroup");
	snprintf(instance, sizeof(instance), "c%u-0badcafe", 100000 + (*member)->pid);
	record_text(record, DRMSCOPE_INSTANCE, NULL, instance);
	record_text(record, DRMSCOPE_PATH, NULL, (*member)->cgroup);
	record_u64(record, DRMSCOPE_REMOVED, NULL, sum.exited);
	if ((*member)->slurm_job)
		record_text(record, DRMSCOPE_SLURM_JOB, NULL, (*member)->slurm_job);
	if ((*member)->pod) {
		record_text(record, DRMSCOPE_POD, NULL, (*member)->pod);
		record_text(record, DRMSCOPE_NAMESPACE, NULL, "team");
	}
	put_totals(record, &sum);
}

static void put_device(struct drmscope_record *report, unsigned int card)
{
	struct drmscope_record *device = record_add_child(report, DRMSCOPE_SCOPE_DEVICE), *record;
	struct made_process all = { 0 }, evicted = { 0 };
	char text[32];

	vec_for_each(item, &machine.processes) {
		if ((*item)->card != card)
			continue;
		add_totals(&all, *item);
		all.percent += (*item)->exited ? 0 : (*item)->percent;
		all.memory_bytes += (*item)->exited ? 0 : (*item)->memory_bytes;
		if ((*item)->evicted)
			add_totals(&evicted, *item);
		else if (is_listed(*item))
			put_process(device, *item);
		put_cgroup(device, item);
	}
	snprintf(text, sizeof(text), "0000:%02x:00.0", card + 1);
	record_text(device, DRMSCOPE_ID, NULL, text);
	snprintf(text, sizeof(text), "card%u", card);
	record_text(device, DRMSCOPE_CARD, NULL, text);
	record_text(device, DRMSCOPE_NAME, NULL, "Made-up card");
	record_real(device, DRMSCOPE_BUSY_PERCENT, SOURCE, all.percent);
	record_u64(device, DRMSCOPE_MEMORY_USED_BYTES, SOURCE, all.memory_bytes);
	record_u64(device, DRMSCOPE_MEMORY_TOTAL_BYTES, SOURCE, UINT64_C(16) << 30);
	record_real(device, DRMSCOPE_POWER_WATTS, SOURCE, machine.watts);
	record_real(device, DRMSCOPE_TEMPERATURE_CELSIUS, SOURCE, 61);

	record_u64(device, DRMSCOPE_LOST_EVENTS, SOURCE, 0);
	if (machine.driver != MADE_I915) {
		record_u64(device, DRMSCOPE_JOBS, SOURCE, all.jobs);
		record = record_add_child(device, DRMSCOPE_SCOPE_RING);
		record_text(record, DRMSCOPE_ENGINE, NULL, "compute");
		record_u64(record, DRMSCOPE_BUSY_NS, SOURCE,
			   all.busy_ns * (machine.driver == MADE_XE ? 4 : 1));
		record_u64(record, DRMSCOPE_JOBS, SOURCE, all.jobs);
	}
	if (!evicted.jobs)
		return;
	record = record_add_child(device, DRMSCOPE_SCOPE_PROCESS);
	record_text(record, DRMSCOPE_KIND, NULL, "other");
	record_text(record, DRMSCOPE_INSTANCE, NULL, "other");
	record_text(record, DRMSCOPE_NAME, NULL, "other");
	evicted.first_ns = 0;
	put_totals(record, &evicted);
}

const struct drmscope_record *machine_report(void)
{
	static struct arena arena;
	struct drmscope_record *report;

	arena_reset(&arena);
	report = record_new(&arena);
	record_u64(report, DRMSCOPE_TIME, NULL, machine.monotonic_ns + machine.clock_offset_ns);
	record_u64(report, DRMSCOPE_COUNTING_SINCE, NULL, machine.counting_since);
	if (machine.read_ns)
		record_u64(report, DRMSCOPE_INTERVAL_NS, SOURCE,
			   machine.monotonic_ns - machine.read_ns);
	else
		vec_for_each(process, &machine.processes)
			(*process)->joules = (*process)->estimate_ns = 0;
	for (unsigned int card = 0; card < machine.cards; card++)
		put_device(report, card);
	machine.read_ns = machine.monotonic_ns;
	return report;
}

// SPDX-License-Identifier: MIT
#include "monitor/watch_totals.h"

#include <errno.h>

#include "jobs/drm_sched/source.h"

#define SOURCE "scheduler"

void spending_free(struct spending *spending)
{
	vec_free(&spending->slots);
	vec_free(&spending->members);
}

/* False for a slot that is free, or that changed hands while it was copied. */
static bool copy_entry(const struct counts *counts, size_t slot, struct process_counts *process)
{
	const volatile struct process_counts *entry = &counts->processes[slot];
	uint64_t key = entry->key;

	/* This comes first, so that a job that is no longer outstanding is in the totals. */
	uint32_t outstanding = entry->outstanding;

	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	*process = counts->processes[slot];
	process->outstanding = outstanding;
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	return key && key == entry->key && process->device_slot < MAX_DEVICES;
}

int spending_begin(struct spending *spending, const struct counts *counts)
{
	spending_free(spending);
	*spending = (struct spending){ .unplaced_lost_before = counts->state.lost_events };
	for (size_t slot = 0; slot < counts->device_count; slot++)
		spending->devices[slot].lost_before = counts->devices[slot].lost_events;
	if (!vec_extend(&spending->slots, counts->tenant_count[TABLE_PROCESSES]))
		return -ENOMEM;
	for (size_t slot = 0; slot < spending->slots.count; slot++)
		spending->slots.items[slot].seen = *counts_tenant(counts, TABLE_PROCESSES, slot);
	return 0;
}

static void add_gains(struct spending_member *member, const struct tenant_counts *before,
		      const struct process_counts *now)
{
	struct process_counts *gained = &member->gained;

	for (int engine = 0; engine < ENGINE_COUNT; engine++)
		gained->engines_ns[engine] +=
			sub_u64(now->engines_ns[engine], before->engines_ns[engine]);
	gained->jobs += sub_u64(now->jobs, before->jobs);
	gained->errors += sub_u64(now->errors, before->errors);
	gained->wait_ns += sub_u64(now->wait_ns, before->wait_ns);
	gained->outstanding = now->outstanding;
	memcpy(gained->name, now->name, sizeof(gained->name));
}

static struct spending_member *member_of(struct spending *spending, struct spending_slot *slot,
					 const struct process_counts *process)
{
	struct spending_member *member;

	if (slot->member)
		return &spending->members.items[slot->member - 1];
	member = vec_push(&spending->members);
	if (!member)
		return NULL;
	slot->member = spending->members.count;
	member->gained.device_slot = process->device_slot;
	member->gained.pid = process->pid;
	member->gained.start_boottime_ns = process->start_boottime_ns;
	memcpy(member->gained.namespaces, process->namespaces, sizeof(process->namespaces));
	return member;
}

static int update_slot(struct spending *spending, struct spending_slot *slot,
		       const struct process_counts *process, enum membership membership)
{
	struct spending_member *member;

	if (!membership) {
		/* The kernel's jobs may well be on the watched processes' behalf. */
		if (process->kind != TENANT_KERNEL && process->kind != TENANT_OTHER)
			spending->devices[process->device_slot].others_ns +=
				sub_u64(process->busy_ns, slot->seen.busy_ns);
		return 0;
	}
	if (!slot->member && process->jobs == slot->seen.jobs && !process->outstanding)
		return 0;
	member = member_of(spending, slot, process);
	if (!member)
		return -ENOMEM;
	member->membership = membership;
	add_gains(member, &slot->seen, process);
	slot->closed =
		spending->ended && (!process->outstanding || process->jobs >= slot->last_job);
	if (!slot->closed)
		spending->pending += process->outstanding;
	return 0;
}

static void update_executing(struct spending *spending, const struct counts *counts)
{
	vec_for_each(member, &spending->members)
		memset(member->executing_ns, 0, sizeof(member->executing_ns));
	for (size_t i = 0; i < counts->executing_count; i++) {
		const struct executing_job *job = &counts->executing[i];
		size_t index = job->tenant_slots[TABLE_PROCESSES];
		const struct spending_slot *slot;
		enum engine engine;

		if (index >= spending->slots.count || job->ring_slot >= counts->ring_count)
			continue;
		slot = &spending->slots.items[index];
		engine = counts->rings[job->ring_slot].engine;
		/* If the total has moved, the job has ended since and is in it. */
		if (slot->member && !slot->closed && engine < ENGINE_COUNT &&
		    slot->seen.engines_ns[engine] == job->earlier_ns[TABLE_PROCESSES])
			spending->members.items[slot->member - 1].executing_ns[engine] +=
				sub_u64(counts->now_ns, job->started_ns);
	}
}

static void update_devices(struct spending *spending, const struct counts *counts)
{
	/* An event of no known device may have been any device's. */
	uint64_t unplaced = counts->state.lost_events - spending->unplaced_lost_before;

	for (size_t slot = 0; slot < counts->device_count; slot++) {
		struct spending_device *device = &spending->devices[slot];

		copy_text(device->name, sizeof(device->name), counts->devices[slot].name);
		device->lost = counts->devices[slot].lost_events - device->lost_before + unplaced;
		device->jobs = 0;
	}
	vec_for_each(member, &spending->members)
		spending->devices[member->gained.device_slot].jobs +=
			member->gained.jobs + member->gained.outstanding;
}

int spending_update(struct spending *spending, const struct counts *counts,
		    membership_fn membership_of, void *context)
{
	size_t count = counts->tenant_count[TABLE_PROCESSES];

	if (!vec_extend(&spending->slots, count))
		return -ENOMEM;
	spending->pending = 0;
	for (size_t index = 0; index < count; index++) {
		struct spending_slot *slot = &spending->slots.items[index];
		struct process_counts process;
		int err;

		if (!copy_entry(counts, index, &process))
			continue;
		if (process.key != slot->seen.key || process.generation != slot->seen.generation)
			*slot = (struct spending_slot){ .closed = spending->ended };
		if (slot->closed)
			continue;
		err = update_slot(spending, slot, &process, membership_of(context, &process));
		if (err)
			return err;
		memcpy(&slot->seen, &process, sizeof(slot->seen));
	}
	update_executing(spending, counts);
	update_devices(spending, counts);
	return 0;
}

void spending_end(struct spending *spending)
{
	spending->ended = true;
	vec_for_each(slot, &spending->slots) {
		slot->last_job = slot->seen.jobs + slot->seen.outstanding;
		slot->closed = !slot->member || !slot->seen.outstanding;
	}
}

bool spending_is_closed(const struct spending *spending, size_t slot)
{
	return slot < spending->slots.count ? spending->slots.items[slot].closed : spending->ended;
}

static void report_member(const struct spending_member *member, const struct pid_view *pids,
			  struct drmscope_record *record)
{
	static const char *const engines[ENGINE_COUNT] = ENGINE_NAMES;
	const struct process_counts *gained = &member->gained;
	uint32_t pid = local_pid(pids, gained);
	char name[COMM_BYTES];
	uint64_t busy_ns = 0;

	copy_text(name, sizeof(name), gained->name);
	record_text(record, DRMSCOPE_KIND, NULL, "process");
	record_text(record, DRMSCOPE_NAME, NULL, name);
	if (pid)
		record_u64(record, DRMSCOPE_PID, NULL, pid);
	if (pid && member->membership == WATCHED_TREE)
		record_u64(record, DRMSCOPE_EXITED, NULL,
			   pid_view_has_exited(pids, pid, gained->start_boottime_ns));
	for (int engine = 0; engine < ENGINE_COUNT; engine++) {
		uint64_t ns = gained->engines_ns[engine] + member->executing_ns[engine];

		if (ns)
			record_member_u64(record, DRMSCOPE_ENGINES_NS, engines[engine], SOURCE, ns);
		busy_ns += ns;
	}
	record_u64(record, DRMSCOPE_BUSY_NS, SOURCE, busy_ns);
	record_u64(record, DRMSCOPE_JOBS, SOURCE, gained->jobs);
	record_u64(record, DRMSCOPE_ERRORS, SOURCE, gained->errors);
	record_u64(record, DRMSCOPE_WAIT_NS, SOURCE, gained->wait_ns);
}

static struct drmscope_record *report_device(const struct spending_device *device,
					     struct drmscope_record *report)
{
	struct drmscope_record *record = record_add_child(report, DRMSCOPE_SCOPE_DEVICE);
	struct drmscope_record *others = record_add_child(record, DRMSCOPE_SCOPE_PROCESS);

	record_text(record, DRMSCOPE_ID, NULL, device->name);
	/* The stream has more than the table if a process was folded away between two polls. */
	record_u64(record, DRMSCOPE_LOST_EVENTS, SOURCE,
		   device->lost + sub_u64(device->streamed, device->jobs));
	record_text(others, DRMSCOPE_KIND, NULL, "other");
	record_u64(others, DRMSCOPE_BUSY_NS, SOURCE, device->others_ns);
	return record;
}

void spending_report(const struct spending *spending, const struct pid_view *pids,
		     struct drmscope_record *report)
{
	struct drmscope_record *devices[MAX_DEVICES] = { 0 };

	for (size_t slot = 0; slot < MAX_DEVICES; slot++)
		if (spending->devices[slot].jobs || spending->devices[slot].streamed)
			devices[slot] = report_device(&spending->devices[slot], report);
	vec_for_each(member, &spending->members)
		report_member(member, pids,
			      record_add_child(devices[member->gained.device_slot],
					       DRMSCOPE_SCOPE_PROCESS));
}

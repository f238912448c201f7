/* SPDX-License-Identifier: (MIT OR GPL-2.0) */
/* Streams of job events, each for the one reader that has claimed its slot. */
#ifndef BPF_WATCH_H
#define BPF_WATCH_H

#include "events.h"
#include "jobs.bpf.h"

#define WATCH_BUFFER_BYTES (128 * 1024)
#define MAX_ANCESTORS	   1024

struct watch_buffer {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, WATCH_BUFFER_BYTES);
};

struct watch_buffer watch0 SEC(".maps");
struct watch_buffer watch1 SEC(".maps");
struct watch_buffer watch2 SEC(".maps");
struct watch_buffer watch3 SEC(".maps");

_Static_assert(WATCH_SLOTS == 4, "each slot needs a buffer");

static __always_inline bool anyone_watches(__u64 now_ns)
{
	const struct watches *all = table_at(watches, 0);

	return all && now_ns < all->until_ns;
}

__noinline int watches_rooted_at(__u32 pid)
{
	const struct watches *all = table_at(watches, 0);
	int slots = 0;

	for (int i = 0; all && i < WATCH_SLOTS; i++)
		slots |= (all->slots[i].root_pid == pid) << i;
	return slots;
}

struct ancestry {
	__u64 task;
	__u32 slots;
};

static long ancestry_step(__u32 depth, struct ancestry *ancestry)
{
	const struct task_struct *task = (const struct task_struct *)ancestry->task;
	__u32 pid = BPF_CORE_READ(task, tgid);

	if (!pid)
		return LOOP_STOP;
	ancestry->slots |= watches_rooted_at(pid);
	ancestry->task = (__u64)BPF_CORE_READ(task, real_parent);
	return LOOP_ON;
}

/* The slots from whose roots the process of @task descends. */
static __always_inline int watches_above(__u64 task)
{
	struct ancestry ancestry = { .task = task };

	bpf_loop(MAX_ANCESTORS, ancestry_step, &ancestry, 0);
	return ancestry.slots;
}

/*
 * The slots from whose roots a process descends. That can be worked out only from a @task of the
 * process, which is 0 if the caller has none, so the answer is kept in its slot.
 */
__noinline int watchers_of(__u32 process_slot, __u64 task)
{
	struct process_counts *process = table_at(processes, process_slot);
	const struct watches *all = table_at(watches, 0);
	__u32 serial;

	if (!process || !all || process->kind != TENANT_NAMED)
		return 0;
	serial = READ_ONCE(all->serial);
	if (process->watch_serial != serial) {
		if (!task)
			return 0;
		process->watched_by = watches_above(task);
		order_memory();
		process->watch_serial = serial;
	}
	order_memory();
	return process->watched_by;
}

static __always_inline void watch_send(struct watch *watch, void *buffer, struct job_event *event)
{
	bool filling;

	if (event->done_ns >= watch->expires_ns)
		return;
	/* A wakeup costs more than the event, so the reader polls, and is woken only at need. */
	filling = bpf_ringbuf_query(buffer, BPF_RB_AVAIL_DATA) > WATCH_BUFFER_BYTES / 4;
	if (bpf_ringbuf_output(buffer, event, sizeof(*event),
			       filling ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP))
		atomic_add(&watch->dropped, 1);
}

/* Fills in what @job says of itself and its tenants. False if it has none. */
static __always_inline bool describe_job(struct job_event *event, const struct job *job)
{
	const struct process_counts *process =
		table_at(processes, job->owner.tenant_slots[TABLE_PROCESSES]);
	const struct cgroup_counts *cgroup =
		table_at(cgroups, job->owner.tenant_slots[TABLE_CGROUPS]);

	if (!process || !cgroup)
		return false;
	event->header = (struct event_header){ .type = EVENT_JOB, .size = sizeof(*event) };
	event->pid = process->pid;
	event->key = job->key;
	event->queued_ns = job->queued_ns;
	event->run_ns = job->run_ns;
	((__u64 *)event->name)[0] = ((const __u64 *)process->name)[0];
	((__u64 *)event->name)[1] = ((const __u64 *)process->name)[1];
	event->ring_slot = job->owner.ring_slot;
	event->tenant_slots[TABLE_PROCESSES] = job->owner.tenant_slots[TABLE_PROCESSES];
	event->tenant_slots[TABLE_CGROUPS] = job->owner.tenant_slots[TABLE_CGROUPS];
	event->generations[TABLE_PROCESSES] = process->generation;
	event->generations[TABLE_CGROUPS] = cgroup->generation;
	event->watched_by = job->owner.watched_by;
	return true;
}

/* The job must still hold its tenants. */
__noinline int watch_job_ended(const struct job *job, __u64 started_ns, __u64 done_ns, __u32 cause)
{
	struct job_event event = { .started_ns = started_ns, .done_ns = done_ns, .cause = cause };
	struct watches *all = table_at(watches, 0);

	if (!job || !all || !describe_job(&event, job))
		return 0;
	watch_send(&all->slots[0], &watch0, &event);
	watch_send(&all->slots[1], &watch1, &event);
	watch_send(&all->slots[2], &watch2, &event);
	watch_send(&all->slots[3], &watch3, &event);
	return 0;
}

#endif

/* SPDX-License-Identifier: (MIT OR GPL-2.0) */
/* Streams of job events, each for the one reader that has claimed its slot. */
#ifndef BPF_WATCH_H
#define BPF_WATCH_H

#include "jobs.h"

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

GLOBAL int watches_rooted_at(__u32 pid)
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

/* The slots from whose roots the current process descends. The answer is kept in its slot. */
GLOBAL int watchers_of_current(__u32 process_slot)
{
	struct process_counts *process = table_at(processes, process_slot);
	struct ancestry ancestry = { .task = bpf_get_current_task() };
	const struct watches *all = table_at(watches, 0);
	__u32 serial;

	if (!process || !all || process->kind != TENANT_NAMED)
		return 0;
	serial = READ_ONCE(all->serial);
	if (process->watch_serial != serial) {
		bpf_loop(MAX_ANCESTORS, ancestry_step, &ancestry, 0);
		process->watched_by = ancestry.slots;
		process->watch_serial = serial;
	}
	return process->watched_by;
}

static __always_inline void watch_send(struct watch *watch, void *buffer, struct job_event *event)
{
	bool filling;

	if (event->done_ns >= watch->expires_ns)
		return;
	/* A wakeup costs more than the event, so the reader polls and is woken only in time of
	 * need. */
	filling = bpf_ringbuf_query(buffer, BPF_RB_AVAIL_DATA) > WATCH_BUFFER_BYTES / 4;
	if (bpf_ringbuf_output(buffer, event, sizeof(*event),
			       filling ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP))
		__sync_fetch_and_add(&watch->dropped, 1);
}

GLOBAL int watch_job_ended(__u32 job_slot, __u64 done_ns, __u32 cause)
{
	struct watches *all = table_at(watches, 0);
	const struct job *job = job_at(job_slot);
	const struct process_counts *process;
	const struct cgroup_counts *cgroup;
	struct job_event event;

	if (!all || !job)
		return 0;
	process = table_at(processes, job->tenant_slots[TABLE_PROCESSES]);
	cgroup = table_at(cgroups, job->tenant_slots[TABLE_CGROUPS]);
	if (!process || !cgroup)
		return 0;

	event = (struct job_event){
		.key = job->key,
		.queued_ns = job->queued_ns,
		.started_ns = job->started_ns,
		.done_ns = done_ns,
		.pid = process->pid,
		.ring_slot = job->ring_slot,
		.tenant_slots = { job->tenant_slots[0], job->tenant_slots[1] },
		.generations = { process->generation, cgroup->generation },
		.cause = cause,
		.watched_by = job->watched_by,
	};
	__builtin_memcpy(event.name, process->name, sizeof(event.name));
	watch_send(&all->slots[0], &watch0, &event);
	watch_send(&all->slots[1], &watch1, &event);
	watch_send(&all->slots[2], &watch2, &event);
	watch_send(&all->slots[3], &watch3, &event);
	return 0;
}

#endif

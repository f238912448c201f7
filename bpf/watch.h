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

GLOBAL int describe_ending(struct job_event *event, __u32 job_slot, __u64 done_ns, __u32 cause)
{
	const struct job *job = job_at(job_slot);
	const struct process_counts *process;
	const struct cgroup_counts *cgroup;

	if (!event || !job)
		return 0;
	process = table_at(processes, job->tenant_slots[TABLE_PROCESSES]);
	cgroup = table_at(cgroups, job->tenant_slots[TABLE_CGROUPS]);
	if (!process || !cgroup)
		return 0;

	event->key = job->key;
	event->queued_ns = job->queued_ns;
	event->started_ns = job->started_ns;
	event->done_ns = done_ns;
	__builtin_memcpy(event->name, process->name, sizeof(event->name));
	event->pid = process->pid;
	event->ring_slot = job->ring_slot;
	event->tenant_slots[TABLE_PROCESSES] = job->tenant_slots[TABLE_PROCESSES];
	event->tenant_slots[TABLE_CGROUPS] = job->tenant_slots[TABLE_CGROUPS];
	event->generations[TABLE_PROCESSES] = process->generation;
	event->generations[TABLE_CGROUPS] = cgroup->generation;
	event->cause = cause;
	event->watched_by = job->watched_by;
	return 0;
}

static __always_inline void watch_send(struct watch *watch, void *buffer, __u32 job_slot,
				       __u64 done_ns, __u32 cause)
{
	struct job_event *event;
	bool filling;

	if (done_ns >= watch->expires_ns)
		return;
	event = bpf_ringbuf_reserve(buffer, sizeof(*event), 0);
	if (!event) {
		__sync_fetch_and_add(&watch->dropped, 1);
		return;
	}
	describe_ending(event, job_slot, done_ns, cause);
	/* A wakeup costs more than the event, so the reader polls, and is woken only at need. */
	filling = bpf_ringbuf_query(buffer, BPF_RB_AVAIL_DATA) > WATCH_BUFFER_BYTES / 4;
	bpf_ringbuf_submit(event, filling ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP);
}

GLOBAL int watch_job_ended(__u32 job_slot, __u64 done_ns, __u32 cause)
{
	struct watches *all = table_at(watches, 0);

	if (!all)
		return 0;
	watch_send(&all->slots[0], &watch0, job_slot, done_ns, cause);
	watch_send(&all->slots[1], &watch1, job_slot, done_ns, cause);
	watch_send(&all->slots[2], &watch2, job_slot, done_ns, cause);
	watch_send(&all->slots[3], &watch3, job_slot, done_ns, cause);
	return 0;
}

#endif

/* SPDX-License-Identifier: (MIT OR GPL-2.0) */
/* The iterators `summary` and `jobs`: tables for the eye. Untrusted names come last in a row. */
#ifndef BPF_SUMMARY_H
#define BPF_SUMMARY_H

#include "iter.bpf.h"

static __always_inline void summary_time(struct seq_file *seq, const struct device_counts *device,
					 __u64 busy_ns)
{
	if (lacks_time(device))
		BPF_SEQ_PRINTF(seq, "%-14s            - ", device->name);
	else
		BPF_SEQ_PRINTF(seq, "%-14s %12llu ", device->name, busy_ns / NS_PER_MS);
}

static __always_inline void summary_tenant(struct seq_file *seq, enum tenant_table table,
					   __u32 slot, const struct tenant_counts *tenant,
					   const struct device_counts *device)
{
	struct tenant_time time = { .table = table, .slot = slot };

	summary_time(seq, device, tenant_busy_ns(&time));
	if (lacks_jobs(device))
		BPF_SEQ_PRINTF(seq, "         -       -            -            - ");
	else
		BPF_SEQ_PRINTF(seq, "%10llu %7llu %12llu %12llu ", tenant->jobs, tenant->errors,
			       tenant->wait_ns / NS_PER_MS, tenant->wait_others_ns / NS_PER_MS);
}

static __noinline void summary_process(struct seq_file *seq, __u32 slot)
{
	const struct process_counts *process = table_at(processes, slot);
	const struct device_counts *device = shown_device((const struct tenant_counts *)process);

	if (!slot)
		BPF_SEQ_PRINTF(
			seq,
			"\nDEVICE              BUSY_MS       JOBS  ERRORS      WAIT_MS    OTHERS_MS      PID PROCESS\n");
	if (!process || !device)
		return;
	summary_tenant(seq, TABLE_PROCESSES, slot, (const struct tenant_counts *)process, device);
	BPF_SEQ_PRINTF(seq, "%8u ", process->pid);
	print_owner(seq, process);
}

static __noinline void summary_cgroup(struct seq_file *seq, __u32 slot)
{
	const struct cgroup_counts *cgroup = table_at(cgroups, slot);
	const struct device_counts *device = shown_device((const struct tenant_counts *)cgroup);

	if (!slot)
		BPF_SEQ_PRINTF(
			seq,
			"\nDEVICE              BUSY_MS       JOBS  ERRORS      WAIT_MS    OTHERS_MS CGROUP\n");
	if (!cgroup || !device)
		return;
	summary_tenant(seq, TABLE_CGROUPS, slot, (const struct tenant_counts *)cgroup, device);
	if (cgroup->kind == TENANT_NAMED)
		print_name(seq, cgroup->path, PATH_BYTES);
	else
		BPF_SEQ_PRINTF(seq, "[%s]", kind_names[cgroup->kind & TENANT_NAMED]);
	BPF_SEQ_PRINTF(seq, "\n");
}

static __noinline void summary_ring(struct seq_file *seq, __u32 slot)
{
	const struct ring_counts *ring = table_at(rings, slot);

	if (!slot)
		BPF_SEQ_PRINTF(
			seq,
			"\nDEVICE              BUSY_MS       JOBS  ERRORS  QUEUED RUNNING ENGINE   RING\n");
	if (!ring || !ring->name[0])
		return;
	BPF_SEQ_PRINTF(seq, "%-14s %12llu %10llu %7llu %7u %7u %-8s %s\n", ring->device,
		       ring_busy_ns(ring, bpf_ktime_get_ns()) / NS_PER_MS, ring->jobs, ring->errors,
		       ring->queued, ring->running, engine_name(ring), ring->name);
}

static __noinline void summary_device(struct seq_file *seq, __u32 slot)
{
	const struct device_counts *device = table_at(devices, slot);
	struct device_jobs open;

	if (!device || !device->name[0])
		return;
	open = device_jobs(slot);
	summary_time(seq, device, device_busy_ns(device, bpf_ktime_get_ns()));
	if (lacks_jobs(device))
		BPF_SEQ_PRINTF(seq, "         -       -       -       - %7llu\n",
			       device->lost_events);
	else
		BPF_SEQ_PRINTF(seq, "%10llu %7llu %7u %7u %7llu\n", device->jobs, device->errors,
			       open.queued, open.running, device->lost_events);
}

static __always_inline void summary_header(struct seq_file *seq)
{
	const struct state *shared = table_at(state, 0);

	if (!shared)
		return;
	BPF_SEQ_PRINTF(seq, "Counting for %llu s; %llu events of no known device lost\n",
		       elapsed(shared->since_ns, bpf_ktime_get_ns()) / NS_PER_SEC,
		       shared->lost_events);
	BPF_SEQ_PRINTF(
		seq, "\nDEVICE              BUSY_MS       JOBS  ERRORS  QUEUED RUNNING    LOST\n");
}

static __always_inline void summary_row(struct seq_file *seq, __u32 row)
{
	if (row >= FIRST_CGROUP_ROW)
		summary_cgroup(seq, row - FIRST_CGROUP_ROW);
	else if (row >= FIRST_PROCESS_ROW)
		summary_process(seq, row - FIRST_PROCESS_ROW);
	else if (row >= FIRST_RING_ROW)
		summary_ring(seq, row - FIRST_RING_ROW);
	else if (row >= FIRST_DEVICE_ROW)
		summary_device(seq, row - FIRST_DEVICE_ROW);
	else
		summary_header(seq);
}

static __always_inline void print_job(struct seq_file *seq, const struct job *job,
				      const char *stage, __u64 since_ns)
{
	const struct ring_counts *ring = table_at(rings, job->owner.ring_slot);
	const struct process_counts *process =
		table_at(processes, job->owner.tenant_slots[TABLE_PROCESSES]);

	if (!ring || !process)
		return;
	BPF_SEQ_PRINTF(seq, "%-14s %-16s %-7s %12llu %12llu:%-10u %8u ", ring->device, ring->name,
		       stage, elapsed(since_ns, bpf_ktime_get_ns()) / 1000, job->key >> 32,
		       (__u32)job->key, process->pid);
	print_owner(seq, process);
}

/* Copies a timeline's executing job, and returns when it started; 0 if there is none. */
__noinline __u64 copy_running_job(struct job *copy, __u32 timeline_slot)
{
	__u64 head = READ_ONCE(timeline_at(timeline_slot)->head);
	const struct job *job;

	if (!copy || !timeline_has_jobs(timeline_slot))
		return 0;
	job = job_at((__u32)oldest_job(timeline_slot, head));
	if (!job || !job_copy(copy, job) || READ_ONCE(timeline_at(timeline_slot)->head) != head)
		return 0;
	return max(copy->run_ns, stamp_past_ns(head));
}

/* Copies the job in @slot if it is queued, or is waiting in the ring behind another. */
__noinline int copy_waiting_job(struct job *copy, __u32 slot)
{
	const struct job *job = job_at(slot);
	const struct timeline *timeline;
	const struct ring_counts *ring;
	__u64 head;

	if (!copy || !job || !job_copy(copy, job))
		return false;
	if (copy->run_ns == RUN_NOT_SEEN)
		return true;
	ring = table_at(rings, copy->owner.ring_slot);
	if (!ring || copy->run_ns == RUN_ENDED || copy->owner.skipped)
		return false;
	timeline = timeline_at(timeline_of(copy, ring));
	head = READ_ONCE(timeline->head);
	return stamp_number(head) != copy->ticket && ticket_is_open(timeline, head, copy->ticket);
}

/*
 * A job is queued in the scheduler, then waits in the hardware's ring, then is running. Jobs move
 * on while the rows are printed. So the running ones come from the timelines, at most one from
 * each, and only the others from the table of jobs.
 */
static __noinline void job_row(struct seq_file *seq, __u32 row)
{
	const char *stage = "running";
	struct job job = {};
	__u64 since_ns;

	if (!row)
		BPF_SEQ_PRINTF(
			seq,
			"DEVICE         RING             STATE         AGE_US      CONTEXT:SEQNO           PID OWNER\n");
	if (row < TIMELINE_SLOTS) {
		since_ns = copy_running_job(&job, row);
	} else {
		since_ns = copy_waiting_job(&job, row - TIMELINE_SLOTS) ? job.queued_ns : 0;
		stage = job.run_ns == RUN_NOT_SEEN ? "queued" : "waiting";
	}
	if (since_ns)
		print_job(seq, &job, stage, since_ns);
}

#endif

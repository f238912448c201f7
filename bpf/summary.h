/* SPDX-License-Identifier: (MIT OR GPL-2.0) */
/* The iterators `summary` and `jobs`: tables for the eye. Untrusted names come last in a row. */
#ifndef BPF_SUMMARY_H
#define BPF_SUMMARY_H

#include "readers.h"

static __always_inline void summary_tenant(struct seq_file *seq, enum tenant_table table,
					   __u32 slot, const struct tenant_counts *tenant,
					   const char *device)
{
	__u64 busy_ns = tenant_busy_ns(table, slot, bpf_ktime_get_ns());

	BPF_SEQ_PRINTF(seq, "%-14s %12llu %10llu %7llu %12llu %12llu ", device, busy_ns / NS_PER_MS,
		       tenant->jobs, tenant->errors, tenant->wait_ns / NS_PER_MS,
		       tenant->wait_others_ns / NS_PER_MS);
}

static __noinline void summary_process(struct seq_file *seq, __u32 slot)
{
	const struct process_counts *process = table_at(processes, slot);
	const char *device = shown_device((const struct tenant_counts *)process);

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
	const char *device = shown_device((const struct tenant_counts *)cgroup);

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

	if (!device || !device->name[0])
		return;
	BPF_SEQ_PRINTF(seq, "%-14s %12llu %10llu %7llu %7u %7u %7llu\n", device->name,
		       device_busy_ns(device, bpf_ktime_get_ns()) / NS_PER_MS, device->jobs,
		       device->errors, device->queued, device->running, device->lost_events);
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

/* A job is queued in the scheduler, then waits in the hardware's ring, then is running. */
static __noinline void job_row(struct seq_file *seq, __u32 slot)
{
	const struct process_counts *process;
	const char *stage = "queued";
	struct subject s;
	__u64 since_ns;

	if (!slot)
		BPF_SEQ_PRINTF(
			seq,
			"DEVICE         RING             STATE         AGE_US      CONTEXT:SEQNO           PID OWNER\n");
	if (!subject_of(&s, slot) || !s.job->key || s.job->state == JOB_NEW ||
	    s.job->state == JOB_COUNTED)
		return;
	process = table_at(processes, s.job->tenant_slots[TABLE_PROCESSES]);
	if (!process)
		return;
	since_ns = s.job->queued_ns;
	if (s.job->state == JOB_RUNNING && job_before(&s)) {
		stage = "waiting";
	} else if (s.job->state == JOB_RUNNING) {
		stage = "running";
		since_ns = s.job->started_ns;
	}
	BPF_SEQ_PRINTF(seq, "%-14s %-16s %-7s %12llu %12llu:%-10u %8u ", s.ring->device,
		       s.ring->name, stage, elapsed(since_ns, bpf_ktime_get_ns()) / 1000,
		       s.job->key >> 32, (__u32)s.job->key, process->pid);
	print_owner(seq, process);
}

#endif

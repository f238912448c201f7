/* SPDX-License-Identifier: (MIT OR GPL-2.0) */
/* The iterator `totals`: JSON Lines, for a reader that may not call bpf(). */
#ifndef BPF_TOTALS_H
#define BPF_TOTALS_H

#include "readers.h"

static __always_inline void totals_tenant(struct seq_file *seq, enum tenant_table table, __u32 slot,
					  const struct tenant_counts *tenant, const char *device)
{
	__u64 busy_ns = tenant_busy_ns(table, slot, bpf_ktime_get_ns());

	BPF_SEQ_PRINTF(seq,
		       "\",\"device\":\"%s\",\"busy_ns\":%llu,\"jobs\":%llu,\"errors\":%llu,"
		       "\"wait_ns\":%llu,\"wait_others_ns\":%llu,\"outstanding\":%u,"
		       "\"slot\":%u,\"generation\":%u}\n",
		       device, busy_ns, tenant->jobs, tenant->errors, tenant->wait_ns,
		       tenant->wait_others_ns, tenant->outstanding % TENANT_LOCKED, slot,
		       tenant->generation);
}

static __noinline void totals_process(struct seq_file *seq, __u32 slot)
{
	const struct process_counts *process = table_at(processes, slot);
	const struct tenant_counts *tenant = (const struct tenant_counts *)process;
	const char *device = shown_device(tenant);

	if (!process || !device)
		return;
	BPF_SEQ_PRINTF(seq, "{\"type\":\"process\",\"kind\":\"%s\",", kind_name(tenant, "process"));
	if (process->kind == TENANT_NAMED)
		BPF_SEQ_PRINTF(seq, "\"pid\":%u,\"name\":\"", process->pid);
	else
		BPF_SEQ_PRINTF(seq, "\"pid\":null,\"name\":\"%s", kind_name(tenant, ""));
	print_name(seq, process->name, COMM_BYTES);
	totals_tenant(seq, TABLE_PROCESSES, slot, tenant, device);
}

static __noinline void totals_cgroup(struct seq_file *seq, __u32 slot)
{
	const struct cgroup_counts *cgroup = table_at(cgroups, slot);
	const struct tenant_counts *tenant = (const struct tenant_counts *)cgroup;
	const char *device = shown_device(tenant);

	if (!cgroup || !device)
		return;
	BPF_SEQ_PRINTF(seq, "{\"type\":\"cgroup\",\"kind\":\"%s\",\"id\":%llu,\"path\":\"%s",
		       kind_name(tenant, "cgroup"), cgroup->id, kind_name(tenant, ""));
	print_name(seq, cgroup->path, PATH_BYTES);
	totals_tenant(seq, TABLE_CGROUPS, slot, tenant, device);
}

static __noinline void totals_ring(struct seq_file *seq, __u32 slot)
{
	const struct ring_counts *ring = table_at(rings, slot);

	if (!ring || !ring->name[0])
		return;
	BPF_SEQ_PRINTF(seq, "{\"type\":\"ring\",\"name\":\"");
	print_name(seq, ring->name, NAME_BYTES);
	BPF_SEQ_PRINTF(seq,
		       "\",\"device\":\"%s\",\"engine\":\"%s\",\"busy_ns\":%llu,\"jobs\":%llu,"
		       "\"errors\":%llu,\"wait_ns\":%llu,\"queued\":%u,\"running\":%u}\n",
		       ring->device, engine_name(ring), ring_busy_ns(ring, bpf_ktime_get_ns()),
		       ring->jobs, ring->errors, ring->wait_ns, ring->queued, ring->running);
}

static __noinline void totals_device(struct seq_file *seq, __u32 slot)
{
	const struct device_counts *device = table_at(devices, slot);

	if (!device || !device->name[0])
		return;
	BPF_SEQ_PRINTF(seq,
		       "{\"type\":\"device\",\"device\":\"%s\",\"busy_ns\":%llu,\"jobs\":%llu,"
		       "\"errors\":%llu,\"queued\":%u,\"running\":%u,\"lost_events\":%llu}\n",
		       device->name, device_busy_ns(device, bpf_ktime_get_ns()), device->jobs,
		       device->errors, device->queued, device->running, device->lost_events);
}

/* A reader in a cgroup namespace cannot otherwise know which paths are its own. */
static __noinline void totals_header(struct seq_file *seq)
{
	const struct task_struct *task = (const struct task_struct *)bpf_get_current_task();
	const struct state *shared = table_at(state, 0);
	struct cgroup_path path = {};

	if (!shared)
		return;
	BPF_SEQ_PRINTF(seq,
		       "{\"type\":\"header\",\"schema\":1,\"now_ns\":%llu,\"since_ns\":%llu,"
		       "\"lost_events\":%llu,\"reader_cgroup_id\":%llu,\"reader_cgroup\":\"",
		       bpf_ktime_get_ns(), shared->since_ns, shared->lost_events,
		       bpf_get_current_cgroup_id());
	spell_cgroup_path(&path, (__u64)BPF_CORE_READ(task, cgroups, dfl_cgrp));
	print_name(seq, path.text, PATH_BYTES);
	BPF_SEQ_PRINTF(seq, "\"}\n");
}

static __always_inline void totals_row(struct seq_file *seq, __u32 row)
{
	if (row >= FIRST_CGROUP_ROW)
		totals_cgroup(seq, row - FIRST_CGROUP_ROW);
	else if (row >= FIRST_PROCESS_ROW)
		totals_process(seq, row - FIRST_PROCESS_ROW);
	else if (row >= FIRST_RING_ROW)
		totals_ring(seq, row - FIRST_RING_ROW);
	else if (row >= FIRST_DEVICE_ROW)
		totals_device(seq, row - FIRST_DEVICE_ROW);
	else
		totals_header(seq);
}

#endif

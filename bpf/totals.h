/* SPDX-License-Identifier: (MIT OR GPL-2.0) */
/* The iterator `totals`: JSON Lines, for a reader that may not call bpf(). */
#ifndef BPF_TOTALS_H
#define BPF_TOTALS_H

#include "iter.bpf.h"

static __always_inline void totals_time(struct seq_file *seq, const struct device_counts *device,
					__u64 busy_ns)
{
	if (lacks_time(device))
		BPF_SEQ_PRINTF(seq, "\"device\":\"%s\",\"busy_ns\":null,", device->name);
	else
		BPF_SEQ_PRINTF(seq, "\"device\":\"%s\",\"busy_ns\":%llu,", device->name, busy_ns);
}

static __always_inline void totals_engines(struct seq_file *seq, const __u64 *ns)
{
	BPF_SEQ_PRINTF(seq,
		       "\"engines_ns\":{\"graphics\":%llu,\"compute\":%llu,\"copy\":%llu,"
		       "\"decode\":%llu,\"encode\":%llu,\"video\":%llu,\"other\":%llu}",
		       ns[ENGINE_GRAPHICS], ns[ENGINE_COMPUTE], ns[ENGINE_COPY], ns[ENGINE_DECODE],
		       ns[ENGINE_ENCODE], ns[ENGINE_VIDEO], ns[ENGINE_OTHER]);
}

static __always_inline void totals_tenant(struct seq_file *seq, enum tenant_table table, __u32 slot,
					  const struct tenant_counts *tenant,
					  const struct device_counts *device)
{
	/* This is read first, so that a job that is no longer outstanding is in the totals. */
	__u32 outstanding = READ_ONCE(tenant->outstanding) % TENANT_REASSIGNING;
	struct tenant_time time = { .table = table, .slot = slot };

	BPF_SEQ_PRINTF(seq, "\",");
	totals_time(seq, device, tenant_busy_ns(&time));
	if (lacks_jobs(device))
		BPF_SEQ_PRINTF(seq, "\"jobs\":null,\"errors\":null,\"wait_ns\":null,"
				    "\"wait_others_ns\":null,\"outstanding\":null,");
	else
		BPF_SEQ_PRINTF(seq,
			       "\"jobs\":%llu,\"errors\":%llu,\"wait_ns\":%llu,"
			       "\"wait_others_ns\":%llu,\"outstanding\":%u,",
			       tenant->jobs, tenant->errors, tenant->wait_ns,
			       tenant->wait_others_ns, outstanding);
	BPF_SEQ_PRINTF(seq, "\"slot\":%u,\"generation\":%u,\"last_done_ns\":%llu,", slot,
		       tenant->generation, tenant->last_done_ns);
	if (lacks_time(device))
		BPF_SEQ_PRINTF(seq, "\"engines_ns\":null");
	else
		totals_engines(seq, time.engines_ns);
}

static __noinline void totals_process(struct seq_file *seq, __u32 slot)
{
	const struct process_counts *process = table_at(processes, slot);
	const struct tenant_counts *tenant = (const struct tenant_counts *)process;
	const struct device_counts *device = shown_device(tenant);

	if (!process || !device)
		return;
	BPF_SEQ_PRINTF(seq, "{\"type\":\"process\",\"kind\":\"%s\",", kind_name(tenant, "process"));
	/* Before the times, so that those include the last figure of each queue that has ended. */
	if (process->has_run_times)
		BPF_SEQ_PRINTF(seq, "\"open_queues\":%u,", process->open_queues);
	if (process->kind == TENANT_NAMED)
		BPF_SEQ_PRINTF(seq, "\"pid\":%u,\"name\":\"", process->pid);
	else
		BPF_SEQ_PRINTF(seq, "\"pid\":null,\"name\":\"%s", kind_name(tenant, ""));
	print_name(seq, process->name, COMM_BYTES);
	totals_tenant(seq, TABLE_PROCESSES, slot, tenant, device);
	if (process->kind == TENANT_NAMED)
		BPF_SEQ_PRINTF(seq,
			       ",\"uid\":%u,\"start_boottime_ns\":%llu,\"cgroup_slot\":%u,"
			       "\"cgroup_generation\":%u,\"pid_namespaces\":[%u,%u,%u,%u],"
			       "\"first_queued_ns\":%llu",
			       process->uid, process->start_boottime_ns, process->cgroup_slot,
			       process->cgroup_generation, process->namespaces[0].inode,
			       process->namespaces[0].pid, process->namespaces[1].inode,
			       process->namespaces[1].pid, process->first_queued_ns);
	BPF_SEQ_PRINTF(seq, "}\n");
}

static __noinline void totals_cgroup(struct seq_file *seq, __u32 slot)
{
	const struct cgroup_counts *cgroup = table_at(cgroups, slot);
	const struct tenant_counts *tenant = (const struct tenant_counts *)cgroup;
	const struct device_counts *device = shown_device(tenant);

	if (!cgroup || !device)
		return;
	BPF_SEQ_PRINTF(seq, "{\"type\":\"cgroup\",\"kind\":\"%s\",\"id\":%llu,\"path\":\"%s",
		       kind_name(tenant, "cgroup"), cgroup->id, kind_name(tenant, ""));
	print_name(seq, cgroup->path, PATH_BYTES);
	totals_tenant(seq, TABLE_CGROUPS, slot, tenant, device);
	BPF_SEQ_PRINTF(seq, "}\n");
}

static __always_inline void totals_histogram(struct seq_file *seq, const __u32 *buckets)
{
#pragma clang loop unroll(disable)
	for (int i = 0; i < HISTOGRAM_BUCKETS; i += 8)
		BPF_SEQ_PRINTF(seq, "%c%u,%u,%u,%u,%u,%u,%u,%u", i ? ',' : '[', buckets[i],
			       buckets[i + 1], buckets[i + 2], buckets[i + 3], buckets[i + 4],
			       buckets[i + 5], buckets[i + 6], buckets[i + 7]);
}

static __noinline void totals_ring(struct seq_file *seq, __u32 slot)
{
	const struct ring_histograms *times = table_at(histograms, slot);
	const struct ring_counts *ring = table_at(rings, slot);
	__u64 ended_busy_ns, started_ns;
	struct executing_job oldest = {};

	if (!ring || !times || !ring->name[0])
		return;
	BPF_SEQ_PRINTF(seq, "{\"type\":\"ring\",\"name\":\"");
	print_name(seq, ring->name, NAME_BYTES);
	BPF_SEQ_PRINTF(seq,
		       "\",\"device\":\"%s\",\"engine\":\"%s\",\"busy_ns\":%llu,\"jobs\":%llu,"
		       "\"errors\":%llu,\"wait_ns\":%llu,\"queued\":%u,\"running\":%u,",
		       ring->device, engine_name(ring), ring_busy_ns(ring, bpf_ktime_get_ns()),
		       ring->jobs, ring->errors, ring->wait_ns, ring->queued, ring->running);
	ended_busy_ns = READ_ONCE(ring->busy_ns);
	order_memory();
	started_ns = READ_ONCE(ring->started_ns);
	BPF_SEQ_PRINTF(seq,
		       "\"slot\":%u,\"flags\":%u,\"ended_busy_ns\":%llu,\"started_ns\":%llu,"
		       "\"longest_job_ns\":%llu,\"longest_wait_ns\":%llu,\"causes\":[%u,%u,%u,%u],",
		       slot, ring->flags, ended_busy_ns, started_ns, ring->longest_job_ns,
		       ring->longest_wait_ns, ring->causes[0], ring->causes[1], ring->causes[2],
		       ring->causes[3]);
	if (started_ns && describe_oldest(&oldest, slot))
		BPF_SEQ_PRINTF(seq, "\"owner_slot\":%u,", oldest.tenant_slots[TABLE_PROCESSES]);
	BPF_SEQ_PRINTF(seq, "\"job_histogram\":");
	totals_histogram(seq, times->job);
	BPF_SEQ_PRINTF(seq, "],\"wait_histogram\":");
	totals_histogram(seq, times->wait);
	BPF_SEQ_PRINTF(seq, "]}\n");
}

static __noinline void totals_device(struct seq_file *seq, __u32 slot)
{
	const struct device_counts *device = table_at(devices, slot);
	__u64 now_ns = bpf_ktime_get_ns();
	struct device_jobs open;

	if (!device || !device->name[0])
		return;
	open = device_jobs(slot);
	BPF_SEQ_PRINTF(seq, "{\"type\":\"device\",");
	totals_time(seq, device, device_busy_ns(device, now_ns));
	if (lacks_jobs(device))
		BPF_SEQ_PRINTF(seq,
			       "\"jobs\":null,\"errors\":null,\"queued\":null,\"running\":null,"
			       "\"shader_busy_ns\":null,");
	else
		BPF_SEQ_PRINTF(seq,
			       "\"jobs\":%llu,\"errors\":%llu,\"queued\":%u,\"running\":%u,"
			       "\"shader_busy_ns\":%llu,",
			       device->jobs, device->errors, open.queued, open.running,
			       device_shader_busy_ns(device, now_ns));
	BPF_SEQ_PRINTF(seq, "\"lost_events\":%llu,\"slot\":%u,\"flags\":%u,\"run_time_changes\":%u",
		       device->lost_events, slot, device->flags, device->run_time_changes);
	if (device->flags & DEVICE_RUN_TIMES) {
		BPF_SEQ_PRINTF(seq, ",");
		totals_engines(seq, device->engines_ns);
	}
	BPF_SEQ_PRINTF(seq, "}\n");
}

/* A reader in a cgroup namespace cannot otherwise know which paths are its own. */
static __noinline void totals_header(struct seq_file *seq)
{
	const struct state *shared = table_at(state, 0);
	struct cgroup_path path = {};

	if (!shared)
		return;
	BPF_SEQ_PRINTF(seq,
		       "{\"type\":\"header\",\"schema\":1,\"now_ns\":%llu,\"since_ns\":%llu,"
		       "\"since_realtime_ns\":%llu,\"flags\":%u,"
		       "\"lost_events\":%llu,\"reader_cgroup_id\":%llu,\"reader_cgroup\":\"",
		       bpf_ktime_get_ns(), shared->since_ns, shared->since_realtime_ns,
		       shared->flags, shared->lost_events, task_cgroup_id(bpf_get_current_task()));
	format_cgroup_path(&path, task_cgroup(bpf_get_current_task()));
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

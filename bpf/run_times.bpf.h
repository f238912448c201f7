/* SPDX-License-Identifier: (MIT OR GPL-2.0) */
/*
 * Accounting for hardware that counts by itself how long each queue has run. Nothing here knows a
 * driver. A front end says whose a queue is, passes on each rise of its run time, and says when the
 * queue has ended. The last two often happen in a worker, after the process has gone.
 *
 * A queue does not hold its process's slot, since it may be idle for ever. If the slot is given to
 * another process, the queue's time goes to the tenant `other`, as its earlier time did.
 */
#ifndef BPF_RUN_TIMES_H
#define BPF_RUN_TIMES_H

#include "rings.bpf.h"
#include "tenants.bpf.h"
#include "watch.bpf.h"

/* A process's slot and that slot's generation. 0 is no owner. */
static __always_inline __u64 queue_owner(__u32 slot, const struct process_counts *process)
{
	return 1ULL << 32 | slot << 16 | process->generation;
}

static __always_inline __u16 owner_slot(__u64 owner)
{
	return owner >> 16;
}

/* Holds the slot and returns its entry, unless it has had a new tenant since @generation. */
static __always_inline struct tenant_counts *tenant_hold_same(enum tenant_table table, __u16 slot,
							      __u16 generation)
{
	struct tenant_counts *tenant = tenant_at(table, slot);

	if (!tenant)
		return NULL;
	if (atomic_fetch_add(&tenant->outstanding, 1) < TENANT_REASSIGNING &&
	    READ_ONCE(tenant->generation) == generation)
		return tenant;
	tenant_release(tenant);
	return NULL;
}

static __always_inline struct process_counts *owner_hold(__u64 owner)
{
	return owner ? (void *)tenant_hold_same(TABLE_PROCESSES, owner_slot(owner), owner) : NULL;
}

/* Tells readers to look at the tenants again. */
__noinline int run_times_changed(__u32 device_slot)
{
	struct device_counts *device = table_at(devices, device_slot);

	order_memory();
	if (device)
		atomic_add(&device->run_time_changes, 1);
	return 0;
}

/* Returns the slot of the `struct device` at @address, or NO_SLOT. @flags describe the device. */
__noinline int run_time_device(__u64 address, __u32 flags)
{
	struct device_counts *device;
	struct ring_names names = {};
	__u32 slot;

	bpf_probe_read_kernel_str(names.device, sizeof(names.device),
				  BPF_CORE_READ((const struct device *)address, kobj.name));
	slot = device_get(&names);
	device = table_at(devices, slot);
	if (device)
		WRITE_ONCE(device->flags, flags);
	else
		count_loss(NO_SLOT);
	return slot;
}

/* Gives the process of @task and its cgroup their slots. Returns the process as an owner. */
__noinline __u64 owner_of_task(__u64 task, __u32 device_slot)
{
	__u32 slot = tenant_get(TABLE_PROCESSES, process_identity(task), device_slot, task);
	__u32 cgroup_slot = tenant_get(TABLE_CGROUPS, task_cgroup_id(task), device_slot, task);
	struct tenant_counts *cgroup = tenant_at(TABLE_CGROUPS, cgroup_slot);
	struct process_counts *process = table_at(processes, slot);
	__u64 owner;

	if (!process || !cgroup)
		return 0;
	if (process->kind == TENANT_NAMED)
		bpf_probe_read_kernel(process->name, COMM_BYTES,
				      (const char *)leader_of(task) +
					      bpf_core_field_offset(struct task_struct, comm));
	if (process->kind != TENANT_NAMED || cgroup->kind != TENANT_NAMED)
		count_loss(device_slot);
	process->cgroup_slot = cgroup_slot;
	process->cgroup_generation = cgroup->generation;
	watchers_of(slot, task);
	/* A full table would otherwise give up these two slots first. */
	process->last_done_ns = cgroup->last_done_ns = bpf_ktime_get_ns();
	owner = queue_owner(slot, process);
	order_memory();
	tenant_release((struct tenant_counts *)process);
	tenant_release(cgroup);
	return owner;
}

struct pid_search {
	__u64 owner;
	__u64 start_ns;
	__u32 pid;
	__u32 device_slot;
};

static long pid_search_step(__u32 index, struct pid_search *search)
{
	const struct process_counts *process = table_at(processes, FIXED_SLOTS + index);

	if (process && process->key && process->pid == search->pid &&
	    process->device_slot == search->device_slot &&
	    process->start_boottime_ns >= search->start_ns) {
		search->owner = queue_owner(FIXED_SLOTS + index, process);
		search->start_ns = process->start_boottime_ns;
	}
	return LOOP_ON;
}

/* The latest process with @pid that has a slot for the device, as an owner; 0 if there is none. */
__noinline __u64 owner_of_pid(__u32 pid, __u32 device_slot)
{
	struct pid_search search = { .pid = pid, .device_slot = device_slot };

	bpf_loop(MAX_PROCESSES, pid_search_step, &search, 0);
	return search.owner;
}

/* A watch may have begun since the owner last submitted. @task is probably one of the owner's. */
__noinline int owner_update_watchers(__u64 owner, __u64 task)
{
	const struct process_counts *process = table_at(processes, owner_slot(owner));

	if (process && process->pid == (__u32)BPF_CORE_READ((const struct task_struct *)task, tgid))
		watchers_of(owner_slot(owner), task);
	return 0;
}

/* Whether the process started after the programs were attached, so that all its time counts. */
__noinline int owner_is_new(__u64 owner)
{
	const struct process_counts *process = table_at(processes, owner_slot(owner));
	const struct state *shared = table_at(state, 0);

	return process && shared &&
	       bpf_ktime_get_boot_ns() - process->start_boottime_ns <
		       bpf_ktime_get_ns() - shared->attached_ns;
}

/* @change is 1 if the owner has one more queue, and -1 if it has one fewer. */
__noinline int owner_change_queues(__u64 owner, int change)
{
	struct process_counts *process = owner_hold(owner);

	if (!process)
		return 0;
	process->has_run_times = process->kind == TENANT_NAMED;
	atomic_add(&process->open_queues, change);
	run_times_changed(process->device_slot);
	tenant_release((struct tenant_counts *)process);
	return 0;
}

/* Adds @ns, which may be negative. False if the slot has had a new tenant since @generation. */
__noinline int tenant_add_run_time(__u32 table, __u32 slot, __u32 generation, __u32 engine,
				   __s64 ns)
{
	struct tenant_counts *tenant = tenant_hold_same(table, slot, generation);
	__u64 *engine_ns;

	if (!tenant)
		return false;
	engine_ns = element_at(tenant->engines_ns, engine, ENGINE_COUNT);
	if (engine_ns) {
		if (ns < 0)
			ns = -min(-ns, *engine_ns);
		atomic_add(engine_ns, ns);
		atomic_add(&tenant->busy_ns, ns);
		tenant->last_done_ns = bpf_ktime_get_ns();
	}
	order_memory();
	tenant_release(tenant);
	return true;
}

/* Adds @ns to the owner and to the cgroup that it is in now. */
__noinline int owner_add_run_time(__u64 owner, __u32 device_slot, __u32 engine, __s64 ns)
{
	const struct process_counts *process = table_at(processes, owner_slot(owner));
	__u32 other = FIXED_SLOT(device_slot, TENANT_OTHER);
	bool has_slot;

	if (!process)
		return 0;
	has_slot =
		tenant_add_run_time(TABLE_PROCESSES, owner_slot(owner), (__u16)owner, engine, ns);
	if (!has_slot)
		tenant_add_run_time(TABLE_PROCESSES, other, 0, engine, ns);
	if (!has_slot || !tenant_add_run_time(TABLE_CGROUPS, process->cgroup_slot,
					      process->cgroup_generation, engine, ns))
		tenant_add_run_time(TABLE_CGROUPS, other, 0, engine, ns);
	return 0;
}

/* Takes back the time of the owner's jobs, before its first queue gives the true time. */
__noinline int owner_forget_job_time(__u64 owner)
{
	const struct process_counts *process = table_at(processes, owner_slot(owner));

	if (!process || process->has_run_times)
		return 0;
	for (int engine = 0; engine < ENGINE_COUNT; engine++)
		owner_add_run_time(owner, process->device_slot, engine,
				   -process->engines_ns[engine]);
	return 0;
}

/* A queue of @owner has run for @ns more, on a kind of engine of which the card has @instances. */
__noinline int run_time_gained(__u64 owner, __u32 device_slot, __u32 engine, __u64 ns,
			       __u32 instances)
{
	struct device_counts *device = table_at(devices, device_slot);
	__u64 *engine_ns = device ? element_at(device->engines_ns, engine, ENGINE_COUNT) : NULL;
	__u64 busy_ns;

	if (!device || !engine_ns || !ns)
		return 0;
	owner_add_run_time(owner ?: FIXED_SLOT(device_slot, TENANT_UNKNOWN) << 16, device_slot,
			   engine, ns);
	atomic_add(engine_ns, ns / max(instances, 1));
	/* With no jobs to tell when the card was busy, it was so at least as long as any engine. */
	busy_ns = READ_ONCE(device->busy_ns);
	if ((device->flags & DEVICE_NO_JOBS) && *engine_ns > busy_ns)
		__sync_val_compare_and_swap(&device->busy_ns, busy_ns, *engine_ns);
	return run_times_changed(device_slot);
}

#define RAISE_ATTEMPTS 4

/* Raises *@counted to @total, and returns what it was. Two CPUs may read a counter at once. */
static __always_inline __u64 raise_counted(__u64 *counted, __u64 total)
{
	for (int attempt = 0; attempt < RAISE_ATTEMPTS; attempt++) {
		__u64 before = READ_ONCE(*counted);

		if (before >= total)
			break;
		if (atomic_replace(counted, before, total))
			return before;
	}
	return total;
}

#define MAX_OPEN_QUEUES 4096
#define QUEUE_COUNTERS	8

struct open_queue {
	__u64 owner;
	__u64 user; /* for the front end to tell quickly that the owner is the same */
	__u32 device_slot;
	/* For a front end whose queue has a counter for each engine that it uses. */
	struct queue_counter {
		__u64 address;
		__u64 counted_ns;
		__u64 unread_since_ns; /* 0 once it has risen */
	} counters[QUEUE_COUNTERS];
};

/* By the address of the driver's object. The loader creates it only if a front end is attached. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, MAX_OPEN_QUEUES);
	__type(key, __u64);
	__type(value, struct open_queue);
} open_queues SEC(".maps");

static __always_inline struct open_queue *queue_at(__u64 address)
{
	return bpf_map_lookup_elem(&open_queues, &address);
}

/* Makes @owner that of the queue at @address, which may be new. */
__noinline int queue_assign(__u64 address, __u64 owner, __u32 device_slot)
{
	static const struct open_queue empty;
	struct open_queue *queue = queue_at(address);

	if (!queue) {
		bpf_map_update_elem(&open_queues, &address, &empty, BPF_NOEXIST);
		queue = queue_at(address);
	}
	if (!queue)
		return count_loss(device_slot);
	queue->device_slot = device_slot;
	owner_change_queues(owner, 1);
	return owner_change_queues(__sync_lock_test_and_set(&queue->owner, owner), -1);
}

/* The queue has given its last figure. */
__noinline int queue_ended(__u64 address)
{
	struct open_queue *queue = queue_at(address);

	if (!queue)
		return 0;
	owner_change_queues(__sync_lock_test_and_set(&queue->owner, 0), -1);
	return bpf_map_delete_elem(&open_queues, &address);
}

#endif

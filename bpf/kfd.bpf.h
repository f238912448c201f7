/* SPDX-License-Identifier: (MIT OR GPL-2.0) */
/*
 * The front end for KFD, the part of amdgpu that ROCm uses. The kernel never sees ROCm's work, so
 * this counts no time. It notes which processes have had queues on which GPU, and their evictions.
 *
 * It reads no member of the driver's own types, and so works without the driver's BTF. A process is
 * known by the address of its `struct kfd_process`.
 */
#ifndef BPF_KFD_H
#define BPF_KFD_H

#include "tenants.bpf.h"
#include "watch.bpf.h"

/* Of `gpu_id` in `struct kfd_ioctl_create_queue_args`, which is part of the user ABI. */
#define GPU_ID_OFFSET 36

/* A probed function's first three arguments, among the words of `struct pt_regs`. */
#ifdef __TARGET_ARCH_x86
#define ARGUMENT(registers, index) ((registers)[14 - (index)])
#else /* arm64; the loader attaches these programs nowhere else */
#define ARGUMENT(registers, index) ((registers)[index])
#endif

TABLE(kfd_users, struct kfd_user, MAX_KFD_USERS);

/* The address of each entry's process while that lives. Readers must not see kernel addresses. */
static __u64 kfd_processes[MAX_KFD_USERS];

static __always_inline __u64 *kfd_process_at(__u64 slot)
{
	return &kfd_processes[slot % MAX_KFD_USERS];
}

static __always_inline __u32 kfd_user_slots(void)
{
	const struct state *shared = table_at(state, 0);

	return shared ? shared->kfd_user_slots : 0;
}

/* Tells readers that the table has changed. */
static __always_inline void kfd_changed(void)
{
	struct state *shared = table_at(state, 0);

	order_memory();
	if (shared)
		atomic_add(&shared->kfd_changes, 1);
}

enum kfd_event_type {
	KFD_FIND,
	KFD_END,
	KFD_EVICT,
	KFD_RESTORE
};

struct kfd_event {
	__u64 process;
	__u64 now_ns;
	__u32 type;
	__u32 argument; /* the GPU's id, or the cause of an eviction */
	bool found;
};

/* Evictions nest, and the queues run again only after the last restore. */
static long kfd_event_step(__u32 slot, struct kfd_event *event)
{
	struct kfd_user *user = table_at(kfd_users, slot);

	if (!user || READ_ONCE(*kfd_process_at(slot)) != event->process ||
	    (event->type == KFD_FIND && user->gpu_id != event->argument))
		return LOOP_ON;
	event->found = true;
	if (event->type == KFD_FIND)
		return LOOP_STOP;
	if (event->type == KFD_EVICT) {
		__u32 *count = element_at(user->evictions, event->argument, EVICTION_CAUSES);

		if (count)
			atomic_add(count, 1);
		if (!atomic_fetch_add(&user->eviction_depth, 1))
			user->evicted_since_ns = event->now_ns;
	} else if (user->eviction_depth &&
		   (event->type == KFD_END || atomic_fetch_add(&user->eviction_depth, -1) == 1)) {
		atomic_add(&user->evicted_ns, elapsed(user->evicted_since_ns, event->now_ns));
	}
	if (event->type == KFD_END) {
		user->eviction_depth = 0;
		user->ended_ns = event->now_ns;
		WRITE_ONCE(*kfd_process_at(slot), 0);
	}
	return LOOP_ON;
}

/* Applies the event to the process's entry for each GPU. Returns whether it has any. */
__noinline int kfd_apply(__u64 process, __u32 type, __u32 argument)
{
	struct kfd_event event = {
		.process = process, .now_ns = bpf_ktime_get_ns(), .type = type, .argument = argument
	};

	bpf_loop(kfd_user_slots(), kfd_event_step, &event, 0);
	if (event.found && type != KFD_FIND)
		kfd_changed();
	return event.found;
}

/* Slots are taken in turn, so that an entry stays for long after its process has ended. */
static long kfd_take_step(__u32 attempt, struct search *search)
{
	struct state *shared = table_at(state, 0);
	__u32 slot;

	if (!shared)
		return LOOP_STOP;
	slot = atomic_fetch_add(&shared->kfd_users_used, 1) % shared->kfd_user_slots;
	if (!atomic_replace(kfd_process_at(slot), 0, search->key))
		return LOOP_ON;
	search->found = slot;
	return LOOP_STOP;
}

/* The current process asks for a queue. @arguments is the kernel's copy of the ioctl's. */
static __always_inline void kfd_queue_requested(__u64 process, __u64 arguments)
{
	const struct task_struct *task = (const struct task_struct *)bpf_get_current_task();
	struct search search = { .key = process, .found = NO_SLOT };
	const struct watches *all = table_at(watches, 0);
	struct kfd_user *user;
	__u32 gpu_id = 0;

	bpf_probe_read_kernel(&gpu_id, sizeof(gpu_id), (const void *)(arguments + GPU_ID_OFFSET));
	if (!all || kfd_apply(process, KFD_FIND, gpu_id))
		return;
	bpf_loop(kfd_user_slots(), kfd_take_step, &search, 0);
	user = table_at(kfd_users, search.found);
	if (!user) {
		count_loss(NO_SLOT);
		return;
	}

	__sync_lock_test_and_set(&user->since_ns, 0);
	user->ended_ns = user->evicted_ns = user->eviction_depth = 0;
	__builtin_memset(user->evictions, 0, sizeof(user->evictions));
	user->gpu_id = gpu_id;
	describe_process(&user->process, (__u64)task);
	BPF_CORE_READ_INTO(&user->process.name, task, group_leader, comm);
	user->process.watch_serial = READ_ONCE(all->serial);
	user->process.watched_by = watches_above((__u64)task);
	user->cgroup_id = task_cgroup_id((__u64)task);
	format_cgroup_path(&user->cgroup_path, task_cgroup((__u64)task));
	__sync_lock_test_and_set(&user->since_ns, bpf_ktime_get_ns());
	kfd_changed();
}

#endif

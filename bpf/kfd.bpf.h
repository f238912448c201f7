/* SPDX-License-Identifier: (MIT OR GPL-2.0) */
/*
 * The front end for KFD, the part of amdgpu that ROCm uses. The kernel never sees ROCm's work, so
 * this counts no time. It notes which processes have had queues on which GPU, and their evictions.
 *
 * A process is known by the address of its `struct kfd_process`. Only kfd_gpu_id() needs the
 * driver's BTF, and only where the ioctl that creates a queue cannot be probed.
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

/* A GPU or one of its partitions. Before Linux 6.5 the second of these stood for it. */
struct kfd_node {
	unsigned int id;
} __attribute__((preserve_access_index));

struct kfd_dev {
	unsigned int id;
} __attribute__((preserve_access_index));

/* 0, which no GPU has, if it cannot be read. */
static __always_inline __u32 kfd_gpu_id(__u64 address)
{
	const struct kfd_node *node = (const struct kfd_node *)address;
	const struct kfd_dev *dev = (const struct kfd_dev *)address;

	if (bpf_core_field_exists(node->id))
		return BPF_CORE_READ(node, id);
	return bpf_core_field_exists(dev->id) ? BPF_CORE_READ(dev, id) : 0;
}

/* The same from the kernel's copy of the ioctl's arguments. */
static __always_inline __u32 kfd_requested_gpu_id(__u64 arguments)
{
	__u32 gpu_id = 0;

	bpf_probe_read_kernel(&gpu_id, sizeof(gpu_id), (const void *)(arguments + GPU_ID_OFFSET));
	return gpu_id;
}

/* The process is the first member of its `struct process_queue_manager`. */
static __always_inline __u64 kfd_process_of(__u64 manager)
{
	return read_word(manager);
}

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
	KFD_CREATE,
	KFD_DESTROY,
	KFD_END,
	KFD_EVICT,
	KFD_RESTORE
};

struct kfd_event {
	__u64 process;
	__u64 now_ns;
	__u32 type;
	__u32 argument; /* the GPU's id, or the cause of an eviction */
	__u32 queues;	/* how many the process had before a creation */
	bool found;	/* an entry of the process; for a creation, the one for that GPU */
};

/* Evictions nest, and the queues run again only after the last restore. */
static __always_inline void kfd_evicted(struct kfd_user *user, const struct kfd_event *event)
{
	__u32 *count = element_at(user->evictions, event->argument, EVICTION_CAUSES);

	if (count)
		atomic_add(count, 1);
	if (!atomic_fetch_add(&user->eviction_depth, 1))
		user->evicted_since_ns = event->now_ns;
}

static __always_inline void kfd_restored(struct kfd_user *user, __u64 now_ns)
{
	if (user->eviction_depth && atomic_fetch_add(&user->eviction_depth, -1) == 1)
		atomic_add(&user->evicted_ns, elapsed(user->evicted_since_ns, now_ns));
}

/* KFD is told only the queue's number, so it is not known which GPU has one fewer. */
static __always_inline void kfd_destroyed(struct kfd_user *user, __u64 now_ns)
{
	if (user->queues && atomic_fetch_add(&user->queues, -1) == 1 && !user->queues_ended_ns)
		user->queues_ended_ns = now_ns;
}

static __always_inline void kfd_created(struct kfd_user *user, struct kfd_event *event)
{
	event->queues = atomic_fetch_add(&user->queues, 1);
	if (user->gpu_id != event->argument)
		return;
	event->found = true;
	if (user->queues_ended_ns)
		user->since_ns = event->now_ns;
	user->queues_ended_ns = 0;
}

static __always_inline void kfd_ended(struct kfd_user *user, __u32 slot, __u64 now_ns)
{
	if (user->eviction_depth)
		atomic_add(&user->evicted_ns, elapsed(user->evicted_since_ns, now_ns));
	user->eviction_depth = 0;
	user->queues_ended_ns = user->queues_ended_ns ?: now_ns;
	user->ended_ns = now_ns;
	WRITE_ONCE(*kfd_process_at(slot), 0);
}

static long kfd_event_step(__u32 slot, struct kfd_event *event)
{
	struct kfd_user *user = table_at(kfd_users, slot);

	if (!user || READ_ONCE(*kfd_process_at(slot)) != event->process)
		return LOOP_ON;
	event->found |= event->type != KFD_CREATE;
	if (event->type == KFD_EVICT)
		kfd_evicted(user, event);
	else if (event->type == KFD_RESTORE)
		kfd_restored(user, event->now_ns);
	else if (event->type == KFD_DESTROY)
		kfd_destroyed(user, event->now_ns);
	else if (event->type == KFD_END)
		kfd_ended(user, slot, event->now_ns);
	else if (user->since_ns && user->process.pid != bpf_get_current_pid_tgid() >> 32)
		kfd_ended(user, slot, event->now_ns); /* a new process has its address */
	else
		kfd_created(user, event);
	return LOOP_ON;
}

/*
 * Applies the event to the process's entry for each GPU. If a creation finds none for its GPU, this
 * returns how many queues the process now has. Otherwise it returns 0.
 */
__noinline int kfd_apply(__u64 process, __u32 type, __u32 argument)
{
	struct kfd_event event = {
		.process = process, .now_ns = bpf_ktime_get_ns(), .type = type, .argument = argument
	};

	if (!process)
		return 0;
	bpf_loop(kfd_user_slots(), kfd_event_step, &event, 0);
	if (event.found)
		kfd_changed();
	return type == KFD_CREATE && !event.found ? event.queues + 1 : 0;
}

/* Slots are taken in turn, so that an entry stays for long after its queues have ended. */
static long kfd_take_step(__u32 attempt, struct search *search)
{
	struct state *shared = table_at(state, 0);
	const struct kfd_user *user;
	__u64 holder;
	__u32 slot;

	if (!shared)
		return LOOP_STOP;
	slot = atomic_fetch_add(&shared->kfd_users_used, 1) % shared->kfd_user_slots;
	user = table_at(kfd_users, slot);
	holder = READ_ONCE(*kfd_process_at(slot));
	if (!user || (holder && !user->queues_ended_ns) ||
	    !atomic_replace(kfd_process_at(slot), holder, search->key))
		return LOOP_ON;
	search->found = slot;
	return LOOP_STOP;
}

/* The current process asks for a queue. */
static __always_inline void kfd_queue_requested(__u64 process, __u32 gpu_id)
{
	const struct task_struct *task = (const struct task_struct *)bpf_get_current_task();
	struct search search = { .key = process, .found = NO_SLOT };
	const struct watches *all = table_at(watches, 0);
	__u32 queues = kfd_apply(process, KFD_CREATE, gpu_id);
	struct kfd_user *user;

	if (!all || !queues)
		return;
	bpf_loop(kfd_user_slots(), kfd_take_step, &search, 0);
	user = table_at(kfd_users, search.found);
	if (!user) {
		count_loss(NO_SLOT);
		return;
	}

	__sync_lock_test_and_set(&user->since_ns, 0);
	user->queues_ended_ns = user->ended_ns = user->evicted_ns = user->eviction_depth = 0;
	__builtin_memset(user->evictions, 0, sizeof(user->evictions));
	user->gpu_id = gpu_id;
	user->queues = queues;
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

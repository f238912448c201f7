/* SPDX-License-Identifier: (MIT OR GPL-2.0) */
/*
 * The front end for i915. A queue is a `struct i915_gem_context`, and belongs to the process that
 * last submitted to it. It has a `struct intel_context`, with a counter, for each of its engines.
 */
#ifndef BPF_I915_H
#define BPF_I915_H

#include "intel_types.bpf.h"
#include "run_times.bpf.h"

/* A process may be renamed or lose its slot, so submissions look it up again this often. */
#define OWNER_CHECK_NS (100 * NS_PER_MS)

/* The numbers are part of the user ABI. */
enum {
	I915_ENGINE_CLASS_RENDER,
	I915_ENGINE_CLASS_COPY,
	I915_ENGINE_CLASS_VIDEO,
	I915_ENGINE_CLASS_COMPUTE = 4,
};

static __always_inline __u32 i915_engine_kind(__u32 class)
{
	switch (class) {
	case I915_ENGINE_CLASS_RENDER:
		return ENGINE_GRAPHICS;
	case I915_ENGINE_CLASS_COPY:
		return ENGINE_COPY;
	case I915_ENGINE_CLASS_VIDEO:
		return ENGINE_VIDEO;
	case I915_ENGINE_CLASS_COMPUTE:
		return ENGINE_COMPUTE;
	default:
		return ENGINE_OTHER;
	}
}

/*
 * Returns by how much the counter of the `struct intel_context` at @address has risen, given its
 * @total_ns. The first total of each is only the starting point.
 */
__noinline __u64 i915_counter_gain(struct open_queue *queue, __u64 address, __u64 total_ns)
{
	if (!queue)
		return 0;
	for (int i = 0; i < QUEUE_COUNTERS; i++) {
		struct queue_counter *counter = &queue->counters[i];
		__u64 gain_ns;

		if (!READ_ONCE(counter->address) && atomic_replace(&counter->address, 0, ~0ULL)) {
			counter->counted_ns = total_ns;
			counter->unread_since_ns = bpf_ktime_get_ns();
			order_memory();
			WRITE_ONCE(counter->address, address);
			return 0;
		}
		if (READ_ONCE(counter->address) != address)
			continue;
		gain_ns = total_ns - raise_counted(&counter->counted_ns, total_ns);
		if (!gain_ns || !counter->unread_since_ns)
			return gain_ns;
		/* The starting point of a busy context may have been seconds out of date. */
		gain_ns = min(gain_ns, elapsed(counter->unread_since_ns, bpf_ktime_get_ns()));
		counter->unread_since_ns = 0;
		return gain_ns;
	}
	return count_loss(queue->device_slot);
}

/* What the context had run when the driver last read its counter. */
static __always_inline __u64 i915_total_ns(const struct intel_context *ce)
{
	return BPF_CORE_READ(ce, stats.runtime.total) *
	       BPF_CORE_READ(ce, engine, gt, clock_period_ns);
}

static __always_inline __u64 i915_queue_of(const struct intel_context *ce)
{
	return (__u64)BPF_CORE_READ(ce, gem_context);
}

static __always_inline void i915_count(const struct intel_context *ce, __u64 total_ns)
{
	struct open_queue *queue = queue_at(i915_queue_of(ce));
	__u64 gain_ns = queue ? i915_counter_gain(queue, (__u64)ce, total_ns) : 0;
	const struct drm_i915_private *i915;
	__u32 class, instances = 1;

	if (!queue || !gain_ns)
		return;
	i915 = BPF_CORE_READ(ce, engine, i915);
	class = BPF_CORE_READ(ce, engine, uabi_class);
	if (bpf_core_field_exists(i915->engine_uabi_class_count))
		instances = READ_ELEMENT(i915, engine_uabi_class_count, class);
	run_time_gained(queue->owner, queue->device_slot, i915_engine_kind(class), gain_ns,
			instances);
}

static __always_inline void i915_assign(const struct intel_context *ce, __u64 task)
{
	/* The driver reads no counter before Gen8, or with GuC submission on Linux 6.1. */
	bool has_counter = !bpf_core_field_exists(ce->ops) ||
			   (BPF_CORE_READ(ce, ops, flags) & COPS_RUNTIME_CYCLES);
	__u32 device_slot = run_time_device((__u64)BPF_CORE_READ(ce, engine, i915, drm.dev),
					    DEVICE_NO_JOBS | (has_counter ? DEVICE_RUN_TIMES : 0));

	if (device_slot != NO_SLOT)
		queue_assign(i915_queue_of(ce), owner_of_task(task, device_slot), device_slot);
}

/* Changes whenever owner_of_task() might give the current task another result. */
static __always_inline __u64 i915_user_stamp(void)
{
	const struct task_struct *task = bpf_get_current_task_btf();
	const struct watches *all = table_at(watches, 0);
	__u64 stamp = mix(cgroups_stamp(task), task->group_leader->start_boottime + task->tgid);

	return mix(mix(stamp, all ? all->serial : 0), bpf_ktime_get_ns() / OWNER_CHECK_NS);
}

static __always_inline void i915_submitted(const struct intel_context *ce)
{
	__u64 address = i915_queue_of(ce), user = i915_user_stamp();
	struct open_queue *queue = queue_at(address);

	if (!address || (bpf_get_current_task_btf()->flags & PF_KTHREAD))
		return;
	if (!queue || queue->user != user) {
		i915_assign(ce, bpf_get_current_task());
		queue = queue_at(address);
		if (queue)
			queue->user = user;
	}
	i915_count(ce, i915_total_ns(ce));
}

/*
 * Someone reads the client's fdinfo. With execlists @total_ns has the time since the context was
 * switched in too, which its counter will show only at the next switch. This also finds the
 * contexts that have had no submission since the attach.
 */
static __always_inline void i915_total_read(const struct intel_context *ce, __u64 total_ns)
{
	const struct i915_gem_context *context = (const void *)i915_queue_of(ce);
	const struct open_queue *queue;
	__u64 task;

	if (!context || !total_ns)
		return;
	task = task_of_pid(READ_OR(context, pid, NULL));
	queue = queue_at((__u64)context);
	if (queue)
		owner_update_watchers(queue->owner, task);
	else if (task)
		i915_assign(ce, task);
	i915_count(ce, total_ns);
}

#endif

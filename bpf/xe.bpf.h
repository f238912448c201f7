/* SPDX-License-Identifier: (MIT OR GPL-2.0) */
/*
 * The front end for xe. A queue is a `struct xe_exec_queue`, and belongs to the process that
 * created it. The driver reads a queue's counter at a read of fdinfo and at the queue's end, and
 * adds the rise to a total that the file has for each class of engine.
 */
#ifndef BPF_XE_H
#define BPF_XE_H

#include "intel_types.bpf.h"
#include "run_times.bpf.h"

/* From the address of a file's total to its value. An entry is needed only during an update. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 256);
	__type(key, __u64);
	__type(value, __u64);
} xe_totals SEC(".maps");

#define XE_CLASS(name) bpf_core_enum_value(enum xe_engine_class, XE_ENGINE_CLASS_##name)

static __always_inline __u32 xe_engine_kind(__u32 class)
{
	if (class == XE_CLASS(RENDER))
		return ENGINE_GRAPHICS;
	if (class == XE_CLASS(COMPUTE))
		return ENGINE_COMPUTE;
	if (class == XE_CLASS(COPY))
		return ENGINE_COPY;
	/* Despite their name, these engines encode too. */
	return class == XE_CLASS(VIDEO_DECODE) ? ENGINE_VIDEO : ENGINE_OTHER;
}

static __always_inline __u64 ticks_to_ns(__u64 ticks, __u64 hertz)
{
	return ticks / hertz * NS_PER_SEC + ticks % hertz * NS_PER_SEC / hertz;
}

static __always_inline __u32 xe_device_slot(const struct xe_device *xe)
{
	return run_time_device((__u64)BPF_CORE_READ(xe, drm.dev), DEVICE_RUN_TIMES);
}

/* The queue is not tied to its file yet. The kernel's own queues never get a figure. */
static __always_inline void xe_queue_created(const struct xe_exec_queue *q)
{
	__u32 device_slot = xe_device_slot(BPF_CORE_READ(q, gt, tile, xe));

	if (device_slot != NO_SLOT && !(bpf_get_current_task_btf()->flags & PF_KTHREAD))
		queue_assign((__u64)q, owner_of_task(bpf_get_current_task(), device_slot),
			     device_slot);
}

/* The address of the total to which @q adds, or 0. */
static __always_inline __u64 xe_total_of(const struct xe_exec_queue *q)
{
	__u64 file = (__u64)BPF_CORE_READ(q, xef);

	return file ? file + bpf_core_field_offset(struct xe_file, run_ticks) +
			       BPF_CORE_READ(q, class) * sizeof(__u64) :
		      0;
}

/* A total that has fallen is that of a new file at the same address. */
static __always_inline void xe_before_update(const struct xe_exec_queue *q)
{
	__u64 address = xe_total_of(q), *counted = bpf_map_lookup_elem(&xe_totals, &address);
	__u64 before = counted ? READ_ONCE(*counted) : 0, ticks = read_word(address);

	if (!counted)
		bpf_map_update_elem(&xe_totals, &address, &ticks, BPF_NOEXIST);
	else if (ticks < before)
		__sync_val_compare_and_swap(counted, before, ticks);
}

/* A task of the process that uses the file; 0 if the file is closed or the process has gone. */
static __always_inline __u64 xe_task_of(const struct xe_file *xef)
{
	const struct drm_file *file = READ_OR(xef, drm, NULL);
	__u64 link = (__u64)file + bpf_core_field_offset(struct drm_file, lhead);

	/* A freed file may still point at @xef, but the list no longer points back at it. */
	if (BPF_CORE_READ(file, driver_priv) != xef ||
	    (__u64)BPF_CORE_READ(file, lhead.next, prev) != link)
		return 0;
	return task_of_pid(BPF_CORE_READ(file, pid));
}

/* That process, or else the one that opened the file, as an owner; 0 if it is not known. */
static __always_inline __u64 xe_owner_of_file(const struct xe_file *xef, __u32 device_slot)
{
	__u64 task = xe_task_of(xef);

	return task ? owner_of_task(task, device_slot) :
		      owner_of_pid(READ_OR(xef, pid, 0), device_slot);
}

/*
 * Finds the owner of a queue whose creation was not seen: it is older than the attach, or is of a
 * kind that has another tracepoint. Returns whether its first rise counts. That of an old queue may
 * be the work of hours, so its process keeps the time of its jobs so far.
 */
static __always_inline bool xe_adopt(const struct xe_exec_queue *q)
{
	const struct xe_file *xef = BPF_CORE_READ(q, xef);
	__u32 device_slot = xe_device_slot(BPF_CORE_READ(xef, xe));
	__u64 owner = device_slot != NO_SLOT ? xe_owner_of_file(xef, device_slot) : 0;
	bool is_new = owner && owner_is_new(owner);

	/* A kernel thread is ending the queue, so there will be no second reading. */
	if (!owner || (!is_new && (bpf_get_current_task_btf()->flags & PF_KTHREAD)))
		return false;
	if (is_new)
		owner_forget_job_time(owner);
	queue_assign((__u64)q, owner, device_slot);
	return is_new;
}

static __always_inline void xe_after_update(const struct xe_exec_queue *q)
{
	__u64 address = xe_total_of(q), *counted = bpf_map_lookup_elem(&xe_totals, &address);
	__u64 ticks = read_word(address), before = counted ? raise_counted(counted, ticks) : ticks;
	const struct xe_gt *gt = BPF_CORE_READ(q, gt);
	__u32 hertz, class, instances = 1;
	const struct open_queue *queue;

	if (!address || (!queue_at((__u64)q) && !xe_adopt(q)))
		return;
	queue = queue_at((__u64)q);
	if (!queue)
		return;
	hertz = BPF_CORE_READ(gt, info.reference_clock);
	if (!counted || !hertz) {
		count_loss(queue->device_slot);
		return;
	}
	owner_update_watchers(queue->owner, xe_task_of(BPF_CORE_READ(q, xef)));
	class = BPF_CORE_READ(q, class);
	if (bpf_core_field_exists(gt->user_engines.instances_per_class))
		instances = READ_ELEMENT(gt, user_engines.instances_per_class, class);
	run_time_gained(queue->owner, queue->device_slot, xe_engine_kind(class),
			ticks_to_ns(ticks, hertz) - ticks_to_ns(before, hertz), instances);
}

#endif

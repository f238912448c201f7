/* SPDX-License-Identifier: (MIT OR GPL-2.0) */
/*
 * The members of i915's, xe's and the DRM core's types that the Intel front ends read. These types
 * are in the BTF of modules that most machines lack. libbpf relocates every function that is not
 * inlined, whether or not a loaded program calls it, so only inlined code may name them.
 */
#ifndef BPF_INTEL_TYPES_H
#define BPF_INTEL_TYPES_H

#include "compat.bpf.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct drm_device {
	struct device *dev;
};

struct drm_file {
	struct pid *pid;	/* of the process that made the latest ioctl */
	struct list_head lhead; /* in its device's list of open files */
	void *driver_priv;
};

struct drm_i915_private {
	struct drm_device drm;
	unsigned int engine_uabi_class_count[1];
};

struct intel_gt {
	__u32 clock_period_ns;
};

struct intel_engine_cs {
	struct drm_i915_private *i915;
	struct intel_gt *gt;
	__u8 uabi_class; /* wider on older kernels, where this is its low byte */
};

struct i915_gem_context {
	struct pid *pid; /* of the thread that first used it */
};

#define COPS_RUNTIME_CYCLES (1 << 1)

struct intel_context_ops {
	unsigned long flags;
};

struct intel_context {
	struct intel_engine_cs *engine;
	struct i915_gem_context *gem_context; /* NULL for the kernel's own work */
	struct {
		struct {
			__u64 total;
		} runtime;
	} stats;
	const struct intel_context_ops *ops;
};

struct i915_request {
	struct intel_context *context;
};

enum xe_engine_class {
	XE_ENGINE_CLASS_RENDER,
	XE_ENGINE_CLASS_VIDEO_DECODE,
	XE_ENGINE_CLASS_COPY,
	XE_ENGINE_CLASS_COMPUTE,
};

struct xe_device {
	struct drm_device drm;
};

struct xe_tile {
	struct xe_device *xe;
};

struct xe_gt {
	struct xe_tile *tile;
	struct {
		__u32 reference_clock;
	} info;
	struct {
		__u8 instances_per_class[1];
	} user_engines;
};

struct xe_file {
	struct xe_device *xe;
	struct drm_file *drm; /* stale once the file is closed */
	__u64 run_ticks[1];
	int pid; /* of the process that opened it */
};

struct xe_exec_queue {
	struct xe_file *xef; /* NULL for the kernel's own work */
	struct xe_gt *gt;
	enum xe_engine_class class;
};

#pragma clang attribute pop

/* For a member without which a driver can still be counted. */
#define READ_OR(pointer, member, otherwise) \
	(bpf_core_field_exists((pointer)->member) ? BPF_CORE_READ(pointer, member) : (otherwise))

/* CO-RE relocates only constant indexes. */
#define READ_ELEMENT(pointer, array, index)                                             \
	({                                                                              \
		__typeof__((pointer)->array[0]) element_;                               \
		bpf_probe_read_kernel((void *)&element_, sizeof(element_),              \
				      (const char *)(pointer) +                         \
					      bpf_core_field_offset((pointer)->array) + \
					      (index) * sizeof(element_));              \
		element_;                                                               \
	})

/* The task that has @pid as its own, or 0 if that has been reaped. */
static __always_inline __u64 task_of_pid(const struct pid *pid)
{
	__u64 link = read_word((__u64)pid + bpf_core_field_offset(struct pid, tasks));

	return link ? link - bpf_core_field_offset(struct task_struct, pid_links) : 0;
}

#endif

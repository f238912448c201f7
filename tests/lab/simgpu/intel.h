/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * The types through which i915 and xe give a queue's run time, with the real drivers' names. Each
 * has only some of the real members, at other offsets.
 */
#ifndef SIMGPU_INTEL_H
#define SIMGPU_INTEL_H

#include <drm/drm_device.h>

/* A function that programs hook must keep its name, its arguments and each call of it. */
#define HOOKED __attribute__((noipa))

struct drm_i915_private {
	struct drm_device drm;
	unsigned int engine_uabi_class_count[5];
};

struct intel_gt {
	u32 clock_frequency;
	u32 clock_period_ns;
};

struct intel_engine_cs {
	struct drm_i915_private *i915;
	struct intel_gt *gt;
	u16 uabi_class;
};

struct i915_gem_context {
	struct drm_i915_private *i915;
	struct pid *pid;
};

struct intel_context_ops {
	unsigned long flags;
};

struct intel_context {
	struct intel_engine_cs own_engine;
	struct intel_engine_cs *engine;
	struct i915_gem_context *gem_context;
	struct intel_context_stats {
		struct {
			u64 total;
		} runtime;
	} stats;
	const struct intel_context_ops *ops;
	const struct simgpu_meter *hardware;
};

struct i915_request {
	struct intel_engine_cs *engine;
	struct intel_context *context;
};

void lrc_update_runtime(struct intel_context *ce);
u64 intel_context_get_total_runtime_ns(struct intel_context *ce);

enum xe_engine_class {
	XE_ENGINE_CLASS_RENDER,
	XE_ENGINE_CLASS_VIDEO_DECODE,
	XE_ENGINE_CLASS_VIDEO_ENHANCE,
	XE_ENGINE_CLASS_COPY,
	XE_ENGINE_CLASS_OTHER,
	XE_ENGINE_CLASS_COMPUTE,
	XE_ENGINE_CLASS_MAX,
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
		u32 reference_clock;
	} info;
	struct {
		u8 instances_per_class[XE_ENGINE_CLASS_MAX];
	} user_engines;
};

struct xe_file {
	struct xe_device *xe;
	struct drm_file *drm;
	u64 run_ticks[XE_ENGINE_CLASS_MAX];
	pid_t pid;
};

struct xe_exec_queue {
	struct xe_tile own_tile;
	struct xe_gt own_gt;
	struct xe_file *xef;
	struct xe_gt *gt;
	enum xe_engine_class class;
	u64 ctx_timestamp;
};

void xe_exec_queue_update_run_ticks(struct xe_exec_queue *q);
void xe_exec_queue_fini(struct xe_exec_queue *q);

#endif

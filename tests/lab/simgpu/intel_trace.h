/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The tracepoints of i915 and xe that programs hook. Only their arguments matter. */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM simgpu

#if !defined(SIMGPU_INTEL_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define SIMGPU_INTEL_TRACE_H

#include <linux/tracepoint.h>

#include "intel.h"

#undef OBJECT_EVENT
#define OBJECT_EVENT(name, type)                                     \
	TRACE_EVENT(name, TP_PROTO(type *object), TP_ARGS(object),   \
		    TP_STRUCT__entry(__field(const void *, object)), \
		    TP_fast_assign(__entry->object = object;), TP_printk("%p", __entry->object))

OBJECT_EVENT(i915_request_add, struct i915_request);
OBJECT_EVENT(i915_context_free, struct i915_gem_context);
OBJECT_EVENT(xe_exec_queue_create, struct xe_exec_queue);

#endif

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH .
#define TRACE_INCLUDE_FILE intel_trace
#include <trace/define_trace.h>

/* SPDX-License-Identifier: MIT */
/*
 * As much of CUPTI and NVTX as is used here. A test checks this file against the headers of CUDA 12
 * and 13. Records grow from release to release, so each structure is only a record's first part.
 */
#ifndef INJECT_CUPTI_ABI_H
#define INJECT_CUPTI_ABI_H

#include <stddef.h>
#include <stdint.h>

/* The test defines these as the vendor's own types. */
#ifndef NV_TYPE
#define NV_TYPE(ours, theirs) ours
#endif

enum {
	NV_CUPTI_FIRST_VERSION = 18,	/* CUDA 11.8 and the first releases of 12 */
	NV_CUPTI_LAST_VERSION = 139999, /* from CUDA 13 on, the major version times 10000 */

	NV_ERROR_MAX_LIMIT_REACHED = 12, /* the normal end of a buffer */
	NV_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED = 39,

	NV_ACTIVITY_FLAG_FLUSH_FORCED = 1,

	NV_ACTIVITY_KIND_MEMCPY = 1,
	NV_ACTIVITY_KIND_MEMSET = 2,
	NV_ACTIVITY_KIND_DEVICE = 8,
	NV_ACTIVITY_KIND_CONCURRENT_KERNEL = 10,
	NV_ACTIVITY_KIND_MEMCPY2 = 22, /* between two devices */
	NV_ACTIVITY_KIND_MEMORY2 = 49,

	NV_ACTIVITY_MEMCPY_KIND_HTOD = 1,
	NV_ACTIVITY_MEMCPY_KIND_DTOH = 2,
	NV_ACTIVITY_MEMCPY_KIND_DTOD = 8,
	NV_ACTIVITY_MEMCPY_KIND_PTOP = 10,

	NV_ACTIVITY_MEMORY_OPERATION_TYPE_ALLOCATION = 1,
	NV_ACTIVITY_MEMORY_OPERATION_TYPE_RELEASE = 2,
	NV_ACTIVITY_MEMORY_KIND_DEVICE = 3,
	NV_ACTIVITY_MEMORY_KIND_ARRAY = 4,
	NV_ACTIVITY_MEMORY_KIND_DEVICE_STATIC = 6,
};

struct cupti_activity {
	uint32_t kind;
};

struct cupti_kernel {
	uint8_t unused1[16];
	uint64_t start, end, completed;
	uint32_t device, context, stream;
	uint8_t unused2[52];
	const char *name;
	uint8_t unused3[8];
	uint64_t queued;
};

/* A copy of either kind, or a fill, which has no direction. */
struct cupti_copy {
	uint32_t kind;
	uint8_t direction;
	uint64_t bytes, start, end;
	uint32_t device, context, stream;
};

struct cupti_memory {
	uint32_t kind, operation, memory_kind;
	uint8_t unused1[12];
	uint64_t bytes, timestamp;
	uint8_t unused2[12];
	uint32_t device;
};

struct cupti_device {
	uint8_t unused1[112];
	uint32_t id;
	uint8_t unused2[4];
	uint8_t uuid[16];
	uint8_t unused3[8];
	uint8_t visible;
};

typedef NV_TYPE(void *, CUcontext) cupti_context;
typedef NV_TYPE(void *, CUpti_SubscriberHandle) cupti_subscriber;
typedef NV_TYPE(int, CUpti_ActivityKind) cupti_kind;

typedef void (*cupti_callback)(void *data, NV_TYPE(int, CUpti_CallbackDomain) domain, uint32_t id,
			       const void *details);
typedef void (*cupti_request_fn)(uint8_t **buffer, size_t *size, size_t *max_records);
typedef void (*cupti_complete_fn)(cupti_context context, uint32_t stream, uint8_t *buffer,
				  size_t size, size_t valid_size);
typedef uint64_t (*cupti_clock_fn)(void);

/* Our name, the symbol, and the parameters. Each returns a code. */
#define CUPTI_REQUIRED_FUNCTIONS(F)                                                           \
	F(subscribe, cuptiSubscribe, cupti_subscriber *, cupti_callback, void *)              \
	F(unsubscribe, cuptiUnsubscribe, cupti_subscriber)                                    \
	F(set_clock, cuptiActivityRegisterTimestampCallback, cupti_clock_fn)                  \
	F(set_callbacks, cuptiActivityRegisterCallbacks, cupti_request_fn, cupti_complete_fn) \
	F(enable, cuptiActivityEnable, cupti_kind)                                            \
	F(flush, cuptiActivityFlushAll, uint32_t)                                             \
	F(next_record, cuptiActivityGetNextRecord, uint8_t *, size_t,                         \
	  NV_TYPE(struct cupti_activity, CUpti_Activity) **)                                  \
	F(take_dropped, cuptiActivityGetNumDroppedRecords, cupti_context, uint32_t, size_t *)

#define CUPTI_OPTIONAL_FUNCTIONS(F)                                          \
	F(version, cuptiGetVersion, uint32_t *)                              \
	F(timestamp, cuptiGetTimestamp, uint64_t *)                          \
	F(enable_queue_times, cuptiActivityEnableLatencyTimestamps, uint8_t) \
	F(enable_and_dump, cuptiActivityEnableAndDump, cupti_kind)

enum {
	NV_ETID_CALLBACKS = 1,
	NV_CB_MODULE_CORE = 1,
	NV_CB_MODULE_CORE2 = 5,

	NV_CBID_CORE_RangeStartEx = 4,
	NV_CBID_CORE_RangeStartA = 5,
	NV_CBID_CORE_RangeStartW = 6,
	NV_CBID_CORE_RangeEnd = 7,
	NV_CBID_CORE_RangePushEx = 8,
	NV_CBID_CORE_RangePushA = 9,
	NV_CBID_CORE_RangePushW = 10,
	NV_CBID_CORE_RangePop = 11,
	NV_CBID_CORE2_DomainRangeStartEx = 2,
	NV_CBID_CORE2_DomainRangeEnd = 3,
	NV_CBID_CORE2_DomainRangePushEx = 4,
	NV_CBID_CORE2_DomainRangePop = 5,
	NV_CBID_CORE2_DomainRegisterStringA = 10,
	NV_CBID_CORE2_DomainRegisterStringW = 11,
	NV_CBID_CORE2_DomainCreateA = 12,
	NV_CBID_CORE2_DomainCreateW = 13,

	NV_MESSAGE_TYPE_ASCII = 1,
	NV_MESSAGE_TYPE_UNICODE = 2,
	NV_MESSAGE_TYPE_REGISTERED = 3,
	NV_NO_PUSH_POP_TRACKING = -2,
};

typedef void (*nvtx_function)(void);

struct nvtx_callbacks {
	size_t size;
	int (*get_table)(int module, nvtx_function ***table, unsigned int *count);
};

struct nvtx_attributes {
	uint8_t unused[32];
	int32_t message_type;
	const void *message;
};

#endif

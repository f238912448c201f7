// SPDX-License-Identifier: GPL-2.0
/* This compiles only if inject/cupti_abi.h agrees with NVIDIA's headers. */
#include <nvtx3/nvToolsExt.h>

#include "cuda/records.h"

/* Each prototype is checked with their type in place of ours, and each such pair by itself. */
#define NV_TYPE(ours, theirs) theirs
#include "inject/cupti_abi.h"

#define SAME(ours, theirs) _Static_assert((long long)(ours) == (long long)(theirs), #ours)
#define SAME_CUPTI(name)   SAME(NV_##name, CUPTI_##name)
#define SAME_NVTX(name)	   SAME(NV_##name, NVTX_##name)
#define SAME_MEMBER(ours, member, theirs, their_member)                      \
	SAME(offsetof(struct ours, member), offsetof(theirs, their_member)); \
	SAME(sizeof(((struct ours *)0)->member), sizeof(((theirs *)0)->their_member))
#define SAME_JOB(ours, theirs)                         \
	SAME_MEMBER(ours, start, theirs, start);       \
	SAME_MEMBER(ours, end, theirs, end);           \
	SAME_MEMBER(ours, device, theirs, deviceId);   \
	SAME_MEMBER(ours, context, theirs, contextId); \
	SAME_MEMBER(ours, stream, theirs, streamId)

#define SAME_PROTOTYPE(name, symbol, ...)                                                        \
	_Static_assert(                                                                          \
		__builtin_types_compatible_p(__typeof__(&symbol), CUptiResult (*)(__VA_ARGS__)), \
		#symbol);
CUPTI_REQUIRED_FUNCTIONS(SAME_PROTOTYPE)
CUPTI_OPTIONAL_FUNCTIONS(SAME_PROTOTYPE)

SAME(sizeof(void *), sizeof(CUcontext));
SAME(sizeof(void *), sizeof(CUpti_SubscriberHandle));
SAME(sizeof(int), sizeof(CUptiResult));
SAME(sizeof(int), sizeof(CUpti_ActivityKind));
SAME(sizeof(int), sizeof(CUpti_CallbackDomain));
SAME(CUPTI_API_VERSION >= NV_CUPTI_FIRST_VERSION && CUPTI_API_VERSION <= NV_CUPTI_LAST_VERSION, 1);

SAME_CUPTI(ERROR_MAX_LIMIT_REACHED);
SAME_CUPTI(ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED);
SAME_CUPTI(ACTIVITY_FLAG_FLUSH_FORCED);
SAME_CUPTI(ACTIVITY_KIND_MEMCPY);
SAME_CUPTI(ACTIVITY_KIND_MEMSET);
SAME_CUPTI(ACTIVITY_KIND_DEVICE);
SAME_CUPTI(ACTIVITY_KIND_CONCURRENT_KERNEL);
SAME_CUPTI(ACTIVITY_KIND_MEMCPY2);
SAME_CUPTI(ACTIVITY_KIND_MEMORY2);
SAME_CUPTI(ACTIVITY_MEMCPY_KIND_HTOD);
SAME_CUPTI(ACTIVITY_MEMCPY_KIND_DTOH);
SAME_CUPTI(ACTIVITY_MEMCPY_KIND_DTOD);
SAME_CUPTI(ACTIVITY_MEMCPY_KIND_PTOP);
SAME_CUPTI(ACTIVITY_MEMORY_OPERATION_TYPE_ALLOCATION);
SAME_CUPTI(ACTIVITY_MEMORY_OPERATION_TYPE_RELEASE);
SAME_CUPTI(ACTIVITY_MEMORY_KIND_DEVICE);
SAME_CUPTI(ACTIVITY_MEMORY_KIND_ARRAY);
SAME_CUPTI(ACTIVITY_MEMORY_KIND_DEVICE_STATIC);

SAME_MEMBER(cupti_activity, kind, CUpti_Activity, kind);
SAME_JOB(cupti_kernel, kernel_record);
SAME_MEMBER(cupti_kernel, name, kernel_record, name);
SAME_MEMBER(cupti_kernel, queued, kernel_record, queued);
SAME_JOB(cupti_copy, copy_record);
SAME_JOB(cupti_copy, peer_copy_record);
SAME_JOB(cupti_copy, fill_record);
SAME_MEMBER(cupti_copy, direction, copy_record, copyKind);
SAME_MEMBER(cupti_copy, direction, peer_copy_record, copyKind);
SAME_MEMBER(cupti_memory, operation, memory_record, memoryOperationType);
SAME_MEMBER(cupti_memory, memory_kind, memory_record, memoryKind);
SAME_MEMBER(cupti_memory, bytes, memory_record, bytes);
SAME_MEMBER(cupti_memory, timestamp, memory_record, timestamp);
SAME_MEMBER(cupti_memory, device, memory_record, deviceId);
SAME_MEMBER(cupti_device, id, device_record, id);
SAME_MEMBER(cupti_device, uuid, device_record, uuid);
SAME_MEMBER(cupti_device, visible, device_record, isCudaVisible);

SAME_NVTX(ETID_CALLBACKS);
SAME_NVTX(CB_MODULE_CORE);
SAME_NVTX(CB_MODULE_CORE2);
SAME_NVTX(CBID_CORE_RangeStartEx);
SAME_NVTX(CBID_CORE_RangeStartA);
SAME_NVTX(CBID_CORE_RangeStartW);
SAME_NVTX(CBID_CORE_RangeEnd);
SAME_NVTX(CBID_CORE_RangePushEx);
SAME_NVTX(CBID_CORE_RangePushA);
SAME_NVTX(CBID_CORE_RangePushW);
SAME_NVTX(CBID_CORE_RangePop);
SAME_NVTX(CBID_CORE2_DomainRangeStartEx);
SAME_NVTX(CBID_CORE2_DomainRangeEnd);
SAME_NVTX(CBID_CORE2_DomainRangePushEx);
SAME_NVTX(CBID_CORE2_DomainRangePop);
SAME_NVTX(CBID_CORE2_DomainRegisterStringA);
SAME_NVTX(CBID_CORE2_DomainRegisterStringW);
SAME_NVTX(CBID_CORE2_DomainCreateA);
SAME_NVTX(CBID_CORE2_DomainCreateW);
SAME_NVTX(MESSAGE_TYPE_ASCII);
SAME_NVTX(MESSAGE_TYPE_UNICODE);
SAME_NVTX(MESSAGE_TYPE_REGISTERED);
SAME_NVTX(NO_PUSH_POP_TRACKING);

SAME_MEMBER(nvtx_callbacks, get_table, NvtxExportTableCallbacks, GetModuleFunctionTable);
SAME_MEMBER(nvtx_attributes, message_type, nvtxEventAttributes_t, messageType);
SAME_MEMBER(nvtx_attributes, message, nvtxEventAttributes_t, message);

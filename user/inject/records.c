// SPDX-License-Identifier: MIT
/* Turning CUPTI's activity records into ours. drmscope checks their times. */
#include "inject/inject.h"

/* A bit for each ordinal that has had a job. */
static uint64_t used_devices;

static void send_job(struct wire_record job, const char *name)
{
	uint64_t bit = UINT64_C(1) << job.device % WIRE_DEVICES;

	if (!(__atomic_load_n(&used_devices, __ATOMIC_RELAXED) & bit))
		__atomic_fetch_or(&used_devices, bit, __ATOMIC_RELAXED);
	channel_send(job, name);
}

static void send_kernel(const struct cupti_kernel *kernel)
{
	const struct wire_record job = {
		.kind = WIRE_KERNEL,
		.device = kernel->device,
		.context = kernel->context,
		.stream = kernel->stream,
		.start_ns = kernel->start,
		.end_ns = kernel->end,
		.queued_ns = kernel->queued,
	};

	send_job(job, kernel->name ? kernel->name : "unnamed kernel");
}

static const char *copy_name(const struct cupti_copy *copy)
{
	if (copy->kind == NV_ACTIVITY_KIND_MEMSET)
		return "fill";
	switch (copy->direction) {
	case NV_ACTIVITY_MEMCPY_KIND_HTOD:
		return "copy to device";
	case NV_ACTIVITY_MEMCPY_KIND_DTOH:
		return "copy to host";
	case NV_ACTIVITY_MEMCPY_KIND_DTOD:
		return "copy within device";
	case NV_ACTIVITY_MEMCPY_KIND_PTOP:
		return "copy between devices";
	default:
		return "copy";
	}
}

static void send_copy(const struct cupti_copy *copy)
{
	const struct wire_record job = {
		.kind = WIRE_COPY,
		.device = copy->device,
		.context = copy->context,
		.stream = copy->stream,
		.start_ns = copy->start,
		.end_ns = copy->end,
	};

	send_job(job, copy_name(copy));
}

static void send_memory(const struct cupti_memory *memory)
{
	struct wire_record record = {
		.device = memory->device,
		.start_ns = memory->timestamp,
		.bytes = memory->bytes,
	};

	/* The other kinds are the host's memory, or can move there. */
	if (memory->memory_kind != NV_ACTIVITY_MEMORY_KIND_DEVICE &&
	    memory->memory_kind != NV_ACTIVITY_MEMORY_KIND_ARRAY &&
	    memory->memory_kind != NV_ACTIVITY_MEMORY_KIND_DEVICE_STATIC)
		return;
	if (memory->operation == NV_ACTIVITY_MEMORY_OPERATION_TYPE_ALLOCATION)
		record.kind = WIRE_ALLOCATION;
	else if (memory->operation == NV_ACTIVITY_MEMORY_OPERATION_TYPE_RELEASE)
		record.kind = WIRE_RELEASE;
	else
		return;
	channel_send(record, NULL);
}

/* A device that CUDA_VISIBLE_DEVICES hides has a record too, whose number and UUID may be wrong. */
static void describe_device(struct wire_ring *ring, const struct cupti_device *device)
{
	if (!device->visible || device->id >= WIRE_DEVICES)
		return;
	memcpy(ring->devices[device->id].uuid, device->uuid, WIRE_UUID_BYTES);
	__atomic_store_n(&ring->devices[device->id].known, true, __ATOMIC_RELEASE);
}

void send_activity(struct wire_ring *ring, const struct cupti_activity *activity)
{
	const void *record = activity;

	switch (activity->kind) {
	case NV_ACTIVITY_KIND_CONCURRENT_KERNEL:
		send_kernel(record);
		break;
	case NV_ACTIVITY_KIND_MEMCPY:
	case NV_ACTIVITY_KIND_MEMCPY2:
	case NV_ACTIVITY_KIND_MEMSET:
		send_copy(record);
		break;
	case NV_ACTIVITY_KIND_MEMORY2:
		send_memory(record);
		break;
	case NV_ACTIVITY_KIND_DEVICE:
		describe_device(ring, record);
		break;
	default:
		break;
	}
}

bool has_unknown_device(const struct wire_ring *ring)
{
	uint64_t used = __atomic_load_n(&used_devices, __ATOMIC_RELAXED);

	for (size_t i = 0; i < WIRE_DEVICES; i++)
		if (used >> i & 1 && !__atomic_load_n(&ring->devices[i].known, __ATOMIC_RELAXED))
			return true;
	return false;
}

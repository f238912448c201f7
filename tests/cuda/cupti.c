// SPDX-License-Identifier: GPL-2.0
/*
 * A stand-in for CUPTI. It calls back from a thread of its own, writes each buffer's records in
 * reverse order with one of another kind in front, and holds a buffer back while a job in it runs.
 * It aborts on a call that would hang or crash the real one. $STAND_IN_CUPTI names one more fault:
 *
 *   in_use        another tool has subscribed
 *   old_driver    the driver is too old for CUDA 13
 *   untimed       one kernel has no times
 *   dropped       one kernel is dropped
 *   cut           a buffer ends in an unfinished record
 *   late_devices  devices are described only when that is asked for
 *   spare         it asks for a buffer that it never fills or returns
 *   stuck         a flush never returns
 */
#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/util.h"
#include "cuda/records.h"
#include "cuda/stand_in.h"

#define LARGEST_RECORD 256
#define FAULTY_KERNEL  3
#define NO_FLUSH       (-1)

struct buffer {
	struct buffer *next;
	uint8_t *bytes;
	size_t size, count, room;
	uint64_t busy_until_ns;
	struct operation operations[];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static pthread_t worker;
static pid_t owner;
static struct buffer *buffers; /* the newest first */
static int flush_wanted = NO_FLUSH;
static bool loaded_by_nvtx, subscribed, queue_times, enabled[CUPTI_ACTIVITY_KIND_COUNT];
static size_t kernels, dropped;
static CUpti_BuffersCallbackRequestFunc request;
static CUpti_BuffersCallbackCompleteFunc complete;
static CUpti_TimestampCallbackFunc clock_callback;

static bool plays(const char *fault)
{
	const char *wanted = getenv("STAND_IN_CUPTI");

	return wanted && streq(wanted, fault);
}

static void *driver_function(const char *name)
{
	return dlsym(dlopen("libcuda.so.1", RTLD_NOW), name);
}

CUptiResult cuptiGetVersion(uint32_t *version)
{
	*version = CUPTI_API_VERSION;
	return CUPTI_SUCCESS;
}

CUptiResult cuptiGetTimestamp(uint64_t *timestamp)
{
	*timestamp = clock_callback ? clock_callback() : clock_ns(CLOCK_REALTIME);
	return CUPTI_SUCCESS;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *subscriber, CUpti_CallbackFunc callback,
			   void *data)
{
	if (plays("old_driver") && CUDA_VERSION >= 13000)
		return CUPTI_ERROR_NOT_INITIALIZED;
	if (subscribed || loaded_by_nvtx || plays("in_use"))
		return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
	subscribed = true;
	*subscriber = (CUpti_SubscriberHandle)&subscribed;
	return CUPTI_SUCCESS;
}

/* Once NVTX has started it, which a range does before CUDA starts, it refuses every other tool. */
int InitializeInjectionNvtx2(void *get_export_table);
int InitializeInjectionNvtx2(void *get_export_table)
{
	loaded_by_nvtx = !owner;
	return 1;
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle subscriber)
{
	subscribed = false;
	return subscriber ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}

static size_t record_size(CUpti_ActivityKind kind)
{
	switch (kind) {
	case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
		return sizeof(kernel_record);
	case CUPTI_ACTIVITY_KIND_MEMCPY:
		return sizeof(copy_record);
	case CUPTI_ACTIVITY_KIND_MEMCPY2:
		return sizeof(peer_copy_record);
	case CUPTI_ACTIVITY_KIND_MEMSET:
		return sizeof(fill_record);
	case CUPTI_ACTIVITY_KIND_MEMORY2:
		return sizeof(memory_record);
	case CUPTI_ACTIVITY_KIND_DEVICE:
		return sizeof(device_record);
	case CUPTI_ACTIVITY_KIND_DRIVER:
		return sizeof(CUpti_ActivityAPI);
	default:
		return 0;
	}
}

CUptiResult cuptiActivityGetNextRecord(uint8_t *buffer, size_t valid_size, CUpti_Activity **record)
{
	uint8_t *next = *record ? (uint8_t *)*record + record_size((*record)->kind) : buffer;

	if (next >= buffer + valid_size)
		return CUPTI_ERROR_MAX_LIMIT_REACHED;
	if (!record_size(((CUpti_Activity *)next)->kind))
		return CUPTI_ERROR_INVALID_KIND;
	*record = (CUpti_Activity *)next;
	return CUPTI_SUCCESS;
}

#define WRITE_JOB(type, ...)                                                          \
	*(type *)to = (type)                                                          \
	{                                                                             \
		.kind = op->kind, .start = start, .end = end, .deviceId = op->device, \
		.contextId = op->device + 1, .streamId = op->stream, __VA_ARGS__      \
	}

/* The bytes of the UUIDs are those of the stand-in for NVML. */
static void write_device(device_record *record, const struct operation *op)
{
	*record =
		(device_record){ .kind = op->kind, .id = op->device, .isCudaVisible = !op->hidden };
	for (size_t i = 0; i < sizeof(record->uuid.bytes); i++)
		record->uuid.bytes[i] = 0xa0 + 0x10 * op->detail + i;
}

static void write_record(void *to, const struct operation *op, uint64_t now_ns, uint64_t offset_ns)
{
	bool timed = op->start_ns && op->end_ns <= now_ns;
	uint64_t start = timed ? op->start_ns + offset_ns : 0,
		 end = timed ? op->end_ns + offset_ns : 0;

	if (op->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)
		WRITE_JOB(kernel_record, .name = op->name,
			  .queued = queue_times ? op->queued_ns + offset_ns : 0);
	else if (op->kind == CUPTI_ACTIVITY_KIND_MEMCPY)
		WRITE_JOB(copy_record, .copyKind = op->detail, .bytes = op->bytes);
	else if (op->kind == CUPTI_ACTIVITY_KIND_MEMCPY2)
		WRITE_JOB(peer_copy_record, .copyKind = op->detail, .bytes = op->bytes);
	else if (op->kind == CUPTI_ACTIVITY_KIND_MEMSET)
		WRITE_JOB(fill_record, .value = UINT32_MAX, .bytes = op->bytes);
	else if (op->kind == CUPTI_ACTIVITY_KIND_DEVICE)
		write_device(to, op);
	else
		*(memory_record *)to = (memory_record){
			.kind = op->kind,
			.memoryOperationType = op->detail,
			.memoryKind = op->on_host ? CUPTI_ACTIVITY_MEMORY_KIND_PINNED :
						    CUPTI_ACTIVITY_MEMORY_KIND_DEVICE,
			.bytes = op->bytes,
			.timestamp = start,
			.deviceId = op->device,
		};
}

/* How far CUPTI's clock is ahead of CLOCK_MONOTONIC; exactly 0 if it is that clock. */
static uint64_t clock_offset_ns(void)
{
	uint64_t before_ns = monotonic_ns(), theirs_ns;

	cuptiGetTimestamp(&theirs_ns);
	return theirs_ns >= before_ns && theirs_ns <= monotonic_ns() ? 0 : theirs_ns - before_ns;
}

static void deliver(struct buffer *buffer)
{
	uint64_t now_ns = monotonic_ns(), offset_ns = clock_offset_ns();
	size_t used = sizeof(CUpti_ActivityAPI);

	*(CUpti_ActivityAPI *)buffer->bytes =
		(CUpti_ActivityAPI){ .kind = CUPTI_ACTIVITY_KIND_DRIVER };
	for (size_t i = buffer->count; i--;) {
		write_record(buffer->bytes + used, &buffer->operations[i], now_ns, offset_ns);
		used += record_size(buffer->operations[i].kind);
	}
	if (plays("cut")) {
		memset(buffer->bytes + used, 0, sizeof(kernel_record));
		used += sizeof(kernel_record);
	}
	complete(NULL, 0, buffer->bytes, buffer->size, used);
	free(buffer);
}

/* With the lock held, takes the newest buffer that a flush with these flags would deliver. */
static struct buffer *take_buffer(int flags)
{
	for (struct buffer **link = &buffers, *buffer; (buffer = *link); link = &buffer->next) {
		if (flags == CUPTI_ACTIVITY_FLAG_FLUSH_FORCED ||
		    (buffer->busy_until_ns <= monotonic_ns() &&
		     (flags != NO_FLUSH || buffer->count == buffer->room))) {
			*link = buffer->next;
			return buffer;
		}
	}
	return NULL;
}

static void *work(void *unused)
{
	pthread_mutex_lock(&lock);
	for (;;) {
		struct buffer *buffer = take_buffer(flush_wanted);

		if (buffer) {
			pthread_mutex_unlock(&lock);
			deliver(buffer);
			pthread_mutex_lock(&lock);
			continue;
		}
		flush_wanted = NO_FLUSH;
		pthread_cond_broadcast(&changed);
		pthread_cond_wait(&changed, &lock);
	}
	return unused;
}

CUptiResult cuptiActivityFlushAll(uint32_t flags)
{
	if (!complete)
		return CUPTI_ERROR_INVALID_OPERATION;
	if (pthread_equal(pthread_self(), worker))
		abort();
	while (getpid() != owner || plays("stuck"))
		pause();
	pthread_mutex_lock(&lock);
	while (flush_wanted != NO_FLUSH)
		pthread_cond_wait(&changed, &lock);
	flush_wanted = flags;
	pthread_cond_broadcast(&changed);
	while (flush_wanted != NO_FLUSH)
		pthread_cond_wait(&changed, &lock);
	pthread_mutex_unlock(&lock);
	return CUPTI_SUCCESS;
}

/* With the lock held. NULL if the client lends none. */
static struct buffer *buffer_with_room(void)
{
	size_t size = 0, max_records = 0, room;
	struct buffer *buffer;
	uint8_t *bytes = NULL;

	if (buffers && buffers->count < buffers->room)
		return buffers;
	pthread_cond_broadcast(&changed);
	request(&bytes, &size, &max_records);
	if (!bytes)
		return NULL;
	room = size / LARGEST_RECORD - 2;
	buffer = malloc(sizeof(*buffer) + room * sizeof(struct operation));
	if (!buffer || (uintptr_t)bytes % 8)
		abort();
	*buffer = (struct buffer){ .next = buffers, .bytes = bytes, .size = size, .room = room };
	return buffers = buffer;
}

static void add_record(const struct operation *operation)
{
	bool faulty = operation->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL &&
		      ++kernels == FAULTY_KERNEL;
	struct buffer *buffer;

	pthread_mutex_lock(&lock);
	buffer = faulty && plays("dropped") ? NULL : buffer_with_room();
	if (buffer) {
		buffer->operations[buffer->count] = *operation;
		if (faulty && plays("untimed"))
			buffer->operations[buffer->count].start_ns = 0;
		buffer->count++;
		buffer->busy_until_ns = max_u64(buffer->busy_until_ns, operation->end_ns);
	} else {
		__atomic_fetch_add(&dropped, 1, __ATOMIC_RELAXED);
	}
	pthread_mutex_unlock(&lock);
}

static void trace(const struct operation *operation)
{
	if (enabled[operation->kind] &&
	    (operation->kind != CUPTI_ACTIVITY_KIND_DEVICE || !plays("late_devices")))
		add_record(operation);
}

/* The last caller wins, and gets the buffers that an earlier one lent. */
CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc on_request,
					   CUpti_BuffersCallbackCompleteFunc on_complete)
{
	request = on_request;
	complete = on_complete;
	if (!owner) {
		owner = getpid();
		((void (*)(tracer_fn))driver_function("stand_in_set_tracer"))(trace);
		pthread_create(&worker, NULL, work, NULL);
		if (plays("spare"))
			request(&(uint8_t *){ 0 }, &(size_t){ 0 }, &(size_t){ 0 });
	}
	return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc callback)
{
	clock_callback = callback;
	return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnableLatencyTimestamps(uint8_t enable)
{
	queue_times = enable;
	return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind)
{
	/* The first makes kernels run one at a time, and the second hides a graph's kernels. */
	if (kind == CUPTI_ACTIVITY_KIND_KERNEL || kind == CUPTI_ACTIVITY_KIND_GRAPH_TRACE)
		abort();
	enabled[kind] = true;
	return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind)
{
	enabled[kind] = false;
	return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnableAndDump(CUpti_ActivityKind kind)
{
	if (kind == CUPTI_ACTIVITY_KIND_DEVICE)
		((void (*)(tracer_fn))driver_function("stand_in_describe_devices"))(add_record);
	return cuptiActivityEnable(kind);
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext context, uint32_t stream, size_t *count)
{
	*count = __atomic_exchange_n(&dropped, 0, __ATOMIC_RELAXED);
	return CUPTI_SUCCESS;
}

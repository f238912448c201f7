// SPDX-License-Identifier: GPL-2.0
/*
 * A stand-in for the CUDA driver. A kernel takes as many nanoseconds as its first parameter says,
 * by the real clock, and streams overlap freely. A copy or a fill takes a nanosecond for each byte.
 *
 * It appends "CARD PID START END" to the file $STAND_IN_KERNELS for each kernel, and with two zeros
 * when the process starts to use a card. The stand-in for NVML answers from that file.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/util.h"
#include "cuda/stand_in.h"

#define STREAMS	       64
#define DEFAULT_STREAM 7

static tracer_fn trace;
static bool starting, started;
static int first_card, device, log_fd = -1;
static uint64_t free_at_ns[STREAMS];
static uintptr_t last_stream = DEFAULT_STREAM;

void stand_in_set_tracer(tracer_fn tracer)
{
	trace = tracer;
}

/* CUDA_VISIBLE_DEVICES may be "1", which hides the first card. Its record is then misleading. */
void stand_in_describe_devices(tracer_fn tracer)
{
	for (int card = 0; card < CARDS; card++)
		tracer(&(struct operation){ .kind = CUPTI_ACTIVITY_KIND_DEVICE,
					    .device = card < first_card ? 0 : card - first_card,
					    .detail = card,
					    .hidden = card < first_card });
}

static void inject(void)
{
	const char *path = getenv("CUDA_INJECTION64_PATH");
	void *library = path ? dlopen(path, RTLD_NOW) : NULL;
	int (*initialize)(void) = library ? dlsym(library, "InitializeInjection") : NULL;

	if (initialize)
		initialize();
}

CUresult cuInit(unsigned int flags)
{
	const char *visible = getenv("CUDA_VISIBLE_DEVICES"), *log = getenv("STAND_IN_KERNELS");

	if (starting)
		abort();
	if (started || flags)
		return flags ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
	starting = true;
	first_card = visible && streq(visible, "1");
	log_fd = log ? open(log, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666) : -1;
	inject();
	if (trace)
		stand_in_describe_devices(trace);
	starting = false;
	started = true;
	return CUDA_SUCCESS;
}

static void log_work(uint64_t start_ns, uint64_t end_ns)
{
	if (log_fd >= 0)
		dprintf(log_fd, "%d %d %" PRIu64 " %" PRIu64 "\n", first_card + device, getpid(),
			start_ns, end_ns);
}

CUresult cuDeviceGet(CUdevice *handle, int ordinal)
{
	*handle = ordinal;
	return started && first_card + ordinal < CARDS ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice handle)
{
	*context = (CUcontext)(uintptr_t)(handle + 1);
	return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext context)
{
	device = (uintptr_t)context - 1;
	log_work(0, 0);
	return CUDA_SUCCESS;
}

CUresult cuModuleLoadData(CUmodule *module, const void *image)
{
	*module = (CUmodule)image;
	return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name)
{
	(void)module;
	*function = (CUfunction)strdup(name);
	return CUDA_SUCCESS;
}

CUresult cuStreamCreate(CUstream *stream, unsigned int flags)
{
	(void)flags;
	*stream = (CUstream)++last_stream;
	return last_stream < STREAMS ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

static CUresult submit(struct operation operation, CUstream stream, uint64_t duration_ns)
{
	operation.device = device;
	operation.stream = stream ? (uintptr_t)stream : DEFAULT_STREAM;
	operation.queued_ns = monotonic_ns();
	operation.start_ns = max_u64(operation.queued_ns, free_at_ns[operation.stream]);
	operation.end_ns = free_at_ns[operation.stream] = operation.start_ns + duration_ns;
	if (operation.kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)
		log_work(operation.start_ns, operation.end_ns);
	if (trace)
		trace(&operation);
	return CUDA_SUCCESS;
}

/* As the benchmark's kernel does, it stores its start and end where its second parameter points. */
CUresult cuLaunchKernel(CUfunction function, unsigned int grid_x, unsigned int grid_y,
			unsigned int grid_z, unsigned int block_x, unsigned int block_y,
			unsigned int block_z, unsigned int shared_bytes, CUstream stream,
			void **parameters, void **extra)
{
	uint64_t duration_ns = *(uint64_t *)parameters[0], *times = *(uint64_t **)parameters[1];
	const struct operation kernel = { .kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
					  .name = (const char *)function };

	submit(kernel, stream, duration_ns);
	if (times) {
		times[1] = free_at_ns[stream ? (uintptr_t)stream : DEFAULT_STREAM];
		times[0] = times[1] - duration_ns;
	}
	return CUDA_SUCCESS;
}

/* With $STAND_IN_OTHER_CONTEXT, the work belongs to another context than the current one. */
CUresult cuCtxSynchronize(void)
{
	if (getenv("STAND_IN_OTHER_CONTEXT"))
		return CUDA_SUCCESS;
	for (size_t i = 0; i < STREAMS; i++) {
		const struct timespec until = to_timespec(free_at_ns[i]);

		while (monotonic_ns() < free_at_ns[i])
			clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
	}
	return CUDA_SUCCESS;
}

static CUresult note_memory(CUpti_ActivityMemoryOperationType type, size_t bytes, bool on_host)
{
	if (trace)
		trace(&(struct operation){ .kind = CUPTI_ACTIVITY_KIND_MEMORY2,
					   .device = device,
					   .detail = type,
					   .on_host = on_host,
					   .bytes = bytes,
					   .start_ns = monotonic_ns() });
	return CUDA_SUCCESS;
}

/* The size is kept in front of the block. */
static void *allocate(size_t bytes, bool on_host)
{
	size_t *block = malloc(sizeof(*block) + bytes);

	if (!block)
		abort();
	*block = bytes;
	note_memory(CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_ALLOCATION, bytes, on_host);
	return block + 1;
}

CUresult cuMemAlloc(CUdeviceptr *address, size_t bytes)
{
	*address = (uintptr_t)allocate(bytes, false);
	return CUDA_SUCCESS;
}

CUresult cuMemAllocHost(void **address, size_t bytes)
{
	*address = allocate(bytes, true);
	return CUDA_SUCCESS;
}

CUresult cuMemFree(CUdeviceptr address)
{
	size_t *block = (size_t *)address - 1, bytes = *block;

	free(block);
	return note_memory(CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_RELEASE, bytes, false);
}

static CUresult copy(CUpti_ActivityKind kind, CUpti_ActivityMemcpyKind direction, size_t bytes,
		     CUstream stream)
{
	return submit((struct operation){ .kind = kind, .detail = direction, .bytes = bytes },
		      stream, bytes);
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void *from, size_t bytes, CUstream stream)
{
	return copy(CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_ACTIVITY_MEMCPY_KIND_HTOD, bytes, stream);
}

CUresult cuMemcpyPeerAsync(CUdeviceptr to, CUcontext to_context, CUdeviceptr from,
			   CUcontext from_context, size_t bytes, CUstream stream)
{
	return copy(CUPTI_ACTIVITY_KIND_MEMCPY2, CUPTI_ACTIVITY_MEMCPY_KIND_PTOP, bytes, stream);
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t bytes, CUstream stream)
{
	return copy(CUPTI_ACTIVITY_KIND_MEMSET, CUPTI_ACTIVITY_MEMCPY_KIND_UNKNOWN, bytes, stream);
}

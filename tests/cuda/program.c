// SPDX-License-Identifier: GPL-2.0
/* A CUDA program for the stand-ins. Its arguments are steps from the table at the end. */
#include <cupti.h>
#include <dlfcn.h>
#include <nvtx3/nvToolsExt.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/util.h"

#define CHECK(call)                                       \
	do {                                              \
		if (call) {                               \
			fputs(#call " failed\n", stderr); \
			exit(99);                         \
		}                                         \
	} while (0)

#define CUPTI(function) ((__typeof__(&function))dlsym(cupti, #function))

static CUstream stream;
static CUdeviceptr last_allocation;
static void *cupti;

static uint64_t number(const char *text)
{
	return strtoull(text, NULL, 10);
}

static void use_device(char **ordinal)
{
	CUcontext context;
	CUdevice device;

	CHECK(cuInit(0));
	CHECK(cuDeviceGet(&device, number(*ordinal)));
	CHECK(cuDevicePrimaryCtxRetain(&context, device));
	CHECK(cuCtxSetCurrent(context));
}

static void new_stream(char **none)
{
	CHECK(cuStreamCreate(&stream, 0));
}

static void launch(char **words)
{
	uint64_t duration_ns = number(words[2]) * NS_PER_US, *times = NULL;
	CUfunction function;

	CHECK(cuModuleGetFunction(&function, NULL, words[0]));
	for (uint64_t i = number(words[1]); i; i--)
		CHECK(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, stream,
				     (void *[]){ &duration_ns, &times }, NULL));
}

static void copy_three_ways(char **us)
{
	size_t bytes = number(*us) * NS_PER_US;

	CHECK(cuMemcpyHtoDAsync(0, NULL, bytes, stream));
	CHECK(cuMemcpyPeerAsync(0, NULL, 0, NULL, bytes, stream));
	CHECK(cuMemsetD8Async(0, 0, bytes, stream));
}

static void synchronize(char **none)
{
	CHECK(cuCtxSynchronize());
}

static void allocate(char **mib)
{
	CHECK(cuMemAlloc(&last_allocation, number(*mib) << 20));
}

static void allocate_on_host(char **mib)
{
	void *address;

	CHECK(cuMemAllocHost(&address, number(*mib) << 20));
}

static void release(char **none)
{
	CHECK(cuMemFree(last_allocation));
}

static void push(char **name)
{
	nvtxRangePushA(*name);
}

static void pop(char **none)
{
	nvtxRangePop();
}

/* As NVTX's C++ and Python wrappers do it, inside a library's own range. */
static void registered_range(char **name)
{
	nvtxEventAttributes_t attributes = { .version = NVTX_VERSION,
					     .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,
					     .messageType = NVTX_MESSAGE_TYPE_REGISTERED };
	nvtxDomainHandle_t library = nvtxDomainCreateA("library");

	attributes.message.registered = nvtxDomainRegisterStringA(library, "in library");
	nvtxDomainRangePushEx(library, &attributes);
	attributes.message.registered = nvtxDomainRegisterStringA(NULL, *name);
	nvtxDomainRangeEnd(NULL, nvtxDomainRangeStartEx(NULL, &attributes));
	nvtxDomainRangePop(library);
}

static void pause_ms(char **ms)
{
	usleep(number(*ms) * 1000);
}

static void say(char **word)
{
	puts(*word);
	fflush(stdout);
}

static void load(char **path)
{
	CHECK(!(cupti = dlopen(*path, RTLD_NOW | RTLD_LOCAL)));
}

/* The child ends by exit(), and so runs the handlers that it has inherited. */
static void fork_helper(char **none)
{
	pid_t child = fork();

	if (!child)
		exit(0);
	CHECK(waitpid(child, NULL, 0) != child);
}

/* The child takes the remaining steps, and the parent waits for it. */
static void fork_worker(char **none)
{
	if (fork())
		exit(wait(NULL) < 0);
}

static void close_all(char **none)
{
	close_range(3, ~0U, 0);
}

static void exit_at_once(char **none)
{
	_exit(0);
}

static void get_killed(char **none)
{
	raise(SIGKILL);
}

static void execute(char **program)
{
	CHECK(execlp(*program, *program, NULL));
}

static void lend(uint8_t **buffer, size_t *size, size_t *max_records)
{
	*buffer = malloc(*size = 1 << 20);
}

static void discard(CUcontext context, uint32_t id, uint8_t *buffer, size_t size, size_t valid_size)
{
}

static uint64_t ticks(void)
{
	return monotonic_ns() * 3 + 1000 * NS_PER_SEC;
}

/* As torch.profiler starts, or with "quiet" a profiler that leaves the clock alone. */
static void start_profiler(char **kind)
{
	CUpti_SubscriberHandle subscriber;

	CHECK(CUPTI(cuptiSubscribe)(&subscriber, NULL, NULL));
	CHECK(CUPTI(cuptiActivityRegisterCallbacks)(lend, discard));
	if (!streq(*kind, "quiet"))
		CHECK(CUPTI(cuptiActivityRegisterTimestampCallback)(ticks));
}

static void stop_profiler(char **none)
{
	CHECK(CUPTI(cuptiActivityFlushAll)(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED));
	CHECK(CUPTI(cuptiActivityDisable)(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));
}

static const struct step {
	const char *name;
	int words;
	void (*take)(char **words);
} steps[] = {
	{ "device", 1, use_device }, /* ORDINAL; starts CUDA */
	{ "stream", 0, new_stream },
	{ "kernels", 3, launch },	  /* NAME COUNT MICROSECONDS */
	{ "copies", 1, copy_three_ways }, /* MICROSECONDS each */
	{ "sync", 0, synchronize },
	{ "alloc", 1, allocate }, /* MIB */
	{ "alloc-host", 1, allocate_on_host },
	{ "free", 0, release },
	{ "push", 1, push },
	{ "pop", 0, pop },
	{ "registered-range", 1, registered_range },
	{ "sleep", 1, pause_ms },
	{ "say", 1, say },
	{ "load", 1, load },
	{ "fork-helper", 0, fork_helper },
	{ "fork-worker", 0, fork_worker },
	{ "close-all", 0, close_all },
	{ "_exit", 0, exit_at_once },
	{ "kill", 0, get_killed },
	{ "exec", 1, execute },
	{ "profiler", 1, start_profiler }, /* after loading libcupti */
	{ "stop-profiler", 0, stop_profiler },
};

int main(int argc, char **argv)
{
	for (int at = 1; at < argc; at++) {
		const struct step *step = steps;

		while (step < steps + ARRAY_SIZE(steps) && !streq(step->name, argv[at]))
			step++;
		CHECK(step == steps + ARRAY_SIZE(steps) || at + step->words >= argc);
		step->take(argv + at + 1);
		at += step->words;
	}
	return 0;
}

// SPDX-License-Identifier: GPL-2.0
/*
 * spin COUNT MICROSECONDS [PERIOD_US [STREAMS]]: in each stream, launches COUNT CUDA kernels that
 * spin for a set time. Prints the time during which any of them ran, by the GPU's own clock, and
 * the mean time that a launch took. It needs only the driver.
 */
#include <dlfcn.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/util.h"

#define MAX_STREAMS	    16
#define STREAM_NON_BLOCKING 1

static const char ptx[] = ".version 6.0\n"
			  ".target sm_50\n"
			  ".address_size 64\n"
			  ".visible .entry spin(.param .u64 duration, .param .u64 times)\n"
			  "{\n"
			  "	.reg .u64 start, now, until, to;\n"
			  "	.reg .pred early;\n"
			  "	mov.u64 start, %globaltimer;\n"
			  "	ld.param.u64 until, [duration];\n"
			  "	add.u64 until, until, start;\n"
			  "again:\n"
			  "	mov.u64 now, %globaltimer;\n"
			  "	setp.lt.u64 early, now, until;\n"
			  "	@early bra again;\n"
			  "	ld.param.u64 to, [times];\n"
			  "	st.u64 [to], start;\n"
			  "	st.u64 [to + 8], now;\n"
			  "	ret;\n"
			  "}\n";

struct times {
	uint64_t start_ns, end_ns;
};

static void *driver;

static void *function_named(const char *name)
{
	void *function = driver ? dlsym(driver, name) : NULL;

	if (!function) {
		fprintf(stderr, "spin: libcuda.so.1 has no %s, or did not load\n", name);
		exit(1);
	}
	return function;
}

static void check(const char *name, int code)
{
	if (code) {
		fprintf(stderr, "spin: %s failed with code %d\n", name, code);
		exit(1);
	}
}

#define CALL(name, parameters, ...) \
	check(#name, ((int(*) parameters)function_named(#name))(__VA_ARGS__))

static void *load_kernel(void)
{
	void *context, *module, *kernel;
	int device;

	driver = dlopen("libcuda.so.1", RTLD_NOW);
	CALL(cuInit, (unsigned int), 0);
	CALL(cuDeviceGet, (int *, int), &device, 0);
	CALL(cuDevicePrimaryCtxRetain, (void **, int), &context, device);
	CALL(cuCtxSetCurrent, (void *), context);
	CALL(cuModuleLoadData, (void **, const void *), &module, ptx);
	CALL(cuModuleGetFunction, (void **, void *, const char *), &kernel, module, "spin");
	return kernel;
}

static int earliest_first(const void *a, const void *b)
{
	const struct times *first = a, *second = b;

	return (first->start_ns > second->start_ns) - (first->start_ns < second->start_ns);
}

static uint64_t union_ns(struct times *times, size_t count)
{
	uint64_t total_ns = 0, covered_ns = 0;

	qsort(times, count, sizeof(*times), earliest_first);
	for (size_t i = 0; i < count; i++) {
		total_ns += sub_u64(times[i].end_ns, max_u64(times[i].start_ns, covered_ns));
		covered_ns = max_u64(covered_ns, times[i].end_ns);
	}
	return total_ns;
}

static uint64_t argument(int argc, char **argv, int index, uint64_t otherwise)
{
	return index < argc ? strtoull(argv[index], NULL, 10) : otherwise;
}

int main(int argc, char **argv)
{
	uint64_t count = argument(argc, argv, 1, 0), stream_count = argument(argc, argv, 4, 1);
	uint64_t duration_ns = argument(argc, argv, 2, 0) * NS_PER_US;
	uint64_t period_ns = argument(argc, argv, 3, 0) * NS_PER_US, began_ns, launching_ns = 0;
	int (*launch)(void *, unsigned int, unsigned int, unsigned int, unsigned int, unsigned int,
		      unsigned int, unsigned int, void *, void **, void **);
	void *streams[MAX_STREAMS], *kernel;
	struct times *times, *next;

	if (argc < 3 || !count || !stream_count || stream_count > MAX_STREAMS) {
		fputs("usage: spin COUNT MICROSECONDS [PERIOD_US [STREAMS]]\n", stderr);
		return 2;
	}
	kernel = load_kernel();
	launch = function_named("cuLaunchKernel");
	/* The kernels write straight to the host's memory, so that there is no copy to count. */
	CALL(cuMemAllocHost_v2, (struct times **, size_t), &times,
	     count * stream_count * sizeof(*times));
	for (size_t i = 0; i < stream_count; i++)
		CALL(cuStreamCreate, (void **, unsigned int), &streams[i], STREAM_NON_BLOCKING);

	began_ns = monotonic_ns();
	next = times;
	for (uint64_t round = 0; round < count; round++) {
		const struct timespec due = to_timespec(began_ns + round * period_ns);
		uint64_t before_ns;

		if (period_ns)
			clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL);
		before_ns = monotonic_ns();
		for (size_t i = 0; i < stream_count; i++, next++)
			check("cuLaunchKernel", launch(kernel, 1, 1, 1, 1, 1, 1, 0, streams[i],
						       (void *[]){ &duration_ns, &next }, NULL));
		launching_ns += monotonic_ns() - before_ns;
	}
	check("cuCtxSynchronize", ((int (*)(void))function_named("cuCtxSynchronize"))());
	count *= stream_count;
	printf("{\"kernels\":%" PRIu64 ",\"busy_ns\":%" PRIu64 ",\"launch_ns\":%" PRIu64 "}\n",
	       count, union_ns(times, count), launching_ns / count);
	return 0;
}

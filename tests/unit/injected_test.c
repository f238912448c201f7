// SPDX-License-Identifier: GPL-2.0
/* The injected library and its reader, with stand-ins for libcuda and libcupti. */
#include "jobs/injected/injected.h"
#include "support/cuda.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>

#define MIB (1 << 20)

static struct injection *injection;
static struct arena arena;
static struct drmscope_record *report;
static struct drmscope_job last_job;
static char last_ring[64], ranges[256];

static void keep_job(void *context, const struct drmscope_job *job)
{
	last_job = *job;
	copy_text(last_ring, sizeof(last_ring), job->ring);
}

static void keep_range(void *context, const struct drmscope_range *range)
{
	snprintf(ranges + strlen(ranges), sizeof(ranges) - strlen(ranges), "%s%s ",
		 range->end_ns ? "/" : "", range->label);
}

static const char *library(void)
{
	return formatted("%s/../lib/drmscope/libdrmscope-inject.so", stand_in_dir());
}

static void begin(unsigned int flags)
{
	const struct cuda_card cards[] = {
		{ .id = H200, .uuid = "GPU-a0a1a2a3-a4a5-a6a7-a8a9-aaabacadaeaf", .watched = true },
		{ .id = A100, .uuid = "GPU-b0b1b2b3-b4b5-b6b7-b8b9-babbbcbdbebf", .watched = true },
	};

	injection_free(injection);
	if (injection_new(library(), flags, &injection) || injection_begin(injection) ||
	    !vec_append(&injection->reader.cards, cards[0]) ||
	    !vec_append(&injection->reader.cards, cards[1]))
		give_up("cannot listen");
	injection->reader.receive_range = keep_range;
	for (char **environment = injection->environment.items; *environment; environment++)
		if (strstr(*environment, "INJECT"))
			putenv(kept(strdup(*environment)));
}

/* Returns the first card that had jobs. */
static const struct drmscope_record *take_report(void)
{
	if (injection_poll(injection, keep_job, NULL))
		give_up("cannot poll");
	report = record_new(&arena);
	injection_report(injection, report);
	return drmscope_record_first(report, DRMSCOPE_SCOPE_DEVICE);
}

/* The library may neither print nor change the exit status. */
static const struct drmscope_record *trace(const char *command)
{
	struct result result;

	begin(0);
	result = run("%s", command);
	if (result.status || *result.out || *result.err)
		give_up("%s gave %d: %s%s", command, result.status, result.out, result.err);
	return take_report();
}

static const char *gap(void)
{
	const struct drmscope_value *jobs = drmscope_record_get(report, DRMSCOPE_JOBS);

	return jobs ? jobs->detail : "";
}

static double figure(const struct drmscope_record *record, enum drmscope_metric metric,
		     const char *label)
{
	uint64_t value;

	return !record || drmscope_record_u64(record, metric, label, &value) ? NAN : value;
}

static const char *text(const struct drmscope_record *record, enum drmscope_metric metric)
{
	const char *value = "";

	if (record)
		drmscope_record_text(record, metric, NULL, &value);
	return value;
}

FIXTURE(cuda){};
FIXTURE_SETUP(cuda)
{
}
FIXTURE_TEARDOWN(cuda)
{
}
FIXTURE_VARIANT(cuda)
{
	int version;
};
FIXTURE_VARIANT_ADD(cuda, 12){ 12 };
FIXTURE_VARIANT_ADD(cuda, 13){ 13 };

TEST_F(cuda, every_kernel_copy_and_fill_is_a_job)
{
	const struct drmscope_record *card;

	CUDA_OR_SKIP(variant->version);
	card = trace("program device 0 copies 100 kernels add 5000 20 sync");
	EXPECT_STREQ("", gap());
	EXPECT_STREQ(H200, text(card, DRMSCOPE_ID));
	EXPECT_NUMBER(5003, figure(card, DRMSCOPE_JOBS, NULL));
	EXPECT_NUMBER(100e6, figure(card, DRMSCOPE_ENGINES_NS, "compute"));
	EXPECT_NUMBER(300e3, figure(card, DRMSCOPE_ENGINES_NS, "copy"));
	EXPECT_STREQ("exact", text(card, DRMSCOPE_BUSY_ACCURACY));
	EXPECT_STREQ(formatted("stream 7 (program %u)", last_job.pid), last_ring);
	EXPECT_EQ(0, last_job.queued_ns);
	EXPECT_EQ(0, injection_pending(injection));
}

TEST_F(cuda, a_device_is_found_by_its_uuid)
{
	CUDA_OR_SKIP(variant->version);
	EXPECT_STREQ(A100, text(trace("program device 1 kernels k 1 9 sync"), DRMSCOPE_ID));
	EXPECT_STREQ(A100, text(trace("CUDA_VISIBLE_DEVICES=1 program device 0 kernels k 1 9 sync"),
				DRMSCOPE_ID));
	EXPECT_STREQ(A100,
		     text(trace("STAND_IN_CUPTI=late_devices program device 1 kernels k 1 9 sync"),
			  DRMSCOPE_ID));
	EXPECT_STREQ("", gap());
}

TEST_F(cuda, the_peak_counts_only_what_is_on_the_card_at_one_time)
{
	const struct drmscope_record *card;

	CUDA_OR_SKIP(variant->version);
	card = trace("for mib in 30 20; do program device 0 alloc-host 99 alloc 5 alloc $mib free "
		     "alloc 10 kernels k 1 9 sync; done");
	EXPECT_NUMBER(35 * MIB, figure(card, DRMSCOPE_MEMORY_USED_BYTES, NULL));
}

TEST_F(cuda, the_real_cupti_without_a_driver_is_reported)
{
	CUDA_OR_SKIP(variant->version);
	trace(formatted("program load %s/real-cupti/libcupti.so.%d device 0 kernels k 1 9 sync",
			cuda_dir(variant->version), variant->version));
	EXPECT_CONTAINS(gap(), "was not traced, because CUPTI failed with error");
}

/* The second stream starts within the first one's 400 ms, unless the machine stalls for as long. */
TEST(streams_and_processes_that_overlap_count_once)
{
	const struct drmscope_record *card;

	CUDA_OR_SKIP(13);
	card = trace("program device 0 kernels k 1 400000 stream kernels k 10 100 sync");
	EXPECT_NUMBER(400e6, figure(card, DRMSCOPE_BUSY_NS, NULL));
	card = trace("program device 0 kernels k 1 800000 say go sync | "
		     "{ read -r go; program device 0 kernels k 1 1000 sync; }");
	EXPECT_NUMBER(800e6, figure(card, DRMSCOPE_BUSY_NS, NULL));
	EXPECT_STREQ("upper_bound", text(drmscope_record_first(card, DRMSCOPE_SCOPE_PROCESS),
					 DRMSCOPE_BUSY_ACCURACY));
}

TEST(queue_times_come_only_when_asked_for)
{
	CUDA_OR_SKIP(13);
	EXPECT_TRUE(isnan(
		figure(trace("program device 0 kernels k 2 9 sync"), DRMSCOPE_WAIT_NS, NULL)));
	begin(DRMSCOPE_INJECT_QUEUE_TIMES);
	must("program device 0 kernels k 2 300000 sync");
	EXPECT_BETWEEN(1, 300e6, figure(take_report(), DRMSCOPE_WAIT_NS, NULL));
}

TEST(whatever_loses_a_record_is_known)
{
	static const char *const cases[][2] = {
		{ "STAND_IN_CUPTI=dropped program device 0 kernels k 5 9 sync",
		  "had 1 records dropped" },
		{ "STAND_IN_CUPTI=cut program device 0 kernels k 5 9 sync", "records dropped" },
		{ "STAND_IN_CUPTI=untimed program device 0 kernels k 5 9 sync",
		  "and 1 with no valid" },
		{ "STAND_IN_CUPTI=in_use program device 0 kernels k 5 9 sync",
		  "already using CUPTI" },
		{ "NVTX_INJECTION64_PATH=libcupti.so.13 program push p device 0 kernels k 5 9 sync",
		  "already using CUPTI" },
		{ "STAND_IN_CUPTI=old_driver program device 0 kernels k 5 9 sync",
		  "with error 15" },
		{ "STAND_IN_CUPTI=stuck program device 0 kernels k 5 9 sync", "its last records" },
		{ "program device 0 kernels k 1 60000000", "and 1 with no valid" },
		{ "program device 0 kernels k 5 9 sync _exit", "its last records" },
		{ "program device 0 kernels k 5 9 sync exec true", "its last records" },
		{ "{ program device 0 kernels k 5 9 sync kill; } 2>/dev/null; :",
		  "its last records" },
		{ "program device 0 kernels k 1200000 0 sync", "records dropped" },
	};

	CUDA_OR_SKIP(13);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		trace(cases[i][0]);
		EXPECT_CONTAINS(gap(), cases[i][1]);
	}
}

/* The profiler's own subscription must succeed, or the program fails. */
TEST(a_profiler_that_takes_over_is_noticed)
{
	static const char *const cases[] = {
		"kernels k 5 9 sync sleep 500 profiler torch kernels k 5 9 sync stop-profiler",
		"kernels k 5 9000 profiler quiet kernels k 5 9 sync stop-profiler",
	};

	CUDA_OR_SKIP(13);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		trace(formatted("program load libcupti.so.13 device 0 %s", cases[i]));
		EXPECT_CONTAINS(gap(), "may have been disturbed");
	}
}

TEST(records_come_while_the_program_runs)
{
	struct child program;

	CUDA_OR_SKIP(13);
	begin(0);
	program = start("exec program device 0 kernels k 5 9 sync sleep 300000");
	while (figure(take_report(), DRMSCOPE_JOBS, NULL) != 5)
		sleep_ms(20);
	EXPECT_EQ(1, injection_pending(injection));
	EXPECT_CONTAINS(gap(), "was still running");
	finish(&program, SIGKILL);
}

TEST(fork_closed_descriptors_and_a_spare_buffer_lose_nothing)
{
	static const char *const cases[] = {
		"program device 0 kernels k 3 9 fork-helper kernels k 4 9 sync",
		"STAND_IN_CUPTI=spare program device 0 kernels k 7 9 sync",
		"program push early fork-worker device 0 kernels k 7 9 sync",
		"program device 0 kernels k 3 9 close-all fork-helper kernels k 4 9 sync",
	};

	CUDA_OR_SKIP(13);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		EXPECT_NUMBER(7, figure(trace(cases[i]), DRMSCOPE_JOBS, NULL));
		EXPECT_STREQ("", gap());
	}
}

TEST(the_program_does_not_depend_on_drmscope)
{
	struct child program;

	CUDA_OR_SKIP(13);
	EXPECT_EQ(NULL, trace("ulimit -f 1; program device 0 kernels k 5 9 sync"));
	program = start("exec program device 0 say started sleep 200 kernels k 1200000 0 sync");
	next_line(&program);
	injection_free(injection);
	injection = NULL;
	EXPECT_EQ(0, finish(&program, 0).status);
	EXPECT_STREQ("", must("program push p device 0 kernels k 5 9 sync 2>&1"));
	EXPECT_STREQ("[libc.so.6]\n",
		     must("readelf -d %s | awk '/NEEDED/ { print $NF }'", library()));
}

TEST(the_programs_own_cupti_comes_first)
{
	const char *site = scratch_dir(), *work = "device 0 kernels k 5 9 sync";

	CUDA_OR_SKIP(13);
	/* The stand-in for 13 fails here, so a complete trace is that for 12's. */
	setenv("STAND_IN_CUPTI", "old_driver", 1);
	trace(formatted("program load %s/libcupti.so.12 %s", cuda_dir(12), work));
	EXPECT_STREQ("", gap());
	must("cd %s && mkdir -p cuda_runtime/lib cuda_cupti/lib driver && cp %s cuda_runtime/lib/libcudart.so.12 "
	     "&& cp %s/libcupti.so.12 cuda_cupti/lib && cp %s/libcuda.so.1 driver",
	     site, library(), cuda_dir(12), cuda_dir(13));
	trace(formatted("program load %s/cuda_runtime/lib/libcudart.so.12 %s", site, work));
	EXPECT_STREQ("", gap());
	trace(formatted("LD_LIBRARY_PATH=%s:%s program %s", cuda_dir(13), cuda_dir(12), work));
	EXPECT_STREQ("", gap());
	trace(formatted("LD_LIBRARY_PATH=%s/driver program %s", site, work));
	EXPECT_CONTAINS(gap(), "was not traced");
}

TEST(outermost_ranges_arrive_even_from_before_cuda_starts)
{
	CUDA_OR_SKIP(13);
	trace("program push load push inner pop device 0 kernels k 1 9 pop pop "
	      "registered-range step push open sync");
	EXPECT_STREQ("load /load step /step open /open ", ranges);
	EXPECT_STREQ("", gap());
}

TEST(a_long_name_is_cut)
{
	CUDA_OR_SKIP(13);
	trace("program device 0 kernels $(printf %09000d 0) 1 9 sync");
	EXPECT_EQ(WIRE_NAME_BYTES, strlen(last_job.label));
}

TEST(another_tools_injection_is_left_alone)
{
	setenv("NVTX_INJECTION64_PATH", "/opt/tool.so", 1);
	begin(0);
	EXPECT_STREQ("/opt/tool.so", getenv("NVTX_INJECTION64_PATH") ?: "");
	setenv("CUDA_INJECTION64_PATH", "none", 1);
	EXPECT_EQ(-EEXIST, injection_new(library(), 0, &injection));
}

/* Greets as the library does, with a ring of @size bytes that has one record of no known kind. */
static void greet(const char *key, off_t size, int seals)
{
	int memory = memfd_create("ring", MFD_ALLOW_SEALING),
	    fd = socket(AF_UNIX, SOCK_SEQPACKET, 0);
	struct wire_greeting greeting = { .version = WIRE_VERSION };
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(memory))] = { 0 };
	const struct msghdr message = { .msg_iov = &(struct iovec){ &greeting, sizeof(greeting) },
					.msg_iovlen = 1,
					.msg_control = control,
					.msg_controllen = sizeof(control) };
	struct sockaddr_un address;
	socklen_t length = wire_address(&address, injection->key);

	*CMSG_FIRSTHDR(&message) =
		(struct cmsghdr){ CMSG_LEN(sizeof(memory)), SOL_SOCKET, SCM_RIGHTS };
	memcpy(CMSG_DATA(CMSG_FIRSTHDR(&message)), &memory, sizeof(memory));
	memcpy(greeting.key, key, WIRE_KEY_BYTES);
	if (write(memory, &(uint64_t){ 1 }, 8) != 8 || ftruncate(memory, size) ||
	    fcntl(memory, F_ADD_SEALS, seals) || connect(fd, (void *)&address, length) ||
	    sendmsg(fd, &message, 0) < 0)
		give_up("cannot greet");
	take_report();
}

TEST(a_ring_needs_the_key_the_size_and_the_seal)
{
	begin(0);
	greet(formatted("%.16s%016d", injection->key, 0), sizeof(struct wire_ring), F_SEAL_SHRINK);
	EXPECT_STREQ("", gap());
	greet(injection->key, sizeof(struct wire_ring), 0);
	EXPECT_CONTAINS(gap(), "could not be received");
	greet(injection->key, 4096, F_SEAL_SHRINK);
	EXPECT_EQ(0, injection->reader.processes.count);
	greet(injection->key, sizeof(struct wire_ring), F_SEAL_SHRINK);
	EXPECT_CONTAINS(gap(), "and 1 with no valid");
}

TEST_HARNESS_MAIN

// SPDX-License-Identifier: MIT
/*
 * Running CUPTI's activity tracing: lending it buffers, flushing them, and noticing when another
 * tool takes it over. Nothing is ever disabled or finalized, since both have hung or crashed
 * programs.
 */
#include "inject/inject.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

/* A buffer is held back while one of its kernels runs, so small ones deliver sooner. */
#define BUFFER_BYTES	(256 << 10)
#define MAX_BUFFERS	4096
#define FLUSH_PERIOD_NS 100000000
/* How long an exiting program waits for a CUPTI that does not answer. */
#define LAST_FLUSH_NS  UINT64_C(5000000000)
#define CLOCK_SLACK_NS 1000000000

/* The signs that CUPTI is using our clock. */
#define CLOCK_IS_CALLED (1U << 0)
#define CLOCK_AGREES	(1U << 1)

/* A buffer that CUPTI has, or whose records are being sent. */
struct loan {
	void *buffer; /* NULL if the entry is free */
	uint64_t since_ns;
};

static struct {
	pid_t pid; /* of the process that is traced, which a child of fork() is not */
	struct cupti cupti;
	struct wire_ring *ring;
	struct loan loans[MAX_BUFFERS];
	bool got_buffer, clock_called;
	unsigned int clock_signs; /* as they were at the start */
	bool asked_for_devices;
	sem_t exiting, flushed;
} tracing;

static bool is_tracing(void)
{
	return __atomic_load_n(&tracing.ring->state, __ATOMIC_RELAXED) == WIRE_TRACING;
}

/* Only the first reason to stop counts. */
static void stop_tracing(enum wire_state state)
{
	__atomic_compare_exchange_n(&tracing.ring->state, &(uint32_t){ WIRE_TRACING }, state, false,
				    __ATOMIC_RELEASE, __ATOMIC_RELAXED);
}

static void count_lost(uint64_t count)
{
	__atomic_fetch_add(&tracing.ring->lost, count, __ATOMIC_RELAXED);
}

static void count_dropped(void)
{
	size_t dropped = 0;

	if (!tracing.cupti.take_dropped(NULL, 0, &dropped))
		count_lost(dropped);
}

/* Replaces the buffer of one loan that has @old. NULL if none has. */
static struct loan *replace_lent(void *old, void *new)
{
	for (struct loan *loan = tracing.loans; loan < tracing.loans + MAX_BUFFERS; loan++)
		if (__atomic_compare_exchange_n(&loan->buffer, &(void *){ old }, new, false,
						__ATOMIC_RELAXED, __ATOMIC_RELAXED))
			return loan;
	return NULL;
}

/* When the oldest buffer that is still out was lent, or UINT64_MAX if none is. */
static uint64_t oldest_loan_ns(void)
{
	uint64_t oldest_ns = UINT64_MAX;

	for (struct loan *loan = tracing.loans; loan < tracing.loans + MAX_BUFFERS; loan++) {
		uint64_t since_ns = __atomic_load_n(&loan->since_ns, __ATOMIC_RELAXED);

		if (__atomic_load_n(&loan->buffer, __ATOMIC_ACQUIRE) && since_ns < oldest_ns)
			oldest_ns = since_ns;
	}
	return oldest_ns;
}

/* It comes from malloc(), because a tool that takes over may get it and free it. */
static void lend_buffer(uint8_t **buffer, size_t *size, size_t *max_records)
{
	struct loan *loan;

	*buffer = malloc(BUFFER_BYTES);
	loan = *buffer ? replace_lent(NULL, *buffer) : NULL;
	if (loan) {
		__atomic_store_n(&loan->since_ns, monotonic_ns(), __ATOMIC_RELAXED);
	} else {
		free(*buffer);
		*buffer = NULL;
	}
	*size = *buffer ? BUFFER_BYTES : 0;
	*max_records = 0;
}

static void take_buffer(cupti_context context, uint32_t stream, uint8_t *buffer, size_t size,
			size_t valid_size)
{
	struct cupti_activity *record = NULL;
	int code = NV_ERROR_MAX_LIMIT_REACHED;
	struct loan *loan;

	(void)context, (void)stream, (void)size;
	if (!buffer || tracing.pid != getpid())
		return;
	loan = replace_lent(buffer, buffer);
	if (!loan) {
		stop_tracing(WIRE_TAKEN_OVER);
		return;
	}
	__atomic_store_n(&tracing.got_buffer, true, __ATOMIC_RELAXED);
	while (valid_size && !(code = tracing.cupti.next_record(buffer, valid_size, &record)))
		send_activity(tracing.ring, record);
	/* An unfinished record ends the walk, and hides those after it. */
	if (code != NV_ERROR_MAX_LIMIT_REACHED)
		count_lost(1);
	count_dropped();
	__atomic_store_n(&loan->buffer, NULL, __ATOMIC_RELEASE);
	free(buffer);
}

static uint64_t tell_time(void)
{
	__atomic_store_n(&tracing.clock_called, true, __ATOMIC_RELAXED);
	return monotonic_ns();
}

static unsigned int read_clock_signs(void)
{
	uint64_t before_ns = monotonic_ns(), theirs_ns;
	unsigned int signs = 0;

	__atomic_store_n(&tracing.clock_called, false, __ATOMIC_RELAXED);
	/* No answer is no sign of a change. */
	if (!tracing.cupti.timestamp || tracing.cupti.timestamp(&theirs_ns))
		return tracing.clock_signs;
	if (__atomic_load_n(&tracing.clock_called, __ATOMIC_RELAXED))
		signs |= CLOCK_IS_CALLED;
	if (theirs_ns + CLOCK_SLACK_NS >= before_ns && theirs_ns <= monotonic_ns() + CLOCK_SLACK_NS)
		signs |= CLOCK_AGREES;
	return signs;
}

/* CUPTI does not say when its callbacks are replaced, but torch.profiler replaces the clock too. */
static bool flush(uint32_t flags)
{
	int code;

	if (tracing.clock_signs & ~read_clock_signs())
		stop_tracing(WIRE_TAKEN_OVER);
	if (!is_tracing())
		return false;
	code = tracing.cupti.flush(flags);
	if (!code && !tracing.asked_for_devices && tracing.cupti.enable_and_dump &&
	    has_unknown_device(tracing.ring)) {
		tracing.asked_for_devices = true;
		tracing.cupti.enable_and_dump(NV_ACTIVITY_KIND_DEVICE);
		code = tracing.cupti.flush(flags);
	}
	count_dropped();
	return !code;
}

/*
 * A buffer that a forced flush has not returned went to another tool's callback, unless CUPTI keeps
 * it because it is empty. To tell which, this makes a few records and sees whether they come to us.
 */
static bool has_lost_callbacks(void)
{
	if (oldest_loan_ns() == UINT64_MAX)
		return false;
	__atomic_store_n(&tracing.got_buffer, false, __ATOMIC_RELAXED);
	if (tracing.cupti.enable_and_dump &&
	    !tracing.cupti.enable_and_dump(NV_ACTIVITY_KIND_DEVICE))
		tracing.cupti.flush(NV_ACTIVITY_FLAG_FLUSH_FORCED);
	return !__atomic_load_n(&tracing.got_buffer, __ATOMIC_RELAXED);
}

/* False if @semaphore was not posted in time. */
static bool wait_for(sem_t *semaphore, uint64_t timeout_ns)
{
	uint64_t until_ns = monotonic_ns() + timeout_ns;
	const struct timespec until = { until_ns / 1000000000, until_ns % 1000000000 };

	return !TEMP_FAILURE_RETRY(sem_clockwait(semaphore, CLOCK_MONOTONIC, &until));
}

/* CUPTI puts a job's record in a buffer when the job is launched, and fills in its times later. */
static void send_finished_jobs(void)
{
	uint64_t began_ns = monotonic_ns(), oldest_ns;

	if (!flush(0))
		return;
	oldest_ns = oldest_loan_ns();
	__atomic_store_n(&tracing.ring->sent_until_ns, oldest_ns < began_ns ? oldest_ns : began_ns,
			 __ATOMIC_RELEASE);
}

/* CUPTI's own periodic flush delivers only buffers that are full. */
static void *keep_flushing(void *unused)
{
	pthread_setname_np(pthread_self(), "drmscope-flush");
	while (is_tracing() && !wait_for(&tracing.exiting, FLUSH_PERIOD_NS))
		send_finished_jobs();
	if (is_tracing() && flush(NV_ACTIVITY_FLAG_FLUSH_FORCED))
		stop_tracing(has_lost_callbacks() ? WIRE_TAKEN_OVER : WIRE_FINISHED);
	sem_post(&tracing.flushed);
	return unused;
}

/* A child of fork() inherits this handler but not the thread, and a flush there would hang. */
static void finish(void)
{
	if (tracing.pid != getpid())
		return;
	tracing.ring->finished_ns = monotonic_ns();
	sem_post(&tracing.exiting);
	wait_for(&tracing.flushed, LAST_FLUSH_NS);
}

/* If it fails, the state never becomes WIRE_FINISHED. */
static void start_flushing(void)
{
	sigset_t all, before;
	pthread_t thread;

	sem_init(&tracing.exiting, 0, 0);
	sem_init(&tracing.flushed, 0, 0);
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	if (!pthread_create(&thread, NULL, keep_flushing, NULL)) {
		pthread_detach(thread);
		atexit(finish);
	}
	pthread_sigmask(SIG_SETMASK, &before, NULL);
}

/*
 * A kernel belongs to the NVTX range in which it was launched. CUPTI must be asked for launch times
 * before CUDA starts, so only a range that comes earlier can turn them on.
 */
static bool needs_queue_times(void)
{
	const char *asked = getenv(WIRE_QUEUE_TIMES_VARIABLE);

	return (asked && *asked == '1') || nvtx_had_range();
}

static int enable_records(const struct cupti *cupti)
{
	/* Not the plain kind for kernels, which would make them run one at a time. */
	static const int kinds[] = { NV_ACTIVITY_KIND_DEVICE, NV_ACTIVITY_KIND_CONCURRENT_KERNEL,
				     NV_ACTIVITY_KIND_MEMCPY, NV_ACTIVITY_KIND_MEMCPY2,
				     NV_ACTIVITY_KIND_MEMSET };
	int code = cupti->set_clock(tell_time);

	if (!code)
		code = cupti->set_callbacks(lend_buffer, take_buffer);
	if (!code && needs_queue_times() && cupti->enable_queue_times)
		cupti->enable_queue_times(true);
	for (size_t i = 0; i < ARRAY_SIZE(kinds) && !code; i++)
		code = cupti->enable(kinds[i]);
	/* The jobs are worth having without the allocations. */
	if (!code)
		cupti->enable(NV_ACTIVITY_KIND_MEMORY2);
	return code;
}

/* cuInit() is still running, so no function of CUDA may be called from here. */
int InitializeInjection(void)
{
	int code;

	if (tracing.ring)
		return true;
	tracing.ring = channel_ring();
	if (!tracing.ring)
		return true;
	tracing.pid = getpid();
	__atomic_store_n(&tracing.ring->state, WIRE_TRACING, __ATOMIC_RELEASE);
	code = find_cupti(&tracing.cupti);
	if (!code)
		code = enable_records(&tracing.cupti);
	tracing.ring->cupti_error = code;
	if (code == CUPTI_NOT_FOUND) {
		stop_tracing(WIRE_NO_CUPTI);
	} else if (code == NV_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED) {
		stop_tracing(WIRE_IN_USE);
	} else if (code) {
		stop_tracing(WIRE_REFUSED);
	} else {
		tracing.clock_signs = read_clock_signs();
		start_flushing();
	}
	return true;
}

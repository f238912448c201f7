// SPDX-License-Identifier: MIT
#include <errno.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/thread.h"
#include "cmd/record/event_buffer.h"
#include "common/file.h"

/* If CLOCK_BOOTTIME gains this much on CLOCK_MONOTONIC, the machine was suspended. */
#define CLOCK_JUMP_NS (50 * NS_PER_MS)

struct writer {
	struct thread thread;
	struct batch_queue queue;
	struct writer_status status;
	bool committed;
	bool ended;
	bool encoding; /* the thread is reading tracks, so their owner may not free them */
	/* Used only by the thread: */
	struct writer_settings settings;
	struct output_file file;
	struct perfetto *trace;
	int64_t monotonic_offset_ns;
	int64_t boottime_offset_ns;
	int64_t slept_ns;
};

/*
 * Reads the clocks without the time namespace's offsets, since jobs and system traces are timed
 * without them.
 */
static struct trace_clocks read_clocks(const struct writer *writer)
{
	struct trace_clocks clocks;

	clocks.raw_ns = clock_ns(CLOCK_MONOTONIC_RAW) - writer->monotonic_offset_ns;
	clocks.monotonic_ns = monotonic_ns() - writer->monotonic_offset_ns;
	clocks.boottime_ns = clock_ns(CLOCK_BOOTTIME) - writer->boottime_offset_ns;
	clocks.realtime_ns = clock_ns(CLOCK_REALTIME);
	return clocks;
}

static void follow_clocks(struct writer *writer)
{
	struct trace_clocks clocks = read_clocks(writer);
	int64_t slept_ns = clocks.boottime_ns - clocks.monotonic_ns;

	if (slept_ns - writer->slept_ns < (int64_t)CLOCK_JUMP_NS)
		return;
	writer->slept_ns = slept_ns;
	perfetto_add_clocks(writer->trace, &clocks);
}

/* Runs a slow statement with the lock released, so that the main thread never waits for it. */
#define UNLOCKED(writer, statement)                           \
	do {                                                  \
		pthread_mutex_unlock(&(writer)->thread.lock); \
		statement;                                    \
		pthread_mutex_lock(&(writer)->thread.lock);   \
	} while (0)

static int flush(struct writer *writer, size_t *written)
{
	size_t size;
	const uint8_t *bytes = perfetto_take(writer->trace, &size);
	int err;

	UNLOCKED(writer, err = output_file_write(&writer->file, bytes, size, written));
	return err;
}

/* Sets @ends[n] to the size of the first n events. */
static void encode(struct writer *writer, const struct batch *batch, size_t *ends)
{
	follow_clocks(writer);
	for (size_t i = 0; i < batch->count; i++) {
		perfetto_add(writer->trace, &batch->events[i]);
		ends[i + 1] = perfetto_size(writer->trace);
	}
}

/* If the disk fills up, the file ends with the last event that fitted. */
static int write_batch(struct writer *writer, const struct batch *batch)
{
	size_t ends[BATCH_EVENTS + 1] = { 0 }, whole = batch->count, written;
	int err;

	writer->encoding = true;
	UNLOCKED(writer, encode(writer, batch, ends));
	writer->encoding = false;
	if (writer->thread.stopping)
		pthread_cond_broadcast(&writer->thread.changed);
	err = flush(writer, &written);
	while (ends[whole] > written)
		whole--;
	for (size_t i = 0; i < whole; i++)
		writer->status.jobs += batch->events[i].kind == EVENT_JOB;
	writer->status.bytes += err ? ends[whole] : written;
	if (err)
		UNLOCKED(writer, output_file_cut(&writer->file, writer->status.bytes));
	return err;
}

static int begin(struct writer *writer)
{
	struct trace_clocks clocks = read_clocks(writer);
	size_t written;
	int err;

	UNLOCKED(writer, err = output_file_open(&writer->file, writer->settings.path));
	if (err)
		return err;
	writer->slept_ns = clocks.boottime_ns - clocks.monotonic_ns;
	writer->trace = perfetto_new(&clocks, writer->settings.start_ns);
	err = flush(writer, &written);
	writer->status.bytes = written;
	return err;
}

static int publish(struct writer *writer)
{
	int err;

	UNLOCKED(writer, err = output_file_publish(&writer->file, writer->settings.replace));
	writer->status.name = err ? NULL : writer->file.name;
	return err;
}

static int write_batches(struct writer *writer)
{
	int err = 0;

	while (!err && !writer->thread.stopping) {
		if (writer->committed && !writer->status.name) {
			err = publish(writer);
		} else if (writer->queue.first) {
			struct batch *batch = batch_queue_pop(&writer->queue);

			err = write_batch(writer, batch);
			free(batch);
		} else if (writer->ended) {
			UNLOCKED(writer, err = output_file_sync(&writer->file));
			return err;
		} else {
			thread_wait(&writer->thread, THREAD_NO_DEADLINE);
		}
	}
	return err ? err : -ECANCELED;
}

static void run(void *context)
{
	struct writer *writer = context;
	int err = begin(writer);

	if (!err) {
		writer->status.stage = WRITER_WRITING;
		pthread_cond_broadcast(&writer->thread.changed);
		err = write_batches(writer);
	}
	/*
	 * Keep an incident's file even if it is truncated, unless it would replace a complete one.
	 */
	if (writer->settings.publish_at_end &&
	    (!err || (writer->status.jobs && !writer->settings.replace))) {
		int publish_err = publish(writer);

		err = err ? err : publish_err;
	}
	UNLOCKED(writer, output_file_close(&writer->file));
	writer->status.err = err;
	writer->status.stage = WRITER_DONE;
}

static void release(void *context)
{
	struct writer *writer = context;

	while (writer->queue.first)
		free(batch_queue_pop(&writer->queue));
	perfetto_free(writer->trace);
	free(writer);
}

int writer_start(const struct writer_settings *settings, struct writer **started)
{
	struct writer *writer = need_memory(calloc(1, sizeof(*writer)));
	int err;

	writer->settings = *settings;
	writer->monotonic_offset_ns = time_namespace_offset_ns("monotonic");
	writer->boottime_offset_ns = time_namespace_offset_ns("boottime");
	err = thread_start(&writer->thread, "drmscope-writer", run, release, writer);
	if (err)
		release(writer);
	else
		*started = writer;
	return err;
}

void writer_free(struct writer *writer)
{
	if (!writer)
		return;
	pthread_mutex_lock(&writer->thread.lock);
	writer->thread.stopping = true;
	while (writer->encoding)
		thread_wait(&writer->thread, THREAD_NO_DEADLINE);
	pthread_mutex_unlock(&writer->thread.lock);
	thread_stop(&writer->thread);
}

static void unlock_and_wake(struct writer *writer)
{
	pthread_mutex_unlock(&writer->thread.lock);
	pthread_cond_broadcast(&writer->thread.changed);
}

bool writer_push(struct writer *writer, struct batch *batch, size_t max_batches)
{
	bool taken;

	pthread_mutex_lock(&writer->thread.lock);
	taken = writer->queue.count < max_batches;
	if (taken)
		batch_queue_push(&writer->queue, batch);
	unlock_and_wake(writer);
	return taken;
}

void writer_commit(struct writer *writer)
{
	pthread_mutex_lock(&writer->thread.lock);
	writer->committed = true;
	unlock_and_wake(writer);
}

void writer_end(struct writer *writer)
{
	pthread_mutex_lock(&writer->thread.lock);
	writer->ended = true;
	unlock_and_wake(writer);
}

struct writer_status writer_wait(struct writer *writer, enum writer_stage stage,
				 uint64_t deadline_ns)
{
	struct writer_status status;

	pthread_mutex_lock(&writer->thread.lock);
	while (writer->status.stage < stage && deadline_ns &&
	       thread_wait(&writer->thread, deadline_ns))
		;
	status = writer->status;
	pthread_mutex_unlock(&writer->thread.lock);
	return status;
}

// SPDX-License-Identifier: MIT
#include "cmd/top/sampler.h"

#include <errno.h>
#include <sys/eventfd.h>

#include "base/clock.h"
#include "base/thread.h"

/* Rates need two snapshots, and nobody wants to wait a whole interval for them. */
#define FIRST_INTERVAL_NS (250 * NS_PER_MS)
#include "common/cli.h"

struct sampler {
	struct thread thread;
	struct drmscope *monitor;
	int wake_fd;
	uint64_t interval_ns;
	bool paused;
	bool ready;   /* the frame and its result are the owner's to take */
	bool held_up; /* a snapshot is due, and the thread waits for its owner */
	int result;
	struct frame frame;
};

static void take_snapshot(struct sampler *sampler)
{
	const struct drmscope_record *report;
	int err;

	pthread_mutex_unlock(&sampler->thread.lock);
	err = drmscope_snapshot(sampler->monitor, &report);
	if (!err)
		err = frame_copy_report(&sampler->frame, report);
	cli_trim_heap();
	pthread_mutex_lock(&sampler->thread.lock);
	sampler->result = err;
	sampler->ready = true;
	if (!sampler->thread.stopping)
		eventfd_write(sampler->wake_fd, 1);
}

static void sample(void *context)
{
	struct sampler *sampler = context;
	uint64_t last_ns, longest_ns = FIRST_INTERVAL_NS;

	take_snapshot(sampler);
	last_ns = monotonic_ns();
	while (!sampler->thread.stopping) {
		uint64_t step_ns = min_u64(sampler->interval_ns, longest_ns);
		uint64_t due_ns = last_ns + step_ns, now_ns = monotonic_ns();

		if (now_ns < due_ns) {
			thread_wait(&sampler->thread, due_ns);
		} else if (sampler->paused || sampler->ready) {
			sampler->held_up = true;
			thread_wait(&sampler->thread, THREAD_NO_DEADLINE);
			sampler->held_up = false;
		} else {
			/* After a pause or a stop, carry on from here and do not catch up. */
			last_ns = now_ns - due_ns < step_ns / 2 ? due_ns : now_ns;
			longest_ns = UINT64_MAX;
			take_snapshot(sampler);
		}
	}
}

static void release(void *context)
{
	struct sampler *sampler = context;

	drmscope_close(sampler->monitor);
	frame_free(&sampler->frame);
	free(sampler);
}

int sampler_start(struct drmscope *monitor, uint64_t interval_ns, int wake_fd,
		  struct sampler **started)
{
	struct sampler *sampler = calloc(1, sizeof(*sampler));
	int err;

	if (!sampler)
		return -ENOMEM;
	sampler->monitor = monitor;
	sampler->interval_ns = interval_ns;
	sampler->wake_fd = wake_fd;
	err = thread_start(&sampler->thread, "top-sampler", sample, release, sampler);
	if (err)
		free(sampler);
	else
		*started = sampler;
	return err;
}

void sampler_stop(struct sampler *sampler)
{
	if (sampler)
		thread_stop(&sampler->thread);
}

void sampler_set_pace(struct sampler *sampler, uint64_t interval_ns, bool paused)
{
	pthread_mutex_lock(&sampler->thread.lock);
	sampler->interval_ns = interval_ns;
	sampler->paused = paused;
	pthread_cond_broadcast(&sampler->thread.changed);
	pthread_mutex_unlock(&sampler->thread.lock);
}

int sampler_take(struct sampler *sampler, struct frame *frame)
{
	int err = -EAGAIN;

	pthread_mutex_lock(&sampler->thread.lock);
	if (sampler->ready) {
		struct frame spent = *frame;

		*frame = sampler->frame;
		sampler->frame = spent;
		sampler->ready = false;
		err = sampler->result;
		if (sampler->held_up)
			pthread_cond_broadcast(&sampler->thread.changed);
	}
	pthread_mutex_unlock(&sampler->thread.lock);
	return err;
}

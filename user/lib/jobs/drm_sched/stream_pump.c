// SPDX-License-Identifier: MIT
#include "jobs/drm_sched/stream_pump.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>

#include "base/thread.h"
#include "base/util.h"
#include "jobs/drm_sched/libbpf_log.h"

/* Fewer than the tables have slots, so that a tenant is read before its slot is reassigned. */
#define WAKE_EVENTS (MAX_CGROUPS / 2)
#define MAX_EVENTS  65536

struct pump {
	struct thread thread;
	bool threaded;
	struct ring_buffer *buffer;
	const unsigned long *position; /* up to which the buffer has been consumed, by anyone */
	unsigned long own_position;
	int stop_fd;
	int piling_fd;
	event_list events;
	uint64_t dropped;
	int err;
};

static int keep_event(void *context, void *data, size_t size)
{
	struct pump *pump = context;
	const struct event_header *header = data;

	if (size >= sizeof(*header) && header->type != EVENT_JOB)
		return 0;
	if (size < sizeof(struct job_event))
		return -EPROTO;
	if (pump->events.count == MAX_EVENTS ||
	    !vec_append(&pump->events, *(const struct job_event *)data))
		pump->dropped++;
	return 0;
}

static int take_record(void *context, void *data, size_t size)
{
	struct pump *pump = context;

	pump->own_position += (BPF_RINGBUF_HDR_SZ + size + 7) & ~7UL;
	return keep_event(context, data, size);
}

static void consume(struct pump *pump)
{
	int result = ring_buffer__consume(pump->buffer);

	if (result < 0)
		pump->err = result;
	else if (__atomic_load_n(pump->position, __ATOMIC_RELAXED) != pump->own_position)
		pump->err = -EBADMSG;
}

static void run(void *context)
{
	struct pump *pump = context;
	struct pollfd fds[] = {
		{ .fd = ring_buffer__epoll_fd(pump->buffer), .events = POLLIN },
		{ .fd = pump->stop_fd, .events = POLLIN },
	};

	while (!pump->thread.stopping && !fds[1].revents) {
		consume(pump);
		if (pump->events.count >= WAKE_EVENTS)
			eventfd_write(pump->piling_fd, 1);
		pthread_mutex_unlock(&pump->thread.lock);
		poll(fds, ARRAY_SIZE(fds), -1);
		pthread_mutex_lock(&pump->thread.lock);
	}
}

static void release(void *context)
{
	struct pump *pump = context;

	ring_buffer__free(pump->buffer);
	if (pump->position != MAP_FAILED)
		munmap((void *)pump->position, sizeof(*pump->position));
	close_fd(&pump->stop_fd);
	close_fd(&pump->piling_fd);
	vec_free(&pump->events);
	free(pump);
}

int pump_start(int buffer_fd, struct pump **started)
{
	struct pump *pump = calloc(1, sizeof(*pump));
	int err;

	if (!pump)
		return -ENOMEM;
	pump->stop_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	pump->piling_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	pump->position = mmap(NULL, sizeof(*pump->position), PROT_READ, MAP_SHARED, buffer_fd, 0);
	libbpf_log_begin(NULL);
	if (pump->position != MAP_FAILED && pump->stop_fd >= 0 && pump->piling_fd >= 0)
		pump->buffer = ring_buffer__new(buffer_fd, take_record, pump, NULL);
	err = -errno;
	libbpf_log_end();
	if (!pump->buffer) {
		release(pump);
		return err;
	}
	pump->own_position = *pump->position;
	/* Where threads have run out, the caller is woken by the buffer itself. */
	pump->threaded = !thread_start(&pump->thread, "drmscope-jobs", run, release, pump);
	*started = pump;
	return 0;
}

void pump_stop(struct pump *pump)
{
	if (!pump)
		return;
	if (!pump->threaded) {
		release(pump);
		return;
	}
	eventfd_write(pump->stop_fd, 1);
	thread_stop(&pump->thread);
}

int pump_take(struct pump *pump, event_list *events)
{
	event_list spare = *events;
	eventfd_t unused;
	int err;

	spare.count = 0;
	pthread_mutex_lock(&pump->thread.lock);
	consume(pump);
	if (pump->events.count >= WAKE_EVENTS)
		eventfd_read(pump->piling_fd, &unused);
	*events = pump->events;
	pump->events = spare;
	err = pump->err;
	pthread_mutex_unlock(&pump->thread.lock);
	return err;
}

int pump_fd(const struct pump *pump)
{
	return pump->threaded ? pump->piling_fd : ring_buffer__epoll_fd(pump->buffer);
}

uint64_t pump_dropped(struct pump *pump)
{
	uint64_t dropped;

	pthread_mutex_lock(&pump->thread.lock);
	dropped = pump->dropped;
	pthread_mutex_unlock(&pump->thread.lock);
	return dropped;
}

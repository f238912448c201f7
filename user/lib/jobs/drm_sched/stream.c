// SPDX-License-Identifier: MIT
#include "jobs/drm_sched/stream.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/mman.h>

#include "base/clock.h"

/* How long the kernel goes on sending to a reader that was killed, and one may be held up. */
#define LEASE_NS (30 * NS_PER_SEC)

/* The kernel and the other slots' readers use the same words. */
#define load(word)	   __atomic_load_n(&(word), __ATOMIC_SEQ_CST)
#define store(word, value) __atomic_store_n(&(word), value, __ATOMIC_SEQ_CST)

static struct watch *own_slot(const struct stream *stream)
{
	return &stream->watches->slots[stream->slot];
}

static uint64_t kernel_now_ns(const struct stream *stream)
{
	return monotonic_ns() - stream->clock_offset_ns;
}

static void set_expiry(struct stream *stream, uint64_t expires_ns)
{
	struct watches *all = stream->watches;
	__u64 until_ns, latest_ns;

	stream->expires_ns = expires_ns;
	store(own_slot(stream)->expires_ns, expires_ns);
	until_ns = load(all->until_ns);
	do {
		latest_ns = 0;
		for (int slot = 0; slot < WATCH_SLOTS; slot++)
			latest_ns = max_u64(latest_ns, load(all->slots[slot].expires_ns));
	} while (!__atomic_compare_exchange_n(&all->until_ns, &until_ns, latest_ns, false,
					      __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST));
}

static int lock_slot(struct stream *stream, const char *pin_dir)
{
	for (stream->slot = 0; stream->slot < WATCH_SLOTS; stream->slot++) {
		char path[PATH_MAX];

		snprintf(path, sizeof(path), "%s/claim%d", pin_dir, stream->slot);
		stream->claim_fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
		if (stream->claim_fd < 0)
			return -errno;
		if (!flock(stream->claim_fd, LOCK_EX | LOCK_NB))
			return 0;
		close_fd(&stream->claim_fd);
	}
	return -EBUSY;
}

static int open_buffer(struct stream *stream, const struct counter *counter)
{
	stream->buffer_fd = counter_open_map(counter, MAP_WATCH0 + stream->slot);
	return stream->buffer_fd < 0 ? stream->buffer_fd :
				       pump_start(stream->buffer_fd, &stream->pump);
}

static int map_watches(struct stream *stream, const struct counter *counter)
{
	int err, fd = counter_open_map(counter, MAP_WATCHES);
	void *mapped;

	if (fd < 0)
		return fd;
	mapped = mmap(NULL, sizeof(struct watches), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	err = mapped == MAP_FAILED ? -errno : 0;
	close(fd);
	if (!err)
		stream->watches = mapped;
	return err;
}

static int map_root_pid(struct stream *stream)
{
	void *mapped = mmap(NULL, sizeof(*stream->root_pid), PROT_READ | PROT_WRITE,
			    MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	if (mapped == MAP_FAILED)
		return -errno;
	stream->root_pid = mapped;
	return 0;
}

static void close_buffer(struct stream *stream)
{
	if (stream->root_pid)
		munmap(stream->root_pid, sizeof(*stream->root_pid));
	pump_stop(stream->pump);
	close_fd(&stream->buffer_fd);
	/* A child of fork() may still have the descriptor. */
	if (stream->claim_fd >= 0)
		flock(stream->claim_fd, LOCK_UN);
	close_fd(&stream->claim_fd);
}

int stream_claim(struct stream *stream, const struct counter *counter)
{
	const char *pin_dir = counter_pin_dir(counter);
	int err;

	*stream = (struct stream){
		.claim_fd = -1,
		.buffer_fd = -1,
		.poll_fd = -1,
		.clock_offset_ns = time_namespace_offset_ns("monotonic"),
	};
	err = pin_dir ? lock_slot(stream, pin_dir) : 0;
	if (!err)
		err = open_buffer(stream, counter);
	if (!err)
		err = map_root_pid(stream);
	if (!err)
		err = map_watches(stream, counter);
	if (err)
		close_buffer(stream);
	return err;
}

void stream_release(struct stream *stream)
{
	if (!stream->watches)
		return;
	store(own_slot(stream)->root_pid, 0);
	set_expiry(stream, 0);
	munmap(stream->watches, sizeof(struct watches));
	stream->watches = NULL;
	close_fd(&stream->poll_fd);
	close_buffer(stream);
	vec_free(&stream->events);
}

static uint64_t all_dropped(const struct stream *stream)
{
	return load(own_slot(stream)->dropped) + pump_dropped(stream->pump);
}

/* The BPF programs remember whom a process descends from until the serial changes. 0 is none. */
static void forget_ancestries(struct stream *stream)
{
	do
		stream->serial = __atomic_add_fetch(&stream->watches->serial, 1, __ATOMIC_SEQ_CST);
	while (!stream->serial);
}

int stream_restart(struct stream *stream, const struct counter *counter)
{
	int err = pump_take(stream->pump, &stream->events);

	if (err)
		return err;
	stream->events.count = 0;
	store(*stream->root_pid, 0);
	store(own_slot(stream)->root_pid, 0);
	forget_ancestries(stream);
	stream->dropped = all_dropped(stream);
	stream->since_ns = kernel_now_ns(stream);
	set_expiry(stream, stream->since_ns + LEASE_NS);

	close_fd(&stream->poll_fd);
	stream->poll_fd = counter_open_poll(counter);
	return stream->poll_fd < 0 ? stream->poll_fd : 0;
}

/* No need to invalidate the cached ancestry: the new root has no descendants yet. */
int stream_become_root(struct stream *stream)
{
	struct poll_header header;
	ssize_t got = read(stream->poll_fd, &header, sizeof(header));

	if (got != sizeof(header))
		return got < 0 ? -errno : -EPROTO;
	store(own_slot(stream)->root_pid, header.reader_pid);
	store(*stream->root_pid, header.reader_pid);
	return 0;
}

void stream_set_root(struct stream *stream, uint32_t pid)
{
	store(own_slot(stream)->root_pid, pid);
	store(*stream->root_pid, pid);
	forget_ancestries(stream);
}

/* Every member of the pins' group can write to every slot. */
static bool is_tampered_with(const struct stream *stream)
{
	const struct watch *slot = own_slot(stream);
	uint64_t valid_ns = min_u64(kernel_now_ns(stream), stream->expires_ns);
	uint32_t root_pid = load(*stream->root_pid);

	return (root_pid && load(slot->root_pid) != root_pid) ||
	       load(slot->expires_ns) != stream->expires_ns ||
	       load(stream->watches->until_ns) < valid_ns ||
	       (int32_t)(load(stream->watches->serial) - stream->serial) < 0 ||
	       all_dropped(stream) < stream->dropped;
}

int stream_receive(struct stream *stream)
{
	uint64_t expires_ns = stream->expires_ns;

	if (stream->serial && is_tampered_with(stream))
		return -EBADMSG;
	set_expiry(stream, kernel_now_ns(stream) + LEASE_NS);
	if (kernel_now_ns(stream) >= expires_ns)
		return -ETIME;
	return pump_take(stream->pump, &stream->events);
}

int stream_fd(const struct stream *stream)
{
	return pump_fd(stream->pump);
}

uint64_t stream_dropped(const struct stream *stream)
{
	return all_dropped(stream) - stream->dropped;
}

/* Other readers raise the serial too, so any answer since our own restart is good. */
bool stream_has_process(const struct stream *stream, const struct process_counts *process)
{
	return process->watch_serial && (int32_t)(process->watch_serial - stream->serial) >= 0 &&
	       process->watched_by & 1U << stream->slot;
}

bool stream_has_job(const struct stream *stream, const struct job_event *event)
{
	return event->queued_ns >= stream->since_ns && event->watched_by & 1U << stream->slot;
}

// SPDX-License-Identifier: MIT
#include "jobs/drm_sched/maps.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>

#include "base/clock.h"
#include "jobs/drm_sched/bpf_array.h"
#include "jobs/drm_sched/pins.h"
#include "jobs/drm_sched/released.h"

/* Under a stream of jobs every attempt may meet the end of one. */
#define READ_ATTEMPTS 3
#define READ_BYTES    4096
#define WINDOW_SLOTS  128

typedef VEC(char) byte_list;

struct counter {
	unsigned int sharers; /* besides the one that opened it */
	struct objects objects;
	struct table tables[COUNT_MAPS];
	struct map_copy *copy; /* what `tables` point into, if not at the maps */
	struct released_pins
		released; /* what fills that, if it has a `dir`; or else `totals` does */
	char pin_dir[PATH_MAX - NAME_MAX];
	ino_t pin_identity; /* 0 for a copy of our own */
	int64_t clock_offset_ns;
	struct poll_header header;
	struct device_totals devices[MAX_DEVICES];
	byte_list polled;
	/* Never moved, as a snapshot's counts point here while a watch reads. */
	struct ring_counts rings[MAX_RINGS];
};

const char *counter_pin_dir(const struct counter *counter)
{
	return counter->pin_identity ? counter->pin_dir : NULL;
}

bool counter_is_copy(const struct counter *counter)
{
	return counter->copy;
}

int counter_open_map(const struct counter *counter, enum object map)
{
	int fd;

	if (counter->pin_identity)
		return pins_open_map(counter->pin_dir, object_names[map]);
	fd = fcntl(counter->objects.fds[map], F_DUPFD_CLOEXEC, 0);
	return fd < 0 ? -errno : fd;
}

static int open_iterator(const struct counter *counter, enum object iterator)
{
	char path[PATH_MAX];
	int fd;

	snprintf(path, sizeof(path), "%s/%s", counter->pin_dir, object_names[iterator]);
	fd = counter->pin_identity ? open(path, O_RDONLY | O_CLOEXEC) :
				     bpf_iter_create(counter->objects.fds[iterator]);
	return fd < 0 ? -errno : fd;
}

int counter_open_poll(const struct counter *counter)
{
	return open_iterator(counter, ITER_POLL);
}

/* Runs an iterator to its end. Returns how many bytes it has put into @bytes, or -errno. */
static ssize_t read_iterator(const struct counter *counter, enum object iterator, byte_list *bytes)
{
	int fd = open_iterator(counter, iterator), err = 0;
	ssize_t got = 1, used = 0;

	if (fd < 0)
		return fd;
	while (got && !err) {
		if (!vec_extend(bytes, used + READ_BYTES)) {
			err = -ENOMEM;
			break;
		}
		got = read(fd, bytes->items + used, READ_BYTES);
		if (got >= 0)
			used += got;
		else if (errno != EINTR && errno != EAGAIN)
			err = -errno;
	}
	close(fd);
	return err ? err : used;
}

ssize_t counter_read_outstanding(const struct counter *counter, struct job_event **events)
{
	byte_list bytes = { 0 };
	ssize_t used = read_iterator(counter, ITER_OUTSTANDING, &bytes);

	*events = (struct job_event *)bytes.items;
	return used < 0 ? used : used / (ssize_t)sizeof(**events);
}

static int by_start(const void *left, const void *right)
{
	const struct executing_job *a = left, *b = right;

	return (a->started_ns > b->started_ns) - (a->started_ns < b->started_ns);
}

/* Has the BPF programs recover missed events and list the jobs that are executing. */
static int poll_kernel(struct counter *counter, struct counts *counts)
{
	ssize_t used = read_iterator(counter, ITER_POLL, &counter->polled);

	if (used < (ssize_t)sizeof(counter->header))
		return used < 0 ? used : -EPROTO;

	memcpy(&counter->header, counter->polled.items, sizeof(counter->header));
	counts->executing = (const void *)(counter->polled.items + sizeof(counter->header));
	counts->executing_count = (used - sizeof(counter->header)) / sizeof(*counts->executing);
	qsort((void *)counts->executing, counts->executing_count, sizeof(*counts->executing),
	      by_start);
	return 0;
}

static void close_objects(struct counter *counter)
{
	for (int map = 0; map < COUNT_MAPS; map++)
		table_close(&counter->tables[map]);
	objects_close(&counter->objects);
	released_close(&counter->released);
	map_copy_free(counter->copy);
	counter->copy = NULL;
}

static int open_tables(struct counter *counter, struct unavailable *why)
{
	struct counts unused;
	int err = 0;

	for (int map = 0; map < COUNT_MAPS && !err; map++)
		err = table_open(&counter->tables[map], counter->objects.fds[map],
				 map_shapes[map].entry_size, map_shapes[map].entries);
	if (!err)
		err = poll_kernel(counter, &unused);
	if (!err)
		return 0;
	close_objects(counter);
	unavailable_set(why, DRMSCOPE_QUERY_FAILED, "reading the counts in %s: %s",
			counter->pin_identity ? counter->pin_dir : "the kernel", strerror(-err));
	return err;
}

static int read_copy(struct counter *counter, struct counts *counts)
{
	const struct map_copy *copy = counter->copy;
	int err = counter->released.dir ? released_read(&counter->released, counter->copy) :
					  totals_read(counter->pin_dir, counter->copy);

	counter->header = copy->header;
	counts->now_ns = copy->now_ns;
	counts->sums_only = copy->sums_only;
	counts->executing = copy->executing.items;
	counts->executing_count = copy->executing.count;
	return err;
}

/* If there is no file that we may read, @maps_err and @why stand. */
static int open_copy(struct counter *counter, struct unavailable *why, int maps_err)
{
	struct map_copy *copy = counter->copy = calloc(1, sizeof(*copy));
	int err = copy ? read_copy(counter, &(struct counts){ 0 }) : -ENOMEM;

	if (err) {
		close_objects(counter);
		if (err == -ENOENT || err == -ENOTDIR || err == -EACCES)
			return maps_err;
		unavailable_set(why, DRMSCOPE_QUERY_FAILED, "reading %s/totals: %s",
				counter->pin_dir,
				err == -ELIBACC ? "json-c is not installed" :
				err == -EPROTO	? "it is not in a format that we know" :
						  strerror(-err));
		return err;
	}
	for (int map = 0; map < COUNT_MAPS; map++)
		counter->tables[map] = (struct table){ .entry_size = map_shapes[map].entry_size,
						       .mapped = map_copy_table(copy, map) };
	return 0;
}

static int open_pinned(struct counter *counter, struct unavailable *why)
{
	int err;

	counter->pin_identity = pins_identity(counter->pin_dir);
	err = pins_open(counter->pin_dir, &counter->objects, why);
	if (!err)
		return open_tables(counter, why);
	if (err == -EPROTO && pins_layout(counter->pin_dir) == RELEASED_LAYOUT)
		released_open(&counter->released, counter->pin_dir);
	/* The file can be read where bpf() is denied, and whatever the layout of the maps is. */
	return err == -ENOLINK ? err : open_copy(counter, why, err);
}

static int open_private(struct counter *counter, const struct log *log, struct unavailable *why)
{
	int err = objects_load(&counter->objects, false, log, why);

	counter->pin_identity = 0;
	return err ? err : open_tables(counter, why);
}

static struct counter *counter_new(struct unavailable *why)
{
	struct counter *counter = calloc(1, sizeof(*counter));

	if (counter)
		counter->clock_offset_ns = time_namespace_offset_ns("monotonic");
	else
		unavailable_set(why, DRMSCOPE_QUERY_FAILED, "%s", strerror(ENOMEM));
	return counter;
}

int counter_open_private(const struct log *log, struct unavailable *why, struct counter **opened)
{
	struct counter *counter = counter_new(why);
	int err = counter ? open_private(counter, log, why) : -ENOMEM;

	if (err)
		free(counter);
	else
		*opened = counter;
	return err;
}

int counter_open(const char *pin_dir, const struct log *log, struct unavailable *why,
		 struct counter **opened)
{
	struct counter *counter = counter_new(why);
	struct unavailable pins, own;
	int pin_err, err;

	if (!counter)
		return -ENOMEM;
	copy_text(counter->pin_dir, sizeof(counter->pin_dir), pin_dir);

	pin_err = open_pinned(counter, &pins);
	err = pin_err ? open_private(counter, log, &own) : 0;
	if (pin_err == -ENOENT)
		pin_err = 0;
	if (!err) {
		if (pin_err)
			log_message(log, DRMSCOPE_LOG_ADVICE, "counting privately, since %s",
				    pins.detail);
		else if (counter->released.dir || (counter->copy && counter->copy->sums_only))
			log_message(log, DRMSCOPE_LOG_ADVICE, "the pins in %s are " RELEASED_ADVICE,
				    pin_dir);
		*opened = counter;
		return 0;
	}
	if (pin_err)
		unavailable_set(why, own.reason, "%s; %s", own.detail, pins.detail);
	else
		*why = own;
	free(counter);
	return err;
}

struct counter *counter_share(struct counter *counter)
{
	counter->sharers++;
	return counter;
}

void counter_close(struct counter *counter)
{
	if (!counter || counter->sharers--)
		return;
	close_objects(counter);
	vec_free(&counter->polled);
	free(counter);
}

/*
 * A total and the start of the job that is not yet in it are two words, which a copy reads in any
 * order. The programs move the start before they add to the total. So the total is taken from one
 * copy and the start from a later one: their sum may be too low, but never too high.
 */

static int read_devices(struct counter *counter, struct counts *counts)
{
	struct table *table = &counter->tables[MAP_DEVICES];
	struct device_counts earlier[MAX_DEVICES], later[MAX_DEVICES];
	size_t count = min_u64(counts->state.devices_used, MAX_DEVICES);
	int err = table_copy(table, 0, count, later);
	bool settled = true;

	for (size_t i = 0; i < count && !err; i++)
		settled &= !any_ring_is_busy(later[i].busy_rings);
	memcpy(earlier, later, count * sizeof(*later));
	for (int attempt = 0; attempt < READ_ATTEMPTS && !settled && !err; attempt++) {
		memcpy(earlier, later, count * sizeof(*later));
		err = table_copy(table, 0, count, later);
		settled = !memcmp(earlier, later, count * sizeof(*later));
	}
	for (size_t i = 0; i < count && !err; i++) {
		struct device_totals *device = &counter->devices[i];
		uint64_t stamp = later[i].busy_rings, busy_ns = 0;

		if (any_ring_is_busy(stamp))
			busy_ns = sub_u64(
				counts->now_ns,
				stamp_time_ns(stamp, monotonic_ns() - counter->clock_offset_ns));
		*device = (struct device_totals){
			.busy_ns = earlier[i].busy_ns + busy_ns,
			.shader_busy_ns =
				earlier[i].shader_busy_ns + (shaders_are_busy(stamp) ? busy_ns : 0),
			.jobs = earlier[i].jobs,
			.errors = earlier[i].errors,
			.lost_events = earlier[i].lost_events,
			.flags = earlier[i].flags,
			.run_time_changes = earlier[i].run_time_changes,
		};
		memcpy(device->engines_ns, earlier[i].engines_ns, sizeof(device->engines_ns));
		memcpy(device->name, earlier[i].name, NAME_BYTES - 1);
	}
	counts->devices = counter->devices;
	counts->device_count = count;
	return err;
}

static int settle_ring(const struct table *table, size_t slot, struct ring_counts *ring)
{
	for (int attempt = 0; attempt < READ_ATTEMPTS && ring->started_ns; attempt++) {
		uint64_t earlier_ns = ring->busy_ns;
		int err = table_get(table, slot, ring);

		if (err || ring->busy_ns == earlier_ns)
			return err;
		if (attempt == READ_ATTEMPTS - 1)
			ring->busy_ns = earlier_ns;
	}
	return 0;
}

/* After the devices, so that a job that a device has counted is in its ring's totals too. */
static int read_rings(struct counter *counter, struct counts *counts)
{
	struct table *table = &counter->tables[MAP_RINGS];
	int err;

	counts->rings = counter->rings;
	counts->ring_count = min_u64(counts->state.rings_used, MAX_RINGS);
	err = table_copy(table, 0, counts->ring_count, counter->rings);
	for (size_t slot = 0; slot < counts->ring_count && !err; slot++) {
		struct ring_counts *ring = &counter->rings[slot];

		err = settle_ring(table, slot, ring);
		if (ring->device_slot < counts->device_count) {
			counter->devices[ring->device_slot].queued += ring->queued;
			counter->devices[ring->device_slot].running += ring->running;
		}
	}
	return err;
}

static int read_devices_and_rings(struct counter *counter, struct counts *counts)
{
	const struct table *state = &counter->tables[MAP_STATE];
	int err = table_get(state, 0, &counts->state);

	if (!err)
		err = read_devices(counter, counts);
	/* The jobs that the devices have counted may have taken new slots. */
	if (!err)
		err = table_get(state, 0, &counts->state);
	return err ? err : read_rings(counter, counts);
}

static bool has_jobs(const struct counts *counts)
{
	for (size_t i = 0; i < counts->device_count; i++)
		if (counts->devices[i].queued || counts->devices[i].running)
			return true;
	return false;
}

int counter_read(struct counter *counter, struct counts *counts)
{
	int err;

	if (counter->pin_identity && counter->pin_identity != pins_identity(counter->pin_dir))
		return -ESTALE;
	/* The time comes first, so that no job is counted past its end. */
	*counts = (struct counts){ .read_ns = monotonic_ns() };
	counts->now_ns = counts->read_ns - counter->clock_offset_ns;
	err = counter->copy ? read_copy(counter, counts) : 0;
	if (!err)
		err = read_devices_and_rings(counter, counts);
	if (!err && !counter->copy && has_jobs(counts)) {
		err = poll_kernel(counter, counts);
		if (!err)
			err = read_devices_and_rings(counter, counts);
	}
	for (enum tenant_table table = 0; table < TABLE_COUNT; table++)
		counts->tenant_count[table] = slots_used(&counts->state, tenant_maps[table]);
	return err;
}

int counter_read_rings(struct counter *counter, struct counts *counts)
{
	const void *histograms = NULL;
	int err = counter_read(counter, counts);

	if (!err && !counts->sums_only)
		err = table_view(&counter->tables[MAP_HISTOGRAMS], 0, counts->ring_count,
				 &histograms);
	counts->histograms = histograms;
	return err;
}

static int visit_slots(struct table *table, size_t first, size_t end, tenant_fn visit,
		       void *context)
{
	int err = 0;

	for (; first < end && !err; first += WINDOW_SLOTS) {
		size_t count = min_u64(end - first, WINDOW_SLOTS);
		const void *window;

		err = table_view(table, first, count, &window);
		for (size_t i = 0; i < count && !err; i++)
			err = visit(first + i,
				    (const void *)((const char *)window + i * table->entry_size),
				    context);
	}
	return err;
}

int counter_each_tenant(struct counter *counter, const struct counts *counts,
			enum tenant_table table, tenant_fn visit, void *context)
{
	struct table *map = &counter->tables[tenant_maps[table]];
	int err = visit_slots(map, 0, FIXED_SLOT(counts->device_count, 0), visit, context);

	return err ? err :
		     visit_slots(map, FIXED_SLOTS, counts->tenant_count[table], visit, context);
}

uint64_t counts_rest_mark(const struct counts *counts)
{
	uint64_t mark = 1 + counts->state.lost_events + counts->state.kfd_changes;

	if (has_jobs(counts))
		return 0;
	for (size_t i = 0; i < counts->device_count; i++)
		mark += counts->devices[i].jobs + counts->devices[i].lost_events +
			counts->devices[i].run_time_changes;
	return mark;
}

uint32_t counter_reader_pid(const struct counter *counter)
{
	return counter->header.reader_pid;
}

const char *counter_namespace_root(const struct counter *counter)
{
	return counter->header.namespace_root.text;
}

bool counter_peek_process(const struct counter *counter, size_t slot,
			  struct process_counts *process)
{
	return slot < PROCESS_SLOTS && !table_get(&counter->tables[MAP_PROCESSES], slot, process);
}

bool counter_peek_device(const struct counter *counter, const char *name, unsigned int *slot,
			 struct device_counts *device)
{
	const struct table *devices = &counter->tables[MAP_DEVICES];
	struct state state;

	if (!table_get(devices, *slot, device) && !strncmp(device->name, name, NAME_BYTES - 1))
		return true;
	if (table_get(&counter->tables[MAP_STATE], 0, &state))
		return false;
	for (unsigned int i = 0; i < min_u64(state.devices_used, MAX_DEVICES); i++) {
		if (!table_get(devices, i, device) &&
		    !strncmp(device->name, name, NAME_BYTES - 1)) {
			*slot = i;
			return true;
		}
	}
	return false;
}

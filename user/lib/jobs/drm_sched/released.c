// SPDX-License-Identifier: MIT
#include "jobs/drm_sched/released.h"

#include <errno.h>
#include <stdio.h>

#include "base/clock.h"
#include "jobs/drm_sched/pins.h"

_Static_assert(sizeof(struct tenant_counts) == 120 && sizeof(struct cgroup_counts) == 328 &&
		       sizeof(struct ring_histograms) == 640 && sizeof(struct executing_job) == 32,
	       "what has changed since the release needs a struct of its own in released.h");

int released_open(struct released_pins *pins, const char *dir)
{
	static const size_t sizes[COUNT_MAPS] = {
		[MAP_DEVICES] = sizeof(struct released_device),
		[MAP_RINGS] = sizeof(struct released_ring),
		[MAP_HISTOGRAMS] = sizeof(struct ring_histograms),
		[MAP_PROCESSES] = sizeof(struct released_process),
		[MAP_CGROUPS] = sizeof(struct cgroup_counts),
		[MAP_STATE] = offsetof(struct state, attached_ns),
	};
	int err = 0;

	*pins = (struct released_pins){ .dir = dir,
					.clock_offset_ns = time_namespace_offset_ns("monotonic") };
	objects_init(&pins->objects);
	for (int map = 0; map < COUNT_MAPS && !err; map++) {
		int fd = pins->objects.fds[map] = pins_open_map(dir, object_names[map]);

		err = fd < 0 ? fd :
			       table_open(&pins->tables[map], fd, sizes[map],
					  map_shapes[map].entries);
	}
	if (err)
		released_close(pins);
	return err;
}

void released_close(struct released_pins *pins)
{
	if (!pins->dir)
		return;
	for (int map = 0; map < COUNT_MAPS; map++)
		table_close(&pins->tables[map]);
	objects_close(&pins->objects);
	*pins = (struct released_pins){ 0 };
}

/* Reading this iterator also makes the programs recover what a missed event has left behind. */
static int read_executing(const char *dir, struct map_copy *copy)
{
	FILE *file = fopen(pin_path(dir, object_names[ITER_POLL]).text, "re");
	struct executing_job job;
	int err;

	if (!file)
		return -errno;
	err = fread(&copy->header, sizeof(copy->header), 1, file) ? 0 : -EPROTO;
	copy->executing.count = 0;
	while (!err && fread(&job, sizeof(job), 1, file))
		err = vec_append(&copy->executing, job) ? 0 : -ENOMEM;
	fclose(file);
	return err;
}

static void convert_device(struct map_copy *copy, size_t slot, const void *entry)
{
	struct released_device old = *(const struct released_device *)entry;

	copy->devices[slot] = (struct device_counts){
		.busy_ns = old.busy_ns + released_span_ns(&old.busy, copy->now_ns),
		.shader_busy_ns = old.shader_busy_ns + released_span_ns(&old.shader, copy->now_ns),
		.jobs = old.jobs,
		.errors = old.errors,
		.lost_events = old.lost_events,
	};
	memcpy(copy->devices[slot].name, old.name, NAME_BYTES);
}

static void convert_ring(struct map_copy *copy, size_t slot, const void *entry)
{
	struct released_ring old = *(const struct released_ring *)entry;
	struct ring_counts *ring = &copy->rings[slot];

	*ring = (struct ring_counts){
		.busy_ns = old.busy_ns,
		.started_ns = old.started_ns,
		.last_done_ns = old.last_done_ns,
		.jobs = old.jobs,
		.wait_ns = old.wait_ns,
		.queued = old.queued,
		.running = old.running,
		.engine = old.engine,
		.flags = old.flags,
		.device_slot = old.device_slot,
		.longest_job_ns = old.longest_job_ns,
		.longest_wait_ns = old.longest_wait_ns,
		.errors = old.errors,
	};
	memcpy(ring->name, old.name, NAME_BYTES);
	memcpy(ring->device, old.device, NAME_BYTES);
	memcpy(ring->causes, old.causes, sizeof(ring->causes));
}

static void convert_process(struct map_copy *copy, size_t slot, const void *entry)
{
	const struct released_process *old = entry;
	struct process_counts *process = &copy->processes[slot];

	*process = (struct process_counts){
		.start_boottime_ns = old->start_boottime_ns,
		.pid = old->pid,
		.uid = UINT32_MAX,
		.cgroup_slot = old->cgroup_slot,
		.cgroup_generation = old->cgroup_generation,
	};
	memcpy(process, &old->tenant, sizeof(old->tenant));
	memcpy(process->name, old->name, COMM_BYTES);
	memcpy(process->namespaces, old->namespaces, sizeof(old->namespaces));
}

static int convert_all(struct table *table, size_t count, struct map_copy *copy,
		       void (*convert)(struct map_copy *copy, size_t slot, const void *entry))
{
	const void *entries;
	int err = table_view(table, 0, count, &entries);

	for (size_t slot = 0; slot < count && !err; slot++)
		convert(copy, slot, (const char *)entries + slot * table->entry_size);
	return err;
}

int released_read(struct released_pins *pins, struct map_copy *copy)
{
	struct table *tables = pins->tables;
	struct state *state = &copy->state;
	int err;

	copy->now_ns = monotonic_ns() - pins->clock_offset_ns;
	err = read_executing(pins->dir, copy) ?: table_get(&tables[MAP_STATE], 0, state);
	state->attached_ns = state->since_ns;
	err = err   ?:
		      convert_all(&tables[MAP_DEVICES], slots_used(state, MAP_DEVICES), copy,
				  convert_device);
	err = err   ?:
		      convert_all(&tables[MAP_RINGS], slots_used(state, MAP_RINGS), copy,
				  convert_ring);
	err = err   ?:
		      table_copy(&tables[MAP_HISTOGRAMS], 0, slots_used(state, MAP_HISTOGRAMS),
				 copy->histograms);
	err = err   ?:
		      convert_all(&tables[MAP_PROCESSES], slots_used(state, MAP_PROCESSES), copy,
				  convert_process);
	return err   ?:
		       table_copy(&tables[MAP_CGROUPS], 0, slots_used(state, MAP_CGROUPS),
				  copy->cgroups);
}

// SPDX-License-Identifier: MIT
#include "jobs/drm_sched/totals.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/json_reader.h"
#include "base/subtree.h"
#include "base/text.h"
#include "base/util.h"
#include "jobs/drm_sched/rules.h"

#define TOTALS_SCHEMA 1

static const char *const engines[ENGINE_COUNT] = ENGINE_NAMES;

static uint64_t as_number(json_object *json)
{
	uint64_t value;

	return json_as_u64(json, &value) ? value : 0;
}

static uint64_t number(json_object *line, const char *key)
{
	return as_number(json_get(line, key));
}

static const char *text(json_object *line, const char *key)
{
	const char *value = json_as_text(json_get(line, key));

	return value ? value : "";
}

static void get_array(json_object *line, const char *key, __u32 *values, size_t count)
{
	json_object *array = json_get(line, key);

	for (size_t i = 0; i < min_u64(count, json_array_length(array)); i++)
		values[i] = as_number(json_c.json_object_array_get_idx(array, i));
}

static void get_engines(json_object *line, __u64 engines_ns[ENGINE_COUNT])
{
	for (int engine = 0; engine < ENGINE_COUNT; engine++)
		engines_ns[engine] = number(json_get(line, "engines_ns"), engines[engine]);
}

/* The file has a character from U+0001 to U+00FF for each byte of a name. */
static void get_name(json_object *line, const char *key, char *name, size_t size)
{
	const char *from = text(line, key);
	uint32_t code;

	memset(name, 0, size);
	for (size_t i = 0, length; i + 1 < size && *from && (length = utf8_decode(from, &code));
	     i++) {
		name[i] = code;
		from += length;
	}
}

/* The host's path of our cgroup, less its path in our namespace, is the root of that namespace. */
static void find_namespace_root(json_object *line, struct cgroup_path *root)
{
	char inside[PATH_MAX] = "/";

	get_name(line, "reader_cgroup", root->text, sizeof(root->text));
	subtree_of_self(inside, sizeof(inside));
	if (streq(inside, "/"))
		return;
	if (has_suffix(root->text, inside) && !streq(root->text, inside))
		root->text[strlen(root->text) - strlen(inside)] = '\0';
	else
		*root = (struct cgroup_path){ "/" };
}

static int take_header(struct map_copy *copy, json_object *line)
{
	struct state *state = &copy->state;
	bool is_first = !copy->now_ns;

	if (!streq(text(line, "type"), "header") || number(line, "schema") != TOTALS_SCHEMA)
		return -EPROTO;
	copy->now_ns = number(line, "now_ns");
	state->lost_events = number(line, "lost_events");
	state->devices_used = state->rings_used = 0;
	copy->executing.count = 0;
	if (!is_first)
		return state->since_ns == number(line, "since_ns") ? 0 : -ESTALE;

	state->since_ns = number(line, "since_ns");
	state->flags = number(line, "flags");
	copy->sums_only = !json_get(line, "since_realtime_ns");
	state->since_realtime_ns =
		copy->sums_only ? clock_ns(CLOCK_REALTIME) - (copy->now_ns - state->since_ns) :
				  number(line, "since_realtime_ns");
	find_namespace_root(line, &copy->header.namespace_root);
	return 0;
}

/* Negative for a device that appeared after its own line was due. The next reading has it. */
static int device_of(const struct map_copy *copy, json_object *line)
{
	for (size_t slot = 0; slot < copy->state.devices_used; slot++)
		if (streq(copy->devices[slot].name, text(line, "device")))
			return slot;
	return -1;
}

static int take_device(struct map_copy *copy, json_object *line)
{
	uint64_t slot = max_u64(number(line, "slot"), copy->state.devices_used);
	struct device_counts *device;

	if (slot >= MAX_DEVICES)
		return -EPROTO;
	copy->state.devices_used = slot + 1;
	device = &copy->devices[slot];
	get_name(line, "device", device->name, sizeof(device->name));
	device->busy_ns = number(line, "busy_ns");
	device->shader_busy_ns = number(line, copy->sums_only ? "busy_ns" : "shader_busy_ns");
	device->jobs = number(line, "jobs");
	device->errors = number(line, "errors");
	device->lost_events = number(line, "lost_events");
	device->flags = number(line, "flags");
	device->run_time_changes = number(line, "run_time_changes");
	get_engines(line, device->engines_ns);
	return 0;
}

/* The first release prints no flags. A ring that stands for many queues is named by its rule. */
static __u8 flags_by_name(const char *name)
{
	for (size_t i = 0; i < sched_rule_count; i++)
		if ((sched_rules[i].flags & RING_PER_QUEUE) && streq(sched_rules[i].prefix, name))
			return RING_PER_QUEUE;
	return RING_SAME_NAMES;
}

static int take_ring(struct map_copy *copy, json_object *line)
{
	uint64_t slot = max_u64(number(line, "slot"), copy->state.rings_used);
	int device = device_of(copy, line);
	struct executing_job *job;
	struct ring_counts *ring;

	if (slot >= MAX_RINGS)
		return -EPROTO;
	if (device < 0)
		return 0;
	copy->state.rings_used = slot + 1;
	ring = &copy->rings[slot];
	get_name(line, "name", ring->name, sizeof(ring->name));
	get_name(line, "device", ring->device, sizeof(ring->device));
	ring->device_slot = device;
	for (ring->engine = 0; ring->engine < ENGINE_OTHER; ring->engine++)
		if (streq(engines[ring->engine], text(line, "engine")))
			break;
	ring->flags = copy->sums_only ? flags_by_name(ring->name) : number(line, "flags");
	ring->busy_ns = number(line, copy->sums_only ? "busy_ns" : "ended_busy_ns");
	ring->started_ns = number(line, "started_ns");
	ring->jobs = number(line, "jobs");
	ring->errors = number(line, "errors");
	ring->wait_ns = number(line, "wait_ns");
	ring->queued = number(line, "queued");
	ring->running = number(line, "running");
	ring->longest_job_ns = number(line, "longest_job_ns");
	ring->longest_wait_ns = number(line, "longest_wait_ns");
	get_array(line, "causes", ring->causes, CAUSE_COUNT);
	get_array(line, "job_histogram", copy->histograms[slot].job, HISTOGRAM_BUCKETS);
	get_array(line, "wait_histogram", copy->histograms[slot].wait, HISTOGRAM_BUCKETS);
	if (!json_get(line, "owner_slot"))
		return 0;

	/* This only names the ring's owner, whose own line has the job's time already. */
	job = vec_push(&copy->executing);
	if (!job)
		return -ENOMEM;
	*job = (struct executing_job){
		.started_ns = ring->started_ns,
		.ring_slot = slot,
		.tenant_slots = { number(line, "owner_slot"), NO_SLOT },
	};
	return 0;
}

static void take_process(struct process_counts *process, json_object *line)
{
	__u32 namespaces[2 * PID_NAMESPACES] = { 0 };

	get_name(line, "name", process->name, sizeof(process->name));
	process->pid = number(line, "pid");
	process->uid = json_get(line, "uid") ? number(line, "uid") : UINT32_MAX;
	process->start_boottime_ns = number(line, "start_boottime_ns");
	process->first_queued_ns = number(line, "first_queued_ns");
	process->cgroup_slot = number(line, "cgroup_slot");
	process->cgroup_generation = number(line, "cgroup_generation");
	process->has_run_times = json_get(line, "open_queues") != NULL;
	process->open_queues = number(line, "open_queues");
	get_array(line, "pid_namespaces", namespaces, ARRAY_SIZE(namespaces));
	memcpy(process->namespaces, namespaces, sizeof(process->namespaces));
}

static void take_cgroup(struct cgroup_counts *cgroup, json_object *line)
{
	cgroup->id = number(line, "id");
	get_name(line, "path", cgroup->path, sizeof(cgroup->path));
}

static int take_tenant(struct map_copy *copy, enum tenant_table table, json_object *line)
{
	uint64_t slot = number(line, "slot");
	int device = device_of(copy, line);
	struct tenant_counts *tenant;

	if (slot >= (table == TABLE_PROCESSES ? PROCESS_SLOTS : CGROUP_SLOTS))
		return -EPROTO;
	if (device < 0)
		return -EAGAIN;
	if (slot < FIXED_SLOTS)
		slot = FIXED_SLOT(device, slot % TENANT_NAMED);
	copy->state.tenants_used[table] =
		max_u64(copy->state.tenants_used[table], sub_u64(slot + 1, FIXED_SLOTS));
	if (table == TABLE_PROCESSES) {
		tenant = (struct tenant_counts *)&copy->processes[slot];
		take_process(&copy->processes[slot], line);
	} else {
		tenant = (struct tenant_counts *)&copy->cgroups[slot];
		take_cgroup(&copy->cgroups[slot], line);
	}

	tenant->kind = slot < FIXED_SLOTS ? slot % TENANT_NAMED : TENANT_NAMED;
	tenant->device_slot = device;
	tenant->generation = number(line, "generation");
	tenant->key = 1 + tenant->generation; /* a reader needs it only to be other than 0 */
	tenant->busy_ns = number(line, "busy_ns");
	get_engines(line, tenant->engines_ns);
	if (copy->sums_only)
		tenant->engines_ns[ENGINE_OTHER] = tenant->busy_ns;
	tenant->jobs = number(line, "jobs");
	tenant->errors = number(line, "errors");
	tenant->wait_ns = number(line, "wait_ns");
	tenant->wait_others_ns = number(line, "wait_others_ns");
	tenant->last_done_ns = number(line, "last_done_ns");
	tenant->outstanding = number(line, "outstanding");
	return 0;
}

/* Lines of other types are for later releases to add. */
static int take_line(struct map_copy *copy, json_object *line)
{
	const char *type = text(line, "type");

	if (streq(type, "device"))
		return take_device(copy, line);
	if (streq(type, "ring"))
		return take_ring(copy, line);
	if (streq(type, "process"))
		return take_tenant(copy, TABLE_PROCESSES, line);
	return streq(type, "cgroup") ? take_tenant(copy, TABLE_CGROUPS, line) : 0;
}

/* Most lines are of idle tenants. Those are the same as last time, and are not parsed again. */
static int follow_line(struct map_copy *copy, size_t index, const char *line)
{
	char **previous, problem[128];
	json_object *json;
	int err;

	if (!vec_extend(&copy->lines, index + 1))
		return -ENOMEM;
	previous = &copy->lines.items[index];
	if (*previous && streq(*previous, line))
		return 0;
	free(*previous);
	*previous = NULL;

	err = json_parse(line, strlen(line), &json, problem, sizeof(problem));
	if (err)
		return err == -EBADMSG ? -EPROTO : err;
	err = index ? take_line(copy, json) : take_header(copy, json);
	if (!err && json_get(json, "generation"))
		*previous = strdup(line);
	json_c.json_object_put(json);
	return err == -EAGAIN ? 0 : err;
}

int totals_read(const char *dir, struct map_copy *copy)
{
	char path[PATH_MAX], line[8192];
	size_t count = 0;
	FILE *file;
	int err = 0;

	snprintf(path, sizeof(path), "%s/totals", dir);
	file = fopen(path, "re");
	if (!file)
		return errno == ENOENT && copy->now_ns ? -ESTALE : -errno;
	while (!err && fgets(line, sizeof(line), file))
		err = follow_line(copy, count++, line);
	if (!err && ferror(file))
		err = -errno;
	fclose(file);
	return err || count ? err : -EPROTO;
}

void *map_copy_table(struct map_copy *copy, enum object map)
{
	void *const tables[COUNT_MAPS] = {
		[MAP_DEVICES] = copy->devices,	     [MAP_RINGS] = copy->rings,
		[MAP_HISTOGRAMS] = copy->histograms, [MAP_PROCESSES] = copy->processes,
		[MAP_CGROUPS] = copy->cgroups,	     [MAP_STATE] = &copy->state,
	};

	return tables[map];
}

void map_copy_free(struct map_copy *copy)
{
	if (!copy)
		return;
	vec_for_each(line, &copy->lines)
		free(*line);
	vec_free(&copy->lines);
	vec_free(&copy->executing);
	free(copy);
}

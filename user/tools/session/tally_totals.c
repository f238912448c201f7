// SPDX-License-Identifier: MIT
/* Counting by the iterator `totals`, in a container that may read files but not call bpf(). */
#include <errno.h>
#include <json.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>

#include "base/subtree.h"
#include "session/tally.h"

#define TOTALS_SCHEMA 1

enum sum {
	SUM_BUSY,
	SUM_JOBS,
	SUM_ERRORS,
	SUM_WAIT,
	SUM_COUNT
};

static const struct {
	enum quantity quantity;
	const char *key;
} sums[SUM_COUNT] = {
	[SUM_BUSY] = { GPU_TIME, "busy_ns" },
	[SUM_JOBS] = { JOBS, "jobs" },
	[SUM_ERRORS] = { ERRORS, "errors" },
	[SUM_WAIT] = { WAIT_TIME, "wait_ns" },
};

#define MAX_ENGINES 16

/* The time of a card's rings of one kind, whoever used them. */
struct engine {
	char name[16];
	uint64_t before_ns;
	uint64_t now_ns;
};

struct device {
	char id[64];
	uint64_t lost_before;
	uint64_t lost;
	uint64_t others_ns;
	uint64_t gained[SUM_COUNT];
	struct engine engines[MAX_ENGINES];
};

/* A cgroup on one device, as it was last seen. */
struct entry {
	uint64_t generation;
	uint64_t seen[SUM_COUNT];
	uint64_t last_job; /* the count of jobs once those outstanding at the end have ended */
	bool closed;
};

struct totals_tally {
	struct tally tally;
	char path[PATH_MAX];
	struct tally_cgroups cgroups;
	const word_list *cards;
	char own[PATH_MAX];  /* the host's path of our cgroup */
	char root[PATH_MAX]; /* and of what the given paths start from */

	enum {
		BEGINNING,
		COUNTING,
		ENDED
	} phase;
	uint64_t since_ns;
	uint64_t unplaced_lost; /* events of no known device */
	uint64_t pending;
	bool left_working;
	VEC(struct device) devices;
	VEC(struct entry) entries; /* by slot */
};

static struct totals_tally *whole(struct tally *tally)
{
	return (struct totals_tally *)tally;
}

static uint64_t number(json_object *line, const char *key)
{
	return json_object_get_uint64(json_object_object_get(line, key));
}

static const char *text(json_object *line, const char *key)
{
	const char *value = json_object_get_string(json_object_object_get(line, key));

	return value ? value : "";
}

static int take_header(struct totals_tally *self, json_object *line)
{
	char inside[PATH_MAX];

	if (number(line, "schema") != TOTALS_SCHEMA)
		return -EPROTO;
	self->unplaced_lost = number(line, "lost_events");
	if (self->phase != BEGINNING)
		return self->since_ns == number(line, "since_ns") ? 0 : -ESTALE;
	self->since_ns = number(line, "since_ns");
	copy_text(self->own, sizeof(self->own), text(line, "reader_cgroup"));
	if (self->cgroups.paths_are_hosts)
		return 0;
	copy_text(self->root, sizeof(self->root), self->own);
	if (!subtree_of_self(inside, sizeof(inside)) && has_suffix(self->root, inside))
		self->root[strlen(self->root) - strlen(inside)] = '\0';
	return 0;
}

static struct device *find_device(struct totals_tally *self, const char *id)
{
	vec_for_each(device, &self->devices)
		if (streq(device->id, id))
			return device;
	return NULL;
}

static int take_device(struct totals_tally *self, json_object *line)
{
	const char *id = text(line, "device");
	struct device *device = find_device(self, id);
	uint64_t lost = number(line, "lost_events") + self->unplaced_lost;
	bool wanted = !self->cards->count;

	vec_for_each(card, self->cards)
		wanted |= streq(*card, id);
	if (!wanted)
		return 0;
	if (!device && !(device = vec_push(&self->devices)))
		return -ENOMEM;
	copy_text(device->id, sizeof(device->id), id);
	if (self->phase == BEGINNING)
		device->lost_before = lost;
	device->lost = lost - device->lost_before;
	for (size_t i = 0; i < MAX_ENGINES; i++)
		device->engines[i].now_ns = 0;
	return 0;
}

static int take_ring(struct totals_tally *self, json_object *line)
{
	struct device *device = find_device(self, text(line, "device"));

	for (size_t i = 0; device && i < MAX_ENGINES; i++) {
		struct engine *engine = &device->engines[i];

		if (!engine->name[0])
			copy_text(engine->name, sizeof(engine->name), text(line, "engine"));
		if (!streq(engine->name, text(line, "engine")))
			continue;
		engine->now_ns += number(line, "busy_ns");
		if (self->phase == BEGINNING)
			engine->before_ns = engine->now_ns;
		break;
	}
	return 0;
}

/* Of a long path the kernel keeps only the last parts. A container's name is unique by itself. */
static bool is_below(const char *top, const char *path)
{
	const char *name = strrchr(top, '/') ? strrchr(top, '/') + 1 : top;

	if (path[0] == '/')
		return subtree_has(top, path);
	for (; path; path = strchr(path + 1, '/'))
		if (subtree_has(name, path))
			return true;
	return false;
}

static bool is_ours(const struct totals_tally *self, const char *path)
{
	char top[2 * PATH_MAX];

	vec_for_each(added, self->cgroups.paths) {
		snprintf(top, sizeof(top), "%s/%s", self->root, *added);
		if (is_below(top, path))
			return true;
	}
	return is_below(self->own, path);
}

static int take_cgroup(struct totals_tally *self, json_object *line)
{
	uint64_t slot = (uint16_t)number(line, "slot"), outstanding = number(line, "outstanding");
	struct device *device = find_device(self, text(line, "device"));
	struct entry *entry;
	bool ours;

	if (!device || !streq(text(line, "kind"), "cgroup"))
		return 0;
	if (!vec_extend(&self->entries, slot + 1))
		return -ENOMEM;
	entry = &self->entries.items[slot];
	if (entry->generation != number(line, "generation"))
		*entry = (struct entry){ .generation = number(line, "generation"),
					 .closed = self->phase == ENDED };
	if (entry->closed)
		return 0;
	ours = is_ours(self, text(line, "path"));
	for (size_t i = 0; i < SUM_COUNT; i++) {
		uint64_t gained = sub_u64(number(line, sums[i].key), entry->seen[i]);

		entry->seen[i] += gained;
		if (self->phase != BEGINNING && ours)
			device->gained[i] += gained;
		else if (self->phase != BEGINNING && i == SUM_BUSY)
			device->others_ns += gained;
	}
	if (self->phase == ENDED)
		entry->closed = !outstanding || number(line, "jobs") >= entry->last_job;
	else
		entry->last_job = ours && outstanding ? number(line, "jobs") + outstanding : 0;
	if (ours && !entry->closed)
		self->pending += outstanding;
	return 0;
}

static int take_line(struct totals_tally *self, const char *spelled)
{
	static const struct {
		const char *start;
		int (*take)(struct totals_tally *self, json_object *line);
	} types[] = {
		{ "{\"type\":\"header\"", take_header },
		{ "{\"type\":\"device\"", take_device },
		{ "{\"type\":\"ring\"", take_ring },
		{ "{\"type\":\"cgroup\"", take_cgroup },
	};

	/* Most lines are of processes, and are not worth parsing. */
	for (size_t i = 0; i < ARRAY_SIZE(types); i++) {
		if (after_prefix(spelled, types[i].start)) {
			json_object *line = json_tokener_parse(spelled);
			int err = line ? types[i].take(self, line) : -EPROTO;

			json_object_put(line);
			return err;
		}
	}
	return 0;
}

static int poll_totals(struct tally *tally)
{
	struct totals_tally *self = whole(tally);
	FILE *file = fopen(self->path, "re");
	size_t capacity = 0;
	char *line = NULL;
	int err = 0;

	if (!file)
		return errno == ENOENT && self->phase != BEGINNING ? -ESTALE : -errno;
	self->pending = 0;
	while (!err && getline(&line, &capacity, file) > 0)
		err = take_line(self, line);
	if (!err && ferror(file))
		err = -errno;
	free(line);
	fclose(file);
	return !err && !self->own[0] ? -EPROTO : err;
}

static int begin(struct tally *tally)
{
	struct totals_tally *self = whole(tally);
	int err;

	vec_free(&self->devices);
	vec_free(&self->entries);
	self->phase = BEGINNING;
	err = poll_totals(tally);
	self->phase = COUNTING;
	return err;
}

static void end(struct tally *tally, bool has_survivors)
{
	struct totals_tally *self = whole(tally);

	self->phase = ENDED;
	self->left_working = has_survivors && self->pending;
	vec_for_each(entry, &self->entries)
		entry->closed = !entry->last_job;
}

static bool has_pending(const struct tally *tally)
{
	return ((const struct totals_tally *)tally)->pending;
}

/* A cgroup's line does not say whose its jobs are. */
static bool has_living_user(struct tally *tally)
{
	(void)tally;
	return false;
}

/*
 * A cgroup's line has only the sum over engines, but it cannot have had more of an engine than
 * everyone had. That is exact unless it used several engines and shared them with a neighbour.
 */
static uint64_t busiest_engine_ns(const struct device *device)
{
	uint64_t most_ns = 0;

	for (size_t i = 0; i < MAX_ENGINES; i++)
		most_ns = max_u64(most_ns,
				  sub_u64(device->engines[i].now_ns, device->engines[i].before_ns));
	return min_u64(most_ns, device->gained[SUM_BUSY]);
}

static int report(struct tally *tally, struct series *series, struct run *run)
{
	const struct totals_tally *self = whole(tally);

	for (size_t i = 0; i < SUM_COUNT; i++)
		run->figures[sums[i].quantity] = figure_of(0);
	run->figures[OTHERS_GPU_TIME] = figure_of(0);
	for (enum quantity quantity = JOB_P50; quantity <= WAIT_P99; quantity++)
		run->figures[quantity] = (struct figure){
			.reason = DRMSCOPE_PERMISSION_DENIED,
			.detail = "single jobs cannot be followed without bpf()",
		};
	if (self->left_working)
		run->survivor = "a process";

	vec_for_each(device, &self->devices) {
		struct run_card card = { .gpu_time_ns = device->gained[SUM_BUSY] };

		if (!device->gained[SUM_BUSY] && !device->gained[SUM_JOBS])
			continue;
		card.id = arena_strdup(&series->arena, device->id);
		if (!vec_append(&run->cards, card))
			return -ENOMEM;
		for (size_t i = 0; i < SUM_COUNT; i++)
			run->figures[sums[i].quantity].value += device->gained[i];
		run->figures[OTHERS_GPU_TIME].value += device->others_ns;
		run->busiest_engine_ns = fmax(run->busiest_engine_ns, busiest_engine_ns(device));
		run->lost_events += device->lost;
	}
	return 0;
}

static void close_totals(struct tally *tally)
{
	vec_free(&whole(tally)->devices);
	vec_free(&whole(tally)->entries);
	free(tally);
}

static const struct tally_ops ops = {
	.begin = begin,
	.poll = poll_totals,
	.end = end,
	.has_pending = has_pending,
	.has_living_user = has_living_user,
	.report = report,
	.close = close_totals,
};

int tally_open_totals(const char *pin_dir, const struct tally_cgroups *cgroups,
		      const word_list *cards, struct tally **opened)
{
	struct totals_tally *self = calloc(1, sizeof(*self));
	int err;

	if (!self)
		return -ENOMEM;
	self->tally.ops = &ops;
	self->cgroups = *cgroups;
	self->cards = cards;
	snprintf(self->path, sizeof(self->path), "%s/totals", pin_dir);
	err = begin(&self->tally);
	if (err)
		close_totals(&self->tally);
	else
		*opened = &self->tally;
	return err;
}

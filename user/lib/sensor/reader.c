// SPDX-License-Identifier: MIT
#include "sensor/reader.h"

#include "base/clock.h"
#include "base/worker.h"

struct bound_sensor {
	const struct sensor *source;
	void *state;
};

/* The worker fills one of these while the other holds the latest values. */
struct reading {
	struct arena arena;
	const struct drmscope_record *record;
	uint64_t began_ns;
	uint64_t ended_ns;
};

struct sensors {
	struct worker worker; /* first, so that it leads back to here */
	struct card card;
	struct dir *device;
	VEC(struct bound_sensor) sources;
	struct reading readings[2];
	uint64_t period_ns; /* the least time from one reading's start to the next's */
	unsigned int latest;
	bool requested;
};

static void read_sources(struct worker *worker)
{
	struct sensors *sensors = (struct sensors *)worker;
	struct reading *reading = &sensors->readings[!sensors->latest];
	struct sensor_context context = {
		.card = &sensors->card,
		.device = sensors->device,
		.now_ns = monotonic_ns(),
	};
	struct drmscope_record *record;

	arena_reset(&reading->arena);
	record = record_new(&reading->arena);
	vec_for_each(bound, &sensors->sources) {
		context.state = bound->state;
		bound->source->read(&context, record);
	}
	reading->record = record;
	reading->began_ns = context.now_ns;
	reading->ended_ns = monotonic_ns();
}

static void release(struct worker *worker)
{
	struct sensors *sensors = (struct sensors *)worker;

	vec_for_each(bound, &sensors->sources) {
		if (bound->state && bound->source->release)
			bound->source->release(bound->state);
		free(bound->state);
	}
	vec_free(&sensors->sources);
	arena_free(&sensors->readings[0].arena);
	arena_free(&sensors->readings[1].arena);
	dir_close(sensors->device);
	free(sensors);
}

static bool bind_sources(struct sensors *sensors, enum sensor_class class)
{
	for (const struct sensor *const *source = all_sensors; *source; source++) {
		struct bound_sensor *bound;

		if ((*source)->class != class || !sensor_serves(*source, &sensors->card))
			continue;
		bound = vec_push(&sensors->sources);
		if (!bound)
			return false;
		bound->source = *source;
		if ((*source)->state_size && !(bound->state = calloc(1, (*source)->state_size)))
			return false;
	}
	return true;
}

struct sensors *sensors_new(const struct card *card, enum sensor_class class)
{
	struct sensors *sensors = calloc(1, sizeof(*sensors));

	if (!sensors)
		return NULL;
	sensors->card = *card;
	sensors->device = dir_open("%s", card->path);
	sensors->worker = (struct worker){ .read = read_sources, .release = release };
	if (!bind_sources(sensors, class)) {
		release(&sensors->worker);
		return NULL;
	}
	if (class != SENSOR_PASSIVE && card_is_live(card) && sensors->sources.count)
		sensors->worker.name = "drmscope-sensor";
	if (class == SENSOR_SLOW && card_is_live(card))
		sensors->period_ns = SENSOR_SLOW_PERIOD_NS;
	return sensors;
}

void sensors_free(struct sensors *sensors)
{
	if (sensors)
		worker_stop(&sensors->worker);
}

static void take_reading(struct sensors *sensors, uint64_t deadline_ns)
{
	if (sensors->requested && worker_wait(&sensors->worker, deadline_ns)) {
		sensors->latest = !sensors->latest;
		sensors->requested = false;
	}
}

static bool is_due(const struct sensors *sensors)
{
	uint64_t began_ns = sensors->readings[sensors->latest].began_ns;

	return !sensors->period_ns || !began_ns || monotonic_ns() - began_ns >= sensors->period_ns;
}

void sensors_request(struct sensors *sensors)
{
	take_reading(sensors, 0);
	if (sensors->requested || !is_due(sensors))
		return;
	sensors->requested = true;
	worker_request(&sensors->worker);
}

uint64_t sensors_collect(struct sensors *sensors, uint64_t deadline_ns,
			 struct drmscope_record *record)
{
	take_reading(sensors, deadline_ns);
	record_merge(record, sensors->readings[sensors->latest].record);
	return sensors->readings[sensors->latest].ended_ns;
}

uint64_t sensors_quiet_since(struct sensors *sensors, uint64_t now_ns)
{
	take_reading(sensors, 0);
	return sensors->requested ? now_ns : sensors->readings[sensors->latest].ended_ns;
}

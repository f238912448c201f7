// SPDX-License-Identifier: MIT
#include "sensor/sensor.h"

#include "base/worker.h"

/* The worker fills one of these while the other holds the latest values. */
struct reading {
	struct arena arena;
	const struct drmscope_record *record;
	uint64_t began_ns;
	uint64_t ended_ns;
};

struct sensors {
	struct worker worker; /* first, so that a pointer to it is a pointer to this */
	struct card card;
	struct dir *device;
	VEC(struct sensor_context) contexts;
	struct reading readings[2];
	uint64_t period_ns; /* the least time from one reading's start to the next's */
	uint64_t count;	    /* of readings so far */
	unsigned int latest;
	bool requested;
};

static void read_sensors(struct worker *worker)
{
	struct sensors *sensors = (struct sensors *)worker;
	struct reading *reading = &sensors->readings[!sensors->latest];
	bool rescan = is_power_of_two(++sensors->count) || !card_is_live(&sensors->card);
	struct drmscope_record *record;

	arena_reset(&reading->arena);
	record = record_new(&reading->arena);
	reading->began_ns = monotonic_ns();
	vec_for_each(context, &sensors->contexts)
		sensor_read(context, reading->began_ns, rescan, record);
	reading->record = record;
	reading->ended_ns = monotonic_ns();
}

static void release(struct worker *worker)
{
	struct sensors *sensors = (struct sensors *)worker;

	vec_for_each(context, &sensors->contexts)
		sensor_close(context);
	vec_free(&sensors->contexts);
	arena_free(&sensors->readings[0].arena);
	arena_free(&sensors->readings[1].arena);
	dir_close(sensors->device);
	free(sensors);
}

static bool open_sensors(struct sensors *sensors, enum sensor_class class)
{
	for (const struct sensor *const *sensor = all_sensors; *sensor; sensor++) {
		struct sensor_context *context;

		if ((*sensor)->class != class || !sensor_serves(*sensor, &sensors->card))
			continue;
		context = vec_push(&sensors->contexts);
		if (!context || !sensor_open(context, *sensor, &sensors->card, sensors->device))
			return false;
	}
	return true;
}

struct sensors *sensors_new(const struct card *card, enum sensor_class class)
{
	struct sensors *sensors = calloc(1, sizeof(*sensors));
	bool may_block;

	if (!sensors)
		return NULL;
	sensors->card = *card;
	sensors->device = card_open_dir(card, card->path);
	if (!open_sensors(sensors, class)) {
		release(&sensors->worker);
		return NULL;
	}
	may_block = class != SENSOR_PASSIVE && card_is_live(card) && sensors->contexts.count;
	worker_init(&sensors->worker, may_block ? "drmscope-sensor" : NULL, read_sensors, release);
	if (class == SENSOR_SLOW && card_is_live(card))
		sensors->period_ns = SENSOR_SLOW_PERIOD_NS;
	return sensors;
}

void sensors_free(struct sensors *sensors)
{
	if (sensors)
		worker_stop(&sensors->worker);
}

static void finish_reading(struct sensors *sensors, uint64_t deadline_ns)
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
	finish_reading(sensors, 0);
	if (sensors->requested || !is_due(sensors))
		return;
	sensors->requested = true;
	worker_request(&sensors->worker);
}

const struct drmscope_record *sensors_collect(struct sensors *sensors, uint64_t deadline_ns,
					      uint64_t *read_ns)
{
	finish_reading(sensors, deadline_ns);
	*read_ns = sensors->readings[sensors->latest].ended_ns;
	return sensors->readings[sensors->latest].record;
}

uint64_t sensors_quiet_since(struct sensors *sensors, uint64_t now_ns)
{
	finish_reading(sensors, 0);
	return sensors->requested ? now_ns : sensors->readings[sensors->latest].ended_ns;
}

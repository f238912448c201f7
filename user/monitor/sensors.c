// SPDX-License-Identifier: MIT
#include "monitor/sensors.h"

#include "base/clock.h"
#include "base/thread.h"

struct bound_source {
	const struct source *source;
	void *state;
};

struct sensors {
	struct thread thread;
	bool threaded;

	/* The reader's own. It fills one arena while the other holds the latest values. */
	struct card card;
	struct dir *device;
	VEC(struct bound_source) sources;
	struct arena arenas[2];
	unsigned int filling;

	/* Shared, under the thread's lock. */
	bool requested;
	bool overdue; /* the reading under way has already been waited for in vain */
	const struct drmscope_record *latest;
	uint64_t latest_ns;
};

static const struct drmscope_record *read_sources(struct sensors *sensors)
{
	struct source_context context = {
		.card = &sensors->card,
		.device = sensors->device,
		.now_ns = monotonic_ns(),
	};
	struct arena *arena = &sensors->arenas[sensors->filling];
	struct drmscope_record *record;

	sensors->filling ^= 1;
	arena_reset(arena);
	record = record_new(arena);
	vec_for_each(bound, &sensors->sources) {
		context.state = bound->state;
		bound->source->read(&context, record);
	}
	return record;
}

static void publish(struct sensors *sensors, const struct drmscope_record *record)
{
	sensors->latest = record;
	sensors->latest_ns = monotonic_ns();
	sensors->requested = false;
	sensors->overdue = false;
}

static void run(void *context)
{
	struct sensors *sensors = context;
	struct thread *thread = &sensors->thread;

	while (!thread->stopping) {
		const struct drmscope_record *record;

		if (!sensors->requested) {
			thread_wait(thread, THREAD_NO_DEADLINE);
			continue;
		}
		pthread_mutex_unlock(&thread->lock);
		record = read_sources(sensors);
		pthread_mutex_lock(&thread->lock);
		publish(sensors, record);
		pthread_cond_broadcast(&thread->changed);
	}
}

static void release(void *context)
{
	struct sensors *sensors = context;

	vec_for_each(bound, &sensors->sources) {
		if (bound->state && bound->source->release)
			bound->source->release(bound->state);
		free(bound->state);
	}
	vec_free(&sensors->sources);
	arena_free(&sensors->arenas[0]);
	arena_free(&sensors->arenas[1]);
	dir_close(sensors->device);
	free(sensors);
}

static bool bind_sources(struct sensors *sensors, enum source_class class)
{
	for (const struct source *const *source = sources; *source; source++) {
		struct bound_source *bound;

		if ((*source)->class != class ||
		    ((*source)->serves && !(*source)->serves(&sensors->card)))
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

struct sensors *sensors_new(const struct card *card, enum source_class class)
{
	struct sensors *sensors = calloc(1, sizeof(*sensors));

	if (!sensors)
		return NULL;
	sensors->card = *card;
	sensors->device = dir_open("%s", card->path);
	if (!bind_sources(sensors, class))
		goto err_release;
	sensors->threaded = class != SOURCE_PASSIVE && card_is_live(card) && sensors->sources.count;
	if (sensors->threaded &&
	    thread_start(&sensors->thread, "drmscope-sensor", run, release, sensors))
		goto err_release;
	return sensors;

err_release:
	release(sensors);
	return NULL;
}

void sensors_free(struct sensors *sensors)
{
	if (sensors && sensors->threaded)
		thread_stop(&sensors->thread);
	else if (sensors)
		release(sensors);
}

void sensors_request(struct sensors *sensors)
{
	if (!sensors->threaded) {
		publish(sensors, read_sources(sensors));
		return;
	}
	pthread_mutex_lock(&sensors->thread.lock);
	sensors->requested = true;
	pthread_mutex_unlock(&sensors->thread.lock);
	pthread_cond_broadcast(&sensors->thread.changed);
}

uint64_t sensors_collect(struct sensors *sensors, uint64_t deadline_ns,
			 struct drmscope_record *record)
{
	uint64_t latest_ns;

	if (!sensors->threaded) {
		record_merge(record, sensors->latest);
		return sensors->latest_ns;
	}
	pthread_mutex_lock(&sensors->thread.lock);
	while (sensors->requested && !sensors->overdue &&
	       thread_wait(&sensors->thread, deadline_ns))
		;
	sensors->overdue = sensors->requested;
	record_merge(record, sensors->latest);
	latest_ns = sensors->latest_ns;
	pthread_mutex_unlock(&sensors->thread.lock);
	return latest_ns;
}

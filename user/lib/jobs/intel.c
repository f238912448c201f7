// SPDX-License-Identifier: MIT
/*
 * The run time of each process and cgroup on i915 and xe, which the BPF programs take from the
 * hardware's counters. A read of a client's fdinfo makes the driver read those counters. So this
 * source comes after fdinfo, and reads the scheduler's maps a second time in each snapshot.
 */
#include <errno.h>

#include "jobs/drm_sched/intel_hooks.h"
#include "jobs/drm_sched/source.h"

struct intel_card {
	struct job_source reader; /* of the maps, for this card alone; it has no `state` at first */
	unsigned int generation;  /* of the scheduler's source, whose counter the reader shares */
	uint64_t engines_ns[ENGINE_COUNT];
};

static void release_card(void *state)
{
	struct intel_card *intel = state;

	while (intel->reader.cards.count)
		job_card_free(intel->reader.cards.items[0]);
	job_source_release(&intel->reader);
	*intel = (struct intel_card){ 0 };
}

static int count(struct job_source *source)
{
	source->generation = source->env->scheduler->generation;
	vec_for_each(card, &source->cards) {
		struct intel_card *intel = (*card)->state;

		if (intel->generation != source->generation)
			release_card(intel);
		intel->generation = source->generation;
	}
	return 0;
}

static int open_reader(struct job_card *card, struct counter *counter)
{
	struct intel_card *intel = card->state;
	int err = job_source_init(&intel->reader, &drm_sched_source, card->source->env);
	struct drm_sched *sched = intel->reader.state;

	if (err)
		return err;
	sched->counter = counter_share(counter);
	sched->only_device = card->card.id;
	return 0;
}

/* The card was busy for at least as long as its busiest kind of engine. */
static void sum_up_card(struct job_card *card, const struct device_totals *device,
			uint64_t interval_ns)
{
	struct intel_card *intel = card->state;
	struct card_usage *usage = &card->usage;
	uint64_t gained_ns = 0;

	for (int engine = 0; engine < ENGINE_COUNT; engine++)
		gained_ns = max_u64(gained_ns, raise_u64(&intel->engines_ns[engine],
							 device->engines_ns[engine]));
	usage->unlisted.figures[FIGURE_BUSY_PERCENT] = figure_percent(INTEL_SOURCE, 0, interval_ns);
	/* The time of the processes that we cannot read would arrive late, and all at once. */
	if (needs_fdinfo(device) && !card->source->env->view->sees_all)
		return;
	usage->gained_ns = interval_ns ? gained_ns : 0;
	usage->busy_ns = device->busy_ns;
	usage->active = usage->gained_ns;
	usage->busy_percent = figure_percent(INTEL_SOURCE, gained_ns, interval_ns);
}

static int read_card(struct job_card *card)
{
	const struct drm_sched *shared = card->source->env->scheduler->state;
	struct intel_card *intel = card->state;
	struct card_usage *usage = &card->usage;
	const struct device_totals *device;
	const struct job_card *counted;
	const struct drm_sched *sched;
	int err;

	*usage = (struct card_usage){ .source = INTEL_SOURCE, .fresh = true };
	if (!shared->counter || !(shared->counts.state.flags & intel_driver_of(&card->card)))
		return 0;
	err = intel->reader.state ? 0 : open_reader(card, shared->counter);
	err = err ?: drm_sched_count_all(&intel->reader);
	/* If the pins have just gone, the next snapshot says so. */
	if (err)
		return err == -ENOMEM ? err : 0;

	/* The maps have no entry for a card until it is used. */
	usage->has_run_times = true;
	if (!intel->reader.cards.count)
		return 0;
	sched = intel->reader.state;
	counted = intel->reader.cards.items[0];
	device = &sched->counts.devices[((const struct drm_sched_card *)counted->state)->slot];
	memcpy(usage->rows, counted->usage.rows, sizeof(usage->rows));
	usage->lost_events = device->lost_events;
	usage->has_run_times = device->flags != DEVICE_NO_JOBS;
	if (device->flags & DEVICE_RUN_TIMES) {
		usage->accuracy = ACCURACY_LOWER_BOUND;
		sum_up_card(card, device, shared->interval_ns);
	}
	return 0;
}

static bool serves(const struct card *card)
{
	return intel_driver_of(card);
}

/* The scheduler's source notices each change to the maps. */
static bool is_idle(struct job_source *source, uint64_t now_ns)
{
	(void)source;
	(void)now_ns;
	return true;
}

const struct job_source_ops intel_source = {
	.name = INTEL_SOURCE,
	.serves = serves,
	.card_state_size = sizeof(struct intel_card),
	.release_card = release_card,
	.count = count,
	.read = read_card,
	.is_idle = is_idle,
};

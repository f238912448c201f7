// SPDX-License-Identifier: MIT
/* Opens and reads the counts, and decides which cards they describe. */
#include "jobs/drm_sched/source.h"

#include <errno.h>

#include "jobs/drm_sched/pins.h"

static void release(void *state)
{
	struct drm_sched *sched = state;

	counter_close(sched->counter);
	vec_free(&sched->rings);
	for (enum tenant_table table = 0; table < TABLE_COUNT; table++)
		vec_free(&sched->slots[table]);
}

static void release_card(void *state)
{
	preexisting_free(&((struct drm_sched_card *)state)->preexisting);
}

static void set_counter(struct job_source *source, struct counter *counter)
{
	struct drm_sched *sched = source->state;

	pthread_mutex_lock(&sched->lock);
	release(sched);
	sched->counter = counter;
	pthread_mutex_unlock(&sched->lock);

	sched->read_ns = sched->rest_mark = 0;
	memset(sched->devices, 0, sizeof(sched->devices));
	vec_for_each(card, &source->cards) {
		struct drm_sched_card *state = (*card)->state;

		preexisting_free(&state->preexisting);
		memset(state->unknown, 0, sizeof(state->unknown));
	}
	source->counting = counter;
	source->generation++;
	source->cgroup_namespace_root = counter ? counter_namespace_root(counter) : NULL;
}

/* Whether we loaded programs for i915 alone, and a card with a scheduler has come since. */
static bool misses_scheduler(const struct job_source *source)
{
	const struct drm_sched *sched = source->state;

	if (counter_pin_dir(sched->counter) || !(sched->counts.state.flags & STATE_NO_SCHEDULER))
		return false;
	vec_for_each(card, &source->cards)
		if ((*card)->card.traits.kind == CARD_SCHEDULED)
			return true;
	return false;
}

static void start(struct job_source *source, bool new_cards)
{
	const struct job_env *env = source->env;
	struct drm_sched *sched = source->state;
	struct counter *counter;
	uint64_t pin_identity;

	if (env->view->root[0])
		unavailable_set(&sched->absent, DRMSCOPE_NO_SUCH_READING,
				"a capture has no scheduler events");
	if (env->view->root[0] || (sched->counter && !(new_cards && misses_scheduler(source))))
		return;
	/* A new card's driver may have loaded the scheduler's module. */
	pin_identity = pins_identity(env->pin_dir);
	if (sched->tried && !new_cards && pin_identity == sched->pin_identity)
		return;
	sched->tried = true;
	sched->pin_identity = pin_identity;
	if (counter_open(env->pin_dir, env->log, &sched->absent, &counter))
		return;
	set_counter(source, counter);
	sched->two_schedulers = schedulers_are_rivals();
}

static void read_counts(struct job_source *source)
{
	struct drm_sched *sched = source->state;

	/* The second attempt is for pins that have been detached or replaced since the last read.
	 */
	for (int attempt = 0; attempt < 2 && sched->counter; attempt++) {
		int err;

		vec_for_each(card, &source->cards)
			preexisting_read_fences(
				&((struct drm_sched_card *)(*card)->state)->preexisting,
				&(*card)->card);
		err = counter_read_rings(sched->counter, &sched->counts);
		if (!err)
			return;
		set_counter(source, NULL);
		sched->tried = false;
		unavailable_set(&sched->absent, DRMSCOPE_QUERY_FAILED, "reading the counts: %s",
				strerror(-err));
		if (!attempt)
			start(source, false);
	}
}

static void read_report_figures(struct job_source *source)
{
	struct drm_sched *sched = source->state;
	const struct counts *counts = &sched->counts;

	sched->interval_ns = sched->read_ns ? counts->read_ns - source->read_ns : 0;
	source->read_ns = sched->read_ns = counts->read_ns;
	source->since_realtime_ns = counts->state.since_realtime_ns;
	source->lost_events = source->unplaced_lost_events = counts->state.lost_events;
	for (size_t slot = 0; slot < counts->device_count; slot++)
		source->lost_events += counts->devices[slot].lost_events;
}

/* -1 if none of the card's jobs has been seen. */
static int slot_of(const struct drm_sched *sched, const struct card *card)
{
	for (size_t slot = 0; sched->counter && slot < sched->counts.device_count; slot++)
		if (!strncmp(sched->counts.devices[slot].name,
			     card->traits.scheduler_device ?: card->id, NAME_BYTES - 1))
			return sched->counts.devices[slot].flags & DEVICE_NO_JOBS ? -1 : (int)slot;
	return -1;
}

/* For a card of which no job has been seen: whether its jobs would have been. If not, sets @why. */
static bool would_see_jobs(const struct drm_sched *sched, const struct card *card,
			   struct unavailable *why)
{
	if (card->traits.kind != CARD_SCHEDULED)
		unavailable_set(why, DRMSCOPE_NO_SUCH_READING,
				"%s sends no work through the DRM scheduler", card->driver);
	else if (!sched->counter)
		*why = sched->absent;
	else if (sched->counts.state.flags & STATE_NO_SCHEDULER)
		unavailable_set(why, DRMSCOPE_QUERY_FAILED,
				"the scheduler's module was loaded after counting began; "
				"`drmscope attach --replace` pins a new set of programs");
	else if (sched->two_schedulers)
		unavailable_set(why, DRMSCOPE_QUERY_FAILED,
				"gpu_sched and amd_sched are both loaded; only one can be traced");
	else if (sched->counts.device_count == MAX_DEVICES)
		unavailable_set(why, DRMSCOPE_QUERY_FAILED, "only %d devices can be counted",
				MAX_DEVICES);
	else
		return true;
	return false;
}

static void mark_untraced(struct job_source *source, struct job_card *card)
{
	struct drm_sched_card *state = card->state;
	struct drm_sched *sched = source->state;

	card->usage = (struct card_usage){ .source = SCHEDULER, .untraced = &state->untraced };
	usage_fill(&card->usage.unlisted, JOB_FIGURES, figure_absent(&state->untraced));
	if (sched->advised || !card_is_live(&card->card) ||
	    card->card.traits.kind != CARD_SCHEDULED)
		return;
	sched->advised = true;
	log_message(source->env->log, DRMSCOPE_LOG_ADVICE, "no exact busy time, rings or waits: %s",
		    state->untraced.detail);
}

static void mark_traced(const struct drm_sched *sched, struct job_card *card)
{
	struct usage *unlisted = &card->usage.unlisted;

	card->usage = (struct card_usage){
		.source = SCHEDULER,
		.fresh = true,
		.traced = true,
		.accuracy = ACCURACY_EXACT,
		.unlisted.accuracy = ACCURACY_EXACT,
	};
	unlisted->figures[FIGURE_BUSY_PERCENT] = figure_percent(SCHEDULER, 0, sched->interval_ns);
	usage_fill(unlisted, 1U << FIGURE_BUSY_NS | JOB_FIGURES, figure_u64(SCHEDULER, 0));
}

static int count(struct job_source *source)
{
	uint64_t unplaced_before = source->unplaced_lost_events;
	struct drm_sched *sched = source->state;

	read_counts(source);
	if (sched->counter)
		read_report_figures(source);
	memset(sched->cards, 0, sizeof(sched->cards));
	vec_for_each(item, &source->cards) {
		struct job_card *card = *item;
		struct drm_sched_card *state = card->state;
		int err;

		state->slot = slot_of(sched, &card->card);
		if (state->slot < 0 && !would_see_jobs(sched, &card->card, &state->untraced)) {
			mark_untraced(source, card);
			continue;
		}
		mark_traced(sched, card);
		if (state->slot >= 0)
			sched->cards[state->slot] = card;
		/* An event whose device could not be told may have been this card's first. */
		else if (sched->interval_ns && source->unplaced_lost_events != unplaced_before)
			card->usage.accuracy = ACCURACY_LOWER_BOUND;
		err = add_ring_rows(sched, card);
		if (err)
			return err;
		preexisting_correct(sched, card);
		card->usage.shaders.untracked_job |=
			card->usage.active && counter_is_copy(sched->counter);
		card->usage.busy_percent =
			figure_percent(SCHEDULER, card->usage.gained_ns, sched->interval_ns);
	}
	return sched->counter ? add_tenant_rows(source) : 0;
}

int drm_sched_count_all(struct job_source *source)
{
	struct drm_sched *sched = source->state;
	int err = counter_read(sched->counter, &sched->counts);

	if (err)
		return err;
	read_report_figures(source);
	for (size_t slot = 0; slot < sched->counts.device_count && !err; slot++) {
		struct job_card **card = &sched->cards[slot];

		if (!*card) {
			struct card device = { 0 };

			copy_text(device.id, NAME_BYTES, sched->counts.devices[slot].name);
			if (!device.id[0] ||
			    (sched->only_device && !streq(device.id, sched->only_device)))
				continue;
			*card = job_card_new(source, &device, NULL);
			if (!*card)
				return -ENOMEM;
			((struct drm_sched_card *)(*card)->state)->slot = slot;
		}
		mark_traced(sched, *card);
		err = add_ring_rows(sched, *card);
	}
	return err ?: add_tenant_rows(source);
}

static bool is_idle(struct job_source *source, uint64_t now_ns)
{
	struct drm_sched *sched = source->state;
	struct counts counts;

	(void)now_ns;
	return sched->rest_mark && !counter_read_rings(sched->counter, &counts) &&
	       counts_rest_mark(&counts) == sched->rest_mark;
}

static struct grbm_work probe(void *context)
{
	struct job_card *card = context;
	struct drm_sched *sched = card->source->state;
	struct drm_sched_card *state = card->state;
	struct grbm_work work = { 0 };
	struct device_counts device;

	pthread_mutex_lock(&sched->lock);
	if (sched->counter && !counter_is_copy(sched->counter) &&
	    counter_peek_device(sched->counter, card->card.id, &state->probed_slot, &device))
		work = (struct grbm_work){
			.running = shaders_are_busy(device.busy_rings),
			.stamp = device.shader_busy_ns,
		};
	pthread_mutex_unlock(&sched->lock);
	return work;
}

const struct job_source_ops drm_sched_source = {
	.name = SCHEDULER,
	.state_size = sizeof(struct drm_sched),
	.card_state_size = sizeof(struct drm_sched_card),
	.release = release,
	.release_card = release_card,
	.start = start,
	.count = count,
	.probe = probe,
	.is_idle = is_idle,
};

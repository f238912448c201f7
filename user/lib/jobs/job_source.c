// SPDX-License-Identifier: MIT
#include "jobs/job_source.h"

#include <errno.h>

int job_source_init(struct job_source *source, const struct job_source_ops *ops,
		    const struct job_env *env)
{
	*source = (struct job_source){ .ops = ops, .env = env };
	source->state = ops->state_size ? calloc(1, ops->state_size) : NULL;
	return ops->state_size && !source->state ? -ENOMEM : 0;
}

void job_source_release(struct job_source *source)
{
	if (source->state && source->ops->release)
		source->ops->release(source->state);
	free(source->state);
	vec_free(&source->cards);
}

static void fetch(struct worker *worker)
{
	struct job_card *card = (struct job_card *)worker;

	card->ops->fetch(card);
}

static void release(struct worker *worker)
{
	struct job_card *card = (struct job_card *)worker;

	if (card->ops->release_card)
		card->ops->release_card(card->state);
	free(card);
}

struct job_card *job_card_new(struct job_source *source, const struct card *card,
			      const struct card_status *status)
{
	struct job_card *new = calloc(1, sizeof(*new) + source->ops->card_state_size);

	if (!new || !vec_append(&source->cards, new)) {
		free(new);
		return NULL;
	}
	worker_init(&new->worker, card_is_live(card) ? "drmscope-jobs" : NULL, fetch, release);
	new->source = source;
	new->ops = source->ops;
	new->card = *card;
	new->status = status;
	new->usage.source = source->ops->name;
	new->state = new + 1;
	return new;
}

void job_card_free(struct job_card *card)
{
	if (!card)
		return;
	for (size_t i = card->source->cards.count; i--;)
		if (card->source->cards.items[i] == card)
			vec_remove(&card->source->cards, i);
	worker_stop(&card->worker);
}

void job_card_begin(struct job_card *card)
{
	struct card_usage *usage = &card->usage;

	usage->fresh = false;
	usage->gained_ns = 0;
	usage->mean_percent = (struct figure){ 0 };
	usage->rings = NULL;
	memset(usage->rows, 0, sizeof(usage->rows));
}

void job_card_request(struct job_card *card)
{
	if (card->fetching || !card->ops->prepare)
		return;
	card->fetching = card->ops->prepare(card);
	if (card->fetching)
		worker_request(&card->worker);
}

int job_card_collect(struct job_card *card, uint64_t deadline_ns)
{
	if (!card->ops->read || (card->fetching && !worker_wait(&card->worker, deadline_ns)))
		return 0;
	card->fetching = false;
	card->usage.fresh = true;
	return card->ops->read(card);
}

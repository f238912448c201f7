// SPDX-License-Identifier: MIT
#include "cmd/record/catalog.h"

#include <stdio.h>

#define TITLE_BYTES 256

void catalog_init(struct catalog *catalog, const struct drmscope *monitor)
{
	*catalog = (struct catalog){
		.monitor = monitor,
		.notes = { .kind = TRACK_NOTES, .name = "drmscope" },
		.track_count = 1,
	};
}

void catalog_free(struct catalog *catalog)
{
	vec_for_each(card, &catalog->cards) {
		drmscope_device_close((*card)->device);
		vec_free(&(*card)->rings);
		vec_free(&(*card)->counters);
	}
	vec_free(&catalog->cards);
	arena_free(&catalog->arena);
}

static struct trace_track new_track(struct catalog *catalog, enum trace_track_kind kind,
				    const struct catalog_card *card, const char *name)
{
	return (struct trace_track){
		.index = catalog->track_count++,
		.kind = kind,
		.card = card ? &card->track : NULL,
		.name = arena_strdup(&catalog->arena, name),
	};
}

static const struct drmscope_property *property_of(const struct catalog_card *card,
						   const char *name)
{
	const struct drmscope_property *property =
		card->device ? drmscope_device_find_property(card->device, name) : NULL;

	return property && property->reason == DRMSCOPE_VALID ? property : NULL;
}

/* A card that comes later may get the index of one that has been numbered already. */
static unsigned int free_number(const struct catalog *catalog, unsigned int wanted)
{
	unsigned int next = 0;
	bool taken = false;

	vec_for_each(card, &catalog->cards) {
		taken |= (*card)->number == wanted;
		next = max_u64(next, (*card)->number + 1);
	}
	return taken ? next : wanted;
}

struct catalog_card *catalog_card(struct catalog *catalog, const char *id)
{
	const struct drmscope_property *index, *name;
	struct catalog_card *card;
	char title[TITLE_BYTES];

	vec_for_each(known, &catalog->cards)
		if (streq((*known)->id, id))
			return *known;
	card = arena_alloc(&catalog->arena, sizeof(*card));
	if (!card)
		return NULL;
	card->id = arena_strdup(&catalog->arena, id);
	/* A card that has gone already has no properties, but may still have had jobs. */
	if (drmscope_device_open(catalog->monitor, id, &card->device))
		card->device = NULL;
	index = property_of(card, "index");
	name = property_of(card, "name");
	card->number = free_number(catalog, index ? index->u64 : 0);
	snprintf(title, sizeof(title), "GPU [%u] %s%s%s", card->number, id, name ? " " : "",
		 name ? name->text : "");
	card->track = new_track(catalog, TRACK_CARD, NULL, title);
	card->track.properties = card->device;
	if (vec_append(&catalog->cards, card))
		return card;
	drmscope_device_close(card->device);
	return NULL;
}

struct catalog_ring *catalog_ring(struct catalog *catalog, const char *card_id, const char *name)
{
	struct catalog_card *card = catalog_card(catalog, card_id);
	struct catalog_ring *ring = catalog->latest_ring;

	if (!card)
		return NULL;
	if (ring && ring->track.card == &card->track && streq(ring->track.name, name))
		return ring;
	vec_for_each(known, &card->rings)
		if (streq((*known)->track.name, name))
			return catalog->latest_ring = *known;
	ring = arena_alloc(&catalog->arena, sizeof(*ring));
	if (!ring || !vec_append(&card->rings, ring))
		return NULL;
	ring->track = new_track(catalog, TRACK_RING, card, name);
	return ring;
}

struct catalog_counter *catalog_counter(struct catalog *catalog, struct catalog_card *card,
					const struct counter_kind *kind, const char *label)
{
	struct catalog_counter *counter;
	char title[TITLE_BYTES];

	label = label ? label : "";
	vec_for_each(known, &card->counters)
		if ((*known)->metric == kind->metric && streq((*known)->label, label))
			return *known;
	counter = arena_alloc(&catalog->arena, sizeof(*counter));
	if (!counter || !vec_append(&card->counters, counter))
		return NULL;
	snprintf(title, sizeof(title), "GPU [%u] %s%s%s (S)", card->number, kind->name,
		 *label ? " " : "", label);
	counter->track = new_track(catalog, TRACK_COUNTER, card, title);
	counter->track.unit = kind->unit;
	counter->metric = kind->metric;
	counter->label = arena_strdup(&catalog->arena, label);
	return counter;
}

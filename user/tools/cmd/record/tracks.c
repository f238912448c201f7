// SPDX-License-Identifier: MIT
#include <stdio.h>

#include "cmd/record/record.h"

#define TITLE_BYTES 256

void tracks_init(struct tracks *tracks, const struct drmscope *monitor)
{
	*tracks = (struct tracks){
		.monitor = monitor,
		.notes = { .kind = TRACK_NOTES, .name = "drmscope" },
		.ranges = { .index = 1, .kind = TRACK_RANGES, .name = "NVTX ranges" },
		.phases = { .index = 2, .kind = TRACK_RANGES, .name = "Phases" },
		.count = 3,
	};
}

void tracks_free(struct tracks *tracks)
{
	vec_for_each(card, &tracks->cards) {
		drmscope_device_close((*card)->device);
		vec_free(&(*card)->tracks);
	}
	vec_free(&tracks->cards);
	arena_free(&tracks->arena);
}

static const struct drmscope_property *property_of(const struct card_tracks *card, const char *name)
{
	const struct drmscope_property *property =
		card->device ? drmscope_device_find_property(card->device, name) : NULL;

	return property && property->reason == DRMSCOPE_VALID ? property : NULL;
}

/* A card that is plugged in later may have the index of one that is in the trace already. */
static unsigned int free_number(const struct tracks *tracks, unsigned int wanted)
{
	unsigned int next = 0;
	bool taken = false;

	vec_for_each(card, &tracks->cards) {
		taken |= (*card)->number == wanted;
		next = max_u64(next, (*card)->number + 1);
	}
	return taken ? next : wanted;
}

struct card_tracks *tracks_card(struct tracks *tracks, const char *id)
{
	const struct drmscope_property *index, *name;
	struct card_tracks *card;
	char title[TITLE_BYTES];

	vec_for_each(known, &tracks->cards)
		if (streq((*known)->id, id))
			return *known;
	card = need_memory(arena_alloc(&tracks->arena, sizeof(*card)));
	card->id = arena_strdup(&tracks->arena, id);
	if (drmscope_device_open(tracks->monitor, id, &card->device))
		card->device = NULL;
	index = property_of(card, "index");
	name = property_of(card, "name");
	card->number = free_number(tracks, index ? index->u64 : 0);
	snprintf(title, sizeof(title), "GPU [%u] %s%s%s", card->number, id, name ? " " : "",
		 name ? name->text : "");
	card->trace = (struct trace_track){
		.index = tracks->count++,
		.kind = TRACK_CARD,
		.name = arena_strdup(&tracks->arena, title),
		.properties = card->device,
	};
	return *vec_add(&tracks->cards) = card;
}

struct track *tracks_known(const struct card_tracks *card, const struct counter_kind *counter,
			   const char *label)
{
	vec_for_each(known, &card->tracks)
		if ((*known)->counter == counter && streq((*known)->label, label))
			return *known;
	return NULL;
}

struct track *tracks_find(struct tracks *tracks, struct card_tracks *card,
			  const struct counter_kind *counter, const char *label)
{
	char title[TITLE_BYTES];
	struct track *track = tracks_known(card, counter, label);

	if (track)
		return track;
	track = need_memory(arena_alloc(&tracks->arena, sizeof(*track)));
	track->counter = counter;
	track->card_id = card->id;
	track->label = arena_strdup(&tracks->arena, label);
	track->trace = (struct trace_track){
		.index = tracks->count++,
		.kind = TRACK_RING,
		.card = &card->trace,
		.name = track->label,
	};
	if (counter) {
		snprintf(title, sizeof(title), "GPU [%u] %s%s%s (S)", card->number, counter->name,
			 *label ? " " : "", label);
		track->trace.kind = TRACK_COUNTER;
		track->trace.name = arena_strdup(&tracks->arena, title);
		track->trace.unit = counter->unit;
	}
	return *vec_add(&card->tracks) = track;
}

struct track *tracks_ring(struct tracks *tracks, const char *card_id, const char *name)
{
	struct card_tracks *card = tracks_card(tracks, card_id);
	const struct track *ring = tracks->latest_ring;

	if (!ring || ring->trace.card != &card->trace || !streq(ring->label, name))
		tracks->latest_ring = tracks_find(tracks, card, NULL, name);
	return tracks->latest_ring;
}

// SPDX-License-Identifier: MIT
#include "cmd/top/frame.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>

#include "base/clock.h"

#define STUCK_NS	     (2 * NS_PER_SEC)
#define DRIVER_NOISE_PERCENT 5

void frame_reset(struct frame *frame)
{
	arena_reset(&frame->arena);
	frame->report = (struct node){ 0 };
	frame->cards.count = 0;
	frame->last_text = NULL;
}

void frame_free(struct frame *frame)
{
	arena_free(&frame->arena);
	vec_free(&frame->cards);
}

struct node *frame_add_node(struct frame *frame, struct node *parent, enum drmscope_scope scope)
{
	struct node *node = parent ? arena_alloc(&frame->arena, sizeof(*node)) : NULL;

	if (!node)
		return NULL;
	*(parent->last[scope] ? &parent->last[scope]->next : &parent->first[scope]) = node;
	parent->last[scope] = node;
	if (scope != DRMSCOPE_SCOPE_DEVICE)
		return node;
	snprintf(node->place, sizeof(node->place), "#%hu", (unsigned short)frame->cards.count);
	if (!vec_append(&frame->cards, node))
		frame->arena.failed = true;
	return node;
}

/* Neighbours mostly have one source, or one reason for being absent. */
static const char *keep(struct frame *frame, const char *text)
{
	if (!text)
		return NULL;
	if (!frame->last_text || !streq(frame->last_text, text))
		frame->last_text = arena_strdup(&frame->arena, text);
	return frame->last_text;
}

void frame_add_value(struct frame *frame, struct node *node, const struct drmscope_value *value)
{
	struct drmscope_value *copy, *last;

	if (!node || value->metric >= FRAME_METRICS)
		return;
	copy = arena_alloc(&frame->arena, sizeof(*copy));
	if (!copy)
		return;
	*copy = *value;
	copy->next = NULL;
	copy->label = keep(frame, value->label);
	copy->source = keep(frame, value->source);
	copy->detail = keep(frame, value->detail);
	copy->text = keep(frame, value->text);

	for (last = node->values[value->metric]; last && last->next;)
		last = (struct drmscope_value *)last->next;
	if (last)
		last->next = copy;
	else
		node->values[value->metric] = copy;
}

/* Only a card's sources and reasons are shown, and there can be thousands of other records. */
static void copy_figures(struct frame *frame, struct node *node,
			 const struct drmscope_record *record)
{
	for (const struct drmscope_value *value = drmscope_record_values(record); value;
	     value = value->next) {
		struct drmscope_value figure = *value;

		figure.source = NULL;
		if (value->reason == DRMSCOPE_VALID)
			frame_add_value(frame, node, &figure);
	}
}

static void copy_card(struct frame *frame, const struct drmscope_record *device)
{
	struct node *card = frame_add_node(frame, &frame->report, DRMSCOPE_SCOPE_DEVICE);

	for (const struct drmscope_value *value = drmscope_record_values(device); value;
	     value = value->next)
		frame_add_value(frame, card, value);
	for (int scope = DRMSCOPE_SCOPE_RING; scope < FRAME_SCOPES; scope++)
		for (const struct drmscope_record *child = drmscope_record_first(device, scope);
		     child; child = drmscope_record_next(child))
			copy_figures(frame, frame_add_node(frame, card, scope), child);
}

int frame_copy_report(struct frame *frame, const struct drmscope_record *report)
{
	const struct drmscope_record *device = drmscope_record_first(report, DRMSCOPE_SCOPE_DEVICE);

	frame_reset(frame);
	frame->boottime_ns = clock_ns(CLOCK_BOOTTIME);
	copy_figures(frame, &frame->report, report);
	for (; device; device = drmscope_record_next(device))
		copy_card(frame, device);
	return frame->arena.failed ? -ENOMEM : 0;
}

double value_number(const struct drmscope_value *value)
{
	if (!value || value->reason != DRMSCOPE_VALID)
		return NAN;
	return drmscope_metric_info(value->metric)->type == DRMSCOPE_TYPE_REAL ? value->real :
										 (double)value->u64;
}

double node_number(const struct node *node, enum drmscope_metric metric)
{
	return value_number(node->values[metric]);
}

const char *node_text(const struct node *node, enum drmscope_metric metric)
{
	const struct drmscope_value *value = node->values[metric];

	return value && value->text ? value->text : "";
}

bool card_sleeps(const struct node *card)
{
	return streq(node_text(card, DRMSCOPE_STATE), "suspended");
}

const char *card_number(const struct node *card)
{
	const char *number = after_prefix(node_text(card, DRMSCOPE_CARD), "card");

	return number ? number : card->place;
}

bool ring_is_stuck(const struct node *ring)
{
	return node_number(ring, DRMSCOPE_RUNNING_FOR_NS) >= STUCK_NS;
}

const struct node *card_stuck_ring(const struct node *card)
{
	const struct node *worst = NULL;

	for_each_child(ring, card, DRMSCOPE_SCOPE_RING) {
		if (ring_is_stuck(ring) &&
		    (!worst || node_number(ring, DRMSCOPE_RUNNING_FOR_NS) >
				       node_number(worst, DRMSCOPE_RUNNING_FOR_NS)))
			worst = ring;
	}
	return worst;
}

double card_unattributed_percent(const struct node *card)
{
	double percent = node_number(card, DRMSCOPE_UNATTRIBUTED_PERCENT);

	return percent >= DRIVER_NOISE_PERCENT ? percent : 0;
}

const char *card_name(const struct node *card)
{
	const char *name = node_text(card, DRMSCOPE_NAME);

	return *name ? name : node_text(card, DRMSCOPE_DRIVER);
}

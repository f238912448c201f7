/* SPDX-License-Identifier: MIT */
/*
 * One report, as the view sees it. It is a copy, so it can be drawn while the next snapshot is
 * being taken, and it is the same whether it came from the library or from a line of JSON.
 */
#ifndef CMD_TOP_FRAME_H
#define CMD_TOP_FRAME_H

#include "base/arena.h"
#include "base/vec.h"
#include "drmscope.h"

#define FRAME_METRICS (DRMSCOPE_BLOCKS_PERCENT + 1)
#define FRAME_SCOPES  (DRMSCOPE_SCOPE_CGROUP + 1)

/* A record. Here a value's `next` leads only to the rest of its family. */
struct node {
	struct node *next;
	struct node *first[FRAME_SCOPES];
	struct node *last[FRAME_SCOPES];
	struct drmscope_value *values[FRAME_METRICS];
	char place[8]; /* a card's in the report, as "#0" */
};

/* A zeroed frame is empty. */
struct frame {
	struct arena arena;
	struct node report;
	VEC(const struct node *) cards;
	const char *last_text; /* the latest that was copied into the arena */
	uint64_t boottime_ns;  /* when a live snapshot was taken */
};

#define for_each_child(child, parent, scope) \
	for (const struct node *child = (parent)->first[scope]; child; child = child->next)

/* Visits the members of a family that have a figure. */
#define for_each_member(member, node, metric)                                      \
	for (const struct drmscope_value *member = (node)->values[metric]; member; \
	     member = member->next)                                                \
		if (member->label && member->reason == DRMSCOPE_VALID)

void frame_reset(struct frame *frame);
void frame_free(struct frame *frame);

/* Writers need not check: when memory runs out, the arena remembers it. */
struct node *frame_add_node(struct frame *frame, struct node *parent, enum drmscope_scope scope);
void frame_add_value(struct frame *frame, struct node *node, const struct drmscope_value *value);

/* Replaces the frame's contents. Returns 0 or -ENOMEM. */
int frame_copy_report(struct frame *frame, const struct drmscope_record *report);

/* Each of these gives NAN, or "", for what is absent. */
double value_number(const struct drmscope_value *value);
double node_number(const struct node *node, enum drmscope_metric metric);
const char *node_text(const struct node *node, enum drmscope_metric metric);

static inline bool node_flag(const struct node *node, enum drmscope_metric metric)
{
	return node_number(node, metric) > 0;
}

bool card_sleeps(const struct node *card);
/* The product, or else the driver. */
const char *card_name(const struct node *card);
/* The number of its DRM node, which does not depend on --device; with no node, its place. */
const char *card_number(const struct node *card);
bool ring_is_stuck(const struct node *ring);
/* The ring that one job has held for longest, if that counts as stuck; or NULL. */
const struct node *card_stuck_ring(const struct node *card);
/* The load that no job explains, or 0 if that is within the noise of the driver's figure. */
double card_unattributed_percent(const struct node *card);

#endif

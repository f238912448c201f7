/* SPDX-License-Identifier: MIT */
/*
 * Building the records of a snapshot.
 *
 * Several sources may give the same metric. The first valid value wins. If none is valid, the
 * first reason other than no_such_reading wins. A value that no card can have is stored as absent,
 * and a percent is clamped to 0-100.
 *
 * Labels, texts and details are copied; a source's name and a format must be constants. When memory
 * runs out the arena remembers it, so writers need not check: all of these accept a NULL record.
 */
#ifndef MODEL_RECORD_H
#define MODEL_RECORD_H

#include "base/arena.h"
#include "drmscope.h"

#define SCOPE_COUNT (DRMSCOPE_SCOPE_PARTITION + 1)

struct drmscope_record {
	struct arena *arena;
	struct drmscope_value *values;
	struct drmscope_value *cursor; /* the last value before the metric that was last put */
	struct drmscope_record *next;
	struct drmscope_record *first[SCOPE_COUNT];
	struct drmscope_record *last[SCOPE_COUNT];
};

/* Why a figure is absent, before it is stored in a record. */
struct unavailable {
	enum drmscope_reason reason;
	char detail[380];
};

struct drmscope_record *record_new(struct arena *arena);
struct drmscope_record *record_add_child(struct drmscope_record *parent, enum drmscope_scope scope);

/* A parent's first child, for a writer; `next` leads to the rest. */
struct drmscope_record *record_children(struct drmscope_record *parent, enum drmscope_scope scope);

/* A record with an arena of its own, for drmscope_record_free(); or NULL. */
struct drmscope_record *record_new_owned(void);
/* Copies @value unchecked to the end of a record that only this function has written to. */
void record_append(struct drmscope_record *record, const struct drmscope_value *value);
/* Returns @err, or -ENOMEM if memory ran out. In both cases it frees and clears *@record. */
int record_finish_owned(struct drmscope_record **record, int err);

/* Stores a copy of @value, whose `next` is ignored. */
void record_put(struct drmscope_record *record, const struct drmscope_value *value);
void record_u64(struct drmscope_record *record, enum drmscope_metric metric, const char *source,
		uint64_t value);
void record_real(struct drmscope_record *record, enum drmscope_metric metric, const char *source,
		 double value);
void record_text(struct drmscope_record *record, enum drmscope_metric metric, const char *source,
		 const char *text);
void record_member_u64(struct drmscope_record *record, enum drmscope_metric metric,
		       const char *label, const char *source, uint64_t value);
void record_member_real(struct drmscope_record *record, enum drmscope_metric metric,
			const char *label, const char *source, double value);
/* A family that is known to have no member. */
void record_empty_family(struct drmscope_record *record, enum drmscope_metric metric,
			 const char *source);
void record_absent(struct drmscope_record *record, enum drmscope_metric metric,
		   enum drmscope_reason reason, const char *format, ...) PRINTF_LIKE(4, 5);
/* Gives this reason to each measured metric of @scope that has neither a value nor a reason. */
void record_fill(struct drmscope_record *record, enum drmscope_scope scope,
		 enum drmscope_reason reason, const char *detail);
/* Puts all of @from's values, and copies of its children, into @record. */
void record_merge(struct drmscope_record *record, const struct drmscope_record *from);

/* The metric's first value if that is valid, else NULL. */
const struct drmscope_value *record_valid(const struct drmscope_record *record,
					  enum drmscope_metric metric);

/* A family's member if that is valid, else NULL. A NULL @label means a single value. */
const struct drmscope_value *record_valid_member(const struct drmscope_record *record,
						 enum drmscope_metric metric, const char *label);

/* The metric's whole number, or 0 if it has none. */
uint64_t record_u64_or_zero(const struct drmscope_record *record, enum drmscope_metric metric);

void unavailable_set(struct unavailable *why, enum drmscope_reason reason, const char *format, ...)
	PRINTF_LIKE(3, 4);

#endif

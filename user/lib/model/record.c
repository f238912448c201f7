// SPDX-License-Identifier: MIT
#include "model/record.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

struct drmscope_record *record_new(struct arena *arena)
{
	struct drmscope_record *record = arena_alloc(arena, sizeof(*record));

	if (record)
		record->arena = arena;
	return record;
}

struct drmscope_record *record_add_child(struct drmscope_record *parent, enum drmscope_scope scope)
{
	struct drmscope_record *child = parent ? record_new(parent->arena) : NULL;

	if (!child)
		return NULL;
	if (parent->last[scope])
		parent->last[scope]->next = child;
	else
		parent->first[scope] = child;
	parent->last[scope] = child;
	return child;
}

struct drmscope_record *record_children(struct drmscope_record *parent, enum drmscope_scope scope)
{
	return parent ? parent->first[scope] : NULL;
}

/* Firmware reports all ones for an unsupported reading, which scales to an impossible figure. */
static bool is_possible(const struct drmscope_metric_info *info, const struct drmscope_value *value)
{
	double real = value->real;

	switch (info->unit) {
	case DRMSCOPE_UNIT_HERTZ:
		return value->u64 < UINT64_C(30000000000);
	case DRMSCOPE_UNIT_RPM:
		return value->u64 < UINT16_MAX;
	case DRMSCOPE_UNIT_CELSIUS:
		return real > -100 && real < 250;
	case DRMSCOPE_UNIT_WATTS:
		return real >= 0 && real < 4000;
	case DRMSCOPE_UNIT_VOLTS:
		return real >= 0 && real < 60;
	default:
		return info->type == DRMSCOPE_TYPE_REAL ? isfinite(real) : value->u64 != UINT64_MAX;
	}
}

static bool same_label(const char *a, const char *b)
{
	return a == b || (a && b && streq(a, b));
}

static bool replaces(enum drmscope_reason reason, const struct drmscope_value *old)
{
	if (old->reason == DRMSCOPE_VALID)
		return false;
	return reason == DRMSCOPE_VALID ||
	       (old->reason == DRMSCOPE_NO_SUCH_READING && reason != DRMSCOPE_NO_SUCH_READING);
}

/* The list is const for the library's users, but this file builds it. */
static struct drmscope_value *next_of(const struct drmscope_value *value)
{
	return (struct drmscope_value *)value->next;
}

/* Where to write a value, or NULL if the record has a better one. */
static struct drmscope_value *place(struct drmscope_record *record, enum drmscope_metric metric,
				    const char *label, enum drmscope_reason reason)
{
	struct drmscope_value *before = record->cursor, *at, *value;

	if (before && before->metric >= metric)
		before = NULL;
	for (at = before ? next_of(before) : record->values; at && at->metric < metric;
	     at = next_of(at))
		before = at;
	record->cursor = before;

	for (; at && at->metric == metric; before = at, at = next_of(at)) {
		if (same_label(at->label, label))
			return replaces(reason, at) ? at : NULL;
		/* A family is either absent as a whole or has members. */
		if (!label)
			return NULL;
		if (!at->label)
			return at;
	}

	value = arena_alloc(record->arena, sizeof(*value));
	if (!value)
		return NULL;
	value->next = at;
	if (before)
		before->next = value;
	else
		record->values = value;
	return value;
}

void record_put(struct drmscope_record *record, const struct drmscope_value *value)
{
	const struct drmscope_metric_info *info = drmscope_metric_info(value->metric);
	struct drmscope_value copy = *value, *slot;

	if (!record)
		return;
	if (copy.reason == DRMSCOPE_VALID && !is_possible(info, &copy))
		copy = (struct drmscope_value){
			.metric = value->metric,
			.reason = DRMSCOPE_QUERY_FAILED,
			.label = value->label,
			.detail = "the source gave a value that no card can have",
		};
	slot = place(record, copy.metric, copy.label, copy.reason);
	if (!slot)
		return;
	if (info->unit == DRMSCOPE_UNIT_PERCENT)
		copy.real = copy.real > 100 ? 100 : copy.real > 0 ? copy.real : 0;
	copy.next = slot->next;
	if (copy.label)
		copy.label = arena_strdup(record->arena, copy.label);
	if (copy.detail)
		copy.detail = arena_strdup(record->arena, copy.detail);
	if (copy.text)
		copy.text = arena_strdup(record->arena, copy.text);
	*slot = copy;
}

#define VALID(...)                 \
	(&(struct drmscope_value){ \
		.metric = metric, .reason = DRMSCOPE_VALID, .source = source, __VA_ARGS__ })

void record_u64(struct drmscope_record *record, enum drmscope_metric metric, const char *source,
		uint64_t value)
{
	record_put(record, VALID(.u64 = value));
}

void record_real(struct drmscope_record *record, enum drmscope_metric metric, const char *source,
		 double value)
{
	record_put(record, VALID(.real = value));
}

void record_text(struct drmscope_record *record, enum drmscope_metric metric, const char *source,
		 const char *text)
{
	record_put(record, VALID(.text = text));
}

void record_member_u64(struct drmscope_record *record, enum drmscope_metric metric,
		       const char *label, const char *source, uint64_t value)
{
	record_put(record, VALID(.label = label, .u64 = value));
}

void record_member_real(struct drmscope_record *record, enum drmscope_metric metric,
			const char *label, const char *source, double value)
{
	record_put(record, VALID(.label = label, .real = value));
}

void record_empty_family(struct drmscope_record *record, enum drmscope_metric metric,
			 const char *source)
{
	record_put(record, VALID(.label = NULL));
}

/* Stores a reason and returns where its detail goes, or NULL if the record has a better value. */
static const char **place_reason(struct drmscope_record *record, enum drmscope_metric metric,
				 enum drmscope_reason reason)
{
	struct drmscope_value *slot = record ? place(record, metric, NULL, reason) : NULL;

	if (!slot)
		return NULL;
	slot->metric = metric;
	slot->reason = reason;
	return &slot->detail;
}

void record_absent(struct drmscope_record *record, enum drmscope_metric metric,
		   enum drmscope_reason reason, const char *format, ...)
{
	const char **detail = place_reason(record, metric, reason);
	va_list args;

	if (!detail)
		return;
	va_start(args, format);
	*detail = strchr(format, '%') ? arena_vprintf(record->arena, format, args) : format;
	va_end(args);
}

void record_fill(struct drmscope_record *record, enum drmscope_scope scope,
		 enum drmscope_reason reason, const char *detail)
{
	const struct drmscope_value *at = drmscope_record_values(record);
	const struct drmscope_metric_info *info;

	if (!record)
		return;
	detail = arena_strdup(record->arena, detail);
	for (enum drmscope_metric metric = 0; (info = drmscope_metric_info(metric)); metric++) {
		const char **slot;

		while (at && at->metric < metric)
			at = at->next;
		if ((!at || at->metric != metric) && (info->scopes & 1U << scope) &&
		    info->kind != DRMSCOPE_IDENTITY &&
		    (slot = place_reason(record, metric, reason)))
			*slot = detail;
	}
}

void record_merge(struct drmscope_record *record, const struct drmscope_record *from)
{
	if (!from)
		return;
	for (const struct drmscope_value *value = from->values; value; value = value->next)
		record_put(record, value);
	for (enum drmscope_scope scope = 0; scope < SCOPE_COUNT; scope++)
		for (const struct drmscope_record *child = from->first[scope]; child;
		     child = child->next)
			record_merge(record_add_child(record, scope), child);
}

const struct drmscope_value *record_valid(const struct drmscope_record *record,
					  enum drmscope_metric metric)
{
	const struct drmscope_value *value = drmscope_record_get(record, metric);

	return value && value->reason == DRMSCOPE_VALID ? value : NULL;
}

const struct drmscope_value *record_valid_member(const struct drmscope_record *record,
						 enum drmscope_metric metric, const char *label)
{
	const struct drmscope_value *value = drmscope_record_get(record, metric);

	for (; value && value->metric == metric; value = value->next)
		if (same_label(value->label, label))
			return value->reason == DRMSCOPE_VALID ? value : NULL;
	return NULL;
}

uint64_t record_u64_or_zero(const struct drmscope_record *record, enum drmscope_metric metric)
{
	const struct drmscope_value *value = record_valid(record, metric);

	return value ? value->u64 : 0;
}

void unavailable_set(struct unavailable *why, enum drmscope_reason reason, const char *format, ...)
{
	va_list args;

	why->reason = reason;
	va_start(args, format);
	vsnprintf(why->detail, sizeof(why->detail), format, args);
	va_end(args);
}

const struct drmscope_value *drmscope_record_values(const struct drmscope_record *record)
{
	return record ? record->values : NULL;
}

const struct drmscope_value *drmscope_record_get(const struct drmscope_record *record,
						 enum drmscope_metric metric)
{
	const struct drmscope_value *value = drmscope_record_values(record);

	while (value && value->metric < metric)
		value = value->next;
	return value && value->metric == metric ? value : NULL;
}

const struct drmscope_record *drmscope_record_first(const struct drmscope_record *parent,
						    enum drmscope_scope scope)
{
	return parent && (size_t)scope < SCOPE_COUNT ? parent->first[scope] : NULL;
}

const struct drmscope_record *drmscope_record_next(const struct drmscope_record *record)
{
	return record ? record->next : NULL;
}

int drmscope_metric_find(const char *key, enum drmscope_metric *metric)
{
	const struct drmscope_metric_info *info;

	for (enum drmscope_metric i = 0; (info = drmscope_metric_info(i)); i++) {
		if (streq(info->key, key)) {
			*metric = i;
			return 0;
		}
	}
	return -ENOENT;
}

static int find_typed(const struct drmscope_record *record, enum drmscope_metric metric,
		      const char *label, enum drmscope_type type,
		      const struct drmscope_value **found)
{
	const struct drmscope_metric_info *info = drmscope_metric_info(metric);

	if (!info || !info->family != !label)
		return -EINVAL;
	if (type != (info->type == DRMSCOPE_TYPE_TIME ? DRMSCOPE_TYPE_U64 : info->type))
		return -EINVAL;
	*found = record_valid_member(record, metric, label);
	return *found ? 0 : -ENODATA;
}

int drmscope_record_u64(const struct drmscope_record *record, enum drmscope_metric metric,
			const char *label, uint64_t *value)
{
	const struct drmscope_value *found;
	int err = find_typed(record, metric, label, DRMSCOPE_TYPE_U64, &found);

	if (!err)
		*value = found->u64;
	return err;
}

int drmscope_record_real(const struct drmscope_record *record, enum drmscope_metric metric,
			 const char *label, double *value)
{
	const struct drmscope_value *found;
	int err = find_typed(record, metric, label, DRMSCOPE_TYPE_REAL, &found);

	if (!err)
		*value = found->real;
	return err;
}

int drmscope_record_bool(const struct drmscope_record *record, enum drmscope_metric metric,
			 const char *label, bool *value)
{
	const struct drmscope_value *found;
	int err = find_typed(record, metric, label, DRMSCOPE_TYPE_BOOL, &found);

	if (!err)
		*value = found->u64;
	return err;
}

int drmscope_record_text(const struct drmscope_record *record, enum drmscope_metric metric,
			 const char *label, const char **value)
{
	const struct drmscope_value *found;
	int err = find_typed(record, metric, label, DRMSCOPE_TYPE_TEXT, &found);

	if (!err)
		*value = found->text;
	return err;
}

struct drmscope_record *record_new_owned(void)
{
	struct {
		struct drmscope_record record;
		struct arena arena;
	} *owned = calloc(1, sizeof(*owned));

	if (!owned)
		return NULL;
	owned->record.arena = &owned->arena;
	return &owned->record;
}

void drmscope_record_free(struct drmscope_record *record)
{
	if (record)
		arena_free(record->arena);
	free(record);
}

int record_finish_owned(struct drmscope_record **record, int err)
{
	if (!*record || (*record)->arena->failed)
		err = -ENOMEM;
	if (err) {
		drmscope_record_free(*record);
		*record = NULL;
	}
	return err;
}

/* Consecutive values mostly have the same source or detail, and can share one copy of it. */
static const char *copy_or_share(struct arena *arena, const char *text, const char *previous)
{
	return text && previous && streq(text, previous) ? previous : arena_strdup(arena, text);
}

void record_append(struct drmscope_record *record, const struct drmscope_value *value)
{
	struct drmscope_value *copy = record ? arena_alloc(record->arena, sizeof(*copy)) : NULL;
	struct drmscope_value *last;

	if (!copy)
		return;
	last = record->cursor;
	*copy = *value;
	copy->next = NULL;
	copy->label = arena_strdup(record->arena, value->label);
	copy->text = arena_strdup(record->arena, value->text);
	copy->source = copy_or_share(record->arena, value->source, last ? last->source : NULL);
	copy->detail = copy_or_share(record->arena, value->detail, last ? last->detail : NULL);
	if (last)
		last->next = copy;
	else
		record->values = copy;
	record->cursor = copy;
}

static void copy_tree(struct drmscope_record *to, const struct drmscope_record *from)
{
	for (const struct drmscope_value *value = from->values; value; value = value->next)
		record_append(to, value);
	for (enum drmscope_scope scope = 0; scope < SCOPE_COUNT; scope++)
		for (const struct drmscope_record *child = from->first[scope]; child;
		     child = child->next)
			copy_tree(record_add_child(to, scope), child);
}

int drmscope_record_copy(const struct drmscope_record *record, struct drmscope_record **copy)
{
	*copy = record_new_owned();
	copy_tree(*copy, record);
	return record_finish_owned(copy, 0);
}

// SPDX-License-Identifier: MIT
#include "model/amend.h"

void record_retract(struct drmscope_record *record, enum drmscope_metric metric)
{
	struct drmscope_value *before = NULL, *next;

	if (!record)
		return;
	record->latest = NULL;
	for (struct drmscope_value *value = record->values; value; value = next) {
		next = (struct drmscope_value *)value->next;
		if (value->metric != metric)
			before = value;
		else if (before)
			before->next = next;
		else
			record->values = next;
	}
}

uint64_t record_u64_or_zero(const struct drmscope_record *record, enum drmscope_metric metric)
{
	const struct drmscope_value *value = record_valid(record, metric);

	return value ? value->u64 : 0;
}

struct drmscope_record *record_find_child(struct drmscope_record *parent, enum drmscope_scope scope,
					  enum drmscope_metric metric, const char *text)
{
	struct drmscope_record *child = record_children(parent, scope);

	for (; child; child = child->next) {
		const struct drmscope_value *value = record_valid(child, metric);

		if (value && streq(value->text, text))
			break;
	}
	return child;
}

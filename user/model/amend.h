/* SPDX-License-Identifier: MIT */
/* Correcting a record, for a writer that knows more than the one that came first. */
#ifndef MODEL_AMEND_H
#define MODEL_AMEND_H

#include "model/record.h"

/* Removes the metric's values, so that whatever is put next stays. */
void record_retract(struct drmscope_record *record, enum drmscope_metric metric);

/* The metric's whole number, or 0 if it has none. */
uint64_t record_u64_or_zero(const struct drmscope_record *record, enum drmscope_metric metric);

/* The first child of @scope whose @metric reads @text, or NULL. */
struct drmscope_record *record_find_child(struct drmscope_record *parent, enum drmscope_scope scope,
					  enum drmscope_metric metric, const char *text);

#endif

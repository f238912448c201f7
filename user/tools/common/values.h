/* SPDX-License-Identifier: MIT */
/* Short ways into the library's records. */
#ifndef COMMON_VALUES_H
#define COMMON_VALUES_H

#include "drmscope.h"

#define for_each_record(record, parent, scope)                                                    \
	for (const struct drmscope_record *record = drmscope_record_first(parent, scope); record; \
	     record = drmscope_record_next(record))

/* The valid members of a family. */
#define for_each_member(value, record, family)                                         \
	for (const struct drmscope_value *value = drmscope_record_get(record, family); \
	     value && value->metric == (family); value = value->next)                  \
		if (value->label && value->reason == DRMSCOPE_VALID)

static inline const struct drmscope_value *valid_value(const struct drmscope_record *record,
						       enum drmscope_metric metric)
{
	const struct drmscope_value *value = drmscope_record_get(record, metric);

	return value && value->reason == DRMSCOPE_VALID ? value : NULL;
}

static inline double number_in(const struct drmscope_value *value)
{
	return drmscope_metric_info(value->metric)->type == DRMSCOPE_TYPE_REAL ? value->real :
										 (double)value->u64;
}

/* 0 for a figure that is absent. */
static inline double number_or_zero(const struct drmscope_record *record,
				    enum drmscope_metric metric)
{
	const struct drmscope_value *value = valid_value(record, metric);

	return value ? number_in(value) : 0;
}

static inline const char *text_or_null(const struct drmscope_record *record,
				       enum drmscope_metric metric)
{
	const struct drmscope_value *value = valid_value(record, metric);

	return value ? value->text : NULL;
}

#endif

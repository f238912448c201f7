/* SPDX-License-Identifier: MIT */
/* Loops over the library's records, and getters with a default. All accept a NULL record. */
#ifndef COMMON_VALUES_H
#define COMMON_VALUES_H

#include <math.h>

#include "drmscope.h"

#define for_each_metric(metric) \
	for (enum drmscope_metric metric = 0; drmscope_metric_info(metric); metric++)

#define for_each_record(record, parent, scope)                                                    \
	for (const struct drmscope_record *record = drmscope_record_first(parent, scope); record; \
	     record = drmscope_record_next(record))

#define for_each_value(value, record)                                                    \
	for (const struct drmscope_value *value = drmscope_record_values(record); value; \
	     value = value->next)

/* The valid members of a family. */
#define for_each_member(value, record, family)                                         \
	for (const struct drmscope_value *value = drmscope_record_get(record, family); \
	     value && value->metric == (family); value = value->next)                  \
		if (value->label && value->reason == DRMSCOPE_VALID)

/* The metric's first value, or NULL if that is absent. */
static inline const struct drmscope_value *valid_value(const struct drmscope_record *record,
						       enum drmscope_metric metric)
{
	const struct drmscope_value *value = drmscope_record_get(record, metric);

	return value && value->reason == DRMSCOPE_VALID ? value : NULL;
}

/* A value of any numeric type. NAN if it is NULL, absent, a text or an empty family. */
static inline double number_in(const struct drmscope_value *value)
{
	const struct drmscope_metric_info *info;

	if (!value || value->reason != DRMSCOPE_VALID)
		return NAN;
	info = drmscope_metric_info(value->metric);
	if (info->type == DRMSCOPE_TYPE_TEXT || (info->family && !value->label))
		return NAN;
	return info->type == DRMSCOPE_TYPE_REAL ? value->real : (double)value->u64;
}

static inline double number_or(const struct drmscope_record *record, enum drmscope_metric metric,
			       double fallback)
{
	double number = number_in(drmscope_record_get(record, metric));

	return isnan(number) ? fallback : number;
}

static inline uint64_t u64_or(const struct drmscope_record *record, enum drmscope_metric metric,
			      uint64_t fallback)
{
	drmscope_record_u64(record, metric, NULL, &fallback);
	return fallback;
}

static inline const char *text_or(const struct drmscope_record *record, enum drmscope_metric metric,
				  const char *fallback)
{
	drmscope_record_text(record, metric, NULL, &fallback);
	return fallback;
}

static inline bool is_true(const struct drmscope_record *record, enum drmscope_metric metric)
{
	bool flag = false;

	drmscope_record_bool(record, metric, NULL, &flag);
	return flag;
}

#define number_or_zero(record, metric) number_or(record, metric, 0)
#define text_or_null(record, metric)   text_or(record, metric, NULL)

#endif

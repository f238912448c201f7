/* SPDX-License-Identifier: MIT */
/* A few figures that outlive the snapshots they came from. */
#ifndef CMD_SERVE_TALLY_H
#define CMD_SERVE_TALLY_H

#include "base/vec.h"
#include "drmscope.h"

#define for_each_child(child, parent, scope)                                                    \
	for (const struct drmscope_record *child = drmscope_record_first(parent, scope); child; \
	     child = drmscope_record_next(child))

#define for_each_value(value, record)                                                    \
	for (const struct drmscope_value *value = drmscope_record_values(record); value; \
	     value = value->next)

#define for_each_metric(metric) \
	for (enum drmscope_metric metric = 0; drmscope_metric_info(metric); metric++)

/* Prometheus keeps doubles, so nothing is lost by counting in them. */
struct cell {
	enum drmscope_metric metric;
	char *label; /* NULL unless the metric is a family */
	double value;
	double exported; /* how much of that has been on a page */
};

/* A zeroed one is empty. */
struct tally {
	VEC(struct cell) cells;
};

/* 0 if there is no such cell. */
double tally_get(const struct tally *tally, enum drmscope_metric metric, const char *label);
/* Makes the cell if need be, and returns it; NULL if memory ran out. */
struct cell *tally_add(struct tally *tally, enum drmscope_metric metric, const char *label,
		       double amount);
/* Empties it, but keeps its memory. */
void tally_clear(struct tally *tally);
void tally_free(struct tally *tally);

/* Whether @value is a valid number, and not a text or the mark of an empty family. */
bool is_figure(const struct drmscope_value *value);
/* Whether @value, which may be NULL, is a figure of that source's. */
bool is_from(const struct drmscope_value *value, const char *source);
/* A tenant's busy percent if that is all there is of its time, as on NVIDIA's cards; else NULL. */
const struct drmscope_value *sampled_load(const struct drmscope_record *tenant);
double figure_of(const struct drmscope_value *value);
/* A metric's figure, or 0. */
double figure_in(const struct drmscope_record *record, enum drmscope_metric metric);
/* A metric's text, or "". */
const char *text_in(const struct drmscope_record *record, enum drmscope_metric metric);

#endif

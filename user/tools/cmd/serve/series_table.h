/* SPDX-License-Identifier: MIT */
/* Totals that outlive the snapshots they came from, and a table that finds them by a key. */
#ifndef CMD_SERVE_SERIES_TABLE_H
#define CMD_SERVE_SERIES_TABLE_H

#include "base/util.h"
#include "base/vec.h"
#include "common/values.h"

/* Prometheus stores doubles, so counting in them loses nothing. */
struct total {
	enum drmscope_metric metric;
	const char *label; /* the member of a family, or NULL; valid for ever */
	double value;
	double exported; /* how much of the value a scrape has returned */
};

typedef VEC(struct total) total_list;

/* The value, or 0 if the list has no such total. */
double total_value(const total_list *totals, enum drmscope_metric metric, const char *label);
/* Finds a total, or appends it with the value 0. */
struct total *total_get(total_list *totals, enum drmscope_metric metric, const char *label);

/* All the series that share a set of labels. It may be the first member of a larger structure. */
struct series {
	const char *labels; /* the key; first, so that its address can stand for a series */
	char *info;	    /* the longer labels of its info series, or NULL */
	total_list totals;
	const struct drmscope_record *record; /* a device's or ring's record in the latest report */
	uint64_t active_ns;		      /* when it was last known to be in use */
};

/* A zeroed table is empty. */
struct series_table {
	VEC(void *) all;
	void *index;
};

#define series_for_each(type, entry, table)       \
	vec_for_each(entry##_slot, &(table)->all) \
		for (type *entry = *entry##_slot; entry; entry = NULL)

/* Finds the entry with these labels, or returns NULL. */
void *series_find(const struct series_table *table, const char *labels);
/* Finds the entry, or adds a zeroed one of @size bytes. */
void *series_get(struct series_table *table, const char *labels, size_t size);
/* Frees an entry, and moves the last one into its position. */
void series_remove(struct series_table *table, size_t position);
void series_table_free(struct series_table *table);

#endif

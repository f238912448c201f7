/* SPDX-License-Identifier: MIT */
/* Writing reports and cards' properties. A failed write shows in the stream's error flag. */
#ifndef FORMAT_OUTPUT_H
#define FORMAT_OUTPUT_H

#include "base/json_writer.h"
#include "base/vec.h"
#include "drmscope.h"

/* csv.c: a row for each record of @scope, with a column for each metric of that scope. */
void csv_write_header(FILE *out, enum drmscope_scope scope);
void csv_write_report(FILE *out, const struct drmscope_record *report, enum drmscope_scope scope);
/* One cell with an untrusted name, and a comma. */
void csv_write_name(FILE *out, const char *name);

/* table.c: with none of the flags, it shows the cards and their processes in brief. */
#define TABLE_WIDTH 80

struct table {
	bool processes, cgroups, rings, partitions, blocks, sensors;
	enum drmscope_metric sort; /* of the processes and cgroups */
	size_t width;		   /* that brief tables and notes must fit */

	/* private: */
	uint64_t lost_events;	    /* that have been mentioned */
	VEC(struct table_row) rows; /* kept, so that later reports allocate nothing */
};

void table_init(struct table *table, size_t width);
void table_free(struct table *table);
/* @key is a heading of the table of processes, in any case. False if there is none. */
bool table_set_sort(struct table *table, const char *key);
/* Returns 0 or -ENOMEM. */
int table_write_report(FILE *out, struct table *table, const struct drmscope_record *report);

/* notes.c: the lines below the table of devices, such as alerts and why a figure is absent. */
void notes_write(FILE *out, struct table *table, const struct drmscope_record *report);

/* list.c and info.c */
void list_write_text(FILE *out, struct drmscope_device *const *devices, size_t count);
void list_write_json(FILE *out, struct drmscope_device *const *devices, size_t count);
void info_write_text(FILE *out, struct drmscope_device *const *devices, size_t count);
void info_write_json(FILE *out, struct drmscope_device *const *devices, size_t count);

/* The value, escaped for a terminal, or "unknown". */
void property_write_text(FILE *out, const struct drmscope_property *property);
/* The value, or null. A range is an object with "min" and "max", and bytes are a list. */
void property_write_json(struct json_writer *json, const char *key,
			 const struct drmscope_property *property);

#endif

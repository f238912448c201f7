/* SPDX-License-Identifier: MIT */
/* The formats of a report. A failed write shows in the stream's error flag. */
#ifndef FORMAT_OUTPUT_H
#define FORMAT_OUTPUT_H

#include <stdio.h>

#include "base/vec.h"
#include "drmscope.h"

/* A row for each record of @scope, with a column for each metric that such a record can have. */
void csv_write_header(FILE *out, enum drmscope_scope scope);
void csv_write_report(FILE *out, const struct drmscope_record *report, enum drmscope_scope scope);

/* Room that one report leaves for the next. Zero it first, and vec_free() it in the end. */
typedef VEC(struct table_row) row_list;

/* @scopes has a bit for each of the optional sections, those of processes and cgroups. */
int table_write_report(FILE *out, const struct drmscope_record *report, unsigned int scopes,
		       row_list *rows);

#endif

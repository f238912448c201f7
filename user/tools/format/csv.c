// SPDX-License-Identifier: MIT
/* RFC 4180, with plain newlines. An absent figure is empty, and the last column says why. */
#include <limits.h>

#include "base/text.h"
#include "base/util.h"
#include "common/format.h"
#include "common/values.h"
#include "format/output.h"

#define CELL_BYTES (4 * PATH_MAX)

struct csv_cell {
	char text[CELL_BYTES];
	size_t length;
};

static void cell_add(struct csv_cell *cell, const char *text)
{
	text_escape(cell->text + cell->length, sizeof(cell->text) - cell->length, text);
	cell->length += strlen(cell->text + cell->length);
}

/* A cell can hold a list: NAME=VALUE;NAME=VALUE. */
static void cell_add_pair(struct csv_cell *cell, const char *name, const char *member,
			  const char *value)
{
	cell_add(cell, cell->length ? ";" : "");
	cell_add(cell, name);
	cell_add(cell, member ? "." : "");
	cell_add(cell, member ? member : "");
	cell_add(cell, "=");
	cell_add(cell, value);
}

/* Writes the cell and @end, and empties it. */
static void cell_flush(struct csv_cell *cell, FILE *out, char end)
{
	bool quoted =
		memchr(cell->text, ',', cell->length) || memchr(cell->text, '"', cell->length);

	if (quoted)
		putc('"', out);
	for (size_t i = 0; i < cell->length; i++) {
		if (cell->text[i] == '"')
			putc('"', out);
		putc(cell->text[i], out);
	}
	if (quoted)
		putc('"', out);
	putc(end, out);
	cell->length = 0;
}

/* A spreadsheet would run a name that starts like a formula. */
static void cell_guard(struct csv_cell *cell, const char *name)
{
	if (*name && strchr("=+-@", *name))
		cell_add(cell, "'");
}

void csv_write_name(FILE *out, const char *name)
{
	struct csv_cell cell;

	cell.length = 0;
	cell_guard(&cell, name);
	cell_add(&cell, name);
	cell_flush(&cell, out, ',');
}

static void write_metric(FILE *out, struct csv_cell *cell, const struct drmscope_record *record,
			 enum drmscope_metric metric)
{
	const struct drmscope_value *value = drmscope_record_get(record, metric);
	char buffer[FORMAT_BYTES];

	for (; value && value->metric == metric; value = value->next) {
		if (value->reason != DRMSCOPE_VALID)
			continue;
		if (value->text)
			cell_guard(cell, value->text);
		if (value->label)
			cell_add_pair(cell, value->label, NULL, format_exact(buffer, value));
		else if (!drmscope_metric_info(metric)->family)
			cell_add(cell, format_exact(buffer, value));
	}
	cell_flush(cell, out, ',');
}

/*
 * The columns of release 0.1 keep their positions, so newer ones come after "busy_source".
 * "unavailable" stays the last.
 */
static bool is_newer_column(enum drmscope_metric metric, enum drmscope_scope scope)
{
	return metric > DRMSCOPE_BLOCKS_PERCENT ||
	       (metric == DRMSCOPE_BUSY_ACCURACY && scope >= DRMSCOPE_SCOPE_PROCESS);
}

#define for_each_column(metric, scope, newer)                               \
	for_each_metric(metric)                                             \
		if (drmscope_metric_info(metric)->scopes & 1U << (scope) && \
		    is_newer_column(metric, scope) == (newer))

void csv_write_header(FILE *out, enum drmscope_scope scope)
{
	fputs(scope == DRMSCOPE_SCOPE_DEVICE ? "time,interval_ns," : "time,interval_ns,device,",
	      out);
	for_each_column(metric, scope, false)
		fprintf(out, "%s,", drmscope_metric_info(metric)->key);
	fputs("busy_source,", out);
	for_each_column(metric, scope, true)
		fprintf(out, "%s,", drmscope_metric_info(metric)->key);
	fputs("unavailable\n", out);
}

static void write_row(FILE *out, const struct drmscope_record *report,
		      const struct drmscope_record *device, const struct drmscope_record *record,
		      enum drmscope_scope scope)
{
	const struct drmscope_value *busy = drmscope_record_get(record, DRMSCOPE_BUSY_PERCENT);
	struct csv_cell cell;

	cell.length = 0;
	write_metric(out, &cell, report, DRMSCOPE_TIME);
	write_metric(out, &cell, report, DRMSCOPE_INTERVAL_NS);
	if (record != device)
		write_metric(out, &cell, device, DRMSCOPE_ID);
	for_each_column(metric, scope, false)
		write_metric(out, &cell, record, metric);
	cell_add(&cell, busy && busy->source ? busy->source : "");
	cell_flush(&cell, out, ',');
	for_each_column(metric, scope, true)
		write_metric(out, &cell, record, metric);
	for_each_value(value, record)
		if (value->reason != DRMSCOPE_VALID)
			cell_add_pair(&cell, drmscope_metric_info(value->metric)->key, value->label,
				      drmscope_reason_name(value->reason));
	cell_flush(&cell, out, '\n');
}

void csv_write_report(FILE *out, const struct drmscope_record *report, enum drmscope_scope scope)
{
	for_each_record(device, report, DRMSCOPE_SCOPE_DEVICE) {
		if (scope == DRMSCOPE_SCOPE_DEVICE)
			write_row(out, report, device, device, scope);
		for_each_record(record, device, scope)
			write_row(out, report, device, record, scope);
	}
}

// SPDX-License-Identifier: MIT
/* RFC 4180, with plain newlines. An absent figure is an empty cell, explained in the last column.
 */
#include <limits.h>

#include "base/text.h"
#include "base/util.h"
#include "common/format.h"
#include "format/output.h"

#define CELL_BYTES (4 * PATH_MAX)

struct cell {
	char text[CELL_BYTES];
	size_t length;
};

static void cell_add(struct cell *cell, const char *text)
{
	text_escape(cell->text + cell->length, sizeof(cell->text) - cell->length, text);
	cell->length += strlen(cell->text + cell->length);
}

/* A cell can hold a list: NAME=VALUE;NAME=VALUE. */
static void cell_add_pair(struct cell *cell, const char *name, const char *member,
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
static void cell_flush(struct cell *cell, FILE *out, char end)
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

static void write_metric(FILE *out, struct cell *cell, const struct drmscope_record *record,
			 enum drmscope_metric metric)
{
	const struct drmscope_value *value = drmscope_record_get(record, metric);
	char buffer[FORMAT_BYTES];

	for (; value && value->metric == metric; value = value->next) {
		if (value->reason != DRMSCOPE_VALID)
			continue;
		/* A spreadsheet would run a name that starts like a formula. */
		if (value->text && value->text[0] && strchr("=+-@", value->text[0]))
			cell_add(cell, "'");
		if (value->label)
			cell_add_pair(cell, value->label, NULL, format_exact(buffer, value));
		else if (!drmscope_metric_info(metric)->family)
			cell_add(cell, format_exact(buffer, value));
	}
	cell_flush(cell, out, ',');
}

void csv_write_header(FILE *out, enum drmscope_scope scope)
{
	const struct drmscope_metric_info *info;

	fputs(scope == DRMSCOPE_SCOPE_DEVICE ? "time,interval_ns," : "time,interval_ns,device,",
	      out);
	for (enum drmscope_metric metric = 0; (info = drmscope_metric_info(metric)); metric++)
		if (info->scopes & 1U << scope)
			fprintf(out, "%s,", info->key);
	fputs("busy_source,unavailable\n", out);
}

static void write_row(FILE *out, const struct drmscope_record *report,
		      const struct drmscope_record *device, const struct drmscope_record *record,
		      enum drmscope_scope scope)
{
	const struct drmscope_value *value = drmscope_record_get(record, DRMSCOPE_BUSY_PERCENT);
	const struct drmscope_metric_info *info;
	struct cell cell;

	cell.length = 0;
	write_metric(out, &cell, report, DRMSCOPE_TIME);
	write_metric(out, &cell, report, DRMSCOPE_INTERVAL_NS);
	if (record != device)
		write_metric(out, &cell, device, DRMSCOPE_ID);
	for (enum drmscope_metric metric = 0; (info = drmscope_metric_info(metric)); metric++)
		if (info->scopes & 1U << scope)
			write_metric(out, &cell, record, metric);

	cell_add(&cell, value && value->source ? value->source : "");
	cell_flush(&cell, out, ',');
	for (value = drmscope_record_values(record); value; value = value->next)
		if (value->reason != DRMSCOPE_VALID)
			cell_add_pair(&cell, drmscope_metric_info(value->metric)->key, value->label,
				      drmscope_reason_name(value->reason));
	cell_flush(&cell, out, '\n');
}

void csv_write_report(FILE *out, const struct drmscope_record *report, enum drmscope_scope scope)
{
	const struct drmscope_record *device = drmscope_record_first(report, DRMSCOPE_SCOPE_DEVICE);

	for (; device; device = drmscope_record_next(device)) {
		const struct drmscope_record *record = drmscope_record_first(device, scope);

		if (scope == DRMSCOPE_SCOPE_DEVICE)
			write_row(out, report, device, device, scope);
		for (; record; record = drmscope_record_next(record))
			write_row(out, report, device, record, scope);
	}
}

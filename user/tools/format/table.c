// SPDX-License-Identifier: MIT
/* Aligned tables for a terminal. Names are untrusted, and are escaped. */
#include <errno.h>
#include <limits.h>

#include "base/text.h"
#include "base/util.h"
#include "common/format.h"
#include "common/values.h"
#include "format/output.h"

#define MAX_COLUMNS 16
#define CELL_BYTES  (4 * PATH_MAX)

struct table_column {
	const char *heading;
	enum drmscope_metric metric;
	bool shows_source; /* in place of the figure */
};

struct section {
	enum drmscope_scope scope;
	bool optional;
	struct table_column columns[MAX_COLUMNS]; /* up to the first with no heading */
};

struct table_row {
	const struct drmscope_record *device;
	const struct drmscope_record *record;
};

/* clang-format off */
#define COLUMN(heading, metric) { heading, DRMSCOPE_##metric, false }

static const struct section sections[] = {
	{ DRMSCOPE_SCOPE_DEVICE, false, {
		COLUMN("DEVICE", ID),
		COLUMN("CARD", CARD),
		COLUMN("STATE", STATE),
		COLUMN("BUSY", BUSY_PERCENT),
		{ "SOURCE", DRMSCOPE_BUSY_PERCENT, true },
		COLUMN("MEMORY", MEMORY_USED_BYTES),
		COLUMN("OF", MEMORY_TOTAL_BYTES),
		COLUMN("TEMP", TEMPERATURE_CELSIUS),
		COLUMN("POWER", POWER_WATTS),
		COLUMN("CAP", POWER_CAP_WATTS),
		COLUMN("NAME", NAME),
	} },
	{ DRMSCOPE_SCOPE_RING, false, {
		COLUMN("DEVICE", ID),
		COLUMN("RING", NAME),
		COLUMN("BUSY", BUSY_PERCENT),
		COLUMN("JOBS", JOBS),
		COLUMN("ERR", ERRORS),
		COLUMN("QUEUED", QUEUED),
		COLUMN("RUN", RUNNING),
		COLUMN("JOB50", JOB_P50_NS),
		COLUMN("JOB99", JOB_P99_NS),
		COLUMN("JOBMAX", JOB_MAX_NS),
		COLUMN("WAIT50", WAIT_P50_NS),
		COLUMN("WAIT99", WAIT_P99_NS),
		COLUMN("WAITMAX", WAIT_MAX_NS),
	} },
	{ DRMSCOPE_SCOPE_PARTITION, false, {
		COLUMN("DEVICE", ID),
		COLUMN("PARTITION", PARTITION),
		COLUMN("BUSY", BUSY_PERCENT),
		COLUMN("MEMORY", MEMORY_USED_BYTES),
		COLUMN("OF", MEMORY_TOTAL_BYTES),
		COLUMN("NAME", NAME),
	} },
	{ DRMSCOPE_SCOPE_PROCESS, true, {
		COLUMN("DEVICE", ID),
		COLUMN("PID", PID),
		COLUMN("USER", USER),
		COLUMN("BUSY", BUSY_PERCENT),
		COLUMN("TIME", BUSY_NS),
		COLUMN("JOBS", JOBS),
		COLUMN("ERR", ERRORS),
		COLUMN("WAIT", WAIT_NS),
		COLUMN("OTHERS", WAIT_OTHERS_NS),
		COLUMN("IDLE", IDLE_NS),
		COLUMN("MEMORY", MEMORY_USED_BYTES),
		COLUMN("~ENERGY", ESTIMATED_ENERGY_JOULES),
		COLUMN("EXITED", EXITED),
		COLUMN("NAME", NAME),
	} },
	{ DRMSCOPE_SCOPE_CGROUP, true, {
		COLUMN("DEVICE", ID),
		COLUMN("BUSY", BUSY_PERCENT),
		COLUMN("TIME", BUSY_NS),
		COLUMN("JOBS", JOBS),
		COLUMN("ERR", ERRORS),
		COLUMN("WAIT", WAIT_NS),
		COLUMN("OTHERS", WAIT_OTHERS_NS),
		COLUMN("IDLE", IDLE_NS),
		COLUMN("MEMORY", MEMORY_USED_BYTES),
		COLUMN("~ENERGY", ESTIMATED_ENERGY_JOULES),
		COLUMN("CGROUP", PATH),
	} },
};
/* clang-format on */

static const char *cell_text(char *buffer, const struct table_row *row,
			     const struct table_column *column)
{
	enum drmscope_metric metric = column->metric;
	const struct drmscope_value *value =
		valid_value(metric == DRMSCOPE_ID ? row->device : row->record, metric);
	char figure[FORMAT_BYTES], *end = buffer;

	if (!value && metric == DRMSCOPE_USER)
		value = valid_value(row->record, DRMSCOPE_UID);
	if (!value)
		return ABSENT;
	if (column->shows_source)
		return value->source;
	if (drmscope_metric_info(metric)->type == DRMSCOPE_TYPE_BOOL)
		return value->u64 ? "yes" : "no";
	if (metric == DRMSCOPE_BUSY_PERCENT || metric == DRMSCOPE_BUSY_NS)
		end = stpcpy(buffer, format_accuracy_mark(row->record));
	text_escape(end, buffer + CELL_BYTES - end, format_short(figure, value));
	return buffer;
}

/* A NULL @row writes the headings. */
static void write_row(FILE *out, const struct table_column *column, const size_t *width,
		      const struct table_row *row)
{
	char buffer[CELL_BYTES];

	for (; column->heading; column++, width++) {
		const char *text = row ? cell_text(buffer, row, column) : column->heading;
		bool left = column->shows_source ||
			    drmscope_metric_info(column->metric)->type == DRMSCOPE_TYPE_TEXT;
		int padding = *width - text_width(text);

		fprintf(out, "%*s%s", left ? 0 : padding, "", text);
		if (column[1].heading)
			fprintf(out, "%*s  ", left ? padding : 0, "");
	}
	putc('\n', out);
}

static void write_rows(FILE *out, const struct table_column *columns, const table_rows *rows)
{
	size_t widths[MAX_COLUMNS] = { 0 };
	char buffer[CELL_BYTES];

	for (size_t i = 0; columns[i].heading; i++) {
		widths[i] = strlen(columns[i].heading);
		vec_for_each(row, rows)
			widths[i] =
				max_u64(widths[i], text_width(cell_text(buffer, row, &columns[i])));
	}
	write_row(out, columns, widths, NULL);
	vec_for_each(row, rows)
		write_row(out, columns, widths, row);
}

static int busiest_first(const void *left, const void *right)
{
	const struct table_row *a = left, *b = right;
	double lead = number_or(b->record, DRMSCOPE_BUSY_PERCENT, -1) -
		      number_or(a->record, DRMSCOPE_BUSY_PERCENT, -1);

	if (lead == 0)
		lead = number_or(b->record, DRMSCOPE_BUSY_NS, -1) -
		       number_or(a->record, DRMSCOPE_BUSY_NS, -1);
	return (lead > 0) - (lead < 0);
}

static int write_section(FILE *out, const struct drmscope_record *report,
			 const struct section *section, table_rows *rows)
{
	rows->count = 0;
	for_each_record(device, report, DRMSCOPE_SCOPE_DEVICE) {
		struct table_row row = { .device = device, .record = device };

		if (section->scope == DRMSCOPE_SCOPE_DEVICE && !vec_append(rows, row))
			return -ENOMEM;
		for_each_record(record, device, section->scope) {
			row.record = record;
			if (!vec_append(rows, row))
				return -ENOMEM;
		}
	}
	if (!rows->count && !section->optional && section->scope != DRMSCOPE_SCOPE_DEVICE)
		return 0;
	if (section->optional && rows->count)
		qsort(rows->items, rows->count, sizeof(*rows->items), busiest_first);
	if (section->scope != DRMSCOPE_SCOPE_DEVICE)
		putc('\n', out);
	write_rows(out, section->columns, rows);
	return 0;
}

int table_write_report(FILE *out, const struct drmscope_record *report, unsigned int scopes,
		       table_rows *rows)
{
	char buffer[FORMAT_BYTES];
	int err = 0;

	fprintf(out, "%s\n", format_exact(buffer, drmscope_record_get(report, DRMSCOPE_TIME)));
	for (size_t i = 0; i < ARRAY_SIZE(sections) && !err; i++) {
		if (sections[i].optional && !(scopes & 1U << sections[i].scope))
			continue;
		err = write_section(out, report, &sections[i], rows);
		if (sections[i].scope == DRMSCOPE_SCOPE_DEVICE)
			notes_write(out, report);
	}
	putc('\n', out);
	return err;
}

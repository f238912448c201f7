// SPDX-License-Identifier: MIT
/* Aligned tables for a terminal. Names are untrusted, and are escaped. */
#include <errno.h>
#include <limits.h>

#include "base/text.h"
#include "base/util.h"
#include "base/vec.h"
#include "common/format.h"
#include "format/notes.h"
#include "format/output.h"

#define MAX_COLUMNS 16
#define CELL_BYTES  (4 * PATH_MAX)
#define ABSENT	    "-"

struct column {
	const char *heading;
	enum drmscope_metric metric;
	bool shows_source; /* in place of the figure */
};

struct section {
	enum drmscope_scope scope;
	bool optional;
	struct column columns[MAX_COLUMNS]; /* after that of the device */
};

struct table_row {
	const struct drmscope_record *device;
	const struct drmscope_record *record;
};

#define COLUMN(heading, metric)                   \
	{                                         \
		heading, DRMSCOPE_##metric, false \
	}

/* clang-format off */
static const struct section sections[] = {
	{ DRMSCOPE_SCOPE_DEVICE, false, {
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
	{ DRMSCOPE_SCOPE_PROCESS, true, {
		COLUMN("PID", PID),
		COLUMN("BUSY", BUSY_PERCENT),
		COLUMN("TIME", BUSY_NS),
		COLUMN("JOBS", JOBS),
		COLUMN("ERR", ERRORS),
		COLUMN("WAIT", WAIT_NS),
		COLUMN("OTHERS", WAIT_OTHERS_NS),
		COLUMN("MEMORY", MEMORY_USED_BYTES),
		COLUMN("~ENERGY", ESTIMATED_ENERGY_JOULES),
		COLUMN("EXITED", EXITED),
		COLUMN("NAME", NAME),
	} },
	{ DRMSCOPE_SCOPE_CGROUP, true, {
		COLUMN("BUSY", BUSY_PERCENT),
		COLUMN("TIME", BUSY_NS),
		COLUMN("JOBS", JOBS),
		COLUMN("ERR", ERRORS),
		COLUMN("WAIT", WAIT_NS),
		COLUMN("OTHERS", WAIT_OTHERS_NS),
		COLUMN("MEMORY", MEMORY_USED_BYTES),
		COLUMN("~ENERGY", ESTIMATED_ENERGY_JOULES),
		COLUMN("CGROUP", PATH),
	} },
};
/* clang-format on */

static const struct column device_column = COLUMN("DEVICE", ID);

static const char *cell_text(char *buffer, const struct table_row *row, const struct column *column)
{
	const struct drmscope_value *value = drmscope_record_get(
		column == &device_column ? row->device : row->record, column->metric);
	char figure[FORMAT_BYTES];

	if (!value || value->reason != DRMSCOPE_VALID)
		return ABSENT;
	if (column->shows_source)
		return value->source;
	if (drmscope_metric_info(value->metric)->type == DRMSCOPE_TYPE_BOOL)
		return value->u64 ? "yes" : "no";
	return text_escape(buffer, CELL_BYTES, format_short(figure, value));
}

static const struct column *column_at(const struct section *section, size_t index)
{
	if (!index)
		return &device_column;
	return index <= MAX_COLUMNS && section->columns[index - 1].heading ?
		       &section->columns[index - 1] :
		       NULL;
}

/* A NULL @row is the headings. */
static void write_row(FILE *out, const struct section *section, const size_t *widths,
		      const struct table_row *row)
{
	const struct column *column;
	char buffer[CELL_BYTES];

	for (size_t i = 0; (column = column_at(section, i)); i++) {
		const char *text = row ? cell_text(buffer, row, column) : column->heading;
		bool is_text = column->shows_source ||
			       drmscope_metric_info(column->metric)->type == DRMSCOPE_TYPE_TEXT;
		int padding = widths[i] - text_width(text);

		if (!column_at(section, i + 1))
			fprintf(out, "%*s%s\n", is_text ? 0 : padding, "", text);
		else
			fprintf(out, "%*s%s%*s  ", is_text ? 0 : padding, "", text,
				is_text ? padding : 0, "");
	}
}

static void write_rows(FILE *out, const struct section *section, const row_list *rows)
{
	size_t widths[MAX_COLUMNS + 1] = { 0 };
	const struct column *column;
	char buffer[CELL_BYTES];

	for (size_t i = 0; (column = column_at(section, i)); i++) {
		widths[i] = strlen(column->heading);
		vec_for_each(row, rows)
			widths[i] = max_u64(widths[i], text_width(cell_text(buffer, row, column)));
	}
	write_row(out, section, widths, NULL);
	vec_for_each(row, rows)
		write_row(out, section, widths, row);
}

static double figure_of(const struct drmscope_record *record, enum drmscope_metric metric)
{
	const struct drmscope_value *value = drmscope_record_get(record, metric);

	return value && value->reason == DRMSCOPE_VALID ? value->real + value->u64 : -1;
}

static int busiest_first(const void *left, const void *right)
{
	const struct table_row *a = left, *b = right;
	double lead = figure_of(b->record, DRMSCOPE_BUSY_PERCENT) -
		      figure_of(a->record, DRMSCOPE_BUSY_PERCENT);

	if (lead == 0)
		lead = figure_of(b->record, DRMSCOPE_BUSY_NS) -
		       figure_of(a->record, DRMSCOPE_BUSY_NS);
	return (lead > 0) - (lead < 0);
}

static int add_row(row_list *rows, const struct drmscope_record *device,
		   const struct drmscope_record *record)
{
	struct table_row row = { .device = device, .record = record };

	return vec_append(rows, row) ? 0 : -ENOMEM;
}

static int write_section(FILE *out, const struct drmscope_record *report,
			 const struct section *section, row_list *rows)
{
	const struct drmscope_record *device = drmscope_record_first(report, DRMSCOPE_SCOPE_DEVICE);
	int err = 0;

	rows->count = 0;
	for (; device && !err; device = drmscope_record_next(device)) {
		const struct drmscope_record *record =
			drmscope_record_first(device, section->scope);

		if (section->scope == DRMSCOPE_SCOPE_DEVICE)
			err = add_row(rows, device, device);
		for (; record && !err; record = drmscope_record_next(record))
			err = add_row(rows, device, record);
	}
	if (section->optional && rows->count)
		qsort(rows->items, rows->count, sizeof(*rows->items), busiest_first);
	if (!err && (rows->count || section->scope != DRMSCOPE_SCOPE_RING)) {
		if (section->scope != DRMSCOPE_SCOPE_DEVICE)
			putc('\n', out);
		write_rows(out, section, rows);
	}
	return err;
}

int table_write_report(FILE *out, const struct drmscope_record *report, unsigned int scopes,
		       row_list *rows)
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

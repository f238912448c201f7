// SPDX-License-Identifier: MIT
/* Aligned tables for a terminal. Names are untrusted, and are escaped. */
#include <errno.h>
#include <limits.h>

#include "base/text.h"
#include "base/util.h"
#include "common/values.h"
#include "format/card.h"
#include "format/output.h"

#define CELL_BYTES     (4 * PATH_MAX)
#define GAP	       2
#define MAX_USER_WIDTH 8
#define MIN_NAME_WIDTH 15

enum {
	DEVICE = 1 << DRMSCOPE_SCOPE_DEVICE,
	RING = 1 << DRMSCOPE_SCOPE_RING,
	PROCESS = 1 << DRMSCOPE_SCOPE_PROCESS,
	CGROUP = 1 << DRMSCOPE_SCOPE_CGROUP,
	PARTITION = 1 << DRMSCOPE_SCOPE_PARTITION,
	TENANT = PROCESS | CGROUP,
};

/* A table that was not asked for by name is brief, and must fit the width. */
enum priority {
	FULL,	  /* the column is left out of a brief table */
	OPTIONAL, /* it is left out if there is no room */
	ALWAYS,
};

/* A heading ends in * for a total since counting began, and in + for one since we began. */
static const struct table_column {
	const char *heading;
	enum drmscope_metric metric;
	unsigned int scopes;
	enum priority priority;
	bool shows_source; /* in place of the figure */
} columns[] = {
	{ "DEVICE", DRMSCOPE_ID, DEVICE | RING | PARTITION | TENANT, ALWAYS, false },
	{ "CARD", DRMSCOPE_CARD, DEVICE, OPTIONAL, false },
	{ "RING", DRMSCOPE_NAME, RING, ALWAYS, false },
	{ "PARTITION", DRMSCOPE_PARTITION, PARTITION, ALWAYS, false },
	{ "PID", DRMSCOPE_PID, PROCESS, ALWAYS, false },
	{ "USER", DRMSCOPE_USER, PROCESS, ALWAYS, false },
	{ "BUSY", DRMSCOPE_BUSY_PERCENT, DEVICE | RING | PARTITION | TENANT, ALWAYS, false },
	{ "SOURCE", DRMSCOPE_BUSY_PERCENT, DEVICE, FULL, true },
	{ "MEMORY", DRMSCOPE_MEMORY_USED_BYTES, DEVICE | PARTITION | TENANT, ALWAYS, false },
	{ "TOTAL", DRMSCOPE_MEMORY_TOTAL_BYTES, DEVICE | PARTITION, ALWAYS, false },
	{ "GTT", DRMSCOPE_GTT_USED_BYTES, DEVICE | TENANT, ALWAYS, false },
	{ "TEMP", DRMSCOPE_TEMPERATURE_CELSIUS, DEVICE, ALWAYS, false },
	{ "POWER", DRMSCOPE_POWER_WATTS, DEVICE, ALWAYS, false },
	{ "CAP", DRMSCOPE_POWER_CAP_WATTS, DEVICE, FULL, false },
	{ "QUEUED", DRMSCOPE_QUEUED, RING, ALWAYS, false },
	{ "RUN", DRMSCOPE_RUNNING, RING, ALWAYS, false },
	{ "JOB50", DRMSCOPE_JOB_P50_NS, RING, ALWAYS, false },
	{ "JOB99", DRMSCOPE_JOB_P99_NS, RING, ALWAYS, false },
	{ "JOBMAX", DRMSCOPE_JOB_MAX_NS, RING, ALWAYS, false },
	{ "WAIT50", DRMSCOPE_WAIT_P50_NS, RING, ALWAYS, false },
	{ "WAIT99", DRMSCOPE_WAIT_P99_NS, RING, ALWAYS, false },
	{ "WAITMAX", DRMSCOPE_WAIT_MAX_NS, RING, ALWAYS, false },
	{ "IDLE", DRMSCOPE_IDLE_NS, TENANT, OPTIONAL, false },
	{ "TIME*", DRMSCOPE_BUSY_NS, TENANT, OPTIONAL, false },
	{ "JOBS*", DRMSCOPE_JOBS, RING | TENANT, FULL, false },
	{ "ERR*", DRMSCOPE_ERRORS, RING | TENANT, FULL, false },
	{ "WAIT*", DRMSCOPE_WAIT_NS, TENANT, FULL, false },
	{ "OTHERS*", DRMSCOPE_WAIT_OTHERS_NS, TENANT, FULL, false },
	{ "~ENERGY+", DRMSCOPE_ESTIMATED_ENERGY_JOULES, TENANT, FULL, false },
	{ "NAME", DRMSCOPE_NAME, DEVICE | PARTITION | PROCESS, ALWAYS, false },
	{ "CGROUP", DRMSCOPE_PATH, CGROUP, ALWAYS, false },
};

#define COLUMN_COUNT ARRAY_SIZE(columns)

struct table_row {
	const struct drmscope_record *device;
	const struct drmscope_record *record;
};

/* One of a report's tables. */
struct section {
	FILE *out;
	struct table *table;
	enum drmscope_scope scope;
	bool brief;
	size_t widths[COLUMN_COUNT]; /* 0 for a column that is left out */
	size_t last;		     /* the last column that is not */
};

void table_init(struct table *table, size_t width)
{
	*table = (struct table){ .sort = DRMSCOPE_BUSY_PERCENT, .width = width };
}

void table_free(struct table *table)
{
	vec_free(&table->rows);
}

bool table_set_sort(struct table *table, const char *key)
{
	for (const struct table_column *column = columns; column < columns + COLUMN_COUNT;
	     column++) {
		const char *heading = column->heading + (*column->heading == '~');

		if (column->scopes & PROCESS && strlen(key) == strcspn(heading, "*+") &&
		    !strncasecmp(key, heading, strlen(key))) {
			table->sort = column->metric;
			return true;
		}
	}
	return false;
}

static const struct drmscope_value *value_of(const struct table_row *row,
					     enum drmscope_metric metric)
{
	const struct drmscope_value *value =
		valid_value(metric == DRMSCOPE_ID ? row->device : row->record, metric);

	if (!value && metric == DRMSCOPE_NAME)
		return valid_value(row->record, DRMSCOPE_PATH);
	return !value && metric == DRMSCOPE_USER ? valid_value(row->record, DRMSCOPE_UID) : value;
}

static const char *cell_text(char *buffer, const struct section *section,
			     const struct table_row *row, const struct table_column *column)
{
	const struct drmscope_value *value = row ? value_of(row, column->metric) : NULL;
	char text[TENANT_NAME_BYTES], *end = buffer;

	if (!row)
		return column->heading;
	if (1U << section->scope & TENANT && column == &columns[section->last]) {
		if (is_true(row->record, DRMSCOPE_EXITED))
			end = stpcpy(buffer, "(exited) ");
		text_escape(end, buffer + CELL_BYTES - end, tenant_name(text, row->record, false));
		return buffer;
	}
	if (!value)
		return ABSENT;
	if (column->shows_source)
		return value->source;
	if (column->metric == DRMSCOPE_BUSY_PERCENT || column->metric == DRMSCOPE_BUSY_NS)
		end = stpcpy(buffer, format_accuracy_mark(row->record));
	text_escape(end, buffer + CELL_BYTES - end, format_short(text, value));
	return buffer;
}

/* Only a text in @buffer can be too wide. As in ps, it then ends in a plus sign. */
static void cut_to_width(char *buffer, size_t width)
{
	size_t length = strlen(buffer);

	while (length && text_width(buffer) >= width) {
		while (--length && (buffer[length] & 0xc0) == 0x80)
			;
		buffer[length] = '\0';
	}
	memcpy(buffer + length, "+", 2);
}

/* A NULL @row writes the headings. */
static void write_row(const struct section *section, const struct table_row *row)
{
	char buffer[CELL_BYTES];

	for (size_t i = 0; i <= section->last; i++) {
		const struct table_column *column = &columns[i];
		bool left = column->shows_source ||
			    drmscope_metric_info(column->metric)->type == DRMSCOPE_TYPE_TEXT;
		const char *text;
		int padding;

		if (!section->widths[i])
			continue;
		text = cell_text(buffer, section, row, column);
		if (text == buffer && text_width(text) > section->widths[i])
			cut_to_width(buffer, section->widths[i]);
		padding = sub_u64(section->widths[i], text_width(text));
		fprintf(section->out, "%*s%s", left ? 0 : padding, "", text);
		if (i < section->last)
			fprintf(section->out, "%*s", GAP + (left ? padding : 0), "");
	}
	putc('\n', section->out);
}

/* GTT is system memory. It matters where a row holds more of that than of the card's own. */
static bool gtt_matters(const struct table *table)
{
	vec_for_each(row, &table->rows)
		if (u64_or(row->record, DRMSCOPE_GTT_USED_BYTES, 0) >
		    max_u64(u64_or(row->record, DRMSCOPE_MEMORY_USED_BYTES, 0), 64 << 20))
			return true;
	return false;
}

static bool is_shown(const struct section *section, const struct table_column *column)
{
	if (!(column->scopes & 1U << section->scope))
		return false;
	return !section->brief ||
	       (column->metric == DRMSCOPE_GTT_USED_BYTES ? gtt_matters(section->table) :
							    column->priority);
}

/* The optional columns go first, from the right. Then the name is cut. */
static void fit_width(struct section *section)
{
	size_t *name = &section->widths[section->last], room = section->table->width, used = 0;
	size_t wanted =
		section->scope == DRMSCOPE_SCOPE_DEVICE ? *name : min_u64(*name, MIN_NAME_WIDTH);

	for (size_t i = 0; i < section->last; i++) {
		if (columns[i].metric == DRMSCOPE_USER)
			section->widths[i] =
				min_u64(section->widths[i], MAX_USER_WIDTH * room / TABLE_WIDTH);
		used += section->widths[i] ? section->widths[i] + GAP : 0;
	}
	for (size_t i = section->last; i-- && used + wanted > room;) {
		if (section->widths[i] && columns[i].priority == OPTIONAL) {
			used -= section->widths[i] + GAP;
			section->widths[i] = 0;
		}
	}
	*name = min_u64(*name, max_u64(sub_u64(room, used), strlen("NAME")));
}

static void set_widths(struct section *section)
{
	char buffer[CELL_BYTES];

	for (size_t i = 0; i < COLUMN_COUNT; i++)
		if (is_shown(section, &columns[i]))
			section->widths[section->last = i] = strlen(columns[i].heading);
	for (size_t i = 0; i <= section->last; i++)
		vec_for_each(row, &section->table->rows)
			if (section->widths[i])
				section->widths[i] = max_u64(
					section->widths[i],
					text_width(cell_text(buffer, section, row, &columns[i])));
	if (section->brief)
		fit_width(section);
}

/* Names and pids rise, figures fall, and what is absent comes last. */
static int compare_by(const struct table_row *left, const struct table_row *right,
		      enum drmscope_metric metric)
{
	const struct drmscope_value *a = value_of(left, metric), *b = value_of(right, metric);
	char first[FORMAT_BYTES], second[FORMAT_BYTES];

	if (!a || !b)
		return !a - !b;
	if (drmscope_metric_info(metric)->kind == DRMSCOPE_IDENTITY)
		return strverscmp(format_exact(first, a), format_exact(second, b));
	return (number_in(a) < number_in(b)) - (number_in(a) > number_in(b));
}

static int compare_rows(const void *left, const void *right, void *context)
{
	const enum drmscope_metric keys[] = { ((const struct table *)context)->sort,
					      DRMSCOPE_BUSY_PERCENT, DRMSCOPE_MEMORY_USED_BYTES,
					      DRMSCOPE_BUSY_NS, DRMSCOPE_PID };
	int order = 0;

	for (size_t i = 0; i < ARRAY_SIZE(keys) && !order; i++)
		order = compare_by(left, right, keys[i]);
	return order;
}

/* What has exited, or is no process, is a user of the card only while it has work. */
static bool is_current_user(const struct drmscope_record *process)
{
	return number_or_zero(process, DRMSCOPE_BUSY_PERCENT) > 0 ||
	       (!is_true(process, DRMSCOPE_EXITED) &&
		streq(text_or(process, DRMSCOPE_KIND, "process"), "process"));
}

static int list_rows(const struct section *section, const struct drmscope_record *report)
{
	struct table *table = section->table;

	table->rows.count = 0;
	for_each_record(device, report, DRMSCOPE_SCOPE_DEVICE) {
		struct table_row row = { .device = device, .record = device };

		if (section->scope == DRMSCOPE_SCOPE_DEVICE && !vec_append(&table->rows, row))
			return -ENOMEM;
		for_each_record(record, device, section->scope) {
			row.record = record;
			if ((!section->brief || is_current_user(record)) &&
			    !vec_append(&table->rows, row))
				return -ENOMEM;
		}
	}
	if (1U << section->scope & TENANT && table->rows.count)
		qsort_r(table->rows.items, table->rows.count, sizeof(struct table_row),
			compare_rows, table);
	return 0;
}

/* Sets @marks[0] if it writes a heading that ends in *, and @marks[1] for one that ends in +. */
static int write_section(struct section section, const struct drmscope_record *report, bool *marks)
{
	int err = list_rows(&section, report);

	if (err || (section.scope == DRMSCOPE_SCOPE_PARTITION && !section.table->rows.count))
		return err;
	if (section.scope != DRMSCOPE_SCOPE_DEVICE)
		putc('\n', section.out);
	if (section.brief && !section.table->rows.count) {
		fputs("No process is listed.\n", section.out);
		return 0;
	}
	set_widths(&section);
	write_row(&section, NULL);
	vec_for_each(row, &section.table->rows)
		write_row(&section, row);
	for (size_t i = 0; i <= section.last; i++) {
		marks[0] |= section.widths[i] && has_suffix(columns[i].heading, "*");
		marks[1] |= section.widths[i] && has_suffix(columns[i].heading, "+");
	}
	return 0;
}

int table_write_report(FILE *out, struct table *table, const struct drmscope_record *report)
{
	const struct section devices = { out, table, DRMSCOPE_SCOPE_DEVICE,
					 .brief = !table->sensors };
	const struct section processes = { out, table, DRMSCOPE_SCOPE_PROCESS,
					   .brief = !table->processes };
	char time[FORMAT_BYTES], interval[FORMAT_BYTES];
	bool marks[2] = { false };
	int err;

	fprintf(out, "%s, the last %s\n",
		format_local_time(time, u64_or(report, DRMSCOPE_TIME, 0), "%F %T %Z"),
		format_metric(interval, report, DRMSCOPE_INTERVAL_NS));
	err = write_section(devices, report, marks);
	notes_write(out, table, report);
	if (!err)
		err = write_section((struct section){ out, table, DRMSCOPE_SCOPE_PARTITION,
						      .brief = !table->partitions },
				    report, marks);
	if (!err && table->rings)
		err = write_section((struct section){ out, table, .scope = DRMSCOPE_SCOPE_RING },
				    report, marks);
	if (!err && (table->processes || !table->cgroups))
		err = write_section(processes, report, marks);
	if (!err && table->cgroups)
		err = write_section((struct section){ out, table, .scope = DRMSCOPE_SCOPE_CGROUP },
				    report, marks);
	if (marks[0])
		fprintf(out, "* total since %s%s\n",
			format_local_time(time, u64_or(report, DRMSCOPE_COUNTING_SINCE, 0),
					  "%F %T"),
			marks[1] ? "    + total since this stat began" : "");
	putc('\n', out);
	return err;
}

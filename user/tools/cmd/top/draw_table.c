// SPDX-License-Identifier: MIT
/* The table of processes or cgroups. */
#include "cmd/top/top.h"

#define STYLE_CURSOR	STYLE_REVERSE
#define SMALL_WIDTH	80
#define MAX_NAME_GROWTH 24

static const struct column all_columns[FIELD_COUNT] = {
	[FIELD_PID] = { "PID", 7, .rank = 1, .metric = DRMSCOPE_PID },
	[FIELD_USER] = { "USER", 7, .rank = 4, .most = 10, .left = true },
	[FIELD_CARD] = { "CARD", 4, .rank = 2 },
	[FIELD_BUSY] = { "BUSY", 7, .rank = 1, .metric = DRMSCOPE_BUSY_PERCENT },
	[FIELD_GAUGE] = { "", 10, .rank = 9, .most = 16 },
	[FIELD_ENGINE] = { "GFX", 4, .rank = 5, .whole_unit = "%" },
	[FIELD_ENGINE + 1] = { "COMP", 4, .rank = 5, .whole_unit = "%" },
	[FIELD_ENGINE + 2] = { "COPY", 4, .rank = 7, .whole_unit = "%" },
	[FIELD_ENGINE + 3] = { "DEC", 4, .rank = 6, .whole_unit = "%" },
	[FIELD_ENGINE + 4] = { "ENC", 4, .rank = 6, .whole_unit = "%" },
	[FIELD_ENGINE + 5] = { "VID", 4, .rank = 6, .whole_unit = "%" },
	[FIELD_ENGINE + 6] = { "MISC", 4, .rank = 7, .whole_unit = "%" },
	[FIELD_MEMORY] = { "MEMORY", 7, .rank = 2, .metric = DRMSCOPE_MEMORY_USED_BYTES },
	[FIELD_GTT] = { "GTT", 7, .rank = 12, .metric = DRMSCOPE_GTT_USED_BYTES },
	[FIELD_WAIT] = { "WAIT", 6, .rank = 3, .metric = DRMSCOPE_WAIT_NS },
	[FIELD_WAIT_OTHERS] = { "OTHERS", 6, .rank = 3, .metric = DRMSCOPE_WAIT_OTHERS_NS },
	[FIELD_JOB_RATE] = { "JOBS/s", 6, .rank = 10, .metric = DRMSCOPE_JOBS },
	[FIELD_IDLE] = { "IDLE", 6, .rank = 12, .metric = DRMSCOPE_IDLE_NS },
	[FIELD_ERRORS] = { "ERR*", 4, .rank = 11, .metric = DRMSCOPE_ERRORS },
	[FIELD_TIME] = { "TIME*", 7, .rank = 11, .metric = DRMSCOPE_BUSY_NS },
	[FIELD_ENERGY] = { "~ENERGY+", 8, .rank = 13, .metric = DRMSCOPE_ESTIMATED_ENERGY_JOULES },
	[FIELD_NAME] = { "COMMAND", 16, .rank = 1, .most = COLUMN_UNLIMITED, .left = true },
};

/* A bit for each column in which some row has something to show. */
static uint32_t used_fields(const struct tenant_table *table)
{
	uint32_t used = 0;

	vec_for_each(row, &table->rows) {
		used |= (*row)->engines_used << FIELD_ENGINE | !!*(*row)->user << FIELD_USER;
		for (int field = FIELD_MEMORY; field < FIELD_COUNT; field++)
			used |= !isnan((*row)->figures[field]) << field;
	}
	return used;
}

/* Hides the columns that would be empty. */
static void choose_columns(const struct view *view, int width, struct column *columns)
{
	const struct tenant_table *table = &view->table;
	uint32_t used = used_fields(table);

	memcpy(columns, all_columns, sizeof(all_columns));
	for (int engine = 0; engine < ENGINE_COUNT; engine++)
		if (!(used & 1U << (FIELD_ENGINE + engine)))
			columns[FIELD_ENGINE + engine].width = 0;
	/* An integrated GPU's processes may have only system memory. */
	if (!(used & 1U << FIELD_MEMORY) && used & 1U << FIELD_GTT) {
		columns[FIELD_GTT].rank = all_columns[FIELD_MEMORY].rank;
		columns[FIELD_MEMORY].rank = all_columns[FIELD_GTT].rank;
	}
	/* Names get half of the width beyond 80 columns. */
	columns[FIELD_NAME].width += clamp_int((width - SMALL_WIDTH) / 2, 0, MAX_NAME_GROWTH);
	if (view->model.cards.count < 2)
		columns[FIELD_CARD].width = 0;
	if (!(used & 1U << FIELD_IDLE))
		columns[FIELD_IDLE].width = 0;
	if (view->replay && !(used & 1U << FIELD_USER))
		columns[FIELD_USER].width = 0;
	if (table->scope == DRMSCOPE_SCOPE_CGROUP) {
		columns[FIELD_PID].width = columns[FIELD_USER].width = 0;
		columns[FIELD_NAME].heading = "CGROUP";
		columns[FIELD_NAME].width +=
			all_columns[FIELD_PID].width + all_columns[FIELD_USER].width;
	}
	columns[table->sort].rank = 0;
}

/* The sort arrow follows the heading: in the gap after the column, if it is right-aligned. */
static void put_headings(struct pen *line, const struct tenant_table *table,
			 const struct column *columns, const int *widths)
{
	pen_fill(line, STYLE_BAR);
	for (int field = 0; field < FIELD_COUNT; field++) {
		struct pen pen = pen_take(line, widths[field]);
		struct pen blank = pen_take(line, widths[field] > 0);
		unsigned int style =
			field == (int)table->sort ? STYLE_YELLOW | STYLE_REVERSE : STYLE_BAR;

		put_heading(&pen, style, &columns[field]);
		if (field == (int)table->sort)
			pen_glyphs(columns[field].left ? &pen : &blank, style,
				   table->ascending ? GLYPH_UP : GLYPH_DOWN, 1);
	}
}

static void put_name(struct pen *pen, const struct tenant *tenant, int shift)
{
	const char *name = table_name(tenant);

	if (tenant->stuck)
		pen_text(pen, STYLE_RED | STYLE_BOLD, "STUCK ");
	else if (!tenant->record && !tenant->ended)
		pen_text(pen, STYLE_DIM, "(gone) ");
	else if (tenant->ended)
		pen_text(pen, STYLE_DIM,
			 tenant->scope == DRMSCOPE_SCOPE_PROCESS ? "(exited) " : "(removed) ");
	else if (is_true(tenant->record, DRMSCOPE_BYPASSES_SCHEDULER))
		pen_text(pen, STYLE_MAGENTA, "(direct) ");
	/* Show the name too if the command line does not start with it, as after PR_SET_NAME. */
	if (!shift && !after_prefix(name, tenant->name)) {
		pen_text(pen, STYLE_BOLD, tenant->name);
		pen_text(pen, STYLE_PLAIN, ": ");
	}
	for (; *name && (shift > 0 || (name > table_name(tenant) && (*name & 0xc0) == 0x80));
	     name++)
		shift--;
	if (name == table_name(tenant) && after_prefix(name, tenant->name) && tenant->pid) {
		pen_text(pen, STYLE_BOLD, tenant->name);
		name += strlen(tenant->name);
	}
	pen_text(pen, STYLE_PLAIN, name);
}

static void put_cell(struct pen *pen, const struct tenant_table *table, const struct tenant *tenant,
		     enum field field)
{
	if (field == FIELD_NAME)
		put_name(pen, tenant, table->shift);
	else if (field == FIELD_CARD)
		pen_right(pen, STYLE_PLAIN, tenant->card);
	else if (field == FIELD_USER)
		pen_text(pen, *tenant->user ? STYLE_PLAIN : STYLE_DIM,
			 *tenant->user ? tenant->user : ABSENT);
	else if (field == FIELD_GAUGE)
		put_gauge(pen, tenant->figures[FIELD_BUSY], 0);
	else
		put_column(pen, &all_columns[field], tenant->figures[field]);
	if ((field == FIELD_BUSY || field == FIELD_TIME) && !isnan(tenant->figures[field]))
		pen_right(pen, STYLE_PLAIN, tenant->accuracy_mark);
}

static void put_row(struct pen *line, const struct tenant_table *table, int index,
		    const int *widths)
{
	const struct tenant *tenant = table->rows.items[index];

	if (!tenant_is_live(tenant))
		line->style = STYLE_DIM;
	if (index == table->cursor)
		pen_fill(line, line->style |= STYLE_CURSOR);
	for (int field = 0; field < FIELD_COUNT; field++) {
		struct pen pen = column_pen(line, widths[field]);

		if (widths[field])
			put_cell(&pen, table, tenant, field);
	}
}

/* Load that no job explains gets a row too, so that the table accounts for all of it. */
static void put_unattributed(struct pen *line, const struct card *card, double percent,
			     const int *widths)
{
	line->style = STYLE_MAGENTA;
	for (int field = 0; field < FIELD_COUNT; field++) {
		struct pen pen = column_pen(line, widths[field]);

		if (field == FIELD_CARD)
			pen_right(&pen, STYLE_PLAIN, card->number);
		else if (field == FIELD_BUSY)
			put_column(&pen, &all_columns[field], percent);
		else if (field == FIELD_GAUGE)
			put_gauge(&pen, percent, percent);
		else if (field == FIELD_NAME)
			pen_text(&pen, STYLE_PLAIN, "[unattributed]");
	}
}

static void draw_unattributed(const struct view *view, const struct canvas *canvas,
			      struct area area, const int *widths)
{
	vec_for_each(card, &view->model.cards) {
		double percent = card_unattributed_percent(view->model.report, card->record);
		struct pen line;

		if (!percent || *view->table.filter ||
		    (view->table.one_card && card != view_card(view)))
			continue;
		line = canvas_pen(canvas, area_take(&area, 1), 0);
		put_unattributed(&line, card, percent, widths);
	}
}

static void put_caption(struct pen *pen, const struct view *view)
{
	const struct tenant_table *table = &view->table;
	int count = table->rows.count;
	char since[FORMAT_BYTES];

	pen_glyphs(pen, STYLE_DIM, GLYPH_RULE, 1);
	pen_text(pen, STYLE_HEADING,
		 table->scope == DRMSCOPE_SCOPE_PROCESS ? " Processes " : " Cgroups ");
	if (count > table->height)
		pen_printf(pen, STYLE_PLAIN, "%d-%d of ", table->first + 1,
			   table->first + table->height);
	pen_printf(pen, STYLE_PLAIN, "%d ", count);
	if (table->one_card)
		pen_printf(pen, STYLE_WARNING, "on card%s ", view_card(view)->number);
	if (*table->filter)
		pen_printf(pen, STYLE_WARNING, "matching '%s' ", table->filter);
	if (table->fields & 1U << FIELD_ENERGY)
		pen_right(pen, STYLE_DIM,
			  view->replay ? " + since the recording began" : " + since top began");
	if (table->fields & (1U << FIELD_TIME | 1U << FIELD_ERRORS)) {
		pen_right(pen, STYLE_DIM,
			  format_local_time(since,
					    u64_or(view->model.report, DRMSCOPE_COUNTING_SINCE, 0),
					    "%F %T "));
		pen_right(pen, STYLE_DIM, " * since ");
	}
	put_rule(pen);
}

void draw_table(struct view *view, const struct canvas *canvas, struct area area)
{
	struct pen caption = canvas_pen(canvas, area_take(&area, 1), 0);
	struct pen line = canvas_pen(canvas, area_take(&area, 1), 0);
	struct tenant_table *table = &view->table;
	struct column columns[FIELD_COUNT];
	int widths[FIELD_COUNT], count = table->rows.count;

	choose_columns(view, area.width, columns);
	/* The last column needs no blank after it. */
	columns_fit(columns, FIELD_COUNT, area.width + 1, widths);
	table->fields = 0;
	for (int field = 0; field < FIELD_COUNT; field++)
		table->fields |= widths[field] ? 1U << field : 0;
	table->height = area.height;
	table->first = scroll_to(table->first, table->cursor, count, area.height);

	put_caption(&caption, view);
	put_headings(&line, table, columns, widths);
	for (int index = table->first; index < count && area.height; index++) {
		tenants_request_process(&view->model, table->rows.items[index], view->processes);
		line = canvas_pen(canvas, area_take(&area, 1), 0);
		put_row(&line, table, index, widths);
	}
	draw_unattributed(view, canvas, area, widths);
}

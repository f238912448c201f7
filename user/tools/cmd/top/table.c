// SPDX-License-Identifier: MIT
/* Which tenants the table lists, and in what order. */
#include <errno.h>

#include "cmd/top/top.h"

const char *table_name(const struct tenant *tenant)
{
	return tenant->process && *tenant->process->command ? tenant->process->command :
							      tenant->name;
}

static bool matches(const struct tenant *tenant, const char *filter)
{
	char pid[16];

	snprintf(pid, sizeof(pid), "%d", tenant->pid);
	return (tenant->pid && streq(pid, filter)) || strcasestr(tenant->name, filter) ||
	       strcasestr(table_name(tenant), filter) || strcasestr(tenant->user, filter);
}

/* Absent figures come last in both directions. */
static int compare_figures(double a, double b, bool ascending)
{
	if (isnan(a) || isnan(b))
		return !!isnan(a) - !!isnan(b);
	return ascending ? (a > b) - (a < b) : (a < b) - (a > b);
}

static int compare_field(const struct tenant *a, const struct tenant *b, enum field field,
			 bool ascending)
{
	const struct tenant *low = ascending ? a : b, *high = ascending ? b : a;

	switch (field) {
	case FIELD_USER:
		return strcmp(low->user, high->user);
	case FIELD_CARD:
		return strverscmp(low->card, high->card);
	case FIELD_NAME:
		return strcasecmp(table_name(low), table_name(high));
	default:
		return compare_figures(a->figures[field], b->figures[field], ascending);
	}
}

static int compare_rows(const void *left, const void *right, void *context)
{
	const struct tenant *a = *(const struct tenant *const *)left;
	const struct tenant *b = *(const struct tenant *const *)right;
	const struct tenant_table *table = context;
	int order = compare_field(a, b, table->sort, table->ascending);

	if (!order)
		order = compare_field(a, b, FIELD_MEMORY, false);
	if (!order)
		order = compare_field(a, b, FIELD_PID, true);
	if (!order)
		order = compare_field(a, b, FIELD_CARD, true);
	return order ? order : (a > b) - (a < b);
}

static void place_cursor(struct tenant_table *table)
{
	const struct tenant *selected = table_selected(table);

	if (table->follows && !(selected && selected->key == table->key))
		for (size_t i = 0; i < table->rows.count; i++)
			if (table->rows.items[i]->key == table->key)
				table->cursor = i;
	table->cursor = clamp_int(table->cursor, 0, (int)table->rows.count - 1);
}

int table_arrange(struct view *view, const struct card *card)
{
	struct tenant_table *table = &view->table;
	/* Otherwise only the visible rows need their command lines. */
	bool needs_commands = *table->filter || table->sort == FIELD_NAME;

	table->rows.count = 0;
	vec_for_each(tenant, &view->model.tenants) {
		if (tenant->scope != table->scope || tenant->idle_reports > LINGER_REPORTS ||
		    (card && !streq(tenant->card, card->number)))
			continue;
		if (needs_commands)
			tenants_request_process(&view->model, tenant, view->processes);
		if ((!*table->filter || matches(tenant, table->filter)) &&
		    !vec_append(&table->rows, tenant))
			return -ENOMEM;
	}
	if (table->rows.count)
		qsort_r(table->rows.items, table->rows.count, sizeof(const struct tenant *),
			compare_rows, table);
	place_cursor(table);
	return 0;
}

const struct tenant *table_selected(const struct tenant_table *table)
{
	return (size_t)table->cursor < table->rows.count ? table->rows.items[table->cursor] : NULL;
}

const struct tenant *table_inspected(const struct view *view)
{
	vec_for_each(tenant, &view->model.tenants)
		if (tenant->key == view->inspection.key)
			return tenant;
	return NULL;
}

void table_move_cursor(struct tenant_table *table, int rows)
{
	table->cursor = clamp_int(table->cursor + rows, 0, (int)table->rows.count - 1);
	table->follows = table->rows.count;
	if (table->follows)
		table->key = table_selected(table)->key;
}

void table_sort_by(struct tenant_table *table, enum field field)
{
	table->sort = field;
	table->ascending = field <= FIELD_CARD || field == FIELD_NAME;
	table->follows = false;
	table->cursor = 0;
}

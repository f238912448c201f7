// SPDX-License-Identifier: MIT
/* Which tenants the table lists, and in what order. */
#include <errno.h>
#include <math.h>
#include <stdio.h>

#include "cmd/top/view.h"

const char *table_name(const struct tenant *tenant)
{
	return tenant->owner && *tenant->owner->command ? tenant->owner->command : tenant->name;
}

static const char *user_of(const struct tenant *tenant)
{
	return tenant->owner ? tenant->owner->user : "";
}

static bool matches(const struct tenant *tenant, const char *filter)
{
	char pid[16];

	snprintf(pid, sizeof(pid), "%d", tenant->pid);
	return (tenant->pid && streq(pid, filter)) || strcasestr(tenant->name, filter) ||
	       strcasestr(table_name(tenant), filter) || strcasestr(user_of(tenant), filter);
}

/* What is absent comes last in either direction. */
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
		return strcmp(user_of(low), user_of(high));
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
	const struct table *table = context;
	int order = compare_field(a, b, table->sort, table->ascending);

	if (!order)
		order = compare_field(a, b, FIELD_MEMORY, false);
	if (!order)
		order = compare_field(a, b, FIELD_PID, true);
	if (!order)
		order = compare_field(a, b, FIELD_CARD, true);
	return order ? order : (a > b) - (a < b);
}

static void place_cursor(struct table *table)
{
	const struct tenant *chosen = table_chosen(table);

	if (table->follows && !(chosen && chosen->key == table->key))
		for (size_t i = 0; i < table->rows.count; i++)
			if (table->rows.items[i]->key == table->key)
				table->cursor = i;
	table->cursor = clamp_int(table->cursor, 0, (int)table->rows.count - 1);
}

int table_arrange(struct view *view)
{
	struct table *table = &view->table;
	struct model *model = &view->model;
	const struct node *card = table->one_card ? view_card(view) : NULL;
	/* Otherwise only the owners of the rows on the screen are looked up. */
	bool needs_owners =
		*table->filter || table->sort == FIELD_USER || table->sort == FIELD_NAME;

	table->rows.count = 0;
	vec_for_each(tenant, &model->tenants.all) {
		if (tenant->scope != table->scope || !tenant_is_shown(tenant) ||
		    (card && !streq(tenant->card, card_number(card))))
			continue;
		if (needs_owners)
			tenants_ask_owner(&model->tenants, tenant, view->owners,
					  model->frame.boottime_ns);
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

const struct tenant *table_chosen(const struct table *table)
{
	return (size_t)table->cursor < table->rows.count ? table->rows.items[table->cursor] : NULL;
}

void table_move_cursor(struct table *table, int rows)
{
	table->cursor = clamp_int(table->cursor + rows, 0, (int)table->rows.count - 1);
	table->follows = table->rows.count;
	if (table->follows)
		table->key = table_chosen(table)->key;
}

void table_sort_by(struct table *table, enum field field)
{
	table->sort = field;
	table->ascending = field <= FIELD_CARD || field == FIELD_NAME;
	table->follows = false;
	table->cursor = 0;
}

// SPDX-License-Identifier: MIT
/* The key bindings. They follow nvtop and htop where those have the same function. */
#include <curses.h>

#include "cmd/top/top.h"

#define CONTROL_L   12
#define FAR	    (1 << 30)
#define LONG_STEP   60
#define SHIFT_STEP  8
#define MAX_ALIASES 4

enum action {
	QUIT,
	ESCAPE,
	SHOW_PAGE,
	INSPECT,
	SELECT_CARD,
	MOVE,
	MOVE_PAGES,
	SHIFT_NAMES,
	STEP_REPLAY,
	PAUSE,
	CGROUPS,
	ONE_CARD,
	SORT_BY,
	SORT_BY_NEXT,
	SORT_DIRECTION, /* 1 is ascending, -1 descending, and 0 the reverse */
	PROMPT,
	REDRAW,
};

struct binding {
	int keys[MAX_ALIASES];
	enum action action;
	int argument;
};

static const struct binding replay_bindings[] = {
	{ { KEY_RIGHT }, STEP_REPLAY, 1 },
	{ { KEY_LEFT }, STEP_REPLAY, -1 },
	{ { KEY_SRIGHT, '}' }, STEP_REPLAY, LONG_STEP },
	{ { KEY_SLEFT, '{' }, STEP_REPLAY, -LONG_STEP },
	{ { KEY_END, 'G' }, STEP_REPLAY, FAR },
	{ { KEY_HOME, 'g' }, STEP_REPLAY, -FAR },
	{ { ':' }, PROMPT, PROMPT_LINE },
};

static const struct binding bindings[] = {
	{ { 'q', 'Q', KEY_F(10) }, QUIT, 0 },
	{ { KEY_ESCAPE }, ESCAPE, 0 },
	{ { '?', 'h', KEY_F(1) }, SHOW_PAGE, PAGE_HELP },
	{ { '1' }, SHOW_PAGE, PAGE_OVERVIEW },
	{ { '2' }, SHOW_PAGE, PAGE_CARDS },
	{ { '3' }, SHOW_PAGE, PAGE_CARD },
	{ { '4' }, SHOW_PAGE, PAGE_TABLE },
	{ { '5', KEY_F(2) }, SHOW_PAGE, PAGE_FIGURES },
	{ { '\r', '\n', KEY_ENTER }, INSPECT, 0 },
	{ { '\t', ']' }, SELECT_CARD, 1 },
	{ { KEY_BTAB, '[' }, SELECT_CARD, -1 },
	{ { KEY_DOWN, 'j' }, MOVE, 1 },
	{ { KEY_UP, 'k' }, MOVE, -1 },
	{ { KEY_NPAGE }, MOVE_PAGES, 1 },
	{ { KEY_PPAGE }, MOVE_PAGES, -1 },
	{ { KEY_END, 'G' }, MOVE, FAR },
	{ { KEY_HOME, 'g' }, MOVE, -FAR },
	{ { KEY_RIGHT, ')' }, SHIFT_NAMES, SHIFT_STEP },
	{ { KEY_LEFT, '(' }, SHIFT_NAMES, -SHIFT_STEP },
	{ { ' ', 'Z', 'p' }, PAUSE, 0 },
	{ { 'c', KEY_F(5) }, CGROUPS, 0 },
	{ { 'a' }, ONE_CARD, 0 },
	{ { '>', '.', 's', KEY_F(6) }, SORT_BY_NEXT, 1 },
	{ { '<', ',' }, SORT_BY_NEXT, -1 },
	{ { 'P' }, SORT_BY, FIELD_BUSY },
	{ { 'M' }, SORT_BY, FIELD_MEMORY },
	{ { 'T' }, SORT_BY, FIELD_TIME },
	{ { 'N' }, SORT_BY, FIELD_PID },
	{ { 'W' }, SORT_BY, FIELD_WAIT },
	{ { '+' }, SORT_DIRECTION, 1 },
	{ { '-' }, SORT_DIRECTION, -1 },
	{ { 'I', 'R' }, SORT_DIRECTION, 0 },
	{ { '/', '\\', KEY_F(3), KEY_F(4) }, PROMPT, PROMPT_FILTER },
	{ { 'd', 'i' }, PROMPT, PROMPT_INTERVAL },
	{ { 'x', KEY_F(9) }, PROMPT, PROMPT_SIGNAL },
	{ { CONTROL_L }, REDRAW, 0 },
};

static bool page_is_text(const struct view *view)
{
	return view->page >= PAGE_FIGURES;
}

/* Esc first clears the filter or returns to the overview, and quits only after that. */
static void go_back(struct view *view, bool escape)
{
	if (page_is_text(view))
		view->page = view->page_before;
	else if (view->page == PAGE_PROCESS)
		view->page = view->page_of_table;
	else if (escape && *view->table.filter)
		*view->table.filter = '\0';
	else if (escape && view->page != PAGE_OVERVIEW)
		view->page = PAGE_OVERVIEW;
	else
		view->quit = true;
}

static void show_page(struct view *view, enum page page)
{
	if (!page_is_text(view))
		view->page_before = view->page;
	view->page = page_is_text(view) && view->page == page ? view->page_before : page;
	view->page_line = 0;
}

static void move_by(struct view *view, int rows)
{
	if (page_is_text(view))
		view->page_line = clamp_int(view->page_line + rows, 0, FAR / 2);
	else if (view->page == PAGE_CARDS || view->page == PAGE_CARD)
		view_select_card(view, view->card + rows);
	else if (view->page != PAGE_PROCESS)
		table_move_cursor(&view->table, rows);
}

static void toggle_cgroups(struct tenant_table *table)
{
	bool processes = table->scope != DRMSCOPE_SCOPE_PROCESS;

	table->scope = processes ? DRMSCOPE_SCOPE_PROCESS : DRMSCOPE_SCOPE_CGROUP;
	table->shift = table->cursor = 0;
	table->follows = false;
	if (table->sort < FIELD_CARD)
		table_sort_by(table, FIELD_BUSY);
}

static void sort_by_next(struct tenant_table *table, int step)
{
	int field = table->sort;

	for (int tries = 0; tries < FIELD_COUNT; tries++) {
		field = (field + step + FIELD_COUNT) % FIELD_COUNT;
		if (field != FIELD_GAUGE && table->fields & 1U << field) {
			table_sort_by(table, field);
			return;
		}
	}
}

static void act(struct view *view, enum action action, int argument)
{
	bool in_table = view->page == PAGE_OVERVIEW || view->page == PAGE_TABLE;
	int cards = max_int(1, view->model.cards.count);
	struct tenant_table *table = &view->table;

	switch (action) {
	case QUIT:
	case ESCAPE:
		go_back(view, action == ESCAPE);
		break;
	case SHOW_PAGE:
		show_page(view, argument);
		break;
	case INSPECT:
		if (in_table)
			view_inspect(view);
		break;
	case SELECT_CARD:
		view_select_card(view, (view->card + argument + cards) % cards);
		break;
	case MOVE:
		move_by(view, argument);
		break;
	case MOVE_PAGES:
		move_by(view, argument * max_int(1, in_table ? table->height : LINES - 3));
		break;
	case SHIFT_NAMES:
		table->shift = clamp_int(table->shift + argument, 0, sizeof(struct process));
		break;
	case STEP_REPLAY:
		view->paused = true;
		view_move_replay(view, argument);
		break;
	case PAUSE:
		view->paused = !view->paused;
		break;
	case CGROUPS:
		toggle_cgroups(table);
		break;
	case ONE_CARD:
		table->one_card = !table->one_card;
		break;
	case SORT_BY:
		table_sort_by(table, argument);
		break;
	case SORT_BY_NEXT:
		sort_by_next(table, argument);
		break;
	case SORT_DIRECTION:
		table->ascending = argument ? argument > 0 : !table->ascending;
		break;
	case PROMPT:
		prompt_open(view, argument);
		break;
	case REDRAW:
		terminal_invalidate();
	}
}

static const struct binding *find_binding(const struct binding *list, size_t count, int key)
{
	for (size_t i = 0; i < count; i++)
		for (int alias = 0; alias < MAX_ALIASES && list[i].keys[alias]; alias++)
			if (list[i].keys[alias] == key)
				return &list[i];
	return NULL;
}

void keys_press(struct view *view, int key)
{
	const struct binding *binding = NULL;

	if (key == KEY_RESIZE)
		return;
	*view->notice = '\0';
	if (view->prompt) {
		prompt_press(view, key);
		return;
	}
	if (view->replay && view->page != PAGE_HELP)
		binding = find_binding(replay_bindings, ARRAY_SIZE(replay_bindings), key);
	if (!binding)
		binding = find_binding(bindings, ARRAY_SIZE(bindings), key);
	if (binding)
		act(view, binding->action, binding->argument);
}

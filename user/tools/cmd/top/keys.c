// SPDX-License-Identifier: MIT
/* What each key does. They are those of nvtop and htop, where either has one. */
#include <curses.h>

#include "cmd/top/terminal.h"
#include "cmd/top/view.h"

#define CONTROL_L   12
#define FAR	    (1 << 30)
#define LONG_STEP   60
#define SHIFT_STEP  8
#define MAX_ALIASES 4

static bool page_is_text(const struct view *view)
{
	return view->page >= PAGE_FIGURES;
}

static void quit(struct view *view, int unused)
{
	(void)unused;
	if (page_is_text(view))
		view->page = view->page_before;
	else
		view->quit = true;
}

/* Undoes one thing, and quits only if there is none. */
static void escape(struct view *view, int unused)
{
	if (!page_is_text(view) && *view->table.filter)
		*view->table.filter = '\0';
	else if (!page_is_text(view) && view->page != PAGE_OVERVIEW)
		view->page = PAGE_OVERVIEW;
	else
		quit(view, unused);
}

static void turn_to(struct view *view, int page)
{
	if (!page_is_text(view))
		view->page_before = view->page;
	view->page = page_is_text(view) && (int)view->page == page ? (int)view->page_before : page;
	view->page_line = 0;
}

static void choose_card(struct view *view, int step)
{
	int count = view->model.frame.cards.count;

	if (count)
		view_choose_card(view, (view->card + step + count) % count);
}

static void move_by(struct view *view, int rows)
{
	if (page_is_text(view))
		view->page_line = clamp_int(view->page_line + rows, 0, FAR / 2);
	else if (view->page == PAGE_CARDS || view->page == PAGE_CARD)
		view_choose_card(view, view->card + rows);
	else
		table_move_cursor(&view->table, rows);
}

static void move_by_page(struct view *view, int pages)
{
	bool in_table = view->page == PAGE_OVERVIEW || view->page == PAGE_TABLE;

	move_by(view, pages * max_int(1, in_table ? view->table.height : LINES - 3));
}

static void shift_names(struct view *view, int step)
{
	view->table.shift = clamp_int(view->table.shift + step, 0, sizeof(struct owner));
}

static void step_replay(struct view *view, int lines)
{
	view->paused = true;
	view_move_replay(view, lines);
}

static void toggle_pause(struct view *view, int unused)
{
	(void)unused;
	view_set_pace(view, view->interval_ns, !view->paused);
}

static void toggle_cgroups(struct view *view, int unused)
{
	struct table *table = &view->table;
	bool processes = table->scope != DRMSCOPE_SCOPE_PROCESS;

	(void)unused;
	table->scope = processes ? DRMSCOPE_SCOPE_PROCESS : DRMSCOPE_SCOPE_CGROUP;
	table->shift = table->cursor = 0;
	table->follows = false;
	if (table->sort < FIELD_CARD)
		table_sort_by(table, FIELD_BUSY);
}

static void toggle_one_card(struct view *view, int unused)
{
	(void)unused;
	view->table.one_card = !view->table.one_card;
}

static void sort_by(struct view *view, int field)
{
	table_sort_by(&view->table, field);
}

static void sort_by_neighbour(struct view *view, int step)
{
	int field = view->table.sort;

	for (int tries = 0; tries < FIELD_COUNT; tries++) {
		field = (field + step + FIELD_COUNT) % FIELD_COUNT;
		if (field != FIELD_GAUGE && view->table.fields & 1U << field) {
			sort_by(view, field);
			return;
		}
	}
}

/* A @direction of 0 reverses it. */
static void sort_towards(struct view *view, int direction)
{
	view->table.ascending = direction ? direction > 0 : !view->table.ascending;
}

static void ask(struct view *view, int prompt)
{
	prompt_open(view, prompt);
}

static void repaint(struct view *view, int unused)
{
	(void)view;
	(void)unused;
	terminal_forget();
}

struct binding {
	int keys[MAX_ALIASES];
	void (*act)(struct view *view, int argument);
	int argument;
};

static const struct binding replay_bindings[] = {
	{ { KEY_RIGHT }, step_replay, 1 },
	{ { KEY_LEFT }, step_replay, -1 },
	{ { KEY_SRIGHT, '}' }, step_replay, LONG_STEP },
	{ { KEY_SLEFT, '{' }, step_replay, -LONG_STEP },
	{ { KEY_END, 'G' }, step_replay, FAR },
	{ { KEY_HOME, 'g' }, step_replay, -FAR },
	{ { ':' }, ask, PROMPT_LINE },
};

static const struct binding bindings[] = {
	{ { 'q', 'Q', KEY_F(10) }, quit, 0 },
	{ { TERMINAL_ESCAPE }, escape, 0 },
	{ { '?', 'h', KEY_F(1) }, turn_to, PAGE_HELP },
	{ { '1' }, turn_to, PAGE_OVERVIEW },
	{ { '2' }, turn_to, PAGE_CARDS },
	{ { '3' }, turn_to, PAGE_CARD },
	{ { '4' }, turn_to, PAGE_TABLE },
	{ { '5', KEY_F(2) }, turn_to, PAGE_FIGURES },
	{ { '\t', ']' }, choose_card, 1 },
	{ { KEY_BTAB, '[' }, choose_card, -1 },
	{ { KEY_DOWN, 'j' }, move_by, 1 },
	{ { KEY_UP, 'k' }, move_by, -1 },
	{ { KEY_NPAGE }, move_by_page, 1 },
	{ { KEY_PPAGE }, move_by_page, -1 },
	{ { KEY_END, 'G' }, move_by, FAR },
	{ { KEY_HOME, 'g' }, move_by, -FAR },
	{ { KEY_RIGHT, ')' }, shift_names, SHIFT_STEP },
	{ { KEY_LEFT, '(' }, shift_names, -SHIFT_STEP },
	{ { ' ', 'Z', 'p' }, toggle_pause, 0 },
	{ { 'c', KEY_F(5) }, toggle_cgroups, 0 },
	{ { 'a' }, toggle_one_card, 0 },
	{ { '>', '.', 's', KEY_F(6) }, sort_by_neighbour, 1 },
	{ { '<', ',' }, sort_by_neighbour, -1 },
	{ { 'P' }, sort_by, FIELD_BUSY },
	{ { 'M' }, sort_by, FIELD_MEMORY },
	{ { 'T' }, sort_by, FIELD_TIME },
	{ { 'N' }, sort_by, FIELD_PID },
	{ { 'W' }, sort_by, FIELD_WAIT },
	{ { '+' }, sort_towards, 1 },
	{ { '-' }, sort_towards, -1 },
	{ { 'I', 'R' }, sort_towards, 0 },
	{ { '/', '\\', KEY_F(3), KEY_F(4) }, ask, PROMPT_FILTER },
	{ { 'd', 'i' }, ask, PROMPT_INTERVAL },
	{ { 'x', KEY_F(9) }, ask, PROMPT_SIGNAL },
	{ { CONTROL_L }, repaint, 0 },
};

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
		binding->act(view, binding->argument);
}

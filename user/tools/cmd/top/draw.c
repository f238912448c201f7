// SPDX-License-Identifier: MIT
/* Lays out the screen, and draws its first and last lines. */
#include "base/clock.h"
#include "cmd/top/top.h"

#define MIN_WIDTH	 40
#define MIN_HEIGHT	 8
#define MIN_PANEL	 4
#define MIN_TABLE	 6
#define GOOD_PLOT_HEIGHT 4
#define TALL_PLOT_HEIGHT 12

struct hint {
	const char *key;
	const char *action;
};

/* With many cards, a stuck one may not be on the screen. */
static void put_stuck_cards(struct pen *pen, const struct model *model)
{
	char text[ALERT_BYTES];
	int stuck = 0;

	vec_for_each(card, &model->cards)
		stuck += card_alert(model->report, card->record, ALERT_STUCK, text);
	if (stuck && model->cards.count > 2) {
		pen_take(pen, 2);
		pen_printf(pen, STYLE_ALARM, " %d STUCK ", stuck);
	}
}

static void put_title(struct pen *pen, const struct view *view)
{
	static const char *const pages[] = { " 1 Overview ", " 2 Cards ", " 3 Card ",
					     " 4 Table ", [PAGE_FIGURES] = " 5 Figures " };
	const int tabs_width = 49, rest_width = view->replay ? 72 : view->origin ? 48 : 31;
	char buffer[FORMAT_BYTES];

	if (pen_room(pen) >= tabs_width + rest_width)
		for (size_t page = ARRAY_SIZE(pages); page--;)
			if (pages[page])
				pen_right(pen, page == view->page ? STYLE_BAR : STYLE_DIM,
					  pages[page]);
	pen_text(pen, STYLE_HEADING, "drmscope");
	if (valid_value(view->model.report, DRMSCOPE_TIME))
		pen_printf(pen, STYLE_BOLD, "  %s",
			   format_local_time(buffer, u64_or(view->model.report, DRMSCOPE_TIME, 0),
					     view->replay ? "%F %T %Z" : "%T"));
	put_stuck_cards(pen, &view->model);
	pen_take(pen, 2);
	if (view->replay) {
		pen_text(pen, STYLE_WARNING | STYLE_REVERSE,
			 view->paused ? " REPLAY " : " PLAYING ");
		pen_printf(pen, STYLE_PLAIN, " %s %zu of %zu",
			   replay_is_history(view->replay) ? "step" : "line", view->model.number,
			   replay_lines(view->replay));
		if (replay_bad_lines(view->replay))
			pen_printf(pen, STYLE_WARNING, ", %zu skipped",
				   replay_bad_lines(view->replay));
	} else if (view->paused) {
		pen_text(pen, STYLE_WARNING | STYLE_REVERSE, " PAUSED ");
	} else {
		pen_printf(pen, STYLE_PLAIN, "every %s",
			   view->timer.interval_ns % NS_PER_SEC ?
				   format_figure(buffer, DRMSCOPE_INTERVAL_NS,
						 view->timer.interval_ns) :
				   format_whole(buffer, view->timer.interval_ns / 1e9, "s"));
	}
	if (view->origin)
		pen_printf(pen, STYLE_DIM, "  %s", view->origin);
}

static void put_hints(struct pen *pen, const struct view *view)
{
	static const struct hint live[] = {
		{ "q", "Quit" },     { "?", "Help" },		{ "Enter", "Details" },
		{ "Tab", "Card" },   { "c", "Cgroups" },	{ "s", "Sort" },
		{ "/", "Filter" },   { "x", "Signal" },		{ "p", "Pause" },
		{ "d", "Interval" }, { "a", "This card only" }, { 0 },
	};
	static const struct hint replay[] = {
		{ "q", "Quit" },       { "?", "Help" },	       { "Left/Right", "Step" },
		{ "p", "Play" },       { "g/G", "Start/End" }, { "Tab", "Card" },
		{ "c", "Cgroups" },    { "s", "Sort" },	       { "/", "Filter" },
		{ "{/}", "60 steps" }, { ":", "Go to" },       { 0 },
	};
	static const struct hint text[] = {
		{ "q", "Back" }, { "Up/Down", "Scroll" }, { "Tab", "Card" }, { 0 }
	};
	static const struct hint process[] = {
		{ "q", "Back" }, { "?", "Help" }, { "p", "Pause" }, { "d", "Interval" }, { 0 }
	};
	const struct hint *hint = view->page >= PAGE_FIGURES ? text :
				  view->page == PAGE_PROCESS ? process :
				  view->replay		     ? replay :
							       live;

	for (; hint->key && (int)(strlen(hint->key) + strlen(hint->action)) < pen_room(pen);
	     hint++) {
		pen_text(pen, STYLE_HEADING, hint->key);
		pen_take(pen, 1);
		pen_text(pen, STYLE_PLAIN, hint->action);
		pen_take(pen, 2);
	}
}

/* Covers the bottom of @area with the lines that the notice needs, up to three. */
static void draw_notice(const struct view *view, const struct canvas *canvas, struct area area)
{
	const char *text = view->notice;
	int lines = min_int(3, (strlen(text) + area.width - 1) / area.width);

	for (int line = area.height - lines; line < area.height; line++) {
		struct pen pen = canvas_pen(canvas, area, line);
		size_t length = strnlen(text, line < area.height - 1 ? (size_t)area.width :
								       sizeof(view->notice));

		while (length && (text[length] & 0xc0) == 0x80)
			length--;
		pen_fill(&pen, STYLE_PLAIN);
		pen_printf(&pen, STYLE_WARNING, "%.*s", (int)length, text);
		text += length;
	}
}

static int panels_height(const struct model *model, int width, int plot_height)
{
	int total = 0;

	vec_for_each(card, &model->cards)
		total += panel_height(card->record, width, plot_height);
	return total;
}

/* Draws a panel for every card, if there is room for plots of a useful height in each. */
static bool draw_all_panels(const struct view *view, const struct canvas *canvas, struct area *area,
			    int room)
{
	const struct model *model = &view->model;
	int count = model->cards.count, plot_height;

	if (count * GOOD_PLOT_HEIGHT > room)
		return false;
	plot_height =
		min_int(TALL_PLOT_HEIGHT, (room - panels_height(model, area->width, 0)) / count);
	if (plot_height < GOOD_PLOT_HEIGHT)
		return false;
	vec_for_each(card, &model->cards)
		draw_panel(view, canvas,
			   area_take(area, panel_height(card->record, area->width, plot_height)),
			   card);
	return true;
}

/* The table keeps its size as processes come and go, so that nothing above it jumps. */
static void draw_overview(struct view *view, const struct canvas *canvas, struct area area)
{
	int room = area.height - max_int(min_int(MIN_TABLE, area.height / 2), area.height * 3 / 10);
	const struct card *card = view_card(view);

	if (!draw_all_panels(view, canvas, &area, room)) {
		if (view->model.cards.count > 1 || room < MIN_PANEL) {
			int height = cards_height(view, area.width, max_int(2, room * 3 / 5));

			draw_cards(view, canvas, area_take(&area, height));
			room -= height;
		}
		room = min_int(room, panel_height(card->record, area.width, TALL_PLOT_HEIGHT));
		if (room >= MIN_PANEL)
			draw_panel(view, canvas, area_take(&area, room), card);
	}
	draw_table(view, canvas, area);
}

static void draw_page(struct view *view, const struct canvas *canvas, struct area area)
{
	struct pen pen = canvas_pen(canvas, area, 1);

	if (!view_card(view) && view->page != PAGE_HELP)
		pen_text(&pen, STYLE_PLAIN,
			 view->model.number ? "There is no card now." : "Reading the cards...");
	else if (view->page >= PAGE_FIGURES)
		draw_text(view, canvas, area);
	else if (view->page == PAGE_PROCESS)
		draw_process(view, canvas, area);
	else if (view->page == PAGE_CARDS)
		draw_cards(view, canvas, area);
	else if (view->page == PAGE_CARD)
		draw_panel(view, canvas, area, view_card(view));
	else if (view->page == PAGE_TABLE)
		draw_table(view, canvas, area);
	else
		draw_overview(view, canvas, area);
}

void draw_view(struct view *view, const struct canvas *canvas)
{
	struct area area = { .width = canvas->width, .height = canvas->height };
	struct pen first = canvas_pen(canvas, area, 0);
	struct pen last = canvas_pen(canvas, area, area.height - 1);

	if (view->prompt)
		prompt_draw(view, &last);
	else if (area.height > 1)
		put_hints(&last, view);
	if (area.width < MIN_WIDTH || area.height < MIN_HEIGHT) {
		pen_printf(&first, STYLE_WARNING, "Too small: needs %dx%d", MIN_WIDTH, MIN_HEIGHT);
		return;
	}
	put_title(&first, view);
	area_take(&area, 1);
	area.height--;
	draw_page(view, canvas, area);
	draw_notice(view, canvas, area);
}

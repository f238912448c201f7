// SPDX-License-Identifier: MIT
/* A row for each card, in as many lists side by side as it takes. */
#include "cmd/top/top.h"

#define MIN_LIST_WIDTH 40

enum {
	CARD_NUMBER,
	CARD_ID,
	CARD_NAME,
	CARD_BUSY,
	CARD_GAUGE,
	CARD_HISTORY,
	CARD_MEMORY,
	CARD_MEMORY_SHARE,
	CARD_POWER,
	CARD_TEMPERATURE,
	CARD_CLOCK,
	CARD_FAN,
	CARD_QUEUED,
	CARD_STATUS,
	CARD_COLUMNS
};

static const struct column columns[CARD_COLUMNS] = {
	[CARD_NUMBER] = { "CARD", 4, .rank = 0 },
	[CARD_ID] = { "ADDRESS", 12, .rank = 8, .left = true },
	[CARD_NAME] = { "NAME", 16, .rank = 5, .most = 32, .left = true },
	[CARD_BUSY] = { "BUSY", 4, .rank = 0 },
	[CARD_GAUGE] = { "", 6, .rank = 3, .most = 20 },
	[CARD_HISTORY] = { "HISTORY", 10, .rank = 6, .most = COLUMN_UNLIMITED, .left = true },
	[CARD_MEMORY] = { "MEMORY", 7, .rank = 4 },
	[CARD_MEMORY_SHARE] = { "MEM", 4, .rank = 1 },
	[CARD_POWER] = { "PWR", 5, .rank = 2 },
	[CARD_TEMPERATURE] = { "TEMP", 4, .rank = 2 },
	[CARD_CLOCK] = { "CLOCK", 7, .rank = 9 },
	[CARD_FAN] = { "FAN", 7, .rank = 10 },
	[CARD_QUEUED] = { "QUEUED", 6, .rank = 9 },
	[CARD_STATUS] = { "STATE", 6, .rank = 0, .most = 30, .left = true },
};

static int list_count(const struct view *view, int width, int height)
{
	int cards = view->model.cards.count, rows = max_int(1, height - 1);

	return clamp_int((cards + rows - 1) / rows, 1, width / MIN_LIST_WIDTH);
}

int cards_height(const struct view *view, int width, int most)
{
	int cards = view->model.cards.count, lists = list_count(view, width, most);

	return min_int(most, 1 + (cards + lists - 1) / lists);
}

static void put_cell(struct pen *pen, const struct model *model, int index, int column)
{
	const struct drmscope_record *device = model->cards.items[index].record;
	enum drmscope_metric memory = series_metric(device, SERIES_MEMORY);
	double busy = figure_of(device, DRMSCOPE_BUSY_PERCENT);

	switch (column) {
	case CARD_NUMBER:
		pen_right(pen, STYLE_BOLD, model->cards.items[index].number);
		break;
	case CARD_ID:
		pen_text(pen, STYLE_DIM, text_or(device, DRMSCOPE_ID, ""));
		break;
	case CARD_NAME:
		pen_text(pen, STYLE_PLAIN, card_name(device));
		break;
	case CARD_BUSY:
		put_whole(pen, busy, "%");
		break;
	case CARD_GAUGE:
		put_gauge(pen, load_style(busy / 100), card_is_suspended(device) ? NAN : busy / 100,
			  card_unattributed_percent(device) / 100);
		break;
	case CARD_HISTORY:
		put_plot(pen, model_plot(model, device, SERIES_BUSY, 100), STYLE_GREEN, 1);
		break;
	case CARD_MEMORY:
		put_figure(pen, memory, figure_of(device, memory));
		break;
	case CARD_MEMORY_SHARE:
		put_whole(pen,
			  100 * figure_of(device, memory) / series_limit(device, SERIES_MEMORY),
			  "%");
		break;
	case CARD_POWER:
		put_whole(pen, figure_of(device, DRMSCOPE_POWER_WATTS), "W");
		break;
	case CARD_TEMPERATURE:
		put_whole(pen, figure_of(device, DRMSCOPE_TEMPERATURE_CELSIUS), "C");
		break;
	case CARD_CLOCK:
		put_figure(pen, DRMSCOPE_CLOCKS_HERTZ, figure_of(device, DRMSCOPE_CLOCKS_HERTZ));
		break;
	case CARD_FAN:
		if (isnan(figure_of(device, DRMSCOPE_FANS_RPM)))
			put_whole(pen, figure_of(device, DRMSCOPE_FAN_PERCENT), "%");
		else
			put_whole(pen, figure_of(device, DRMSCOPE_FANS_RPM), "rpm");
		break;
	case CARD_QUEUED:
		put_whole(pen, figure_of(device, DRMSCOPE_QUEUED), "");
		break;
	default:
		put_worst_alert(pen, device);
	}
}

static void put_row(struct pen *line, const struct view *view, int index, const int *widths)
{
	for (int column = 0; column < CARD_COLUMNS; column++) {
		struct pen pen = column_pen(line, widths[column]);

		if (column == CARD_NUMBER && index == view->card) {
			pen_fill(&pen, pen.style = STYLE_BOLD | STYLE_REVERSE);
			pen_text(&pen, pen.style, ">");
		}
		if (widths[column])
			put_cell(&pen, &view->model, index, column);
	}
}

/* If cards do not fit, their number replaces the heading of the last column. */
static void put_headings(struct pen *line, const int *widths, int hidden)
{
	pen_fill(line, STYLE_BAR);
	for (int column = 0; column < CARD_COLUMNS; column++) {
		struct pen pen = column_pen(line, widths[column]);

		if (column == CARD_STATUS && hidden)
			pen_printf(&pen, STYLE_WARNING | STYLE_REVERSE,
				   pen_room(&pen) > 8 ? "+%d more" : "+%d", hidden);
		else
			put_heading(&pen, STYLE_BAR, &columns[column]);
	}
}

void draw_cards(struct view *view, const struct canvas *canvas, struct area area)
{
	int count = view->model.cards.count, widths[CARD_COLUMNS];
	int lists = list_count(view, area.width, area.height);
	int rows = cards_height(view, area.width, area.height) - 1, index;

	index = view->first_card = scroll_to(view->first_card, view->card, count, lists * rows);
	area.width /= lists;
	columns_fit(columns, CARD_COLUMNS, area.width, widths);
	for (int list = 0; list < lists; list++, area.x += area.width) {
		struct pen pen = canvas_pen(canvas, area, 0);

		put_headings(&pen, widths,
			     list == lists - 1 ? max_int(0, count - lists * rows) : 0);
		for (int row = 1; row <= rows && index < count; row++) {
			pen = canvas_pen(canvas, area, row);
			put_row(&pen, view, index++, widths);
		}
	}
}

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
	[CARD_BUSY] = { "BUSY", 4, .rank = 0, .metric = DRMSCOPE_BUSY_PERCENT, .whole_unit = "%" },
	[CARD_GAUGE] = { "", 6, .rank = 3, .most = 20 },
	[CARD_HISTORY] = { "HISTORY", 10, .rank = 6, .most = COLUMN_UNLIMITED, .left = true },
	[CARD_MEMORY] = { "MEMORY", 7, .rank = 4, .metric = DRMSCOPE_MEMORY_USED_BYTES },
	[CARD_MEMORY_SHARE] = { "MEM", 4, .rank = 1, .whole_unit = "%" },
	[CARD_POWER] = { "PWR", 5, .rank = 2, .metric = DRMSCOPE_POWER_WATTS, .whole_unit = "W" },
	[CARD_TEMPERATURE] = { "TEMP", 4, .rank = 2, .metric = DRMSCOPE_TEMPERATURE_CELSIUS,
			       .whole_unit = "C" },
	[CARD_CLOCK] = { "CLOCK", 7, .rank = 9, .metric = DRMSCOPE_CLOCKS_HERTZ },
	[CARD_FAN] = { "FAN", 7, .rank = 10, .metric = DRMSCOPE_FANS_RPM },
	[CARD_QUEUED] = { "QUEUED", 6, .rank = 9, .metric = DRMSCOPE_QUEUED },
	[CARD_STATUS] = { "STATE", 6, .rank = 0, .most = 30, .left = true },
};

/* An alert's word is shown where its text does not fit. */
static const struct {
	const char *word;
	unsigned int style;
} alerts[ALERT_COUNT] = {
	[ALERT_STUCK] = { "STUCK", STYLE_ALARM },
	[ALERT_ASLEEP] = { "ASLEEP", STYLE_ASLEEP },
	[ALERT_XID] = { "XID", STYLE_RED | STYLE_BOLD },
	[ALERT_ROWS] = { "ROWS", STYLE_RED | STYLE_BOLD },
	[ALERT_ECC] = { "ECC", STYLE_RED | STYLE_BOLD },
	[ALERT_THROTTLED] = { "THROTL", STYLE_WARNING },
	[ALERT_UNATTRIBUTED] = { "UNATTR", STYLE_MAGENTA | STYLE_BOLD },
	[ALERT_LOST] = { "LOST", STYLE_YELLOW },
	[ALERT_OLD_SENSORS] = { "OLD", STYLE_YELLOW },
	[ALERT_BOUND] = { NULL, STYLE_DIM },
	[ALERT_BYPASS] = { NULL, STYLE_DIM },
};

/* A loss is shown for a few reports, and after that only on the page of figures. */
static bool has_alert(const struct model *model, const struct drmscope_record *device,
		      enum alert alert, char *text)
{
	return (alert != ALERT_LOST || model->number - model->loss_number < LINGER_REPORTS) &&
	       card_alert(model->report, device, alert, text);
}

void put_alerts(struct pen *pen, const struct model *model, const struct drmscope_record *device)
{
	char text[ALERT_BYTES];

	for (enum alert alert = 0; alert < ALERT_COUNT; alert++) {
		const char *shown;

		if (!has_alert(model, device, alert, text))
			continue;
		shown = pen_measure(pen, text) + 2 <= pen_room(pen) ? text : alerts[alert].word;
		if (!shown || pen_measure(pen, shown) + 2 > pen_room(pen))
			continue;
		pen_take_right(pen, 1);
		pen_right(pen, alerts[alert].style, shown);
		pen_take_right(pen, 1);
	}
}

static void put_worst_alert(struct pen *pen, const struct model *model,
			    const struct drmscope_record *device)
{
	char text[ALERT_BYTES];
	enum alert alert = 0;

	while (alerts[alert].word && !has_alert(model, device, alert, text))
		alert++;
	if (alerts[alert].word)
		pen_text(pen, alerts[alert].style,
			 pen_measure(pen, text) <= pen_room(pen) ? text : alerts[alert].word);
}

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
	enum drmscope_metric memory = card_memory_metric(device);
	const struct column *format = &columns[column];

	if (column == CARD_NUMBER)
		pen_right(pen, STYLE_BOLD, model->cards.items[index].number);
	else if (column == CARD_ID)
		pen_text(pen, STYLE_DIM, text_or(device, DRMSCOPE_ID, ""));
	else if (column == CARD_NAME)
		pen_text(pen, STYLE_PLAIN, card_name(device));
	else if (column == CARD_GAUGE)
		put_gauge(pen,
			  device_is_suspended(device) ? NAN :
							figure_of(device, DRMSCOPE_BUSY_PERCENT),
			  card_unattributed_percent(model->report, device));
	else if (column == CARD_HISTORY)
		put_plot(pen, model_plot(model, device, DRMSCOPE_BUSY_PERCENT, 100), STYLE_GREEN,
			 1);
	else if (column == CARD_MEMORY)
		put_column(pen, format, figure_of(device, memory));
	else if (column == CARD_MEMORY_SHARE)
		put_column(pen, format,
			   100 * figure_of(device, memory) / card_limit(device, memory));
	else if (column == CARD_FAN && isnan(figure_of(device, format->metric)))
		put_column(pen, &columns[CARD_BUSY], figure_of(device, DRMSCOPE_FAN_PERCENT));
	else if (column == CARD_STATUS)
		put_worst_alert(pen, model, device);
	else
		put_column(pen, format, figure_of(device, format->metric));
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

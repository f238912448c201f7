// SPDX-License-Identifier: MIT
/* One card: its title, gauges above their plots, its other sensors, and its engines. */
#include "cmd/top/top.h"

#define USUAL_CRITICAL_CELSIUS 100
#define MIN_GAUGE	       4
#define MIN_PLOT	       3
#define MIN_ENGINES	       3
#define GOOD_ENGINES	       5
#define WIDE		       140
#define GAP		       2

static const struct meter {
	const char *name;
	const char *unit; /* NULL if it is scaled */
	enum drmscope_metric metric;
	unsigned int style;
} meters[] = {
	{ "Busy", "%", DRMSCOPE_BUSY_PERCENT, STYLE_GREEN },
	{ "Mem", NULL, DRMSCOPE_MEMORY_USED_BYTES, STYLE_CYAN },
	{ "Power", "W", DRMSCOPE_POWER_WATTS, STYLE_YELLOW },
	{ "Temp", "C", DRMSCOPE_TEMPERATURE_CELSIUS, STYLE_RED },
}, gtt_meter = { "GTT", NULL, DRMSCOPE_GTT_USED_BYTES, STYLE_CYAN };

static const char *format_meter(char *buffer, const struct meter *meter, double number)
{
	return meter->unit ? format_whole(buffer, number, meter->unit) :
			     format_figure(buffer, meter->metric, number);
}

/* An absent figure has its reason in place of the gauge. */
static void put_reason(struct pen *pen, const struct drmscope_value *value)
{
	static const char *const words[] = {
		[DRMSCOPE_NO_PREVIOUS_READING] = "not yet",  [DRMSCOPE_QUERY_FAILED] = "failed",
		[DRMSCOPE_PERMISSION_DENIED] = "no access",  [DRMSCOPE_SUSPENDED] = "asleep",
		[DRMSCOPE_LIBRARY_NOT_FOUND] = "no library",
	};
	const char *word = value && value->reason < ARRAY_SIZE(words) ? words[value->reason] : NULL;

	pen_printf(pen, STYLE_DIM, ABSENT " %s", word ? word : "no sensor");
}

static void put_meter(struct pen *pen, const struct model *model,
		      const struct drmscope_record *device, const struct meter *meter, double limit)
{
	bool roomy = pen_room(pen) >= 28, is_busy = meter->metric == DRMSCOPE_BUSY_PERCENT;
	double figure = figure_of(device, meter->metric);
	char buffer[FORMAT_BYTES];

	pen_text(pen, meter->style | STYLE_BOLD, meter->name);
	pen_take(pen, 1);
	if (isnan(figure)) {
		put_reason(pen, drmscope_record_get(device, meter->metric));
		return;
	}
	if (roomy && !isnan(limit) && !is_busy && meter->metric != DRMSCOPE_TEMPERATURE_CELSIUS) {
		pen_right(pen, STYLE_DIM, format_meter(buffer, meter, limit));
		pen_right(pen, STYLE_DIM, "/");
	}
	pen_right(pen, STYLE_BOLD,
		  roomy || is_busy ? format_figure(buffer, meter->metric, figure) :
				     format_meter(buffer, meter, figure));
	pen_take_right(pen, 1);
	if (pen_room(pen) >= MIN_GAUGE)
		put_gauge(pen, 100 * figure / limit,
			  is_busy ? card_unattributed_percent(model->report, device) : 0);
}

static void draw_meter(const struct model *model, const struct canvas *canvas, struct area area,
		       const struct drmscope_record *device, const struct meter *meter)
{
	struct plot plot =
		model_plot(model, device, meter->metric, card_limit(device, meter->metric));
	struct pen pen = canvas_pen(canvas, area_take(&area, 1), 0);
	char buffer[FORMAT_BYTES];

	if (isnan(plot.ceiling) && meter->metric == DRMSCOPE_TEMPERATURE_CELSIUS)
		plot.ceiling = USUAL_CRITICAL_CELSIUS;
	put_meter(&pen, model, device, meter, plot.ceiling);
	plot_raise_ceiling(&plot, area.width);
	pen = canvas_pen(canvas, area, area.height - 1);
	put_plot(&pen, plot, meter->style, area.height);
	pen = canvas_pen(canvas, area, 0);
	if (area.height >= MIN_PLOT && plot.ceiling > 0)
		pen_text(&pen, STYLE_DIM, format_meter(buffer, meter, plot.ceiling));
}

/* Side by side, or two above two where that gives the plots a better shape. */
static void draw_meters(const struct model *model, const struct canvas *canvas, struct area area,
			const struct drmscope_record *device)
{
	int count = ARRAY_SIZE(meters),
	    across = area.width < 64 || area.width < 9 * area.height ? 2 : count;
	bool only_gtt = card_memory_metric(device) == gtt_meter.metric;

	for (int i = 0, down = count / across; i < count; i++) {
		int column = i % across, row = i / across;
		int left = (area.width + GAP) * column / across, top = area.height * row / down;
		struct area part = { .x = area.x + left,
				     .y = area.y + top,
				     .width = (area.width + GAP) * (column + 1) / across - left -
					      GAP,
				     .height = area.height * (row + 1) / down - top };

		draw_meter(model, canvas, part, device,
			   only_gtt && meters[i].metric == DRMSCOPE_MEMORY_USED_BYTES ? &gtt_meter :
											&meters[i]);
	}
}

static void draw_sensors(const struct canvas *canvas, struct area area,
			 const struct drmscope_record *device)
{
	struct pen pen = canvas_pen(canvas, area, 0);
	struct sensor_text list[MAX_SENSORS];
	int line = 0;

	if (device_is_suspended(device)) {
		pen_text(&pen, STYLE_ASLEEP,
			 "The card is suspended. Reading its sensors would wake it.");
		return;
	}
	for (size_t i = 0, count = card_sensors(device, list); i < count; i++) {
		if (pen_measure(&pen, list[i].name) + pen_measure(&pen, list[i].value) >=
		    pen_room(&pen))
			pen = canvas_pen(canvas, area, ++line);
		pen_text(&pen, STYLE_DIM, list[i].name);
		pen_take(&pen, 1);
		pen_text(&pen, STYLE_PLAIN, list[i].value);
		pen_take(&pen, GAP);
	}
}

static void put_title(struct pen *pen, const struct view *view, const struct card *card)
{
	bool selected = card == view_card(view) && view->model.cards.count > 1;
	const char *id = text_or(card->record, DRMSCOPE_ID, ""), *name = card_name(card->record);
	struct pen end = pen_take_right(pen, 1);

	put_rule(&end);
	if (selected)
		pen_text(pen, STYLE_BOLD, ">");
	else
		pen_glyphs(pen, STYLE_DIM, GLYPH_RULE, 1);
	pen_printf(pen, STYLE_HEADING, " card%s ", card->number);
	put_alerts(pen, &view->model, card->record);
	pen_text(pen, STYLE_BOLD, name);
	pen_take(pen, 1);
	if (pen_measure(pen, id) + 1 < pen_room(pen))
		pen_printf(pen, STYLE_DIM, " %s ", id);
	put_rule(pen);
}

static int sensors_height(int width)
{
	return width >= WIDE ? 1 : 2;
}

int panel_height(const struct drmscope_record *device, int width, int plot_height)
{
	return 2 + plot_height + sensors_height(width) + engines_height(device, width, false);
}

void draw_panel(const struct view *view, const struct canvas *canvas, struct area area,
		const struct card *card)
{
	struct pen title = canvas_pen(canvas, area_take(&area, 1), 0);
	/* What is left after a line of gauges, a line of sensors and the smallest plots. */
	int spare = area.height - 2 - MIN_PLOT;
	int share = clamp_int(area.height / 2 - 1, min_int(spare, GOOD_ENGINES), spare);
	int wanted = engines_height(card->record, area.width, view->page == PAGE_CARD);
	int engines = spare < MIN_ENGINES ? 0 : min_int(share, wanted);
	int sensor_lines = spare > engines + 2 ? sensors_height(area.width) : 1;

	put_title(&title, view, card);
	draw_meters(&view->model, canvas, area_take(&area, area.height - sensor_lines - engines),
		    card->record);
	draw_sensors(canvas, area_take(&area, sensor_lines), card->record);
	if (engines)
		draw_engines(canvas, area, card->record, view->page == PAGE_CARD);
}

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

static const struct {
	const char *name;
	const char *unit; /* NULL if it is scaled */
	enum drmscope_metric metric;
	unsigned int style;
} meters[SERIES_COUNT] = {
	[SERIES_BUSY] = { "Busy", "%", DRMSCOPE_BUSY_PERCENT, STYLE_GREEN },
	[SERIES_MEMORY] = { "Mem", NULL, DRMSCOPE_MEMORY_USED_BYTES, STYLE_CYAN },
	[SERIES_POWER] = { "Power", "W", DRMSCOPE_POWER_WATTS, STYLE_YELLOW },
	[SERIES_TEMPERATURE] = { "Temp", "C", DRMSCOPE_TEMPERATURE_CELSIUS, STYLE_RED },
};

/* In order of priority. `first` and `count` select members of a family. */
static const struct sensor {
	const char *name; /* NULL to use the member's label */
	enum drmscope_metric metric;
	int first;
	int count;
} sensors[] = {
	{ NULL, DRMSCOPE_CLOCKS_HERTZ, 0, 2 },
	{ "fan", DRMSCOPE_FANS_RPM, 0, 1 },
	{ "PCIe", DRMSCOPE_PCIE_GENERATION, 0, 1 },
	{ "fan", DRMSCOPE_FAN_PERCENT, 0, 1 },
	{ NULL, DRMSCOPE_PCIE_BYTES_PER_SECOND, 0, 2 },
	{ "mem busy", DRMSCOPE_MEMORY_BUSY_PERCENT, 0, 1 },
	{ "media", DRMSCOPE_MEDIA_BUSY_PERCENT, 0, 1 },
	{ NULL, DRMSCOPE_TEMPERATURES_CELSIUS, 0, 4 },
	{ "GTT", DRMSCOPE_GTT_USED_BYTES, 0, 1 },
	{ NULL, DRMSCOPE_VOLTAGES_VOLTS, 0, 1 },
	{ "level", DRMSCOPE_PERFORMANCE_LEVEL, 0, 1 },
	{ NULL, DRMSCOPE_CLOCKS_HERTZ, 2, 8 },
};

/* Raises the top of the scale to the highest visible figure. */
static void raise_ceiling(struct plot *plot, int width)
{
	for (int age = 0; age < width; age++) {
		const struct point *point = plot_point(plot, age);

		if (point && (isnan(plot->ceiling) || point->mean > plot->ceiling))
			plot->ceiling = point->mean;
	}
}

static double scale_of(const struct drmscope_record *device, enum series series)
{
	double limit = series_limit(device, series);

	return isnan(limit) && series == SERIES_TEMPERATURE ? USUAL_CRITICAL_CELSIUS : limit;
}

static const char *format_series(char *buffer, enum series series, double number)
{
	return meters[series].unit ? format_whole(buffer, number, meters[series].unit) :
				     format_figure(buffer, meters[series].metric, number);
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

static void put_meter(struct pen *pen, const struct drmscope_record *device, enum series series)
{
	enum drmscope_metric metric = series_metric(device, series);
	double figure = figure_of(device, metric), limit = scale_of(device, series);
	char buffer[FORMAT_BYTES], text[FORMAT_BYTES + 1] = "/";
	bool roomy = pen_room(pen) >= 28;

	pen_text(pen, meters[series].style | STYLE_BOLD,
		 metric == DRMSCOPE_GTT_USED_BYTES ? "GTT" : meters[series].name);
	pen_take(pen, 1);
	if (isnan(figure)) {
		put_reason(pen, drmscope_record_get(device, metric));
		return;
	}
	if (roomy && !isnan(limit) && (series == SERIES_MEMORY || series == SERIES_POWER)) {
		copy_text(text + 1, FORMAT_BYTES, format_series(buffer, series, limit));
		pen_right(pen, STYLE_DIM, text);
	}
	pen_right(pen, STYLE_BOLD,
		  roomy || series == SERIES_BUSY ? format_figure(buffer, metric, figure) :
						   format_series(buffer, series, figure));
	pen_take_right(pen, 1);
	if (pen_room(pen) >= MIN_GAUGE)
		put_gauge(pen, load_style(figure / limit), figure / limit,
			  series == SERIES_BUSY ? card_unattributed_percent(device) / 100 : 0);
}

static void draw_series(const struct model *model, const struct canvas *canvas, struct area area,
			const struct drmscope_record *device, enum series series)
{
	struct plot plot = model_plot(model, device, series, scale_of(device, series));
	struct pen pen = canvas_pen(canvas, area_take(&area, 1), 0);
	char buffer[FORMAT_BYTES];

	put_meter(&pen, device, series);
	raise_ceiling(&plot, area.width);
	pen = canvas_pen(canvas, area, area.height - 1);
	put_plot(&pen, plot, meters[series].style, area.height);
	if (area.height < MIN_PLOT || !(plot.ceiling > 0))
		return;
	pen = canvas_pen(canvas, area, 0);
	pen_text(&pen, STYLE_DIM, format_series(buffer, series, plot.ceiling));
}

/* Side by side, or two above two where that gives the plots a better shape. */
static void draw_all_series(const struct model *model, const struct canvas *canvas,
			    struct area area, const struct drmscope_record *device)
{
	int across = area.width < 64 || area.width < 9 * area.height ? 2 : SERIES_COUNT;
	int down = SERIES_COUNT / across;

	for (int series = 0; series < SERIES_COUNT; series++) {
		int column = series % across, row = series / across;
		int left = (area.width + GAP) * column / across, top = area.height * row / down;
		struct area part = { .x = area.x + left,
				     .y = area.y + top,
				     .width = (area.width + GAP) * (column + 1) / across - left -
					      GAP,
				     .height = area.height * (row + 1) / down - top };

		draw_series(model, canvas, part, device, series);
	}
}

static const char *format_sensor(char *buffer, const struct drmscope_record *device,
				 const struct drmscope_value *value)
{
	char lanes[FORMAT_BYTES];

	if (value->text)
		return value->text;
	if (value->metric != DRMSCOPE_PCIE_GENERATION)
		return format_figure(buffer, value->metric, number_in(value));
	snprintf(buffer, FORMAT_BYTES, "gen%u x%.8s", (unsigned int)value->u64,
		 format_whole(lanes, figure_of(device, DRMSCOPE_PCIE_LANES), ""));
	return buffer;
}

static const char *sensor_name(const struct sensor *row, const struct drmscope_value *value)
{
	if (!value->label)
		return drmscope_metric_info(row->metric)->family ? NULL : row->name;
	if (row->metric == DRMSCOPE_PCIE_BYTES_PER_SECOND)
		return streq(value->label, "sent")     ? "tx" :
		       streq(value->label, "received") ? "rx" :
							 value->label;
	return row->name ? row->name : value->label;
}

static void draw_sensors(const struct canvas *canvas, struct area area,
			 const struct drmscope_record *device)
{
	struct pen pen = canvas_pen(canvas, area, 0);
	char buffer[FORMAT_BYTES];
	int line = 0;

	if (card_is_suspended(device)) {
		pen_text(&pen, STYLE_ASLEEP,
			 "The card is suspended. Reading its sensors would wake it.");
		return;
	}
	for (const struct sensor *row = sensors; row < sensors + ARRAY_SIZE(sensors); row++) {
		const struct drmscope_value *value = drmscope_record_get(device, row->metric);

		for (int i = 0;
		     value && value->metric == row->metric && i < row->first + row->count;
		     value = value->next, i++) {
			const char *name = sensor_name(row, value), *text;

			if (i < row->first || !name || value->reason != DRMSCOPE_VALID)
				continue;
			text = format_sensor(buffer, device, value);
			if (pen_measure(&pen, name) + pen_measure(&pen, text) >= pen_room(&pen))
				pen = canvas_pen(canvas, area, ++line);
			if (line >= area.height)
				return;
			pen_text(&pen, STYLE_DIM, name);
			pen_take(&pen, 1);
			pen_text(&pen, STYLE_PLAIN, text);
			pen_take(&pen, GAP);
		}
	}
}

static void put_title(struct pen *pen, const struct view *view, const struct card *card)
{
	bool selected = card == view_card(view) && view->model.cards.count > 1;
	const char *id = text_or(card->record, DRMSCOPE_ID, ""), *name = card_name(card->record);
	struct pen end = pen_take_right(pen, 1);

	pen_glyphs(&end, STYLE_DIM, GLYPH_RULE, 1);
	if (selected)
		pen_text(pen, STYLE_BOLD, ">");
	else
		pen_glyphs(pen, STYLE_DIM, GLYPH_RULE, 1);
	pen_printf(pen, STYLE_HEADING, " card%s ", card->number);
	put_alerts(pen, card->record);
	pen_text(pen, STYLE_BOLD, name);
	pen_take(pen, 1);
	if (pen_measure(pen, id) + 1 < pen_room(pen))
		pen_printf(pen, STYLE_DIM, " %s ", id);
	pen_glyphs(pen, STYLE_DIM, GLYPH_RULE, pen_room(pen));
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
	draw_all_series(&view->model, canvas,
			area_take(&area, area.height - sensor_lines - engines), card->record);
	draw_sensors(canvas, area_take(&area, sensor_lines), card->record);
	if (engines)
		draw_engines(canvas, area, card->record);
}

// SPDX-License-Identifier: MIT
#include <limits.h>
#include <math.h>

#include "cmd/top/canvas.h"

const char *format_whole(char buffer[FORMAT_BYTES], double number, const char *unit)
{
	return isnan(number) ? ABSENT : decimal_fixed(buffer, round(number), 0, unit);
}

void put_column(struct pen *pen, const struct column *column, double number)
{
	char buffer[FORMAT_BYTES];

	pen_right(pen, isnan(number) || number == 0 ? STYLE_DIM : STYLE_PLAIN,
		  column->whole_unit ? format_whole(buffer, number, column->whole_unit) :
				       format_figure(buffer, column->metric, number));
}

/* @share of @steps, rounded. Any share above zero gets at least one step. */
static int steps_of(double share, int steps)
{
	return share > 0 ? max_int(1, lround(fmin(share, 1) * steps)) : 0;
}

void put_gauge(struct pen *pen, double percent, double unattributed)
{
	int width = pen_room(pen), filled = steps_of(percent / 100, width);
	int unexplained = min_int(filled, steps_of(unattributed / 100, width));
	unsigned int style = percent >= 90 ? STYLE_RED : percent >= 70 ? STYLE_YELLOW : STYLE_GREEN;

	if (isnan(percent))
		return;
	pen_glyphs(pen, style, GLYPH_FILLED, filled - unexplained);
	pen_glyphs(pen, STYLE_MAGENTA, GLYPH_UNATTRIBUTED, unexplained);
	pen_glyphs(pen, STYLE_DIM, GLYPH_EMPTY, width);
}

void put_rule(struct pen *pen)
{
	pen_glyphs(pen, STYLE_DIM, GLYPH_RULE, pen_room(pen));
}

void plot_raise_ceiling(struct plot *plot, int width)
{
	for (int age = 0; age < width; age++) {
		const struct point *point = plot_point(plot, age);

		if (point && (isnan(plot->ceiling) || point->mean > plot->ceiling))
			plot->ceiling = point->mean;
	}
}

/* Where there is no bar, a glyph shows whether the card slept or the figure was 0 or absent. */
void put_plot(struct pen *bottom, struct plot plot, unsigned int style, int height)
{
	for (size_t age = pen_room(bottom); age--;) {
		const struct point *point = plot_point(&plot, age);
		double figure = point ? point->mean : NAN;
		int eighths = steps_of(figure / plot.ceiling, 8 * height);

		if (eighths)
			pen_bar(bottom, style, eighths);
		else if (point && point->asleep)
			pen_glyphs(bottom, STYLE_BLUE, GLYPH_ASLEEP, 1);
		else if (isnan(figure))
			pen_glyphs(bottom, STYLE_DIM, GLYPH_UNKNOWN, 1);
		else
			pen_glyphs(bottom, style, GLYPH_ZERO, 1);
	}
}

static int growth_left(const struct column *column, int width)
{
	if (!width)
		return 0;
	return column->most == COLUMN_UNLIMITED ? INT_MAX : max_int(0, column->most - width);
}

/* Gives an equal part of @spare to each column that can grow, and returns what is left. */
static int grow_columns(const struct column *columns, int count, int spare, int *widths)
{
	int growing = 0, part;

	for (int i = 0; i < count; i++)
		growing += growth_left(&columns[i], widths[i]) > 0;
	part = growing ? max_int(1, spare / growing) : 0;
	for (int i = 0; i < count && part; i++) {
		int growth = min_int(min_int(part, spare), growth_left(&columns[i], widths[i]));

		widths[i] += growth;
		spare -= growth;
	}
	return spare;
}

void columns_fit(const struct column *columns, int count, int room, int *widths)
{
	int spare = room, before, last_rank = 0;

	for (int i = 0; i < count; i++) {
		widths[i] = 0;
		last_rank = max_int(last_rank, columns[i].rank);
	}
	for (int rank = 0; rank <= last_rank; rank++) {
		for (int i = 0; i < count; i++) {
			if (columns[i].rank == rank && columns[i].width &&
			    columns[i].width < spare) {
				widths[i] = columns[i].width;
				spare -= widths[i] + 1;
			}
		}
	}
	do {
		before = spare;
		spare = grow_columns(columns, count, spare, widths);
	} while (spare != before);
}

struct pen column_pen(struct pen *line, int width)
{
	struct pen pen = pen_take(line, width);

	pen_take(line, width > 0);
	return pen;
}

void put_heading(struct pen *pen, unsigned int style, const struct column *column)
{
	(column->left ? pen_text : pen_right)(pen, style, column->heading);
}

int scroll_to(int first, int selected, int count, int room)
{
	return clamp_int(clamp_int(first, selected - room + 1, selected), 0, count - room);
}

struct pen page_line(struct page_writer *page)
{
	return canvas_pen(page->canvas, page->area, page->line++);
}

void page_wrap(struct page_writer *page, struct pen *pen, int indent, const char *text)
{
	size_t width = max_int(1, page->area.width - indent);

	while (strlen(text) > width) {
		const char *space = memrchr(text, ' ', width + 1);
		int length = space ? space - text : (int)width;

		pen_printf(pen, STYLE_PLAIN, "%.*s", length, text);
		text += length + !!space;
		*pen = page_line(page);
		pen_take(pen, indent);
	}
	pen_text(pen, STYLE_PLAIN, text);
}

void page_section(struct page_writer *page, const char *title)
{
	struct pen pen = page_line(page);

	pen_glyphs(&pen, STYLE_DIM, GLYPH_RULE, 1);
	pen_printf(&pen, STYLE_HEADING, " %s ", title);
	put_rule(&pen);
}

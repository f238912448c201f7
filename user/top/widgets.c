// SPDX-License-Identifier: MIT
#include "top/widgets.h"

#include <math.h>

#define LARGEST_FIGURE 1e19

const char *spell(char buffer[FORMAT_BYTES], enum drmscope_metric metric, double number)
{
	struct drmscope_value value = { .metric = metric, .real = number };

	if (isnan(number))
		return ABSENT;
	value.u64 = fmin(fmax(number + 0.5, 0), LARGEST_FIGURE);
	return format_short(buffer, &value);
}

const char *spell_whole(char buffer[FORMAT_BYTES], double number, const char *unit)
{
	char digits[FORMAT_BYTES], *end = buffer;
	struct drmscope_value value = { .metric = DRMSCOPE_JOBS };

	if (isnan(number))
		return ABSENT;
	value.u64 = fmin(fabs(number) + 0.5, LARGEST_FIGURE);
	if (number < 0 && value.u64)
		*end++ = '-';
	end = stpcpy(end, format_exact(digits, &value));
	copy_text(end, buffer + FORMAT_BYTES - end, unit);
	return buffer;
}

static unsigned int figure_style(double number)
{
	return isnan(number) || number == 0 ? STYLE_DIM : STYLE_PLAIN;
}

void put_figure(struct pen *pen, enum drmscope_metric metric, double number)
{
	char buffer[FORMAT_BYTES];

	pen_right(pen, figure_style(number), spell(buffer, metric, number));
}

void put_whole(struct pen *pen, double number, const char *unit)
{
	char buffer[FORMAT_BYTES];

	pen_right(pen, figure_style(number), spell_whole(buffer, number, unit));
}

/* @share of @steps, where anything above nothing takes a step. */
static int steps_of(double share, int steps)
{
	return share > 0 ? max_int(1, lround(fmin(share, 1) * steps)) : 0;
}

void put_gauge(struct pen *pen, unsigned int style, double share, double unattributed)
{
	int width = pen_room(pen), filled = steps_of(share, width);
	int unexplained = min_int(filled, steps_of(unattributed, width));

	if (isnan(share))
		return;
	pen_glyphs(pen, style, GLYPH_FILLED, filled - unexplained);
	pen_glyphs(pen, STYLE_MAGENTA, GLYPH_UNATTRIBUTED, unexplained);
	pen_glyphs(pen, STYLE_DIM, GLYPH_EMPTY, width);
}

unsigned int load_style(double share)
{
	return share >= 0.9 ? STYLE_RED : share >= 0.7 ? STYLE_YELLOW : STYLE_GREEN;
}

/* The lowest line tells apart a card that slept, a figure of zero, and one that was absent. */
static void put_sample(struct pen *pen, const struct plot *plot, const struct sample *sample,
		       int line, int height)
{
	double figure = sample ? sample->figures[plot->series] : NAN;
	int eighths = steps_of(figure / plot->ceiling, 8 * height) - 8 * line;

	if (eighths > 0)
		pen_glyphs(pen, plot->style, GLYPH_EIGHTH + min_int(eighths, 8) - 1, 1);
	else if (line)
		pen->at++;
	else if (sample && sample->asleep)
		pen_text(pen, STYLE_BLUE, "z");
	else if (isnan(figure))
		pen_glyphs(pen, STYLE_DIM, GLYPH_UNKNOWN, 1);
	else
		pen_text(pen, plot->style, "_");
}

void put_plot(struct pen *pen, const struct plot *plot, int line, int height)
{
	for (size_t age = pen_room(pen); age--;)
		put_sample(pen, plot, track_sample(plot->track, sub_u64(plot->report, age)), line,
			   height);
}

static int grow_columns(const struct column *columns, int count, int spare, int *widths)
{
	for (int i = 0; i < count && spare > 0; i++) {
		if (widths[i] &&
		    (widths[i] < columns[i].most || columns[i].most == COLUMN_UNLIMITED)) {
			widths[i]++;
			spare--;
		}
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

int scroll_to(int first, int chosen, int count, int room)
{
	return clamp_int(clamp_int(first, chosen - room + 1, chosen), 0, count - room);
}

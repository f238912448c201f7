// SPDX-License-Identifier: MIT
#include "cmd/top/widgets.h"

#include <limits.h>
#include <math.h>

#define LARGEST_FIGURE 1e19

const char *spell(char buffer[FORMAT_BYTES], enum drmscope_metric metric, double number)
{
	struct drmscope_value value = { .metric = metric, .real = number };

	if (isnan(number))
		return ABSENT;
	if (number > 0)
		value.u64 = number < LARGEST_FIGURE ? number + 0.5 : LARGEST_FIGURE;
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
	if (!(share > 0))
		return 0;
	/* In half steps, which rounds to the nearest. */
	return share < 1 ? max_int(1, ((int)(2 * share * steps) + 1) / 2) : steps;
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

/* The foot of a column tells apart a card that slept, a figure of zero, and one that was absent. */
static void put_sample(struct pen *foot, const struct plot *plot, const struct sample *sample,
		       int height)
{
	double figure = sample ? sample->figures[plot->series] : NAN;
	int eighths = steps_of(figure / plot->ceiling, 8 * height);

	if (eighths)
		pen_bar(foot, plot->style, eighths);
	else if (sample && sample->asleep)
		pen_glyphs(foot, STYLE_BLUE, GLYPH_ASLEEP, 1);
	else if (isnan(figure))
		pen_glyphs(foot, STYLE_DIM, GLYPH_UNKNOWN, 1);
	else
		pen_glyphs(foot, plot->style, GLYPH_ZERO, 1);
}

void put_plot(struct pen *foot, const struct plot *plot, int height)
{
	for (size_t age = pen_room(foot); age--;)
		put_sample(foot, plot, track_sample(plot->track, sub_u64(plot->report, age)),
			   height);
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

int scroll_to(int first, int chosen, int count, int room)
{
	return clamp_int(clamp_int(first, chosen - room + 1, chosen), 0, count - room);
}

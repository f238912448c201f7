/* SPDX-License-Identifier: MIT */
/* An off-screen grid of cells, and functions that draw on it. They escape unsafe bytes. */
#ifndef CMD_TOP_CANVAS_H
#define CMD_TOP_CANVAS_H

#include "cmd/top/model.h"

/* A style is a colour and any of the flags. No information may depend on colour alone. */
enum style {
	STYLE_PLAIN,
	STYLE_RED,
	STYLE_GREEN,
	STYLE_YELLOW,
	STYLE_BLUE,
	STYLE_MAGENTA,
	STYLE_CYAN,
	STYLE_COLOURS = 7, /* the mask */
	STYLE_BOLD = 8,
	STYLE_DIM = 16,
	STYLE_REVERSE = 32,
	STYLE_ALARM = STYLE_RED | STYLE_BOLD | STYLE_REVERSE,
};

enum glyph {
	GLYPH_RULE,
	GLYPH_FILLED,
	GLYPH_UNATTRIBUTED,
	GLYPH_BLOCKED,
	GLYPH_EMPTY,
	GLYPH_UNKNOWN,
	GLYPH_ZERO,
	GLYPH_ASLEEP,
	GLYPH_MORE,
	GLYPH_UP,
	GLYPH_DOWN,
	GLYPH_EIGHTH, /* the first of eight, from the lowest to a full cell */
	GLYPH_COUNT = GLYPH_EIGHTH + 8
};

/* A zeroed cell is blank. */
struct cell {
	uint32_t code : 23;
	uint32_t covered : 1; /* by the wide character to its left */
	uint32_t style : 8;
	uint32_t mark; /* a combining character, or 0 */
};

struct canvas {
	int width;
	int height;
	bool unicode;
	struct cell *cells;
};

struct area {
	int x;
	int y;
	int width;
	int height;
};

/* The part of one line that is still to be written, from `at` up to `end`. */
struct pen {
	struct cell *at;
	struct cell *end;
	const struct canvas *canvas;
	unsigned int style; /* if not 0, it replaces that of whatever is written */
};

static inline int min_int(int a, int b)
{
	return a < b ? a : b;
}

static inline int max_int(int a, int b)
{
	return a > b ? a : b;
}

/* If @least is greater than @most, the result is @least. */
static inline int clamp_int(int value, int least, int most)
{
	return max_int(least, min_int(value, most));
}

/* Removes up to @lines from the top of @area, and returns them. */
struct area area_take(struct area *area, int lines);

/* A pen for a line of @area. Outside the area or the canvas it has no room. */
struct pen canvas_pen(const struct canvas *canvas, struct area area, int line);

static inline int pen_room(const struct pen *pen)
{
	return pen->end - pen->at;
}

/* These remove up to @width cells from the left or the right end of @pen, and return them. */
struct pen pen_take(struct pen *pen, int width);
struct pen pen_take_right(struct pen *pen, int width);

/* The columns that @text takes once it has been escaped. */
int pen_measure(const struct pen *pen, const char *text);

/* Text that does not fit ends in GLYPH_MORE. */
void pen_text(struct pen *pen, unsigned int style, const char *text);
void pen_printf(struct pen *pen, unsigned int style, const char *format, ...) PRINTF_LIKE(3, 4);
/* Writes at the right end. The pen keeps the cells to the left. */
void pen_right(struct pen *pen, unsigned int style, const char *text);
void pen_glyphs(struct pen *pen, unsigned int style, enum glyph glyph, int count);
/* Draws a vertical bar upwards from the pen. Its height is in eighths of a line. */
void pen_bar(struct pen *pen, unsigned int style, int eighths);
/* Fills the rest of the line with blanks of this style, without moving the pen. */
void pen_fill(const struct pen *pen, unsigned int style);

/* widgets.c: figures, gauges, plots and columns. */

#define STYLE_HEADING (STYLE_CYAN | STYLE_BOLD)
#define STYLE_BAR     (STYLE_CYAN | STYLE_REVERSE)
#define STYLE_WARNING (STYLE_YELLOW | STYLE_BOLD)
#define STYLE_ASLEEP  (STYLE_BLUE | STYLE_BOLD)

/* A number rounded to a whole one and followed by @unit, or ABSENT for NAN. */
const char *format_whole(char buffer[FORMAT_BYTES], double number, const char *unit);

/* Fills the pen in green, yellow or red. The last @unattributed of @percent looks different. */
void put_gauge(struct pen *pen, double percent, double unattributed);
/* Fills the rest of the line with a rule. */
void put_rule(struct pen *pen);

/* Raises the top of the scale to the highest of the last @width figures. */
void plot_raise_ceiling(struct plot *plot, int width);
/* Draws a plot of @height lines, of which @bottom is the lowest. */
void put_plot(struct pen *bottom, struct plot plot, unsigned int style, int height);

/* Where there is no room for all columns, those of the highest rank are left out. */
struct column {
	const char *heading;
	uint8_t width; /* the minimum; 0 hides the column */
	uint8_t rank;
	uint8_t most;		     /* it grows up to this width if there is room to spare */
	bool left;		     /* aligned */
	enum drmscope_metric metric; /* if its figure or its unit is that of a metric */
	const char *whole_unit;	     /* if set, the figure is rounded to a whole number of these */
};

#define COLUMN_UNLIMITED UINT8_MAX

/* Gives each column its width, or 0. One blank follows each. */
void columns_fit(const struct column *columns, int count, int room, int *widths);
/* The pen for the next column. */
struct pen column_pen(struct pen *line, int width);
void put_heading(struct pen *pen, unsigned int style, const struct column *column);
/* Writes at the right end, and dims what is zero or absent. */
void put_column(struct pen *pen, const struct column *column, double number);

/* The first row to show of @count, so that @selected is visible when only @room fit. */
int scroll_to(int first, int selected, int count, int room);

/* Lines are written one after another, and those outside the area are only counted. */
struct page_writer {
	const struct canvas *canvas;
	struct area area;
	int line;
};

struct pen page_line(struct page_writer *page);
/* Wraps at spaces, and indents the following lines. */
void page_wrap(struct page_writer *page, struct pen *pen, int indent, const char *text);
void page_section(struct page_writer *page, const char *title);

#endif

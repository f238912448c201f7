/* SPDX-License-Identifier: MIT */
/* A picture of the screen, and pens that write on it. Any bytes are safe to write. */
#ifndef CMD_TOP_CANVAS_H
#define CMD_TOP_CANVAS_H

#include "base/util.h"

/* A style is a colour and any of the flags. Nothing is told by its colour alone. */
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

/* Writes from `at` up to `end`, on one line. */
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

/* @value held to the range; @least wins if that is empty. */
static inline int clamp_int(int value, int least, int most)
{
	return max_int(least, min_int(value, most));
}

/* Cuts so many lines off the top of @area, or as many as it has. */
struct area area_take(struct area *area, int lines);

/* A pen for a line of @area. Outside the area or the canvas it has no room. */
struct pen canvas_pen(const struct canvas *canvas, struct area area, int line);

static inline int pen_room(const struct pen *pen)
{
	return pen->end - pen->at;
}

/* Each cuts a pen of that width off one end of @pen. */
struct pen pen_take(struct pen *pen, int width);
struct pen pen_take_right(struct pen *pen, int width);

/* The columns that @text takes once it has been made safe. */
int pen_measure(const struct pen *pen, const char *text);

/* Text that does not fit ends in GLYPH_MORE. */
void pen_text(struct pen *pen, unsigned int style, const char *text);
void pen_printf(struct pen *pen, unsigned int style, const char *format, ...) PRINTF_LIKE(3, 4);
/* Writes at the right end, and leaves the pen what is before it. */
void pen_right(struct pen *pen, unsigned int style, const char *text);
void pen_glyphs(struct pen *pen, unsigned int style, enum glyph glyph, int count);
/* A column of so many eighths of a line, from the pen upwards. */
void pen_bar(struct pen *pen, unsigned int style, int eighths);
/* Gives the rest of the line a background, without moving the pen. */
void pen_wash(const struct pen *pen, unsigned int style);

#endif

/* SPDX-License-Identifier: MIT */
/* What the parts of the screen are made of: figures, gauges, plots and columns. */
#ifndef CMD_TOP_WIDGETS_H
#define CMD_TOP_WIDGETS_H

#include "cmd/top/canvas.h"
#include "cmd/top/history.h"
#include "common/format.h"

#define ABSENT	      "-"
#define STYLE_HEADING (STYLE_CYAN | STYLE_BOLD)
#define STYLE_BAR     (STYLE_CYAN | STYLE_REVERSE)
#define STYLE_WARNING (STYLE_YELLOW | STYLE_BOLD)
#define STYLE_ASLEEP  (STYLE_BLUE | STYLE_BOLD)

/* A number in @metric's unit, or ABSENT for NAN. */
const char *spell(char buffer[FORMAT_BYTES], enum drmscope_metric metric, double number);
/* The same, rounded to a whole number and followed by @unit. */
const char *spell_whole(char buffer[FORMAT_BYTES], double number, const char *unit);

/* These write at the pen's right end, and dim what is zero or absent. */
void put_figure(struct pen *pen, enum drmscope_metric metric, double number);
void put_whole(struct pen *pen, double number, const char *unit);

/* Fills the pen. The last @unattributed of @share looks different; both are from 0 to 1. */
void put_gauge(struct pen *pen, unsigned int style, double share, double unattributed);
/* Green, yellow or red. */
unsigned int load_style(double share);

struct plot {
	const struct track *track;
	size_t report; /* the latest, which is at the right end */
	enum series series;
	double ceiling;
	unsigned int style;
};

/* Draws a plot of @height lines, of which @foot is the lowest. */
void put_plot(struct pen *foot, const struct plot *plot, int height);

/* Where there is no room for all columns, those of the highest rank are left out. */
struct column {
	const char *heading;
	uint8_t width; /* the least; 0 leaves it out */
	uint8_t rank;
	uint8_t most; /* it grows up to this width if there is room to spare */
	bool left;
};

#define COLUMN_UNLIMITED UINT8_MAX

/* Gives each column its width, or 0. One blank follows each. */
void columns_fit(const struct column *columns, int count, int room, int *widths);
/* The pen for the next column. */
struct pen column_pen(struct pen *line, int width);
void put_heading(struct pen *pen, unsigned int style, const struct column *column);

/* The first row to show of @count, so that @chosen is among the @room that are. */
int scroll_to(int first, int chosen, int count, int room);

#endif

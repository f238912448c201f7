/* SPDX-License-Identifier: MIT */
/* The parts of the screen. Each keeps within its area, however small that is. */
#ifndef CMD_TOP_DRAW_H
#define CMD_TOP_DRAW_H

#include "cmd/top/view.h"
#include "cmd/top/widgets.h"

/* draw.c: the whole screen. Drawing settles how far each list is scrolled. */
void draw_view(struct view *view, const struct canvas *canvas);

/* draw_cards.c: a row for each card. */
int cards_height(const struct view *view, int width, int most);
void draw_cards(struct view *view, const struct canvas *canvas, struct area area);

/* draw_alerts.c: what is wrong with a card, in full or as one word. */
void put_alerts(struct pen *pen, const struct node *card);
void put_status(struct pen *pen, const struct node *card);

/* draw_panel.c: all of one card. The height is what it can put to good use. */
int panel_height(const struct node *card, int width, int plot_height);
void draw_panel(const struct view *view, const struct canvas *canvas, struct area area,
		const struct node *card);
/* The size of a card's memory, its cap on power and so on; NAN if it is not known. */
double series_limit(const struct node *card, enum series series);

/* draw_engines.c: rings, and blocks beside them. */
int engines_height(const struct node *card, int width, bool all_blocks);
void draw_engines(const struct canvas *canvas, struct area area, const struct node *card);

/* draw_table.c */
void draw_table(struct view *view, const struct canvas *canvas, struct area area);

/* draw_text.c */
void draw_figures(struct view *view, const struct canvas *canvas, struct area area);
void draw_help(struct view *view, const struct canvas *canvas, struct area area);

#endif

// SPDX-License-Identifier: MIT
/* A card's rings, and its blocks beside them. Where not all fit, the busiest are shown. */
#include <math.h>
#include <stdio.h>

#include "cmd/top/draw.h"

#define MAX_ITEMS	  128
#define BUSY_BLOCK_ROWS	  6 /* most blocks are idle under any one load */
#define BLOCK_WIDTH	  25
#define WIDE_BLOCK_WIDTH  34
#define LEAST_RINGS_WIDTH 50
#define WIDE		  140

enum {
	RING_NAME,
	RING_BUSY,
	RING_GAUGE,
	RING_QUEUED,
	RING_RUNNING,
	RING_WAIT_P50,
	RING_WAIT_P99,
	RING_JOB_P50,
	RING_JOB_P99,
	RING_JOBS,
	RING_ERRORS,
	RING_OWNER,
	RING_COLUMNS
};

static const struct column columns[RING_COLUMNS] = {
	[RING_NAME] = { "RING", 10, 0, 14, true },
	[RING_BUSY] = { "BUSY", 4, 0, 0, false },
	[RING_GAUGE] = { "", 7, 2, 24, false },
	[RING_QUEUED] = { "QUEUE", 5, 1, 0, false },
	[RING_RUNNING] = { "RUN", 3, 1, 0, false },
	[RING_WAIT_P50] = { "WAIT50", 6, 1, 0, false },
	[RING_WAIT_P99] = { "WAIT99", 6, 3, 0, false },
	[RING_JOB_P50] = { "JOB50", 6, 4, 0, false },
	[RING_JOB_P99] = { "JOB99", 6, 7, 0, false },
	[RING_JOBS] = { "JOBS", 9, 8, 0, false },
	[RING_ERRORS] = { "ERR", 3, 3, 0, false },
	[RING_OWNER] = { "RUNNING NOW", 16, 5, 24, true },
};

static const enum drmscope_metric figures[RING_COLUMNS] = {
	[RING_QUEUED] = DRMSCOPE_QUEUED,
	[RING_RUNNING] = DRMSCOPE_RUNNING,
	[RING_WAIT_P50] = DRMSCOPE_WAIT_P50_NS,
	[RING_WAIT_P99] = DRMSCOPE_WAIT_P99_NS,
	[RING_JOB_P50] = DRMSCOPE_JOB_P50_NS,
	[RING_JOB_P99] = DRMSCOPE_JOB_P99_NS,
	[RING_JOBS] = DRMSCOPE_JOBS,
	[RING_ERRORS] = DRMSCOPE_ERRORS,
};

/* The rest are shown by their keys. */
static const char *const block_names[][2] = {
	{ "command_processor_", "cp " },
	{ "shader_processor_", "shader " },
	{ "unified_translation_cache_level_2", "UTC L2" },
	{ "render_backend_memory_interface", "RB memory" },
	{ "texture_cache_", "tex cache " },
};

struct item {
	const void *what;
	double weight;
};

struct list {
	struct item items[MAX_ITEMS];
	int count;
};

static void add_item(struct list *list, const void *what, double weight)
{
	if (list->count < MAX_ITEMS)
		list->items[list->count++] = (struct item){ what, isnan(weight) ? 0 : weight };
}

/* Drops the lightest and leaves the rest in their order, so that they do not swap places. */
static int keep_heaviest(struct list *list, int room)
{
	int dropped = 0;

	for (; list->count > max_int(room, 0); dropped++) {
		struct item *lightest = list->items, *end = list->items + --list->count;

		for (struct item *item = list->items; item <= end; item++)
			if (item->weight <= lightest->weight)
				lightest = item;
		memmove(lightest, lightest + 1, (end - lightest) * sizeof(*lightest));
	}
	return dropped;
}

static void list_rings(struct list *list, const struct node *card)
{
	list->count = 0;
	for_each_child(ring, card, DRMSCOPE_SCOPE_RING)
		add_item(list, ring,
			 1000 * ring_is_stuck(ring) + node_flag(ring, DRMSCOPE_QUEUED) +
				 fmax(node_number(ring, DRMSCOPE_BUSY_PERCENT), 0));
}

static void list_blocks(struct list *list, const struct node *card)
{
	list->count = 0;
	for_each_member(block, card, DRMSCOPE_BLOCKS_PERCENT)
		add_item(list, block, block->real);
}

static int block_width(int width)
{
	return width >= WIDE ? WIDE_BLOCK_WIDTH : BLOCK_WIDTH;
}

/* Blocks get up to half of the width, or all of it on a card with no rings. */
static int block_lists(int width, int rings, int blocks)
{
	int room = rings ? min_int(width / 2 + 2, width - LEAST_RINGS_WIDTH) : width;

	return blocks ? max_int(0, room / block_width(width)) : 0;
}

int engines_height(const struct node *card, int width, bool all_blocks)
{
	struct list rings, blocks;
	int lists, rows;

	list_rings(&rings, card);
	list_blocks(&blocks, card);
	lists = block_lists(width, rings.count, blocks.count);
	rows = lists ? (blocks.count + lists - 1) / lists : 0;
	rows = max_int(rings.count, all_blocks ? rows : min_int(rows, BUSY_BLOCK_ROWS));
	return rows ? rows + 1 : 0;
}

static void put_ring_cell(struct pen *pen, const struct node *ring, int column)
{
	double busy = node_number(ring, DRMSCOPE_BUSY_PERCENT);
	char buffer[FORMAT_BYTES];

	if (column == RING_NAME) {
		pen_text(pen, busy > 0 ? STYLE_PLAIN : STYLE_DIM, node_text(ring, DRMSCOPE_NAME));
	} else if (column == RING_BUSY) {
		put_whole(pen, busy, "%");
	} else if (column == RING_GAUGE && ring_is_stuck(ring)) {
		pen_wash(pen, STYLE_ALARM);
		pen_text(pen, STYLE_ALARM, " STUCK");
	} else if (column == RING_GAUGE) {
		put_gauge(pen, load_style(busy / 100), busy / 100, 0);
	} else if (column != RING_OWNER) {
		enum drmscope_metric metric = figures[column];

		if (metric == DRMSCOPE_ERRORS && node_flag(ring, metric))
			pen->style = STYLE_RED | STYLE_BOLD;
		put_figure(pen, metric, node_number(ring, metric));
	} else if (node_flag(ring, DRMSCOPE_RUNNING_FOR_NS)) {
		pen_printf(pen, ring_is_stuck(ring) ? STYLE_RED | STYLE_BOLD : STYLE_PLAIN,
			   "%6s %s",
			   spell(buffer, DRMSCOPE_RUNNING_FOR_NS,
				 node_number(ring, DRMSCOPE_RUNNING_FOR_NS)),
			   node_text(ring, DRMSCOPE_OWNER_NAME));
	}
}

static void put_dropped(struct pen *pen, int dropped)
{
	if (dropped)
		pen_printf(pen, STYLE_DIM, " +%d", dropped);
}

static void draw_rings(const struct canvas *canvas, struct area area, struct list *rings)
{
	int widths[RING_COLUMNS], dropped = keep_heaviest(rings, area.height - 1);

	columns_fit(columns, RING_COLUMNS, area.width, widths);
	for (int row = 0; row <= rings->count; row++) {
		struct pen line = canvas_pen(canvas, area, row);

		for (int column = 0; column < RING_COLUMNS; column++) {
			struct pen pen = column_pen(&line, widths[column]);

			if (!widths[column])
				continue;
			if (row)
				put_ring_cell(&pen, rings->items[row - 1].what, column);
			else
				put_heading(&pen, STYLE_HEADING, &columns[column]);
			if (!row && column == RING_NAME)
				put_dropped(&pen, dropped);
		}
	}
}

static void put_block(struct pen *pen, const struct drmscope_value *block)
{
	const char *start = "", *rest = block->label, *tail;
	struct pen name = pen_take(pen, pen_room(pen) > BLOCK_WIDTH ? 20 : 18), figure;
	char text[64];

	for (size_t i = 0; i < ARRAY_SIZE(block_names); i++) {
		if ((tail = after_prefix(block->label, block_names[i][0]))) {
			start = block_names[i][1];
			rest = tail;
		}
	}
	copy_text(stpcpy(text, start), sizeof(text) - strlen(start), rest);
	for (char *at = text; (at = strchr(at, '_'));)
		*at = ' ';
	pen_text(&name, block->real > 0 ? STYLE_PLAIN : STYLE_DIM, text);
	figure = column_pen(pen, 5);
	put_whole(&figure, block->real, "%");
	put_gauge(pen, load_style(block->real / 100), block->real / 100, 0);
}

static void draw_blocks(const struct canvas *canvas, struct area area, struct list *blocks,
			int lists)
{
	struct pen pen = canvas_pen(canvas, area_take(&area, 1), 0);
	int dropped = keep_heaviest(blocks, lists * area.height), width = area.width / lists;

	pen_take(&pen, 1);
	pen_text(&pen, STYLE_HEADING, "BLOCK");
	put_dropped(&pen, dropped);
	for (int i = 0; i < blocks->count; i++) {
		struct area part = { area.x + i / area.height * width + 1, area.y, width - 1,
				     area.height };

		pen = canvas_pen(canvas, part, i % area.height);
		put_block(&pen, blocks->items[i].what);
	}
}

void draw_engines(const struct canvas *canvas, struct area area, const struct node *card)
{
	struct list rings, blocks;
	struct area right = area;
	int lists;

	list_rings(&rings, card);
	list_blocks(&blocks, card);
	lists = block_lists(area.width, rings.count, blocks.count);
	right.width = lists * block_width(area.width);
	area.width -= right.width;
	if (rings.count) {
		draw_rings(canvas, area, &rings);
		right.x += area.width;
	}
	if (lists)
		draw_blocks(canvas, right, &blocks, lists);
}

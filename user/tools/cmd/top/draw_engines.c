// SPDX-License-Identifier: MIT
/* A card's partitions, rings, and blocks or activities. Where not all fit, the busiest are shown.
 */
#include "cmd/top/top.h"

#define MAX_ITEMS	 128
#define BUSY_BLOCK_ROWS	 6 /* most blocks are idle under any one load */
#define BLOCK_WIDTH	 25
#define WIDE_BLOCK_WIDTH 34
#define GOOD_RINGS_WIDTH 72
#define MIN_RINGS_WIDTH	 50
#define WIDE		 140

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
	[RING_NAME] = { "RING", 10, .rank = 0, .most = 14, .left = true },
	[RING_BUSY] = { "BUSY", 4, .rank = 0, .metric = DRMSCOPE_BUSY_PERCENT, .whole_unit = "%" },
	[RING_GAUGE] = { "", 7, .rank = 2, .most = 24 },
	[RING_QUEUED] = { "QUEUE", 5, .rank = 1, .metric = DRMSCOPE_QUEUED },
	[RING_RUNNING] = { "RUN", 3, .rank = 1, .metric = DRMSCOPE_RUNNING },
	[RING_WAIT_P50] = { "WAIT50", 6, .rank = 4, .metric = DRMSCOPE_WAIT_P50_NS },
	[RING_WAIT_P99] = { "WAIT99", 6, .rank = 1, .metric = DRMSCOPE_WAIT_P99_NS },
	[RING_JOB_P50] = { "JOB50", 6, .rank = 6, .metric = DRMSCOPE_JOB_P50_NS },
	[RING_JOB_P99] = { "JOB99", 6, .rank = 1, .metric = DRMSCOPE_JOB_P99_NS },
	[RING_JOBS] = { "JOBS", 9, .rank = 8, .metric = DRMSCOPE_JOBS },
	[RING_ERRORS] = { "ERR", 3, .rank = 3, .metric = DRMSCOPE_ERRORS },
	[RING_OWNER] = { "RUNNING NOW", 16, .rank = 5, .most = 24, .left = true },
};

/* Abbreviations for the start of a block's key. */
static const char *const block_names[][2] = {
	{ "command_processor_", "cp " },
	{ "shader_processor_", "shader " },
	{ "unified_translation_cache_level_2", "UTC L2" },
	{ "render_backend_memory_interface", "RB memory" },
	{ "texture_cache_", "tex cache " },
};

struct item {
	const void *what;
	double load;
};

struct list {
	struct item items[MAX_ITEMS];
	int count;
};

static void add_item(struct list *list, const void *what, double load)
{
	if (list->count < MAX_ITEMS)
		list->items[list->count++] = (struct item){ what, isnan(load) ? 0 : load };
}

/* Drops the least busy items. The rest keep their order, so that rows do not jump around. */
static int keep_busiest(struct list *list, int room)
{
	int dropped = 0;

	for (; list->count > max_int(room, 0); dropped++) {
		struct item *idlest = list->items, *end = list->items + --list->count;

		for (struct item *item = list->items; item <= end; item++)
			if (item->load <= idlest->load)
				idlest = item;
		memmove(idlest, idlest + 1, (end - idlest) * sizeof(*idlest));
	}
	return dropped;
}

static void list_rings(struct list *list, const struct drmscope_record *device)
{
	list->count = 0;
	for_each_record(ring, device, DRMSCOPE_SCOPE_RING)
		add_item(list, ring,
			 1000 * ring_is_stuck(ring) + (figure_of(ring, DRMSCOPE_QUEUED) > 0) +
				 fmax(figure_of(ring, DRMSCOPE_BUSY_PERCENT), 0));
}

static void list_blocks(struct list *list, const struct drmscope_record *device)
{
	list->count = 0;
	for_each_member(block, device, DRMSCOPE_BLOCKS_PERCENT)
		add_item(list, block, block->real);
	for_each_member(activity, device, DRMSCOPE_ACTIVITIES_PERCENT)
		add_item(list, activity, activity->real);
}

static int block_width(int width)
{
	return width >= WIDE ? WIDE_BLOCK_WIDTH : BLOCK_WIDTH;
}

/* Blocks get up to half of the width, or all of it on a card with no rings. */
static int block_lists(int width, int rings, int blocks, bool all_blocks)
{
	int for_rings = all_blocks ? MIN_RINGS_WIDTH : GOOD_RINGS_WIDTH;
	int room = rings ? min_int(width / 2 + 2, width - for_rings) : width;

	return blocks ? max_int(0, room / block_width(width)) : 0;
}

static int count_partitions(const struct drmscope_record *device)
{
	int count = 0;

	for_each_record(partition, device, DRMSCOPE_SCOPE_PARTITION)
		count++;
	return count;
}

int engines_height(const struct drmscope_record *device, int width, bool all_blocks)
{
	struct list rings, blocks;
	int lists, rows;

	list_rings(&rings, device);
	list_blocks(&blocks, device);
	lists = block_lists(width, rings.count, blocks.count, all_blocks);
	rows = lists ? (blocks.count + lists - 1) / lists : 0;
	rows = max_int(rings.count, all_blocks ? rows : min_int(rows, BUSY_BLOCK_ROWS));
	return (rows ? rows + 1 : 0) + count_partitions(device);
}

static void put_ring_cell(struct pen *pen, const struct drmscope_record *ring, int column)
{
	double busy = figure_of(ring, DRMSCOPE_BUSY_PERCENT);
	char buffer[FORMAT_BYTES];

	if (column == RING_NAME) {
		pen_text(pen, busy > 0 ? STYLE_PLAIN : STYLE_DIM, text_or(ring, DRMSCOPE_NAME, ""));
	} else if (column == RING_GAUGE && ring_is_stuck(ring)) {
		pen_fill(pen, STYLE_ALARM);
		pen_text(pen, STYLE_ALARM, " STUCK");
	} else if (column == RING_GAUGE) {
		put_gauge(pen, busy, 0);
	} else if (column != RING_OWNER) {
		if (column == RING_ERRORS && figure_of(ring, DRMSCOPE_ERRORS) > 0)
			pen->style = STYLE_RED | STYLE_BOLD;
		put_column(pen, &columns[column], figure_of(ring, columns[column].metric));
	} else if (figure_of(ring, DRMSCOPE_RUNNING_FOR_NS) > 0) {
		pen_printf(pen, ring_is_stuck(ring) ? STYLE_RED | STYLE_BOLD : STYLE_PLAIN,
			   "%6s %s", format_metric(buffer, ring, DRMSCOPE_RUNNING_FOR_NS),
			   text_or(ring, DRMSCOPE_OWNER_NAME, ""));
	}
}

static void put_dropped(struct pen *pen, int dropped)
{
	if (dropped)
		pen_printf(pen, STYLE_DIM, " +%d", dropped);
}

static void draw_rings(const struct canvas *canvas, struct area area, struct list *rings)
{
	int widths[RING_COLUMNS], dropped = keep_busiest(rings, area.height - 1);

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
	put_column(&figure, &columns[RING_BUSY], block->real);
	put_gauge(pen, block->real, 0);
}

static void draw_blocks(const struct canvas *canvas, struct area area, struct list *blocks,
			int lists)
{
	const struct drmscope_value *first = blocks->items[0].what;
	struct pen pen = canvas_pen(canvas, area_take(&area, 1), 0);
	int dropped = keep_busiest(blocks, lists * area.height), width = area.width / lists;

	pen_take(&pen, 1);
	pen_text(&pen, STYLE_HEADING,
		 first->metric == DRMSCOPE_BLOCKS_PERCENT ? "BLOCK" : "ACTIVITY");
	put_dropped(&pen, dropped);
	for (int i = 0; i < blocks->count; i++) {
		struct area part = { area.x + i / area.height * width + 1, area.y, width - 1,
				     area.height };

		pen = canvas_pen(canvas, part, i % area.height);
		put_block(&pen, blocks->items[i].what);
	}
}

static void draw_partitions(const struct canvas *canvas, struct area area,
			    const struct drmscope_record *device)
{
	char number[FORMAT_BYTES], busy[FORMAT_BYTES], used[FORMAT_BYTES], total[FORMAT_BYTES];

	for_each_record(partition, device, DRMSCOPE_SCOPE_PARTITION) {
		struct pen pen;

		if (!area.height)
			return;
		pen = canvas_pen(canvas, area_take(&area, 1), 0);
		pen_printf(&pen, STYLE_PLAIN, "partition %-2s %6s  %7s/%-7s  %s",
			   format_metric(number, partition, DRMSCOPE_PARTITION),
			   format_metric(busy, partition, DRMSCOPE_BUSY_PERCENT),
			   format_metric(used, partition, DRMSCOPE_MEMORY_USED_BYTES),
			   format_metric(total, partition, DRMSCOPE_MEMORY_TOTAL_BYTES),
			   text_or(partition, DRMSCOPE_NAME, ""));
	}
}

void draw_engines(const struct canvas *canvas, struct area area,
		  const struct drmscope_record *device, bool all_blocks)
{
	struct list rings, blocks;
	int lists, spare = area.height - engines_height(device, area.width, false);
	struct area right;

	/*
	 * Partitions get the lines that the rings and blocks do not need, and at least half of all.
	 */
	spare = max_int(spare + count_partitions(device), area.height / 2);
	draw_partitions(canvas, area_take(&area, min_int(spare, count_partitions(device))), device);
	right = area;
	list_rings(&rings, device);
	list_blocks(&blocks, device);
	lists = block_lists(area.width, rings.count, blocks.count, all_blocks);
	right.width = lists * block_width(area.width);
	area.width -= right.width;
	if (rings.count) {
		draw_rings(canvas, area, &rings);
		right.x += area.width;
	}
	if (lists)
		draw_blocks(canvas, right, &blocks, lists);
}

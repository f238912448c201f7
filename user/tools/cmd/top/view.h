/* SPDX-License-Identifier: MIT */
/* The state of the view, which keys change and the drawing reads. */
#ifndef CMD_TOP_VIEW_H
#define CMD_TOP_VIEW_H

#include "cmd/top/canvas.h"
#include "cmd/top/model.h"
#include "cmd/top/replay.h"
#include "cmd/top/sampler.h"

#define INPUT_BYTES 128

enum page {
	PAGE_OVERVIEW,
	PAGE_CARDS,
	PAGE_CARD,
	PAGE_TABLE,
	PAGE_FIGURES,
	PAGE_HELP
};

enum prompt {
	PROMPT_NONE,
	PROMPT_FILTER,
	PROMPT_INTERVAL,
	PROMPT_LINE,
	PROMPT_SIGNAL
};

/* The table of processes or cgroups. */
struct table {
	enum drmscope_scope scope;
	enum field sort;
	bool ascending;
	bool one_card; /* only the chosen card's rows */
	char filter[INPUT_BYTES];
	VEC(const struct tenant *) rows; /* valid until the next report */
	uint32_t fields;		 /* a bit for each that is on the screen */
	int cursor;
	bool follows; /* the cursor stays with the tenant that has `key`, and not with its row */
	uint64_t key;
	int first;
	int height;
	int shift; /* characters that are scrolled off the start of names */
};

/* The process that a signal is being chosen for. It is a copy: the table goes on changing. */
struct target {
	struct owner owner;
	char name[64];
	size_t signal; /* an index */
};

struct view {
	struct model model;
	struct replay *replay;	 /* either this, */
	struct sampler *sampler; /* or these two */
	struct owners *owners;
	const char *origin; /* the file or the sysroot; NULL for this machine */

	uint64_t interval_ns;
	bool paused;
	bool quit;
	int error;

	enum page page;
	enum page page_before; /* that of figures or help */
	int page_line;	       /* how far those are scrolled */
	int card;
	char card_id[64]; /* the choice stays with this card as others come and go */
	int first_card;
	struct table table;

	enum prompt prompt;
	char input[INPUT_BYTES];
	struct target target;
	char notice[512]; /* shown until the next key, or for a while */
	uint64_t notice_until_ns;
};

static inline const struct node *view_card(const struct view *view)
{
	const struct frame *frame = &view->model.frame;

	return (size_t)view->card < frame->cards.count ? frame->cards.items[view->card] : NULL;
}

/* view.c */
void view_notice(struct view *view, const char *format, ...) PRINTF_LIKE(2, 3);
void view_choose_card(struct view *view, int index);
void view_find_card(struct view *view);
void view_set_pace(struct view *view, uint64_t interval_ns, bool paused);
void view_move_replay(struct view *view, long lines);

/* table.c: chooses and sorts the rows. Returns 0 or -ENOMEM. */
int table_arrange(struct view *view);
void table_move_cursor(struct table *table, int rows);
void table_sort_by(struct table *table, enum field field);
const struct tenant *table_chosen(const struct table *table);
/* Its command line, or else its name. */
const char *table_name(const struct tenant *tenant);

/* keys.c */
void keys_press(struct view *view, int key);

/* prompt.c */
void prompt_open(struct view *view, enum prompt prompt);
void prompt_press(struct view *view, int key);
void prompt_draw(const struct view *view, struct pen *pen);

#endif

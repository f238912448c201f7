/* SPDX-License-Identifier: MIT */
/* The state of `top`, which keys and time change, and the parts that change and draw it. */
#ifndef CMD_TOP_TOP_H
#define CMD_TOP_TOP_H

#include "cmd/top/canvas.h"
#include "cmd/top/model.h"
#include "common/loop.h"

#define INPUT_BYTES 128
#define KEY_ESCAPE  27

enum page {
	PAGE_OVERVIEW,
	PAGE_CARDS,
	PAGE_CARD,
	PAGE_TABLE,
	PAGE_PROCESS,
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

struct tenant_table {
	enum drmscope_scope scope;
	enum field sort;
	bool ascending;
	bool one_card; /* list only the selected card's tenants */
	char filter[INPUT_BYTES];
	VEC(const struct tenant *) rows; /* valid until the next report */
	uint32_t fields;		 /* a bit for each column that is on the screen */
	int cursor;
	bool follows; /* the cursor stays on the tenant that has `key` when rows move */
	uint64_t key;
	int first;
	int height;
	int shift; /* how many characters of the names are scrolled off to the left */
};

/* The process that the signal prompt asks about. It is a copy, since the table keeps changing. */
struct signal_target {
	struct process process;
	char name[64];
	size_t signal; /* an index into prompt.c's list */
};

struct view {
	struct model model;
	const char *origin;    /* the replayed file or the sysroot; NULL for this machine */
	struct replay *replay; /* NULL when live. The next two are NULL in a replay. */
	struct snapshots *snapshots;
	struct process_reader *processes;

	uint64_t now_ns;    /* set by the event loop; nothing else reads the clock */
	struct timer timer; /* for the next snapshot, or the next line of a replay */
	bool snapshot_pending;
	bool paused;
	bool needs_drawing;
	bool quit;
	int error;

	enum page page;
	enum page page_before;	 /* to return to from the figures or the help */
	int page_line;		 /* how far those two are scrolled */
	enum page page_of_table; /* to return to from a process's page */
	struct inspection inspection;
	int card;	  /* the selected card's index */
	char card_id[64]; /* keeps it selected when other cards come and go */
	int first_card;
	struct tenant_table table;

	enum prompt prompt;
	char input[INPUT_BYTES];
	struct signal_target target;
	char notice[512]; /* shown until the next key or `notice_until_ns` */
	uint64_t notice_until_ns;
};

/* The selected card, or NULL if there is none. */
static inline const struct card *view_card(const struct view *view)
{
	return (size_t)view->card < view->model.cards.count ? &view->model.cards.items[view->card] :
							      NULL;
}

struct top_options {
	const char *origin; /* as in the view */
	bool is_history;
	const char *time; /* at which a replay starts, or NULL */
	uint64_t interval_ns;
};

/* top.c: runs until the user quits, and returns the exit status. A replay has no @monitor. */
int top_run(struct drmscope *monitor, const struct top_options *options);

/* view.c */
void view_init(struct view *view, const char *origin, uint64_t interval_ns, uint64_t now_ns);
void view_free(struct view *view);
/* Sets the error and prints it, unless @err is 0. */
void view_check(struct view *view, const char *what, int err);
void view_notice(struct view *view, const char *format, ...) PRINTF_LIKE(2, 3);
void view_select_card(struct view *view, int index);
void view_set_interval(struct view *view, uint64_t interval_ns);
void view_move_replay(struct view *view, long lines);
void view_go_to_time(struct view *view, const char *text);
void view_take_snapshot(struct view *view);
/* Opens the page of the selected process. */
void view_inspect(struct view *view);
/* Does what is due at `now_ns`. Returns when to call it next. */
uint64_t view_tick(struct view *view);
/* Finds the selected card again, and filters and sorts the table, after a report or a key. */
void view_arrange(struct view *view);

/* table.c. @card limits the rows unless it is NULL. table_arrange() returns 0 or -ENOMEM. */
int table_arrange(struct view *view, const struct card *card);
void table_move_cursor(struct tenant_table *table, int rows);
void table_sort_by(struct tenant_table *table, enum field field);
const struct tenant *table_selected(const struct tenant_table *table);
/* The row whose page is open, or NULL once that is gone. */
const struct tenant *table_inspected(const struct view *view);
/* The tenant's command line, or else its name. */
const char *table_name(const struct tenant *tenant);

/* keys.c and prompt.c */
void keys_press(struct view *view, int key);
void prompt_open(struct view *view, enum prompt prompt);
void prompt_press(struct view *view, int key);
void prompt_draw(const struct view *view, struct pen *pen);

/* draw*.c. Each part stays inside its area. Drawing also updates how far lists are scrolled. */
void draw_view(struct view *view, const struct canvas *canvas);
int cards_height(const struct view *view, int width, int most);
void draw_cards(struct view *view, const struct canvas *canvas, struct area area);
/* All of a card's alerts that fit, at the right end. */
void put_alerts(struct pen *pen, const struct model *model, const struct drmscope_record *device);
int panel_height(const struct drmscope_record *device, int width, int plot_height);
void draw_panel(const struct view *view, const struct canvas *canvas, struct area area,
		const struct card *card);
/* The page of one card has @all_blocks; the overview has the busiest, if it is wide enough. */
int engines_height(const struct drmscope_record *device, int width, bool all_blocks);
void draw_engines(const struct canvas *canvas, struct area area,
		  const struct drmscope_record *device, bool all_blocks);
void draw_process(const struct view *view, const struct canvas *canvas, struct area area);
void draw_table(struct view *view, const struct canvas *canvas, struct area area);
/* The page of figures, or the help. */
void draw_text(struct view *view, const struct canvas *canvas, struct area area);

/* terminal.c: ncurses, and the signals that affect the terminal. */

/* Returns the descriptor that keys come from, or -1 after printing why `top` cannot run here. */
int terminal_check(void);
/* Switches to full screen, and has @loop catch signals. Returns 0 or -errno. */
int terminal_open(struct loop *loop);
void terminal_close(void);
void terminal_handle_signal(struct loop *loop, int signal);
/* True after a stop signal, or once the terminal cannot be read. */
bool terminal_must_quit(void);
/* A byte or one of ncurses's KEY_ codes; negative if no key is waiting. */
int terminal_key(void);
/* A blank canvas of the screen's size, or NULL if memory ran out. */
const struct canvas *terminal_begin(void);
void terminal_show(void);
/* Makes the next terminal_show() redraw every cell. */
void terminal_invalidate(void);

/* messages.c: collects what any library or thread writes to stderr while the screen is in use. */

/* If this fails, messages go to stderr as before. */
void messages_hold(void);
/* Restores stderr and prints the messages. It is async-signal-safe, and may be called twice. */
void messages_release(void);
/* Reads new messages, and returns whether there were any. */
bool messages_poll(void);
/* The latest few messages, oldest first. */
size_t messages_count(void);
const char *messages_at(size_t index);

#endif

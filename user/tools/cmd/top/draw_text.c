// SPDX-License-Identifier: MIT
/* The pages of text: the help, and the list of all figures. */
#include "cmd/top/top.h"

#define TERM_WIDTH   16
#define KEY_WIDTH    38
#define FIGURE_WIDTH 22

/* A row with only one text is a heading. */
static const char *const help[][2] = {
	{ "Keys" },
	{ "1 2 3 4 5", "overview, all cards, one card, the table, every figure" },
	{ "Enter", "the selected process: where its time goes, and who is in its way" },
	{ "Tab  [ ]", "select a card;  a: list only its processes" },
	{ "Up Down  k j", "move; also PgUp PgDn Home End;  ( ): scroll names" },
	{ "c  F5", "processes or cgroups" },
	{ "s  < >  F6", "sort column;  P M T N W: by busy, memory, time, pid, wait" },
	{ "+ -  I", "sort ascending, descending, or in reverse" },
	{ "/  F4", "filter by name, command line, user or pid; Esc clears it" },
	{ "x  F9", "send the process a signal, after asking" },
	{ "p  Space", "pause, or play a replay;  d: set the interval" },
	{ "Left Right", "replay: a step;  { }: 60;  g G: ends;  ':': to a line or time" },
	{ "q  F10  Esc", "go back, or quit;  Ctrl-L: redraw" },
	{ "Symbols" },
	{ "-", "no figure, which is not 0; page 5 says why" },
	{ "~  <  >", "before a figure: it is approximate, an upper or a lower bound" },
	{ "ASLEEP  z", "the card is suspended; drmscope does not wake it" },
	{ "STUCK", "one job has held a ring for 2 s or more" },
	{ "UNATTR", "load that the driver reports and no job explains" },
	{ "THROTL  OLD", "a limit holds the clocks down; the sensors' values are old" },
	{ "(direct)", "it bypasses the scheduler, so its load is estimated or unknown" },
	{ "(exited) (gone)", "it has ended, or is no longer listed; it stays for 10 reports" },
	{ "WAIT  OTHERS", "a job's mean wait, and the part spent behind others' jobs" },
	{ "QUEUE  RUN", "a ring's jobs that wait in the scheduler, and with the driver" },
};

static void write_messages(struct page_writer *page)
{
	if (messages_count())
		page_section(page, "Messages");
	for (size_t i = 0; i < messages_count(); i++) {
		struct pen pen = page_line(page);

		page_wrap(page, &pen, 0, messages_at(i));
	}
}

static void write_help(struct page_writer *page)
{
	for (size_t i = 0; i < ARRAY_SIZE(help); i++) {
		struct pen pen, term;

		if (!help[i][1]) {
			page_section(page, help[i][0]);
			continue;
		}
		pen = page_line(page);
		term = column_pen(&pen, TERM_WIDTH);
		pen_text(&term, STYLE_BOLD, help[i][0]);
		page_wrap(page, &pen, TERM_WIDTH + 1, help[i][1]);
	}
}

static void write_value(struct page_writer *page, const struct drmscope_value *value)
{
	const struct drmscope_metric_info *info = drmscope_metric_info(value->metric);
	int key_width =
		min_int(KEY_WIDTH + (page->area.width > 120 ? 16 : 0), page->area.width / 2);
	struct pen pen = page_line(page), key = column_pen(&pen, key_width);
	char buffer[FORMAT_BYTES], why[512];
	const char *text;

	pen_printf(&key, STYLE_BOLD, "%s%s%s", info->key, value->label ? "." : "",
		   value->label ? value->label : "");
	if (value->reason != DRMSCOPE_VALID) {
		snprintf(why, sizeof(why), "%s: %s", drmscope_reason_name(value->reason),
			 value->detail);
		page_wrap(page, &pen, key_width + 1, why);
		return;
	}
	text = info->family && !value->label ? "none" : format_short(buffer, value);
	pen_text(&pen, STYLE_PLAIN, text);
	pen_take(&pen, max_int(1, FIGURE_WIDTH - pen_measure(&pen, text)));
	pen_text(&pen, STYLE_DIM, value->source ? value->source : "");
}

static void write_record(struct page_writer *page, const char *title,
			 const struct drmscope_record *record)
{
	page_section(page, title);
	for_each_value(value, record)
		if (value->reason == DRMSCOPE_VALID)
			write_value(page, value);
	for_each_value(value, record)
		if (value->reason != DRMSCOPE_VALID)
			write_value(page, value);
}

/* No metric is named here, so a newly added one is shown with no change to this code. */
static void write_figures(struct page_writer *page, const struct view *view)
{
	const struct tenant *tenant = table_selected(&view->table);

	write_messages(page);
	write_record(page, "The card's figures and their sources, then why others are absent",
		     view_card(view)->record);
	for_each_record(ring, view_card(view)->record, DRMSCOPE_SCOPE_RING)
		write_record(page, "Ring", ring);
	write_record(page, "Report", view->model.report);
	if (tenant && tenant->record)
		write_record(page, "The row selected in the table", tenant->record);
}

static void write_page(struct page_writer *page, const struct view *view)
{
	if (view->page == PAGE_HELP)
		write_help(page);
	else
		write_figures(page, view);
}

/* A first pass with a height of zero counts the lines, which limits the scrolling. */
void draw_text(struct view *view, const struct canvas *canvas, struct area area)
{
	struct page_writer page = { .canvas = canvas, .area = { .width = area.width } };

	write_page(&page, view);
	view->page_line = clamp_int(view->page_line, 0, page.line - area.height);
	page.area = area;
	page.line = -view->page_line;
	write_page(&page, view);
}

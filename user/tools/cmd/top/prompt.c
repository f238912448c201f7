// SPDX-License-Identifier: MIT
/* The prompts on the last line, for a filter, an interval, a line of a replay, and a signal. */
#include <curses.h>
#include <errno.h>
#include <signal.h>

#include "base/clock.h"
#include "base/number.h"
#include "cmd/top/top.h"

#define DELETE	  127
#define CONTROL_U 21

static const struct {
	int number;
	const char *name;
} signals[] = {
	{ SIGTERM, "SIGTERM" }, { SIGKILL, "SIGKILL" }, { SIGINT, "SIGINT" },
	{ SIGHUP, "SIGHUP" },	{ SIGQUIT, "SIGQUIT" }, { SIGSTOP, "SIGSTOP" },
	{ SIGCONT, "SIGCONT" }, { SIGUSR1, "SIGUSR1" }, { SIGUSR2, "SIGUSR2" },
};

/* Why no signal can be sent to the selected row, or NULL. */
static const char *why_no_signal(const struct view *view, const struct tenant *tenant)
{
	if (view->origin)
		return view->replay ? "this is a replay" : "this is a sysroot";
	if (!tenant || (view->page != PAGE_OVERVIEW && view->page != PAGE_TABLE))
		return "no process is selected";
	if (tenant->scope != DRMSCOPE_SCOPE_PROCESS)
		return "this is a cgroup; press c for processes";
	if (is_true(tenant->record, DRMSCOPE_OUTSIDE_NAMESPACE))
		return "it is in another pid namespace";
	if (!tenant->pid)
		return "this row is not a process";
	if (!tenant_is_live(tenant))
		return tenant->ended ? "it has exited" : "it no longer uses the card";
	return tenant->process ? NULL : "/proc does not confirm that the pid belongs to it";
}

static bool set_target(struct view *view)
{
	const struct tenant *tenant = table_selected(&view->table);
	const char *why = why_no_signal(view, tenant);

	if (why) {
		view_notice(view, "No signal can be sent: %s.", why);
		return false;
	}
	view->target = (struct signal_target){ .process = *tenant->process };
	copy_text(view->target.name, sizeof(view->target.name), tenant->name);
	table_move_cursor(&view->table, 0);
	return true;
}

void prompt_open(struct view *view, enum prompt prompt)
{
	if (prompt == PROMPT_SIGNAL && !set_target(view))
		return;
	if (prompt == PROMPT_FILTER && view->page != PAGE_TABLE)
		view->page = PAGE_OVERVIEW;
	view->prompt = prompt;
	copy_text(view->input, sizeof(view->input),
		  prompt == PROMPT_FILTER ? view->table.filter : "");
}

static void send_signal(struct view *view)
{
	const struct signal_target *target = &view->target;
	const char *name = signals[target->signal].name;
	int err = process_signal(&target->process, signals[target->signal].number);

	if (err)
		view_notice(view, "%s was not sent to %d (%s): %s.", name, target->process.pid,
			    target->name, err == -ESRCH ? "it has exited" : strerror(-err));
	else
		view_notice(view, "Sent %s to %d (%s).", name, target->process.pid, target->name);
}

static void answer_signal(struct view *view, int key)
{
	size_t *selected = &view->target.signal;

	if (key == KEY_DOWN || key == KEY_RIGHT || key == '\t') {
		*selected = (*selected + 1) % ARRAY_SIZE(signals);
	} else if (key == KEY_UP || key == KEY_LEFT || key == KEY_BTAB) {
		*selected = (*selected + ARRAY_SIZE(signals) - 1) % ARRAY_SIZE(signals);
	} else {
		view->prompt = PROMPT_NONE;
		if (key == 'y' || key == 'Y')
			send_signal(view);
		else
			view_notice(view, "No signal was sent.");
	}
}

static void set_interval(struct view *view)
{
	uint64_t ns;

	if (parse_duration_ns(view->input, &ns) || ns < NS_PER_MS)
		view_notice(view, "An interval is 1ms or more, such as 250ms or 2s, not '%s'.",
			    view->input);
	else
		view_set_interval(view, ns);
}

static void go_to_line(struct view *view)
{
	size_t last = replay_lines(view->replay);
	uint64_t line;

	view->paused = true;
	if (parse_u64(view->input, &line))
		view_go_to_time(view, view->input);
	else if (!line || line > last)
		view_notice(view, "The lines are 1 to %zu, not '%s'.", last, view->input);
	else if (line != view->model.number)
		view_move_replay(view, (long)line - (long)view->model.number);
}

static void edit(char *text, int key)
{
	size_t length = strlen(text);

	if (key == KEY_BACKSPACE || key == DELETE || key == '\b') {
		while (length && (text[--length] & 0xc0) == 0x80)
			;
	} else if (key == CONTROL_U) {
		length = 0;
	} else if (key >= ' ' && key <= UINT8_MAX && length < INPUT_BYTES - 1) {
		text[length++] = key;
	}
	text[length] = '\0';
}

void prompt_press(struct view *view, int key)
{
	enum prompt prompt = view->prompt;

	if (prompt == PROMPT_SIGNAL) {
		answer_signal(view, key);
		return;
	}
	edit(view->input, key == KEY_ESCAPE ? CONTROL_U : key);
	if (prompt == PROMPT_FILTER)
		copy_text(view->table.filter, sizeof(view->table.filter), view->input);
	if (key != KEY_ESCAPE && key != '\r' && key != '\n' && key != KEY_ENTER)
		return;
	view->prompt = PROMPT_NONE;
	if (*view->input && prompt == PROMPT_INTERVAL)
		set_interval(view);
	else if (*view->input && prompt == PROMPT_LINE)
		go_to_line(view);
}

void prompt_draw(const struct view *view, struct pen *pen)
{
	static const char *const questions[] = {
		[PROMPT_FILTER] = " Filter by name, user or pid: ",
		[PROMPT_INTERVAL] = " Interval, such as 250ms or 2s: ",
		[PROMPT_LINE] = " Go to line or time: ",
	};
	const struct signal_target *target = &view->target;

	if (view->prompt == PROMPT_SIGNAL) {
		pen_printf(pen, STYLE_ALARM, " Send %s to %d (%s)? ", signals[target->signal].name,
			   target->process.pid, target->name);
		pen_text(pen, STYLE_PLAIN, " y: yes  n: no  Tab: other signal");
		return;
	}
	pen_text(pen, STYLE_BAR, questions[view->prompt]);
	pen_printf(pen, STYLE_BOLD, " %s", view->input);
	pen_text(pen, STYLE_REVERSE, " ");
}

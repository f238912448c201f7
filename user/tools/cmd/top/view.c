// SPDX-License-Identifier: MIT
/* Changes to the view that come from time and from reports. It uses no terminal and no clock. */
#include <stdarg.h>

#include "base/clock.h"
#include "cmd/top/top.h"
#include "common/message.h"

#define NOTICE_NS (10 * NS_PER_SEC)
/* Rates need two snapshots, so the second one comes early. */
#define FIRST_INTERVAL_NS (250 * NS_PER_MS)

void view_init(struct view *view, const char *origin, uint64_t interval_ns, uint64_t now_ns)
{
	*view = (struct view){
		.origin = origin,
		.now_ns = now_ns,
		.needs_drawing = true,
		.table = { .scope = DRMSCOPE_SCOPE_PROCESS, .sort = FIELD_BUSY },
	};
	view_set_interval(view, interval_ns);
	view->timer.due_ns = now_ns;
}

void view_free(struct view *view)
{
	snapshots_close(view->snapshots);
	process_reader_close(view->processes);
	replay_close(view->replay);
	vec_free(&view->table.rows);
	model_free(&view->model);
}

void view_check(struct view *view, const char *what, int err)
{
	if (!err)
		return;
	cli_say("%s: %s", what, strerror(-err));
	view->error = err;
}

void view_notice(struct view *view, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(view->notice, sizeof(view->notice), format, args);
	va_end(args);
	view->notice_until_ns = view->now_ns + NOTICE_NS;
	view->needs_drawing = true;
}

void view_select_card(struct view *view, int index)
{
	view->card = clamp_int(index, 0, (int)view->model.cards.count - 1);
	if (view_card(view))
		copy_text(view->card_id, sizeof(view->card_id),
			  text_or(view_card(view)->record, DRMSCOPE_ID, ""));
}

void view_arrange(struct view *view)
{
	/* While the selected card is missing, the card at the same index is shown. */
	view->card = clamp_int(view->card, 0, (int)view->model.cards.count - 1);
	if (!*view->card_id)
		view_select_card(view, view->card);
	vec_for_each(card, &view->model.cards)
		if (streq(text_or(card->record, DRMSCOPE_ID, ""), view->card_id))
			view->card = card - view->model.cards.items;
	view_check(view, "listing the processes",
		   table_arrange(view, view->table.one_card ? view_card(view) : NULL));
}

void view_set_interval(struct view *view, uint64_t interval_ns)
{
	timer_init(&view->timer, min_u64(interval_ns, INT64_MAX), view->now_ns);
}

void view_move_replay(struct view *view, long lines)
{
	size_t before = view->model.number;

	view->error = replay_move(view->replay, lines);
	view->needs_drawing = true;
	if (view->model.number != before)
		return;
	view->paused = true;
	view_notice(view, "This is the %s report.", lines > 0 ? "last" : "first");
}

void view_go_to_time(struct view *view, const char *text)
{
	bool is_near;
	size_t line;
	const char *problem = replay_find_time(view->replay, text, &line, &is_near);

	if (problem)
		view_notice(view, "'%s' is no line or time: %s.", text, problem);
	else if (line != view->model.number)
		view_move_replay(view, (long)line - (long)view->model.number);
	if (!problem && !is_near)
		view_notice(view, "Nothing was recorded at %s.", text);
}

void view_take_snapshot(struct view *view)
{
	view_check(view, "taking a snapshot", snapshots_take(view->snapshots, &view->model));
	view->snapshot_pending = false;
	view->needs_drawing = true;
	if (view->model.number == 1)
		view->timer.due_ns =
			view->now_ns + min_u64(view->timer.interval_ns, FIRST_INTERVAL_NS);
}

void view_inspect(struct view *view)
{
	const struct tenant *tenant = table_selected(&view->table);

	if (!tenant || !tenant->pid) {
		view_notice(view, "Only a process has a page of its own%s.",
			    view->table.scope == DRMSCOPE_SCOPE_CGROUP ? "; press c for processes" :
									 "");
		return;
	}
	table_move_cursor(&view->table, 0);
	view->inspection =
		(struct inspection){ .target = { .pid = tenant->pid }, .key = tenant->key };
	copy_text(view->inspection.target.name, OWNER_NAME_BYTES, tenant->name);
	view->page_of_table = view->page;
	view->page = PAGE_PROCESS;
	if (view->snapshots)
		view->timer.due_ns = view->now_ns;
}

/* Jobs are followed while the page is open, or is covered by the help or the figures. */
static const struct inspection *view_inspection(struct view *view)
{
	const struct tenant *tenant = table_inspected(view);

	if ((view->page >= PAGE_FIGURES ? view->page_before : view->page) != PAGE_PROCESS)
		view->inspection = (struct inspection){ 0 };
	view->inspection.is_in_proc =
		!view->origin && tenant && tenant->process && tenant_is_live(tenant);
	return &view->inspection;
}

static bool timer_is_running(const struct view *view)
{
	return !view->paused && !view->snapshot_pending;
}

uint64_t view_tick(struct view *view)
{
	if (timer_is_running(view) && timer_expired(&view->timer, view->now_ns)) {
		view->snapshot_pending = view->snapshots;
		if (view->snapshots)
			snapshots_request(view->snapshots, view_inspection(view));
		else
			view_move_replay(view, 1);
	}
	if (view->replay && !view->error)
		view->error = replay_scan(view->replay, &view->needs_drawing);
	if (messages_poll())
		view_notice(view, "%s", messages_at(messages_count() - 1));
	if (*view->notice && view->now_ns >= view->notice_until_ns) {
		*view->notice = '\0';
		view->needs_drawing = true;
	}
	if (view->replay && replay_is_scanning(view->replay))
		return view->now_ns;
	return min_u64(timer_is_running(view) ? view->timer.due_ns : LOOP_NO_DEADLINE,
		       *view->notice ? view->notice_until_ns : LOOP_NO_DEADLINE);
}

// SPDX-License-Identifier: MIT
#include "cmd/top/view.h"

#include <stdio.h>

#include "base/clock.h"

#define NOTICE_NS (10 * NS_PER_SEC)

void view_notice(struct view *view, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(view->notice, sizeof(view->notice), format, args);
	va_end(args);
	view->notice_until_ns = monotonic_ns() + NOTICE_NS;
}

void view_choose_card(struct view *view, int index)
{
	view->card = clamp_int(index, 0, (int)view->model.frame.cards.count - 1);
	if (view_card(view))
		copy_text(view->card_id, sizeof(view->card_id),
			  node_text(view_card(view), DRMSCOPE_ID));
}

/* While the chosen card is away, a neighbour stands in for it. */
void view_find_card(struct view *view)
{
	const struct frame *frame = &view->model.frame;

	if (!*view->card_id)
		view_choose_card(view, view->card);
	for (size_t i = 0; i < frame->cards.count; i++) {
		if (streq(node_text(frame->cards.items[i], DRMSCOPE_ID), view->card_id)) {
			view->card = i;
			return;
		}
	}
	view->card = clamp_int(view->card, 0, (int)frame->cards.count - 1);
}

void view_set_pace(struct view *view, uint64_t interval_ns, bool paused)
{
	view->interval_ns = interval_ns;
	view->paused = paused;
	if (view->sampler)
		sampler_set_pace(view->sampler, interval_ns, paused);
}

void view_move_replay(struct view *view, long lines)
{
	size_t before = view->model.report;

	view->error = replay_move(view->replay, lines);
	if (view->model.report != before)
		return;
	view->paused = true;
	view_notice(view, "This is the %s report.", lines > 0 ? "last" : "first");
}

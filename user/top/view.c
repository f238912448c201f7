// SPDX-License-Identifier: MIT
#include "top/view.h"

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

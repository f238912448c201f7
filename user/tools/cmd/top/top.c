// SPDX-License-Identifier: MIT
/* The event loop: draw, then wait for a key, a snapshot, a signal or the timer. */
#include "cmd/top/top.h"

#include <errno.h>

#include "base/clock.h"

/* The screen is drawn at least this often while a key is held down. */
#define KEYS_NS (50 * NS_PER_MS)

enum {
	FD_KEYS,
	FD_SNAPSHOT,
	FD_PROCESSES,
	FD_COUNT
};

/* Returns whether keys may be left. They can be in ncurses's queue, where poll() misses them. */
static bool handle_keys(struct view *view)
{
	view->needs_drawing = true;
	while (!view->quit && !view->error && monotonic_ns() < view->now_ns + KEYS_NS) {
		int key = terminal_key();

		if (key < 0)
			return false;
		keys_press(view, key);
		view_arrange(view);
	}
	return true;
}

static void draw(struct view *view)
{
	const struct canvas *canvas = terminal_begin();

	view->needs_drawing = false;
	view_arrange(view);
	view_check(view, "drawing", canvas ? 0 : -ENOMEM);
	if (view->error)
		return;
	draw_view(view, canvas);
	terminal_show();
}

static void run_loop(struct view *view, struct loop *loop, int keys_fd)
{
	struct pollfd fds[FD_COUNT] = { [FD_KEYS] = { .fd = keys_fd, .events = POLLIN },
					[FD_SNAPSHOT] = { .events = POLLIN },
					[FD_PROCESSES] = { .events = POLLIN } };
	bool keys_left = false;

	while (!view->quit && !view->error && !terminal_must_quit()) {
		uint64_t deadline_ns = view_tick(view);
		int signal;

		if (view->needs_drawing && !view->error)
			draw(view);
		if (view->error)
			return;
		fds[FD_SNAPSHOT].fd =
			view->snapshots && !view->paused ? snapshots_fd(view->snapshots) : -1;
		fds[FD_PROCESSES].fd =
			view->processes ? process_reader_submit(view->processes) : -1;
		signal = loop_wait(loop, fds, FD_COUNT, keys_left ? 0 : deadline_ns);
		if (signal) {
			terminal_handle_signal(loop, signal);
			view->needs_drawing = true;
		}
		view->now_ns = monotonic_ns();
		if (terminal_must_quit() || fds[FD_KEYS].revents & ~POLLIN)
			return;
		/* Keys come before the next report, so that they act on what the user saw. */
		if (fds[FD_KEYS].revents || keys_left)
			keys_left = handle_keys(view);
		if (fds[FD_PROCESSES].revents) {
			tenants_take_processes(&view->model, view->processes);
			view->needs_drawing = true;
		}
		if (fds[FD_SNAPSHOT].revents && !view->paused)
			view_take_snapshot(view);
	}
}

int top_run(struct drmscope *monitor, const struct top_options *options)
{
	const char *origin = options->origin;
	int keys_fd = -1;
	struct view view;
	struct loop loop;

	view_init(&view, origin, options->interval_ns, monotonic_ns());
	view_check(&view, "catching signals", loop_init(&loop));
	messages_hold();
	view.paused = !monitor;
	if (monitor) {
		view_check(&view, "starting", snapshots_open(monitor, &view.snapshots));
		view_check(&view, "starting", process_reader_open(origin, &view.processes));
	} else if (!view.error) {
		view.error = replay_open(origin, options->is_history, &view.model, &view.replay);
		if (!view.error && options->time)
			view_go_to_time(&view, options->time);
	}
	if (!view.error && (keys_fd = terminal_check()) < 0)
		view.error = -ENOTTY;
	if (!view.error)
		view_check(&view, "setting up the terminal", terminal_open(&loop));
	if (!view.error) {
		view.now_ns = monotonic_ns();
		run_loop(&view, &loop, keys_fd);
		terminal_close();
	}
	view_free(&view);
	loop_close(&loop);
	messages_release();
	return view.error ? EXIT_FAILURE : EXIT_SUCCESS;
}

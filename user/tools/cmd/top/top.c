// SPDX-License-Identifier: MIT
/* The loop: wait for a key, a report or a signal, and draw. */
#include "cmd/top/top.h"

#include <errno.h>
#include <sys/eventfd.h>

#include "base/clock.h"
#include "cmd/top/draw.h"
#include "cmd/top/messages.h"
#include "cmd/top/terminal.h"
#include "common/cli.h"

/* A key that is held down must not keep the screen from being drawn. */
#define KEYS_NS (50 * NS_PER_MS)

struct loop {
	struct view view;
	int wake_fd;
	uint64_t shown_ns; /* when a playing replay last moved */
	bool stale;
	bool keys_left; /* perhaps in ncurses's own queue, where no poll sees them */
};

static void check(struct view *view, const char *what, int err)
{
	if (!err)
		return;
	cli_say("%s: %s", what, strerror(-err));
	view->error = err;
}

/* The rows point at tenants, which any report may move. */
static void arrange(struct view *view)
{
	view_find_card(view);
	check(view, "listing the processes", table_arrange(view));
}

static void take_news(struct loop *loop)
{
	struct view *view = &loop->view;
	struct owner owner;
	eventfd_t count;
	int err;

	eventfd_read(loop->wake_fd, &count);
	while (owners_take_answer(view->owners, &owner))
		tenants_set_owner(&view->model.tenants, &owner);
	err = view->paused ? -EAGAIN : sampler_take(view->sampler, &view->model.frame);
	if (!err)
		err = model_advance(&view->model, view->model.report + 1);
	check(view, "taking a snapshot", err == -EAGAIN ? 0 : err);
}

static void take_keys(struct loop *loop)
{
	uint64_t deadline_ns = monotonic_ns() + KEYS_NS;
	struct view *view = &loop->view;

	do {
		int key = terminal_key();

		loop->keys_left = key != TERMINAL_NO_KEY;
		if (!loop->keys_left)
			break;
		keys_press(view, key);
		arrange(view);
	} while (!view->quit && !view->error && monotonic_ns() < deadline_ns);
}

static uint64_t next_step_ns(const struct loop *loop)
{
	return loop->shown_ns + min_u64(loop->view.interval_ns, INT64_MAX);
}

static void tend_replay(struct loop *loop)
{
	struct view *view = &loop->view;

	if (!view->paused && monotonic_ns() >= next_step_ns(loop)) {
		loop->shown_ns = monotonic_ns();
		loop->stale = true;
		view_move_replay(view, 1);
	}
	if (!view->error)
		view->error = replay_do_chores(view->replay, &loop->stale);
}

static void tend_notice(struct loop *loop)
{
	struct view *view = &loop->view;

	if (messages_poll()) {
		view_notice(view, "%s", messages_at(messages_count() - 1));
		loop->stale = true;
	} else if (*view->notice && monotonic_ns() >= view->notice_until_ns) {
		*view->notice = '\0';
		loop->stale = true;
	}
}

static void draw(struct loop *loop)
{
	const struct canvas *canvas = terminal_begin();

	loop->stale = false;
	arrange(&loop->view);
	check(&loop->view, "drawing", canvas ? 0 : -ENOMEM);
	if (loop->view.error)
		return;
	draw_view(&loop->view, canvas);
	terminal_show();
}

static uint64_t next_deadline_ns(const struct loop *loop)
{
	const struct view *view = &loop->view;
	uint64_t deadline_ns = *view->notice ? view->notice_until_ns : TERMINAL_NO_DEADLINE;

	if (loop->keys_left || (view->replay && replay_has_chores(view->replay)))
		return 0;
	return view->replay && !view->paused ? min_u64(deadline_ns, next_step_ns(loop)) :
					       deadline_ns;
}

static void turn(struct loop *loop)
{
	struct view *view = &loop->view;
	bool was_paused = view->paused;
	unsigned int events;

	tend_notice(loop);
	if (loop->stale)
		draw(loop);
	events = view->error ? TERMINAL_QUIT : terminal_wait(loop->wake_fd, next_deadline_ns(loop));
	view->quit = events & TERMINAL_QUIT;
	loop->stale = events || loop->keys_left;
	/* Keys come first, so that they act on what was on the screen. */
	if (!view->quit && (events & TERMINAL_KEYS || loop->keys_left))
		take_keys(loop);
	if (view->quit || view->error)
		return;
	if (view->replay)
		tend_replay(loop);
	else if (events & TERMINAL_WOKEN || was_paused)
		take_news(loop);
}

static void start_loop(struct loop *loop, const char *origin, uint64_t interval_ns)
{
	*loop = (struct loop){
		.view = { .origin = origin,
			  .interval_ns = interval_ns,
			  .table = { .scope = DRMSCOPE_SCOPE_PROCESS, .sort = FIELD_BUSY } },
		.wake_fd = -1,
		.stale = true,
	};
}

static int end_loop(struct loop *loop)
{
	struct view *view = &loop->view;

	sampler_stop(view->sampler);
	owners_stop(view->owners);
	replay_close(view->replay);
	close_fd(&loop->wake_fd);
	vec_free(&view->table.rows);
	model_free(&view->model);
	messages_release();
	return view->error ? EXIT_FAILURE : EXIT_SUCCESS;
}

static void run(struct loop *loop)
{
	struct view *view = &loop->view;

	if (!view->error)
		check(view, "setting the terminal up", terminal_open());
	if (view->error)
		return;
	while (!view->quit && !view->error)
		turn(loop);
	terminal_close();
}

static int start_threads(struct loop *loop, struct drmscope *monitor)
{
	struct view *view = &loop->view;
	int err;

	loop->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (loop->wake_fd < 0)
		return -errno;
	err = owners_start(view->origin, loop->wake_fd, &view->owners);
	return err ? err : sampler_start(monitor, view->interval_ns, loop->wake_fd, &view->sampler);
}

int top_watch(struct drmscope *monitor, const char *sysroot, uint64_t interval_ns)
{
	struct loop loop;

	start_loop(&loop, sysroot, interval_ns);
	if (!terminal_check()) {
		loop.view.error = -ENOTTY;
	} else {
		messages_hold();
		check(&loop.view, "starting a thread", start_threads(&loop, monitor));
	}
	if (!loop.view.sampler)
		drmscope_close(monitor);
	run(&loop);
	return end_loop(&loop);
}

int top_replay(const char *path, uint64_t interval_ns)
{
	struct view *view;
	struct loop loop;

	start_loop(&loop, path, interval_ns);
	view = &loop.view;
	view->paused = true;
	messages_hold();
	view->error = replay_open(path, &view->model, &view->replay);
	if (!view->error)
		view->error = replay_do_chores(view->replay, &loop.stale);
	if (!view->error && !terminal_check())
		view->error = -ENOTTY;
	run(&loop);
	return end_loop(&loop);
}

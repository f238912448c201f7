// SPDX-License-Identifier: MIT
#include "common/loop.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/signalfd.h>

#include "base/clock.h"
#include "base/util.h"

/* A stop signal that came while the signals were unblocked. */
static volatile sig_atomic_t deferred_signal;

int loop_init(struct loop *loop)
{
	sigset_t write_errors;
	int fd;

	/*
	 * If stdin, stdout or stderr is closed, no file that we open may get its descriptor number.
	 */
	do
		fd = open("/dev/null", O_RDONLY | O_CLOEXEC);
	while (fd >= 0 && fd <= STDERR_FILENO);
	close_fd(&fd);

	*loop = (struct loop){ 0 };
	sigemptyset(&write_errors);
	sigaddset(&write_errors, SIGPIPE);
	sigaddset(&write_errors, SIGXFSZ);
	pthread_sigmask(SIG_BLOCK, &write_errors, &loop->original_mask);
	sigemptyset(&loop->signals);
	loop->signal_fd = signalfd(-1, &loop->signals, SFD_CLOEXEC | SFD_NONBLOCK);
	return loop->signal_fd < 0 ? -errno : 0;
}

void loop_close(struct loop *loop)
{
	close_fd(&loop->signal_fd);
}

void loop_unblock_signals(const struct loop *loop)
{
	pthread_sigmask(SIG_UNBLOCK, &loop->signals, NULL);
}

void loop_block_signals(const struct loop *loop)
{
	pthread_sigmask(SIG_BLOCK, &loop->signals, NULL);
}

void loop_catch(struct loop *loop, int signal)
{
	sigaddset(&loop->signals, signal);
	loop_block_signals(loop);
	signalfd(loop->signal_fd, &loop->signals, 0);
}

static bool is_ignored(int signal)
{
	struct sigaction action;

	return !sigaction(signal, NULL, &action) && action.sa_handler == SIG_IGN;
}

void loop_catch_unless_ignored(struct loop *loop, int signal)
{
	if (!is_ignored(signal))
		loop_catch(loop, signal);
}

static void defer_signal(int signal)
{
	deferred_signal = signal;
}

static void catch_stop_signal(struct loop *loop, int signal)
{
	const struct sigaction once = { .sa_handler = defer_signal,
					.sa_flags = SA_RESTART | SA_RESETHAND };

	loop_catch(loop, signal);
	sigaction(signal, &once, NULL);
}

void loop_catch_stop_signals(struct loop *loop)
{
	/* A script's background jobs start with SIGINT ignored, yet scripts stop us with it. */
	catch_stop_signal(loop, SIGINT);
	catch_stop_signal(loop, SIGTERM);
	if (!is_ignored(SIGHUP))
		catch_stop_signal(loop, SIGHUP);
}

int loop_wait(struct loop *loop, struct pollfd *fds, size_t count, uint64_t deadline_ns)
{
	struct pollfd all[1 + LOOP_MAX_FDS] = { { .fd = loop->signal_fd, .events = POLLIN } };
	struct signalfd_siginfo info = { .ssi_signo = deferred_signal };
	struct timespec timeout =
		to_timespec(info.ssi_signo ? 0 : sub_u64(deadline_ns, monotonic_ns()));

	assert(count <= LOOP_MAX_FDS);
	deferred_signal = 0;
	for (size_t i = 0; i < count; i++)
		all[1 + i] = (struct pollfd){ .fd = fds[i].fd, .events = fds[i].events };
	ppoll(all, 1 + count, &timeout, NULL);
	for (size_t i = 0; i < count; i++)
		fds[i].revents = all[1 + i].revents;
	if (!info.ssi_signo && (!all[0].revents || read(loop->signal_fd, &info, sizeof(info)) < 0))
		return 0;
	loop->sender = info.ssi_pid;
	return info.ssi_signo;
}

void timer_init(struct timer *timer, uint64_t interval_ns, uint64_t now_ns)
{
	*timer = (struct timer){ .interval_ns = interval_ns, .due_ns = now_ns + interval_ns };
}

void timer_advance(struct timer *timer, uint64_t now_ns)
{
	timer->due_ns += timer->interval_ns;
	if (timer->due_ns < now_ns + timer->interval_ns / 2)
		timer->due_ns = now_ns + timer->interval_ns;
}

bool timer_expired(struct timer *timer, uint64_t now_ns)
{
	if (now_ns < timer->due_ns)
		return false;
	timer_advance(timer, now_ns);
	return true;
}

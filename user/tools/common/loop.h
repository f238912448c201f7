/* SPDX-License-Identifier: MIT */
/*
 * The event loop of every command: one call that waits for signals, descriptors and a deadline.
 *
 *	while (!loop_wait(&loop, fds, ARRAY_SIZE(fds), timer.due_ns)) {
 *		if (fds[0].revents)
 *			...
 *		if (timer_expired(&timer, monotonic_ns()))
 *			...
 *	}
 */
#ifndef COMMON_LOOP_H
#define COMMON_LOOP_H

#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

#define LOOP_MAX_FDS	 8
#define LOOP_NO_DEADLINE UINT64_MAX

struct loop {
	int signal_fd;
	sigset_t signals;	/* those that loop_wait() returns */
	sigset_t original_mask; /* for a child to restore before exec */
	pid_t sender;		/* of the signal last returned; 0 if the kernel sent it */
};

/*
 * Call it before starting a thread. It blocks SIGPIPE and SIGXFSZ, so that a write fails instead.
 * If stdin, stdout or stderr is closed, it opens /dev/null there, read-only and close-on-exec.
 * Returns 0 or -errno. loop_close() is safe either way, and leaves the signals blocked.
 */
int loop_init(struct loop *loop);
void loop_close(struct loop *loop);

/* Blocks @signal and has loop_wait() return it. Its disposition does not change. */
void loop_catch(struct loop *loop, int signal);
/* The same, unless our parent has set it to be ignored, as nohup does. */
void loop_catch_unless_ignored(struct loop *loop, int signal);
/* Catches SIGINT and SIGTERM, and SIGHUP unless it is ignored. Not for a parent of a command. */
void loop_catch_stop_signals(struct loop *loop);

/*
 * Put these around a call that may block for ever, such as a write to a pipe. In between, the
 * first signal of loop_catch_stop_signals() is kept for loop_wait(), and the second one kills.
 * Any other signal has its usual effect.
 */
void loop_unblock_signals(const struct loop *loop);
void loop_block_signals(const struct loop *loop);

/*
 * Sleeps until a signal comes, one of @fds is ready or the monotonic @deadline_ns passes. Sets
 * `revents` as poll() does. Returns one pending signal, or 0.
 */
int loop_wait(struct loop *loop, struct pollfd *fds, size_t count, uint64_t deadline_ns);

/* A periodic timer. Give its `due_ns` to loop_wait(). */
struct timer {
	uint64_t interval_ns;
	uint64_t due_ns;
};

/* The timer is first due one interval after @now_ns. */
void timer_init(struct timer *timer, uint64_t interval_ns, uint64_t now_ns);
/* Moves on to the next period. Periods that were missed are skipped. */
void timer_advance(struct timer *timer, uint64_t now_ns);
/* Whether the timer is due. If so, it is advanced. */
bool timer_expired(struct timer *timer, uint64_t now_ns);

#endif

// SPDX-License-Identifier: MIT
#include "common/ticker.h"

#include <poll.h>

#include "base/clock.h"
#include "base/util.h"

static const int stop_signals[] = { SIGINT, SIGTERM, SIGHUP };
static volatile sig_atomic_t stopped;

static void note_stop(int signal)
{
	(void)signal;
	stopped = 1;
}

void ticker_catch_signals(void)
{
	/* A report that is being written is finished first. A second signal does not wait for that.
	 */
	const struct sigaction action = { .sa_handler = note_stop,
					  .sa_flags = SA_RESTART | SA_RESETHAND };
	struct sigaction hangup;

	sigaction(SIGINT, &action, NULL);
	sigaction(SIGTERM, &action, NULL);
	if (!sigaction(SIGHUP, NULL, &hangup) && hangup.sa_handler != SIG_IGN) /* as under nohup */
		sigaction(SIGHUP, &action, NULL);
	signal(SIGPIPE, SIG_IGN);
}

void ticker_start(struct ticker *ticker, uint64_t interval_ns)
{
	ticker->interval_ns = interval_ns;
	ticker->next_ns = monotonic_ns() + interval_ns;
}

bool ticker_wait(struct ticker *ticker)
{
	struct pollfd output = { .fd = STDOUT_FILENO }; /* asks only for errors */
	sigset_t blocked, saved;
	uint64_t now_ns;

	sigemptyset(&blocked);
	for (size_t i = 0; i < ARRAY_SIZE(stop_signals); i++)
		sigaddset(&blocked, stop_signals[i]);
	pthread_sigmask(SIG_BLOCK, &blocked, &saved);
	while ((now_ns = monotonic_ns()) < ticker->next_ns && !stopped && !output.revents) {
		struct timespec left = to_timespec(ticker->next_ns - now_ns);

		ppoll(&output, 1, &left, &saved);
	}
	pthread_sigmask(SIG_SETMASK, &saved, NULL);

	/* After a stop or a slow reader, carry on from here and do not hurry to catch up. */
	ticker->next_ns += ticker->interval_ns;
	if (ticker->next_ns < now_ns + ticker->interval_ns / 2)
		ticker->next_ns = now_ns + ticker->interval_ns;
	return !stopped && !(output.revents & (POLLERR | POLLHUP));
}

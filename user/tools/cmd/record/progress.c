// SPDX-License-Identifier: MIT
#include "cmd/record/progress.h"

#include <stdarg.h>
#include <sys/ioctl.h>

#include "base/clock.h"
#include "common/cli.h"

#define PERIOD_NS (250 * NS_PER_MS)

bool progress_is_due(struct progress *progress)
{
	uint64_t now_ns = monotonic_ns();
	pid_t foreground;

	if (!progress->wanted || now_ns < progress->next_ns)
		return false;
	progress->next_ns = now_ns + PERIOD_NS;
	/* This fails on a terminal that does not control us, where no shell will mind. */
	foreground = tcgetpgrp(STDERR_FILENO);
	return foreground <= 0 || foreground == getpgrp();
}

/* A line that wrapped could not be drawn over. */
void progress_draw(struct progress *progress, const char *line)
{
	struct winsize size = { 0 };

	ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
	fprintf(stderr, "\r%.*s\033[K", size.ws_col ? size.ws_col - 1 : 79, line);
	progress->drawn = true;
}

void progress_clear(struct progress *progress)
{
	if (progress->drawn)
		fputs("\r\033[K", stderr);
	progress->drawn = false;
}

void progress_say(struct progress *progress, const char *format, ...)
{
	char message[1024];
	va_list args;

	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	progress_clear(progress);
	cli_say("%s", message);
}

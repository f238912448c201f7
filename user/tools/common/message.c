// SPDX-License-Identifier: MIT
#include "common/message.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>

#include "base/text.h"

int out_of_memory_status = EXIT_FAILURE;
static bool has_status_line;

static void PRINTF_LIKE(1, 0) say(const char *format, va_list args)
{
	char message[1024], safe[4 * sizeof(message)];

	vsnprintf(message, sizeof(message), format, args);
	fprintf(stderr, "%sdrmscope: %s\n", has_status_line ? "\r\033[K" : "",
		text_escape(safe, sizeof(safe), message));
	has_status_line = false;
}

void cli_say(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	say(format, args);
	va_end(args);
}

void cli_usage_error(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	say(format, args);
	va_end(args);
	exit(EXIT_USAGE);
}

void exit_out_of_memory(void)
{
	cli_say("%s", strerror(ENOMEM));
	_exit(out_of_memory_status);
}

void cli_status(const char *line)
{
	pid_t foreground = tcgetpgrp(STDERR_FILENO);
	struct winsize size = { 0 };

	/* A background job must not draw over the shell's prompt. */
	if (foreground > 0 && foreground != getpgrp())
		return;
	/* A line that wrapped could not be redrawn. */
	ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
	fprintf(stderr, "\r%.*s\033[K", size.ws_col ? size.ws_col - 1 : 79, line);
	has_status_line = true;
}

int cli_flush(void)
{
	int err;

	if (!fflush(stdout) && !ferror(stdout))
		return 0;
	err = errno ? errno : EIO;
	if (err != EPIPE)
		cli_say("writing the output: %s", strerror(err));
	return -err;
}

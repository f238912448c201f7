// SPDX-License-Identifier: MIT
#include "common/message.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"

static void PRINTF_LIKE(1, 0) say(const char *format, va_list args)
{
	char message[1024], safe[4 * sizeof(message)];

	vsnprintf(message, sizeof(message), format, args);
	fprintf(stderr, "drmscope: %s\n", text_escape(safe, sizeof(safe), message));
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

// SPDX-License-Identifier: MIT
#include "base/log.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

void log_message(const struct log *log, enum drmscope_log_level level, const char *format, ...)
{
	int saved_errno = errno;
	char message[1024];
	va_list args;

	if (!log->write)
		return;
	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	log->write(log->context, level, message);
	errno = saved_errno;
}

/* SPDX-License-Identifier: MIT */
#ifndef BASE_LOG_H
#define BASE_LOG_H

#include "base/util.h"
#include "drmscope.h"

struct log {
	drmscope_log_fn write;
	void *context;
};

void log_message(const struct log *log, enum drmscope_log_level level, const char *format, ...)
	PRINTF_LIKE(3, 4);

/* Logs why a call fails, and evaluates to @err for the caller to return. */
#define log_error(log, err, ...) (log_message(log, DRMSCOPE_LOG_ERROR, __VA_ARGS__), (err))

#endif

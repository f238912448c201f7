/* SPDX-License-Identifier: MIT */
/* Messages to the user. Each is one line on stderr, with untrusted bytes escaped. */
#ifndef COMMON_MESSAGE_H
#define COMMON_MESSAGE_H

#include "base/util.h"

#define EXIT_USAGE 2

void cli_say(const char *format, ...) PRINTF_LIKE(1, 2);
/* Prints the message and exits with EXIT_USAGE. */
_Noreturn void cli_usage_error(const char *format, ...) PRINTF_LIKE(1, 2);

/* The exit status of need_memory(); EXIT_FAILURE unless the command sets another. */
extern int out_of_memory_status;
/* Takes the result of an allocation. If that failed, it prints a message and exits. */
#define need_memory(result)                     \
	({                                      \
		__auto_type result_ = (result); \
		if (!result_)                   \
			exit_out_of_memory();   \
		result_;                        \
	})
_Noreturn void exit_out_of_memory(void);
/* Appends a zeroed item and gives its address, or exits likewise. */
#define vec_add(vec) need_memory(vec_push(vec))

/* Redraws a status line on stderr, which must be a terminal. The next message erases it. */
void cli_status(const char *line);

/* Flushes stdout. Returns 0, -EPIPE if its reader has gone, or another error after a message. */
int cli_flush(void);

#endif

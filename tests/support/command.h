/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Running shell commands. Each test is a process of its own, so whatever the helpers in this folder
 * return stays valid until the test ends, and need not be freed. A helper that fails aborts the
 * test.
 */
#ifndef TESTS_COMMAND_H
#define TESTS_COMMAND_H

#include <stdio.h>
#include <sys/types.h>

#include "base/util.h"

struct result {
	int status; /* as the shell gives it: 128 + N after signal N */
	const char *out;
	const char *err;
};

/* A background command. It has its own process group, which is killed when the test ends. */
struct child {
	pid_t pid;
	FILE *out;
	FILE *err;
};

_Noreturn void give_up(const char *format, ...) PRINTF_LIKE(1, 2);

/* Keeps @memory reachable, so that the leak checker reports only the product's leaks. */
void *kept(void *memory);
const char *formatted(const char *format, ...) PRINTF_LIKE(1, 2);

struct result run(const char *format, ...) PRINTF_LIKE(1, 2);
/* The output of a command that must succeed. */
const char *must(const char *format, ...) PRINTF_LIKE(1, 2);

/* Begin with "exec" for the pid to be the command's own. */
struct child start(const char *format, ...) PRINTF_LIKE(1, 2);
/* The child's next line, without its newline; NULL at the end. */
const char *next_line(struct child *child);
/* Sends @signal unless it is 0, and waits. `out` is what had not been read. */
struct result finish(struct child *child, int signal);

int count_lines(const char *text);
void sleep_ms(unsigned int ms);

#endif

// SPDX-License-Identifier: GPL-2.0
/*
 * crowd COUNT: starts so many idle processes with 16 open files each, prints its pid, and waits for
 * them. They share their memory, which makes thousands affordable under emulation.
 */
#include <err.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define OPEN_FILES  16
#define STACK_BYTES 8192

static int idle(void *unused)
{
	(void)unused;
	return pause();
}

int main(int argc, char **argv)
{
	long count = argc == 2 ? strtol(argv[1], NULL, 10) : 0;
	char *stacks = count > 0 ? calloc(count, STACK_BYTES) : NULL;

	if (!stacks)
		errx(2, "usage: crowd COUNT");
	closefrom(STDERR_FILENO + 1);
	for (int fd = STDERR_FILENO + 1; fd < OPEN_FILES; fd++)
		if (open("/dev/null", O_RDONLY | O_CLOEXEC) < 0)
			err(1, "/dev/null");
	for (long i = 1; i <= count; i++)
		if (clone(idle, stacks + i * STACK_BYTES, CLONE_VM | SIGCHLD, NULL) < 0)
			err(1, "process %ld", i);
	dprintf(STDOUT_FILENO, "%d\n", getpid());
	while (wait(NULL) > 0)
		;
	free(stacks);
	return 0;
}

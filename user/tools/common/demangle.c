// SPDX-License-Identifier: MIT
#include "common/demangle.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/wait.h>

#include "base/dlopen.h"
#include "common/message.h"

#define CPU_LIMIT_US 100000 /* for each symbol */
#define MAX_FAILURES 3
#define TEXT_BYTES   4097 /* a longer name is cut */

static char *(*cxa_demangle)(const char *symbol, char *buffer, size_t *length, int *status);

static _Noreturn void be_helper(int socket)
{
	char symbol[TEXT_BYTES];
	sigset_t signals;
	ssize_t size;

	dup2(socket, STDIN_FILENO);
	close_range(STDIN_FILENO + 1, ~0U, 0);
	signal(SIGPROF, SIG_DFL);
	sigfillset(&signals);
	sigdelset(&signals, SIGPROF);
	sigprocmask(SIG_SETMASK, &signals, NULL);
	while ((size = read(STDIN_FILENO, symbol, sizeof(symbol) - 1)) > 0) {
		char *name;

		symbol[size] = '\0';
		setitimer(ITIMER_PROF, &(struct itimerval){ .it_value.tv_usec = CPU_LIMIT_US },
			  NULL);
		name = cxa_demangle(symbol, NULL, NULL, NULL);
		if (name)
			copy_text(symbol, sizeof(symbol), name);
		send(STDIN_FILENO, symbol, strlen(symbol) + 1, MSG_NOSIGNAL);
		free(name);
	}
	_exit(0);
}

static bool start_helper(struct demangler *demangler)
{
	int sockets[2];
	pid_t helper;

	if (dl_load("libstdc++.so.6", (const char *[]){ "__cxa_demangle", NULL }, &cxa_demangle) ||
	    socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets))
		return false;
	helper = fork();
	if (!helper)
		be_helper(sockets[1]);
	close(sockets[1]);
	if (helper < 0) {
		close(sockets[0]);
		return false;
	}
	demangler->helper = helper;
	demangler->socket = sockets[0];
	return true;
}

static void stop_helper(struct demangler *demangler)
{
	if (!demangler->helper)
		return;
	shutdown(demangler->socket, SHUT_RDWR);
	close(demangler->socket);
	waitpid(demangler->helper, NULL, 0);
	demangler->helper = 0;
}

static const char *ask_helper(struct demangler *demangler, const char *symbol, char *name)
{
	/* The runtime would also take a name such as "f" for the type float. */
	if (!after_prefix(symbol, "_Z") || demangler->failures == MAX_FAILURES)
		return symbol;
	if ((demangler->helper || start_helper(demangler)) &&
	    send(demangler->socket, symbol, strlen(symbol), MSG_NOSIGNAL) > 0 &&
	    TEMP_FAILURE_RETRY(read(demangler->socket, name, TEXT_BYTES)) > 0)
		return name;
	stop_helper(demangler);
	demangler->failures++;
	return symbol;
}

const char *demangle(struct demangler *demangler, const char *symbol, size_t index)
{
	char name[TEXT_BYTES];

	need_memory(vec_extend(&demangler->names, index + 1));
	if (!demangler->names.items[index])
		demangler->names.items[index] =
			arena_strdup(&demangler->arena, ask_helper(demangler, symbol, name));
	need_memory(!demangler->arena.failed);
	return demangler->names.items[index];
}

void demangler_free(struct demangler *demangler)
{
	stop_helper(demangler);
	vec_free(&demangler->names);
	arena_free(&demangler->arena);
}

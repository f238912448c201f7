// SPDX-License-Identifier: GPL-2.0
#include "support/command.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/vec.h"

static VEC(void *) kept_memory;

void give_up(const char *format, ...)
{
	va_list args;

	fputs("# ", stderr);
	va_start(args, format);
	vfprintf(stderr, format, args);
	va_end(args);
	fputc('\n', stderr);
	abort();
}

void *kept(void *memory)
{
	if (!vec_append(&kept_memory, memory))
		give_up("out of memory");
	return memory;
}

#define FORMAT_INTO(text)                                 \
	do {                                              \
		va_list args;                             \
		va_start(args, format);                   \
		if (vasprintf(&(text), format, args) < 0) \
			give_up("out of memory");         \
		va_end(args);                             \
		kept(text);                               \
	} while (0)

const char *formatted(const char *format, ...)
{
	char *text;

	FORMAT_INTO(text);
	return text;
}

/*
 * The harness leaves a test through _exit() or abort(), so an exit handler would not run. This
 * starts a process that kills @group when the test's end of a pipe is closed.
 */
static void guard_group(pid_t group)
{
	int ends[2];
	char byte;

	if (pipe2(ends, O_CLOEXEC))
		give_up("pipe: %s", strerror(errno));
	if (fork()) {
		close(ends[0]);
		return;
	}
	setsid(); /* survive when the test's process group is killed */
	dup2(ends[0], STDIN_FILENO);
	close_range(STDIN_FILENO + 1, ~0U, 0);
	if (read(STDIN_FILENO, &byte, 1) <= 0)
		kill(-group, SIGKILL);
	_exit(0);
}

static struct child spawn(const char *command)
{
	int out[2], err = memfd_create("stderr", MFD_CLOEXEC);
	pid_t pid = err < 0 || pipe2(out, O_CLOEXEC) ? -1 : fork();

	if (pid < 0)
		give_up("starting %s: %s", command, strerror(errno));
	if (!pid) {
		setpgid(0, 0);
		signal(SIGINT, SIG_DFL); /* a shell that ran us in the background ignores it */
		signal(SIGPIPE, SIG_DFL);
		dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
		dup2(out[1], STDOUT_FILENO);
		dup2(err, STDERR_FILENO);
		execl("/bin/sh", "sh", "-c", command, NULL);
		_exit(127);
	}
	setpgid(pid, pid);
	close(out[1]);
	return (struct child){ .pid = pid, .out = fdopen(out[0], "r"), .err = fdopen(err, "r") };
}

struct child start(const char *format, ...)
{
	struct child child;
	char *command;

	FORMAT_INTO(command);
	child = spawn(command);
	guard_group(child.pid);
	return child;
}

static char *read_until(FILE *stream, int end)
{
	char *text = NULL;
	size_t size = 0;
	ssize_t length = getdelim(&text, &size, end, stream);

	kept(text);
	if (length > 0 && text[length - 1] == end)
		text[length - 1] = '\0';
	return length < 0 ? NULL : text;
}

const char *next_line(struct child *child)
{
	return read_until(child->out, '\n');
}

struct result finish(struct child *child, int signal)
{
	const char *out, *err;
	int status;

	if (signal)
		kill(child->pid, signal);
	out = child->out ? read_until(child->out, '\0') : NULL;
	if (waitpid(child->pid, &status, 0) < 0)
		give_up("waitpid: %s", strerror(errno));
	rewind(child->err);
	err = read_until(child->err, '\0');
	if (child->out)
		fclose(child->out);
	fclose(child->err);
	return (struct result){
		.status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status),
		.out = out ? out : "",
		.err = err ? err : "",
	};
}

struct result run(const char *format, ...)
{
	struct child child;
	char *command;

	FORMAT_INTO(command);
	child = spawn(command);
	return finish(&child, 0);
}

const char *must(const char *format, ...)
{
	struct result result;
	char *command;

	FORMAT_INTO(command);
	result = run("%s", command);
	if (result.status)
		give_up("`%s` gave status %d: %s", command, result.status, result.err);
	return result.out;
}

int count_lines(const char *text)
{
	int lines = 0;

	for (; (text = strchr(text, '\n')); text++)
		lines++;
	return lines;
}

void sleep_ms(unsigned int ms)
{
	struct timespec time = to_timespec(ms * NS_PER_MS);

	nanosleep(&time, NULL);
}

// SPDX-License-Identifier: MIT
#include <fcntl.h>
#include <sys/mman.h>

#include "cmd/top/top.h"

#define KEPT_LINES 32
#define LINE_BYTES 1024

/* Global, because a signal handler prints the messages. */
static struct {
	int file;
	int real_stderr;
	off_t read_up_to;
	size_t count;
	char lines[KEPT_LINES][LINE_BYTES];
} held = { .file = -1, .real_stderr = -1 };

void messages_hold(void)
{
	held.real_stderr = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	held.file = held.real_stderr < 0 ? -1 : memfd_create("messages", MFD_CLOEXEC);
	if (held.file < 0 || dup2(held.file, STDERR_FILENO) < 0) {
		close_fd(&held.file);
		close_fd(&held.real_stderr);
	}
}

void messages_release(void)
{
	char block[1024];
	ssize_t length;

	if (held.file < 0)
		return;
	dup2(held.real_stderr, STDERR_FILENO);
	for (off_t offset = 0; (length = pread(held.file, block, sizeof(block), offset)) > 0;
	     offset += length)
		if (write(STDERR_FILENO, block, length) != length)
			break;
	close_fd(&held.file);
	close_fd(&held.real_stderr);
}

bool messages_poll(void)
{
	size_t before = held.count;
	char line[LINE_BYTES];
	ssize_t length;

	while ((length = pread(held.file, line, sizeof(line) - 1, held.read_up_to)) > 0) {
		char *end = memchr(line, '\n', length);
		const char *text;

		if (!end && length < LINE_BYTES - 1)
			break; /* it is still being written */
		held.read_up_to += end ? end + 1 - line : length;
		*(end ? end : line + length) = '\0';
		text = after_prefix(line, "drmscope: ");
		copy_text(held.lines[held.count++ % KEPT_LINES], LINE_BYTES, text ? text : line);
	}
	return held.count != before;
}

size_t messages_count(void)
{
	return min_u64(held.count, KEPT_LINES);
}

const char *messages_at(size_t index)
{
	return held.lines[(held.count - messages_count() + index) % KEPT_LINES];
}

// SPDX-License-Identifier: MIT
#include "base/dir.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdalign.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/vfs.h>

#include "base/number.h"
#include "base/vec.h"

/* Without O_NONBLOCK a FIFO in a capture would hang the reader. */
#define OPEN_FLAGS (O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK)

#define BLOCK_BYTES 4096

struct open_file {
	char name[60];
	int fd;
};

struct dir {
	int fd;
	uint64_t keep_below; /* descriptors from here up are not kept; 0 off sysfs */
	VEC(struct open_file) files;
};

static int PRINTF_LIKE(2, 0) open_formatted(int flags, const char *format, va_list args)
{
	char path[PATH_MAX];

	if (vsnprintf(path, sizeof(path), format, args) >= (int)sizeof(path)) {
		errno = ENAMETOOLONG;
		return -1;
	}
	return open(path, flags);
}

struct dir *dir_open(const char *format, ...)
{
	struct rlimit limit;
	struct statfs fs;
	struct dir *dir;
	va_list args;
	int fd;

	va_start(args, format);
	fd = open_formatted(O_PATH | O_DIRECTORY | O_CLOEXEC, format, args);
	va_end(args);
	if (fd < 0)
		return NULL;

	dir = calloc(1, sizeof(*dir));
	if (!dir) {
		close(fd);
		errno = ENOMEM;
		return NULL;
	}
	dir->fd = fd;
	if (!fstatfs(fd, &fs) && fs.f_type == SYSFS_MAGIC && !getrlimit(RLIMIT_NOFILE, &limit))
		dir->keep_below = limit.rlim_cur / 2;
	return dir;
}

void dir_close(struct dir *dir)
{
	if (!dir)
		return;
	vec_for_each(file, &dir->files)
		close(file->fd);
	vec_free(&dir->files);
	close(dir->fd);
	free(dir);
}

static ssize_t read_all(int fd, char *buffer, size_t size)
{
	size_t used = 0;

	while (used < size) {
		ssize_t got = pread(fd, buffer + used, size - used, used);

		if (got < 0)
			return -errno;
		if (!got)
			break;
		used += got;
	}
	return used;
}

/* A sysfs attribute comes whole in one read, and each read from offset 0 asks the driver anew. */
static ssize_t read_kept(struct dir *dir, size_t index, void *buffer, size_t size)
{
	ssize_t got = pread(dir->files.items[index].fd, buffer, size, 0);

	if (got >= 0)
		return got;
	got = -errno;
	if (got == -ENODEV) { /* the file was removed, and may come back */
		close(dir->files.items[index].fd);
		vec_remove(&dir->files, index);
	}
	return got;
}

ssize_t dir_read_bytes(struct dir *dir, const char *name, void *buffer, size_t size)
{
	struct open_file *file = NULL;
	ssize_t got;
	int fd;

	if (!dir)
		return -ENOENT;
	for (size_t i = 0; i < dir->files.count; i++)
		if (streq(dir->files.items[i].name, name))
			return read_kept(dir, i, buffer, size);

	fd = openat(dir->fd, name, OPEN_FLAGS);
	if (fd < 0)
		return -errno;
	if ((uint64_t)fd < dir->keep_below && strlen(name) < sizeof(file->name))
		file = vec_push(&dir->files);
	if (file) {
		copy_text(file->name, sizeof(file->name), name);
		file->fd = fd;
		return read_kept(dir, dir->files.count - 1, buffer, size);
	}
	got = read_all(fd, buffer, size);
	close(fd);
	return got;
}

static int finish_text(char *buffer, size_t size, ssize_t got)
{
	size_t length = got < 0 ? 0 : strnlen(buffer, got);

	if (length == size) {
		buffer[0] = '\0';
		return -EFBIG;
	}
	while (length && isspace((unsigned char)buffer[length - 1]))
		length--;
	buffer[length] = '\0';
	if (got < 0)
		return got;
	return length ? 0 : -ENODATA;
}

int dir_read_text(struct dir *dir, const char *name, char *buffer, size_t size)
{
	return finish_text(buffer, size, dir_read_bytes(dir, name, buffer, size));
}

static ssize_t PRINTF_LIKE(3, 0)
	read_formatted(void *buffer, size_t size, const char *format, va_list args)
{
	int fd = open_formatted(OPEN_FLAGS, format, args);
	ssize_t got = fd < 0 ? -errno : read_all(fd, buffer, size);

	close_fd(&fd);
	return got;
}

ssize_t read_file_bytes(void *buffer, size_t size, const char *format, ...)
{
	va_list args;
	ssize_t got;

	va_start(args, format);
	got = read_formatted(buffer, size, format, args);
	va_end(args);
	return got;
}

int read_text_file(char *buffer, size_t size, const char *format, ...)
{
	va_list args;
	ssize_t got;

	va_start(args, format);
	got = read_formatted(buffer, size, format, args);
	va_end(args);
	return finish_text(buffer, size, got);
}

int dir_read_u64(struct dir *dir, const char *name, uint64_t *value)
{
	char text[32];
	int err = dir_read_text(dir, name, text, sizeof(text));

	if (err)
		return err;
	err = parse_u64(text, value);
	return err == -EINVAL ? -EBADMSG : err;
}

int dir_read_i64(struct dir *dir, const char *name, int64_t *value)
{
	char text[32];
	int err = dir_read_text(dir, name, text, sizeof(text));

	if (err)
		return err;
	err = parse_i64(text, value);
	return err == -EINVAL ? -EBADMSG : err;
}

bool dir_has(const struct dir *dir, const char *name)
{
	return dir && !faccessat(dir->fd, name, F_OK, 0);
}

int dir_each(const struct dir *dir, const char *name, const char *prefix,
	     int (*visit)(const char *entry, void *context), void *context)
{
	struct dirent **entries;
	int count, result = 0;

	if (!dir)
		return -ENOENT;
	count = scandirat(dir->fd, name, &entries, NULL, versionsort);
	if (count < 0)
		return -errno;
	for (int i = 0; i < count; i++) {
		const char *entry = entries[i]->d_name;

		if (!result && entry[0] != '.' && after_prefix(entry, prefix))
			result = visit(entry, context);
		free(entries[i]);
	}
	free(entries);
	return result;
}

static int visit_entries(int fd, entry_fn visit, void *context)
{
	alignas(struct dirent64) char block[BLOCK_BYTES];
	ssize_t got;

	while ((got = getdents64(fd, block, sizeof(block))) > 0) {
		for (ssize_t at = 0; at < got;) {
			const struct dirent64 *entry = (const struct dirent64 *)(block + at);
			int result = entry->d_name[0] == '.' ? 0 : visit(fd, entry, context);

			if (result)
				return result;
			at += entry->d_reclen;
		}
	}
	return got ? -errno : 0;
}

int each_entry(entry_fn visit, void *context, const char *format, ...)
{
	va_list args;
	int fd, result;

	va_start(args, format);
	fd = open_formatted(OPEN_FLAGS | O_DIRECTORY, format, args);
	va_end(args);
	result = fd < 0 ? -errno : visit_entries(fd, visit, context);
	close_fd(&fd);
	return result;
}

/* Visits the @length bytes at @line, after which there must be room for one more. */
static int visit_line(char *line, size_t length, line_fn visit, void *context)
{
	char next = line[length];
	int result;

	line[length] = '\0';
	result = visit(line, context);
	line[length] = next;
	return result;
}

static int visit_lines(int fd, line_fn visit, void *context)
{
	char block[BLOCK_BYTES + 1] = "";
	size_t used = 0;
	ssize_t got;

	do {
		char *line = block, *end;

		got = read(fd, block + used, BLOCK_BYTES - used);
		if (got < 0)
			return -errno;
		used += got;
		while ((end = memchr(line, '\n', used)) || (used && !got) || used == BLOCK_BYTES) {
			size_t length = end ? (size_t)(end + 1 - line) : used;
			int result = visit_line(line, length, visit, context);

			if (result)
				return result;
			line += length;
			used -= length;
		}
		memmove(block, line, used);
	} while (got);
	return 0;
}

int each_line(line_fn visit, void *context, const char *format, ...)
{
	va_list args;
	int fd, result;

	va_start(args, format);
	fd = open_formatted(OPEN_FLAGS, format, args);
	va_end(args);
	result = fd < 0 ? -errno : visit_lines(fd, visit, context);
	close_fd(&fd);
	return result;
}

const char *dir_strerror(int err)
{
	switch (-err) {
	case ENOENT:
		return "does not exist";
	case ENODATA:
		return "is empty";
	case EFBIG:
		return "is too long";
	case EBADMSG:
		return "does not hold what it should";
	case ERANGE:
		return "holds a value that no card can have";
	default:
		return NULL;
	}
}

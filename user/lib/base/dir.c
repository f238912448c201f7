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

struct known_file {
	char name[60];
	int fd;		 /* -1 unless it is kept open */
	uint32_t misses; /* reads asked for since it last gave data or an error */
	int miss;	 /* what it gave instead */
};

struct dir {
	int fd;
	uint64_t keep_below; /* only descriptors below this are kept open; 0 outside sysfs */
	bool caches_misses;
	VEC(struct known_file) files;
	size_t last_found;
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

struct dir *dir_cache_misses(struct dir *dir, bool enable)
{
	if (dir)
		dir->caches_misses = enable;
	return dir;
}

void dir_close(struct dir *dir)
{
	if (!dir)
		return;
	vec_for_each(file, &dir->files)
		close_fd(&file->fd);
	vec_free(&dir->files);
	close(dir->fd);
	free(dir);
}

int open_to_read(const char *format, ...)
{
	va_list args;
	int fd;

	va_start(args, format);
	fd = open_formatted(OPEN_FLAGS, format, args);
	va_end(args);
	return fd < 0 ? -errno : fd;
}

static int open_below(const struct dir *dir, const char *name)
{
	int fd = openat(dir->fd, name, OPEN_FLAGS);

	return fd < 0 ? -errno : fd;
}

ssize_t fd_read_bytes(int fd, void *buffer, size_t size)
{
	size_t used = 0;
	ssize_t got = 0;

	if (fd < 0)
		return fd;
	while (used < size && (got = pread(fd, (char *)buffer + used, size - used, used)) > 0)
		used += got;
	got = got < 0 ? -errno : (ssize_t)used;
	close(fd);
	return got;
}

/* NULL if there is nothing to remember about the file, or no room to. */
static struct known_file *find_or_add(struct dir *dir, const char *name)
{
	struct known_file *added = NULL;

	/* Each snapshot reads the files in the same order, so the next one is tried first. */
	for (size_t i = 0; i < dir->files.count; i++) {
		dir->last_found = (dir->last_found + 1) % dir->files.count;
		if (streq(dir->files.items[dir->last_found].name, name))
			return &dir->files.items[dir->last_found];
	}
	if ((dir->keep_below || dir->caches_misses) && strlen(name) < sizeof(added->name))
		added = vec_push(&dir->files);
	if (added) {
		copy_text(added->name, sizeof(added->name), name);
		added->fd = -1;
	}
	return added;
}

/* A sysfs attribute comes whole in one read, and each read at offset 0 asks the driver again. */
static ssize_t read_known(struct dir *dir, struct known_file *file, void *buffer, size_t size)
{
	int fd = file->fd < 0 ? open_below(dir, file->name) : file->fd;
	ssize_t got;

	if (fd < 0 || (uint64_t)fd >= dir->keep_below)
		return fd_read_bytes(fd, buffer, size);
	file->fd = fd;
	got = pread(fd, buffer, size, 0);
	if (got < 0)
		got = -errno;
	if (got == -ENODEV) /* the file was removed, and may come back */
		close_fd(&file->fd);
	return got;
}

ssize_t dir_read_bytes(struct dir *dir, const char *name, void *buffer, size_t size)
{
	struct known_file *file;
	ssize_t got;

	if (!dir)
		return -ENOENT;
	file = find_or_add(dir, name);
	if (!file)
		return fd_read_bytes(open_below(dir, name), buffer, size);
	if (!is_power_of_two(++file->misses))
		return file->miss;
	got = read_known(dir, file, buffer, size);
	if (dir->caches_misses && (!got || got == -ENOENT || got == -EOPNOTSUPP))
		file->miss = got;
	else
		file->misses = 0;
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

int fd_read_text(int fd, char *buffer, size_t size)
{
	return finish_text(buffer, size, fd_read_bytes(fd, buffer, size));
}

static int content_error(int parse_error)
{
	return parse_error == -EINVAL ? -EBADMSG : parse_error;
}

int dir_read_u64(struct dir *dir, const char *name, uint64_t *value)
{
	char text[32];
	int err = dir_read_text(dir, name, text, sizeof(text));

	return err ? err : content_error(parse_u64(text, value));
}

int dir_read_i64(struct dir *dir, const char *name, int64_t *value)
{
	char text[32];
	int err = dir_read_text(dir, name, text, sizeof(text));

	return err ? err : content_error(parse_i64(text, value));
}

int fd_read_u64(int fd, uint64_t *value)
{
	char text[32];
	int err = fd_read_text(fd, text, sizeof(text));

	return err ? err : content_error(parse_u64(text, value));
}

bool dir_has(const struct dir *dir, const char *name)
{
	return dir && !faccessat(dir->fd, name, F_OK, 0);
}

static int compare_versions(const void *left, const void *right)
{
	return strverscmp(*(char *const *)left, *(char *const *)right);
}

struct match match_begin(const char *pattern, const char *format, ...)
{
	char dir[PATH_MAX], escaped[3 * PATH_MAX], *end = escaped;
	struct match match = { 0 };
	va_list args;

	va_start(args, format);
	match.dir_length = vsnprintf(dir, sizeof(dir), format, args);
	va_end(args);
	for (const char *at = dir; *at; *end++ = *at++)
		if (strchr("*?[]{},\\", *at))
			*end++ = '\\';
	snprintf(end, PATH_MAX, "/%s", pattern);
	if (match.dir_length < sizeof(dir) &&
	    !glob(escaped, GLOB_BRACE | GLOB_NOSORT, NULL, &match.all))
		qsort(match.all.gl_pathv, match.all.gl_pathc, sizeof(char *), compare_versions);
	return match;
}

bool match_next(struct match *match)
{
	if (match->next == match->all.gl_pathc)
		return false;
	match->path = match->all.gl_pathv[match->next++];
	match->name = match->path + match->dir_length + 1;
	return true;
}

void match_end(struct match *match)
{
	globfree(&match->all);
}

int fd_each_entry(int fd, entry_fn visit, void *context)
{
	int open_fd CLEANUP(close_fd) = fd;
	alignas(struct dirent64) char block[BLOCK_BYTES];
	ssize_t got;

	if (fd < 0)
		return fd;
	while ((got = getdents64(open_fd, block, sizeof(block))) > 0) {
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

int fd_each_line(int fd, line_fn visit, void *context)
{
	int open_fd CLEANUP(close_fd) = fd;
	char block[BLOCK_BYTES + 1] = "";
	size_t used = 0;
	ssize_t got;

	if (fd < 0)
		return fd;
	do {
		char *line = block, *end;

		got = read(open_fd, block + used, BLOCK_BYTES - used);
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

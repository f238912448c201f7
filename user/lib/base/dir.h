/* SPDX-License-Identifier: MIT */
/*
 * Reading small files and listing directories. On sysfs a file of a `struct dir` stays open after
 * its first read, which saves the path walk and keeps no device awake. A directory belongs to one
 * thread at a time.
 *
 * Errors are negative errnos. Bad contents have their own: -ENODATA for an empty file, -EFBIG for
 * an oversized one, -EBADMSG for one that does not parse and -ERANGE for a number too large.
 */
#ifndef BASE_DIR_H
#define BASE_DIR_H

#include <dirent.h>
#include <glob.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/util.h"

struct dir;

/* Opens the path that @format gives. NULL, with errno set, on failure. */
struct dir *dir_open(const char *format, ...) PRINTF_LIKE(1, 2);
void dir_close(struct dir *dir);

/*
 * With @enable, a file that is missing, unsupported or empty is tried again only at the 2nd, 4th,
 * 8th request and so on. Drivers add files soon after their node, and rarely later. Returns @dir.
 */
struct dir *dir_cache_misses(struct dir *dir, bool enable);

/* All of these accept a NULL directory, in which no file exists. */
ssize_t dir_read_bytes(struct dir *dir, const char *name, void *buffer, size_t size);
/* The text up to the first NUL, without white space at its end. */
int dir_read_text(struct dir *dir, const char *name, char *buffer, size_t size);
int dir_read_u64(struct dir *dir, const char *name, uint64_t *value);
int dir_read_i64(struct dir *dir, const char *name, int64_t *value);
bool dir_has(const struct dir *dir, const char *name);

/* Returns a descriptor or an error. The fd_ functions accept either, and close the descriptor. */
int open_to_read(const char *format, ...) PRINTF_LIKE(1, 2);
ssize_t fd_read_bytes(int fd, void *buffer, size_t size);
int fd_read_text(int fd, char *buffer, size_t size);
int fd_read_u64(int fd, uint64_t *value);

/*
 * These call @visit for each entry of a directory, in no order, or for each line of a file, until a
 * call returns other than 0. They return that result, and allocate nothing. A line has its newline,
 * and one that is too long comes in pieces.
 */
typedef int (*entry_fn)(int dir_fd, const struct dirent64 *entry, void *context);
typedef int (*line_fn)(const char *line, void *context);
int fd_each_entry(int fd, entry_fn visit, void *context);
int fd_each_line(int fd, line_fn visit, void *context);

/* The same for the path that the last arguments give, as for printf(). */
#define read_file_bytes(buffer, size, ...) fd_read_bytes(open_to_read(__VA_ARGS__), buffer, size)
#define read_text_file(buffer, size, ...)  fd_read_text(open_to_read(__VA_ARGS__), buffer, size)
#define read_u64_file(value, ...)	   fd_read_u64(open_to_read(__VA_ARGS__), value)
#define each_entry(visit, context, ...)	   fd_each_entry(open_to_read(__VA_ARGS__), visit, context)
#define each_line(visit, context, ...)	   fd_each_line(open_to_read(__VA_ARGS__), visit, context)

struct match {
	const char *path;
	const char *name; /* the end of the path, which the pattern matched */
	/* private: */
	glob_t all;
	size_t next;
	size_t dir_length;
};

struct match match_begin(const char *pattern, const char *format, ...) PRINTF_LIKE(2, 3);
bool match_next(struct match *match);
void match_end(struct match *match);

/*
 * Loops in version order over what the shell pattern @pattern, braces included, matches below the
 * directory that the last arguments give. The loop may be left at any point.
 */
#define for_each_match(file, pattern, ...)                                             \
	for (struct match file CLEANUP(match_end) = match_begin(pattern, __VA_ARGS__); \
	     match_next(&file);)

/* Words for a missing file or bad contents, to follow the file's name; NULL for other errors. */
const char *dir_strerror(int err);

#endif

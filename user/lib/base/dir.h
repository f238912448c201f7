/* SPDX-License-Identifier: MIT */
/*
 * Small files below one directory. On sysfs each stays open after its first read, which saves the
 * path walk and keeps no device awake. A directory belongs to one thread at a time.
 *
 * Errors are negative errnos. Bad contents have their own: -ENODATA for an empty file, -EFBIG for
 * an oversized one, -EBADMSG for one that does not parse and -ERANGE for a number too large.
 */
#ifndef BASE_DIR_H
#define BASE_DIR_H

#include <dirent.h>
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

/*
 * Calls @visit for each entry of the subdirectory @name ("." for @dir itself) that starts with
 * @prefix, in version order, until one call returns other than 0. Returns that result.
 */
int dir_each(const struct dir *dir, const char *name, const char *prefix,
	     int (*visit)(const char *entry, void *context), void *context);

/*
 * The same for the directory that @format gives, but for all entries and in no order, so that it
 * allocates nothing. @dir_fd is that directory's.
 */
typedef int (*entry_fn)(int dir_fd, const struct dirent64 *entry, void *context);
int each_entry(entry_fn visit, void *context, const char *format, ...) PRINTF_LIKE(3, 4);

/* The same for each line of a file, with its newline. One that is too long comes in pieces. */
typedef int (*line_fn)(const char *line, void *context);
int each_line(line_fn visit, void *context, const char *format, ...) PRINTF_LIKE(3, 4);

/* Like the dir_read_ functions, for a file that is read once and is named by @format. */
int read_text_file(char *buffer, size_t size, const char *format, ...) PRINTF_LIKE(3, 4);
int read_u64_file(uint64_t *value, const char *format, ...) PRINTF_LIKE(2, 3);
ssize_t read_file_bytes(void *buffer, size_t size, const char *format, ...) PRINTF_LIKE(3, 4);

/* Describes a missing file or bad contents, in words that follow its name; NULL for other errors.
 */
const char *dir_strerror(int err);

#endif

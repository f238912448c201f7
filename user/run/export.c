// SPDX-License-Identifier: MIT
#include "run/export.h"

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <sys/stat.h>

/* What cannot be replaced by renaming: a pipe, a device, or a name for an open descriptor. */
static bool is_stream(const char *path)
{
	struct stat status;

	return after_prefix(path, "/dev/std") || after_prefix(path, "/dev/fd/") ||
	       after_prefix(path, "/proc/") || (!stat(path, &status) && !S_ISREG(status.st_mode));
}

/* Follows links, so that it is the file that gets replaced and not a link to it. */
static int resolve(const char *path, char target[PATH_MAX])
{
	char copy[PATH_MAX], directory[PATH_MAX];
	const char *slash = strrchr(path, '/');

	if (realpath(path, target))
		return 0;
	if (errno != ENOENT || !*path || has_suffix(path, "/"))
		return -errno;
	copy_text(copy, sizeof(copy), path);
	if (!realpath(dirname(copy), directory))
		return -errno;
	if (snprintf(target, PATH_MAX, "%s/%s", directory, slash ? slash + 1 : path) >= PATH_MAX)
		return -ENAMETOOLONG;
	return 0;
}

bool export_is_same(const char *a, const char *b)
{
	char first[PATH_MAX], second[PATH_MAX];

	return !is_stream(a) && !resolve(a, first) && !resolve(b, second) && streq(first, second);
}

int export_check(const char *path)
{
	char target[PATH_MAX];
	struct stat status;
	int err;

	if (!stat(path, &status) && S_ISDIR(status.st_mode))
		return -EISDIR;
	if (is_stream(path))
		return access(path, W_OK) ? -errno : 0;
	err = resolve(path, target);
	if (!err && access(dirname(target), W_OK | X_OK))
		err = -errno;
	return err;
}

static mode_t mode_for(const char *target)
{
	mode_t mask = umask(0);
	struct stat status;

	umask(mask);
	return stat(target, &status) ? 0666 & ~mask : status.st_mode & 0777;
}

/* Closes @file. */
static int fill(FILE *file, outcome_writer write, const struct outcome *outcome, bool sync)
{
	int err = 0;

	write(file, outcome);
	if (fflush(file) || ferror(file) || (sync && fsync(fileno(file))))
		err = errno ? -errno : -EIO;
	return fclose(file) && !err ? -errno : err;
}

static int replace(const char *target, outcome_writer write, const struct outcome *outcome)
{
	char temporary[PATH_MAX + 16];
	FILE *file;
	int fd, err;

	snprintf(temporary, sizeof(temporary), "%s.XXXXXX", target);
	fd = mkstemp(temporary);
	if (fd < 0)
		return -errno;
	fchmod(fd, mode_for(target)); /* not every file system has modes */
	file = fdopen(fd, "w");
	err = file ? fill(file, write, outcome, true) : -errno;
	if (!file)
		close(fd);
	if (!err && rename(temporary, target))
		err = -errno;
	if (err)
		unlink(temporary);
	return err;
}

int export_write(const char *path, outcome_writer write, const struct outcome *outcome)
{
	char target[PATH_MAX];
	FILE *file;
	int err;

	if (!is_stream(path)) {
		err = resolve(path, target);
		return err ? err : replace(target, write, outcome);
	}
	file = fopen(path, "ae");
	return file ? fill(file, write, outcome, false) : -errno;
}

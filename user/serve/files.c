// SPDX-License-Identifier: MIT
#include "serve/files.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/util.h"

#define MAX_SECRET_BYTES 65536

int secret_read(const char *path, char **text)
{
	char buffer[MAX_SECRET_BYTES];
	FILE *file = fopen(path, "re");
	size_t length;
	int err;

	if (!file)
		return -errno;
	length = fread(buffer, 1, sizeof(buffer), file);
	err = ferror(file) ? -errno : 0;
	fclose(file);
	if (err || length == sizeof(buffer))
		return err ? err : -EFBIG;
	while (length && isspace((unsigned char)buffer[length - 1]))
		length--;
	*text = strndup(buffer, length);
	return *text ? 0 : -ENOMEM;
}

static int fill(int fd, const char *bytes, size_t length)
{
	while (length) {
		ssize_t written = write(fd, bytes, length);

		if (written < 0)
			return -errno;
		bytes += written;
		length -= written;
	}
	return fchmod(fd, 0644) ? -errno : 0;
}

int textfile_write(const char *path, const char *bytes, size_t length)
{
	char temporary[PATH_MAX];
	struct stat status;
	int fd, err;

	/* Renaming would replace even /dev/null. */
	if (!stat(path, &status) && !S_ISREG(status.st_mode))
		return S_ISDIR(status.st_mode) ? -EISDIR : -ENOTSUP;
	/* node_exporter reads only names that end in .prom. */
	if (snprintf(temporary, sizeof(temporary), "%s.XXXXXX", path) >= (int)sizeof(temporary))
		return -ENAMETOOLONG;
	fd = mkostemp(temporary, O_CLOEXEC);
	if (fd < 0)
		return -errno;
	err = fill(fd, bytes, length);
	if (close(fd) && !err)
		err = -errno;
	if (!err && rename(temporary, path))
		err = -errno;
	if (err)
		unlink(temporary);
	return err;
}

bool textfile_is_foreign(const char *path)
{
	char copy[PATH_MAX];
	struct stat status;

	copy_text(copy, sizeof(copy), path);
	return !stat(dirname(copy), &status) && status.st_uid != geteuid();
}

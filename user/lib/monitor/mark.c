// SPDX-License-Identifier: MIT
#include "base/mark.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/util.h"

static int append(const char *path, const struct mark_record *record)
{
	int fd = open(path, O_WRONLY | O_APPEND | O_NONBLOCK | O_NOCTTY | O_CLOEXEC), err;
	ssize_t written;

	/* A measurement removes its file when it ends. */
	if (fd < 0)
		return errno == ENOENT ? 0 : -errno;
	written = write(fd, record, sizeof(*record));
	err = written < 0 ? -errno : -ENOSPC;
	close(fd);
	return written == sizeof(*record) ? 0 : err;
}

int drmscope_mark(const char *name)
{
	const char *paths = secure_getenv(MARK_FILES_VARIABLE);
	struct mark_record record = { 0 };
	int err = 0;

	if (!paths)
		return 0;
	if (name && strlen(name) > DRMSCOPE_MARK_MAX)
		return -ENAMETOOLONG;
	copy_text(record.name, sizeof(record.name), name ? name : "");
	record.time_ns = monotonic_ns() - time_namespace_offset_ns("monotonic");
	while (*paths && !err) {
		size_t length = strcspn(paths, ":");
		char path[PATH_MAX];

		copy_text(path, min_u64(length + 1, sizeof(path)), paths);
		err = append(path, &record);
		paths += length + (paths[length] == ':');
	}
	return err;
}

// SPDX-License-Identifier: MIT
#include "session/mark_file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>
#include <sys/stat.h>

#include "base/util.h"
#include "common/message.h"

/* The marks that have been read are freed this many at a time. */
#define FREED_BYTES (4096 * sizeof(struct mark_record))

static int add_to_environment(const char *path)
{
	const char *outer = getenv(MARK_FILES_VARIABLE);
	char *paths;
	int err;

	need_memory(asprintf(&paths, "%s%s%s", path, outer ? ":" : "", outer ?: "") >= 0);
	err = setenv(MARK_FILES_VARIABLE, paths, 1) ? -errno : 0;
	free(paths);
	return err;
}

/*
 * The command may change its user, so anyone may write to the file. But its name is random and its
 * directory cannot be listed, so only the command can find it.
 */
int mark_file_open(struct mark_file *marks)
{
	char directory[] = "/dev/shm/drmscope-XXXXXX";
	uint64_t secret;
	int err;

	if (getrandom(&secret, sizeof(secret), 0) < 0 || !mkdtemp(directory))
		return -errno;
	snprintf(marks->path, sizeof(marks->path), "%s/%016" PRIx64, directory, secret);
	marks->fd = open(marks->path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	err = marks->fd < 0 || fchmod(marks->fd, 0622) || chmod(directory, 0711) ?
		      -errno :
		      add_to_environment(marks->path);
	if (err)
		mark_file_close(marks);
	return err;
}

void mark_file_close(struct mark_file *marks)
{
	char *slash = strrchr(marks->path, '/');

	if (!slash)
		return;
	close_fd(&marks->fd);
	unlink(marks->path);
	*slash = '\0';
	rmdir(marks->path);
	marks->path[0] = '\0';
}

bool mark_file_read(struct mark_file *marks, struct mark_record *record)
{
	if (!marks->path[0] ||
	    pread(marks->fd, record, sizeof(*record), marks->offset) != sizeof(*record))
		return false;
	record->name[DRMSCOPE_MARK_MAX] = '\0';
	marks->offset += sizeof(*record);
	if (marks->offset % FREED_BYTES == 0)
		fallocate(marks->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, marks->offset);
	return true;
}

// SPDX-License-Identifier: MIT
#include "record/trace_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/util.h"

bool trace_file_is_stream(const char *path)
{
	struct stat status;

	return streq(path, "-") || after_prefix(path, "/dev/std") ||
	       after_prefix(path, "/dev/fd/") || after_prefix(path, "/proc/self/fd/") ||
	       (!stat(path, &status) && !S_ISREG(status.st_mode));
}

static int open_stream(struct trace_file *file, const char *path)
{
	copy_text(file->name, sizeof(file->name), path);
	file->fd = streq(path, "-") ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0) :
				      open(path, O_WRONLY | O_APPEND | O_NOCTTY | O_CLOEXEC);
	return file->fd < 0 ? -errno : 0;
}

/* Not by mkstemp(), whose mode could be put right only by reading the umask, which is to set it. */
static int open_temporary(struct trace_file *file)
{
	const char *slash = strrchr(file->name, '/');
	int directory_length = slash ? slash + 1 - file->name : 0;
	char temporary[PATH_MAX];
	struct stat status;

	if (snprintf(temporary, sizeof(temporary), "%.*s.drmscope-%d-%llx", directory_length,
		     file->name, getpid(),
		     (unsigned long long)clock_ns(CLOCK_REALTIME)) >= (int)sizeof(temporary))
		return -ENAMETOOLONG;
	file->fd = open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
	if (file->fd < 0)
		return -errno;
	copy_text(file->temporary, sizeof(file->temporary), temporary);
	if (!stat(file->name, &status))
		fchmod(file->fd, status.st_mode & 0777); /* not every file system has modes */
	return 0;
}

int trace_file_open(struct trace_file *file, const char *path)
{
	struct stat status;

	*file = (struct trace_file){ .fd = -1, .is_stream = trace_file_is_stream(path) };
	if (file->is_stream)
		return open_stream(file, path);
	if (lstat(path, &status)) {
		if (errno != ENOENT)
			return -errno;
	} else if (S_ISLNK(status.st_mode) && realpath(path, file->name)) {
		return open_temporary(file); /* it is the file that gets replaced, not the link */
	}
	copy_text(file->name, sizeof(file->name), path);
	return open_temporary(file);
}

int trace_file_write(struct trace_file *file, const uint8_t *bytes, size_t size, size_t *written)
{
	for (*written = 0; *written < size;) {
		ssize_t count =
			TEMP_FAILURE_RETRY(write(file->fd, bytes + *written, size - *written));

		if (count <= 0)
			return count ? -errno : -EIO;
		*written += count;
	}
	return 0;
}

/* Where this cannot be done, Perfetto still opens the file, and ignores the last packet. */
void trace_file_cut(struct trace_file *file, uint64_t size)
{
	if (!file->is_stream)
		(void)!ftruncate(file->fd, size);
}

int trace_file_sync(struct trace_file *file)
{
	return file->is_stream || !fsync(file->fd) || errno == EINVAL ? 0 : -errno;
}

static int rename_unless_taken(const char *from, const char *to)
{
	if (!renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE))
		return 0;
	/* NFS and others know no such flag. */
	if ((errno != EINVAL && errno != ENOSYS) || link(from, to))
		return -errno;
	unlink(from);
	return 0;
}

static int take_free_name(struct trace_file *file)
{
	const char *slash = strrchr(file->name, '/'), *base = slash ? slash + 1 : file->name;
	const char *dot = strrchr(base, '.');
	const char *extension = dot && dot != base ? dot : base + strlen(base);
	int err = rename_unless_taken(file->temporary, file->name);
	char name[PATH_MAX];

	for (unsigned int number = 1; err == -EEXIST && number; number++) {
		if (snprintf(name, sizeof(name), "%.*s.%u%s", (int)(extension - file->name),
			     file->name, number, extension) >= (int)sizeof(name))
			return -ENAMETOOLONG;
		err = rename_unless_taken(file->temporary, name);
		if (!err)
			copy_text(file->name, sizeof(file->name), name);
	}
	return err;
}

int trace_file_publish(struct trace_file *file, bool replace)
{
	int err;

	if (!file->temporary[0])
		return 0;
	if (replace)
		err = rename(file->temporary, file->name) ? -errno : 0;
	else
		err = take_free_name(file);
	if (!err)
		file->temporary[0] = '\0';
	return err;
}

void trace_file_close(struct trace_file *file)
{
	close_fd(&file->fd);
	if (file->temporary[0])
		unlink(file->temporary);
	file->temporary[0] = '\0';
}

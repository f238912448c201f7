// SPDX-License-Identifier: MIT
#include "common/file.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "common/message.h"

bool output_file_is_stream(const char *path)
{
	struct stat status;

	return streq(path, "-") || after_prefix(path, "/dev/std") ||
	       after_prefix(path, "/dev/fd/") || after_prefix(path, "/proc/") ||
	       (!stat(path, &status) && !S_ISREG(status.st_mode));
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

bool output_file_is_same(const char *a, const char *b)
{
	char first[PATH_MAX], second[PATH_MAX];

	return !output_file_is_stream(a) && !resolve(a, first) && !resolve(b, second) &&
	       streq(first, second);
}

int output_file_check(const char *path)
{
	char target[PATH_MAX];
	struct stat status;
	int err;

	if (!stat(path, &status) && S_ISDIR(status.st_mode))
		return -EISDIR;
	if (output_file_is_stream(path))
		return streq(path, "-") || !access(path, W_OK) ? 0 : -errno;
	err = resolve(path, target);
	if (!err && access(dirname(target), W_OK | X_OK))
		err = -errno;
	return err;
}

bool output_file_succeeded(const char *path, int err)
{
	if (err)
		cli_say("cannot write %s: %s", path, strerror(-err));
	return !err;
}

bool output_file_can_write(const char *path)
{
	return !path || output_file_succeeded(path, output_file_check(path));
}

static int open_stream(struct output_file *file, const char *path)
{
	copy_text(file->name, sizeof(file->name), path);
	file->fd = streq(path, "-") ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0) :
				      open(path, O_WRONLY | O_APPEND | O_NOCTTY | O_CLOEXEC);
	return file->fd < 0 ? -errno : 0;
}

/* mkstemp() ignores the umask, and there is no thread-safe way to read that and apply it. */
static int open_temporary(struct output_file *file)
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

int output_file_open(struct output_file *file, const char *path)
{
	struct stat status;

	*file = (struct output_file){ .fd = -1, .is_stream = output_file_is_stream(path) };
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

int output_file_open_shared(struct output_file *file, const char *path)
{
	struct stat status;

	*file = (struct output_file){ .fd = -1 };
	/* Renaming would replace even /dev/null. */
	if (!stat(path, &status) && !S_ISREG(status.st_mode))
		return S_ISDIR(status.st_mode) ? -EISDIR : -ENOTSUP;
	if (snprintf(file->name, sizeof(file->name), "%s", path) >= (int)sizeof(file->name))
		return -ENAMETOOLONG;
	return open_temporary(file);
}

int output_file_write(struct output_file *file, const uint8_t *bytes, size_t size, size_t *written)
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

void output_file_cut(struct output_file *file, uint64_t size)
{
	if (!file->is_stream)
		(void)!ftruncate(file->fd, size);
}

int output_file_sync(struct output_file *file)
{
	return file->is_stream || !fsync(file->fd) || errno == EINVAL ? 0 : -errno;
}

static int rename_unless_taken(const char *from, const char *to)
{
	if (!renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE))
		return 0;
	/* NFS and some other file systems lack RENAME_NOREPLACE. */
	if ((errno != EINVAL && errno != ENOSYS) || link(from, to))
		return -errno;
	unlink(from);
	return 0;
}

static int take_free_name(struct output_file *file)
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

int output_file_publish(struct output_file *file, bool replace)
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

void output_file_close(struct output_file *file)
{
	close_fd(&file->fd);
	if (file->temporary[0])
		unlink(file->temporary);
	file->temporary[0] = '\0';
}

static int fill_stream(const struct output_file *file, int (*fill)(FILE *, const void *),
		       const void *context)
{
	int fd = fcntl(file->fd, F_DUPFD_CLOEXEC, 0), err;
	FILE *out = fd < 0 ? NULL : fdopen(fd, "w");

	if (!out) {
		err = -errno;
		close_fd(&fd);
		return err;
	}
	err = fill(out, context);
	if (!err && (fflush(out) || ferror(out)))
		err = errno ? -errno : -EIO;
	return fclose(out) && !err ? -errno : err;
}

int output_file_save(const char *path, int (*fill)(FILE *out, const void *context),
		     const void *context)
{
	struct output_file file;
	sigset_t deferred, saved;
	int err;

	/* A signal waits until the temporary file has been renamed or removed. */
	sigemptyset(&deferred);
	if (!output_file_is_stream(path))
		sigfillset(&deferred);
	signal(SIGXFSZ, SIG_IGN);
	pthread_sigmask(SIG_BLOCK, &deferred, &saved);

	err = output_file_open(&file, path);
	if (!err)
		err = fill_stream(&file, fill, context);
	if (!err)
		err = output_file_sync(&file);
	if (!err)
		err = output_file_publish(&file, true);
	output_file_close(&file);
	pthread_sigmask(SIG_SETMASK, &saved, NULL);
	return err;
}

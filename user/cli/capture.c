// SPDX-License-Identifier: MIT
#include "cli/devices.h"

#ifdef HAVE_LIBARCHIVE

#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <sys/stat.h>
#include <time.h>

struct request {
	struct cli cli;
	const char *file;
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct request *request = state->input;

	if (key == ARGP_KEY_INIT)
		state->child_inputs[0] = &request->cli;
	else if (key == 'o')
		request->file = argument;
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

static const struct argp argp = {
	.doc = "Save the files that drmscope reads, without serial numbers, as a .tar.gz. "
	       "--sysroot takes the folder that it is unpacked in.",
	.options =
		(const struct argp_option[]){
			{ "output", 'o', "FILE", 0, "Where to write it; - for stdout", 0 }, { 0 } },
	.parser = parse_option,
	.children = (const struct argp_child[]){ { .argp = &cli_monitor_argp }, { 0 } },
};

static int error_of(struct archive *archive)
{
	return archive_errno(archive) > 0 ? -archive_errno(archive) : -EIO;
}

static int add_entry(void *context, const struct drmscope_capture_entry *file)
{
	struct archive_entry *entry = archive_entry_new();
	struct archive *archive = context;
	bool written;

	if (!entry)
		return -ENOMEM;
	archive_entry_set_pathname(entry, file->path);
	archive_entry_set_mode(entry, file->target ? AE_IFLNK | 0777 : AE_IFREG | 0644);
	archive_entry_set_symlink(entry, file->target);
	archive_entry_set_size(entry, file->size);
	archive_entry_set_mtime(entry, time(NULL), 0);
	written = archive_write_header(archive, entry) >= ARCHIVE_WARN &&
		  (!file->size || archive_write_data(archive, file->bytes, file->size) >= 0);
	archive_entry_free(entry);
	return written ? 0 : error_of(archive);
}

static int write_archive(const struct drmscope *monitor, int fd)
{
	struct archive *archive = archive_write_new();
	int err;

	if (!archive)
		return -ENOMEM;
	if (archive_write_add_filter_gzip(archive) || archive_write_set_format_gnutar(archive) ||
	    archive_write_set_bytes_in_last_block(archive, 1) || archive_write_open_fd(archive, fd))
		err = error_of(archive);
	else
		err = drmscope_capture(monitor, add_entry, archive);
	if (!err && archive_write_close(archive))
		err = error_of(archive);
	archive_write_free(archive);
	return err;
}

static int write_and_close(const struct drmscope *monitor, int fd)
{
	int err = fd < 0 ? -errno : write_archive(monitor, fd);

	return fd >= 0 && close(fd) && !err ? -errno : err;
}

/* A signal waits until the temporary file has been renamed or removed. */
static int replace_file(const struct drmscope *monitor, const char *file)
{
	char temporary[PATH_MAX];
	sigset_t all, saved;
	int fd, err;

	if (snprintf(temporary, sizeof(temporary), "%s.%d.tmp", file, getpid()) >=
	    (int)sizeof(temporary))
		return -ENAMETOOLONG;
	sigfillset(&all);
	signal(SIGXFSZ, SIG_IGN);
	sigprocmask(SIG_BLOCK, &all, &saved);
	fd = open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
	err = write_and_close(monitor, fd);
	if (!err && rename(temporary, file))
		err = -errno;
	if (err && fd >= 0)
		unlink(temporary);
	sigprocmask(SIG_SETMASK, &saved, NULL);
	return err;
}

static int save(const struct drmscope *monitor, const char *file)
{
	char real[PATH_MAX];
	struct stat status;

	if (streq(file, "-"))
		return write_archive(monitor, STDOUT_FILENO);
	/* Renaming would replace a pipe, a device or a link instead of writing to it. */
	if (!stat(file, &status) && !S_ISREG(status.st_mode))
		return write_and_close(monitor, open(file, O_WRONLY | O_CLOEXEC));
	return replace_file(monitor, realpath(file, real) ? real : file);
}

int capture_main(int argc, char **argv)
{
	struct request request = { 0 };
	struct drmscope *monitor;
	int err, status;

	cli_parse(&argp, argc, argv, &request);
	if (!request.file || !*request.file)
		cli_usage_error("capture needs -o FILE");
	status = cli_open_monitor(&request.cli, &monitor);
	if (status)
		return status;
	err = save(monitor, request.file);
	drmscope_close(monitor);
	if (err)
		cli_say("writing %s: %s", request.file, strerror(-err));
	return err ? EXIT_FAILURE : EXIT_SUCCESS;
}

#else

int capture_main(int argc, char **argv)
{
	(void)argc;
	(void)argv;
	cli_say("this drmscope was built without libarchive, which capture needs");
	return EXIT_FAILURE;
}

#endif

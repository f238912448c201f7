// SPDX-License-Identifier: MIT
#include "cmd/devices.h"

#ifdef HAVE_LIBARCHIVE

#include <archive.h>
#include <archive_entry.h>
#include <time.h>

#include "common/file.h"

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

static int write_archive(FILE *out, const void *monitor)
{
	struct archive *archive = archive_write_new();
	int err;

	if (!archive)
		return -ENOMEM;
	if (archive_write_add_filter_gzip(archive) || archive_write_set_format_gnutar(archive) ||
	    archive_write_set_bytes_in_last_block(archive, 1) ||
	    archive_write_open_fd(archive, fileno(out)))
		err = error_of(archive);
	else
		err = drmscope_capture(monitor, add_entry, archive);
	if (!err && archive_write_close(archive))
		err = error_of(archive);
	archive_write_free(archive);
	return err;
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
	err = output_file_save(request.file, write_archive, monitor);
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

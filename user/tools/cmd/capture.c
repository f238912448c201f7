// SPDX-License-Identifier: MIT
#include "cmd/devices.h"

#ifdef HAVE_LIBARCHIVE

#include <archive.h>
#include <archive_entry.h>
#include <time.h>

#include "base/dlopen.h"
#include "common/file.h"

#define ARCHIVE_SONAME "libarchive.so.13"
/* clang-format off */
#define ARCHIVE_FUNCTIONS(F) \
	F(archive_entry_free) F(archive_entry_new) F(archive_entry_set_mode) \
	F(archive_entry_set_mtime) F(archive_entry_set_pathname) F(archive_entry_set_size) \
	F(archive_entry_set_symlink) F(archive_errno) F(archive_write_add_filter_gzip) \
	F(archive_write_close) F(archive_write_data) F(archive_write_free) \
	F(archive_write_header) F(archive_write_new) F(archive_write_open_fd) \
	F(archive_write_set_bytes_in_last_block) F(archive_write_set_format_gnutar)
/* clang-format on */

static struct {
	ARCHIVE_FUNCTIONS(DL_MEMBER)
} lib;
static const char *const lib_names[] = { ARCHIVE_FUNCTIONS(DL_NAME) NULL };

static int error_of(struct archive *archive)
{
	return lib.archive_errno(archive) > 0 ? -lib.archive_errno(archive) : -EIO;
}

static int add_entry(void *context, const struct drmscope_capture_entry *file)
{
	struct archive_entry *entry = lib.archive_entry_new();
	struct archive *archive = context;
	bool written;

	if (!entry)
		return -ENOMEM;
	lib.archive_entry_set_pathname(entry, file->path);
	lib.archive_entry_set_mode(entry, file->target ? AE_IFLNK | 0777 : AE_IFREG | 0644);
	lib.archive_entry_set_symlink(entry, file->target);
	lib.archive_entry_set_size(entry, file->size);
	lib.archive_entry_set_mtime(entry, time(NULL), 0);
	written = lib.archive_write_header(archive, entry) >= ARCHIVE_WARN &&
		  (!file->size || lib.archive_write_data(archive, file->bytes, file->size) >= 0);
	lib.archive_entry_free(entry);
	return written ? 0 : error_of(archive);
}

static int write_archive(FILE *out, const void *monitor)
{
	struct archive *archive = lib.archive_write_new();
	int err;

	if (!archive)
		return -ENOMEM;
	if (lib.archive_write_add_filter_gzip(archive) ||
	    lib.archive_write_set_format_gnutar(archive) ||
	    lib.archive_write_set_bytes_in_last_block(archive, 1) ||
	    lib.archive_write_open_fd(archive, fileno(out)))
		err = error_of(archive);
	else
		err = drmscope_capture(monitor, add_entry, archive);
	if (!err && lib.archive_write_close(archive))
		err = error_of(archive);
	lib.archive_write_free(archive);
	return err;
}

int capture_main(int argc, char **argv)
{
	const char *file = NULL, *missing;
	const struct cli_option options[] = {
		OPT_PATH('o', "output", "FILE", &file, "Where to write it; - for stdout"), OPT_END
	};
	const struct cli_syntax syntax = {
		.doc = "Save the files that drmscope reads, without serial numbers, as a .tar.gz. "
		       "--sysroot takes the folder that it is unpacked in.",
		.options = options,
	};
	struct drmscope *monitor;
	struct cli cli;
	int err;

	cli_parse(&cli, CLI_MONITOR, &syntax, argc, argv);
	if (!file)
		cli_usage_error("capture needs -o FILE");
	missing = dl_load(ARCHIVE_SONAME, lib_names, &lib);
	if (missing) {
		cli_say("capture needs libarchive: %s", missing);
		return EXIT_FAILURE;
	}
	if (cli_open_monitor(&cli, &monitor))
		return EXIT_FAILURE;
	err = output_file_save(file, write_archive, monitor);
	drmscope_close(monitor);
	if (err)
		cli_say("writing %s: %s", file, strerror(-err));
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

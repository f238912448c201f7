// SPDX-License-Identifier: MIT
#include "common/archive.h"

#include "common/message.h"

#ifdef HAVE_LIBARCHIVE

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <ftw.h>
#include <stdlib.h>
#include <time.h>

#include "base/dlopen.h"
#include "base/subtree.h"
#include "common/file.h"

#define MAX_UNPACKED_BYTES (512 << 20)
#define BLOCK_BYTES	   4096
#define OPEN_DIRECTORIES   16

#define ARCHIVE_SONAME "libarchive.so.13"
/* clang-format off */
#define ARCHIVE_FUNCTIONS(F) \
	F(archive_entry_free) F(archive_entry_new) F(archive_entry_set_mode) \
	F(archive_entry_set_mtime) F(archive_entry_set_pathname) F(archive_entry_set_size) \
	F(archive_entry_set_symlink) F(archive_errno) F(archive_write_add_filter_gzip) \
	F(archive_write_close) F(archive_write_data) F(archive_write_free) \
	F(archive_write_header) F(archive_write_new) F(archive_write_open_fd) \
	F(archive_write_set_bytes_in_last_block) F(archive_write_set_format_gnutar) \
	F(archive_entry_filetype) F(archive_entry_hardlink) F(archive_entry_pathname) \
	F(archive_entry_set_hardlink) F(archive_entry_size) F(archive_error_string) \
	F(archive_read_extract) F(archive_read_free) F(archive_read_new) \
	F(archive_read_next_header) F(archive_read_open_filename) \
	F(archive_read_support_filter_gzip) F(archive_read_support_format_tar)
/* clang-format on */

static struct {
	ARCHIVE_FUNCTIONS(DL_MEMBER)
} lib;
static const char *const lib_names[] = { ARCHIVE_FUNCTIONS(DL_NAME) NULL };

static bool load_library(void)
{
	const char *missing = dl_load(ARCHIVE_SONAME, lib_names, &lib);

	if (missing)
		cli_say("a capture's file needs libarchive: %s", missing);
	return !missing;
}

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

bool capture_save(const struct drmscope *monitor, const char *path)
{
	return load_library() &&
	       output_file_succeeded(path, output_file_save(path, write_archive, monitor));
}

/* Global, because it is removed at exit. A forked child leaves it alone. */
static char root[PATH_MAX];
static pid_t unpacker;

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
	(void)status, (void)type, (void)place;
	remove(path);
	return 0;
}

static void remove_root(void)
{
	if (getpid() == unpacker)
		nftw(root, remove_entry, OPEN_DIRECTORIES, FTW_DEPTH | FTW_PHYS);
}

static int remove_link_to_outside(const char *path, const struct stat *status, int type,
				  struct FTW *place)
{
	char target[PATH_MAX];

	(void)status, (void)place;
	return type == FTW_SL && realpath(path, target) && !subtree_has(root, target) ?
		       unlink(path) :
		       0;
}

static bool make_root(void)
{
	const char *parent = getenv("TMPDIR");
	char pattern[PATH_MAX];

	snprintf(pattern, sizeof(pattern), "%s/drmscope-capture-XXXXXX",
		 parent && *parent ? parent : "/tmp");
	if (!mkdtemp(pattern) || !realpath(pattern, root))
		return output_file_succeeded(pattern, -errno);
	unpacker = getpid();
	atexit(remove_root);
	return true;
}

/* Returns NULL, or what is wrong. */
static const char *unpack_entries(struct archive *archive)
{
	const int flags = ARCHIVE_EXTRACT_SECURE_NODOTDOT | ARCHIVE_EXTRACT_SECURE_SYMLINKS;
	struct archive_entry *entry;
	uint64_t bytes = 0;
	int result;

	while ((result = lib.archive_read_next_header(archive, &entry)) >= ARCHIVE_WARN &&
	       result != ARCHIVE_EOF) {
		const char *name = lib.archive_entry_pathname(entry),
			   *link = lib.archive_entry_hardlink(entry);
		mode_t type = lib.archive_entry_filetype(entry);
		char path[2 * PATH_MAX];

		bytes += min_u64(lib.archive_entry_size(entry), MAX_UNPACKED_BYTES) + BLOCK_BYTES;
		if (bytes > MAX_UNPACKED_BYTES)
			return "it would take over 512 MiB, which no capture does";
		if (!name || (!link && type != AE_IFREG && type != AE_IFDIR && type != AE_IFLNK))
			continue;
		if (link) {
			snprintf(path, sizeof(path), "%s/%s", root, link);
			lib.archive_entry_set_hardlink(entry, path);
		}
		snprintf(path, sizeof(path), "%s/%s", root, name);
		lib.archive_entry_set_pathname(entry, path);
		lib.archive_entry_set_mode(entry, type | 0700);
		if ((result = lib.archive_read_extract(archive, entry, flags)) < ARCHIVE_WARN)
			break;
	}
	if (result == ARCHIVE_EOF)
		return NULL;
	return lib.archive_error_string(archive) ? lib.archive_error_string(archive) :
						   "it is damaged";
}

const char *capture_unpack(const char *path)
{
	struct archive *archive;
	const char *problem;

	if (!load_library() || !make_root())
		return NULL;
	archive = need_memory(lib.archive_read_new());
	lib.archive_read_support_filter_gzip(archive);
	lib.archive_read_support_format_tar(archive);
	problem = lib.archive_read_open_filename(archive, path, BLOCK_BYTES) ?
			  lib.archive_error_string(archive) :
			  unpack_entries(archive);
	if (!problem && nftw(root, remove_link_to_outside, OPEN_DIRECTORIES, FTW_PHYS))
		problem = strerror(errno);
	if (problem)
		cli_say("cannot read %s as a capture's .tar.gz: %s", path, problem);
	lib.archive_read_free(archive);
	return problem ? NULL : root;
}

#else

bool capture_save(const struct drmscope *monitor, const char *path)
{
	(void)monitor;
	return capture_unpack(path);
}

const char *capture_unpack(const char *path)
{
	cli_say("this drmscope was built without libarchive, which %s needs", path);
	return NULL;
}

#endif

// SPDX-License-Identifier: MIT
#include "cmd/serve/files.h"

#include <ctype.h>
#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/util.h"
#include "common/file.h"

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

int textfile_write(const char *path, const char *bytes, size_t length)
{
	struct output_file file;
	size_t written;
	int err = output_file_open_shared(&file, path);

	if (!err)
		err = output_file_write(&file, (const uint8_t *)bytes, length, &written);
	if (!err && fchmod(file.fd, 0644))
		err = -errno;
	if (!err)
		err = output_file_publish(&file, true);
	output_file_close(&file);
	return err;
}

bool textfile_is_foreign(const char *path)
{
	char copy[PATH_MAX];
	struct stat status;

	copy_text(copy, sizeof(copy), path);
	return !stat(dirname(copy), &status) && status.st_uid != geteuid();
}

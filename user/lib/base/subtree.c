// SPDX-License-Identifier: MIT
#include "base/subtree.h"

#include <errno.h>
#include <limits.h>

#include "base/dir.h"

bool subtree_has(const char *top, const char *path)
{
	/* Of a path that was too long to store, only the end is known. */
	if (after_prefix(path, ".../"))
		return false;
	for (;;) {
		size_t length;

		top += strspn(top, "/");
		path += strspn(path, "/");
		/* What is outside a cgroup namespace is shown as above its root. */
		if (!*top)
			return !streq(path, "..") && !after_prefix(path, "../");
		length = strcspn(top, "/");
		if (strcspn(path, "/") != length || strncmp(top, path, length) != 0)
			return false;
		top += length;
		path += length;
	}
}

int subtree_of_self(char *path, size_t size)
{
	char text[4 * PATH_MAX] = "\n";
	int err = read_text_file(text + 1, sizeof(text) - 1, "/proc/self/cgroup");
	const char *line = strstr(text, "\n0::");

	if (!line)
		return err && err != -ENODATA ? err : -ENOENT;
	line += strlen("\n0::");
	copy_text(path, min_u64(size, strcspn(line, "\n") + 1), line);
	return 0;
}

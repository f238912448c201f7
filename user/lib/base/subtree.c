// SPDX-License-Identifier: MIT
#include "base/subtree.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/util.h"

bool subtree_has(const char *top, const char *path)
{
	if (after_prefix(path,
			 ".../")) /* a path too long to store, of which only the end is known */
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
	FILE *file = fopen("/proc/self/cgroup", "re");
	const char *found = NULL;
	size_t capacity = 0;
	char *line = NULL;

	if (!file)
		return -errno;
	while (!found && getline(&line, &capacity, file) > 0)
		found = after_prefix(line, "0::");
	if (found)
		copy_text(path, min_u64(size, strcspn(found, "\n") + 1), found);
	free(line);
	fclose(file);
	return found ? 0 : -ENOENT;
}

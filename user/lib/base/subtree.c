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

/*
 * The deepest path wins. At equal depth a version 1 controller's comes first, since a batch system
 * puts its jobs there; then that of version 2; and last a named hierarchy's, such as systemd's.
 */
static size_t rank_of(const char *controllers, const char *path)
{
	size_t rank = !*controllers ? 2 : after_prefix(controllers, "name=") ? 1 : 3;

	for (; *path; path++)
		rank += *path == '/' && path[1] && !after_prefix(path, "/..") ? 3 : 0;
	return rank;
}

int subtree_of_process(const char *root, const char *pid, char *path, size_t size)
{
	char text[4 * PATH_MAX], *rest = text, *line;
	int err = read_text_file(text, sizeof(text), "%s/proc/%s/cgroup", root, pid);
	size_t best = 0;

	/* Each line is ID:CONTROLLERS:PATH. */
	while (!err && (line = strsep(&rest, "\n"))) {
		const char *controllers = strsep(&line, ":") ? strsep(&line, ":") : NULL;

		if (!controllers || !line || *line != '/' || rank_of(controllers, line) <= best)
			continue;
		best = rank_of(controllers, line);
		copy_text(path, size, line);
	}
	return err ?: best ? 0 : -ENODATA;
}

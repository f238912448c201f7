// SPDX-License-Identifier: MIT
#include "monitor/copier.h"

#include <errno.h>
#include <fnmatch.h>
#include <limits.h>
#include <search.h>
#include <stdio.h>

#include "base/dir.h"

struct match {
	struct copier *copier;
	const char *dir;
	const char *component;
	const char *rest; /* of the pattern; NULL at its last component */
};

static int compare_paths(const void *left, const void *right)
{
	return strcmp(left, right);
}

static void give(struct copier *copier, const struct drmscope_capture_entry *entry)
{
	char *path;

	if (copier->err || tfind(entry->path, &copier->seen, compare_paths))
		return;
	path = strdup(entry->path);
	if (path && tsearch(path, &copier->seen, compare_paths)) {
		copier->err = copier->visit(copier->context, entry);
	} else {
		free(path);
		copier->err = -ENOMEM;
	}
}

void copier_put(struct copier *copier, const char *path, const void *bytes, size_t size)
{
	give(copier,
	     &(struct drmscope_capture_entry){ .path = path, .bytes = bytes, .size = size });
}

void copier_link(struct copier *copier, const char *path, const char *target)
{
	give(copier, &(struct drmscope_capture_entry){ .path = path, .target = target });
}

ssize_t copier_read(struct copier *copier, const char *path, size_t size)
{
	struct dir *root;
	ssize_t got;

	if (!copier->err && !copier->buffer && !(copier->buffer = malloc(COPIER_MAX_BYTES + 1)))
		copier->err = -ENOMEM;
	if (copier->err)
		return copier->err;
	root = dir_open("%s/", copier->root);
	got = dir_read_bytes(root, path, copier->buffer, min_u64(size, COPIER_MAX_BYTES));
	dir_close(root);
	copier->buffer[got < 0 ? 0 : got] = '\0';
	return got;
}

/* Makes 0 of the numbers that tell one card, or one hive of cards, from all others. */
static size_t blank_serials(char *text, size_t size)
{
	static const char *const keys[] = { "unique_id ", "hive_id " };

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		char *value = strstr(text, keys[i]), *end;

		if (!value)
			continue;
		value += strlen(keys[i]);
		end = strchrnul(value, '\n');
		if (end == value)
			continue;
		*value++ = '0';
		memmove(value, end, text + size + 1 - end);
		size -= end - value;
	}
	return size;
}

static void copy_file(struct copier *copier, const char *path)
{
	ssize_t size = copier_read(copier, path, COPIER_MAX_BYTES);

	/* A file that fails is what a bug report is about, so it must fail in the capture too. */
	if (size == -EIO)
		copier_put(copier, path, "unreadable\n", strlen("unreadable\n"));
	if (size < 0)
		return;
	if (has_suffix(path, "/properties"))
		size = blank_serials(copier->buffer, size);
	copier_put(copier, path, copier->buffer, size);
}

static int descend(const char *entry, void *context)
{
	const struct match *match = context;
	char path[PATH_MAX];

	if (fnmatch(match->component, entry, 0) ||
	    snprintf(path, sizeof(path), "%s/%s", match->dir, entry) >= (int)sizeof(path))
		return 0;
	if (match->rest)
		copier_copy(match->copier, path, match->rest);
	else
		copy_file(match->copier, path);
	return match->copier->err;
}

void copier_copy(struct copier *copier, const char *dir, const char *pattern)
{
	const char *slash = strchrnul(pattern, '/');
	char component[NAME_MAX + 1];
	struct match match = { copier, dir, component, *slash ? slash + 1 : NULL };
	struct dir *listed;

	copy_text(component, min_u64(sizeof(component), slash - pattern + 1), pattern);
	if (!strpbrk(component, "*?[")) {
		descend(component, &match);
		return;
	}
	listed = dir_open("%s/%s", copier->root, dir);
	dir_each(listed, ".", "", descend, &match);
	dir_close(listed);
}

int copier_finish(struct copier *copier)
{
	tdestroy(copier->seen, free);
	free(copier->buffer);
	return copier->err;
}

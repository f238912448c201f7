/* SPDX-License-Identifier: MIT */
/* Copying named files into a capture. The first error stays, and makes the rest do nothing. */
#ifndef MONITOR_COPIER_H
#define MONITOR_COPIER_H

#include "base/util.h"
#include "base/vec.h"
#include "drmscope.h"

/* Zero it, then set the first three members. Paths are relative to the root. */
struct copier {
	const char *root;
	drmscope_capture_fn visit;
	void *context;

	int err;
	void *seen; /* a tree of the paths given so far */
	char *buffer;
};

/* Each of these skips a path that it has had before. */
void copier_put(struct copier *copier, const char *path, const void *bytes, size_t size);
void copier_link(struct copier *copier, const char *path, const char *target);

/* Reads at most @size bytes of a file into the copier's buffer, and ends them with a NUL. */
ssize_t copier_read(struct copier *copier, const char *path, size_t size);

/*
 * Copies the files below @dir that @pattern matches, as fnmatch() does for each component. Only
 * those are opened. One that cannot be read is left out.
 */
void copier_copy(struct copier *copier, const char *dir, const char *pattern);

#define COPIER_MAX_BYTES (1 << 20)

/* Frees what the copier holds, and returns its first error. */
int copier_finish(struct copier *copier);

#endif

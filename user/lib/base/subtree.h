/* SPDX-License-Identifier: MIT */
/* Subtrees of cgroups, by their paths. */
#ifndef BASE_SUBTREE_H
#define BASE_SUBTREE_H

#include <stdbool.h>
#include <stddef.h>

/* Whether @path is @top or lies below it. Extra slashes in either make no difference. */
bool subtree_has(const char *top, const char *path);

/*
 * The path in /proc/@pid/cgroup below @root. Of several hierarchies it takes the deepest path, as
 * the BPF programs do. -ENODATA if the file has none.
 */
int subtree_of_process(const char *root, const char *pid, char *path, size_t size);

/* The caller's cgroup, as its namespace shows it. */
static inline int subtree_of_self(char *path, size_t size)
{
	return subtree_of_process("", "self", path, size);
}

#endif

/* SPDX-License-Identifier: MIT */
/* Subtrees of cgroups, by their paths. */
#ifndef BASE_SUBTREE_H
#define BASE_SUBTREE_H

#include <stdbool.h>
#include <stddef.h>

/* Whether @path is @top or lies below it. Extra slashes in either make no difference. */
bool subtree_has(const char *top, const char *path);

/* The caller's cgroup, as its namespace shows it. -ENOENT if it is in none of version 2. */
int subtree_of_self(char *path, size_t size);

#endif

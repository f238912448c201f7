/* SPDX-License-Identifier: MIT */
/* The cards, processes and cgroups that the user has asked for. A zeroed selection takes all. */
#ifndef MONITOR_SELECTION_H
#define MONITOR_SELECTION_H

#include <stdint.h>

#include "base/vec.h"

typedef VEC(char *) text_list;

/* Appends @prefix and @text as one string. Returns 0 or -ENOMEM. */
int text_list_add(text_list *list, const char *prefix, const char *text);
void text_list_free(text_list *list);

struct selection {
	text_list devices; /* by id, which a card keeps when it returns under another node */
	text_list cgroups;
	VEC(uint64_t) pids;
};

int selection_add_device(struct selection *selection, const char *id);
int selection_add_pid(struct selection *selection, uint64_t pid);
int selection_add_cgroup(struct selection *selection, const char *path);
void selection_free(struct selection *selection);

bool selection_has_device(const struct selection *selection, const char *id);
/* @path may be NULL, and @pid 0, for a tenant that has none. */
bool selection_has_cgroup(const struct selection *selection, const char *path);
bool selection_has_pid(const struct selection *selection, uint64_t pid);

#endif

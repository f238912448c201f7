// SPDX-License-Identifier: MIT
#include "monitor/selection.h"

#include <errno.h>
#include <stdio.h>

#include "base/subtree.h"
#include "base/util.h"

int text_list_add(text_list *list, const char *prefix, const char *text)
{
	char *copy;

	if (asprintf(&copy, "%s%s", prefix, text) < 0)
		return -ENOMEM;
	if (vec_append(list, copy))
		return 0;
	free(copy);
	return -ENOMEM;
}

void text_list_free(text_list *list)
{
	vec_for_each(text, list)
		free(*text);
	vec_free(list);
}

int selection_add_device(struct selection *selection, const char *id)
{
	return text_list_add(&selection->devices, "", id);
}

int selection_add_pid(struct selection *selection, uint64_t pid)
{
	return vec_append(&selection->pids, pid) ? 0 : -ENOMEM;
}

int selection_add_cgroup(struct selection *selection, const char *path)
{
	static const char mount[] = "/sys/fs/cgroup";

	/* A shell completes the directory, and a path's first slash is easily left out. */
	if (after_prefix(path, mount) && subtree_has(mount, path))
		path += strlen(mount);
	return text_list_add(&selection->cgroups, path[0] == '/' ? "" : "/", path);
}

void selection_free(struct selection *selection)
{
	text_list_free(&selection->devices);
	text_list_free(&selection->cgroups);
	vec_free(&selection->pids);
}

bool selection_has_device(const struct selection *selection, const char *id)
{
	vec_for_each(selected, &selection->devices)
		if (streq(*selected, id))
			return true;
	return !selection->devices.count;
}

bool selection_has_cgroup(const struct selection *selection, const char *path)
{
	vec_for_each(selected, &selection->cgroups)
		if (path && path[0] == '/' && subtree_has(*selected, path))
			return true;
	return !selection->cgroups.count;
}

bool selection_has_pid(const struct selection *selection, uint64_t pid)
{
	vec_for_each(selected, &selection->pids)
		if (pid == *selected)
			return true;
	return !selection->pids.count;
}

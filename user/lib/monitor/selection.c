// SPDX-License-Identifier: MIT
#include "monitor/selection.h"

#include <errno.h>
#include <stdio.h>

#include "base/subtree.h"

struct filter {
	const struct selection *selection;
	const struct drmscope_record *device;
};

static int add_text(text_list *list, const char *prefix, const char *text)
{
	char *copy;

	if (asprintf(&copy, "%s%s", prefix, text) < 0)
		return -ENOMEM;
	if (vec_append(list, copy))
		return 0;
	free(copy);
	return -ENOMEM;
}

static void free_texts(text_list *list)
{
	vec_for_each(text, list)
		free(*text);
	vec_free(list);
}

int selection_add_device(struct selection *selection, const char *id)
{
	return add_text(&selection->devices, "", id);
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
	return add_text(&selection->cgroups, path[0] == '/' ? "" : "/", path);
}

void selection_free(struct selection *selection)
{
	free_texts(&selection->devices);
	free_texts(&selection->cgroups);
	vec_free(&selection->pids);
}

bool selection_has_device(const struct selection *selection, const char *id)
{
	vec_for_each(selected, &selection->devices)
		if (streq(*selected, id))
			return true;
	return !selection->devices.count;
}

static bool has_cgroup(const struct selection *selection, const struct drmscope_value *path)
{
	vec_for_each(selected, &selection->cgroups)
		if (path && path->text[0] == '/' && subtree_has(*selected, path->text))
			return true;
	return !selection->cgroups.count;
}

static bool has_pid(const struct selection *selection, const struct drmscope_value *pid)
{
	vec_for_each(selected, &selection->pids)
		if (pid && pid->u64 == *selected)
			return true;
	return !selection->pids.count;
}

static bool keep_process(const struct drmscope_record *process, const void *context)
{
	const struct filter *filter = context;

	return has_pid(filter->selection, record_valid(process, DRMSCOPE_PID)) &&
	       has_cgroup(filter->selection, record_valid(process, DRMSCOPE_CGROUP));
}

static bool keep_cgroup(const struct drmscope_record *cgroup, const void *context)
{
	const struct drmscope_value *path = record_valid(cgroup, DRMSCOPE_PATH);
	const struct filter *filter = context;
	const struct drmscope_record *process =
		drmscope_record_first(filter->device, DRMSCOPE_SCOPE_PROCESS);

	if (!filter->selection->pids.count)
		return has_cgroup(filter->selection, path);
	for (; path && process; process = process->next) {
		const struct drmscope_value *own = record_valid(process, DRMSCOPE_CGROUP);

		if (own && streq(own->text, path->text))
			return true;
	}
	return false;
}

void selection_apply(const struct selection *selection, struct drmscope_record *device)
{
	struct filter filter = { .selection = selection, .device = device };

	if (!selection->pids.count && !selection->cgroups.count)
		return;
	record_filter(device, DRMSCOPE_SCOPE_PROCESS, keep_process, &filter);
	record_filter(device, DRMSCOPE_SCOPE_CGROUP, keep_cgroup, &filter);
}

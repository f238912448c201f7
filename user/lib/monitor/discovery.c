// SPDX-License-Identifier: MIT
#include "monitor/discovery.h"

#include <errno.h>
#include <stdio.h>

#include "base/number.h"
#include "proc/drm_debugfs.h"

struct search {
	struct discovery *discovery;
	const struct proc_view *view;
	const gpu_list *gpus;
};

void discovery_free(struct discovery *discovery)
{
	newcomers_free(&discovery->newcomers);
	vec_free(&discovery->submitters);
	vec_free(&discovery->rocm_pids);
	vec_free(&discovery->pids);
	vec_free(&discovery->files.nodes);
}

static bool has_minor(const char *node, int minor)
{
	uint64_t number;

	return !parse_u64(node + strcspn(node, "0123456789"), &number) && number == (uint64_t)minor;
}

static bool is_partition(int minor)
{
	char link[64], target[PATH_MAX] = "";

	snprintf(link, sizeof(link), "/sys/dev/char/226:%d/device", minor);
	return readlink(link, target, sizeof(target) - 1) > 0 && strstr(target, "/amdgpu_xcp");
}

static struct gpu *gpu_of(const struct search *search, uint32_t pid, const struct open_node *node)
{
	struct fdinfo info;

	vec_for_each(gpu, search->gpus)
		if (has_minor((*gpu)->card.render, node->minor) ||
		    has_minor((*gpu)->card.node, node->minor))
			return *gpu;

	/* Only its fdinfo ties a partition to its card. That of any other node might wake one. */
	if ((node->minor != MINOR_UNKNOWN && !is_partition(node->minor)) ||
	    fdinfo_read(search->view->root, pid, node->fd, &info) || !info.driver[0])
		return NULL;
	vec_for_each(gpu, search->gpus)
		if (info.pdev[0] ? streq((*gpu)->card.id, info.pdev) :
				   after_prefix((*gpu)->card.driver, info.driver) != NULL)
			return *gpu;
	return NULL;
}

static int look(void *context, uint32_t pid, bool recent)
{
	const struct search *search = context;
	struct open_files *files = &search->discovery->files;
	int err;

	/* We open a node ourselves, to sample its registers. */
	if (!search->view->root[0] && pid == (uint32_t)getpid())
		return -EPERM;
	err = procfs_open_files(search->view->root, pid, files);
	vec_for_each(gpu, search->gpus) {
		struct holder *holder = holders_find(&(*gpu)->holders, pid, false);

		if (holder) {
			holder->nodes.count = 0;
			holder->lost_node = false;
		}
	}
	vec_for_each(node, &files->nodes) {
		struct gpu *gpu = gpu_of(search, pid, node);
		struct holder *holder =
			gpu ? holders_get(&gpu->holders, search->view, pid, false) : NULL;

		if (!holder)
			continue;
		gpu->holders.failed |= !vec_append(&holder->nodes, *node);
		holder->nodes_are_recent = recent;
		holder->has_kfd = files->has_kfd;
	}
	return err ? err : (int)files->count;
}

static struct holder *holder_with_nodes(struct gpu *gpu, uint32_t pid)
{
	struct holder *holder = holders_find(&gpu->holders, pid, false);

	return holder && holder->nodes.count ? holder : NULL;
}

static size_t count_and_skip(const pid_list *pids, size_t *at, uint32_t pid)
{
	size_t count = 0;

	for (; *at < pids->count && pids->items[*at] <= pid; ++*at)
		count += pids->items[*at] == pid;
	return count;
}

/*
 * Looks at each process that has more or fewer files in debugfs than it had. Returns whether all
 * of those could be found: a file stays listed under its opener, who may have handed it on.
 */
static bool follow_debugfs(struct search *search, struct gpu *gpu)
{
	pid_list *pids = &search->discovery->pids, before = gpu->holders.listed;
	size_t at = 0, at_before = 0;
	bool complete;

	complete = gpu->holders.has_debugfs = !debugfs_read_clients(&gpu->card, pids);
	while (at < pids->count) {
		uint32_t pid = pids->items[at];
		struct holder *holder;

		if (count_and_skip(pids, &at, pid) == count_and_skip(&before, &at_before, pid))
			continue;
		/* Its opener is outside our pid namespace. */
		if (!pid) {
			complete = false;
			continue;
		}
		pid = procfs_leader(search->view->root, pid);
		look(search, pid, true);
		holder = holder_with_nodes(gpu, pid);
		if (holder)
			holder->submits = true;
		else
			complete = false;
	}
	gpu->holders.listed = *pids;
	*pids = before;
	return complete;
}

static void follow_submitters(struct search *search)
{
	pid_list *submitters = &search->discovery->submitters;

	/* A process is there once for each card that it has used. */
	pid_list_sort(submitters);
	for (size_t at = 0; at < submitters->count;) {
		uint32_t pid = submitters->items[at];
		size_t cards = count_and_skip(submitters, &at, pid), held = 0;

		vec_for_each(gpu, search->gpus)
			held += holder_with_nodes(*gpu, pid) != NULL;
		if (held < cards)
			look(search, pid, false);
		vec_for_each(gpu, search->gpus) {
			struct holder *holder = holder_with_nodes(*gpu, pid);

			if (holder)
				holder->submits = true;
		}
	}
}

static void look_again(struct search *search, struct holders *holders)
{
	for (size_t i = 0; i < holders->processes.count; i++)
		if (holders->processes.items[i].lost_node &&
		    !holders->processes.items[i].identity.ended)
			look(search, holders->processes.items[i].pid, true);
}

static void look_at_all(struct search *search)
{
	pid_list *pids = &search->discovery->pids;

	pid_list_read(pids, search->view->root, "/proc");
	vec_for_each(pid, pids)
		look(search, *pid, false);
}

static int find_holders(struct search *search, uint64_t now_ns)
{
	struct newcomers *newcomers = &search->discovery->newcomers;
	bool needs_survey = false, needs_watch = false;
	bool live = !search->view->root[0];

	vec_for_each(item, search->gpus) {
		struct gpu *gpu = *item;
		bool complete;

		if (!gpu->card.node[0])
			continue;
		look_again(search, &gpu->holders);
		complete = follow_debugfs(search, gpu);
		needs_survey |= !live || (!complete && !gpu->holders.surveyed);
		needs_watch |= live && !gpu->holders.has_debugfs && !gpu->work.counter;
		gpu->holders.surveyed = true;
	}
	follow_submitters(search);

	if (needs_survey && !(needs_watch && !newcomers->passed_ns))
		look_at_all(search);
	if (needs_watch)
		return newcomers_pass(newcomers, now_ns, look, search);
	newcomers_free(newcomers);
	return 0;
}

int discovery_run(struct discovery *discovery, const struct proc_view *view, const gpu_list *gpus,
		  uint64_t now_ns)
{
	struct search search = { .discovery = discovery, .view = view, .gpus = gpus };
	bool has_amdgpu = false;
	int err = 0;

	vec_for_each(gpu, gpus) {
		holders_refresh(&(*gpu)->holders, view, now_ns);
		has_amdgpu |= (*gpu)->card.traits.has_kfd;
	}
	if (view->root[0] || view->pids.proc_is_ours)
		err = find_holders(&search, now_ns);
	discovery->submitters.count = 0;
	if (has_amdgpu && rocm_read_pids(view->root, &discovery->rocm_pids) == -ENOMEM)
		err = -ENOMEM;
	return err;
}

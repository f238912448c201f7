// SPDX-License-Identifier: MIT
/* Who the holders are. What they use is worked out in holders_census.c. */
#include "monitor/holders.h"

#include <errno.h>

bool holders_init(struct holders *holders, const struct card *card)
{
	*holders = (struct holders){ .census = census_new(card) };
	return holders->census;
}

static void free_cgroup(struct holder_cgroup *cgroup)
{
	if (cgroup)
		free(cgroup->name);
	free(cgroup);
}

void holders_free(struct holders *holders)
{
	census_free(holders->census);
	vec_for_each(holder, &holders->processes)
		vec_free(&holder->nodes);
	vec_for_each(cgroup, &holders->cgroups)
		free_cgroup(*cgroup);
	vec_free(&holders->processes);
	vec_free(&holders->cgroups);
	vec_free(&holders->ledger.clients);
	vec_free(&holders->listed);
}

static struct holder_cgroup *get_cgroup(struct holders *holders, const struct proc_view *view,
					const char *path)
{
	struct holder_cgroup *cgroup;

	vec_for_each(known, &holders->cgroups)
		if (streq((*known)->path, path))
			return *known;
	cgroup = calloc(1, sizeof(*cgroup) + strlen(path) + 1);
	if (cgroup) {
		memcpy(cgroup->path, path, strlen(path) + 1);
		cgroup->name = cgroup_name_from_proc(&view->cgroups, path);
	}
	if (cgroup && cgroup->name && vec_append(&holders->cgroups, cgroup))
		return cgroup;
	free_cgroup(cgroup);
	holders->failed = true;
	return NULL;
}

static void follow_cgroup(struct holders *holders, const struct proc_view *view,
			  struct holder *holder)
{
	char path[PATH_MAX];

	if (!procfs_cgroup(view->root, holder->pid, path, sizeof(path)) &&
	    !(holder->cgroup && streq(holder->cgroup->path, path)))
		holder->cgroup = get_cgroup(holders, view, path);
}

/* The index of the first holder whose pid is not below @pid. */
static size_t place_of(const struct holders *holders, uint32_t pid)
{
	size_t low = 0, high = holders->processes.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (holders->processes.items[middle].pid < pid)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

struct holder *holders_find(struct holders *holders, uint32_t pid, bool outside)
{
	for (size_t i = place_of(holders, pid); i < holders->processes.count; i++) {
		struct holder *holder = &holders->processes.items[i];

		if (holder->pid != pid)
			break;
		if (holder->outside == outside && !holder->identity.ended)
			return holder;
	}
	return NULL;
}

static struct holder *insert(struct holders *holders, const struct holder *new)
{
	size_t place = place_of(holders, new->pid), after = holders->processes.count - place;
	struct holder *holder;

	if (!vec_extend(&holders->processes, holders->processes.count + 1)) {
		holders->failed = true;
		return NULL;
	}
	holder = &holders->processes.items[place];
	memmove(holder + 1, holder, after * sizeof(*holder));
	*holder = *new;
	return holder;
}

struct holder *holders_get(struct holders *holders, const struct proc_view *view, uint32_t pid,
			   bool outside)
{
	struct holder new = { .pid = pid, .outside = outside, .err = -EAGAIN };
	struct holder *known = holders_find(holders, pid, outside);

	if (known)
		return known;
	if (!outside && (procfs_identify(view->root, pid, &new.identity) || new.identity.ended))
		return NULL;
	if (!outside)
		follow_cgroup(holders, view, &new);
	return insert(holders, &new);
}

static void follow_process(struct holders *holders, const struct proc_view *view,
			   struct holder *holder)
{
	struct process_identity now;

	if (procfs_identify(view->root, holder->pid, &now) || now.ended ||
	    now.start_ticks != holder->identity.start_ticks) {
		holder->identity.ended = true;
		holder->nodes.count = 0;
		holder->rocm = (struct rocm_usage){ 0 };
		return;
	}
	holder->identity = now;
	follow_cgroup(holders, view, holder);

	/* The number may by now be that of another card's node, whose fdinfo would wake that. */
	for (size_t i = holder->nodes.count; i--;) {
		if (!procfs_still_open(view->root, holder->pid, &holder->nodes.items[i])) {
			vec_remove(&holder->nodes, i);
			holder->lost_node = true;
		}
	}
}

static bool has_been_busy(const struct usage *usage)
{
	for (int engine = 0; engine < ENGINE_COUNT; engine++)
		if (usage->engines_ns[engine])
			return true;
	return false;
}

static bool is_worth_keeping(struct holder *holder, uint64_t now_ns)
{
	if (holder->nodes.count || holder->rocm.uses_card || holder->wanted) {
		holder->held_ns = now_ns;
		holder->idle_snapshots = 0;
		return true;
	}
	if (holder->lost_node && !holder->identity.ended)
		return true;
	return has_been_busy(&holder->usage) && (holder->idle_snapshots++ < LINGER_SNAPSHOTS ||
						 now_ns < holder->held_ns + LINGER_NS);
}

/* A cgroup that has totals keeps them for as long as it exists, for the next process in it. */
static void forget_cgroups(struct holders *holders, const struct proc_view *view)
{
	vec_for_each(cgroup, &holders->cgroups)
		(*cgroup)->members = 0;
	vec_for_each(holder, &holders->processes)
		if (holder->cgroup)
			holder->cgroup->members++;
	for (size_t i = holders->cgroups.count; i--;) {
		struct holder_cgroup *cgroup = holders->cgroups.items[i];

		if (cgroup->members || (has_been_busy(&cgroup->usage) &&
					!cgroup_name_removed(&view->cgroups, cgroup->name)))
			continue;
		free_cgroup(cgroup);
		vec_remove(&holders->cgroups, i);
	}
}

void holders_refresh(struct holders *holders, const struct proc_view *view, uint64_t now_ns)
{
	size_t kept = 0;

	holders->fresh = false;
	vec_for_each(holder, &holders->processes) {
		if (!holder->outside && !holder->identity.ended)
			follow_process(holders, view, holder);
		if (is_worth_keeping(holder, now_ns)) {
			holder->wanted = holder->recorded = false;
			holders->processes.items[kept++] = *holder;
		} else {
			vec_free(&holder->nodes);
		}
	}
	holders->processes.count = kept;
	forget_cgroups(holders, view);
}

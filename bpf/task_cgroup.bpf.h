/* SPDX-License-Identifier: (MIT OR GPL-2.0) */
/*
 * Which cgroup a task is billed to. With cgroup v1 it has one in each hierarchy, and Slurm or
 * Docker moves it in only some of them. The choice is the one that base/subtree.c makes from /proc.
 */
#ifndef BPF_TASK_CGROUP_H
#define BPF_TASK_CGROUP_H

#include "maps.bpf.h"

#define MAX_HIERARCHIES 64

struct cgroup_choice {
	__u64 head, link; /* in the list of a css_set's cgroups, oldest hierarchy first */
	__u64 best;
	__u32 best_rank;
};

/* The deepest wins. At equal depth a v1 controller's does, then v2's, then a named hierarchy's. */
static long choose_cgroup_step(__u32 index, struct cgroup_choice *choice)
{
	const struct cgrp_cset_link *link;
	const struct cgroup *cgroup;
	__u32 rank;

	choice->link = read_word(choice->link); /* its `next` */
	if (choice->link == choice->head)
		return LOOP_STOP;
	link = (const void *)(choice->link -
			      bpf_core_field_offset(struct cgrp_cset_link, cgrp_link));
	cgroup = BPF_CORE_READ(link, cgrp);
	rank = 3 * BPF_CORE_READ(cgroup, level);
	if (!BPF_CORE_READ(cgroup, root, hierarchy_id))
		rank += 1;
	else if (BPF_CORE_READ(cgroup, root, subsys_mask))
		rank += 2;
	if (rank >= choice->best_rank) {
		choice->best = (__u64)cgroup;
		choice->best_rank = rank;
	}
	return LOOP_ON;
}

/* A hash of its depth and of the start of its name. */
__noinline __u64 cgroup_place(__u64 address)
{
	const struct cgroup *cgroup = (const struct cgroup *)address;
	__u64 name[4] = {}, hash = BPF_CORE_READ(cgroup, level);

	bpf_probe_read_kernel_str(name, sizeof(name), BPF_CORE_READ(cgroup, kn, name));
	for (int i = 0; i < 4; i++)
		hash = first_hash(hash) + name[i];
	return hash;
}

/* Returns the cgroup for the tasks of the css_set at @address. */
__noinline __u64 billed_cgroup(__u64 address)
{
	const struct css_set *set = (const struct css_set *)address;
	__u64 head = address + bpf_core_field_offset(struct css_set, cgrp_links);
	__u64 unified = (__u64)BPF_CORE_READ(set, dfl_cgrp);
	struct cgroup_choice choice = { .head = head, .link = head, .best = unified };

	bpf_loop(MAX_HIERARCHIES, choose_cgroup_step, &choice, 0);
	/* systemd makes the same cgroups in v1 and in v2, and readers know those by v2's ids. */
	if (choice.best == unified || cgroup_place(choice.best) == cgroup_place(unified))
		return unified;
	return choice.best;
}

__noinline __u64 task_cgroup(__u64 task)
{
	return billed_cgroup((__u64)BPF_CORE_READ((const struct task_struct *)task, cgroups));
}

__noinline __u64 task_cgroup_id(__u64 task)
{
	const struct cgroup *cgroup = (const struct cgroup *)task_cgroup(task);
	__u64 hierarchy = BPF_CORE_READ(cgroup, root, hierarchy_id);

	return hierarchy << CGROUP_HIERARCHY_SHIFT | BPF_CORE_READ(cgroup, kn, id);
}

/*
 * A number that changes when @task is moved in any hierarchy, and that is quick enough for each
 * job. The address of its css_set alone could be reused for a new cgroup's.
 */
static __always_inline __u64 cgroups_stamp(const struct task_struct *task)
{
	const struct css_set *set = task->cgroups;

	return set->dfl_cgrp->self.serial_nr + first_hash(as_number((__u64)set));
}

#endif

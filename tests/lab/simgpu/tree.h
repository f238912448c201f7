/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Directories of read-only sysfs files, made at run time and removed together. */
#ifndef SIMGPU_TREE_H
#define SIMGPU_TREE_H

#include <linux/kobject.h>
#include <linux/list.h>

/* After a failure the calls below do nothing, so a caller checks @err once, at the end. */
struct tree {
	struct list_head entries;
	/* If not 0, a reader's device cgroup must allow reading and writing this character device.
	 */
	dev_t device;
	int err;
};

void simgpu_tree_init(struct tree *tree);
void simgpu_tree_remove(struct tree *tree);

struct kobject *simgpu_tree_dir(struct tree *tree, struct kobject *parent, const char *format, ...)
	__printf(3, 4);
void simgpu_tree_text(struct tree *tree, struct kobject *dir, const char *name, const char *format,
		      ...) __printf(4, 5);
void simgpu_tree_number(struct tree *tree, struct kobject *dir, const char *name,
			u64 (*read)(void *data), void *data);

#endif

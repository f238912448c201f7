// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* Directories of read-only sysfs files, made at run time and removed together. */
#include <linux/device_cgroup.h>
#include <linux/slab.h>
#include <linux/sysfs.h>

#include "tree.h"

struct entry {
	struct list_head link;
	char name[24];
	struct kobject *dir; /* the directory itself, or the one that holds the file */
	struct kobj_attribute file;
	dev_t device;
	char *text;
	u64 (*read)(void *data);
	void *data;
};

static struct entry *entry_new(struct tree *tree)
{
	struct entry *entry;

	if (tree->err)
		return NULL;

	entry = kzalloc(sizeof(*entry), GFP_KERNEL);
	if (!entry) {
		tree->err = -ENOMEM;
		return NULL;
	}
	entry->device = tree->device;
	list_add(&entry->link, &tree->entries);
	return entry;
}

static ssize_t file_show(struct kobject *dir, struct kobj_attribute *file, char *buf)
{
	struct entry *entry = container_of(file, struct entry, file);

	if (entry->device &&
	    devcgroup_check_permission(DEVCG_DEV_CHAR, MAJOR(entry->device), MINOR(entry->device),
				       DEVCG_ACC_READ | DEVCG_ACC_WRITE))
		return -EPERM;
	if (entry->read)
		return sysfs_emit(buf, "%llu\n", entry->read(entry->data));
	return sysfs_emit(buf, "%s", entry->text);
}

static int add_file(struct entry *entry, struct kobject *dir, const char *name)
{
	strscpy(entry->name, name, sizeof(entry->name));
	sysfs_attr_init(&entry->file.attr);
	entry->file.attr.name = entry->name;
	entry->file.attr.mode = 0444;
	entry->file.show = file_show;
	entry->dir = dir;
	return sysfs_create_file(dir, &entry->file.attr);
}

struct kobject *simgpu_tree_dir(struct tree *tree, struct kobject *parent, const char *format, ...)
{
	struct entry *entry = entry_new(tree);
	va_list args;

	if (!entry)
		return NULL;

	va_start(args, format);
	vsnprintf(entry->name, sizeof(entry->name), format, args);
	va_end(args);
	entry->dir = kobject_create_and_add(entry->name, parent);
	if (!entry->dir)
		tree->err = -ENOMEM;
	return entry->dir;
}

void simgpu_tree_text(struct tree *tree, struct kobject *dir, const char *name, const char *format,
		      ...)
{
	struct entry *entry = entry_new(tree);
	va_list args;

	if (!entry)
		return;

	va_start(args, format);
	entry->text = kvasprintf(GFP_KERNEL, format, args);
	va_end(args);
	tree->err = entry->text ? add_file(entry, dir, name) : -ENOMEM;
}

void simgpu_tree_number(struct tree *tree, struct kobject *dir, const char *name,
			u64 (*read)(void *data), void *data)
{
	struct entry *entry = entry_new(tree);

	if (!entry)
		return;

	entry->read = read;
	entry->data = data;
	tree->err = add_file(entry, dir, name);
}

void simgpu_tree_init(struct tree *tree)
{
	INIT_LIST_HEAD(&tree->entries);
	tree->device = 0;
	tree->err = 0;
}

/* Newest first, so a directory is empty when its turn comes. This waits for readers. */
void simgpu_tree_remove(struct tree *tree)
{
	struct entry *entry, *next;

	list_for_each_entry_safe(entry, next, &tree->entries, link) {
		if (entry->file.show)
			sysfs_remove_file(entry->dir, &entry->file.attr);
		else
			kobject_put(entry->dir);
		kfree(entry->text);
		kfree(entry);
	}
	simgpu_tree_init(tree);
}

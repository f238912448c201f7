// SPDX-License-Identifier: MIT
#include "proc/cgroup.h"

#include <errno.h>
#include <fts.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/dir.h"
#include "base/subtree.h"
#include "usage_types.h"

#define DEFAULT_MOUNT		 "/sys/fs/cgroup"
#define INITIAL_CGROUP_NAMESPACE 0xeffffffbU
#define ROOT_CGROUP_ID		 1

struct cgroup_name {
	uint64_t id;
	bool whole;  /* the path is not just an end */
	bool inside; /* of the namespace */
	bool asked;  /* of the kubelet */
	struct cgroup_owner owner;
	struct kubelet_query kubelet;
	const char *shown;
	char host_path[];
};

static bool in_cgroup_namespace(void)
{
	struct stat status;

	return !stat("/proc/self/ns/cgroup", &status) && status.st_ino != INITIAL_CGROUP_NAMESPACE;
}

/* Walks the tree for a path that was too long for the kernel side to keep. */
static bool find_by_id(const struct cgroup_view *view, uint64_t id, char *path, size_t size)
{
	char *const roots[] = { (char *)view->mount, NULL };
	FTS *tree = fts_open(roots, FTS_PHYSICAL | FTS_NOCHDIR | FTS_XDEV, NULL);
	const char *base =
		view->mount_is_host || streq(view->namespace_root, "/") ? "" : view->namespace_root;
	const FTSENT *entry = NULL;
	bool found = false;

	while (tree && !found && (entry = fts_read(tree))) {
		const char *below = entry->fts_path + strlen(view->mount);

		found = entry->fts_info == FTS_D && entry->fts_statp->st_ino == id &&
			snprintf(path, size, "%s/%s", base, below + strspn(below, "/")) < (int)size;
	}
	if (tree)
		fts_close(tree);
	return found;
}

void cgroup_view_init(struct cgroup_view *view, const char *root, const char *cgroup_root,
		      const char *namespace_root)
{
	const char *mount = cgroup_root ? cgroup_root : DEFAULT_MOUNT;
	const char *above = cgroup_root ? "" : root;
	bool root_known = namespace_root[0] == '/';
	struct stat status;

	view->root = root;
	/* Beside version 1, systemd mounts version 2 one level down. */
	snprintf(view->mount, sizeof(view->mount), "%s%s/unified/cgroup.controllers", above, mount);
	snprintf(view->mount, sizeof(view->mount), "%s%s%s", above, mount,
		 access(view->mount, F_OK) ? "" : "/unified");
	view->mount_is_host =
		cgroup_root || (!stat(view->mount, &status) && status.st_ino == ROOT_CGROUP_ID);
	snprintf(view->namespace_root, sizeof(view->namespace_root), "%s",
		 root_known && !cgroup_root ? namespace_root : "/");

	/* A container has its namespace's root mounted, and the host's tree has the same inode. */
	if (root_known || !cgroup_root || root[0] || !in_cgroup_namespace() ||
	    stat(DEFAULT_MOUNT, &status) ||
	    !find_by_id(view, status.st_ino, view->own_root, sizeof(view->own_root)))
		snprintf(view->own_root, sizeof(view->own_root), "%s",
			 root_known ? namespace_root : "/");
}

struct cgroup_name *cgroup_name_new(const struct cgroup_view *view, uint64_t id,
				    const char *host_path)
{
	char found[PATH_MAX], shown[PATH_MAX];
	struct cgroup_name *name;
	size_t host_size;
	bool inside = true;

	if (host_path[0] != '/' && find_by_id(view, id, found, sizeof(found)))
		host_path = found;
	if (host_path[0] == '/')
		inside =
			cgroup_path_relative(shown, sizeof(shown), host_path, view->namespace_root);
	else
		snprintf(shown, sizeof(shown), ".../%.*s", NAME_MAX, host_path);

	host_size = strlen(host_path) + 1;
	name = calloc(1, sizeof(*name) + host_size + strlen(shown) + 1);
	if (!name)
		return NULL;
	name->id = id;
	name->whole = host_path[0] == '/';
	name->inside = inside && (!name->whole || subtree_has("/", shown));
	memcpy(name->host_path, host_path, host_size);
	name->shown = memcpy(name->host_path + host_size, shown, strlen(shown) + 1);

	cgroup_path_owner(host_path, &name->owner);
	copy_text(name->kubelet.container, SHORT_ID_LENGTH + 1, name->owner.container_id);
	return name;
}

void cgroup_name_add_query(struct cgroup_name *name, struct kubelet_query **queries)
{
	if (name->asked || !name->owner.pod_uid[0])
		return;
	name->asked = true;
	name->kubelet.owner = &name->owner;
	name->kubelet.next = *queries;
	*queries = &name->kubelet;
}

static int stat_cgroup(const struct cgroup_view *view, const struct cgroup_name *name,
		       struct stat *status)
{
	char path[2 * PATH_MAX];

	snprintf(path, sizeof(path), "%s%s", view->mount,
		 view->mount_is_host ? name->host_path : name->shown);
	return stat(path, status) ? -errno : 0;
}

static const char *to_host_path(char host_path[PATH_MAX], const struct cgroup_view *view,
				const char *path)
{
	size_t kept = streq(view->own_root, "/") ? 0 : strlen(view->own_root);

	if (!kept)
		return path;
	/* A path outside the namespace starts with a "/.." for each level that it climbs. */
	for (; kept && !subtree_has("/", path); path += strlen("/.."))
		while (view->own_root[--kept] != '/')
			;
	snprintf(host_path, PATH_MAX, "%.*s%s", (int)kept, view->own_root,
		 streq(path, "/") ? "" : path);
	return host_path[0] ? host_path : "/";
}

struct cgroup_name *cgroup_name_from_proc(const struct cgroup_view *view, const char *path)
{
	char buffer[PATH_MAX];
	struct cgroup_name *name = cgroup_name_new(view, 0, to_host_path(buffer, view, path));
	struct stat status;

	if (name && !stat_cgroup(view, name, &status))
		name->id = status.st_ino;
	return name;
}

bool cgroup_name_is(const struct cgroup_view *view, const struct cgroup_name *name,
		    const char *path)
{
	char buffer[PATH_MAX];

	return streq(name->host_path, to_host_path(buffer, view, path));
}

uint64_t cgroup_name_id(const struct cgroup_name *name)
{
	return name->id;
}

bool cgroup_name_is_whole(const struct cgroup_name *name)
{
	return name->whole;
}

const char *cgroup_name_path(const struct cgroup_name *name)
{
	return name->shown;
}

struct v1_search {
	const struct cgroup_name *name;
	bool saw_hierarchy;
};

/* Only a hierarchy's root has a release_agent. A container has just its own part mounted. */
static int hierarchy_has(int dir_fd, const struct dirent64 *hierarchy, void *context)
{
	struct v1_search *search = context;
	char path[2 * PATH_MAX];
	struct stat status;

	snprintf(path, sizeof(path), "%s/release_agent", hierarchy->d_name);
	if (fstatat(dir_fd, path, &status, 0))
		return 0;
	search->saw_hierarchy = true;
	snprintf(path, sizeof(path), "%s%s", hierarchy->d_name, search->name->host_path);
	return !fstatat(dir_fd, path, &status, 0) &&
	       status.st_ino == search->name->id % (UINT64_C(1) << CGROUP_HIERARCHY_SHIFT);
}

static int removed_from_v1(const struct cgroup_view *view, const struct cgroup_name *name)
{
	struct v1_search search = { .name = name };

	if (each_entry(hierarchy_has, &search, "%s%s", view->mount,
		       has_suffix(view->mount, "/unified") ? "/.." : "") > 0)
		return 0;
	return search.saw_hierarchy && name->whole ? 1 : -1;
}

int cgroup_name_removed(const struct cgroup_view *view, const struct cgroup_name *name)
{
	char path[2 * PATH_MAX];
	struct stat status;
	int err;

	if (name->id >> CGROUP_HIERARCHY_SHIFT)
		return removed_from_v1(view, name);
	if (!view->mount_is_host && !(name->whole && name->inside))
		return -1;
	if (!name->whole)
		return 1; /* or the walk would have found it */
	err = stat_cgroup(view, name, &status);
	if (!err && status.st_ino == name->id)
		return 0;
	/* Where no cgroup tree is mounted, every cgroup would seem to be gone. */
	snprintf(path, sizeof(path), "%s/cgroup.controllers", view->mount);
	return access(path, F_OK) || (err && err != -ENOENT) ? -1 : 1;
}

void cgroup_name_record(const struct cgroup_name *name, struct drmscope_record *record)
{
	const struct {
		enum drmscope_metric metric;
		const char *text;
	} labels[] = {
		{ DRMSCOPE_PATH, name->shown },
		{ DRMSCOPE_UNIT, name->owner.unit },
		{ DRMSCOPE_RUNTIME, name->owner.runtime },
		{ DRMSCOPE_CONTAINER_ID, name->owner.container_id },
		{ DRMSCOPE_CONTAINER, name->kubelet.container },
		{ DRMSCOPE_POD_UID, name->owner.pod_uid },
		{ DRMSCOPE_POD, name->kubelet.pod },
		{ DRMSCOPE_NAMESPACE, name->kubelet.pod_namespace },
		{ DRMSCOPE_SLURM_JOB, name->owner.slurm_job },
	};

	for (size_t i = 0; i < ARRAY_SIZE(labels); i++)
		if (labels[i].text && labels[i].text[0])
			record_text(record, labels[i].metric, NULL, labels[i].text);
	record_u64(record, DRMSCOPE_OUTSIDE_NAMESPACE, NULL, !name->inside);
}

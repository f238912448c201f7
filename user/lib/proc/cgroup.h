/* SPDX-License-Identifier: MIT */
/* Cgroups' paths as this reader's namespace shows them, and the unit, pod or job of each. */
#ifndef PROC_CGROUP_H
#define PROC_CGROUP_H

#include <limits.h>

#include "model/record.h"
#include "proc/kubelet.h"

struct cgroup_view {
	const char *root;	       /* the sysroot, for the kubelet's files; borrowed */
	char mount[PATH_MAX];	       /* where the tree is */
	char namespace_root[PATH_MAX]; /* the host's path of what is shown as "/" */
	char own_root[PATH_MAX];       /* the host's path of what /proc calls "/" */
	bool mount_is_host;	       /* the mount has the host's whole tree */
};

/* A cgroup's path and owner, which are looked up once. */
struct cgroup_name;

/* With @cgroup_root, paths are the host's. @namespace_root is the host's path of ours, or "". */
void cgroup_view_init(struct cgroup_view *view, const char *root, const char *cgroup_root,
		      const char *namespace_root);

/* @host_path has no first slash if it is only the end of the path. The result is for free(). */
struct cgroup_name *cgroup_name_new(const struct cgroup_view *view, uint64_t id,
				    const char *host_path);

/* The same for a @path that /proc/PID/cgroup gave. */
struct cgroup_name *cgroup_name_from_proc(const struct cgroup_view *view, const char *path);

/* Whether @path, as /proc/PID/cgroup gave it, is that of @name. */
bool cgroup_name_is(const struct cgroup_view *view, const struct cgroup_name *name,
		    const char *path);

/* A pod has only its ids until kubelet_answer() has had @queries. Each is added only once. */
void cgroup_name_add_query(struct cgroup_name *name, struct kubelet_query **queries);

/* Its inode number; 0 if that is not known. */
uint64_t cgroup_name_id(const struct cgroup_name *name);
const char *cgroup_name_path(const struct cgroup_name *name);
bool cgroup_name_is_whole(const struct cgroup_name *name);

/* 1 if the cgroup has been removed, 0 if not, or -1 if it is outside the mounted tree. */
int cgroup_name_removed(const struct cgroup_view *view, const struct cgroup_name *name);

/* Records the path and whatever owner was recognised. */
void cgroup_name_record(const struct cgroup_name *name, struct drmscope_record *record);

#endif

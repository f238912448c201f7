// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "base/subtree.h"
#include "base/util.h"
#include "model/cgroup_path.h"

/* The input is a path, and on a second line the root of a namespace. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *path = strndup((const char *)data, size), *root = path, relative[64];
	struct cgroup_owner owner;

	if (!path)
		return 0;
	strsep(&root, "\n");
	cgroup_path_owner(path, &owner);
	if (owner.container_id[0] && (strlen(owner.container_id) != CONTAINER_ID_LENGTH ||
				      !strstr(path, owner.container_id)))
		abort();
	if (strlen(owner.unit) >= sizeof(owner.unit) ||
	    strlen(owner.pod_uid) >= sizeof(owner.pod_uid) ||
	    strlen(owner.slurm_job) >= sizeof(owner.slurm_job))
		abort();
	subtree_has(root ? root : "/", path);
	cgroup_path_relative(relative, sizeof(relative), path, root ? root : "/");
	if (strlen(relative) >= sizeof(relative))
		abort();
	free(path);
	return 0;
}

/* SPDX-License-Identifier: MIT */
/* What a cgroup's path says by itself. */
#ifndef MODEL_CGROUP_PATH_H
#define MODEL_CGROUP_PATH_H

#include <stdbool.h>
#include <stddef.h>

#define CONTAINER_ID_LENGTH 64

/* Whatever does not apply is empty. */
struct cgroup_owner {
	const char *runtime; /* "docker", "podman", "kubernetes" or NULL */
	char unit[256];
	char container_id[CONTAINER_ID_LENGTH + 1];
	char pod_uid[40];
	char slurm_job[32];
};

void cgroup_path_owner(const char *path, struct cgroup_owner *owner);

/*
 * Writes the host's @path as the kernel shows it in a namespace whose root is @root: one outside
 * the namespace starts with "/..". Returns whether it is inside.
 */
bool cgroup_path_relative(char *buffer, size_t size, const char *path, const char *root);

#endif

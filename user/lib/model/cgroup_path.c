// SPDX-License-Identifier: MIT
#include "model/cgroup_path.h"

#include <stdio.h>

#include "base/util.h"

#define HEX "0123456789abcdef"

/* A container's cgroup is its id between these. A supervisor's, such as crio-conmon-ID, is not. */
static const struct {
	const char *prefix;
	const char *runtime;
} container_prefixes[] = {
	{ "docker-", "docker" },
	{ "libpod-", "podman" },
	{ "libpod-payload-", "podman" }, /* with --cgroups=split, as in Quadlet */
	{ "nerdctl-", NULL },
	{ "crio-", "kubernetes" },
	{ "cri-containerd-", "kubernetes" },
	{ "", NULL },
};

/* With the cgroupfs driver a container's cgroup is its bare id, below one of these. */
static const char *const docker_parents[] = { "docker", "actions_job" };

static bool is_container_id(const char *text)
{
	return strspn(text, HEX) == CONTAINER_ID_LENGTH &&
	       (!text[CONTAINER_ID_LENGTH] || streq(text + CONTAINER_ID_LENGTH, ".scope"));
}

static void match_container(const char *part, const char *parent, struct cgroup_owner *owner)
{
	/* containerd may make one name of SLICE:cri-containerd:ID. */
	const char *colon = strrchr(part, ':');

	for (size_t i = 0; i < ARRAY_SIZE(container_prefixes); i++) {
		const char *id =
			after_prefix(colon ? colon + 1 : part, container_prefixes[i].prefix);

		if (!id || !is_container_id(id))
			continue;
		copy_text(owner->container_id, sizeof(owner->container_id), id);
		owner->runtime = container_prefixes[i].runtime;
		for (size_t j = 0; !owner->runtime && j < ARRAY_SIZE(docker_parents); j++)
			if (streq(parent, docker_parents[j]))
				owner->runtime = "docker";
		return;
	}
}

/* "podUID", or "kubepods-QOS-podUID.slice" with underscores for dashes. A static pod's has none. */
static void match_pod(const char *part, struct cgroup_owner *owner)
{
	const char *uid = after_prefix(part, "pod");
	size_t length;

	if (!uid && strstr(part, "kubepods") && (uid = strstr(part, "-pod")))
		uid += strlen("-pod");
	length = uid ? strspn(uid, HEX "-_") : 0;
	if ((length != 36 && length != 32) ||
	    (uid[length] && !after_prefix(uid + length, ".slice")))
		return;
	copy_text(owner->pod_uid, length + 1, uid);
	for (char *dash = owner->pod_uid; (dash = strchr(dash, '_'));)
		*dash = '-';
	owner->container_id[0] = '\0'; /* that of a node which is itself a container */
}

/* "job_123", or in recent releases a SLUID such as "sEKNKTV3WPV500". */
static void match_slurm(const char *part, const char *parent, struct cgroup_owner *owner)
{
	bool below_stepd = has_suffix(parent, "slurmstepd.scope");
	const char *number = after_prefix(part, "job_");

	if (number && *number && !number[strspn(number, "0123456789")] &&
	    (below_stepd || after_prefix(parent, "uid_")))
		copy_text(owner->slurm_job, sizeof(owner->slurm_job), number);
	else if (below_stepd && part[0] == 's' && strlen(part) == 14 &&
		 !part[1 + strspn(part + 1, "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ")])
		copy_text(owner->slurm_job, sizeof(owner->slurm_job), part);
}

void cgroup_path_owner(const char *path, struct cgroup_owner *owner)
{
	char part[sizeof(owner->unit)] = "", parent[sizeof(part)];

	memset(owner, 0, sizeof(*owner));
	/* Owners nest, and the innermost of each kind is the one that matters. */
	for (path += strspn(path, "/"); *path; path += strspn(path, "/")) {
		size_t length = strcspn(path, "/");

		copy_text(parent, sizeof(parent), part);
		copy_text(part, min_u64(length + 1, sizeof(part)), path);
		path += length;

		if (has_suffix(part, ".service") || has_suffix(part, ".scope"))
			copy_text(owner->unit, sizeof(owner->unit), part);
		match_pod(part, owner);
		match_container(part, parent, owner);
		match_slurm(part, parent, owner);
	}
	if (owner->pod_uid[0])
		owner->runtime = "kubernetes";
}

bool cgroup_path_relative(char *buffer, size_t size, const char *path, const char *root)
{
	size_t used = 0;

	if (streq(root, "/"))
		root = "";
	if (streq(path, "/"))
		path = "";
	while (*root) {
		size_t length = 1 + strcspn(root + 1, "/");

		if (strncmp(path, root, length) || (path[length] && path[length] != '/'))
			break;
		path += length;
		root += length;
	}
	for (const char *at = root; (at = strchr(at, '/')) && used + strlen("/..") < size; at++)
		used += snprintf(buffer + used, size - used, "/..");
	copy_text(buffer + used, size - used, used || *path ? path : "/");
	return !*root;
}

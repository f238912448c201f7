// SPDX-License-Identifier: MIT
#include "session/members.h"

#include <glob.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>

#include "base/dir.h"
#include "base/number.h"
#include "base/subtree.h"
#include "common/values.h"

#define MAX_TREE_DEPTH 1024

struct known_process {
	char instance[64];
	enum process_side side;
};

static bool read_parent(uint64_t *pid)
{
	const char *field;
	char stat[1024];

	if (read_text_file(stat, sizeof(stat), "/proc/%" PRIu64 "/stat", *pid))
		return false;
	/* The name may hold anything. After it come the state and the parent. */
	field = strrchr(stat, ')');
	if (!field || strlen(field) < strlen(") S 1"))
		return false;
	field += strlen(") S ");
	return !scan_u64(&field, 10, pid);
}

/* Some sandboxes give pid 1 for every process. */
enum process_side side_of_pid(uint64_t pid, pid_t root)
{
	if (!root)
		return SIDE_NEIGHBOUR;
	if (pid == (uint64_t)root)
		return SIDE_COMMAND;
	for (int depth = 0; pid > 1 && depth < MAX_TREE_DEPTH && read_parent(&pid); depth++) {
		if (pid == (uint64_t)root)
			return SIDE_COMMAND;
		if (pid <= 1)
			return SIDE_NEIGHBOUR;
	}
	return SIDE_UNKNOWN;
}

static const struct known_process *find_known(const struct members *members,
					      const struct drmscope_record *process)
{
	const char *instance = text_or(process, DRMSCOPE_INSTANCE, "");

	vec_for_each(known, &members->known)
		if (*instance && streq(known->instance, instance))
			return known;
	return NULL;
}

static void remember(struct members *members, const struct drmscope_record *process,
		     enum process_side side)
{
	struct known_process *known = vec_add(&members->known);

	copy_text(known->instance, sizeof(known->instance),
		  text_or(process, DRMSCOPE_INSTANCE, ""));
	known->side = side;
}

enum process_side members_side(struct members *members, const struct drmscope_record *process)
{
	const struct known_process *known = find_known(members, process);
	const char *cgroup = text_or_null(process, DRMSCOPE_CGROUP);
	/* The pid of a process that has exited may be another's by now. */
	bool exited = is_true(process, DRMSCOPE_EXITED);
	enum process_side side;

	if (known && (exited || known->side == SIDE_COMMAND))
		return known->side;
	/* A neighbour may move into one of the cgroups at any time. */
	vec_for_each(top, &members->cgroups)
		if (cgroup && subtree_has(*top, cgroup))
			return SIDE_COMMAND;
	if (known)
		return known->side;
	side = side_of_pid(exited ? 0 : u64_or(process, DRMSCOPE_PID, 0), members->root);
	if (side != SIDE_UNKNOWN)
		remember(members, process, side);
	return side;
}

void members_exclude(struct members *members, const struct drmscope_record *process)
{
	if (!find_known(members, process))
		remember(members, process, SIDE_NEIGHBOUR);
}

void members_clear(struct members *members)
{
	vec_free(&members->known);
	members->root = 0;
}

static bool is_card(const char *link)
{
	static const char *const nodes[] = { "/dev/dri/", "/dev/accel/", "/dev/kfd",
					     "/dev/nvidia" };
	char target[PATH_MAX] = "";

	if (readlink(link, target, sizeof(target) - 1) < 0)
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(nodes); i++)
		if (after_prefix(target, nodes[i]))
			return true;
	return false;
}

static void add_survivor(struct survivors *survivors, const char *directory)
{
	char pattern[64];
	glob_t files;

	if (read_text_file(survivors->any, sizeof(survivors->any), "%s/comm", directory))
		snprintf(survivors->any, sizeof(survivors->any), "a process");
	snprintf(pattern, sizeof(pattern), "%s/fd/*", directory);
	survivors->are_hidden |=
		glob(pattern, GLOB_ERR | GLOB_NOSORT, NULL, &files) == GLOB_ABORTED;
	for (size_t i = 0; i < files.gl_pathc; i++)
		if (is_card(files.gl_pathv[i]))
			copy_text(survivors->with_card, sizeof(survivors->with_card),
				  survivors->any);
	globfree(&files);
}

void survivors_find(struct survivors *survivors, pid_t root)
{
	glob_t processes;

	*survivors = (struct survivors){ 0 };
	glob("/proc/[1-9]*", GLOB_NOSORT, NULL, &processes);
	for (size_t i = 0; i < processes.gl_pathc; i++) {
		uint64_t pid;

		if (!parse_u64(processes.gl_pathv[i] + strlen("/proc/"), &pid) &&
		    pid != (uint64_t)root && side_of_pid(pid, root) == SIDE_COMMAND)
			add_survivor(survivors, processes.gl_pathv[i]);
	}
	globfree(&processes);
	/* The caller knows that there are some, so this /proc does not show them. */
	if (!survivors->any[0])
		*survivors = (struct survivors){ .any = "a process", .are_hidden = true };
}

/* A line of /proc/self/cgroup is "ID:CONTROLLERS:PATH", and version 2 has the ID 0. */
static int is_of_v1(const char *line, void *unused)
{
	(void)unused;
	return !after_prefix(line, "0:");
}

bool has_cgroup_v1(void)
{
	return each_line(is_of_v1, NULL, "/proc/self/cgroup") > 0;
}

/*
 * A cgroup of version 1 must show by its jobs. That its directory exists is not enough, since its
 * processes may be billed to a deeper cgroup of another hierarchy.
 */
bool cgroup_exists(const char *path, const char *mount, const struct drmscope_record *report)
{
	char file[PATH_MAX];

	for_each_record(device, report, DRMSCOPE_SCOPE_DEVICE)
		for_each_record(cgroup, device, DRMSCOPE_SCOPE_CGROUP)
			if ((u64_or(cgroup, DRMSCOPE_JOBS, 0) ||
			     u64_or(cgroup, DRMSCOPE_BUSY_NS, 0)) &&
			    subtree_has(path, text_or(cgroup, DRMSCOPE_PATH, ".../")))
				return true;
	snprintf(file, sizeof(file), "%s/%s/cgroup.controllers", mount ?: CGROUP_MOUNT, path);
	return !access(file, F_OK);
}

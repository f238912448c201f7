// SPDX-License-Identifier: GPL-2.0
#include "support/pods.h"

#include <errno.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "support/json.h"
#include "support/tree.h"

static void check(int failed, const char *what)
{
	if (failed)
		give_up("%s: %s", what, strerror(errno));
}

void pods_init(void)
{
	check(unshare(CLONE_NEWNS) || mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) ||
		      mount("logs", "/var/log", "tmpfs", 0, NULL) || mkdir("/var/log/pods", 0750) ||
		      mkdir("/var/log/containers", 0755),
	      "making /var/log");
}

static const char *slice_of(int number)
{
	return formatted("/kubepods.slice/kubepods-burstable.slice/"
			 "kubepods-burstable-pod%08x_0000_4000_8000_000000000000.slice",
			 number);
}

static const char *scope_of(int number)
{
	return formatted("%s/cri-containerd-%08x%056x.scope", slice_of(number), number, 0);
}

static const char *logs_of(const char *namespace, int number)
{
	return formatted("/var/log/pods/%s_pod-%d_%08x-0000-4000-8000-000000000000", namespace,
			 number, number);
}

static const char *link_of(const char *namespace, int number)
{
	return formatted("/var/log/containers/pod-%d_%s_main-%08x%056x.log", number, namespace,
			 number, 0);
}

const char *pod_create(const char *namespace, int number)
{
	check(mkdir(logs_of(namespace, number), 0755) ||
		      symlink(logs_of(namespace, number), link_of(namespace, number)),
	      "making a pod's logs");
	return cgroup_create(scope_of(number));
}

void pod_delete(const char *namespace, int number)
{
	cgroup_delete(scope_of(number));
	cgroup_delete(slice_of(number));
	check(rmdir(logs_of(namespace, number)) || unlink(link_of(namespace, number)),
	      "removing a pod's logs");
}

const char *cgroup_create(const char *path)
{
	/* Writing one of its files makes the directories on the way. */
	put_file(CGROUPS, formatted("%s/cgroup.freeze", path), "0");
	return path;
}

void cgroup_delete(const char *path)
{
	check(rmdir(formatted(CGROUPS "%s", path)), path);
}

uint64_t cgroup_id(const char *path)
{
	struct stat status;

	check(stat(formatted(CGROUPS "%s", path), &status), path);
	return status.st_ino;
}

void cgroup_enter(const char *path)
{
	put_file(CGROUPS, formatted("%s/cgroup.procs", path), "0");
}

double load_in(const char *path, const char *arguments)
{
	const char *figures;

	cgroup_enter(path);
	figures = must("exec gpuload %s", arguments);
	cgroup_enter("/");
	return number_at(parse_json(figures), "/busy_ns") / 1e9;
}

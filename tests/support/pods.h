/* SPDX-License-Identifier: GPL-2.0 */
/* Cgroups and pods, laid out as the kubelet does, in the lab's guest. */
#ifndef TESTS_PODS_H
#define TESTS_PODS_H

#include "support/command.h"

#define CGROUPS "/sys/fs/cgroup"

/* Gives the calling test a /var/log of its own, with no pod in it. */
void pods_init(void);
/* Makes the pod "pod-NUMBER", with a container "main", and returns that container's cgroup. */
const char *pod_create(const char *namespace, int number);
void pod_delete(const char *namespace, int number);

/* Makes the cgroup @path, below CGROUPS, and its parents. Returns @path. */
const char *cgroup_create(const char *path);
void cgroup_delete(const char *path);
uint64_t cgroup_id(const char *path);
/* Moves the caller, so that what it starts from now on is in that cgroup. */
void cgroup_enter(const char *path);

/* Runs gpuload in a cgroup, and returns the true busy time in seconds. */
double load_in(const char *path, const char *arguments);

#endif

/* SPDX-License-Identifier: MIT */
/* The names of pods and containers, which only the kubelet's log directories tell. */
#ifndef PROC_KUBELET_H
#define PROC_KUBELET_H

#include "model/cgroup_path.h"

#define SHORT_ID_LENGTH 12

struct kubelet_query {
	const struct cgroup_owner *owner; /* has the ids that are looked for */
	struct kubelet_query *next;
	struct kubelet_query *next_in_bucket;
	/* The answers. One that is not found stays as it was. */
	char pod_namespace[64];
	char pod[256];
	char container[64];
};

/* Answers a whole list in one pass, since a node has as many entries as it has pods. */
void kubelet_answer(const char *root, struct kubelet_query *queries);

#endif

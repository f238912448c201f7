/* SPDX-License-Identifier: MIT */
/*
 * One reading of what a card's driver says of its clients. The driver takes the locks of their
 * memory for this, which a hung job can hold for seconds, so it is done by a worker.
 */
#ifndef MONITOR_CENSUS_H
#define MONITOR_CENSUS_H

#include "base/worker.h"
#include "proc/fdinfo.h"
#include "proc/kfd.h"

struct census_file {
	uint32_t pid;
	int fd;
	int err;
	struct fdinfo info;
	bool has_user_queues;
};

struct census_rocm {
	uint32_t pid;
	struct rocm_usage usage;
};

struct census {
	struct worker worker; /* first, so that it leads back to here */
	struct card card;
	gpu_id_list gpu_ids;
	uint64_t gpu_ids_ns; /* when those were read */

	/* The owner lists the pids and descriptors, and the worker fills in the rest. */
	VEC(struct census_file) files;
	VEC(struct census_rocm) rocm;
	bool awake;
	bool has_debugfs;
	uint64_t read_ns;
};

struct census *census_new(const struct card *card);
void census_free(struct census *census);
void census_request(struct census *census);

#endif

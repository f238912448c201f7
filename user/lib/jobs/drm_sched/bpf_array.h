/* SPDX-License-Identifier: MIT */
/*
 * A BPF array as a reader sees it: mapped where the descriptor allows that, and copied otherwise.
 * Each call reads after all earlier calls, also on a CPU that reorders loads.
 */
#ifndef JOBS_DRM_SCHED_BPF_ARRAY_H
#define JOBS_DRM_SCHED_BPF_ARRAY_H

#include <linux/types.h>

#include "base/vec.h"

struct table {
	int fd; /* borrowed */
	size_t entry_size;
	size_t mapped_size;
	const char *mapped;
	VEC(char) copy;
	VEC(__u32) keys;
};

/* -EPROTO if the map has another shape. A zeroed table may be closed. */
int table_open(struct table *table, int fd, size_t entry_size, size_t entries);
void table_close(struct table *table);

/*
 * Points @entries at @count entries from @first on, until the next call. They may go on changing
 * meanwhile.
 */
int table_view(struct table *table, size_t first, size_t count, const void **entries);
int table_copy(struct table *table, size_t first, size_t count, void *entries);
/* Copies one entry. Unlike the rest, this may be called from any thread. */
int table_get(const struct table *table, __u32 slot, void *entry);

#endif

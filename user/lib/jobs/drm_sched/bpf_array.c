// SPDX-License-Identifier: MIT
#include "jobs/drm_sched/bpf_array.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <string.h>
#include <sys/mman.h>

int table_open(struct table *table, int fd, size_t entry_size, size_t entries)
{
	struct bpf_map_info info = { 0 };
	__u32 size = sizeof(info);
	void *mapped;

	*table = (struct table){ .fd = fd, .entry_size = entry_size };
	if (bpf_obj_get_info_by_fd(fd, &info, &size))
		return -errno;
	if (info.type != BPF_MAP_TYPE_ARRAY || info.value_size != entry_size ||
	    info.max_entries != entries)
		return -EPROTO;

	/* The kernel maps nothing through a read-only descriptor. */
	mapped = mmap(NULL, entry_size * entries, PROT_READ, MAP_SHARED, fd, 0);
	if (mapped != MAP_FAILED) {
		table->mapped = mapped;
		table->mapped_size = entry_size * entries;
	}
	return 0;
}

void table_close(struct table *table)
{
	if (table->mapped_size)
		munmap((void *)table->mapped, table->mapped_size);
	table->mapped = NULL;
	table->mapped_size = 0;
	vec_free(&table->copy);
	vec_free(&table->keys);
}

int table_copy(struct table *table, size_t first, size_t count, void *entries)
{
	__u32 before = first - 1, next, wanted = count;
	int err;

	if (!count)
		return 0;
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	if (table->mapped) {
		memcpy(entries, table->mapped + first * table->entry_size,
		       count * table->entry_size);
		return 0;
	}
	if (!vec_extend(&table->keys, count))
		return -ENOMEM;
	err = bpf_map_lookup_batch(table->fd, first ? &before : NULL, &next, table->keys.items,
				   entries, &wanted, NULL);
	return err == -ENOENT && wanted == count ? 0 : err;
}

int table_view(struct table *table, size_t first, size_t count, const void **entries)
{
	if (table->mapped) {
		__atomic_thread_fence(__ATOMIC_ACQUIRE);
		*entries = table->mapped + first * table->entry_size;
		return 0;
	}
	if (!vec_extend(&table->copy, count * table->entry_size))
		return -ENOMEM;
	*entries = table->copy.items;
	return table_copy(table, first, count, table->copy.items);
}

int table_get(const struct table *table, __u32 slot, void *entry)
{
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	if (!table->mapped)
		return bpf_map_lookup_elem(table->fd, &slot, entry);
	memcpy(entry, table->mapped + slot * table->entry_size, table->entry_size);
	return 0;
}

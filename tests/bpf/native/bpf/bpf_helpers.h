/* SPDX-License-Identifier: GPL-2.0 */
/* Stands in for libbpf's header, so that the BPF programs run as ordinary code in a test. */
#ifndef NATIVE_BPF_HELPERS_H
#define NATIVE_BPF_HELPERS_H

#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

#define SEC(name)
#define __noinline __attribute__((noinline))
/* A map's definition is laid out as libbpf's is, and gains a pointer to its entries. */
#define __uint(name, number) int(*name)[number]
#define __type(name, type)   __typeof__(type) *name

/* What the test sets, for the helpers to give. */
static struct {
	__u64 now_ns;
	struct task_struct *task;
	__u64 cgroup_id;
	__u32 uid;
	/* Called once from the next reading of the clock, as an interrupt would be. */
	void (*interrupt)(void);
} native;

#define NATIVE_NUMBER(member) (sizeof(*(member)) / sizeof(int))

/* An array's `value` points at its entries, and a hash's `key` at its keys too. */
static inline void *native_lookup(void *keys_address, void *values_address, bool is_hash,
				  size_t entries, size_t value_size, const void *key, bool insert)
{
	__u64 **keys = keys_address;
	char **values = values_address;
	size_t slot = 0;

	if (!*values)
		*values = calloc(entries, value_size);
	if (!is_hash)
		return *(const __u32 *)key < entries ? *values + *(const __u32 *)key * value_size :
						       NULL;
	if (!*keys)
		*keys = calloc(entries, sizeof(**keys));
	for (; slot < entries && (*keys)[slot]; slot++)
		if ((*keys)[slot] == *(const __u64 *)key)
			return insert ? NULL : *values + slot * value_size;
	if (!insert || slot == entries)
		return NULL;
	(*keys)[slot] = *(const __u64 *)key;
	return *values + slot * value_size;
}

#define NATIVE_LOOKUP(map, wanted, insert)                                                         \
	native_lookup(&(map)->key, &(map)->value, NATIVE_NUMBER((map)->type) == BPF_MAP_TYPE_HASH, \
		      NATIVE_NUMBER((map)->max_entries), sizeof(*(map)->value), wanted, insert)

#define bpf_map_lookup_elem(map, wanted) NATIVE_LOOKUP(map, wanted, false)
#define bpf_map_update_elem(map, wanted, new_value, flags)                                \
	({                                                                                \
		void *place_ = NATIVE_LOOKUP(map, wanted, true);                          \
		place_ ? (memcpy(place_, new_value, sizeof(*(map)->value)), 0) : -EEXIST; \
	})

#define bpf_loop(rounds, step, context, flags)                                                   \
	do {                                                                                     \
		for (__u32 round_ = 0, end_ = (rounds); round_ < end_ && !step(round_, context); \
		     round_++)                                                                   \
			;                                                                        \
	} while (0)

static inline __u64 bpf_ktime_get_ns(void)
{
	void (*interrupt)(void) = native.interrupt;

	native.interrupt = NULL;
	if (interrupt)
		interrupt();
	return native.now_ns;
}

#define bpf_get_current_task_btf()  native.task
#define bpf_get_current_task()	    ((__u64)native.task)
#define bpf_get_current_cgroup_id() native.cgroup_id
#define bpf_get_current_uid_gid()   ((__u64)100 << 32 | native.uid)

/* Like the kernel's, this survives any address. */
static inline long bpf_probe_read_kernel(void *to, __u32 size, const void *from)
{
	struct iovec local = { to, size }, remote = { (void *)from, size };

	memset(to, 0, size);
	return process_vm_readv(getpid(), &local, 1, &remote, 1, 0) == size ? 0 : -EFAULT;
}

static inline long bpf_probe_read_kernel_str(void *to, __u32 size, const void *from)
{
	char *text = to;
	__u32 length = 0;

	while (length < size - 1 &&
	       !bpf_probe_read_kernel(text + length, 1, (const char *)from + length) &&
	       text[length])
		length++;
	text[length] = '\0';
	return length + 1;
}

/* Nobody watches in these tests. */
#define bpf_ringbuf_reserve(buffer, size, flags) ((void)(buffer), NULL)
#define bpf_ringbuf_query(buffer, what)		 0
#define bpf_ringbuf_submit(event, flags)	 (void)(flags)

#endif

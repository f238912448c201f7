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

#define barrier_var(variable) __asm__ volatile("" : "+r"(variable))

/* What the test sets, for the helpers to give. Each thread is a CPU. */
static __thread struct {
	__u64 now_ns;
	struct task_struct *task;
} native;

/* See stops.h. */
#ifndef NATIVE_STOPS_H
#define native_stop_point() ((void)0)
#define bpf_ktime_get_ns()  native.now_ns
#endif

#define NATIVE_NUMBER(member) (sizeof(*(member)) / sizeof(int))

/* Every map is an array, whose `value` points at its entries once it has been used. */
static inline void *native_lookup(void *values_address, size_t entries, size_t value_size,
				  __u32 key)
{
	char **values = values_address;

	native_stop_point();
	if (!*values)
		*values = calloc(entries, value_size);
	return key < entries ? *values + key * value_size : NULL;
}

#define bpf_map_lookup_elem(map, key)                                                          \
	native_lookup(&(map)->value, NATIVE_NUMBER((map)->max_entries), sizeof(*(map)->value), \
		      *(key))

#define bpf_loop(rounds, step, context, flags)                                                   \
	do {                                                                                     \
		for (__u32 round_ = 0, end_ = (rounds); round_ < end_ && !step(round_, context); \
		     round_++)                                                                   \
			native_stop_point();                                                     \
	} while (0)

#define bpf_get_current_task_btf() native.task
#define bpf_get_current_task()	   ((__u64)native.task)

/* Like the kernel's, this survives any address. */
static inline long bpf_probe_read_kernel(void *to, __u32 size, const void *from)
{
	struct iovec local = { to, size }, remote = { (void *)from, size };

	native_stop_point();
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

/* The watches' ring buffers are one, which keeps only the latest record. */
static __u64 native_record[32];

#define bpf_ringbuf_query(buffer, what) ((void)(buffer), 0)
#define bpf_ringbuf_output(buffer, record, size, flags) \
	((void)(flags), memcpy(native_record, record, size), 0)

#endif

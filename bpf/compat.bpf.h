/* SPDX-License-Identifier: (MIT OR GPL-2.0) */
/*
 * What the programs need of the kernel, the compiler and the CPU. Kernel types list only the
 * members that are read. CO-RE finds their offsets at load time, so the build needs no vmlinux.h.
 * What differs between kernels is asked for by feature, since distributions backport.
 */
#ifndef BPF_COMPAT_H
#define BPF_COMPAT_H

#include <linux/bpf.h>
#include <linux/errno.h>
#include <stdbool.h>
#include <stddef.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#ifdef __bpf__
#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
#endif

#define PF_KTHREAD 0x00200000

struct ns_common {
	unsigned int inum;
};

struct pid_namespace {
	struct ns_common ns;
};

struct upid {
	int nr;
	struct pid_namespace *ns;
};

struct hlist_head {
	struct hlist_node *first;
};

struct hlist_node {
	struct hlist_node *next;
};

struct pid {
	unsigned int level;
	struct hlist_head tasks[1];
	struct upid numbers[1];
};

struct kernfs_node {
	const char *name;
	__u64 id;
};

struct cgroup_subsys_state {
	struct cgroup *cgroup;
	struct cgroup_subsys_state *parent;
	__u64 serial_nr;
};

struct cgroup_root {
	unsigned int subsys_mask;
	int hierarchy_id;
};

struct cgroup {
	struct cgroup_subsys_state self;
	int level;
	struct kernfs_node *kn;
	struct cgroup_root *root;
};

struct list_head {
	struct list_head *next;
	struct list_head *prev;
};

struct css_set {
	struct cgroup *dfl_cgrp;
	struct list_head cgrp_links;
};

struct cgrp_cset_link {
	struct cgroup *cgrp;
	struct list_head cgrp_link;
};

struct cgroup_namespace {
	struct css_set *root_cset;
};

struct nsproxy {
	struct cgroup_namespace *cgroup_ns;
};

struct cred {
	struct {
		__u32 val;
	} uid;
};

struct task_struct {
	unsigned int flags;
	int tgid;
	struct task_struct *real_parent;
	struct task_struct *group_leader;
	struct pid *thread_pid;
	struct hlist_node pid_links[1];
	__u64 start_boottime;
	const struct cred *real_cred;
	char comm[16];
	struct nsproxy *nsproxy;
	struct css_set *cgroups;
};

struct kobject {
	const char *name;
};

struct device_driver {
	const char *name;
	const struct bus_type *bus;
};

struct device {
	struct kobject kobj;
	const struct bus_type *bus;
	struct device_driver *driver;
};

/* The bits' numbers have changed several times. */
enum dma_fence_flag_bits {
	DMA_FENCE_FLAG_SIGNALED_BIT,
	DMA_FENCE_FLAG_TIMESTAMP_BIT,
};

struct dma_fence {
	__s64 timestamp;
	__u64 context;
	__u64 seqno;
	unsigned long flags;
	int error;
};

struct work_struct {
	void *func;
};

/*
 * The scheduler's own types may be in a module's BTF, or in none. libbpf relocates every function
 * that is not inlined, whether or not a loaded program calls it, so only the typed programs
 * themselves may name these three.
 */
struct drm_gpu_scheduler {
	const struct drm_sched_backend_ops *ops;
	__u32 credit_limit;
	const char *name;
	struct device *dev; /* from Linux 5.18 */
};

struct drm_sched_fence {
	struct dma_fence scheduled;
	struct dma_fence finished;
	struct dma_fence *parent;
	struct drm_gpu_scheduler *sched;
	__u64 drm_client_id; /* from Linux 6.17, and backported to 6.12 */
};

struct drm_sched_job {
	struct drm_sched_fence *s_fence;
	struct work_struct work;
};

struct bpf_iter_meta {
	struct seq_file *seq;
};

struct bpf_iter__bpf_map_elem {
	struct bpf_iter_meta *meta;
	void *key;
};

#ifdef __bpf__
#pragma clang attribute pop
#endif

#define FENCE_FLAG(name) \
	(1UL << bpf_core_enum_value(enum dma_fence_flag_bits, DMA_FENCE_FLAG_##name##_BIT))

#define NS_PER_MS  1000000ULL
#define NS_PER_SEC 1000000000ULL

/* libbpf has these from 1.6. */
#ifndef likely
#define likely(x)   __builtin_expect(!!(x), 1)
#define unlikely(x) __builtin_expect(!!(x), 0)
#endif

#define READ_ONCE(x)	     (*(volatile __typeof__(x) *)&(x))
#define WRITE_ONCE(x, value) (*(volatile __typeof__(x) *)&(x) = (value))

/* Those that return the old value are full memory barriers. atomic_add() orders nothing. */
#define atomic_add(word, value)	      ((void)__sync_fetch_and_add(word, value))
#define atomic_fetch_add(word, value) __sync_fetch_and_add(word, value)

/* Whether it succeeded. Without the barrier, clang takes four more instructions to say so. */
#define atomic_replace(word, old, new)                                            \
	({                                                                        \
		__u64 expected_ = (old);                                          \
		__u64 found_ = __sync_val_compare_and_swap(word, expected_, new); \
		barrier_var(found_);                                              \
		found_ == expected_;                                              \
	})

/* BPF has no barrier instruction, but an exchange is one. */
static __always_inline void full_barrier(void)
{
	__u64 word = 0;

	__asm__ volatile("" : : "r"(&word) : "memory");
	__sync_lock_test_and_set(&word, 1);
}

/* Keeps every order but that of a store before a load. x86 does so by itself; arm64 does not. */
static __always_inline void order_memory(void)
{
#ifdef __TARGET_ARCH_x86
	__asm__ volatile("" : : : "memory");
#else
	full_barrier();
#endif
}

/*
 * The verifier checks a function that is not static once, by itself, which keeps nested loops
 * within its limits. Such a function takes only numbers and pointers to plain memory, which it must
 * check for NULL, and has to return a number. Calls may nest eight deep, with 512 bytes of stack in
 * all.
 *
 * The verifier also walks every round of a plain loop, and the user waits for that at each start.
 * So long loops go through bpf_loop(), from Linux 5.17, whose step returns one of these.
 */
enum {
	LOOP_ON,
	LOOP_STOP
};

/* A step's result. Left to itself, clang 19 derives it in ways that the verifier cannot bound. */
static __always_inline long loop_while(bool more)
{
	long result = more ? LOOP_ON : LOOP_STOP;

	barrier_var(result);
	return result & 1;
}

/*
 * &@array[@index], or NULL if that is not among the first @count. The verifier must see the check
 * made on the very register that is then used, so the compiler may neither drop nor move it.
 */
#define element_at(array, index, count)                  \
	({                                               \
		__typeof__((array)[0]) *element_ = NULL; \
		__u64 index_ = (index);                  \
		barrier_var(index_);                     \
		if (likely(index_ < (count))) {          \
			barrier_var(index_);             \
			element_ = &(array)[index_];     \
			barrier_var(element_);           \
			if (!element_)                   \
				__builtin_unreachable(); \
		}                                        \
		element_;                                \
	})

/* A word of kernel memory, or 0 if it cannot be read. Inlined, each call would take stack. */
__noinline __u64 read_word(__u64 address)
{
	__u64 word;

	bpf_probe_read_kernel(&word, sizeof(word), (const void *)address);
	return word;
}

static __always_inline __u64 max(__u64 a, __u64 b)
{
	return a > b ? a : b;
}

static __always_inline __u64 min(__u64 a, __u64 b)
{
	return a < b ? a : b;
}

/* Never negative, although clocks read on two CPUs may disagree a little. */
static __always_inline __u64 elapsed(__u64 from_ns, __u64 to_ns)
{
	__s64 ns = to_ns - from_ns;

	barrier_var(ns);
	return ns > 0 ? ns : 0;
}

/* The verifier allows no arithmetic on a typed pointer, but takes its negation for a number. */
static __always_inline __u64 as_number(__u64 word)
{
#ifdef __bpf__
	__asm__("%0 = -%0; %0 = -%0" : "+r"(word));
#endif
	return word;
}

#endif

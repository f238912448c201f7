/* SPDX-License-Identifier: (MIT OR GPL-2.0) */
/*
 * The members of kernel types that the programs read. CO-RE finds their offsets at load time, so
 * the build needs no vmlinux.h. What differs between kernels is asked for by feature, since
 * distributions backport.
 */
#ifndef BPF_KERNEL_H
#define BPF_KERNEL_H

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

struct pid {
	unsigned int level;
	struct upid numbers[1];
};

struct kernfs_node {
	const char *name;
	__u64 id;
};

struct cgroup_subsys_state {
	struct cgroup *cgroup;
	struct cgroup_subsys_state *parent;
};

struct cgroup {
	struct cgroup_subsys_state self;
	struct kernfs_node *kn;
};

struct css_set {
	struct cgroup *dfl_cgrp;
};

struct cgroup_namespace {
	struct css_set *root_cset;
};

struct nsproxy {
	struct cgroup_namespace *cgroup_ns;
};

struct task_struct {
	unsigned int flags;
	int tgid;
	struct task_struct *real_parent;
	struct task_struct *group_leader;
	struct pid *thread_pid;
	__u64 start_boottime;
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

struct dma_fence_cb {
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
	struct dma_fence_cb finish_cb;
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

/* The verifier allows no arithmetic on a typed pointer, but takes its negation for a number. */
static __always_inline __u64 as_number(__u64 word)
{
#ifdef __bpf__
	__asm__("%0 = -%0; %0 = -%0" : "+r"(word));
#endif
	return word;
}

#endif

/* SPDX-License-Identifier: (MIT OR GPL-2.0) */
/*
 * Reading a scheduler that no BTF describes, as AMD's DKMS driver ships it.
 *
 * The tracefs records will not do: the old ones name no device, neither has a job's error or its
 * hardware timestamp, and programs on them are skipped while anyone reads a map. So the raw
 * arguments are used, and the four offsets that are needed are learned from the first job, by
 * looking for pointers to things that vmlinux's BTF does describe. Every release has had these:
 *
 *  - drm_sched_job has a pointer, `s_fence`, to a drm_sched_fence.
 *  - That starts with two dma_fences, `scheduled` and `finished`. The pointer `parent` follows, and
 *    right after it the pointer `sched` to a drm_gpu_scheduler.
 *  - That has a pointer to its name near its start, and one to its struct device further on.
 */
#ifndef BPF_NO_BTF_H
#define BPF_NO_BTF_H

#include "fences.bpf.h"
#include "jobs.bpf.h"

/* amdgpu numbers its own jobs down from the top. */
#define FIRST_KERNEL_CLIENT_ID (~0ULL - 255)
#define NO_CLIENT_ID	       1

/* How many words are searched for each member. */
#define FENCE_WORDS 4
#define NAME_WORDS  8
#define SCHED_WORDS 160

/*
 * No lock: all CPUs compute the same offsets. `sched` is written last and marks them valid. With
 * BTF the programs fill them in too, for the functions that cannot use the scheduler's types.
 */
static struct {
	__u32 name;
	__u32 device;
	__u32 sched; /* written last */
} offsets;

__noinline int is_name(__u64 address)
{
	char text[NAME_BYTES] = {};

	bpf_probe_read_kernel_str(text, sizeof(text), (const void *)address);
	for (int i = 0; i < NAME_BYTES && text[i]; i++)
		if (text[i] < ' ' || text[i] > '~')
			return false;
	return text[0] && text[1];
}

__noinline int is_bound_device(__u64 address)
{
	const struct device *device = (const struct device *)address;
	const struct bus_type *bus = BPF_CORE_READ(device, bus);

	return bus && BPF_CORE_READ(device, driver, bus) == bus &&
	       is_name((__u64)BPF_CORE_READ(device, kobj.name)) &&
	       is_name((__u64)BPF_CORE_READ(device, driver, name));
}

__noinline int learn_scheduler(__u64 sched)
{
	__u32 name = 1, device;

	while (name < NAME_WORDS && !is_name(read_word(sched + name * WORD)))
		name++;
	if (name == NAME_WORDS)
		return false;
	offsets.name = name * WORD;
	for (device = NAME_WORDS; device < SCHED_WORDS; device++) {
		if (is_bound_device(read_word(sched + device * WORD))) {
			offsets.device = device * WORD;
			return true;
		}
	}
	return false;
}

__noinline int learn_fence(__u64 s_fence)
{
	/* `parent` comes first, so the search starts at the second word. */
	for (__u32 i = 1; i <= FENCE_WORDS; i++) {
		__u32 offset = 2 * fence_bytes() + i * WORD;

		if (learn_scheduler(read_word(s_fence + offset))) {
			__sync_lock_test_and_set(&offsets.sched, offset);
			return true;
		}
	}
	return false;
}

static __always_inline bool knows_fence(__u64 s_fence)
{
	bool known = likely(READ_ONCE(offsets.sched)) || learn_fence(s_fence);

	order_memory();
	return known;
}

/* The job's `s_fence`, or 0 if the offsets cannot be learned. */
static __always_inline __u64 untyped_fence_of(__u64 job)
{
	__u64 s_fence = s_fence_of(job);

	return s_fence && knows_fence(s_fence) ? s_fence : 0;
}

static __u32 has_client_id;

/* If there is a client id, it is among the three words after `sched`; no other is ever as high. */
static __always_inline __u64 untyped_client_id(__u64 s_fence)
{
	__u64 words[3], highest;

	bpf_probe_read_kernel(words, sizeof(words), (const void *)(s_fence + offsets.sched + WORD));
	highest = max(words[0], max(words[1], words[2]));
	if (highest >= FIRST_KERNEL_CLIENT_ID)
		return highest;
	/* It follows `owner`. A 0 there is an id only if the kernel has put real ids there too. */
	if (words[1] && words[1] < 1ULL << 32)
		WRITE_ONCE(has_client_id, true);
	return READ_ONCE(has_client_id) ? words[1] : NO_CLIENT_ID;
}

#endif

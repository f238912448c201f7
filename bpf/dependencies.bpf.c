// SPDX-License-Identifier: (MIT OR GPL-2.0)
/*
 * Which fences the scheduler's jobs depend on, and which threads submit them. These programs are
 * never pinned. A watch loads its own copy on request, so that ordinary counting does not pay.
 */
#include "dependency_event.h"

#include "fences.bpf.h"
#include <bpf/bpf_tracing.h>

char LICENSE[] SEC("license") = "Dual MIT/GPL";

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 1 << 20);
} events SEC(".maps");

__u64 lost_events;

#define KEY_SET(name, entries)                       \
	struct {                                     \
		__uint(type, BPF_MAP_TYPE_LRU_HASH); \
		__uint(max_entries, entries);        \
		__type(key, __u64);                  \
		__type(value, bool);                 \
	} name SEC(".maps")

KEY_SET(awaited_fences, 8192);
KEY_SET(submitters, 4096);

static __always_inline void set_add(void *set, __u64 key)
{
	bool present = true;

	if (!bpf_map_lookup_elem(set, &key))
		bpf_map_update_elem(set, &key, &present, BPF_NOEXIST);
}

static __always_inline void send(__u64 key, __u64 fence_key, __u64 signalled_ns)
{
	struct dependency_event event = { key, fence_key, signalled_ns };

	if (bpf_ringbuf_output(&events, &event, sizeof(event), BPF_RB_NO_WAKEUP))
		lost_events++;
}

/*
 * Up to Linux 6.16 this runs when the scheduler examines a dependency, which may be long after it
 * was met; the fence then has the time. From 6.17 it also runs as the job is queued.
 */
SEC("raw_tp")
int BPF_PROG(drmscope_depend, __u64 job, __u64 fence)
{
	__u64 s_fence = s_fence_of(job), key = key_of_fence(s_fence + fence_bytes());
	__u64 fence_key = key_of_fence(fence), signalled_ns = fence_time_ns(fence);

	if (!s_fence) {
		lost_events++;
		return 0;
	}
	/* Both fences of an earlier job in the same queue only express the queue's order. */
	if ((key >> 32) - (fence_key >> 32) <= 1)
		return 0;
	send(key, fence_key, signalled_ns);
	if (signalled_ns)
		return 0;
	set_add(&awaited_fences, fence_key);
	/* Another CPU may have signalled it meanwhile. */
	signalled_ns = fence_time_ns(fence);
	if (signalled_ns)
		send(0, fence_key, signalled_ns);
	return 0;
}

/* On recent kernels the fence does not have its timestamp yet. */
SEC("raw_tp")
int BPF_PROG(drmscope_signal, __u64 fence)
{
	__u64 key = key_of_fence(fence);

	if (bpf_map_lookup_elem(&awaited_fences, &key) &&
	    !bpf_map_delete_elem(&awaited_fences, &key))
		send(0, key, fence_time_ns(fence) ?: bpf_ktime_get_ns());
	return 0;
}

SEC("raw_tp")
int BPF_PROG(drmscope_submit)
{
	set_add(&submitters, (__u32)bpf_get_current_pid_tgid());
	return 0;
}

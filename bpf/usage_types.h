/* SPDX-License-Identifier: (MIT OR GPL-2.0) */
/*
 * The kinds of engine, error and tenant, and the histograms' buckets. The BPF programs and every
 * source of jobs share them. They are part of the pinned layout: see LAYOUT_VERSION in layout.h.
 */
#ifndef BPF_USAGE_TYPES_H
#define BPF_USAGE_TYPES_H

#include <linux/types.h>

#define NAME_BYTES 32
#define COMM_BYTES 16

enum engine {
	ENGINE_GRAPHICS,
	ENGINE_COMPUTE,
	ENGINE_COPY,
	ENGINE_DECODE,
	ENGINE_ENCODE,
	ENGINE_VIDEO,
	ENGINE_OTHER,
	ENGINE_COUNT
} __attribute__((packed));

#define ENGINE_NAMES                                                                \
	{                                                                           \
		"graphics", "compute", "copy", "decode", "encode", "video", "other" \
	}

enum cause {
	CAUSE_TIMEOUT,
	CAUSE_CANCELED,
	CAUSE_FAULT,
	CAUSE_OTHER,
	CAUSE_COUNT,
	CAUSE_NONE
};

/* The number of values of KFD's `enum KFD_QUEUE_EVICTION_TRIGGER`. */
#define EVICTION_CAUSES 6

/* A cgroup's id is its directory's inode number, and above that the number of a v1 hierarchy. */
#define CGROUP_HIERARCHY_SHIFT 44

enum tenant_table {
	TABLE_PROCESSES,
	TABLE_CGROUPS,
	TABLE_COUNT
};

enum tenant_kind {
	TENANT_KERNEL,
	TENANT_OTHER,	/* all that has been folded to make room */
	TENANT_UNKNOWN, /* jobs that were not seen queued */
	TENANT_NAMED,
} __attribute__((packed));

/* Four buckets to each doubling, from 16 us to 7.5 s; below that they are 4 us wide. */
#define HISTOGRAM_BUCKETS 80
#define HISTOGRAM_SHIFT	  12

static inline __attribute__((always_inline)) __u64 histogram_bucket(__u64 ns)
{
	/* How often a number has to be halved to be below 8. BPF cannot count leading zeros. */
	static const __u8 halvings[256] = {
		[1] = 1,	 [2 ... 3] = 2,	  [4 ... 7] = 3,    [8 ... 15] = 4,
		[16 ... 31] = 5, [32 ... 63] = 6, [64 ... 127] = 7, [128 ... 255] = 8,
	};
	__u64 units = ns >> HISTOGRAM_SHIFT, doublings;

	/* The verifier has to see the comparisons made on the value that indexes the table. */
	__asm__("" : "+r"(units));
	if (units < 8)
		return units;
	if (units < 1 << 11)
		doublings = halvings[units >> 3];
	else if (units < 1 << 19)
		doublings = 8 + halvings[units >> 11];
	else if (units < 1 << 21)
		doublings = 16 + (units >> 20) + 1;
	else
		return HISTOGRAM_BUCKETS - 1;
	return 4 * doublings + (units >> doublings);
}

/* The least time that falls in @bucket. */
static inline __u64 histogram_floor_ns(__u32 bucket)
{
	return (bucket < 4 ? bucket : (4ULL + bucket % 4) << (bucket / 4 - 1)) << HISTOGRAM_SHIFT;
}

#endif

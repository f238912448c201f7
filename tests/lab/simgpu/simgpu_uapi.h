/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The ioctls of the simulated GPU, on its render or primary node. */
#ifndef SIMGPU_UAPI_H
#define SIMGPU_UAPI_H

#include <linux/ioctl.h>
#include <linux/types.h>

enum simgpu_ring {
	SIMGPU_RING_GFX,
	SIMGPU_RING_COMPUTE,
	SIMGPU_RING_COPY,
	SIMGPU_RING_DECODE,
	SIMGPU_RING_COUNT,
};

#define SIMGPU_JOB_HANG	  (1 << 0) /* holds the ring until the scheduler's timeout resets it */
#define SIMGPU_JOB_SKIP	  (1 << 1) /* run_job returns NULL, so it ends ahead of older jobs */
#define SIMGPU_JOB_FAIL	  (1 << 2) /* runs for its duration, then ends with -EINVAL */
#define SIMGPU_JOB_KERNEL (1 << 3) /* pushed by a kworker, on an entity of the driver */
#define SIMGPU_JOB_BYPASS (1 << 4) /* occupies the card with no scheduler event, as ROCm does */

#define SIMGPU_MAX_DURATION_NS (3600 * 1000000000ULL)

struct simgpu_submit {
	__u64 duration_ns;
	__u32 ring;
	__u32 flags;
	__u64 after_rings; /* a bit for each ring on whose latest job, anyone's, this one depends */
};

/* The true figures of the jobs that this file submitted. */
struct simgpu_stats {
	__u64 jobs;	     /* reached the driver and ended */
	__u64 busy_ns;	     /* on the silicon, summed over the rings */
	__u64 wait_ns;	     /* from the push to the start on the silicon */
	__u64 dependency_ns; /* the part of that until the dependencies were met */
	__u64 throttled_ns;  /* the part of busy_ns in jobs that started throttled */
};

/* From DRM_COMMAND_BASE on, and clear of the numbers that amdgpu, xe and i915 use. */
#define DRM_SIMGPU_SUBMIT   0x50
#define DRM_SIMGPU_WAIT	    0x51
#define DRM_SIMGPU_STATS    0x52
#define DRM_SIMGPU_SET_VRAM 0x53

#define SIMGPU_IOCTL_NR(name) (0x40 + DRM_SIMGPU_##name)

#define DRM_IOCTL_SIMGPU_SUBMIT _IOW('d', SIMGPU_IOCTL_NR(SUBMIT), struct simgpu_submit)
/* Returns once every job of this file has ended, well or badly, and its done event has fired. */
#define DRM_IOCTL_SIMGPU_WAIT  _IO('d', SIMGPU_IOCTL_NR(WAIT))
#define DRM_IOCTL_SIMGPU_STATS _IOR('d', SIMGPU_IOCTL_NR(STATS), struct simgpu_stats)
/* Sets how many bytes of VRAM this file holds; fails with ENOMEM if the card has too few. */
#define DRM_IOCTL_SIMGPU_SET_VRAM _IOW('d', SIMGPU_IOCTL_NR(SET_VRAM), __u64)

#endif

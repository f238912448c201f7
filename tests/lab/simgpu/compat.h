/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What differs between the lab's kernels. Kbuild sets the HAVE_ macros from their headers. */
#ifndef SIMGPU_COMPAT_H
#define SIMGPU_COMPAT_H

#include <drm/gpu_scheduler.h>
#include <linux/hrtimer.h>
#include <linux/kthread.h>

#ifndef HAVE_SCHED_STAT_RESET
#define DRM_GPU_SCHED_STAT_RESET DRM_GPU_SCHED_STAT_NOMINAL
#endif

#ifndef HAVE_HRTIMER_SETUP
static inline void hrtimer_setup(struct hrtimer *timer,
				 enum hrtimer_restart (*function)(struct hrtimer *),
				 clockid_t clock, enum hrtimer_mode mode)
{
	hrtimer_init(timer, clock, mode);
	timer->function = function;
}
#endif

static inline int compat_sched_job_init(struct drm_sched_job *job, struct drm_sched_entity *entity,
					u64 client_id)
{
#if defined(HAVE_SCHED_CLIENT_ID)
	return drm_sched_job_init(job, entity, 1, NULL, client_id);
#elif defined(HAVE_SCHED_CREDITS)
	return drm_sched_job_init(job, entity, 1, NULL);
#else
	return drm_sched_job_init(job, entity, NULL);
#endif
}

static inline void compat_sched_start(struct drm_gpu_scheduler *sched)
{
#if defined(HAVE_SCHED_START_ERRNO)
	drm_sched_start(sched, 0);
#elif defined(HAVE_SCHED_START_BOOL)
	drm_sched_start(sched, true);
#else
	drm_sched_start(sched);
#endif
}

/* Up to 6.7 a scheduler runs in a thread of its own. */
#ifndef HAVE_SCHED_WQUEUE
static inline void drm_sched_wqueue_stop(struct drm_gpu_scheduler *sched)
{
	kthread_park(sched->thread);
}

static inline void drm_sched_wqueue_start(struct drm_gpu_scheduler *sched)
{
	kthread_unpark(sched->thread);
}
#endif

#endif

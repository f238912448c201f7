/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * A simulated GPU under the kernel's real DRM scheduler.
 *
 * A client (an open file) submits jobs to its queues. A scheduler hands them to an engine, which
 * is the silicon: it executes them in order and keeps the true counts.
 *
 * A job holds its client and a client holds its card, so both outlive a close or an unbind for
 * as long as a job needs them.
 */
#ifndef SIMGPU_H
#define SIMGPU_H

#include <drm/drm_device.h>
#include <drm/drm_file.h>
#include <linux/device.h>
#include <linux/sizes.h>

#include "compat.h"
#include "intel.h"
#include "simgpu_uapi.h"

#define SIMGPU_VRAM_BYTES	  (16ULL * SZ_1G)
#define SIMGPU_VISIBLE_VRAM_BYTES SZ_256M
#define SIMGPU_GTT_BYTES	  (8ULL * SZ_1G)
#define SIMGPU_CLIENT_GTT_BYTES	  SZ_2M
#define SIMGPU_COMPUTE_UNITS	  72
#define SIMGPU_NO_TIME		  U64_MAX

/* Bypass jobs have an engine of their own, as ROCm has its own hardware queues. */
#define SIMGPU_ENGINE_BYPASS SIMGPU_RING_COUNT
#define SIMGPU_ENGINE_COUNT  (SIMGPU_RING_COUNT + 1)

enum simgpu_driver {
	SIMGPU_AMDGPU, /* a scheduler for each ring */
	SIMGPU_XE,     /* a scheduler for each queue */
	SIMGPU_I915,   /* no scheduler */
};

/* The driver and chip that the module poses as. */
struct simgpu_model {
	enum simgpu_driver driver;
	const char *name;
	u16 vendor;
	u16 device;
	const char *rings[SIMGPU_RING_COUNT];
	const char *fdinfo_engines[SIMGPU_RING_COUNT];
};

/* The time for which at least one of several things was active. */
struct simgpu_meter {
	unsigned int active;
	u64 since_ns;
	u64 total_ns;
	u64 window_end_ns;
	u64 window_start_total_ns;
	u64 last_window_ns;
};

struct simgpu_engine {
	struct simgpu_card *card;
	struct hrtimer interrupt;
	struct list_head fifo; /* the first job is executing */
	struct simgpu_meter busy;
	u64 jobs;
	u64 errors;
	u32 emitted;
	u32 signalled;
};

struct simgpu_sched {
	struct drm_gpu_scheduler base;
	struct simgpu_card *card;
	int id;
	char name[16];
};

/* One client's jobs for one ring. It is set up by its first job. */
struct simgpu_queue {
	struct mutex lock; /* orders pushes, and guards the setup */
	struct drm_gpu_scheduler *sched;
	struct drm_sched_entity entity;
};

struct simgpu_card {
	union { /* Intel's two begin with the DRM device */
		struct drm_device drm;
		struct drm_i915_private i915;
		struct xe_device xe;
	};

	spinlock_t lock; /* the silicon: engines, meters, and the counts of clients */
	struct simgpu_engine engines[SIMGPU_ENGINE_COUNT];
	struct simgpu_meter rings_busy;
	struct simgpu_meter any_busy; /* bypass jobs too */
	u64 vram_bytes;
	bool unplugged;

	struct drm_gpu_scheduler *scheds[SIMGPU_RING_COUNT]; /* amdgpu only */
	struct ida sched_ids;
	struct dma_fence *latest_fences[SIMGPU_RING_COUNT]; /* of the jobs pushed last */
	struct simgpu_queue kernel_queues[SIMGPU_RING_COUNT];

	u64 gfxoff_allowed_ns; /* when the latest register read stops holding off GFXOFF */
	u64 gfxoff_held_ns;    /* in total, up to then; both under the lock */
	atomic64_t register_reads;
	atomic64_t sensor_reads;
	atomic_t resumes;
	atomic_t open_files;
	atomic_t resets;

	struct device *hwmon;
	struct dentry *counts_file;
	struct dentry *fence_info_file;
	struct kfd_node *kfd_node;
};

struct simgpu_client {
	struct xe_file xef; /* first, as it is what xe's files point at */
	struct xe_exec_queue *xe_queues[SIMGPU_RING_COUNT];
	struct i915_gem_context i915_context;
	struct intel_context i915_engines[SIMGPU_RING_COUNT];
	struct kref ref;
	struct work_struct free_work;
	struct simgpu_card *card;
	u64 id;
	struct simgpu_queue queues[SIMGPU_RING_COUNT];
	atomic_t pending_jobs;
	wait_queue_head_t idle;
	struct kfd_queue *kfd_queue;

	/* Under the card's lock. */
	struct simgpu_stats stats;
	struct simgpu_meter engine_busy[SIMGPU_ENGINE_COUNT]; /* without kernel jobs */
	u64 vram_bytes;
};

struct simgpu_job {
	struct dma_fence fence; /* the hardware fence; first, because its release frees the job */
	spinlock_t fence_lock;
	struct drm_sched_job base;
	refcount_t users; /* the scheduler and the engine */
	struct simgpu_client *client;
	struct simgpu_engine *engine;
	const void *source; /* its scheduler, or its client if it has none */
	struct list_head link;
	u32 flags;
	bool throttled;
	u64 after_rings;
	struct dma_fence *dependencies[SIMGPU_RING_COUNT];
	u64 duration_ns;
	u64 pushed_ns;
	u64 started_ns;
};

static inline struct simgpu_card *to_card(struct drm_device *drm)
{
	return container_of(drm, struct simgpu_card, drm);
}

/* main.c */
extern const struct simgpu_model *simgpu_model;
extern struct workqueue_struct *simgpu_wq;
int simgpu_power_get(struct simgpu_card *card);
void simgpu_power_put(struct simgpu_card *card);

/* meter.c; the caller holds the card's lock, and read the time under it */
void simgpu_meter_start(struct simgpu_meter *meter, u64 now_ns);
void simgpu_meter_stop(struct simgpu_meter *meter, u64 now_ns);
u64 simgpu_meter_total_ns(const struct simgpu_meter *meter, u64 now_ns);
unsigned int simgpu_meter_percent(struct simgpu_meter *meter, u64 now_ns);

/* engine.c */
void simgpu_engines_init(struct simgpu_card *card);
void simgpu_engines_unplug(struct simgpu_card *card);
void simgpu_engines_fini(struct simgpu_card *card);
int simgpu_engine_emit(struct simgpu_job *job);
void simgpu_engine_skip(struct simgpu_job *job);
void simgpu_engine_drop(struct simgpu_engine *engine, const void *source, int executing_error);
u64 simgpu_engine_held_ns(struct simgpu_job *job);
int simgpu_engine_progress(struct simgpu_engine *engine);

/* sched.c */
int simgpu_scheds_init(struct simgpu_card *card);
void simgpu_scheds_fini(struct simgpu_card *card);
void simgpu_queues_init(struct simgpu_queue *queues);
void simgpu_queues_flush(struct simgpu_queue *queues);
void simgpu_queues_close(struct simgpu_queue *queues);
void simgpu_queues_fini(struct simgpu_queue *queues);
int simgpu_queue_push(struct simgpu_queue *queue, struct simgpu_job *job, u64 client_id);

/* job.c */
int simgpu_submit_ioctl(struct drm_device *drm, void *data, struct drm_file *file);
int simgpu_submit(struct simgpu_client *client, const struct simgpu_submit *args);
void simgpu_job_put(struct simgpu_job *job);

/* client.c */
extern struct drm_driver simgpu_drm_driver;
void simgpu_client_put(struct simgpu_client *client);

/* fdinfo.c */
void simgpu_show_fdinfo(struct seq_file *m, struct file *filp);

/* i915.c; the last two are called under the card's lock */
void simgpu_i915_add_request(struct simgpu_client *client, enum simgpu_ring ring);
void simgpu_i915_free(struct simgpu_client *client);
void simgpu_i915_switch_out(struct simgpu_client *client, enum simgpu_ring ring);
u64 simgpu_i915_busy_ns(struct simgpu_client *client, enum simgpu_ring ring);

/* xe.c */
void simgpu_xe_open(struct simgpu_client *client, struct drm_file *file);
int simgpu_xe_use_queue(struct simgpu_client *client, enum simgpu_ring ring);
void simgpu_xe_free(struct simgpu_client *client);
u64 simgpu_xe_ticks(u64 ns);
u64 simgpu_xe_run_ticks(struct simgpu_client *client, enum simgpu_ring ring);

/* amdgpu_info.c */
int simgpu_amdgpu_info_ioctl(struct drm_device *drm, void *data, struct drm_file *file);

/* sensors.c */
enum simgpu_sensor {
	SIMGPU_BUSY_PERCENT,
	SIMGPU_MEM_BUSY_PERCENT,
	SIMGPU_EDGE_MILLIC,
	SIMGPU_JUNCTION_MILLIC,
	SIMGPU_MEM_MILLIC,
	SIMGPU_POWER_UW,
	SIMGPU_POWER_CAP_UW,
	SIMGPU_FAN_RPM,
	SIMGPU_VDDGFX_MV,
	SIMGPU_SCLK_HZ,
	SIMGPU_MCLK_HZ,
};

enum simgpu_region {
	SIMGPU_VRAM,
	SIMGPU_VISIBLE_VRAM,
	SIMGPU_GTT,
};

extern bool simgpu_throttle;
int simgpu_sensors_add(struct simgpu_card *card);
void simgpu_sensors_remove(struct simgpu_card *card);
u64 simgpu_sensor_read(struct simgpu_card *card, enum simgpu_sensor sensor);
u64 simgpu_used_bytes(struct simgpu_card *card, enum simgpu_region region);

/* debugfs.c */
void simgpu_debugfs_init(void);
void simgpu_debugfs_exit(void);
void simgpu_debugfs_add(struct simgpu_card *card);
void simgpu_debugfs_remove(struct simgpu_card *card);
void simgpu_debugfs_retire(struct simgpu_card *card);

/* kfd.c */
int simgpu_kfd_init(void);
void simgpu_kfd_exit(void);
int simgpu_kfd_add_card(struct simgpu_card *card);
void simgpu_kfd_remove_card(struct simgpu_card *card);
int simgpu_kfd_add_client(struct simgpu_client *client);
void simgpu_kfd_remove_client(struct simgpu_client *client);

#endif

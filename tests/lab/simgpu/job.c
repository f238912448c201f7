// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* A job's life, and its three ways to an engine. */
#include <linux/pm_runtime.h>
#include <linux/slab.h>

#include "simgpu.h"

/* amdgpu numbers its kernel jobs down from the top; this is that of a buffer move. */
#define AMDGPU_KERNEL_CLIENT_ID (U64_MAX - 7)

#define SCHEDULER_FLAGS (SIMGPU_JOB_HANG | SIMGPU_JOB_SKIP | SIMGPU_JOB_KERNEL)
#define KNOWN_FLAGS	(SCHEDULER_FLAGS | SIMGPU_JOB_FAIL | SIMGPU_JOB_BYPASS)

static const char *fence_name(struct dma_fence *fence)
{
	return KBUILD_MODNAME;
}

static const struct dma_fence_ops fence_ops = {
	.get_driver_name = fence_name,
	.get_timeline_name = fence_name,
};

static struct simgpu_job *job_new(struct simgpu_client *client, const struct simgpu_submit *args)
{
	struct simgpu_job *job = kzalloc(sizeof(*job), GFP_KERNEL);
	bool bypass = args->flags & SIMGPU_JOB_BYPASS;

	if (!job)
		return NULL;

	/* The order of a ring's jobs is not known yet, so each fence is a timeline of its own. */
	spin_lock_init(&job->fence_lock);
	dma_fence_init(&job->fence, &fence_ops, &job->fence_lock, dma_fence_context_alloc(1), 1);
	refcount_set(&job->users, 1);
	job->client = client;
	job->engine = &client->card->engines[bypass ? SIMGPU_ENGINE_BYPASS : args->ring];
	job->flags = args->flags;
	job->duration_ns = args->duration_ns;
	job->after_rings = args->after_rings;

	kref_get(&client->ref);
	atomic_inc(&client->pending_jobs);
	/* The ioctl has resumed the card already. */
	pm_runtime_get_noresume(client->card->drm.dev);
	return job;
}

/* Safe in any context. */
void simgpu_job_put(struct simgpu_job *job)
{
	struct simgpu_client *client = job->client;

	if (!refcount_dec_and_test(&job->users))
		return;

	for (int i = 0; i < SIMGPU_RING_COUNT; i++)
		dma_fence_put(job->dependencies[i]);
	dma_fence_put(&job->fence);
	simgpu_power_put(client->card);
	if (atomic_dec_and_test(&client->pending_jobs))
		wake_up_all(&client->idle);
	simgpu_client_put(client);
}

static int submit_direct(struct simgpu_job *job)
{
	int err;

	job->source = job->client;
	job->pushed_ns = ktime_get_ns();
	err = simgpu_engine_emit(job);
	if (!err)
		simgpu_job_put(job);
	return err;
}

static long push_as_kernel(void *data)
{
	struct simgpu_job *job = data;
	struct simgpu_card *card = job->engine->card;

	return simgpu_queue_push(&card->kernel_queues[job->engine - card->engines], job,
				 simgpu_model->driver == SIMGPU_AMDGPU ? AMDGPU_KERNEL_CLIENT_ID :
									 0);
}

int simgpu_submit(struct simgpu_client *client, const struct simgpu_submit *args)
{
	bool direct = args->flags & SIMGPU_JOB_BYPASS || simgpu_model->driver == SIMGPU_I915;
	struct simgpu_job *job;
	int err = 0;

	if (args->ring >= SIMGPU_RING_COUNT || args->duration_ns > SIMGPU_MAX_DURATION_NS ||
	    args->flags & ~KNOWN_FLAGS || (direct && args->flags & SCHEDULER_FLAGS))
		return -EINVAL;

	if (simgpu_model->driver == SIMGPU_XE && !(args->flags & SIMGPU_JOB_KERNEL))
		err = simgpu_xe_use_queue(
			client, args->flags & SIMGPU_JOB_BYPASS ? SIMGPU_RING_COMPUTE : args->ring);
	else if (args->flags & SIMGPU_JOB_BYPASS)
		err = simgpu_kfd_add_client(client);
	else if (simgpu_model->driver == SIMGPU_I915)
		simgpu_i915_add_request(client, args->ring);
	if (err)
		return err;

	job = job_new(client, args);
	if (!job)
		return -ENOMEM;

	if (direct)
		err = submit_direct(job);
	else if (args->flags & SIMGPU_JOB_KERNEL)
		err = work_on_cpu(raw_smp_processor_id(), push_as_kernel, job);
	else
		err = simgpu_queue_push(&client->queues[args->ring], job, client->id);
	if (err)
		simgpu_job_put(job);
	return err;
}

int simgpu_submit_ioctl(struct drm_device *drm, void *data, struct drm_file *file)
{
	return simgpu_submit(file->driver_priv, data);
}

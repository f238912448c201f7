// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* The driver's side of the DRM scheduler: schedulers, entities, and recovery from a hang. */
#include <linux/moduleparam.h>
#include <linux/slab.h>

#include "simgpu.h"

static unsigned int depth = 2;
module_param(depth, uint, 0444);
MODULE_PARM_DESC(depth, "Jobs that a scheduler hands to its ring at once");

static unsigned int timeout_ms = 10000;
module_param(timeout_ms, uint, 0444);
MODULE_PARM_DESC(timeout_ms, "Time after which a job counts as hung; 0 for never");

enum {
	RESET_STOP,
	RESET_SIGNAL
};
static const char *const reset_styles[] = { [RESET_STOP] = "stop", [RESET_SIGNAL] = "signal" };
static int reset_style;

static int reset_style_set(const char *value, const struct kernel_param *param)
{
	int style = sysfs_match_string(reset_styles, value);

	if (style < 0)
		return style;
	WRITE_ONCE(reset_style, style);
	return 0;
}

static int reset_style_get(char *buffer, const struct kernel_param *param)
{
	return sysfs_emit(buffer, "%s\n", reset_styles[READ_ONCE(reset_style)]);
}

module_param_call(reset_style, reset_style_set, reset_style_get, NULL, 0644);
MODULE_PARM_DESC(reset_style, "stop (stop and start the scheduler) or signal (the fences)");

static struct simgpu_job *to_job(struct drm_sched_job *base)
{
	return container_of(base, struct simgpu_job, base);
}

static struct dma_fence *run_job(struct drm_sched_job *base)
{
	struct simgpu_job *job = to_job(base);
	int err;

	if (job->flags & SIMGPU_JOB_SKIP) {
		simgpu_engine_skip(job);
		return NULL;
	}
	err = simgpu_engine_emit(job);
	return err ? ERR_PTR(err) : dma_fence_get(&job->fence);
}

static enum drm_gpu_sched_stat timedout_job(struct drm_sched_job *base)
{
	struct drm_gpu_scheduler *sched = base->sched;
	struct simgpu_job *job = to_job(base);
	/* Where schedulers share an engine, a job also times out while it waits for another's. */
	bool hung = simgpu_engine_held_ns(job) > timeout_ms * NSEC_PER_MSEC / 2;

	if (hung) {
		dev_info(sched->dev, "ring %s timeout\n", sched->name);
		atomic_inc(&job->engine->card->resets);
	}

	if (hung && READ_ONCE(reset_style) == RESET_STOP) {
		/* Stopping detaches the hardware fences, so these jobs end with no parent. */
		drm_sched_stop(sched, base);
		simgpu_engine_drop(job->engine, sched, -ETIME);
		compat_sched_start(sched);
		return DRM_GPU_SCHED_STAT_RESET;
	}

	drm_sched_wqueue_stop(sched);
	if (hung)
		simgpu_engine_drop(job->engine, sched, -ETIME);
	/* The scheduler took the job off this list, and frees only what it finds there. */
	spin_lock(&sched->job_list_lock);
	list_add(&base->list, &sched->pending_list);
	spin_unlock(&sched->job_list_lock);
	drm_sched_wqueue_start(sched);
	return DRM_GPU_SCHED_STAT_RESET;
}

static void free_job(struct drm_sched_job *base)
{
	drm_sched_job_cleanup(base);
	simgpu_job_put(to_job(base));
}

static const struct drm_sched_backend_ops sched_ops = {
	.run_job = run_job,
	.timedout_job = timedout_job,
	.free_job = free_job,
};

static struct drm_gpu_scheduler *sched_new(struct simgpu_card *card, enum simgpu_ring ring)
{
	struct drm_sched_init_args args = {
		.ops = &sched_ops,
#ifdef HAVE_SCHED_NUM_RQS
		.num_rqs = DRM_SCHED_PRIORITY_COUNT,
#endif
		.credit_limit = max(depth, 1U),
		.timeout = timeout_ms ? msecs_to_jiffies(timeout_ms) : MAX_SCHEDULE_TIMEOUT,
		.dev = card->drm.dev,
	};
	struct simgpu_sched *sched;
	int err;

	sched = kzalloc(sizeof(*sched), GFP_KERNEL);
	if (!sched)
		return ERR_PTR(-ENOMEM);
	sched->card = card;

	/* xe names a scheduler after its firmware context id, which is recycled. */
	sched->id = ida_alloc(&card->sched_ids, GFP_KERNEL);
	if (sched->id < 0) {
		err = sched->id;
		goto err_free;
	}
	snprintf(sched->name, sizeof(sched->name), "%s%d", simgpu_model->rings[ring], sched->id);
	args.name = simgpu_model->driver == SIMGPU_XE ? sched->name : simgpu_model->rings[ring];

	err = drm_sched_init(&sched->base, &args);
	if (err)
		goto err_free_id;
	return &sched->base;

err_free_id:
	ida_free(&card->sched_ids, sched->id);
err_free:
	kfree(sched);
	return ERR_PTR(err);
}

static void sched_free(struct drm_gpu_scheduler *base)
{
	struct simgpu_sched *sched = container_of(base, struct simgpu_sched, base);

	/* A reset still uses the scheduler after it has freed the last job. */
	cancel_delayed_work_sync(&base->work_tdr);
	drm_sched_fini(base);
	ida_free(&sched->card->sched_ids, sched->id);
	kfree(sched);
}

static int queue_set_up(struct simgpu_queue *queue, struct simgpu_job *job)
{
	struct simgpu_card *card = job->engine->card;
	enum simgpu_ring ring = job->engine - card->engines;
	struct drm_gpu_scheduler *sched = card->scheds[ring] ?: sched_new(card, ring);
	bool kernel = job->flags & SIMGPU_JOB_KERNEL;
	int err;

	if (IS_ERR(sched))
		return PTR_ERR(sched);

	err = drm_sched_entity_init(&queue->entity,
				    kernel ? DRM_SCHED_PRIORITY_KERNEL : DRM_SCHED_PRIORITY_NORMAL,
				    &sched, 1, NULL);
	if (!err)
		smp_store_release(&queue->sched, sched); /* for simgpu_queues_flush() */
	else if (!card->scheds[ring])
		sched_free(sched);
	return err;
}

static int add_dependencies(struct simgpu_job *job)
{
	struct simgpu_card *card = job->engine->card;
	int err = 0;

	for (int i = 0; i < SIMGPU_RING_COUNT && !err; i++) {
		if (!(job->after_rings & BIT(i)))
			continue;
		spin_lock_irq(&card->lock);
		job->dependencies[i] = dma_fence_get(card->latest_fences[i]);
		spin_unlock_irq(&card->lock);
		err = drm_sched_job_add_dependency(&job->base, dma_fence_get(job->dependencies[i]));
	}
	if (err)
		drm_sched_job_cleanup(&job->base);
	return err;
}

static void set_latest_fence(struct simgpu_job *job)
{
	struct dma_fence *fence = dma_fence_get(&job->base.s_fence->finished);
	struct simgpu_card *card = job->engine->card;

	spin_lock_irq(&card->lock);
	swap(card->latest_fences[job->engine - card->engines], fence);
	spin_unlock_irq(&card->lock);
	dma_fence_put(fence);
}

/* On success the caller's use of @job passes to the scheduler. */
int simgpu_queue_push(struct simgpu_queue *queue, struct simgpu_job *job, u64 client_id)
{
	int err = 0;

	mutex_lock(&queue->lock);
	if (!queue->sched)
		err = queue_set_up(queue, job);
	if (!err)
		err = compat_sched_job_init(&job->base, &queue->entity, client_id);
	if (!err)
		err = add_dependencies(job);
	if (!err) {
		drm_sched_job_arm(&job->base);
		set_latest_fence(job);
		job->source = queue->sched;
		job->pushed_ns = ktime_get_ns();
		drm_sched_entity_push_job(&job->base);
	}
	mutex_unlock(&queue->lock);
	return err;
}

void simgpu_queues_init(struct simgpu_queue *queues)
{
	for (int i = 0; i < SIMGPU_RING_COUNT; i++)
		mutex_init(&queues[i].lock);
}

/* Waits for the backlogs. An exiting process gets a second in all, and SIGKILL drops the rest. */
void simgpu_queues_flush(struct simgpu_queue *queues)
{
	long timeout = MAX_WAIT_SCHED_ENTITY_Q_EMPTY;

	for (int i = 0; i < SIMGPU_RING_COUNT; i++) {
		if (smp_load_acquire(&queues[i].sched))
			timeout = drm_sched_entity_flush(&queues[i].entity, timeout);
	}
}

/* Drops the backlogs. Jobs that the rings already have run on. */
void simgpu_queues_close(struct simgpu_queue *queues)
{
	for (int i = 0; i < SIMGPU_RING_COUNT; i++) {
		if (queues[i].sched)
			drm_sched_entity_fini(&queues[i].entity);
	}
}

/* For closed queues whose last job has been freed. */
void simgpu_queues_fini(struct simgpu_queue *queues)
{
	for (int i = 0; i < SIMGPU_RING_COUNT; i++) {
		if (queues[i].sched && simgpu_model->driver == SIMGPU_XE)
			sched_free(queues[i].sched);
	}
}

/* simgpu_scheds_fini() undoes this, also after a failure. */
int simgpu_scheds_init(struct simgpu_card *card)
{
	ida_init(&card->sched_ids);
	simgpu_queues_init(card->kernel_queues);
	if (simgpu_model->driver != SIMGPU_AMDGPU)
		return 0;

	for (int i = 0; i < SIMGPU_RING_COUNT; i++) {
		struct drm_gpu_scheduler *sched = sched_new(card, i);

		if (IS_ERR(sched))
			return PTR_ERR(sched);
		card->scheds[i] = sched;
	}
	return 0;
}

void simgpu_scheds_fini(struct simgpu_card *card)
{
	simgpu_queues_close(card->kernel_queues);
	simgpu_queues_fini(card->kernel_queues);
	for (int i = 0; i < SIMGPU_RING_COUNT; i++) {
		dma_fence_put(card->latest_fences[i]);
		if (card->scheds[i])
			sched_free(card->scheds[i]);
	}
	ida_destroy(&card->sched_ids);
}

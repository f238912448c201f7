// SPDX-License-Identifier: MIT OR GPL-2.0-only
/*
 * The silicon. An engine executes its jobs in order and ends each from a hard-IRQ timer. It
 * knows nothing of the scheduler, so its counts are independent of the tracepoints.
 *
 * A job ends when its interrupt is taken, not when it was due. An emulated timer can be
 * milliseconds late, and the true counts should say what happened.
 */
#include "simgpu.h"

static struct simgpu_job *executing_job(struct simgpu_engine *engine)
{
	return list_first_entry_or_null(&engine->fifo, struct simgpu_job, link);
}

static void update_meters(struct simgpu_job *job, void (*update)(struct simgpu_meter *, u64),
			  u64 now_ns)
{
	struct simgpu_card *card = job->engine->card;

	update(&job->engine->busy, now_ns);
	update(&card->any_busy, now_ns);
	if (!(job->flags & SIMGPU_JOB_BYPASS))
		update(&card->rings_busy, now_ns);
	if (!(job->flags & SIMGPU_JOB_KERNEL))
		update(&job->client->engine_busy[job->engine - card->engines], now_ns);
}

/* A dependency on a job of the same ring is signalled just after the next job has started. */
static u64 ready_time_ns(const struct simgpu_job *job, u64 now_ns)
{
	u64 ready_ns = job->pushed_ns;

	for (int i = 0; i < SIMGPU_RING_COUNT; i++) {
		const struct dma_fence *fence = job->dependencies[i];

		if (fence && !test_bit(DMA_FENCE_FLAG_TIMESTAMP_BIT, &fence->flags))
			return now_ns;
		if (fence)
			ready_ns = max_t(u64, ready_ns, fence->timestamp);
	}
	return ready_ns;
}

static void start_next_job(struct simgpu_engine *engine, u64 now_ns)
{
	struct simgpu_job *job = executing_job(engine);

	if (!job || job->started_ns)
		return;

	job->started_ns = now_ns;
	job->client->stats.wait_ns += now_ns - job->pushed_ns;
	job->client->stats.dependency_ns += ready_time_ns(job, now_ns) - job->pushed_ns;
	job->throttled = READ_ONCE(simgpu_throttle);
	if (job->throttled)
		job->duration_ns *= 2;
	update_meters(job, simgpu_meter_start, now_ns);
	if (!(job->flags & SIMGPU_JOB_HANG))
		hrtimer_start(&engine->interrupt, now_ns + job->duration_ns, HRTIMER_MODE_ABS_HARD);
}

static void end_job(struct simgpu_job *job, int error, u64 now_ns, struct list_head *ended)
{
	struct simgpu_engine *engine = job->engine;

	if (job->started_ns) {
		update_meters(job, simgpu_meter_stop, now_ns);
		job->client->stats.busy_ns += now_ns - job->started_ns;
		if (job->throttled)
			job->client->stats.throttled_ns += now_ns - job->started_ns;
	}
	if (error) {
		dma_fence_set_error(&job->fence, error);
		engine->errors++;
	}
	job->client->stats.jobs++;
	engine->jobs++;
	engine->signalled++;
	list_move_tail(&job->link, ended);
	if (simgpu_model->driver == SIMGPU_I915 &&
	    !(executing_job(engine) && executing_job(engine)->client == job->client))
		simgpu_i915_switch_out(job->client, engine - engine->card->engines);
}

/* Outside the card's lock, so that engines can fire their done events on several CPUs at once. */
static void signal_jobs(struct list_head *ended)
{
	struct simgpu_job *job, *next;

	list_for_each_entry_safe(job, next, ended, link) {
		dma_fence_signal(&job->fence);
		simgpu_job_put(job);
	}
}

static enum hrtimer_restart engine_interrupt(struct hrtimer *timer)
{
	struct simgpu_engine *engine = container_of(timer, struct simgpu_engine, interrupt);
	struct simgpu_job *job;
	LIST_HEAD(ended);
	u64 now_ns;

	spin_lock(&engine->card->lock);
	now_ns = ktime_get_ns();
	job = executing_job(engine);
	/* The job that set the timer may have been dropped since. */
	if (job && !(job->flags & SIMGPU_JOB_HANG) &&
	    now_ns - job->started_ns >= job->duration_ns) {
		end_job(job, job->flags & SIMGPU_JOB_FAIL ? -EINVAL : 0, now_ns, &ended);
		start_next_job(engine, now_ns);
	}
	spin_unlock(&engine->card->lock);

	signal_jobs(&ended);
	return HRTIMER_NORESTART;
}

/* The engine becomes a user of the job until it has signalled the fence. */
int simgpu_engine_emit(struct simgpu_job *job)
{
	struct simgpu_engine *engine = job->engine;
	struct simgpu_card *card = engine->card;
	int err = -ENODEV;

	spin_lock_irq(&card->lock);
	if (!card->unplugged) {
		refcount_inc(&job->users);
		engine->emitted++;
		list_add_tail(&job->link, &engine->fifo);
		start_next_job(engine, ktime_get_ns());
		err = 0;
	} else {
		engine->jobs++;
		engine->errors++;
	}
	spin_unlock_irq(&card->lock);
	return err;
}

/* Counts a job that reached the driver but not the silicon. */
void simgpu_engine_skip(struct simgpu_job *job)
{
	spin_lock_irq(&job->engine->card->lock);
	job->engine->jobs++;
	job->client->stats.jobs++;
	spin_unlock_irq(&job->engine->card->lock);
}

/* Ends the jobs from @source, or all if that is NULL. Those yet to start get -ECANCELED. */
void simgpu_engine_drop(struct simgpu_engine *engine, const void *source, int executing_error)
{
	struct simgpu_job *job, *next;
	LIST_HEAD(ended);
	u64 now_ns;

	spin_lock_irq(&engine->card->lock);
	now_ns = ktime_get_ns();
	list_for_each_entry_safe(job, next, &engine->fifo, link) {
		if (!source || job->source == source)
			end_job(job, job->started_ns ? executing_error : -ECANCELED, now_ns,
				&ended);
	}
	start_next_job(engine, now_ns);
	spin_unlock_irq(&engine->card->lock);

	signal_jobs(&ended);
}

/* For how long @job has been executing; 0 if it is not. */
u64 simgpu_engine_held_ns(struct simgpu_job *job)
{
	u64 held_ns = 0;

	spin_lock_irq(&job->engine->card->lock);
	if (job == executing_job(job->engine))
		held_ns = ktime_get_ns() - job->started_ns;
	spin_unlock_irq(&job->engine->card->lock);
	return held_ns;
}

/* How far the executing job has come, from 0 to 99 percent; -1 if there is none. */
int simgpu_engine_progress(struct simgpu_engine *engine)
{
	struct simgpu_job *job;
	int percent = -1;

	spin_lock_irq(&engine->card->lock);
	job = executing_job(engine);
	if (job)
		percent = min_t(u64, 99,
				(ktime_get_ns() - job->started_ns) * 100 / (job->duration_ns ?: 1));
	spin_unlock_irq(&engine->card->lock);
	return percent;
}

void simgpu_engines_init(struct simgpu_card *card)
{
	spin_lock_init(&card->lock);
	for (int i = 0; i < SIMGPU_ENGINE_COUNT; i++) {
		struct simgpu_engine *engine = &card->engines[i];

		engine->card = card;
		INIT_LIST_HEAD(&engine->fifo);
		hrtimer_setup(&engine->interrupt, engine_interrupt, CLOCK_MONOTONIC,
			      HRTIMER_MODE_ABS_HARD);
	}
}

/* Fails every job in flight and refuses later ones, so that the backlogs drain at once. */
void simgpu_engines_unplug(struct simgpu_card *card)
{
	spin_lock_irq(&card->lock);
	card->unplugged = true;
	spin_unlock_irq(&card->lock);

	for (int i = 0; i < SIMGPU_ENGINE_COUNT; i++)
		simgpu_engine_drop(&card->engines[i], NULL, -ENODEV);
}

void simgpu_engines_fini(struct simgpu_card *card)
{
	for (int i = 0; i < SIMGPU_ENGINE_COUNT; i++)
		hrtimer_cancel(&card->engines[i].interrupt);
}

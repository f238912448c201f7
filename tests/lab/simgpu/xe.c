// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* How xe reads the run time of its queues. A file has one for each ring that it has used. */
#include <linux/moduleparam.h>
#include <linux/slab.h>

#include "intel_trace.h"
#include "simgpu.h"

#define REFERENCE_CLOCK_HZ 19200000

static bool hides_creation;
module_param(hides_creation, bool, 0444);
MODULE_PARM_DESC(hides_creation, "Fire no xe_exec_queue_create, as xe does for a multi-queue");

static const enum xe_engine_class classes[SIMGPU_RING_COUNT] = {
	[SIMGPU_RING_GFX] = XE_ENGINE_CLASS_RENDER,
	[SIMGPU_RING_COMPUTE] = XE_ENGINE_CLASS_COMPUTE,
	[SIMGPU_RING_COPY] = XE_ENGINE_CLASS_COPY,
	[SIMGPU_RING_DECODE] = XE_ENGINE_CLASS_VIDEO_DECODE,
};

u64 simgpu_xe_ticks(u64 ns)
{
	return mul_u64_u32_div(ns, REFERENCE_CLOCK_HZ, NSEC_PER_SEC);
}

/* A bypass job is one of a long-running compute queue. */
HOOKED void xe_exec_queue_update_run_ticks(struct xe_exec_queue *q)
{
	struct simgpu_client *client = container_of(q->xef, struct simgpu_client, xef);
	u64 now_ns, busy_ns = 0;

	spin_lock_irq(&client->card->lock);
	now_ns = ktime_get_ns();
	for (int engine = 0; engine < SIMGPU_ENGINE_COUNT; engine++)
		if (q->class ==
		    classes[engine == SIMGPU_ENGINE_BYPASS ? SIMGPU_RING_COMPUTE : engine])
			busy_ns += simgpu_meter_total_ns(&client->engine_busy[engine], now_ns);
	q->xef->run_ticks[q->class] += simgpu_xe_ticks(busy_ns) - q->ctx_timestamp;
	q->ctx_timestamp = simgpu_xe_ticks(busy_ns);
	spin_unlock_irq(&client->card->lock);
}

HOOKED void xe_exec_queue_fini(struct xe_exec_queue *q)
{
	xe_exec_queue_update_run_ticks(q);
	kfree(q);
}

void simgpu_xe_open(struct simgpu_client *client, struct drm_file *file)
{
	client->xef =
		(struct xe_file){ .xe = &client->card->xe, .drm = file, .pid = current->tgid };
}

int simgpu_xe_use_queue(struct simgpu_client *client, enum simgpu_ring ring)
{
	struct xe_exec_queue *q;
	int err = 0;

	mutex_lock(&client->queues[ring].lock);
	if (client->xe_queues[ring])
		goto out_unlock;
	q = kzalloc(sizeof(*q), GFP_KERNEL);
	if (!q) {
		err = -ENOMEM;
		goto out_unlock;
	}
	q->class = classes[ring];
	q->own_tile.xe = client->xef.xe;
	q->gt = &q->own_gt;
	q->gt->tile = &q->own_tile;
	q->gt->info.reference_clock = REFERENCE_CLOCK_HZ;
	q->gt->user_engines.instances_per_class[q->class] = 1;
	if (!hides_creation)
		trace_xe_exec_queue_create(q);
	q->xef = &client->xef;
	smp_store_release(&client->xe_queues[ring], q);
out_unlock:
	mutex_unlock(&client->queues[ring].lock);
	return err;
}

u64 simgpu_xe_run_ticks(struct simgpu_client *client, enum simgpu_ring ring)
{
	struct xe_exec_queue *q = smp_load_acquire(&client->xe_queues[ring]);

	if (q)
		xe_exec_queue_update_run_ticks(q);
	return READ_ONCE(client->xef.run_ticks[classes[ring]]);
}

void simgpu_xe_free(struct simgpu_client *client)
{
	for (int ring = 0; ring < SIMGPU_RING_COUNT; ring++)
		if (client->xe_queues[ring])
			xe_exec_queue_fini(client->xe_queues[ring]);
}

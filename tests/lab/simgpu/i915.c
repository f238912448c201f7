// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* How i915 reads the run time of its contexts. A file has one context, from its first job on. */
#include <linux/moduleparam.h>

#include "simgpu.h"

#define CREATE_TRACE_POINTS
#include "intel_trace.h"

#define COPS_RUNTIME_CYCLES BIT(1)

enum {
	EXECLISTS,
	GUC,
	GUC_WITHOUT_COUNTER
};

static unsigned int guc;
module_param(guc, uint, 0444);
MODULE_PARM_DESC(guc, "i915's submission: 0 for execlists, 1 for GuC, 2 for GuC as on Linux 6.1");

static const u16 classes[SIMGPU_RING_COUNT] = {
	[SIMGPU_RING_GFX] = 0,
	[SIMGPU_RING_COMPUTE] = 4,
	[SIMGPU_RING_COPY] = 1,
	[SIMGPU_RING_DECODE] = 2,
};

static struct intel_gt gt = { .clock_frequency = 12500000, .clock_period_ns = 80 };

static u64 hardware_ns(const struct intel_context *ce)
{
	return simgpu_meter_total_ns(ce->hardware, ktime_get_ns());
}

HOOKED void lrc_update_runtime(struct intel_context *ce)
{
	ce->stats.runtime.total = hardware_ns(ce) / gt.clock_period_ns;
}

/* With execlists the driver adds the time since the context was switched in, by the CPU's clock. */
HOOKED u64 intel_context_get_total_runtime_ns(struct intel_context *ce)
{
	if (guc == GUC)
		lrc_update_runtime(ce);
	if (guc == EXECLISTS && ce->hardware->active)
		return hardware_ns(ce);
	return ce->stats.runtime.total * gt.clock_period_ns;
}

static void create_context(struct simgpu_client *client)
{
	static const struct intel_context_ops counting = { COPS_RUNTIME_CYCLES }, plain;
	struct drm_i915_private *i915 = &client->card->i915;

	for (int ring = 0; ring < SIMGPU_RING_COUNT; ring++) {
		struct intel_context *ce = &client->i915_engines[ring];

		i915->engine_uabi_class_count[classes[ring]] = 1;
		ce->own_engine = (struct intel_engine_cs){ i915, &gt, classes[ring] };
		ce->engine = &ce->own_engine;
		ce->gem_context = &client->i915_context;
		ce->ops = guc == GUC_WITHOUT_COUNTER ? &plain : &counting;
		ce->hardware = &client->engine_busy[ring];
	}
	client->i915_context.i915 = i915;
	client->i915_context.pid = get_task_pid(current, PIDTYPE_PID);
}

void simgpu_i915_add_request(struct simgpu_client *client, enum simgpu_ring ring)
{
	struct intel_context *ce = &client->i915_engines[ring];

	spin_lock_irq(&client->card->lock);
	if (!client->i915_context.pid)
		create_context(client);
	spin_unlock_irq(&client->card->lock);
	trace_i915_request_add((&(struct i915_request){ ce->engine, ce }));
}

void simgpu_i915_switch_out(struct simgpu_client *client, enum simgpu_ring ring)
{
	if (guc == EXECLISTS)
		lrc_update_runtime(&client->i915_engines[ring]);
}

u64 simgpu_i915_busy_ns(struct simgpu_client *client, enum simgpu_ring ring)
{
	if (guc == GUC_WITHOUT_COUNTER)
		return SIMGPU_NO_TIME;
	return client->i915_context.pid ?
		       intel_context_get_total_runtime_ns(&client->i915_engines[ring]) :
		       0;
}

void simgpu_i915_free(struct simgpu_client *client)
{
	if (!client->i915_context.pid)
		return;
	/* With GuC the driver reads a context's counter when it unpins the context. */
	spin_lock_irq(&client->card->lock);
	for (int ring = 0; guc == GUC && ring < SIMGPU_RING_COUNT; ring++)
		lrc_update_runtime(&client->i915_engines[ring]);
	spin_unlock_irq(&client->card->lock);
	trace_i915_context_free(&client->i915_context);
	put_pid(client->i915_context.pid);
}

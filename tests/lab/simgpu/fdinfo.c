// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* /proc/PID/fdinfo, in each driver's dialect. */
#include <linux/seq_file.h>

#include "simgpu.h"

static void show_engine(struct seq_file *m, struct simgpu_client *client, enum simgpu_ring ring)
{
	const char *name = simgpu_model->fdinfo_engines[ring];
	u64 busy_ns;

	if (simgpu_model->driver == SIMGPU_XE) {
		seq_printf(m, "drm-cycles-%s:\t%llu\n", name, simgpu_xe_run_ticks(client, ring));
		seq_printf(m, "drm-total-cycles-%s:\t%llu\n", name,
			   simgpu_xe_ticks(ktime_get_ns()));
		return;
	}
	spin_lock_irq(&client->card->lock);
	if (simgpu_model->driver == SIMGPU_I915)
		busy_ns = simgpu_i915_busy_ns(client, ring);
	else /* amdgpu leaves out an engine until it has been used */
		busy_ns = simgpu_meter_total_ns(&client->engine_busy[ring], ktime_get_ns()) ?:
				  SIMGPU_NO_TIME;
	spin_unlock_irq(&client->card->lock);
	if (busy_ns != SIMGPU_NO_TIME)
		seq_printf(m, "drm-engine-%s:\t%llu ns\n", name, busy_ns);
}

static void show_intel_region(struct seq_file *m, const char *name, u64 bytes)
{
	seq_printf(m, "drm-total-%s:\t%llu KiB\n", name, bytes / SZ_1K);
	seq_printf(m, "drm-shared-%s:\t0\n", name);
	seq_printf(m, "drm-resident-%s:\t%llu KiB\n", name, bytes / SZ_1K);
}

static void show_memory(struct seq_file *m, u64 vram_bytes)
{
	switch (simgpu_model->driver) {
	case SIMGPU_AMDGPU:
		seq_printf(m, "drm-memory-vram:\t%llu KiB\n", vram_bytes / SZ_1K);
		seq_printf(m, "drm-memory-gtt: \t%u KiB\n", SIMGPU_CLIENT_GTT_BYTES / SZ_1K);
		seq_puts(m, "drm-memory-cpu: \t0 KiB\n");
		break;
	case SIMGPU_XE:
		show_intel_region(m, "gtt", SIMGPU_CLIENT_GTT_BYTES);
		show_intel_region(m, "vram0", vram_bytes);
		break;
	case SIMGPU_I915:
		show_intel_region(m, "system0", SIMGPU_CLIENT_GTT_BYTES);
		show_intel_region(m, "local0", vram_bytes);
		break;
	}
}

void simgpu_show_fdinfo(struct seq_file *m, struct file *filp)
{
	struct drm_file *file = filp->private_data;
	struct simgpu_client *client = file->driver_priv;
	struct simgpu_card *card = client->card;

	/* xe reads its clock from the card, and wakes it for that. */
	if (simgpu_model->driver == SIMGPU_XE && !simgpu_power_get(card))
		simgpu_power_put(card);

	seq_printf(m, "drm-driver:\t%s\n", simgpu_model->name);
	seq_printf(m, "drm-client-id:\t%llu\n", client->id);
	seq_printf(m, "drm-pdev:\t%s\n", dev_name(card->drm.dev));
	show_memory(m, READ_ONCE(client->vram_bytes));
	for (int i = 0; i < SIMGPU_RING_COUNT; i++)
		show_engine(m, client, i);
}

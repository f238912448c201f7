// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* /proc/PID/fdinfo, in each driver's dialect. */
#include <linux/seq_file.h>

#include "simgpu.h"

/* xe counts in ticks of a 19.2 MHz clock. */
static u64 xe_cycles(u64 ns)
{
	return ns * 12 / 625;
}

static void show_engine(struct seq_file *m, const char *name, u64 busy_ns, u64 now_ns)
{
	if (simgpu_model->driver == SIMGPU_XE) {
		seq_printf(m, "drm-cycles-%s:\t%llu\n", name, xe_cycles(busy_ns));
		seq_printf(m, "drm-total-cycles-%s:\t%llu\n", name, xe_cycles(now_ns));
	} else if (simgpu_model->driver == SIMGPU_I915 || busy_ns) {
		/* amdgpu leaves out an engine until it has been used. */
		seq_printf(m, "drm-engine-%s:\t%llu ns\n", name, busy_ns);
	}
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
	u64 busy_ns[SIMGPU_RING_COUNT], now_ns;

	/* xe reads its clock from the card, and wakes it for that. */
	if (simgpu_model->driver == SIMGPU_XE && !simgpu_power_get(card))
		simgpu_power_put(card);

	spin_lock_irq(&card->lock);
	now_ns = ktime_get_ns();
	for (int i = 0; i < SIMGPU_RING_COUNT; i++)
		busy_ns[i] = simgpu_meter_total_ns(&client->engine_busy[i], now_ns);
	spin_unlock_irq(&card->lock);

	seq_printf(m, "drm-driver:\t%s\n", simgpu_model->name);
	seq_printf(m, "drm-client-id:\t%llu\n", client->id);
	seq_printf(m, "drm-pdev:\t%s\n", dev_name(card->drm.dev));
	show_memory(m, READ_ONCE(client->vram_bytes));
	for (int i = 0; i < SIMGPU_RING_COUNT; i++)
		show_engine(m, simgpu_model->fdinfo_engines[i], busy_ns[i], now_ns);
}

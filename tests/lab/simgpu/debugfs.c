// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* The true counts, and amdgpu's amdgpu_fence_info. Neither wakes the card. */
#include <linux/debugfs.h>
#include <linux/seq_file.h>

#include "simgpu.h"

static struct dentry *root;

/* Summed over the rings of the cards that have been unbound and released. */
static u64 retired_jobs, retired_busy_ns;
static DEFINE_MUTEX(retired_lock);

static void show_engine(struct seq_file *m, const char *name, const struct simgpu_engine *engine,
			u64 now_ns)
{
	seq_printf(m, "\"%s\":{\"busy_ns\":%llu,\"jobs\":%llu,\"errors\":%llu}", name,
		   simgpu_meter_total_ns(&engine->busy, now_ns), engine->jobs, engine->errors);
}

static int counts_show(struct seq_file *m, void *unused)
{
	struct simgpu_card *card = m->private;
	u64 now_ns;

	spin_lock_irq(&card->lock);
	now_ns = ktime_get_ns();
	seq_printf(m, "{\"now_ns\":%llu,", now_ns);
	seq_printf(m, "\"busy_ns\":%llu,", simgpu_meter_total_ns(&card->rings_busy, now_ns));
	seq_printf(m, "\"register_reads\":%lld,", atomic64_read(&card->register_reads));
	seq_printf(m, "\"gfxoff_held_ns\":%llu,",
		   card->gfxoff_held_ns - (max(card->gfxoff_allowed_ns, now_ns) - now_ns));
	seq_printf(m, "\"sensor_reads\":%lld,", atomic64_read(&card->sensor_reads));
	seq_printf(m, "\"resumes\":%d,", atomic_read(&card->resumes));
	seq_printf(m, "\"open_files\":%d,", atomic_read(&card->open_files));
	seq_printf(m, "\"resets\":%d,", atomic_read(&card->resets));
	seq_puts(m, "\"rings\":{");
	for (int i = 0; i < SIMGPU_RING_COUNT; i++) {
		if (i)
			seq_putc(m, ',');
		show_engine(m, simgpu_model->rings[i], &card->engines[i], now_ns);
	}
	seq_puts(m, "},");
	show_engine(m, "bypass", &card->engines[SIMGPU_ENGINE_BYPASS], now_ns);
	seq_puts(m, "}\n");
	spin_unlock_irq(&card->lock);
	return 0;
}
DEFINE_SHOW_ATTRIBUTE(counts);

static int fence_info_show(struct seq_file *m, void *unused)
{
	struct simgpu_card *card = m->private;

	spin_lock_irq(&card->lock);
	for (int i = 0; i < SIMGPU_RING_COUNT; i++) {
		seq_printf(m, "--- ring %d (%s) ---\n", i, simgpu_model->rings[i]);
		seq_printf(m, "Last signaled fence          0x%08x\n", card->engines[i].signalled);
		seq_printf(m, "Last emitted                 0x%08x\n", card->engines[i].emitted);
		/* The second "Last emitted" is a trap for parsers, so it has to be here. */
		if (i == SIMGPU_RING_GFX || i == SIMGPU_RING_COPY) {
			seq_puts(m, "Last signaled trailing fence 0x00000000\n");
			seq_puts(m, "Last emitted                 0x00000000\n");
		}
	}
	spin_unlock_irq(&card->lock);
	return 0;
}
DEFINE_SHOW_ATTRIBUTE(fence_info);

void simgpu_debugfs_add(struct simgpu_card *card)
{
	card->counts_file =
		debugfs_create_file(dev_name(card->drm.dev), 0444, root, card, &counts_fops);
	if (simgpu_model->driver == SIMGPU_AMDGPU)
		card->fence_info_file = debugfs_create_file("amdgpu_fence_info", 0444,
							    card->drm.primary->debugfs_root, card,
							    &fence_info_fops);
}

void simgpu_debugfs_remove(struct simgpu_card *card)
{
	debugfs_remove(card->fence_info_file);
	debugfs_remove(card->counts_file);
}

void simgpu_debugfs_retire(struct simgpu_card *card)
{
	mutex_lock(&retired_lock);
	for (int i = 0; i < SIMGPU_RING_COUNT; i++) {
		retired_jobs += card->engines[i].jobs;
		retired_busy_ns += simgpu_meter_total_ns(&card->engines[i].busy, ktime_get_ns());
	}
	mutex_unlock(&retired_lock);
}

void simgpu_debugfs_init(void)
{
	root = debugfs_create_dir(KBUILD_MODNAME, NULL);
	debugfs_create_u64("retired_jobs", 0444, root, &retired_jobs);
	debugfs_create_u64("retired_busy_ns", 0444, root, &retired_busy_ns);
}

void simgpu_debugfs_exit(void)
{
	debugfs_remove(root);
}

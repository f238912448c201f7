// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* Open files and their ioctls. */
#include <drm/amdgpu_drm.h>
#include <drm/drm_drv.h>
#include <drm/drm_ioctl.h>
#include <linux/delay.h>
#include <linux/module.h>
#include <linux/slab.h>

#include "simgpu.h"

static bool copy_on_open;
module_param(copy_on_open, bool, 0444);
MODULE_PARM_DESC(copy_on_open,
		 "Submit a copy job for each open, as amdgpu does to clear page tables");

static unsigned int free_delay_ms;
module_param(free_delay_ms, uint, 0644);
MODULE_PARM_DESC(free_delay_ms, "From a file's close to the last reading of its Intel counters");

static u64 client_id(struct drm_file *file)
{
#ifdef HAVE_FILE_CLIENT_ID
	return file->client_id;
#else
	static atomic64_t last_id;

	return atomic64_inc_return(&last_id);
#endif
}

static void client_free(struct work_struct *work)
{
	struct simgpu_client *client = container_of(work, struct simgpu_client, free_work);

	if (READ_ONCE(free_delay_ms))
		msleep(READ_ONCE(free_delay_ms));
	simgpu_i915_free(client);
	simgpu_xe_free(client);
	simgpu_queues_fini(client->queues);
	drm_dev_put(&client->card->drm);
	kfree(client);
}

/* The last job may go in an interrupt, or in the very scheduler that is to be destroyed. */
static void client_release(struct kref *ref)
{
	queue_work(simgpu_wq, &container_of(ref, struct simgpu_client, ref)->free_work);
}

void simgpu_client_put(struct simgpu_client *client)
{
	kref_put(&client->ref, client_release);
}

static int client_open(struct drm_device *drm, struct drm_file *file)
{
	struct simgpu_card *card = to_card(drm);
	struct simgpu_client *client;
	int err;

	err = simgpu_power_get(card);
	if (err)
		return err;
	simgpu_power_put(card);

	client = kzalloc(sizeof(*client), GFP_KERNEL);
	if (!client)
		return -ENOMEM;

	kref_init(&client->ref);
	INIT_WORK(&client->free_work, client_free);
	init_waitqueue_head(&client->idle);
	simgpu_queues_init(client->queues);
	client->id = client_id(file);
	client->card = card;
	drm_dev_get(drm);
	atomic_inc(&card->open_files);
	file->driver_priv = client;
	simgpu_xe_open(client, file);
	if (copy_on_open)
		simgpu_submit(client, &(struct simgpu_submit){ .ring = SIMGPU_RING_COPY,
							       .duration_ns = 20 * NSEC_PER_USEC });
	return 0;
}

static int set_vram(struct simgpu_client *client, u64 bytes)
{
	struct simgpu_card *card = client->card;
	int err = -ENOMEM;

	spin_lock_irq(&card->lock);
	if (bytes <= SIMGPU_VRAM_BYTES - (card->vram_bytes - client->vram_bytes)) {
		WRITE_ONCE(card->vram_bytes, card->vram_bytes - client->vram_bytes + bytes);
		WRITE_ONCE(client->vram_bytes, bytes);
		err = 0;
	}
	spin_unlock_irq(&card->lock);
	return err;
}

static void client_close(struct drm_device *drm, struct drm_file *file)
{
	struct simgpu_client *client = file->driver_priv;
	struct simgpu_card *card = client->card;

	simgpu_queues_close(client->queues);
	for (int i = 0; i < SIMGPU_ENGINE_COUNT; i++)
		simgpu_engine_drop(&card->engines[i], client, -ECANCELED);
	simgpu_kfd_remove_client(client);
	set_vram(client, 0);
	atomic_dec(&card->open_files);
	simgpu_client_put(client);
}

static int client_flush(struct file *filp, fl_owner_t owner)
{
	struct drm_file *file = filp->private_data;
	struct simgpu_client *client = file->driver_priv;

	simgpu_queues_flush(client->queues);
	return 0;
}

static int wait_ioctl(struct drm_device *drm, void *data, struct drm_file *file)
{
	struct simgpu_client *client = file->driver_priv;

	return wait_event_interruptible(client->idle, !atomic_read(&client->pending_jobs));
}

static int stats_ioctl(struct drm_device *drm, void *data, struct drm_file *file)
{
	struct simgpu_client *client = file->driver_priv;
	struct simgpu_stats *stats = data;

	spin_lock_irq(&client->card->lock);
	*stats = client->stats;
	spin_unlock_irq(&client->card->lock);
	return 0;
}

static int set_vram_ioctl(struct drm_device *drm, void *data, struct drm_file *file)
{
	return set_vram(file->driver_priv, *(u64 *)data);
}

/* As on amdgpu, every ioctl wakes the card, even one that only asks for the version. */
static long client_ioctl(struct file *filp, unsigned int cmd, unsigned long arg)
{
	struct drm_file *file = filp->private_data;
	struct simgpu_card *card = to_card(file->minor->dev);
	long ret;

	ret = simgpu_power_get(card);
	if (ret)
		return ret;
	ret = drm_ioctl(filp, cmd, arg);
	simgpu_power_put(card);
	return ret;
}

static const struct drm_ioctl_desc ioctls[] = {
	DRM_IOCTL_DEF_DRV(AMDGPU_INFO, simgpu_amdgpu_info_ioctl, DRM_RENDER_ALLOW),
	DRM_IOCTL_DEF_DRV(SIMGPU_SUBMIT, simgpu_submit_ioctl, DRM_RENDER_ALLOW),
	DRM_IOCTL_DEF_DRV(SIMGPU_WAIT, wait_ioctl, DRM_RENDER_ALLOW),
	DRM_IOCTL_DEF_DRV(SIMGPU_STATS, stats_ioctl, DRM_RENDER_ALLOW),
	DRM_IOCTL_DEF_DRV(SIMGPU_SET_VRAM, set_vram_ioctl, DRM_RENDER_ALLOW),
};

static const struct file_operations fops = {
	.owner = THIS_MODULE,
	.open = drm_open,
	.flush = client_flush,
	.release = drm_release,
	.unlocked_ioctl = client_ioctl,
	.show_fdinfo = simgpu_show_fdinfo,
#ifdef FOP_UNSIGNED_OFFSET
	.fop_flags = FOP_UNSIGNED_OFFSET,
#endif
};

/* The name is the model's, and is set at load. */
struct drm_driver simgpu_drm_driver = {
	.driver_features = DRIVER_RENDER,
	.open = client_open,
	.postclose = client_close,
	.ioctls = ioctls,
	.num_ioctls = ARRAY_SIZE(ioctls),
	.fops = &fops,
	.desc = "Simulated GPU",
#ifdef HAVE_DRIVER_DATE
	.date = "0",
#endif
	/* libdrm_amdgpu insists on 3, and monitors choose their queries by the minor. */
	.major = 3,
	.minor = 49,
};

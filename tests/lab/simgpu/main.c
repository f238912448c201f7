// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* The PCI driver, which turns each of QEMU's pci-testdev devices into a card. */
#include <drm/drm_drv.h>
#include <drm/drm_managed.h>
#include <linux/module.h>
#include <linux/pci.h>
#include <linux/pm_runtime.h>
#include <linux/wait_bit.h>

#include "simgpu.h"

#define TESTDEV_DEVICE_ID    0x0005
#define AUTOSUSPEND_DELAY_MS 5000

static char *driver = "amdgpu";
module_param(driver, charp, 0444);
MODULE_PARM_DESC(driver, "The driver to pose as: amdgpu, xe or i915");

static const struct simgpu_model models[] = {
	{
		.driver = SIMGPU_AMDGPU,
		.name = "amdgpu",
		.vendor = PCI_VENDOR_ID_ATI,
		.device = 0x73bf, /* Navi 21 */
		.rings = { "gfx_0.0.0", "comp_1.0.0", "sdma0", "vcn_dec_0" },
		.fdinfo_engines = { "gfx", "compute", "dma", "dec" },
	},
	{
		.driver = SIMGPU_XE,
		.name = "xe",
		.vendor = PCI_VENDOR_ID_INTEL,
		.device = 0xe20b, /* Arc B580 */
		.rings = { "rcs", "ccs", "bcs", "vcs" },
		.fdinfo_engines = { "rcs", "ccs", "bcs", "vcs" },
	},
	{
		.driver = SIMGPU_I915,
		.name = "i915",
		.vendor = PCI_VENDOR_ID_INTEL,
		.device = 0x56a0, /* Arc A770 */
		.rings = { "render", "compute", "copy", "video" },
		.fdinfo_engines = { "render", "compute", "copy", "video" },
	},
};

const struct simgpu_model *simgpu_model;
struct workqueue_struct *simgpu_wq;

/* Cards not yet freed. One outlives its last file while that file's jobs are being freed. */
static atomic_t live_cards;

/* Resumes the card and keeps it awake. */
int simgpu_power_get(struct simgpu_card *card)
{
	if (READ_ONCE(card->unplugged))
		return -ENODEV;
	return pm_runtime_resume_and_get(card->drm.dev);
}

/* Restarts the autosuspend timer. Safe in any context. */
void simgpu_power_put(struct simgpu_card *card)
{
	pm_runtime_mark_last_busy(card->drm.dev);
	pm_runtime_put_autosuspend(card->drm.dev);
}

static int card_suspend(struct device *dev)
{
	return 0;
}

static int card_resume(struct device *dev)
{
	struct simgpu_card *card = dev_get_drvdata(dev);

	atomic_inc(&card->resumes);
	return 0;
}

static const struct dev_pm_ops pm_ops = {
	.runtime_suspend = card_suspend,
	.runtime_resume = card_resume,
};

/* sysfs and uevents show these fields, not the configuration space, so libdrm believes them. */
static void disguise(struct pci_dev *pdev)
{
	pdev->vendor = simgpu_model->vendor;
	pdev->device = simgpu_model->device;
	pdev->revision = 0xc1;
	pdev->class = PCI_CLASS_DISPLAY_VGA << 8;
}

/* Without this, the device would not match the next time that it is bound. */
static void undisguise(struct pci_dev *pdev)
{
	u32 class_revision;

	pci_read_config_word(pdev, PCI_VENDOR_ID, &pdev->vendor);
	pci_read_config_word(pdev, PCI_DEVICE_ID, &pdev->device);
	pci_read_config_dword(pdev, PCI_CLASS_REVISION, &class_revision);
	pdev->revision = class_revision & 0xff;
	pdev->class = class_revision >> 8;
}

static void card_release(struct drm_device *drm, void *unused)
{
	simgpu_scheds_fini(to_card(drm));
	simgpu_engines_fini(to_card(drm));
	simgpu_debugfs_retire(to_card(drm));
	if (atomic_dec_and_test(&live_cards))
		wake_up_var(&live_cards);
}

static struct simgpu_card *card_new(struct device *dev)
{
	struct simgpu_card *card;
	int err;

	card = devm_drm_dev_alloc(dev, &simgpu_drm_driver, struct simgpu_card, drm);
	if (IS_ERR(card))
		return card;

	atomic_inc(&live_cards);
	simgpu_engines_init(card);
	err = simgpu_scheds_init(card);
	if (err) {
		card_release(&card->drm, NULL);
		return ERR_PTR(err);
	}
	err = drmm_add_action_or_reset(&card->drm, card_release, NULL);
	return err ? ERR_PTR(err) : card;
}

static int card_probe(struct pci_dev *pdev, const struct pci_device_id *id)
{
	struct simgpu_card *card = card_new(&pdev->dev);
	int err;

	if (IS_ERR(card))
		return PTR_ERR(card);
	pci_set_drvdata(pdev, card);
	disguise(pdev);

	err = simgpu_sensors_add(card);
	if (err)
		goto err_undisguise;
	err = simgpu_kfd_add_card(card);
	if (err)
		goto err_remove_sensors;
	err = drm_dev_register(&card->drm, 0);
	if (err)
		goto err_remove_kfd;
	simgpu_debugfs_add(card);

	/* The PCI core's reference goes, but power/control is "on" until someone writes "auto". */
	pm_runtime_set_autosuspend_delay(&pdev->dev, AUTOSUSPEND_DELAY_MS);
	pm_runtime_use_autosuspend(&pdev->dev);
	simgpu_power_put(card);
	return 0;

err_remove_kfd:
	simgpu_kfd_remove_card(card);
err_remove_sensors:
	simgpu_sensors_remove(card);
err_undisguise:
	undisguise(pdev);
	return err;
}

/* As on amdgpu, the schedulers stay until the last file is closed. */
static void card_remove(struct pci_dev *pdev)
{
	struct simgpu_card *card = pci_get_drvdata(pdev);

	pm_runtime_get_noresume(&pdev->dev);
	pm_runtime_forbid(&pdev->dev);
	pm_runtime_dont_use_autosuspend(&pdev->dev);

	simgpu_debugfs_remove(card);
	drm_dev_unplug(&card->drm);
	simgpu_engines_unplug(card);
	simgpu_kfd_remove_card(card);
	simgpu_sensors_remove(card);
	undisguise(pdev);
}

static const struct pci_device_id pci_ids[] = {
	{ PCI_DEVICE(PCI_VENDOR_ID_REDHAT, TESTDEV_DEVICE_ID) },
	{},
};

static struct pci_driver pci_driver = {
	.id_table = pci_ids,
	.probe = card_probe,
	.remove = card_remove,
	.driver.pm = &pm_ops,
};

static int __init simgpu_init(void)
{
	int err;

	for (int i = 0; i < ARRAY_SIZE(models); i++) {
		if (!strcmp(driver, models[i].name))
			simgpu_model = &models[i];
	}
	if (!simgpu_model)
		return -EINVAL;
	pci_driver.name = simgpu_model->name;
	simgpu_drm_driver.name = (char *)simgpu_model->name;

	simgpu_wq = alloc_workqueue(KBUILD_MODNAME, WQ_UNBOUND, 0);
	if (!simgpu_wq)
		return -ENOMEM;
	err = simgpu_kfd_init();
	if (err)
		goto err_destroy_wq;
	simgpu_debugfs_init();
	err = pci_register_driver(&pci_driver);
	if (err)
		goto err_remove_files;
	return 0;

err_remove_files:
	simgpu_debugfs_exit();
	simgpu_kfd_exit();
err_destroy_wq:
	destroy_workqueue(simgpu_wq);
	return err;
}
module_init(simgpu_init);

static void __exit simgpu_exit(void)
{
	pci_unregister_driver(&pci_driver);
	wait_var_event(&live_cards, !atomic_read(&live_cards));
	simgpu_debugfs_exit();
	simgpu_kfd_exit();
	destroy_workqueue(simgpu_wq);
}
module_exit(simgpu_exit);

MODULE_DESCRIPTION("A simulated GPU under the DRM scheduler, for drmscope's tests");
MODULE_LICENSE("Dual MIT/GPL");

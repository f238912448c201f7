// SPDX-License-Identifier: MIT
#include "device/drivers.h"

#include <ctype.h>

#include "base/util.h"

static const struct {
	const char *name;
	struct driver_traits traits;
} drivers[] = {
	{ "amdgpu",
	  { .kind = CARD_SCHEDULED,
	    .api = API_AMDGPU,
	    .has_kfd = true,
	    .has_user_queues = true,
	    .has_fence_info = true,
	    .has_grbm = true,
	    .busy_percent_is_unreliable = true,
	    .fdinfo_omits_idle_engines = true } },
	{ "xe",
	  { .kind = CARD_SCHEDULED,
	    .api = API_XE,
	    .has_pmu = true,
	    .fdinfo_counts_all_work = true,
	    .reads_wake_card = true } },
	{ "i915",
	  { .kind = CARD_COUNTED,
	    .api = API_I915,
	    .has_pmu = true,
	    .fdinfo_counts_all_work = true } },
	{ "nvidia", { .kind = CARD_COUNTED, .api = API_NVML, .nvml_lists_processes = true } },
	{ "nv_platform", { .kind = CARD_COUNTED, .api = API_NVML } },
	{ "nouveau", { .kind = CARD_SENSORS_ONLY, .some_clients_bypass_scheduler = true } },
	{ "radeon", { .kind = CARD_SENSORS_ONLY, .api = API_RADEON } },

	{ "mali-dp", { .kind = CARD_NO_COUNTERS } }, /* Arm's display controller */
	{ "adreno", { .kind = CARD_SCHEDULED } },
	{ "asahi", { .kind = CARD_SCHEDULED } },
	{ "etnaviv", { .kind = CARD_SCHEDULED } },
	{ "lima", { .kind = CARD_SCHEDULED } },
	{ "msm", { .kind = CARD_SCHEDULED, .gpu_driver = "adreno" } },
	{ "panfrost", { .kind = CARD_SCHEDULED, .job_timeout_ms = 500 } },
	{ "panthor", { .kind = CARD_SCHEDULED, .job_timeout_ms = 5000 } },
	{ "powervr", { .kind = CARD_SCHEDULED } },
	{ "v3d", { .kind = CARD_SCHEDULED } },

	/* Vendors' drivers: NVIDIA's for Jetson, Qualcomm's and Arm's. */
	{ "gk20a", { .kind = CARD_COUNTED, .has_no_node = true } },
	{ "nvgpu", { .kind = CARD_COUNTED, .has_no_node = true } },
	{ "kgsl-3d", { .kind = CARD_COUNTED, .has_no_node = true } },
	{ "mali", { .kind = CARD_COUNTED, .has_no_node = true } },

	/* NPUs. rocket puts the node for all its cores on a device named rknn, with no driver. */
	{ "amdxdna", { .kind = CARD_SCHEDULED } },
	{ "ethosu", { .kind = CARD_SCHEDULED } },
	{ "intel_vpu", { .kind = CARD_COUNTED, .api = API_IVPU } },
	{ "rknn", { .kind = CARD_SCHEDULED, .scheduler_device = "rocket" } },
	{ "rocket", { .kind = CARD_SCHEDULED, .scheduler_device = "rocket" } },
};

/* Software devices, virtual machines' adapters, and firmware framebuffers by both their names. */
static const char *const virtual_drivers[] = {
	"bochs",
	"cirrus",
	"efi-framebuffer",
	"efidrm",
	"evdi",
	"hyperv",
	"of-display",
	"ofdrm",
	"qxl",
	"simple-framebuffer",
	"simpledrm",
	"vboxvideo",
	"vdispl",
	"vesa-framebuffer",
	"vesadrm",
	"vgem",
	"virtio",
	"vkms",
	"vmwgfx",
};

/* A driver's name may have a suffix, as in msm_dpu, bochs-drm and evdi.0. */
static bool is_called(const char *name, const char *driver)
{
	const char *suffix = after_prefix(name, driver);

	return suffix && !isalpha((unsigned char)*suffix);
}

const struct driver_traits *driver_traits(const char *name)
{
	static const struct driver_traits unknown, virtual = { .kind = CARD_VIRTUAL };

	for (size_t i = 0; i < ARRAY_SIZE(drivers); i++)
		if (is_called(name, drivers[i].name))
			return &drivers[i].traits;
	for (size_t i = 0; i < ARRAY_SIZE(virtual_drivers); i++)
		if (is_called(name, virtual_drivers[i]))
			return &virtual;
	return &unknown;
}

const char *known_vendor_name(unsigned int pci_id)
{
	if (pci_id == PCI_VENDOR_AMD)
		return "AMD";
	if (pci_id == PCI_VENDOR_INTEL)
		return "Intel";
	return pci_id == PCI_VENDOR_NVIDIA ? "NVIDIA" : "";
}

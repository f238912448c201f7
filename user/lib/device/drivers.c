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

	{ "adreno", { .kind = CARD_SCHEDULED } },
	{ "etnaviv", { .kind = CARD_SCHEDULED } },
	{ "lima", { .kind = CARD_SCHEDULED } },
	{ "msm", { .kind = CARD_SCHEDULED } },
	{ "panfrost", { .kind = CARD_SCHEDULED, .job_timeout_ms = 500 } },
	{ "panthor", { .kind = CARD_SCHEDULED, .job_timeout_ms = 5000 } },
	{ "powervr", { .kind = CARD_SCHEDULED } },
	{ "v3d", { .kind = CARD_SCHEDULED } },

	/* A firmware framebuffer has two rows: its bus driver and its DRM driver differ in name. */
	{ "efi-framebuffer", { .kind = CARD_VIRTUAL } },
	{ "efidrm", { .kind = CARD_VIRTUAL } },
	{ "of-display", { .kind = CARD_VIRTUAL } },
	{ "ofdrm", { .kind = CARD_VIRTUAL } },
	{ "simple-framebuffer", { .kind = CARD_VIRTUAL } },
	{ "simpledrm", { .kind = CARD_VIRTUAL } },
	{ "vesa-framebuffer", { .kind = CARD_VIRTUAL } },
	{ "vesadrm", { .kind = CARD_VIRTUAL } },

	{ "bochs", { .kind = CARD_VIRTUAL } },
	{ "cirrus", { .kind = CARD_VIRTUAL } },
	{ "evdi", { .kind = CARD_VIRTUAL } },
	{ "hyperv", { .kind = CARD_VIRTUAL } },
	{ "qxl", { .kind = CARD_VIRTUAL } },
	{ "vboxvideo", { .kind = CARD_VIRTUAL } },
	{ "vdispl", { .kind = CARD_VIRTUAL } },
	{ "vgem", { .kind = CARD_VIRTUAL } },
	{ "virtio", { .kind = CARD_VIRTUAL } },
	{ "vkms", { .kind = CARD_VIRTUAL } },
	{ "vmwgfx", { .kind = CARD_VIRTUAL } },
};

/* A row also matches its name with a suffix, as in msm_dpu, bochs-drm and evdi.0. */
const struct driver_traits *driver_traits(const char *name)
{
	static const struct driver_traits unknown;

	for (size_t i = 0; i < ARRAY_SIZE(drivers); i++) {
		const char *suffix = after_prefix(name, drivers[i].name);

		if (suffix && !isalpha((unsigned char)*suffix))
			return &drivers[i].traits;
	}
	return &unknown;
}

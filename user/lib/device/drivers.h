/* SPDX-License-Identifier: MIT */
/* What differs from one driver to the next. Code tests these traits, never a driver's name. */
#ifndef DEVICE_DRIVERS_H
#define DEVICE_DRIVERS_H

#include <stdbool.h>

#define PCI_VENDOR_AMD	  0x1002
#define PCI_VENDOR_INTEL  0x8086
#define PCI_VENDOR_NVIDIA 0x10de

/* What a driver can tell about the load of its cards. */
enum card_kind {
	CARD_NO_COUNTERS,
	CARD_SCHEDULED, /* all its ordinary work goes through the DRM scheduler */
	CARD_COUNTED,	/* it has load counters of its own */
	CARD_SENSORS_ONLY,
	CARD_OTHER_VENDOR, /* an unknown driver, and a PCI vendor that is not supported */
	CARD_VIRTUAL,
};

/* A driver's own sysfs files, ioctls or library. Each is a bit, so that a set is a mask. */
enum driver_api {
	API_AMDGPU = 1 << 0,
	API_RADEON = 1 << 1,
	API_I915 = 1 << 2,
	API_XE = 1 << 3,
	API_NVML = 1 << 4,
	API_IVPU = 1 << 5,
	API_INTEL = API_I915 | API_XE,
};

/* All zeros describes a driver that is not known. */
struct driver_traits {
	enum card_kind kind;
	enum driver_api api;
	unsigned int job_timeout_ms; /* where it is a constant in the driver */
	const char *gpu_driver; /* of the GPU, where the nodes belong to the display controller */
	const char *scheduler_device; /* what the counts call the card, if not by its id */

	bool has_no_node; /* it is no DRM driver, so its devices are found on the platform bus */
	bool has_kfd;	  /* ROCm's queues, which bypass the scheduler */
	bool has_user_queues; /* they bypass it too, and debugfs lists them for each client */
	bool has_fence_info;  /* debugfs shows the jobs that each ring has not finished */
	bool has_grbm;	      /* the status registers of the blocks can be read */
	bool has_pmu;	      /* perf events count the time of each engine */
	bool nvml_lists_processes;

	bool some_clients_bypass_scheduler; /* so a card with no jobs may not be idle */
	bool busy_percent_is_unreliable;    /* it idles at a few percent, or sticks at 100 */
	bool fdinfo_counts_all_work;	    /* known even before a client has shown a counter */
	bool fdinfo_omits_idle_engines;	    /* so a client with no engine has had no work */
	bool reads_wake_card;		    /* reading its fdinfo or sysfs files resumes the card */
};

/* The traits of the driver called @name, in sysfs or in fdinfo. Never NULL. */
const struct driver_traits *driver_traits(const char *name);
/* Empty for a vendor that is not one of the three above. */
const char *known_vendor_name(unsigned int pci_id);

#endif

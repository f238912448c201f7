/* SPDX-License-Identifier: MIT */
/*
 * Collecting a card's properties. As in a record, the first valid value stays, and the first
 * reason. When memory runs out the arena remembers it.
 */
#ifndef DEVICE_PROPERTY_H
#define DEVICE_PROPERTY_H

#include "base/dir.h"
#include "device/card.h"

/* Every card lists these, in this order. Firmware versions and partitions follow. */
enum property {
	PROP_INDEX,
	PROP_ID,
	PROP_NAME,
	PROP_SUPPORT,
	PROP_SUPPORT_REASON,
	PROP_STATE,
	PROP_DRIVER,
	PROP_DRIVER_VERSION,
	PROP_CARD,
	PROP_RENDER_NODE,
	PROP_VENDOR,
	PROP_VENDOR_ID,
	PROP_PRODUCT_ID,
	PROP_REVISION,
	PROP_SUBSYSTEM_VENDOR_ID,
	PROP_SUBSYSTEM_ID,
	PROP_PCI_ADDRESS,
	PROP_PCI_DOMAIN_ID,
	PROP_PCI_BUS_ID,
	PROP_PCI_DEVICE_ID,
	PROP_COMPUTE_CAPABILITY,
	PROP_GENERATION,
	PROP_INTEGRATED,
	PROP_WATCHDOG,
	PROP_WATCHDOG_TIMEOUT_MS,
	PROP_WATCHDOG_COMPUTE_TIMEOUT_MS,
	PROP_FP32_FP64_RATIO,
	PROP_SHADER_ENGINES,
	PROP_COMPUTE_UNITS,
	PROP_COMPUTE_UNIT_MASK,
	PROP_WAVEFRONT_SIZE,
	PROP_MEMORY_BYTES,
	PROP_VISIBLE_MEMORY_BYTES,
	PROP_GTT_BYTES,
	PROP_MEMORY_TYPE,
	PROP_MEMORY_VENDOR,
	PROP_MEMORY_BUS_BITS,
	PROP_GRAPHICS_CLOCK_MHZ,
	PROP_MEMORY_CLOCK_MHZ,
	PROP_POWER_CAP_MICROWATTS,
	PROP_DEFAULT_POWER_CAP_MICROWATTS,
	PROP_PCIE_MAX_GENERATION,
	PROP_PCIE_MAX_LANES,
	PROP_PCIE_USABLE_GENERATION,
	PROP_PCIE_USABLE_LANES,
	PROP_NUMA_NODE,
	PROP_VBIOS_VERSION,
	PROP_PARTITION_COUNT,
	PROP_COMPUTE_PARTITIONING,
	PROP_MEMORY_PARTITIONING,
	PROP_COUNT
};

struct drmscope_device {
	struct arena arena;
	VEC(struct drmscope_property) properties;
	struct drmscope_record *absent; /* why each metric may be missing from a report */
};

/* False if memory has run out. */
bool properties_init(struct drmscope_device *device);

/* Appends a property with no value, and returns its index. That is -1, and ignored, on failure. */
int property_add(struct drmscope_device *device, enum drmscope_property_type type,
		 const char *format, ...) PRINTF_LIKE(3, 4);

/* A number that does not fit the type is ignored, and so is one of all ones. */
void property_number(struct drmscope_device *device, int index, uint64_t value);
void property_range(struct drmscope_device *device, int index, uint64_t least, uint64_t most);
void property_real(struct drmscope_device *device, int index, double value);
/* An empty text is ignored. */
void property_text(struct drmscope_device *device, int index, const char *format, ...)
	PRINTF_LIKE(3, 4);
void property_bytes(struct drmscope_device *device, int index, const void *bytes, size_t size);
void property_absent(struct drmscope_device *device, int index, enum drmscope_reason reason,
		     const char *detail);

/* Takes a string or a number from a file, if it is there and holds one. */
void property_from_file(struct drmscope_device *device, int index, struct dir *dir,
			const char *name);

#endif

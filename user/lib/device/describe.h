/* SPDX-License-Identifier: MIT */
/*
 * Collecting a card's properties. The first valid value is kept, or else the first reason. Running
 * out of memory sets the arena's `failed`, so callers need not check each call.
 */
#ifndef DEVICE_DESCRIBE_H
#define DEVICE_DESCRIBE_H

#include "device/card.h"

/* Every card lists these, in this order. Firmware versions and partitions follow. */
#define COMMON_PROPERTIES(X)                                                 \
	X(INDEX, "index", U32)                                               \
	X(ID, "id", STRING)                                                  \
	X(NAME, "name", STRING)                                              \
	X(SUPPORT, "support", STRING)                                        \
	X(SUPPORT_REASON, "support_reason", STRING)                          \
	X(STATE, "state", STRING)                                            \
	X(DRIVER, "driver", STRING)                                          \
	X(DRIVER_VERSION, "driver_version", STRING)                          \
	X(CARD, "card", STRING)                                              \
	X(RENDER_NODE, "render_node", STRING)                                \
	X(VENDOR, "vendor", STRING)                                          \
	X(VENDOR_ID, "vendor_id", U32)                                       \
	X(PRODUCT_ID, "product_id", U32)                                     \
	X(REVISION, "revision", U32)                                         \
	X(SUBSYSTEM_VENDOR_ID, "subsystem_vendor_id", U32)                   \
	X(SUBSYSTEM_ID, "subsystem_id", U32)                                 \
	X(PCI_ADDRESS, "pci_address", STRING)                                \
	X(PCI_DOMAIN_ID, "pci_domain_id", U32)                               \
	X(PCI_BUS_ID, "pci_bus_id", U32)                                     \
	X(PCI_DEVICE_ID, "pci_device_id", U32)                               \
	X(COMPUTE_CAPABILITY, "compute_capability", STRING)                  \
	X(GENERATION, "generation", STRING)                                  \
	X(INTEGRATED, "integrated", BOOL)                                    \
	X(WATCHDOG, "watchdog", BOOL)                                        \
	X(WATCHDOG_TIMEOUT_MS, "watchdog_timeout_ms", U32)                   \
	X(WATCHDOG_COMPUTE_TIMEOUT_MS, "watchdog_compute_timeout_ms", U32)   \
	X(FP32_FP64_RATIO, "fp32_fp64_ratio", FLOAT)                         \
	X(SHADER_ENGINES, "shader_engines", U32)                             \
	X(COMPUTE_UNITS, "compute_units", U32)                               \
	X(COMPUTE_UNIT_MASK, "compute_unit_mask", BYTES)                     \
	X(WAVEFRONT_SIZE, "wavefront_size", U32)                             \
	X(MEMORY_BYTES, "memory_bytes", U64)                                 \
	X(VISIBLE_MEMORY_BYTES, "visible_memory_bytes", U64)                 \
	X(GTT_BYTES, "gtt_bytes", U64)                                       \
	X(MEMORY_TYPE, "memory_type", STRING)                                \
	X(MEMORY_VENDOR, "memory_vendor", STRING)                            \
	X(MEMORY_BUS_BITS, "memory_bus_bits", U32)                           \
	X(GRAPHICS_CLOCK_MHZ, "graphics_clock_mhz", U32_RANGE)               \
	X(MEMORY_CLOCK_MHZ, "memory_clock_mhz", U32_RANGE)                   \
	X(POWER_CAP_MICROWATTS, "power_cap_microwatts", U64_RANGE)           \
	X(DEFAULT_POWER_CAP_MICROWATTS, "default_power_cap_microwatts", U64) \
	X(PCIE_MAX_GENERATION, "pcie_max_generation", U32)                   \
	X(PCIE_MAX_LANES, "pcie_max_lanes", U32)                             \
	X(PCIE_USABLE_GENERATION, "pcie_usable_generation", U32)             \
	X(PCIE_USABLE_LANES, "pcie_usable_lanes", U32)                       \
	X(NUMA_NODE, "numa_node", U32)                                       \
	X(VBIOS_VERSION, "vbios_version", STRING)                            \
	X(PARTITION_COUNT, "partition_count", U32)                           \
	X(COMPUTE_PARTITIONING, "compute_partitioning", STRING)              \
	X(MEMORY_PARTITIONING, "memory_partitioning", STRING)                \
	X(UUID, "uuid", STRING)

#define PROPERTY_ID(id, name, type) PROP_##id,
enum property {
	COMMON_PROPERTIES(PROPERTY_ID) PROP_COUNT
};

struct drmscope_device {
	struct arena arena;
	VEC(struct drmscope_property) properties;
	struct drmscope_record *absent; /* why each metric may be missing from a report */
};

/* A handle with the common properties and no values, or NULL. */
struct drmscope_device *properties_new(void);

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

/* How long a job may run before the driver resets it. With 0 or less the watchdog is off. */
void property_timeout(struct drmscope_device *device, int64_t ms);
/* Takes a string or a number from a file, if it is there and holds one. */
void property_from_file(struct drmscope_device *device, int index, struct dir *dir,
			const char *name);

struct card_query {
	const struct card *card;
	struct dir *dir; /* the bus device's */
	bool awake;	 /* if not, nothing may be read that would wake it */
	struct drmscope_device *device;
};

/* Gives a new handle for @card, which is number @index. */
int describe_card(const struct card *card, size_t index, struct drmscope_device **described);

/* The parts of describe_card(). */
void describe_amd(const struct card_query *query);
void describe_intel(const struct card_query *query);
void describe_nvidia(const struct card_query *query);

/* The gfx target as KFD numbers it, such as 100300, from the PCI id; 0 if that is not known. */
unsigned int amd_target_of(uint16_t device_id);
/* NULL if it is not known. */
const char *amd_chip_name(uint16_t device_id);
/* Peak FP32 throughput over FP64's; 0 if that is not known. */
unsigned int amd_fp64_ratio(unsigned int target, uint16_t device_id);

#endif

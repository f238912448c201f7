// SPDX-License-Identifier: MIT
#include "device/property.h"

#include <errno.h>
#include <stdio.h>
static const struct {
	const char *name;
	enum drmscope_property_type type;
} common[PROP_COUNT] = {
	[PROP_INDEX] = { "index", DRMSCOPE_PROPERTY_U32 },
	[PROP_ID] = { "id", DRMSCOPE_PROPERTY_STRING },
	[PROP_NAME] = { "name", DRMSCOPE_PROPERTY_STRING },
	[PROP_SUPPORT] = { "support", DRMSCOPE_PROPERTY_STRING },
	[PROP_SUPPORT_REASON] = { "support_reason", DRMSCOPE_PROPERTY_STRING },
	[PROP_STATE] = { "state", DRMSCOPE_PROPERTY_STRING },
	[PROP_DRIVER] = { "driver", DRMSCOPE_PROPERTY_STRING },
	[PROP_DRIVER_VERSION] = { "driver_version", DRMSCOPE_PROPERTY_STRING },
	[PROP_CARD] = { "card", DRMSCOPE_PROPERTY_STRING },
	[PROP_RENDER_NODE] = { "render_node", DRMSCOPE_PROPERTY_STRING },
	[PROP_VENDOR] = { "vendor", DRMSCOPE_PROPERTY_STRING },
	[PROP_VENDOR_ID] = { "vendor_id", DRMSCOPE_PROPERTY_U32 },
	[PROP_PRODUCT_ID] = { "product_id", DRMSCOPE_PROPERTY_U32 },
	[PROP_REVISION] = { "revision", DRMSCOPE_PROPERTY_U32 },
	[PROP_SUBSYSTEM_VENDOR_ID] = { "subsystem_vendor_id", DRMSCOPE_PROPERTY_U32 },
	[PROP_SUBSYSTEM_ID] = { "subsystem_id", DRMSCOPE_PROPERTY_U32 },
	[PROP_PCI_ADDRESS] = { "pci_address", DRMSCOPE_PROPERTY_STRING },
	[PROP_PCI_DOMAIN_ID] = { "pci_domain_id", DRMSCOPE_PROPERTY_U32 },
	[PROP_PCI_BUS_ID] = { "pci_bus_id", DRMSCOPE_PROPERTY_U32 },
	[PROP_PCI_DEVICE_ID] = { "pci_device_id", DRMSCOPE_PROPERTY_U32 },
	[PROP_COMPUTE_CAPABILITY] = { "compute_capability", DRMSCOPE_PROPERTY_STRING },
	[PROP_GENERATION] = { "generation", DRMSCOPE_PROPERTY_STRING },
	[PROP_INTEGRATED] = { "integrated", DRMSCOPE_PROPERTY_BOOL },
	[PROP_WATCHDOG] = { "watchdog", DRMSCOPE_PROPERTY_BOOL },
	[PROP_WATCHDOG_TIMEOUT_MS] = { "watchdog_timeout_ms", DRMSCOPE_PROPERTY_U32 },
	[PROP_WATCHDOG_COMPUTE_TIMEOUT_MS] = { "watchdog_compute_timeout_ms",
					       DRMSCOPE_PROPERTY_U32 },
	[PROP_FP32_FP64_RATIO] = { "fp32_fp64_ratio", DRMSCOPE_PROPERTY_FLOAT },
	[PROP_SHADER_ENGINES] = { "shader_engines", DRMSCOPE_PROPERTY_U32 },
	[PROP_COMPUTE_UNITS] = { "compute_units", DRMSCOPE_PROPERTY_U32 },
	[PROP_COMPUTE_UNIT_MASK] = { "compute_unit_mask", DRMSCOPE_PROPERTY_BYTES },
	[PROP_WAVEFRONT_SIZE] = { "wavefront_size", DRMSCOPE_PROPERTY_U32 },
	[PROP_MEMORY_BYTES] = { "memory_bytes", DRMSCOPE_PROPERTY_U64 },
	[PROP_VISIBLE_MEMORY_BYTES] = { "visible_memory_bytes", DRMSCOPE_PROPERTY_U64 },
	[PROP_GTT_BYTES] = { "gtt_bytes", DRMSCOPE_PROPERTY_U64 },
	[PROP_MEMORY_TYPE] = { "memory_type", DRMSCOPE_PROPERTY_STRING },
	[PROP_MEMORY_VENDOR] = { "memory_vendor", DRMSCOPE_PROPERTY_STRING },
	[PROP_MEMORY_BUS_BITS] = { "memory_bus_bits", DRMSCOPE_PROPERTY_U32 },
	[PROP_GRAPHICS_CLOCK_MHZ] = { "graphics_clock_mhz", DRMSCOPE_PROPERTY_U32_RANGE },
	[PROP_MEMORY_CLOCK_MHZ] = { "memory_clock_mhz", DRMSCOPE_PROPERTY_U32_RANGE },
	[PROP_POWER_CAP_MICROWATTS] = { "power_cap_microwatts", DRMSCOPE_PROPERTY_U64_RANGE },
	[PROP_DEFAULT_POWER_CAP_MICROWATTS] = { "default_power_cap_microwatts",
						DRMSCOPE_PROPERTY_U64 },
	[PROP_PCIE_MAX_GENERATION] = { "pcie_max_generation", DRMSCOPE_PROPERTY_U32 },
	[PROP_PCIE_MAX_LANES] = { "pcie_max_lanes", DRMSCOPE_PROPERTY_U32 },
	[PROP_PCIE_USABLE_GENERATION] = { "pcie_usable_generation", DRMSCOPE_PROPERTY_U32 },
	[PROP_PCIE_USABLE_LANES] = { "pcie_usable_lanes", DRMSCOPE_PROPERTY_U32 },
	[PROP_NUMA_NODE] = { "numa_node", DRMSCOPE_PROPERTY_U32 },
	[PROP_VBIOS_VERSION] = { "vbios_version", DRMSCOPE_PROPERTY_STRING },
	[PROP_PARTITION_COUNT] = { "partition_count", DRMSCOPE_PROPERTY_U32 },
	[PROP_COMPUTE_PARTITIONING] = { "compute_partitioning", DRMSCOPE_PROPERTY_STRING },
	[PROP_MEMORY_PARTITIONING] = { "memory_partitioning", DRMSCOPE_PROPERTY_STRING },
};

bool properties_init(struct drmscope_device *device)
{
	if (!vec_extend(&device->properties, PROP_COUNT))
		return false;
	for (size_t i = 0; i < PROP_COUNT; i++) {
		device->properties.items[i].name = common[i].name;
		device->properties.items[i].type = common[i].type;
	}
	return true;
}

int property_add(struct drmscope_device *device, enum drmscope_property_type type,
		 const char *format, ...)
{
	struct drmscope_property *property = vec_push(&device->properties);
	va_list args;

	if (!property) {
		device->arena.failed = true;
		return -1;
	}
	property->type = type;
	va_start(args, format);
	property->name = arena_vprintf(&device->arena, format, args);
	va_end(args);
	return device->properties.count - 1;
}

/* The property, unless it has a value already. */
static struct drmscope_property *unset(struct drmscope_device *device, int index)
{
	struct drmscope_property *property = index < 0 ? NULL : &device->properties.items[index];

	return property && property->reason != DRMSCOPE_VALID ? property : NULL;
}

static struct drmscope_property *claim(struct drmscope_device *device, int index)
{
	struct drmscope_property *property = unset(device, index);

	if (property) {
		property->reason = DRMSCOPE_VALID;
		property->detail = NULL;
	}
	return property;
}

void property_range(struct drmscope_device *device, int index, uint64_t least, uint64_t most)
{
	struct drmscope_property *property = unset(device, index);
	bool is_wide = property && (property->type == DRMSCOPE_PROPERTY_U64 ||
				    property->type == DRMSCOPE_PROPERTY_U64_RANGE);

	if (!property || least > most || most >= (is_wide ? UINT64_MAX : UINT32_MAX))
		return;
	claim(device, index);
	property->u64 = least;
	property->most = most;
}

void property_number(struct drmscope_device *device, int index, uint64_t value)
{
	property_range(device, index, value, value);
}

void property_real(struct drmscope_device *device, int index, double value)
{
	struct drmscope_property *property = claim(device, index);

	if (property)
		property->real = value;
}

void property_text(struct drmscope_device *device, int index, const char *format, ...)
{
	struct drmscope_property *property = unset(device, index);
	const char *text;
	va_list args;

	if (!property)
		return;
	va_start(args, format);
	text = arena_vprintf(&device->arena, format, args);
	va_end(args);
	if (*text && claim(device, index))
		property->text = text;
}

void property_bytes(struct drmscope_device *device, int index, const void *bytes, size_t size)
{
	uint8_t *copy = arena_alloc(&device->arena, size);
	struct drmscope_property *property = copy ? claim(device, index) : NULL;

	if (!property)
		return;
	property->bytes = memcpy(copy, bytes, size);
	property->size = size;
}

void property_absent(struct drmscope_device *device, int index, enum drmscope_reason reason,
		     const char *detail)
{
	struct drmscope_property *property = unset(device, index);

	if (!property || property->detail)
		return;
	property->reason = reason;
	property->detail = arena_strdup(&device->arena, detail);
}

void property_from_file(struct drmscope_device *device, int index, struct dir *dir,
			const char *name)
{
	const struct drmscope_property *property = unset(device, index);
	uint64_t number;
	char text[128];
	int err;

	if (!property)
		return;
	if (property->type != DRMSCOPE_PROPERTY_STRING) {
		err = dir_read_u64(dir, name, &number);
		if (!err)
			property_number(device, index, number);
	} else {
		err = dir_read_text(dir, name, text, sizeof(text));
		if (!err)
			property_text(device, index, "%s", text);
	}
	if (err == -EBADMSG || err == -EFBIG || err == -ERANGE) {
		snprintf(text, sizeof(text), "%s %s", name, dir_strerror(err));
		property_absent(device, index, DRMSCOPE_QUERY_FAILED, text);
	}
}

const struct drmscope_property *drmscope_device_property(const struct drmscope_device *device,
							 size_t index)
{
	return index < device->properties.count ? &device->properties.items[index] : NULL;
}

const struct drmscope_property *drmscope_device_find_property(const struct drmscope_device *device,
							      const char *name)
{
	vec_for_each(property, &device->properties)
		if (streq(property->name, name))
			return property;
	return NULL;
}

void drmscope_device_close(struct drmscope_device *device)
{
	if (!device)
		return;
	vec_free(&device->properties);
	arena_free(&device->arena);
	free(device);
}

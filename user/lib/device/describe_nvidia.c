// SPDX-License-Identifier: MIT
#include "device/describe.h"
#include "device/nvidia.h"

static const struct {
	unsigned int least_capability; /* major times 10, plus minor */
	const char *name;
} generations[] = {
	{ 130, "" },	   { 100, "Blackwell" }, { 90, "Hopper" }, { 89, "Ada" },
	{ 80, "Ampere" },  { 75, "Turing" },	 { 70, "Volta" },  { 60, "Pascal" },
	{ 50, "Maxwell" }, { 30, "Kepler" },
};

static void set_capability(struct drmscope_device *device, unsigned int major, unsigned int minor)
{
	property_text(device, PROP_COMPUTE_CAPABILITY, "%u.%u", major, minor);
	for (size_t i = 0; i < ARRAY_SIZE(generations); i++) {
		if (major * 10 + minor >= generations[i].least_capability) {
			property_text(device, PROP_GENERATION, "%s", generations[i].name);
			return;
		}
	}
}

static void describe_instance(struct drmscope_device *device, const struct nvml *instance)
{
	struct nv_text name = { 0 }, uuid = { 0 };
	struct nv_attributes attributes = { 0 };
	unsigned int index = instance->part - 1;
	struct nv_memory memory = { 0 };

	NVML_GET_TEXT(instance, name, &name);
	property_text(device,
		      property_add(device, DRMSCOPE_PROPERTY_STRING, "partition.%u.name", index),
		      "%s", name.bytes);
	nvml_get_uuid(instance, &uuid);
	property_text(device,
		      property_add(device, DRMSCOPE_PROPERTY_STRING, "partition.%u.uuid", index),
		      "%s", uuid.bytes);
	property_number(
		device,
		property_add(device, DRMSCOPE_PROPERTY_U32, "partition.%u.compute_units", index),
		NVML_GET(instance, attributes, &attributes) ? UINT64_MAX :
							      attributes.multiprocessors);
	property_number(
		device,
		property_add(device, DRMSCOPE_PROPERTY_U64, "partition.%u.memory_bytes", index),
		NVML_GET(instance, memory, &memory) ? UINT64_MAX : memory.total);
}

static void describe_instances(struct drmscope_device *device, const struct nvml *nvml)
{
	unsigned int limit = nvml_instance_limit(nvml), count = 0;
	struct nvml instance;

	for (unsigned int index = 0; index < limit; index++) {
		if (nvml_get_instance(nvml, index, &instance)) {
			describe_instance(device, &instance);
			count++;
		}
	}
	if (count)
		property_number(device, PROP_PARTITION_COUNT, count);
}

static void from_nvml(struct drmscope_device *device, const struct nvml *nvml)
{
	unsigned int range[2] = { 0 }, most = 0;
	struct nv_memory memory = { 0 };
	struct nv_text text = { 0 };
	int version[2] = { 0 };

	if (!NVML_GET_TEXT(nvml, name, &text))
		property_text(device, PROP_NAME, "%s", text.bytes);
	if (!NVML_GET_TEXT(nvml, vbios, &text))
		property_text(device, PROP_VBIOS_VERSION, "%s", text.bytes);
	if (!NVML_ASK(nvml, driver_version, 0, &text.bytes, text.bytes, NV_TEXT_BYTES))
		property_text(device, PROP_DRIVER_VERSION, "%s", text.bytes);
	/* After the texts that a capture holds, which must not end in the rest of this one. */
	nvml_get_uuid(nvml, &text);
	property_text(device, PROP_UUID, "%s", text.bytes);
	if (!NVML_ASK(nvml, capability, 0, &version, nvml->device, &version[0], &version[1]))
		set_capability(device, version[0], version[1]);
	if (!NVML_GET(nvml, memory, &memory))
		property_number(device, PROP_MEMORY_BYTES, memory.total);
	if (!NVML_GET(nvml, bus_width, &most))
		property_number(device, PROP_MEMORY_BUS_BITS, most);
	if (!NVML_GET_OF(nvml, max_clock, NV_CLOCK_GRAPHICS, &most))
		property_range(device, PROP_GRAPHICS_CLOCK_MHZ, 0, most);
	if (!NVML_GET_OF(nvml, max_clock, NV_CLOCK_MEM, &most))
		property_range(device, PROP_MEMORY_CLOCK_MHZ, 0, most);
	if (!NVML_ASK(nvml, power_range, 0, &range, nvml->device, &range[0], &range[1]))
		property_range(device, PROP_POWER_CAP_MICROWATTS, range[0] * UINT64_C(1000),
			       range[1] * UINT64_C(1000));
	if (!NVML_GET(nvml, default_power_limit, &most))
		property_number(device, PROP_DEFAULT_POWER_CAP_MICROWATTS, most * UINT64_C(1000));
	if (!NVML_GET(nvml, max_link_generation, &most))
		property_number(device, PROP_PCIE_USABLE_GENERATION, most);
	if (!NVML_GET(nvml, max_link_width, &most))
		property_number(device, PROP_PCIE_USABLE_LANES, most);
	describe_instances(device, nvml);
}

static void from_cuda(struct drmscope_device *device, const struct cuda *cuda)
{
	static const struct {
		int attribute;
		enum property property;
	} numbers[] = {
		{ NV_ATTRIBUTE_KERNEL_EXEC_TIMEOUT, PROP_WATCHDOG },
		{ NV_ATTRIBUTE_INTEGRATED, PROP_INTEGRATED },
		{ NV_ATTRIBUTE_MULTIPROCESSOR_COUNT, PROP_COMPUTE_UNITS },
		{ NV_ATTRIBUTE_WARP_SIZE, PROP_WAVEFRONT_SIZE },
	};
	int value = 0, minor = 0;

	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		if (cuda_get_attribute(cuda, numbers[i].attribute, &value))
			property_number(device, numbers[i].property, value);
	if (cuda_get_attribute(cuda, NV_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO, &value))
		property_real(device, PROP_FP32_FP64_RATIO, value);
	if (cuda_get_attribute(cuda, NV_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, &value) &&
	    cuda_get_attribute(cuda, NV_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, &minor))
		set_capability(device, value, minor);
}

void describe_nvidia(const struct card_query *query)
{
	static const enum property of_nvml[] = { PROP_COMPUTE_CAPABILITY,   PROP_GENERATION,
						 PROP_MEMORY_BYTES,	    PROP_MEMORY_BUS_BITS,
						 PROP_GRAPHICS_CLOCK_MHZ,   PROP_MEMORY_CLOCK_MHZ,
						 PROP_POWER_CAP_MICROWATTS, PROP_VBIOS_VERSION };
	static const enum property of_cuda[] = { PROP_WATCHDOG, PROP_FP32_FP64_RATIO,
						 PROP_COMPUTE_UNITS, PROP_WAVEFRONT_SIZE };
	struct drmscope_device *device = query->device;
	struct unavailable why;
	struct nvml nvml;
	struct cuda cuda;

	if (!query->awake)
		return;
	if (nvml_open(&nvml, query->card, &why)) {
		from_nvml(device, &nvml);
		nvml_close(&nvml);
	} else {
		for (size_t i = 0; i < ARRAY_SIZE(of_nvml); i++)
			property_absent(device, of_nvml[i], why.reason, why.detail);
	}

	if (card_is_live(query->card) && nvidia_any_asleep()) {
		unavailable_set(&why, DRMSCOPE_SUSPENDED,
				"starting the CUDA driver would wake another card");
	} else if (cuda_open(&cuda, query->card, &why)) {
		from_cuda(device, &cuda);
		cuda_close(&cuda);
		return;
	}
	for (size_t i = 0; i < ARRAY_SIZE(of_cuda); i++)
		property_absent(device, of_cuda[i], why.reason, why.detail);
}

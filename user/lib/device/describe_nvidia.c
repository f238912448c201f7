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

static void from_nvml(struct drmscope_device *device, const struct nvml *nvml)
{
	char text[NV_TEXT_BYTES + 1] = "";
	unsigned int least = 0, most = 0;
	struct nv_memory memory = { 0 };
	int major = 0, minor = 0;

	if (!NVML_GET(nvml, name, text, NV_TEXT_BYTES))
		property_text(device, PROP_NAME, "%s", text);
	if (!NVML_GET(nvml, vbios, text, NV_TEXT_BYTES))
		property_text(device, PROP_VBIOS_VERSION, "%s", text);
	if (nvml->driver_version && !nvml->driver_version(text, NV_TEXT_BYTES))
		property_text(device, PROP_DRIVER_VERSION, "%s", text);
	if (!NVML_GET(nvml, capability, &major, &minor))
		set_capability(device, major, minor);
	if (!NVML_GET(nvml, memory, &memory))
		property_number(device, PROP_MEMORY_BYTES, memory.total);
	if (!NVML_GET(nvml, bus_width, &most))
		property_number(device, PROP_MEMORY_BUS_BITS, most);
	if (!NVML_GET(nvml, max_clock, NV_CLOCK_GRAPHICS, &most))
		property_range(device, PROP_GRAPHICS_CLOCK_MHZ, 0, most);
	if (!NVML_GET(nvml, max_clock, NV_CLOCK_MEM, &most))
		property_range(device, PROP_MEMORY_CLOCK_MHZ, 0, most);
	if (!NVML_GET(nvml, power_range, &least, &most))
		property_range(device, PROP_POWER_CAP_MICROWATTS, least * UINT64_C(1000),
			       most * UINT64_C(1000));
	if (!NVML_GET(nvml, max_link_generation, &most))
		property_number(device, PROP_PCIE_USABLE_GENERATION, most);
	if (!NVML_GET(nvml, max_link_width, &most))
		property_number(device, PROP_PCIE_USABLE_LANES, most);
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
	int value, minor;

	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		if (!cuda->attribute(&value, numbers[i].attribute, cuda->device))
			property_number(device, numbers[i].property, value);
	if (!cuda->attribute(&value, NV_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO,
			     cuda->device))
		property_real(device, PROP_FP32_FP64_RATIO, value);
	if (!cuda->attribute(&value, NV_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, cuda->device) &&
	    !cuda->attribute(&minor, NV_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, cuda->device))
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

// SPDX-License-Identifier: MIT
#include "device/nvidia.h"

#include <dlfcn.h>
#include <errno.h>

#include "device/power.h"

/* The libraries start threads and register handlers, so they must never be unmapped. */
static void *load(const char *name, struct unavailable *why)
{
	void *library = dlopen(name, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);

	if (!library)
		unavailable_set(why, DRMSCOPE_LIBRARY_NOT_FOUND, "%s", dlerror());
	return library;
}

#define LOOK_UP(name, symbol, ...) api->name = (int (*)(__VA_ARGS__))dlsym(api->library, #symbol);

static bool load_nvml(struct nvml *api, struct unavailable *why)
{
	*api = (struct nvml){ .library = load(NVML_LIBRARY, why) };
	if (!api->library)
		return false;
	NVML_FUNCTIONS(LOOK_UP)
	api->error_string = (const char *(*)(int))dlsym(api->library, "nvmlErrorString");
	if (api->init && api->shutdown)
		return true;
	unavailable_set(why, DRMSCOPE_LIBRARY_NOT_FOUND, NVML_LIBRARY " lacks nvmlInit_v2");
	nvml_close(api);
	return false;
}

static int initialise(struct nvml *nvml)
{
	int code = nvml->init();

	nvml->initialised = code == NV_SUCCESS;
	return code;
}

void nvml_close(struct nvml *nvml)
{
	if (nvml->initialised)
		nvml->shutdown();
	if (nvml->library)
		dlclose(nvml->library);
	*nvml = (struct nvml){ 0 };
}

void nvml_explain(const struct nvml *nvml, int code, struct unavailable *why)
{
	const char *message = nvml->error_string ? nvml->error_string(code) : NULL;

	if (!message)
		message = "failed";
	if (code == NV_ERROR_NOT_SUPPORTED || code == NV_ERROR_FUNCTION_NOT_FOUND)
		unavailable_set(why, DRMSCOPE_NO_SUCH_READING,
				"NVML has no such figure for this card");
	else if (code == NV_ERROR_NO_PERMISSION || code == NV_ERROR_OPERATING_SYSTEM)
		unavailable_set(
			why, DRMSCOPE_PERMISSION_DENIED,
			"NVML: %s; it needs access to /dev/nvidiactl and the card's /dev/nvidiaN",
			message);
	else
		unavailable_set(why, DRMSCOPE_QUERY_FAILED, "NVML: %s (code %d)", message, code);
}

static bool is_reachable(const struct card *card, struct unavailable *why)
{
	if (!card->is_pci)
		unavailable_set(
			why, DRMSCOPE_ADDRESS_NOT_REPORTED,
			"NVIDIA's libraries find a card by its PCI address, and this has none");
	else if (!card_is_live(card))
		unavailable_set(why, DRMSCOPE_NO_SUCH_READING,
				"only NVIDIA's libraries have this, and a capture has none");
	else
		return true;
	return false;
}

bool nvml_can_serve(const struct card *card, struct unavailable *why)
{
	struct nvml nvml;

	if (!is_reachable(card, why) || !load_nvml(&nvml, why))
		return false;
	nvml_close(&nvml);
	return true;
}

bool nvml_open(struct nvml *nvml, const struct card *card, struct unavailable *why)
{
	int code;

	if (!is_reachable(card, why) || !load_nvml(nvml, why))
		return false;
	code = initialise(nvml);
	if (!code)
		code = nvml->by_address ? nvml->by_address(card->id, &nvml->device) :
					  NV_ERROR_FUNCTION_NOT_FOUND;
	if (!code)
		return true;
	nvml_explain(nvml, code, why);
	nvml_close(nvml);
	return false;
}

bool cuda_open(struct cuda *api, const struct card *card, struct unavailable *why)
{
	int code;

	*api = (struct cuda){ .library = is_reachable(card, why) ? load(CUDA_LIBRARY, why) : NULL };
	if (!api->library)
		return false;
	CUDA_FUNCTIONS(LOOK_UP)
	if (!api->init || !api->by_address || !api->attribute) {
		unavailable_set(why, DRMSCOPE_LIBRARY_NOT_FOUND, CUDA_LIBRARY " lacks a function");
	} else {
		/* CUDA_VISIBLE_DEVICES reorders the cards, so only the address will do. */
		code = api->init(0);
		if (!code)
			code = api->by_address(&api->device, card->id);
		if (!code)
			return true;
		unavailable_set(why, DRMSCOPE_QUERY_FAILED, "the CUDA driver failed with code %d",
				code);
	}
	cuda_close(api);
	return false;
}

void cuda_close(struct cuda *cuda)
{
	if (cuda->library)
		dlclose(cuda->library);
	cuda->library = NULL;
}

bool nvidia_any_asleep(void)
{
	uint64_t vendor, class;

	for_each_match(device, "*", "/sys/bus/pci/devices")
		if (!read_u64_file(&vendor, "%s/vendor", device.path) &&
		    vendor == PCI_VENDOR_NVIDIA &&
		    !read_u64_file(&class, "%s/class", device.path) && class >> 16 == 3 &&
		    power_is_suspended(device.path))
			return true;
	return false;
}

static int add_card_at(struct nvml *nvml, unsigned int index, card_list *cards)
{
	struct nv_pci pci = { 0 };
	struct card *card;

	if (nvml->by_index(index, &nvml->device) || NVML_GET(nvml, pci, &pci))
		return 0;
	card = card_add_by_address(cards, "",
				   (uint64_t)pci.domain << 16 | (pci.bus & 0xff) << 8 |
					   (pci.device & 0x1f) << 3,
				   "nvidia");
	if (!card)
		return -ENOMEM;
	if (!card_has_api(card, API_NVML))
		return 0;
	card->vendor_id = PCI_VENDOR_NVIDIA;
	card->device_id = pci.pci_id >> 16;
	if (NVML_GET(nvml, name, card->name, NV_TEXT_BYTES))
		card->name[0] = '\0';
	return 0;
}

int nvidia_find_cards(card_list *cards)
{
	unsigned int count = 0;
	struct unavailable unused;
	struct nvml nvml;
	int err = 0;

	if (!load_nvml(&nvml, &unused))
		return 0;
	/* Starting NVML may load the driver, which takes every card that has none. */
	if (!nvml.count || !nvml.by_index || nvidia_any_asleep() || initialise(&nvml) ||
	    nvml.count(&count))
		count = 0;
	for (unsigned int i = 0; i < count && !err; i++)
		err = add_card_at(&nvml, i, cards);
	nvml_close(&nvml);
	return err;
}

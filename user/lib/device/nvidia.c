// SPDX-License-Identifier: MIT
#include "device/nvidia.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>

#define MAX_INSTANCES 64 /* so that a set of them fits in a word; no card has over 7 */

#define SYMBOL_NAME(name, symbol, ...) #symbol,
const struct nvml_symbols nvml_symbols = { NVML_FUNCTIONS(SYMBOL_NAME) };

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
	int code = NVML_CALL(nvml, init);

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

bool nvml_got(const struct nvml *nvml, int code, enum drmscope_metric metric,
	      struct drmscope_record *record)
{
	struct unavailable why;

	if (!code)
		return true;
	nvml_explain(nvml, code, &why);
	record_absent(record, metric, why.reason, "%s", why.detail);
	return false;
}

static bool has_answers(const struct card *card)
{
	char path[2 * CARD_PATH_MAX];

	snprintf(path, sizeof(path), "%s/" NVIDIA_ANSWERS "/%s", card->root, card->id);
	return !access(path, F_OK);
}

static bool is_reachable(const struct card *card, struct unavailable *why)
{
	if (!card->is_pci)
		unavailable_set(
			why, DRMSCOPE_ADDRESS_NOT_REPORTED,
			"NVIDIA's libraries find a card by its PCI address, and this has none");
	else if (!card_is_live(card) && !has_answers(card))
		unavailable_set(
			why, DRMSCOPE_NO_SUCH_READING,
			"only NVIDIA's libraries have this, and the capture has none of their answers");
	else
		return true;
	return false;
}

/* Loads the library, unless the answers are to come from a capture. */
static bool reach_nvml(struct nvml *nvml, const struct card *card, struct unavailable *why)
{
	*nvml = (struct nvml){ 0 };
	return is_reachable(card, why) && (!card_is_live(card) || load_nvml(nvml, why));
}

bool nvml_can_serve(const struct card *card, struct unavailable *why)
{
	struct nvml nvml;

	if (!reach_nvml(&nvml, card, why))
		return false;
	nvml_close(&nvml);
	return true;
}

bool nvml_open(struct nvml *nvml, const struct card *card, struct unavailable *why)
{
	int code;

	if (!reach_nvml(nvml, card, why))
		return false;
	nvml->card = card;
	code = initialise(nvml) ?: NVML_CALL(nvml, by_address, card->id, &nvml->device);
	code = nvidia_answer(card, NVML_QUESTION(nvml, init, 0), nvml, 0, code);
	if (!code)
		return true;
	nvml_explain(nvml, code, why);
	nvml_close(nvml);
	return false;
}

void nvml_get_uuid(const struct nvml *nvml, struct nv_text *uuid)
{
	if (NVML_CALL(nvml, uuid, nvml->device, uuid->bytes, NV_TEXT_BYTES))
		uuid->bytes[0] = '\0';
}

void nvml_record_memory(const struct nvml *nvml, struct drmscope_record *record)
{
	struct nv_memory_v2 newer = { .version = NV_MEMORY_V2 };
	int code = NVML_GET(nvml, memory_v2, &newer);
	struct nv_memory memory = { .total = newer.total, .used = newer.used };

	/* The older call counts what the driver reserves as used. */
	if (code)
		code = NVML_GET(nvml, memory, &memory);
	if (nvml_got(nvml, code, DRMSCOPE_MEMORY_USED_BYTES, record))
		record_u64(record, DRMSCOPE_MEMORY_USED_BYTES, NVML_SOURCE, memory.used);
	if (nvml_got(nvml, code, DRMSCOPE_MEMORY_TOTAL_BYTES, record))
		record_u64(record, DRMSCOPE_MEMORY_TOTAL_BYTES, NVML_SOURCE, memory.total);
}

bool nvml_has_gpm(const struct nvml *nvml)
{
	struct nv_gpm_support support = { .version = NV_GPM_SUPPORT_VERSION };

	return !NVML_GET(nvml, gpm_support, &support) && support.is_supported;
}

unsigned int nvml_instance_limit(const struct nvml *nvml)
{
	unsigned int limit = 0;

	return NVML_GET(nvml, instance_limit, &limit) ? 0 : min_u64(limit, MAX_INSTANCES);
}

bool nvml_get_instance(const struct nvml *nvml, unsigned int index, struct nvml *instance)
{
	*instance = *nvml;
	instance->part = index + 1;
	return !nvidia_answer(nvml->card, NVML_QUESTION(nvml, instance, index), instance, 0,
			      NVML_CALL(nvml, instance, nvml->device, index, &instance->device));
}

static bool load_cuda(struct cuda *api, struct unavailable *why)
{
	api->library = load(CUDA_LIBRARY, why);
	if (!api->library)
		return false;
	CUDA_FUNCTIONS(LOOK_UP)
	if (api->init && api->by_address && api->attribute)
		return true;
	unavailable_set(why, DRMSCOPE_LIBRARY_NOT_FOUND, CUDA_LIBRARY " lacks a function");
	cuda_close(api);
	return false;
}

bool cuda_open(struct cuda *cuda, const struct card *card, struct unavailable *why)
{
	int code;

	*cuda = (struct cuda){ .card = card };
	if (!is_reachable(card, why) || (card_is_live(card) && !load_cuda(cuda, why)))
		return false;
	/* CUDA_VISIBLE_DEVICES reorders the cards, so only the address will do. */
	code = NVML_CALL(cuda, init, 0) ?: cuda->by_address(&cuda->device, card->id);
	code = nvidia_answer(card, (struct nvidia_question){ .function = "cuInit" }, cuda, 0, code);
	if (!code)
		return true;
	if (code == NV_ERROR_FUNCTION_NOT_FOUND && !card_is_live(card))
		unavailable_set(why, DRMSCOPE_NO_SUCH_READING,
				"the capture has no answers of the CUDA driver");
	else
		unavailable_set(why, DRMSCOPE_QUERY_FAILED, "the CUDA driver failed with code %d",
				code);
	cuda_close(cuda);
	return false;
}

void cuda_close(struct cuda *cuda)
{
	if (cuda->library)
		dlclose(cuda->library);
	cuda->library = NULL;
}

bool cuda_get_attribute(const struct cuda *cuda, int attribute, int *value)
{
	const struct nvidia_question question = { "cuDeviceGetAttribute", 0, attribute };

	return !nvidia_answer(cuda->card, question, value, sizeof(*value),
			      NVML_CALL(cuda, attribute, value, attribute, cuda->device));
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

	if (nvml->by_index(index, &nvml->device) || NVML_CALL(nvml, pci, nvml->device, &pci))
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
	if (NVML_CALL(nvml, name, nvml->device, card->name, NV_TEXT_BYTES))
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

// SPDX-License-Identifier: MIT
/* The properties that are read in the same way for every vendor's cards. */
#include "device/describe.h"

#include <errno.h>

#include "device/nvidia.h"

static void describe_identity(const struct card_query *query)
{
	struct drmscope_device *device = query->device;
	const struct card *card = query->card;
	char version[128];

	property_text(device, PROP_ID, "%s", card->id);
	property_text(device, PROP_NAME, "%s", card->name);
	property_text(device, PROP_STATE, "%s", query->awake ? "active" : "suspended");
	property_text(device, PROP_DRIVER, "%s", card->driver);
	property_text(device, PROP_CARD, "%s", card->node);
	property_text(device, PROP_RENDER_NODE, "%s", card->render);
	property_text(device, PROP_VENDOR, "%s", card->vendor);
	property_number(device, PROP_INTEGRATED, card_is_integrated(card));
	/* A driver that comes with the kernel has no version of its own. */
	if (!read_text_file(version, sizeof(version), "%s/sys/module/%s/version", card->root,
			    card->driver) ||
	    (!card_has_api(card, API_NVML) &&
	     !read_text_file(version, sizeof(version), "%s/proc/sys/kernel/osrelease", card->root)))
		property_text(device, PROP_DRIVER_VERSION, "%s", version);
}

static void describe_address(const struct card_query *query)
{
	struct drmscope_device *device = query->device;
	const struct card *card = query->card;
	uint64_t address;
	int64_t node;

	if (!pci_address_parse(card->id, &address)) {
		for (int i = PROP_PCI_ADDRESS; i <= PROP_PCI_DEVICE_ID; i++)
			property_absent(device, i, DRMSCOPE_ADDRESS_NOT_REPORTED,
					"it is not a PCI device");
		return;
	}
	property_text(device, PROP_PCI_ADDRESS, "%s", card->id);
	property_number(device, PROP_PCI_DOMAIN_ID, address >> 16);
	property_number(device, PROP_PCI_BUS_ID, address >> 8 & 0xff);
	property_number(device, PROP_PCI_DEVICE_ID, address >> 3 & 0x1f);
	if (card->vendor_id) {
		property_number(device, PROP_VENDOR_ID, card->vendor_id);
		property_number(device, PROP_PRODUCT_ID, card->device_id);
	}
	property_from_file(device, PROP_REVISION, query->dir, "revision");
	property_from_file(device, PROP_SUBSYSTEM_VENDOR_ID, query->dir, "subsystem_vendor");
	property_from_file(device, PROP_SUBSYSTEM_ID, query->dir, "subsystem_device");
	if (!dir_read_i64(query->dir, "numa_node", &node) && node == -1)
		property_absent(device, PROP_NUMA_NODE, DRMSCOPE_NO_SUCH_READING,
				"it belongs to no NUMA node");
	else
		property_from_file(device, PROP_NUMA_NODE, query->dir, "numa_node");
}

static void describe_link(const struct card_query *query)
{
	static const struct {
		const char *file;
		int (*read)(struct dir *port, const char *name, uint64_t *value);
		enum property own, usable;
	} limits[] = {
		{ "max_link_speed", link_read_generation, PROP_PCIE_MAX_GENERATION,
		  PROP_PCIE_USABLE_GENERATION },
		{ "max_link_width", link_read_lanes, PROP_PCIE_MAX_LANES, PROP_PCIE_USABLE_LANES },
	};
	char path[CARD_PATH_MAX];
	struct dir *port, *slot;

	if (!link_find_port(query->card, path) && link_is_inner(query->card))
		return;
	port = dir_open("%s", path);
	slot = dir_open("%s/..", path);
	for (size_t i = 0; i < ARRAY_SIZE(limits); i++) {
		uint64_t own, offered;

		if (limits[i].read(port, limits[i].file, &own))
			continue;
		property_number(query->device, limits[i].own, own);
		if (!limits[i].read(slot, limits[i].file, &offered))
			property_number(query->device, limits[i].usable, min_u64(own, offered));
	}
	dir_close(slot);
	dir_close(port);
}

static void describe_power(struct drmscope_device *device, const char *hwmon)
{
	uint64_t least, most;

	if (!read_u64_file(&least, "%s/power1_cap_min", hwmon) &&
	    !read_u64_file(&most, "%s/power1_cap_max", hwmon) && most)
		property_range(device, PROP_POWER_CAP_MICROWATTS, least, most);
	for_each_match(file, "{power1_cap_default,power[12]_rated_max}", "%s", hwmon)
		if (!read_u64_file(&most, "%s", file.path) && most)
			property_number(device, PROP_DEFAULT_POWER_CAP_MICROWATTS, most);
}

static const char *support_level(const struct card_query *query, struct unavailable *why)
{
	const struct card *card = query->card;

	switch (card->traits.kind) {
	case CARD_SCHEDULED:
		unavailable_set(why, DRMSCOPE_VALID, "its jobs are timed from the DRM scheduler");
		return "supported";
	case CARD_COUNTED:
		if (card_has_api(card, API_NVML) && !nvml_can_serve(card, why))
			return why->reason == DRMSCOPE_NO_SUCH_READING ? "partial" : "unsupported";
		if (card_has_api(card, API_NVML)) {
			unavailable_set(why, DRMSCOPE_VALID, "its load comes from NVML");
			return "supported";
		}
		unavailable_set(why, DRMSCOPE_VALID,
				"%s has no DRM scheduler, so load comes from its own counters",
				card->driver);
		return "partial";
	default:
		card_explain_no_load(card, why);
		return card->traits.kind == CARD_SENSORS_ONLY || dir_has(query->dir, "hwmon") ||
				       dir_has(query->dir, "devfreq") ?
			       "partial" :
			       "unsupported";
	}
}

static void explain_missing(const struct card_query *query)
{
	struct unavailable why;

	card_explain_unavailable(query->card, &why);
	if (why.reason == DRMSCOPE_NO_SUCH_READING && !query->awake)
		unavailable_set(&why, DRMSCOPE_SUSPENDED,
				"the card sleeps, and reading would wake it");
	else if (why.reason == DRMSCOPE_NO_SUCH_READING)
		unavailable_set(&why, why.reason, "no interface of this card reports it");
	for (size_t i = 0; i < query->device->properties.count; i++)
		property_absent(query->device, i, why.reason, why.detail);
}

static void describe(const struct card_query *query)
{
	const struct card *card = query->card;
	struct unavailable why;
	uint64_t least, most;

	/* The vendor's own interfaces take precedence. */
	if (card->vendor_id == PCI_VENDOR_AMD)
		describe_amd(query);
	else if (card_has_api(card, API_INTEL))
		describe_intel(query);
	else if (card_has_api(card, API_NVML))
		describe_nvidia(query);
	describe_identity(query);
	describe_address(query);
	if (card->traits.job_timeout_ms)
		property_timeout(query->device, card->traits.job_timeout_ms);
	property_text(query->device, PROP_SUPPORT, "%s", support_level(query, &why));
	property_text(query->device, PROP_SUPPORT_REASON, "%s", why.detail);
	for_each_match(devfreq, "devfreq/*", "%s", card->path)
		if (!read_u64_file(&least, "%s/min_freq", devfreq.path) &&
		    !read_u64_file(&most, "%s/max_freq", devfreq.path))
			property_range(query->device, PROP_GRAPHICS_CLOCK_MHZ, least / 1000000,
				       most / 1000000);
	if (query->awake) {
		describe_link(query);
		for_each_match(hwmon, "hwmon/hwmon*", "%s", card->path)
			describe_power(query->device, hwmon.path);
	}
	explain_missing(query);
}

int describe_card(const struct card *card, size_t index, struct drmscope_device **described)
{
	struct drmscope_device *device = properties_new();
	struct card named = *card;
	struct card_query query = { .card = &named, .device = device };

	if (!device)
		return -ENOMEM;
	card_find_name(&named);
	query.dir = dir_open("%s", card->path);
	query.awake = !power_read(query.dir).suspended;
	property_number(device, PROP_INDEX, index);
	describe(&query);
	dir_close(query.dir);
	if (device->arena.failed) {
		drmscope_device_close(device);
		return -ENOMEM;
	}
	*described = device;
	return 0;
}

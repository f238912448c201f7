// SPDX-License-Identifier: MIT
/* The properties that are read in the same way for every vendor's cards. */
#include "device/describe.h"

#include <errno.h>
#include <stdio.h>

#include "device/link.h"
#include "device/nvidia.h"
#include "device/power.h"

static void describe_identity(const struct subject *subject)
{
	struct drmscope_device *device = subject->device;
	const struct card *card = subject->card;
	char version[128];

	property_text(device, PROP_ID, "%s", card->id);
	property_text(device, PROP_NAME, "%s", card->name);
	property_text(device, PROP_STATE, "%s", subject->awake ? "active" : "suspended");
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

static void describe_address(const struct subject *subject)
{
	struct drmscope_device *device = subject->device;
	const struct card *card = subject->card;
	uint64_t address;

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
	property_from_file(device, PROP_REVISION, subject->dir, "revision");
	property_from_file(device, PROP_SUBSYSTEM_VENDOR_ID, subject->dir, "subsystem_vendor");
	property_from_file(device, PROP_SUBSYSTEM_ID, subject->dir, "subsystem_device");
	property_from_file(device, PROP_NUMA_NODE, subject->dir, "numa_node");
}

static void describe_link(const struct subject *subject)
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

	if (!link_find_port(subject->card, path) && link_is_inner(subject->card))
		return;
	port = dir_open("%s", path);
	slot = dir_open("%s/..", path);
	for (size_t i = 0; i < ARRAY_SIZE(limits); i++) {
		uint64_t own, offered;

		if (limits[i].read(port, limits[i].file, &own))
			continue;
		property_number(subject->device, limits[i].own, own);
		if (!limits[i].read(slot, limits[i].file, &offered))
			property_number(subject->device, limits[i].usable, min_u64(own, offered));
	}
	dir_close(slot);
	dir_close(port);
}

static int describe_power(const char *entry, void *context)
{
	const struct subject *subject = context;
	struct dir *hwmon = dir_open("%s/hwmon/%s", subject->card->path, entry);
	uint64_t least, most;

	if (!dir_read_u64(hwmon, "power1_cap_min", &least) &&
	    !dir_read_u64(hwmon, "power1_cap_max", &most) && most)
		property_range(subject->device, PROP_POWER_CAP_MICROWATTS, least, most);
	if ((!dir_read_u64(hwmon, "power1_cap_default", &most) ||
	     !dir_read_u64(hwmon, "power1_rated_max", &most) ||
	     !dir_read_u64(hwmon, "power2_rated_max", &most)) &&
	    most)
		property_number(subject->device, PROP_DEFAULT_POWER_CAP_MICROWATTS, most);
	dir_close(hwmon);
	return 1;
}

static int describe_devfreq(const char *entry, void *context)
{
	const struct subject *subject = context;
	struct dir *devfreq = dir_open("%s/devfreq/%s", subject->card->path, entry);
	uint64_t least, most;

	if (!dir_read_u64(devfreq, "min_freq", &least) && !dir_read_u64(devfreq, "max_freq", &most))
		property_range(subject->device, PROP_GRAPHICS_CLOCK_MHZ, least / 1000000,
			       most / 1000000);
	dir_close(devfreq);
	return 1;
}

static const char *support_level(const struct subject *subject, struct unavailable *why)
{
	const struct card *card = subject->card;

	switch (card->traits.kind) {
	case CARD_SCHEDULED:
		unavailable_set(why, DRMSCOPE_VALID, "its jobs are timed from the DRM scheduler");
		return "supported";
	case CARD_COUNTED:
		if (!card_has_api(card, API_NVML))
			unavailable_set(
				why, DRMSCOPE_VALID,
				"%s has no DRM scheduler, so load comes from its PMU or fdinfo",
				card->driver);
		else if (!nvml_can_serve(card, why))
			return why->reason == DRMSCOPE_NO_SUCH_READING ? "partial" : "unsupported";
		else
			unavailable_set(why, DRMSCOPE_VALID,
					"%s has no DRM scheduler, so load comes from NVML",
					card->driver);
		return "partial";
	default:
		card_explain_no_load(card, why);
		return card->traits.kind == CARD_SENSORS_ONLY || dir_has(subject->dir, "hwmon") ||
				       dir_has(subject->dir, "devfreq") ?
			       "partial" :
			       "unsupported";
	}
}

static void explain_missing(const struct subject *subject)
{
	struct unavailable why;

	card_explain_unavailable(subject->card, &why);
	if (why.reason == DRMSCOPE_NO_SUCH_READING && !subject->awake)
		unavailable_set(&why, DRMSCOPE_SUSPENDED,
				"the card sleeps, and reading would wake it");
	else if (why.reason == DRMSCOPE_NO_SUCH_READING)
		unavailable_set(&why, why.reason, "no interface of this card reports it");
	for (size_t i = 0; i < subject->device->properties.count; i++)
		property_absent(subject->device, i, why.reason, why.detail);
}

static void describe(const struct subject *subject)
{
	const struct card *card = subject->card;
	struct unavailable why;

	/* The vendor's own interfaces take precedence. */
	if (card->vendor_id == PCI_VENDOR_AMD)
		describe_amd(subject);
	else if (card_has_api(card, API_INTEL))
		describe_intel(subject);
	else if (card_has_api(card, API_NVML))
		describe_nvidia(subject);
	describe_identity(subject);
	describe_address(subject);
	describe_watchdog(subject);
	property_text(subject->device, PROP_SUPPORT, "%s", support_level(subject, &why));
	property_text(subject->device, PROP_SUPPORT_REASON, "%s", why.detail);
	dir_each(subject->dir, "devfreq", "", describe_devfreq, (void *)subject);
	if (subject->awake) {
		describe_link(subject);
		dir_each(subject->dir, "hwmon", "hwmon", describe_power, (void *)subject);
	}
	explain_missing(subject);
}

int describe_card(const struct card *card, size_t index, struct drmscope_device **described)
{
	struct drmscope_device *device = calloc(1, sizeof(*device));
	struct card named = *card;
	struct subject subject = { .card = &named, .device = device };

	if (!device || !properties_init(device))
		goto err_close;
	card_find_name(&named);
	subject.dir = dir_open("%s", card->path);
	subject.awake = !power_read(subject.dir).suspended;
	property_number(device, PROP_INDEX, index);
	describe(&subject);
	dir_close(subject.dir);
	if (device->arena.failed)
		goto err_close;
	*described = device;
	return 0;

err_close:
	drmscope_device_close(device);
	return -ENOMEM;
}

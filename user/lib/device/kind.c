// SPDX-License-Identifier: MIT
/* What sort of device a card is, and so why its figures may be absent. */
#include "base/dir.h"
#include "device/card.h"
#include "jobs/drm_sched/rules.h"

static bool is_listed(const char *driver, const char *const *prefixes)
{
	for (; *prefixes; prefixes++)
		if (after_prefix(driver, *prefixes))
			return true;
	return false;
}

enum card_kind card_classify(const struct card *card)
{
	/* A firmware framebuffer's bus driver and its DRM driver go by different names. */
	static const char *const virtual[] = {
		"bochs",
		"cirrus",
		"efi-framebuffer",
		"efidrm",
		"evdi",
		"hyperv",
		"of-display",
		"ofdrm",
		"qxl",
		"simple-framebuffer",
		"simpledrm",
		"vboxvideo",
		"vdispl",
		"vesa-framebuffer",
		"vesadrm",
		"vgem",
		"virtio",
		"vkms",
		"vmwgfx",
		NULL,
	};
	static const char *const with_sensors[] = { "nouveau", "radeon", NULL };
	uint16_t vendor = card->vendor_id;

	if (sched_serves_driver(card->driver))
		return CARD_SCHEDULED;
	if (card_is_intel(card) || card_is_nvidia(card))
		return CARD_COUNTED;
	if (is_listed(card->driver, with_sensors))
		return CARD_SENSORS_ONLY;
	if (is_listed(card->driver, virtual))
		return CARD_VIRTUAL;
	if (vendor && vendor != PCI_VENDOR_AMD && vendor != PCI_VENDOR_INTEL &&
	    vendor != PCI_VENDOR_NVIDIA)
		return CARD_OTHER_VENDOR;
	return CARD_NO_COUNTERS;
}

void card_explain_absence(const struct card *card, struct absence *why)
{
	switch (card->kind) {
	case CARD_VIRTUAL:
		absence_set(why, DRMSCOPE_NO_CARD, "%s is a software or virtual device",
			    card->driver);
		break;
	case CARD_OTHER_VENDOR:
		absence_set(why, DRMSCOPE_NO_COUNTER_FOR_CARD, "no source serves cards by %s",
			    card->vendor);
		break;
	case CARD_NO_COUNTERS:
		absence_set(why, DRMSCOPE_DRIVER_HAS_NO_COUNTER, "%s keeps no counters",
			    card->driver);
		break;
	default:
		absence_set(why, DRMSCOPE_NO_SUCH_READING, "%s offers no such figure for this card",
			    card->driver);
	}
}

bool card_shows_no_load(const struct card *card)
{
	return card->kind != CARD_SCHEDULED && card->kind != CARD_COUNTED;
}

void card_explain_no_load(const struct card *card, struct absence *why)
{
	if (card->kind == CARD_SENSORS_ONLY)
		absence_set(why, DRMSCOPE_DRIVER_HAS_NO_COUNTER, "%s keeps no counter of load",
			    card->driver);
	else
		card_explain_absence(card, why);
}

static int has_northbridge_rail(int dir_fd, const struct dirent64 *hwmon, void *context)
{
	const struct card *card = context;
	char label[32];

	(void)dir_fd;
	return !read_text_file(label, sizeof(label), "%s/hwmon/%s/in1_label", card->path,
			       hwmon->d_name) &&
	       streq(label, "vddnb");
}

bool card_is_integrated(const struct card *card)
{
	if (!card->is_pci)
		return card->kind != CARD_VIRTUAL;
	if (card_is_intel(card))
		return streq(card->id, "0000:00:02.0");
	return each_entry(has_northbridge_rail, (void *)card, "%s/hwmon", card->path) > 0;
}

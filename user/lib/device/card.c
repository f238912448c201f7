// SPDX-License-Identifier: MIT
#include "device/card.h"

#include <fcntl.h>
#include <stdio.h>

#include "base/number.h"

static void parse_pci_id(struct card *card, const char *text)
{
	uint64_t vendor, device;

	if (scan_u64(&text, 16, &vendor) || *text++ != ':' || scan_u64(&text, 16, &device))
		return;
	card->vendor_id = vendor;
	card->device_id = device;
}

/* The address in uevent is for a tree that was copied without its links, whose paths have none. */
static void read_uevent(struct card *card, struct dir *device)
{
	char text[4096], *rest = text, *line;
	const char *value;
	uint64_t address;

	if (dir_read_text(device, "uevent", text, sizeof(text)))
		return;
	while ((line = strsep(&rest, "\n"))) {
		/* The driver's name is used in paths, so it must not lead out of them. */
		if ((value = after_prefix(line, "DRIVER=")) && *value != '.' && !strchr(value, '/'))
			copy_text(card->driver, sizeof(card->driver), value);
		else if ((value = after_prefix(line, "PCI_ID=")))
			parse_pci_id(card, value);
		else if ((value = after_prefix(line, "PCI_SLOT_NAME=")) &&
			 !pci_address_parse(card->id, &address) &&
			 pci_address_parse(value, &address))
			copy_text(card->id, sizeof(card->id), value);
	}
}

/* Copies the last part of the target of the link @name, if the card has that link. */
static void read_link_name(const struct card *card, const char *name, char *text, size_t size)
{
	char link[CARD_PATH_MAX + 16], target[PATH_MAX] = "";

	snprintf(link, sizeof(link), "%s/%s", card->path, name);
	if (readlink(link, target, sizeof(target) - 1) > 0)
		copy_text(text, size, basename(target));
}

/* The kernel lists the modules that use another's symbols. It lists no built-in driver. */
static bool uses_scheduler(const struct card *card)
{
	char module[64], path[2 * CARD_PATH_MAX];

	snprintf(module, sizeof(module), "%s", card->driver);
	read_link_name(card, "driver/module", module, sizeof(module));
	snprintf(path, sizeof(path), "%s/" SCHEDULER_USERS_DIR "/%s", card->root, module);
	return !faccessat(AT_FDCWD, path, F_OK, AT_SYMLINK_NOFOLLOW);
}

bool pci_address_parse(const char *text, uint64_t *address)
{
	uint64_t part[3] = { 0 }, function;
	size_t parts = 0;

	do {
		part[0] = part[1];
		part[1] = part[2];
		if (++parts > ARRAY_SIZE(part) || scan_u64(&text, 16, &part[2]))
			return false;
	} while (*text++ == ':');
	if (parts < 2 || text[-1] != '.' || scan_u64(&text, 16, &function) || *text ||
	    part[0] > UINT32_MAX || part[1] > 0xff || part[2] > 0x1f || function > 7)
		return false;
	*address = part[0] << 16 | part[1] << 8 | part[2] << 3 | function;
	return true;
}

static void identify(struct card *card)
{
	struct dir *device = dir_open("%s", card->path);
	uint64_t number;

	copy_text(card->id, sizeof(card->id), basename(card->path));
	read_uevent(card, device);
	card->is_pci = pci_address_parse(card->id, &number);
	if (!card->driver[0])
		read_link_name(card, "driver", card->driver, sizeof(card->driver));
	/* Software devices, such as vgem, have no driver of their own on a bus. */
	if (!card->driver[0] || streq(card->driver, "faux_driver"))
		copy_text(card->driver, sizeof(card->driver), card->is_pci ? "unknown" : card->id);
	if (!card->vendor_id && card->is_pci && !dir_read_u64(device, "vendor", &number))
		card->vendor_id = number;
	if (!card->device_id && card->is_pci && !dir_read_u64(device, "device", &number))
		card->device_id = number;
	if (!dir_read_u64(device, "revision", &number))
		card->revision = number;
	card->is_npu = dir_has(device, "accel") || has_suffix(card->id, "npu");
	dir_close(device);
	for_each_match(node, "renderD*", "%s/drm", card->path)
		if (!card->render[0])
			copy_text(card->render, sizeof(card->render), node.name);

	card->traits = *driver_traits(card->driver);
	if (card->traits.kind == CARD_NO_COUNTERS && (card->render[0] || card->is_npu) &&
	    uses_scheduler(card))
		card->traits.kind = CARD_SCHEDULED;
	if (card->traits.kind == CARD_NO_COUNTERS && card->vendor_id && !card->is_npu &&
	    !*known_vendor_name(card->vendor_id))
		card->traits.kind = CARD_OTHER_VENDOR;
}

struct card *card_add(card_list *cards, const char *root, const char *path, const char *driver)
{
	struct card *card = vec_push(cards);

	if (!card)
		return NULL;
	copy_text(card->root, sizeof(card->root), root);
	copy_text(card->path, sizeof(card->path), path);
	copy_text(card->driver, sizeof(card->driver), driver);
	identify(card);
	return card;
}

struct card *card_add_by_address(card_list *cards, const char *root, uint64_t address,
				 const char *driver)
{
	char id[sizeof(cards->items->id)], link[PATH_MAX], path[PATH_MAX];

	snprintf(id, sizeof(id), "%04x:%02x:%02x.%x", (uint32_t)(address >> 16),
		 (uint8_t)(address >> 8), (uint8_t)address >> 3, (uint8_t)address & 7);
	vec_for_each(known, cards)
		if (streq(known->id, id))
			return known;
	/* A sandbox may show a card to the vendor's library and leave it out of sysfs. */
	snprintf(link, sizeof(link), "%s/sys/bus/pci/devices/%s", root, id);
	return card_add(cards, root, realpath(link, path) ? path : link, driver);
}

void card_explain_unavailable(const struct card *card, struct unavailable *why)
{
	enum card_kind kind = card->traits.kind;

	if (kind == CARD_VIRTUAL)
		unavailable_set(why, DRMSCOPE_NO_CARD, "%s is a software or virtual device",
				card->driver);
	else if (kind == CARD_OTHER_VENDOR)
		unavailable_set(why, DRMSCOPE_NO_COUNTER_FOR_CARD, "no source serves cards by %s",
				card->vendor);
	else if (kind == CARD_NO_COUNTERS)
		unavailable_set(why, DRMSCOPE_DRIVER_HAS_NO_COUNTER, "%s keeps no counters",
				card->driver);
	else
		unavailable_set(why, DRMSCOPE_NO_SUCH_READING,
				"%s offers no such figure for this card", card->driver);
}

bool card_shows_no_load(const struct card *card)
{
	return card->traits.kind != CARD_SCHEDULED && card->traits.kind != CARD_COUNTED;
}

void card_explain_no_load(const struct card *card, struct unavailable *why)
{
	if (card->traits.kind == CARD_SENSORS_ONLY)
		unavailable_set(why, DRMSCOPE_DRIVER_HAS_NO_COUNTER, "%s keeps no counter of load",
				card->driver);
	else
		card_explain_unavailable(card, why);
}

bool card_is_integrated(const struct card *card)
{
	char label[32];

	if (!card->is_pci)
		return card->traits.kind != CARD_VIRTUAL;
	if (card_has_api(card, API_INTEL))
		return streq(card->id, "0000:00:02.0");
	/* Only an APU has a rail for the northbridge. */
	for_each_match(file, "hwmon/*/in1_label", "%s", card->path)
		if (!read_text_file(label, sizeof(label), "%s", file.path) && streq(label, "vddnb"))
			return true;
	return false;
}

/* Older kernels name the directory only by the minor's number. */
struct dir *card_open_debugfs(const struct card *card)
{
	const char *minor = after_prefix(card->node, "card");
	struct dir *dir = dir_open("%s/" DEBUGFS_DIR "/%s", card->root, card->id);

	return dir || !minor ? dir : dir_open("%s/" DEBUGFS_DIR "/%s", card->root, minor);
}

int card_read_parameter(const struct card *card, const char *name, char *text, size_t size)
{
	return read_text_file(text, size, "%s/sys/module/%s/parameters/%s", card->root,
			      card->driver, name);
}

bool card_has_zone(const struct card *card, const char *type)
{
	/* A display controller is a card too, and some have a render node. */
	bool is_gpu = !card_shows_no_load(card) || card->traits.kind == CARD_SENSORS_ONLY ||
		      (card->render[0] && strstr(card->id, "gpu"));

	if (card->is_pci)
		return false;
	if (card->is_npu)
		return strcasestr(type, "npu") && !strcasestr(type, "input");
	return is_gpu && (strcasestr(type, "gpu") || strcasestr(type, "g3d"));
}

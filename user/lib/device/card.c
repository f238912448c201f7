// SPDX-License-Identifier: MIT
#include "device/card.h"

#include <errno.h>
#include <stdio.h>
#include <strings.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "base/dir.h"
#include "base/number.h"
#include "device/nvidia.h"
#include "device/topology.h"

#define DRM_MAJOR	  226
#define NVIDIA_DRIVER_DIR "sys/bus/pci/drivers/nvidia"

struct scan {
	const char *root;
	card_list *cards;
};

static void parse_pci_id(struct card *card, const char *text)
{
	uint64_t vendor, device;

	if (scan_u64(&text, 16, &vendor) || *text++ != ':' || scan_u64(&text, 16, &device))
		return;
	card->vendor_id = vendor;
	card->device_id = device;
}

static void read_uevent(struct card *card, struct dir *device)
{
	char text[4096], *rest = text, *line;
	const char *value;
	uint64_t address;

	if (dir_read_text(device, "uevent", text, sizeof(text)))
		return;
	while ((line = strsep(&rest, "\n"))) {
		/* The driver's name goes into paths. */
		if ((value = after_prefix(line, "DRIVER=")) && *value != '.' && !strchr(value, '/'))
			copy_text(card->driver, sizeof(card->driver), value);
		else if ((value = after_prefix(line, "PCI_ID=")))
			parse_pci_id(card, value);
		else if ((value = after_prefix(line, "PCI_SLOT_NAME=")) &&
			 !pci_address_parse(card->id, &address) &&
			 pci_address_parse(value, &address))
			copy_text(card->id, sizeof(card->id),
				  value); /* a tree copied without its links */
	}
}

static void read_driver_link(struct card *card)
{
	char link[CARD_PATH_MAX + 16], target[PATH_MAX];
	ssize_t length;

	snprintf(link, sizeof(link), "%s/driver", card->path);
	length = readlink(link, target, sizeof(target) - 1);
	target[length < 0 ? 0 : length] = '\0';
	if (length >= 0)
		copy_text(card->driver, sizeof(card->driver), basename(target));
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

static int take_render_node(const char *entry, void *context)
{
	struct card *card = context;

	copy_text(card->render, sizeof(card->render), entry);
	return 1;
}

static void identify(struct card *card)
{
	struct dir *device = dir_open("%s", card->path);
	uint64_t number;

	copy_text(card->id, sizeof(card->id), basename(card->path));
	read_uevent(card, device);
	card->is_pci = pci_address_parse(card->id, &number);
	if (!card->driver[0])
		read_driver_link(card);
	/* Software devices, such as vgem, have no driver of their own on a bus. */
	if (!card->driver[0] || streq(card->driver, "faux_driver"))
		copy_text(card->driver, sizeof(card->driver), card->is_pci ? "unknown" : card->id);
	if (!card->vendor_id && card->is_pci && !dir_read_u64(device, "vendor", &number))
		card->vendor_id = number;
	if (!card->device_id && card->is_pci && !dir_read_u64(device, "device", &number))
		card->device_id = number;
	if (!dir_read_u64(device, "revision", &number))
		card->revision = number;
	dir_each(device, "drm", "renderD", take_render_node, card);
	dir_close(device);

	card->traits = *driver_traits(card->driver);
	if (card->traits.kind == CARD_NO_COUNTERS && card->vendor_id &&
	    card->vendor_id != PCI_VENDOR_AMD && card->vendor_id != PCI_VENDOR_INTEL &&
	    card->vendor_id != PCI_VENDOR_NVIDIA)
		card->traits.kind = CARD_OTHER_VENDOR;
}

static int add_card(const char *entry, void *context)
{
	const struct scan *scan = context;
	char link[PATH_MAX], path[PATH_MAX];
	struct stat node;
	struct card *card;
	uint64_t minor;

	if (parse_u64(entry + strlen("card"), &minor))
		return 0; /* a connector, such as card0-DP-1 */
	snprintf(link, sizeof(link), "%s/sys/class/drm/%s", scan->root, entry);
	if (stat(link, &node))
		return 0;
	snprintf(link, sizeof(link), "%s/sys/class/drm/%s/device", scan->root, entry);
	if (!realpath(link, path) || strlen(path) >= CARD_PATH_MAX)
		return 0;
	/* An MI300's partitions have nodes of their own, but they are not cards. */
	if (after_prefix(basename(path), "amdgpu_xcp"))
		return 0;
	vec_for_each(known, scan->cards)
		if (streq(known->path, path))
			return 0;

	card = vec_push(scan->cards);
	if (!card)
		return -ENOMEM;
	copy_text(card->node, sizeof(card->node), entry);
	copy_text(card->root, sizeof(card->root), scan->root);
	copy_text(card->path, sizeof(card->path), path);
	card->instance = node.st_ino;
	identify(card);
	return 0;
}

struct card *card_add_by_address(card_list *cards, const char *root, uint64_t address,
				 const char *driver)
{
	char id[sizeof(cards->items->id)], link[PATH_MAX], path[PATH_MAX];
	struct card *card;

	snprintf(id, sizeof(id), "%04x:%02x:%02x.%x", (uint32_t)(address >> 16),
		 (uint8_t)(address >> 8), (uint8_t)address >> 3, (uint8_t)address & 7);
	vec_for_each(known, cards)
		if (streq(known->id, id))
			return known;
	card = vec_push(cards);
	if (!card)
		return NULL;
	/* A sandbox may show a card to the vendor's library and leave it out of sysfs. */
	snprintf(link, sizeof(link), "%s/sys/bus/pci/devices/%s", root, id);
	copy_text(card->path, sizeof(card->path), realpath(link, path) ? path : link);
	copy_text(card->root, sizeof(card->root), root);
	copy_text(card->driver, sizeof(card->driver), driver);
	identify(card);
	return card;
}

/* NVIDIA's driver has a DRM node only with nvidia-drm, which servers do without. */
static int add_nvidia_card(const char *entry, void *context)
{
	const struct scan *scan = context;
	uint64_t address;

	if (!pci_address_parse(entry, &address))
		return 0;
	return card_add_by_address(scan->cards, scan->root, address, "nvidia") ? 0 : -ENOMEM;
}

static int add_nvidia_cards(struct scan *scan)
{
	struct dir *driver = dir_open("%s/" NVIDIA_DRIVER_DIR, scan->root);
	int err = dir_each(driver, ".", "", add_nvidia_card, scan);

	dir_close(driver);
	if (err == -ENOMEM || scan->root[0])
		return err == -ENOMEM ? err : 0;
	vec_for_each(card, scan->cards)
		if (card_has_api(card, API_NVML))
			return 0;
	return nvidia_find_cards(scan->cards);
}

static int compare_addresses(const void *left, const void *right)
{
	const struct card *a = left, *b = right;
	uint64_t first, second;

	if (pci_address_parse(a->id, &first) && pci_address_parse(b->id, &second))
		return (first > second) - (first < second);
	return a->is_pci != b->is_pci ? b->is_pci - a->is_pci : strverscmp(a->id, b->id);
}

int card_scan(const char *root, card_list *cards)
{
	struct scan scan = { .root = root, .cards = cards };
	struct dir *class = dir_open("%s/sys/class/drm", root);
	int err = class ? 0 : -errno;

	cards->count = 0;
	if (class)
		err = dir_each(class, ".", "card", add_card, &scan);
	dir_close(class);
	if (err == -ENOENT)
		err = topology_find_cards(root, cards);
	if (!err)
		err = add_nvidia_cards(&scan);
	if (cards->count)
		qsort(cards->items, cards->count, sizeof(*cards->items), compare_addresses);
	return err;
}

/* sysfs gives a new inode number to each entry that it makes. */
static int mix_entry(int dir_fd, const struct dirent64 *entry, void *context)
{
	uint64_t *fingerprint = context;

	(void)dir_fd;
	*fingerprint = *fingerprint * 1000003 + entry->d_ino;
	return 0;
}

uint64_t card_fingerprint(const char *root)
{
	uint64_t fingerprint = 0;

	each_entry(mix_entry, &fingerprint, "%s/sys/class/drm", root);
	each_entry(mix_entry, &fingerprint, "%s/" NVIDIA_DRIVER_DIR, root);
	return fingerprint;
}

/* Each partition of an MI300 has a render node of its own. */
static bool has_node_named(const struct card *card, const char *name)
{
	struct topology topology;
	uint64_t minor;

	if (!*name)
		return false;
	if (!strcasecmp(name, card->node) || !strcasecmp(name, card->render))
		return true;
	if (strncasecmp(name, "renderD", strlen("renderD")) != 0 ||
	    parse_u64(name + strlen("renderD"), &minor))
		return false;
	topology_read(card, &topology);
	for (size_t i = 0; i < topology.count && (topology.count > 1 || !card->render[0]); i++)
		if (topology.nodes[i].render_minor == minor)
			return true;
	return false;
}

bool card_has_node(const struct card *card, dev_t number)
{
	char link[64], path[PATH_MAX];

	snprintf(link, sizeof(link), "/sys/dev/char/%u:%u", major(number), minor(number));
	return card_is_live(card) && major(number) == DRM_MAJOR && realpath(link, path) &&
	       has_node_named(card, basename(path));
}

/* A node may have any path: /dev/dri/by-path has links, and containers have copies. */
static bool is_node_of(const struct card *card, const char *path)
{
	const char *name = after_prefix(path, "/dev/dri/");
	struct stat node;

	if (card_is_live(card) && !stat(path, &node) && S_ISCHR(node.st_mode))
		return card_has_node(card, node.st_rdev);
	return name && has_node_named(card, name);
}

bool card_matches(const struct card *card, size_t index, const char *name)
{
	uint64_t number, address;

	if (!*name)
		return false;
	if (!parse_u64(name, &number))
		return number == index;
	if (strchr(name, '/'))
		return is_node_of(card, name);
	if (pci_address_parse(name, &number) && pci_address_parse(card->id, &address)) {
		bool has_domain = strchr(name, ':') != strrchr(name, ':');

		return number == (has_domain ? address : address & 0xffff);
	}
	return !strcasecmp(name, card->id) || has_node_named(card, name);
}

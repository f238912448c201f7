// SPDX-License-Identifier: MIT
#include "device/card.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <strings.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "base/dir.h"
#include "base/number.h"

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

	if (dir_read_text(device, "uevent", text, sizeof(text)))
		return;
	while ((line = strsep(&rest, "\n"))) {
		if ((value = after_prefix(line, "DRIVER=")))
			copy_text(card->driver, sizeof(card->driver), value);
		else if ((value = after_prefix(line, "PCI_ID=")))
			parse_pci_id(card, value);
	}
}

static void read_driver_link(struct card *card)
{
	char link[CARD_PATH_MAX + 16], target[PATH_MAX];
	ssize_t length;

	snprintf(link, sizeof(link), "%s/driver", card->path);
	length = readlink(link, target, sizeof(target) - 1);
	target[length < 0 ? 0 : length] = '\0';
	copy_text(card->driver, sizeof(card->driver), length < 0 ? "unknown" : basename(target));
}

/* Packs [domain:]bus:device.function into one number. */
static bool parse_pci_address(const char *text, uint64_t *address)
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
	card->is_pci = parse_pci_address(card->id, &number);
	read_uevent(card, device);
	if (!card->driver[0])
		read_driver_link(card);
	if (!card->vendor_id && card->is_pci && !dir_read_u64(device, "vendor", &number))
		card->vendor_id = number;
	if (!card->device_id && card->is_pci && !dir_read_u64(device, "device", &number))
		card->device_id = number;
	if (!dir_read_u64(device, "revision", &number))
		card->revision = number;
	dir_each(device, "drm", "renderD", take_render_node, card);
	dir_close(device);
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

static int compare_addresses(const void *left, const void *right)
{
	const struct card *a = left, *b = right;
	uint64_t first, second;

	if (parse_pci_address(a->id, &first) && parse_pci_address(b->id, &second))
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
	if (cards->count)
		qsort(cards->items, cards->count, sizeof(*cards->items), compare_addresses);
	return err == -ENOENT ? 0 : err;
}

uint64_t card_fingerprint(const char *root)
{
	uint64_t fingerprint = 0;
	const struct dirent *entry;
	char path[PATH_MAX];
	DIR *class;

	snprintf(path, sizeof(path), "%s/sys/class/drm", root);
	class = opendir(path);
	if (!class)
		return 0;
	/* sysfs gives a new inode number to each entry that it makes. */
	while ((entry = readdir(class)))
		fingerprint = fingerprint * 1000003 + entry->d_ino;
	closedir(class);
	return fingerprint;
}

/* A node may have any path: /dev/dri/by-path has links, and containers have copies. */
static bool is_node_of(const struct card *card, const char *path)
{
	char link[PATH_MAX], device[PATH_MAX];
	struct stat node;

	if (!card_is_live(card) || stat(path, &node) || !S_ISCHR(node.st_mode)) {
		const char *name = after_prefix(path, "/dev/dri/");

		return name && *name && (streq(name, card->node) || streq(name, card->render));
	}
	snprintf(link, sizeof(link), "/sys/dev/char/%u:%u/device", major(node.st_rdev),
		 minor(node.st_rdev));
	return realpath(link, device) && streq(device, card->path);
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
	if (parse_pci_address(name, &number) && parse_pci_address(card->id, &address)) {
		bool has_domain = strchr(name, ':') != strrchr(name, ':');

		return number == (has_domain ? address : address & 0xffff);
	}
	return !strcasecmp(name, card->id) || !strcasecmp(name, card->node) ||
	       !strcasecmp(name, card->render);
}

void card_explain_absence(const struct card *card, struct absence *why)
{
	absence_set(why, DRMSCOPE_NO_SUCH_READING, "%s offers no such figure for this card",
		    card->driver);
}

// SPDX-License-Identifier: MIT
/* Finding the machine's cards, and the one that a name or a device node refers to. */
#include <errno.h>
#include <stdio.h>
#include <strings.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "base/number.h"
#include "device/nvidia.h"
#include "device/topology.h"

#define NVIDIA_DRIVER_DIR "sys/bus/pci/drivers/nvidia"

static bool is_listed(const card_list *cards, const char *path)
{
	vec_for_each(card, cards)
		if (streq(card->path, path))
			return true;
	return false;
}

/* @node is an entry of /sys/class/drm or /sys/class/accel. */
static int add_card(const char *root, const struct match *node, card_list *cards)
{
	char link[PATH_MAX], path[PATH_MAX];
	struct stat status;
	struct card *card;

	snprintf(link, sizeof(link), "%s/device", node->path);
	if (stat(node->path, &status) || !realpath(link, path) || strlen(path) >= CARD_PATH_MAX)
		return 0;
	/* An MI300's partitions have nodes of their own, but they are not cards. */
	if (after_prefix(basename(path), "amdgpu_xcp") || is_listed(cards, path))
		return 0;

	card = card_add(cards, root, path, "");
	if (!card)
		return -ENOMEM;
	copy_text(card->node, sizeof(card->node), node->name);
	card->instance = status.st_ino;
	return 0;
}

static int add_drm_cards(const char *root, card_list *cards)
{
	char class[PATH_MAX];
	uint64_t minor;

	snprintf(class, sizeof(class), "%s/sys/class/drm", root);
	if (access(class, R_OK))
		return errno == ENOENT ? topology_find_cards(root, cards) : -errno;
	/* Connectors, such as card0-DP-1, are listed there too. */
	for_each_match(node, "card*", "%s", class)
		if (!parse_u64(node.name + strlen("card"), &minor) && add_card(root, &node, cards))
			return -ENOMEM;
	return 0;
}

/* NVIDIA's driver has a DRM node only with nvidia-drm, which servers often do not load. */
static int add_nvidia_cards(const char *root, card_list *cards)
{
	uint64_t address;

	for_each_match(device, "*", "%s/" NVIDIA_DRIVER_DIR, root)
		if (pci_address_parse(device.name, &address) &&
		    !card_add_by_address(cards, root, address, "nvidia"))
			return -ENOMEM;
	vec_for_each(card, cards)
		if (card_has_api(card, API_NVML))
			return 0;
	return root[0] ? 0 : nvidia_find_cards(cards);
}

/* Makes @gpu the device that is read for the display controller that has its nodes. */
static bool join_display(card_list *cards, const struct card *gpu)
{
	vec_for_each(card, cards) {
		if (!card->traits.gpu_driver || !streq(card->traits.gpu_driver, gpu->driver) ||
		    card->display_path[0])
			continue;
		/* Where the GPU has nodes of its own, the other card is only a display. */
		if (gpu->node[0]) {
			card->traits.kind = CARD_NO_COUNTERS;
			continue;
		}
		memcpy(card->display_path, card->path, sizeof(card->path));
		memcpy(card->path, gpu->path, sizeof(card->path));
		return true;
	}
	return false;
}

/* Keeps the platform device behind @link as a card if it is a GPU that has no DRM node. */
static int try_platform_device(const char *root, const char *link, card_list *cards)
{
	char path[PATH_MAX];
	struct card *card;

	if (!realpath(link, path) || strlen(path) >= CARD_PATH_MAX ||
	    !strstr(path, "/sys/devices/") || is_listed(cards, path))
		return 0;
	card = card_add(cards, root, path, "");
	if (!card)
		return -ENOMEM;
	if (join_display(cards, card) || !card->traits.has_no_node)
		cards->count--;
	return 0;
}

static int add_other_cards(const char *root, card_list *cards)
{
	/* Ways to a GPU that spare us reading each of an SoC's hundreds of devices. */
	static const char links[] =
		"{class/devfreq/*/../..,class/misc/mali*/device,devices/{,platform/}gpu.0}";
	int err = 0;

	vec_for_each(card, cards)
		join_display(cards, card);
	for_each_match(node, "accel[0-9]*", "%s/sys/class/accel", root)
		err = err ?: add_card(root, &node, cards);
	for_each_match(device, links, "%s/sys", root)
		err = err ?: try_platform_device(root, device.path, cards);
	for_each_match(driver, "*", "%s/sys/bus/platform/drivers", root)
		if (driver_traits(driver.name)->kind != CARD_NO_COUNTERS)
			for_each_match(device, "*", "%s", driver.path)
				err = err ?: try_platform_device(root, device.path, cards);
	return err;
}

static int compare_addresses(const void *left, const void *right)
{
	const struct card *a = left, *b = right;
	uint64_t first, second;

	if (pci_address_parse(a->id, &first) && pci_address_parse(b->id, &second))
		return (first > second) - (first < second);
	return a->is_pci != b->is_pci ? b->is_pci - a->is_pci : strverscmp(a->id, b->id);
}

static void sort_from(card_list *cards, size_t first)
{
	if (cards->count > first)
		qsort(cards->items + first, cards->count - first, sizeof(*cards->items),
		      compare_addresses);
}

int card_scan(const char *root, card_list *cards)
{
	size_t numbered;
	int err;

	cards->count = 0;
	err = add_drm_cards(root, cards);
	if (!err)
		err = add_nvidia_cards(root, cards);
	sort_from(cards, 0);
	/* Version 0.1 did not list the rest, and an index must keep its meaning. */
	numbered = cards->count;
	if (!err)
		err = add_other_cards(root, cards);
	sort_from(cards, numbered);
	return err;
}

/* An entry that is removed and created again gets a new inode number. */
static int mix_entry(int dir_fd, const struct dirent64 *entry, void *context)
{
	uint64_t *fingerprint = context;

	(void)dir_fd;
	*fingerprint = *fingerprint * 1000003 + entry->d_ino;
	return 0;
}

bool cards_have_changed(const char *root, struct card_fingerprint *last)
{
	static const char *const dirs[] = { "sys/class/drm", "sys/class/accel", "sys/class/devfreq",
					    NVIDIA_DRIVER_DIR };
	const struct card_fingerprint before = *last;

	/* No device comes or goes without a uevent. */
	if (!root[0] && !read_u64_file(&last->uevents, "/sys/kernel/uevent_seqnum") &&
	    before.uevents && last->uevents == before.uevents)
		return false;
	last->hash = 0;
	for (size_t i = 0; i < ARRAY_SIZE(dirs); i++)
		each_entry(mix_entry, &last->hash, "%s/%s", root, dirs[i]);
	return last->hash != before.hash;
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
	return card_is_live(card) && (major(number) == DRM_MAJOR || major(number) == ACCEL_MAJOR) &&
	       realpath(link, path) && has_node_named(card, basename(path));
}

/* A node may have any path: /dev/dri/by-path has links, and containers have copies. */
static bool is_node_of(const struct card *card, const char *path)
{
	const char *name = after_prefix(path, "/dev/dri/") ?: after_prefix(path, "/dev/accel/");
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

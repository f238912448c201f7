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

#define DRM_MAJOR	  226
#define NVIDIA_DRIVER_DIR "sys/bus/pci/drivers/nvidia"

/* @node is an entry of /sys/class/drm. */
static int add_card(const char *root, const struct match *node, card_list *cards)
{
	char link[PATH_MAX], path[PATH_MAX];
	struct stat status;
	struct card *card;

	snprintf(link, sizeof(link), "%s/device", node->path);
	if (stat(node->path, &status) || !realpath(link, path) || strlen(path) >= CARD_PATH_MAX)
		return 0;
	/* An MI300's partitions have nodes of their own, but they are not cards. */
	if (after_prefix(basename(path), "amdgpu_xcp"))
		return 0;
	vec_for_each(known, cards)
		if (streq(known->path, path))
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
	int err;

	cards->count = 0;
	err = add_drm_cards(root, cards);
	if (!err)
		err = add_nvidia_cards(root, cards);
	if (cards->count)
		qsort(cards->items, cards->count, sizeof(*cards->items), compare_addresses);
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

// SPDX-License-Identifier: MIT
#include "device/topology.h"

#include <errno.h>
#include <stdio.h>

#include "base/dir.h"
#include "base/number.h"

struct walk {
	const char *root;
	int (*visit)(struct topology_node *node, const struct walk *walk);
	uint64_t address;
	struct topology *topology;
	card_list *cards;
};

/* The number on the line that starts with @name. */
static uint64_t property(const char *text, const char *name)
{
	for (const char *line = text; *line; line += strspn(line, "\n")) {
		const char *rest = after_prefix(line, name);
		uint64_t value;

		if (rest && *rest++ == ' ' && !scan_u64(&rest, 10, &value) &&
		    (!*rest || *rest == '\n'))
			return value;
		line += strcspn(line, "\n");
	}
	return TOPOLOGY_UNKNOWN;
}

static uint64_t quotient(uint64_t a, uint64_t b)
{
	return a == TOPOLOGY_UNKNOWN || b == TOPOLOGY_UNKNOWN || !b ? TOPOLOGY_UNKNOWN : a / b;
}

static bool parse_node(const char *text, struct topology_node *node)
{
	uint64_t location = property(text, "location_id"), domain = property(text, "domain");

	node->simds = property(text, "simd_count");
	if (!node->simds || location > UINT16_MAX)
		return false; /* a CPU */
	node->render_minor = property(text, "drm_render_minor");
	node->device_id = property(text, "device_id");
	node->target = property(text, "gfx_target_version");
	node->wavefront_size = property(text, "wave_front_size");
	node->compute_units = quotient(node->simds, property(text, "simd_per_cu"));
	node->shader_engines =
		quotient(property(text, "array_count"), property(text, "simd_arrays_per_engine"));

	/* From gfx940 to the end of GFX9, the partition takes the place of the PCI function. */
	node->partition = node->target >= 90400 && node->target < 100000 ? location & 7 : 0;
	node->address = (domain > UINT32_MAX ? 0 : domain << 16) | (location - node->partition);
	return true;
}

static int add_if_on_card(struct topology_node *node, const struct walk *walk)
{
	struct topology *topology = walk->topology;
	char dir[PATH_MAX], text[512];
	size_t place;

	if (node->address != walk->address || topology->count == MAX_PARTITIONS)
		return 0;
	snprintf(dir, sizeof(dir), "%s/" TOPOLOGY_DIR "/%u", walk->root,
		 (unsigned int)node->number);
	read_text_file(text, sizeof(text), "%s/mem_banks/0/properties", dir);
	node->memory_bytes = property(text, "size_in_bytes");
	node->memory_bus_bits = property(text, "width");
	node->memory_used_bytes = node->gpu_id = TOPOLOGY_UNKNOWN;
	read_u64_file(&node->memory_used_bytes, "%s/mem_banks/0/used_memory", dir);
	read_u64_file(&node->gpu_id, "%s/gpu_id", dir);

	/* Keep the nodes sorted, since the directory is not. */
	for (place = topology->count++; place && topology->nodes[place - 1].number > node->number;
	     place--)
		topology->nodes[place] = topology->nodes[place - 1];
	topology->nodes[place] = *node;
	return 0;
}

static int add_as_card(struct topology_node *node, const struct walk *walk)
{
	struct card *card = card_add_by_address(walk->cards, walk->root, node->address, "amdgpu");

	if (!card)
		return -ENOMEM;
	card->vendor_id = PCI_VENDOR_AMD;
	if (node->device_id != TOPOLOGY_UNKNOWN)
		card->device_id = node->device_id;
	return 0;
}

static int visit_node(int dir_fd, const struct dirent64 *entry, void *context)
{
	const struct walk *walk = context;
	struct topology_node node = { 0 };
	char text[4097];

	(void)dir_fd;
	if (parse_u64(entry->d_name, &node.number) ||
	    read_text_file(text, sizeof(text), "%s/" TOPOLOGY_DIR "/%s/properties", walk->root,
			   entry->d_name) ||
	    !parse_node(text, &node))
		return 0;
	return walk->visit(&node, walk);
}

static int walk_nodes(struct walk *walk)
{
	int err = each_entry(visit_node, walk, "%s/" TOPOLOGY_DIR, walk->root);

	return err == -ENOMEM ? err : 0;
}

void topology_read(const struct card *card, struct topology *topology)
{
	struct walk walk = { .root = card->root, .visit = add_if_on_card, .topology = topology };

	topology->count = 0;
	if (card_has_api(card, API_AMDGPU) && pci_address_parse(card->id, &walk.address))
		walk_nodes(&walk);
}

uint64_t topology_sum(const struct topology *topology, size_t offset)
{
	uint64_t total = 0, value;

	for (size_t i = 0; i < topology->count; i++) {
		memcpy(&value, (const char *)&topology->nodes[i] + offset, sizeof(value));
		if (value == TOPOLOGY_UNKNOWN || __builtin_add_overflow(total, value, &total))
			return TOPOLOGY_UNKNOWN;
	}
	return topology->count ? total : TOPOLOGY_UNKNOWN;
}

int topology_find_cards(const char *root, card_list *cards)
{
	return walk_nodes(&(struct walk){ .root = root, .visit = add_as_card, .cards = cards });
}

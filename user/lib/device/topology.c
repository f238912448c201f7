// SPDX-License-Identifier: MIT
#include "device/topology.h"

#include <errno.h>

#include "base/number.h"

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

/* From gfx940 to the end of GFX9, and from gfx1250 to the end of GFX12. */
bool amd_has_partitions(uint64_t target)
{
	return (target >= 90400 && target < 100000) || (target >= 120500 && target < 130000);
}

/* False for a node that cannot be read, and for a CPU. */
static bool read_node(const struct match *dir, struct topology_node *node)
{
	uint64_t location, domain;
	char text[4097];

	if (parse_u64(dir->name, &node->number) ||
	    read_text_file(text, sizeof(text), "%s/properties", dir->path))
		return false;
	location = property(text, "location_id");
	domain = property(text, "domain");
	node->simds = property(text, "simd_count");
	if (!node->simds || location > UINT16_MAX)
		return false;
	node->render_minor = property(text, "drm_render_minor");
	node->device_id = property(text, "device_id");
	node->target = property(text, "gfx_target_version");
	node->wavefront_size = property(text, "wave_front_size");
	node->compute_units = quotient(node->simds, property(text, "simd_per_cu"));
	node->shader_engines =
		quotient(property(text, "array_count"), property(text, "simd_arrays_per_engine"));

	/* On chips that have partitions, the partition takes the place of the PCI function. */
	node->partition = amd_has_partitions(node->target) ? location & 7 : 0;
	node->address = (domain > UINT32_MAX ? 0 : domain << 16) | (location - node->partition);
	return true;
}

static bool is_hidden(const struct match *dir)
{
	char first[1];
	ssize_t got = read_file_bytes(first, sizeof(first), "%s/properties", dir->path);

	return got == -EPERM || got == -EACCES;
}

size_t topology_count_hidden(const char *root)
{
	size_t hidden = 0;

	for_each_match(dir, "*", "%s/" TOPOLOGY_DIR, root)
		hidden += is_hidden(&dir);
	return hidden;
}

enum placement topology_place(const struct topology *topology, uint64_t gpu_id)
{
	for (size_t i = 0; i < topology->count; i++)
		if (topology->nodes[i].gpu_id == gpu_id)
			return ON_CARD;
	for (size_t i = 0; i < topology->other_count; i++)
		if (topology->others[i] == gpu_id)
			return OFF_CARD;
	/* The node is hidden, or cannot be read, or is newer than this reading of the topology. */
	return topology->hidden_are_others ? OFF_CARD : MAYBE_ON_CARD;
}

/* A container may be given only some of a card's partitions. */
static bool is_partitioned(const struct card *card)
{
	char mode[16];

	return !read_text_file(mode, sizeof(mode), "%s/current_compute_partition", card->path) &&
	       !streq(mode, "SPX");
}

void topology_read(const struct card *card, struct topology *topology)
{
	uint64_t address;
	char text[512];

	topology->count = topology->hidden = topology->other_count = 0;
	topology->hidden_are_others = false;
	if (!card->traits.has_kfd || !pci_address_parse(card->id, &address))
		return;
	for_each_match(dir, "*", "%s/" TOPOLOGY_DIR, card->root) {
		struct topology_node *node = &topology->nodes[topology->count];
		struct topology_node found = { .gpu_id = TOPOLOGY_UNKNOWN };

		if (!read_node(&dir, &found)) {
			topology->hidden += is_hidden(&dir);
			continue;
		}
		read_u64_file(&found.gpu_id, "%s/gpu_id", dir.path);
		if (found.address != address &&
		    topology->other_count < ARRAY_SIZE(topology->others))
			topology->others[topology->other_count++] = found.gpu_id;
		if (found.address != address || topology->count == MAX_PARTITIONS)
			continue;
		*node = found;
		read_text_file(text, sizeof(text), "%s/mem_banks/0/properties", dir.path);
		node->memory_bytes = property(text, "size_in_bytes");
		node->memory_bus_bits = property(text, "width");
		node->memory_used_bytes = TOPOLOGY_UNKNOWN;
		read_u64_file(&node->memory_used_bytes, "%s/mem_banks/0/used_memory", dir.path);
		topology->count++;
	}
	topology->hidden_are_others = topology->hidden && !is_partitioned(card) &&
				      TOPOLOGY_SUM(topology, gpu_id) != TOPOLOGY_UNKNOWN;
}

void topology_update(const struct card *card, struct topology *topology)
{
	uint64_t generation = topology->generation;

	read_u64_file(&generation, "%s/" TOPOLOGY_DIR "/../generation_id", card->root);
	if (topology->is_read && generation == topology->generation)
		return;
	topology_read(card, topology);
	topology->is_read = true;
	topology->generation = generation;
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
	for_each_match(dir, "*", "%s/" TOPOLOGY_DIR, root) {
		struct topology_node node;
		struct card *card;

		if (!read_node(&dir, &node))
			continue;
		card = card_add_by_address(cards, root, node.address, "amdgpu");
		if (!card)
			return -ENOMEM;
		card->vendor_id = PCI_VENDOR_AMD;
		if (node.device_id != TOPOLOGY_UNKNOWN)
			card->device_id = node.device_id;
	}
	return 0;
}

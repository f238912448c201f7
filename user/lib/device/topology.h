/* SPDX-License-Identifier: MIT */
/* An AMD card and its partitions in KFD's topology. Reading it does not wake the card. */
#ifndef DEVICE_TOPOLOGY_H
#define DEVICE_TOPOLOGY_H

#include "device/card.h"

#define KFD_PROC_DIR	 "/sys/class/kfd/kfd/proc"
#define TOPOLOGY_DIR	 "sys/class/kfd/kfd/topology/nodes"
#define TOPOLOGY_UNKNOWN UINT64_MAX
#define MAX_PARTITIONS	 8

/* A whole card, or one partition. A member that the kernel does not show is TOPOLOGY_UNKNOWN. */
struct topology_node {
	uint64_t number;
	uint64_t gpu_id;
	uint64_t address; /* as pci_address_parse() packs it */
	uint64_t partition;
	uint64_t render_minor;
	uint64_t device_id;
	uint64_t target; /* 90402 for gfx942 */
	uint64_t simds;
	uint64_t compute_units;
	uint64_t shader_engines;
	uint64_t wavefront_size;
	uint64_t memory_bytes;
	uint64_t memory_used_bytes;
	uint64_t memory_bus_bits;
};

struct topology {
	bool is_read;
	uint64_t generation; /* KFD raises it whenever a node comes or goes */
	size_t count;
	struct topology_node nodes[MAX_PARTITIONS];
	size_t hidden;		/* the machine's nodes that KFD refuses to show to this reader */
	bool hidden_are_others; /* there are some, and none of them can be this card's */
	size_t other_count;
	uint32_t others[128]; /* the ids of other cards' nodes */
};

#define TOPOLOGY_IS_HIDDEN \
	"KFD hides a GPU's topology unless the device cgroup allows its render node"

enum placement {
	OFF_CARD,
	MAYBE_ON_CARD,
	ON_CARD
};

/* Where KFD's GPU with the id @gpu_id is. */
enum placement topology_place(const struct topology *topology, uint64_t gpu_id);

/* How many nodes KFD refuses to show to this reader. */
size_t topology_count_hidden(const char *root);

/* Whether a chip of this gfx target can be partitioned. */
bool amd_has_partitions(uint64_t target);

/* Gives no nodes for a card that KFD does not list. */
void topology_read(const struct card *card, struct topology *topology);
/* Reads @topology if it is zeroed or the nodes have changed, as when a card is partitioned again.
 */
void topology_update(const struct card *card, struct topology *topology);

/* The sum over the nodes of the member at @offset, or TOPOLOGY_UNKNOWN if any lacks it. */
uint64_t topology_sum(const struct topology *topology, size_t offset);
#define TOPOLOGY_SUM(topology, member) \
	topology_sum(topology, offsetof(struct topology_node, member))

/* Adds a card for each GPU, for a tree that has the topology and no DRM class. */
int topology_find_cards(const char *root, card_list *cards);

#endif

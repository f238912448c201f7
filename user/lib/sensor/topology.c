// SPDX-License-Identifier: MIT
/* Memory figures from KFD's topology: each partition's, and the card's if it has no DRM node. */
#include "device/topology.h"

#include "sensor/sensor.h"

#define SOURCE "kfd"

static void follow_nodes(const struct sensor_context *context, struct topology *topology)
{
	const struct card *card = context->card;

	if (!card_is_live(card) || (context->rescan && !topology->count))
		topology_read(card, topology);
	else if (topology->count && amd_has_partitions(topology->nodes[0].target))
		topology_update(card, topology);
}

static void read_nodes(const struct sensor_context *context, struct drmscope_record *record)
{
	struct topology *topology = context->state;
	bool partitioned;

	follow_nodes(context, topology);
	/* A container may be shown just one of the partitions. */
	partitioned = topology->count > 1 || (topology->count && topology->nodes[0].partition);
	if (!partitioned && context->card->node[0])
		return;
	for (size_t i = 0; i < topology->count; i++) {
		struct topology_node *node = &topology->nodes[i];
		struct drmscope_record *partition =
			partitioned ? record_add_child(record, DRMSCOPE_SCOPE_PARTITION) : NULL;

		node->memory_used_bytes = TOPOLOGY_UNKNOWN;
		read_u64_file(&node->memory_used_bytes,
			      "%s/" TOPOLOGY_DIR "/%u/mem_banks/0/used_memory", context->card->root,
			      (unsigned int)node->number);
		record_u64(partition, DRMSCOPE_PARTITION, NULL, node->partition);
		sensor_record_memory(partition, SOURCE, node->memory_used_bytes,
				     node->memory_bytes);
	}
	if (!context->card->node[0])
		sensor_record_memory(record, SOURCE, TOPOLOGY_SUM(topology, memory_used_bytes),
				     TOPOLOGY_SUM(topology, memory_bytes));
}

static bool is_known_only_to_kfd(const struct card *card)
{
	return !card->node[0];
}

static bool has_drm_node(const struct card *card)
{
	return card->node[0];
}

const struct sensor topology_sensor = {
	.name = "kfd_memory",
	.class = SENSOR_PASSIVE,
	.state_size = sizeof(struct topology),
	.apis = API_AMDGPU,
	.serves = is_known_only_to_kfd,
	.read = read_nodes,
};

/* It has no name, because most cards have no partitions and doctor need not say so. */
const struct sensor partitions_sensor = {
	.class = SENSOR_PASSIVE,
	.state_size = sizeof(struct topology),
	.apis = API_AMDGPU,
	.serves = has_drm_node,
	.read = read_nodes,
};

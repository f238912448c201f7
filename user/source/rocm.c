// SPDX-License-Identifier: MIT
#include "source/rocm.h"

#include <errno.h>
#include <stdio.h>

#include "base/dir.h"
#include "base/number.h"
#include "device/topology.h"

#define KFD_DIR "/sys/class/kfd/kfd"

/* The id of the GPU goes between the two parts. */
static const struct {
	const char *before;
	const char *after;
} files[ROCM_FIGURE_COUNT] = {
	[ROCM_VRAM_BYTES] = { "vram_", "" },
	[ROCM_COPY_US] = { "sdma_", "" },
	[ROCM_COMPUTE_UNITS] = { "stats_", "/cu_occupancy" },
};

struct queue_search {
	const char *root;
	uint32_t pid;
	const gpu_id_list *ids;
};

int rocm_read_pids(const char *root, pid_list *pids)
{
	return pid_list_read(pids, root, KFD_DIR "/proc");
}

int rocm_read_gpu_ids(const struct card *card, gpu_id_list *ids)
{
	struct topology topology;

	ids->count = 0;
	topology_read(card, &topology);
	for (size_t i = 0; i < topology.count; i++) {
		uint64_t id = topology.nodes[i].gpu_id;

		if (id && id != TOPOLOGY_UNKNOWN && !vec_append(ids, id))
			return -ENOMEM;
	}
	return 0;
}

static int is_queue_of_card(const char *queue, void *context)
{
	const struct queue_search *search = context;
	uint64_t queue_id;
	char text[32];

	if (read_text_file(text, sizeof(text), "%s" KFD_DIR "/proc/%u/queues/%s/gpuid",
			   search->root, search->pid, queue) ||
	    parse_u64(text, &queue_id))
		return 0;
	vec_for_each(id, search->ids)
		if (*id == queue_id)
			return 1;
	return 0;
}

static void read_figure(struct dir *process, const gpu_id_list *ids, enum rocm_figure figure,
			struct rocm_usage *usage)
{
	usage->errs[figure] = -ENOENT;
	vec_for_each(id, ids) {
		char name[64];
		uint64_t value;
		int err;

		snprintf(name, sizeof(name), "%s%llu%s", files[figure].before,
			 (unsigned long long)*id, files[figure].after);
		err = dir_read_u64(process, name, &value);
		if (err == -ENOENT)
			continue; /* a partition that is hidden from the process */
		usage->errs[figure] = err;
		if (err)
			return;
		usage->figures[figure] += value;
	}
}

void rocm_read_usage(const char *root, uint32_t pid, const gpu_id_list *ids, bool awake,
		     struct rocm_usage *usage)
{
	struct queue_search search = { .root = root, .pid = pid, .ids = ids };
	struct dir *process = dir_open("%s" KFD_DIR "/proc/%u", root, pid);

	*usage = (struct rocm_usage){ .errs[ROCM_COMPUTE_UNITS] = -EAGAIN };
	usage->has_queues = dir_each(process, "queues", "", is_queue_of_card, &search) > 0;
	read_figure(process, ids, ROCM_VRAM_BYTES, usage);
	/* The files are there for every GPU, even one that the process never touches. */
	usage->uses_card = usage->has_queues || usage->figures[ROCM_VRAM_BYTES];
	if (usage->uses_card)
		read_figure(process, ids, ROCM_COPY_US, usage);
	if (usage->uses_card && awake)
		read_figure(process, ids, ROCM_COMPUTE_UNITS, usage);
	dir_close(process);
}

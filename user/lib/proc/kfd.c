// SPDX-License-Identifier: MIT
#include "proc/kfd.h"

#include <errno.h>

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

struct process_search {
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

static int is_queue_of_card(int dir_fd, const struct dirent64 *queue, void *context)
{
	const struct process_search *search = context;
	uint64_t queue_id;
	char text[32];

	(void)dir_fd;
	if (read_text_file(text, sizeof(text), "%s" KFD_DIR "/proc/%u/queues/%s/gpuid",
			   search->root, search->pid, queue->d_name) ||
	    parse_u64(text, &queue_id))
		return 0;
	vec_for_each(id, search->ids)
		if (*id == queue_id)
			return 1;
	return 0;
}

static void read_figure(const struct process_search *search, enum rocm_figure figure,
			struct rocm_usage *usage)
{
	usage->errs[figure] = -ENOENT;
	vec_for_each(id, search->ids) {
		uint64_t value = 0;
		char text[32];
		int err = read_text_file(text, sizeof(text), "%s" KFD_DIR "/proc/%u/%s%llu%s",
					 search->root, search->pid, files[figure].before,
					 (unsigned long long)*id, files[figure].after);

		if (!err && parse_u64(text, &value))
			err = -EBADMSG;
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
	struct process_search search = { .root = root, .pid = pid, .ids = ids };

	*usage = (struct rocm_usage){ .errs[ROCM_COMPUTE_UNITS] = -EAGAIN };
	usage->has_queues = each_entry(is_queue_of_card, &search, "%s" KFD_DIR "/proc/%u/queues",
				       root, pid) > 0;
	read_figure(&search, ROCM_VRAM_BYTES, usage);
	/* The files are there for every GPU, even one that the process never touches. */
	usage->uses_card = usage->has_queues || usage->figures[ROCM_VRAM_BYTES];
	if (usage->uses_card)
		read_figure(&search, ROCM_COPY_US, usage);
	if (usage->uses_card && awake)
		read_figure(&search, ROCM_COMPUTE_UNITS, usage);
}

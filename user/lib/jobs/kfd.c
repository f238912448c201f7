// SPDX-License-Identifier: MIT
/*
 * ROCm's processes, from KFD's files in sysfs. Their queues bypass the scheduler. /dev/kfd is never
 * opened, because that would make us one of them.
 */
#include <errno.h>

#include "base/clock.h"
#include "base/number.h"
#include "device/topology.h"
#include "jobs/job_source.h"

#define SOURCE	 "kfd"
#define PROC_DIR "/sys/class/kfd/kfd/proc"

enum kfd_file {
	FILE_VRAM,
	FILE_SDMA,
	FILE_OCCUPANCY,
	FILE_COUNT
};

/* A file's name has the id of the GPU between these two parts. */
static const struct {
	const char *before, *after;
	enum figure_id figure;
	uint64_t scale;
} files[FILE_COUNT] = {
	[FILE_VRAM] = { "vram_", "", FIGURE_VIDEO_MEMORY, 1 },
	[FILE_SDMA] = { "sdma_", "", FIGURE_COPY_NS, NS_PER_US },
	[FILE_OCCUPANCY] = { "stats_", "/cu_occupancy", FIGURE_COMPUTE_UNITS, 1 },
};

/* One process's use of one card, summed over the card's partitions. */
struct kfd_process {
	const struct job_card *card;
	uint32_t pid; /* the host's, in any namespace */
	bool has_queues;
	uint64_t values[FILE_COUNT];
	int errs[FILE_COUNT];
};

struct kfd_card {
	VEC(struct kfd_process) processes;
	struct topology topology;
	bool suspended;
	bool out_of_memory;
	struct unavailable failure;
};

static int discover(struct job_source *source, uint64_t now_ns)
{
	int err = 0;

	(void)now_ns;
	if (source->cards.count)
		err = pid_list_read(source->state, source->env->view->root, PROC_DIR);
	return err == -ENOMEM ? err : 0;
}

static bool is_idle(struct job_source *source, uint64_t now_ns)
{
	return !discover(source, now_ns) && !((const pid_list *)source->state)->count;
}

static bool prepare(struct job_card *card)
{
	const pid_list *pids = card->source->state;
	struct kfd_card *state = card->state;

	state->suspended = card->status->power.suspended;
	state->processes.count = 0;
	state->out_of_memory = !vec_extend(&state->processes, pids->count);
	for (size_t i = 0; i < state->processes.count; i++)
		state->processes.items[i] =
			(struct kfd_process){ .card = card, .pid = pids->items[i] };
	return state->processes.count;
}

static int is_queue_of_card(int dir_fd, const struct dirent64 *queue, void *context)
{
	const struct kfd_process *process = context;
	const struct kfd_card *state = process->card->state;
	uint64_t gpu_id;
	char text[32];

	(void)dir_fd;
	if (read_text_file(text, sizeof(text), "%s" PROC_DIR "/%u/queues/%s/gpuid",
			   process->card->card.root, process->pid, queue->d_name) ||
	    parse_u64(text, &gpu_id))
		return 0;
	for (size_t i = 0; i < state->topology.count; i++)
		if (state->topology.nodes[i].gpu_id == gpu_id)
			return 1;
	return 0;
}

static void read_file(struct kfd_process *process, enum kfd_file file)
{
	const struct kfd_card *state = process->card->state;

	process->errs[file] = -ENOENT;
	for (size_t i = 0; i < state->topology.count; i++) {
		uint64_t value = 0;
		char text[32];
		int err = read_text_file(text, sizeof(text), "%s" PROC_DIR "/%u/%s%llu%s",
					 process->card->card.root, process->pid, files[file].before,
					 (unsigned long long)state->topology.nodes[i].gpu_id,
					 files[file].after);

		if (!err && parse_u64(text, &value))
			err = -EBADMSG;
		if (err == -ENOENT)
			continue; /* a partition that is hidden from the process */
		process->errs[file] = err;
		if (err)
			return;
		process->values[file] += value;
	}
}

/* A process has the files of every GPU, even of one that it never touches. */
static bool uses_card(const struct kfd_process *process)
{
	return process->has_queues || process->values[FILE_VRAM];
}

static void fetch(struct job_card *card)
{
	struct kfd_card *state = card->state;

	topology_update(&card->card, &state->topology);
	vec_for_each(process, &state->processes) {
		process->has_queues =
			each_entry(is_queue_of_card, process, "%s" PROC_DIR "/%u/queues",
				   card->card.root, process->pid) > 0;
		read_file(process, FILE_VRAM);
		if (!uses_card(process))
			continue;
		read_file(process, FILE_SDMA);
		/* Occupancy is read from the hardware. */
		if (state->suspended)
			process->errs[FILE_OCCUPANCY] = -EAGAIN;
		else
			read_file(process, FILE_OCCUPANCY);
	}
}

static struct figure figure_of(struct kfd_card *state, const struct kfd_process *process,
			       enum kfd_file file)
{
	static const struct unavailable missing = { DRMSCOPE_NO_SUCH_READING,
						    "KFD has no such file for this card" };
	int err = process->errs[file];

	if (!err)
		return figure_u64(SOURCE, process->values[file] * files[file].scale);
	if (err == -ENOENT || err == -EOPNOTSUPP)
		return figure_absent(&missing);
	if (err == -EAGAIN)
		return figure_absent(&card_sleeps);
	unavailable_set(&state->failure,
			err == -EACCES ? DRMSCOPE_PERMISSION_DENIED : DRMSCOPE_QUERY_FAILED,
			"reading KFD's files: %s", strerror(-err));
	return figure_absent(&state->failure);
}

static int read_card(struct job_card *card)
{
	const struct job_env *env = card->source->env;
	struct kfd_card *state = card->state;

	card->usage.has_queues = false;
	vec_for_each(process, &state->processes) {
		struct usage_row *row;

		if (!uses_card(process))
			continue;
		row = usage_add_process(&card->usage, env->arena, process->pid);
		if (!row)
			return -ENOMEM;
		row->owner.outside =
			card_is_live(&card->card) && !pid_view_is_host(&env->view->pids);
		row->usage.bypasses = true;
		for (enum kfd_file file = 0; file < FILE_COUNT; file++)
			row->usage.figures[files[file].figure] = figure_of(state, process, file);
		card->usage.has_queues |= process->has_queues;
	}
	return state->out_of_memory ? -ENOMEM : 0;
}

static bool serves(const struct card *card)
{
	return card->traits.has_kfd;
}

static void release(void *pids)
{
	vec_free((pid_list *)pids);
}

static void release_card(void *state)
{
	vec_free(&((struct kfd_card *)state)->processes);
}

const struct job_source_ops kfd_source = {
	.name = SOURCE,
	.serves = serves,
	.state_size = sizeof(pid_list),
	.card_state_size = sizeof(struct kfd_card),
	.release = release,
	.release_card = release_card,
	.discover = discover,
	.prepare = prepare,
	.fetch = fetch,
	.read = read_card,
	.is_idle = is_idle,
};

// SPDX-License-Identifier: MIT
#include "jobs/kfd_files.h"

#include <errno.h>

#include "base/clock.h"
#include "base/dir.h"
#include "base/number.h"

/* A file's name has the id of the GPU between these two parts. */
static const struct {
	const char *before, *after;
	uint64_t scale;
	enum figure_id figure;
	bool is_same_in_partitions; /* so it is not summed */
} kinds[KFD_FILE_COUNT] = {
	[KFD_VRAM] = { "vram_", "", 1, FIGURE_VIDEO_MEMORY, false },
	[KFD_SDMA] = { "sdma_", "", NS_PER_US, FIGURE_COPY_NS, false },
	[KFD_EVICTED] = { "stats_", "/evicted_ms", NS_PER_MS, FIGURE_EVICTED_NS, true },
	[KFD_OCCUPANCY] = { "stats_", "/cu_occupancy", 1, FIGURE_COMPUTE_UNITS, false },
};

struct walk {
	struct kfd_files *files;
	const char *root;
	const struct topology *topology;
	const char *context; /* the process's directory that has `queues` */
};

static void note_partition(const struct walk *walk, uint64_t gpu_id)
{
	for (size_t i = 0; walk->topology->count > 1 && i < walk->topology->count; i++)
		if (walk->topology->nodes[i].gpu_id == gpu_id)
			walk->files->partitions |= 1ULL << walk->topology->nodes[i].partition;
}

static int visit_queue(int dir_fd, const struct dirent64 *queue, void *context)
{
	const struct walk *walk = context;
	uint64_t gpu_id;

	(void)dir_fd;
	if (read_u64_file(&gpu_id, "%s" KFD_PROC_DIR "/%u/%s/queues/%s/gpuid", walk->root,
			  walk->files->pid, walk->context, queue->d_name))
		return 0;
	walk->files->queues = max_u64(walk->files->queues, topology_place(walk->topology, gpu_id));
	note_partition(walk, gpu_id);
	return walk->files->queues == ON_CARD && walk->topology->count == 1;
}

/* From Linux 7.3 a process may have further contexts, each with its own queues. */
static int visit_context(int dir_fd, const struct dirent64 *entry, void *context)
{
	struct walk *walk = context;

	(void)dir_fd;
	if (streq(entry->d_name, "queues"))
		walk->context = ".";
	else if (after_prefix(entry->d_name, "context_"))
		walk->context = entry->d_name;
	else
		return 0;
	return each_entry(visit_queue, walk, "%s" KFD_PROC_DIR "/%u/%s/queues", walk->root,
			  walk->files->pid, walk->context) > 0;
}

static void read_file(const struct walk *walk, enum kfd_file file)
{
	struct kfd_files *files = walk->files;

	for (size_t i = 0; i < walk->topology->count; i++) {
		uint64_t value = 0;
		int err;

		/* The driver reads registers for this, so skip the partitions that are not used. */
		if (file == KFD_OCCUPANCY && files->partitions &&
		    !(files->partitions & 1ULL << walk->topology->nodes[i].partition))
			continue;
		err = read_u64_file(&value, "%s" KFD_PROC_DIR "/%u/%s%llu%s", walk->root,
				    files->pid, kinds[file].before,
				    (unsigned long long)walk->topology->nodes[i].gpu_id,
				    kinds[file].after);
		if (err == -ENOENT)
			continue; /* a partition that is hidden from the process */
		files->errs[file] = err;
		if (err)
			return;
		if (file == KFD_VRAM && value)
			note_partition(walk, walk->topology->nodes[i].gpu_id);
		files->values[file] = kinds[file].is_same_in_partitions ?
					      max_u64(files->values[file], value) :
					      files->values[file] + value;
	}
}

void kfd_files_read(struct kfd_files *files, const struct card *card,
		    const struct topology *topology, bool suspended)
{
	struct walk walk = { .files = files, .root = card->root, .topology = topology };

	for (enum kfd_file file = 0; file < KFD_FILE_COUNT; file++)
		files->errs[file] = !topology->count && topology->hidden ? -EPERM : -ENOENT;
	each_entry(visit_context, &walk, "%s" KFD_PROC_DIR "/%u", card->root, files->pid);
	read_file(&walk, KFD_VRAM);
	if (!kfd_files_show_use(files))
		return;
	read_file(&walk, KFD_SDMA);
	read_file(&walk, KFD_EVICTED);
	/* Occupancy is read from the hardware. */
	if (suspended)
		files->errs[KFD_OCCUPANCY] = -EAGAIN;
	else
		read_file(&walk, KFD_OCCUPANCY);
	files->mean_occupancy = files->values[KFD_OCCUPANCY];
}

uint64_t kfd_files_occupancy(const struct kfd_files *files, const struct card *card,
			     const struct topology *topology)
{
	struct kfd_files now = { .pid = files->pid, .partitions = files->partitions };

	read_file(&(struct walk){ .files = &now, .root = card->root, .topology = topology },
		  KFD_OCCUPANCY);
	return now.values[KFD_OCCUPANCY];
}

bool kfd_process_has_queues(uint32_t pid)
{
	static const struct topology unknown;
	struct kfd_files files = { .pid = pid };
	struct walk walk = { .files = &files, .root = "", .topology = &unknown };

	each_entry(visit_context, &walk, KFD_PROC_DIR "/%u", pid);
	return files.queues;
}

static const struct unavailable *reason_of(int err, struct unavailable *failure)
{
	static const struct unavailable missing = { DRMSCOPE_NO_SUCH_READING,
						    "KFD has no such file for this card" };
	static const struct unavailable hidden = { DRMSCOPE_PERMISSION_DENIED, TOPOLOGY_IS_HIDDEN };

	if (err == -ENOENT || err == -EOPNOTSUPP)
		return &missing;
	if (err == -EAGAIN)
		return &card_sleeps;
	if (err == -EPERM)
		return &hidden;
	unavailable_set(failure,
			err == -EACCES ? DRMSCOPE_PERMISSION_DENIED : DRMSCOPE_QUERY_FAILED,
			"reading KFD's files: %s", strerror(-err));
	return failure;
}

void kfd_files_fill(const struct kfd_files *files, const char *source, struct usage *usage,
		    struct unavailable *failure)
{
	usage->partitions = files->partitions;
	for (enum kfd_file file = 0; file < KFD_FILE_COUNT; file++)
		usage->figures[kinds[file].figure] =
			files->errs[file] ?
				figure_absent(reason_of(files->errs[file], failure)) :
				figure_u64(source, files->values[file] * kinds[file].scale);
}

// SPDX-License-Identifier: MIT
#include "monitor/census.h"

#include "base/clock.h"
#include "proc/drm_debugfs.h"
#include "sensor/sensor.h"

#define GPU_IDS_LAST_NS (5 * NS_PER_SEC)

static void take_census(struct worker *worker)
{
	struct census *census = (struct census *)worker;
	const struct card *card = &census->card;

	census->read_ns = monotonic_ns();
	vec_for_each(file, &census->files) {
		file->err = fdinfo_read(card->root, file->pid, file->fd, &file->info);
		file->has_user_queues = !file->err && census->has_debugfs &&
					card->traits.has_user_queues &&
					debugfs_has_user_queues(card->root, file->info.client_id);
	}
	/* KFD adds a card a moment after DRM does, and renumbers one that is partitioned anew. */
	if (census->rocm.count &&
	    (!census->gpu_ids.count || census->read_ns - census->gpu_ids_ns > GPU_IDS_LAST_NS)) {
		rocm_read_gpu_ids(card, &census->gpu_ids);
		census->gpu_ids_ns = census->read_ns;
	}
	vec_for_each(process, &census->rocm)
		rocm_read_usage(card->root, process->pid, &census->gpu_ids, census->awake,
				&process->usage);
}

static void release(struct worker *worker)
{
	struct census *census = (struct census *)worker;

	vec_free(&census->gpu_ids);
	vec_free(&census->files);
	vec_free(&census->rocm);
	free(census);
}

struct census *census_new(const struct card *card)
{
	struct census *census = calloc(1, sizeof(*census));

	if (!census)
		return NULL;
	census->card = *card;
	census->worker = (struct worker){
		.read = take_census,
		.release = release,
		.name = card_is_live(card) ? "drmscope-fdinfo" : NULL,
	};
	return census;
}

void census_free(struct census *census)
{
	if (census)
		worker_stop(&census->worker);
}

void census_request(struct census *census)
{
	if (census->files.count || census->rocm.count)
		worker_request(&census->worker);
	else
		census->read_ns = monotonic_ns();
}

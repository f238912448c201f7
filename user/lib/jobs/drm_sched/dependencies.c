// SPDX-License-Identifier: MIT
#include "jobs/drm_sched/dependencies.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>

#include "base/vec.h"
#include "dependency_event.h"
#include "jobs/drm_sched/libbpf_log.h"

#include "dependencies.skel.h"

/* A job that is killed leaves its entries behind. Beyond this many, all are dropped. */
#define MAX_ENTRIES 65536
#define CONSUMED    UINT64_MAX /* in place of the time, once the job has ended */

enum link {
	LINK_EXAMINED,
	LINK_DECLARED,
	LINK_SIGNALLED,
	LINK_SUBMITTED,
	LINK_COUNT
};

/* Each tracepoint's name from Linux 6.17, and its name before that. */
static const char *const tracepoints[LINK_COUNT][2] = {
	[LINK_EXAMINED] = { "drm_sched_job_unschedulable", "drm_sched_job_wait_dep" },
	[LINK_DECLARED] = { "drm_sched_job_add_dep" },
	[LINK_SIGNALLED] = { "dma_fence_signaled" },
	[LINK_SUBMITTED] = { "drm_sched_job_queue", "drm_sched_job" },
};

typedef VEC(struct dependency_event) dependency_list;

struct dependencies {
	struct dependencies_bpf *skeleton;
	struct ring_buffer *buffer;
	int links[LINK_COUNT]; /* descriptors; negative for one that is not attached */
	dependency_list unmet;
	dependency_list met; /* sorted by job */
};

static int attach(struct dependencies *dependencies, enum link link,
		  const struct bpf_program *program)
{
	int *fd = &dependencies->links[link];

	for (int i = 0; i < 2 && *fd < 0 && tracepoints[link][i]; i++)
		*fd = bpf_raw_tracepoint_open(tracepoints[link][i], bpf_program__fd(program));
	return *fd < 0 ? *fd : 0;
}

static int take_event(void *context, void *data, size_t size)
{
	struct dependencies *dependencies = context;
	const struct dependency_event *event = data;
	dependency_list *unmet = &dependencies->unmet, *met = &dependencies->met;

	(void)size;
	if (event->job_key)
		return vec_append(event->signalled_ns ? met : unmet, *event) ? 0 : -ENOMEM;
	for (size_t i = unmet->count; i--;) {
		if (unmet->items[i].fence_key != event->fence_key)
			continue;
		unmet->items[i].signalled_ns = event->signalled_ns;
		if (!vec_append(met, unmet->items[i]))
			return -ENOMEM;
		vec_remove(unmet, i);
	}
	return 0;
}

static int load(struct dependencies *dependencies)
{
	struct dependencies_bpf *skeleton = dependencies_bpf__open_and_load();

	if (!skeleton)
		return -errno;
	dependencies->skeleton = skeleton;
	dependencies->buffer = ring_buffer__new(bpf_map__fd(skeleton->maps.events), take_event,
						dependencies, NULL);
	if (!dependencies->buffer)
		return -errno;
	attach(dependencies, LINK_DECLARED, skeleton->progs.drmscope_depend);
	return attach(dependencies, LINK_EXAMINED, skeleton->progs.drmscope_depend);
}

int dependencies_open(const struct log *log, struct dependencies **opened)
{
	struct dependencies *dependencies = calloc(1, sizeof(*dependencies));
	int err;

	if (!dependencies)
		return -ENOMEM;
	for (enum link link = 0; link < LINK_COUNT; link++)
		dependencies->links[link] = -1;
	libbpf_log_begin(log);
	err = load(dependencies);
	libbpf_log_end();
	if (err)
		dependencies_close(dependencies);
	else
		*opened = dependencies;
	return err;
}

void dependencies_close(struct dependencies *dependencies)
{
	if (!dependencies)
		return;
	for (enum link link = 0; link < LINK_COUNT; link++)
		close_fd(&dependencies->links[link]);
	ring_buffer__free(dependencies->buffer);
	dependencies_bpf__destroy(dependencies->skeleton);
	vec_free(&dependencies->unmet);
	vec_free(&dependencies->met);
	free(dependencies);
}

static int by_job(const void *left, const void *right)
{
	const struct dependency_event *a = left, *b = right;

	return (a->job_key > b->job_key) - (a->job_key < b->job_key);
}

/* Of a job's dependencies, only the one that was met last matters. */
static void keep_latest(dependency_list *met)
{
	size_t kept = 0;

	if (met->count)
		qsort(met->items, met->count, sizeof(*met->items), by_job);
	vec_for_each(entry, met) {
		if (!kept || met->items[kept - 1].job_key != entry->job_key)
			met->items[kept++] = *entry;
		else if (met->items[kept - 1].signalled_ns < entry->signalled_ns)
			met->items[kept - 1] = *entry;
	}
	met->count = kept;
}

int dependencies_receive(struct dependencies *dependencies)
{
	int result;

	if (!dependencies)
		return 0;
	vec_keep_if(entry, &dependencies->met, entry->signalled_ns != CONSUMED);
	if (dependencies->met.count + dependencies->unmet.count > MAX_ENTRIES)
		dependencies->met.count = dependencies->unmet.count = 0;
	result = ring_buffer__consume(dependencies->buffer);
	keep_latest(&dependencies->met);
	/* This hook runs for every fence of the machine, so it waits until a job is blocked. */
	if (dependencies->unmet.count)
		attach(dependencies, LINK_SIGNALLED, dependencies->skeleton->progs.drmscope_signal);
	return result < 0 ? result : 0;
}

static void wait_until(struct readiness *ready, const struct dependency_event *entry,
		       uint64_t until_ns)
{
	if (until_ns > ready->time_ns)
		*ready = (struct readiness){ until_ns, entry->fence_key >> 32 };
}

struct readiness dependencies_of(struct dependencies *dependencies, const struct job_event *job)
{
	const struct dependency_event key = { .job_key = job->key };
	struct readiness ready = { .time_ns = job->queued_ns };
	struct dependency_event *met = NULL;

	if (!dependencies)
		return ready;
	if (dependencies->met.count)
		met = bsearch(&key, dependencies->met.items, dependencies->met.count, sizeof(key),
			      by_job);
	if (met && met->signalled_ns != CONSUMED)
		wait_until(&ready, met, met->signalled_ns);
	if (met && job->done_ns)
		met->signalled_ns = CONSUMED;
	/* If the signal was missed, the time at which the scheduler ran the job stands in for it.
	 */
	for (size_t i = dependencies->unmet.count; i--;) {
		if (dependencies->unmet.items[i].job_key != job->key)
			continue;
		wait_until(&ready, &dependencies->unmet.items[i],
			   job->started_ns ? job->run_ns : UINT64_MAX);
		if (job->done_ns)
			vec_remove(&dependencies->unmet, i);
	}
	if (job->started_ns)
		ready.time_ns = max_u64(min_u64(ready.time_ns, job->started_ns), job->queued_ns);
	return ready;
}

bool dependencies_are_complete(const struct dependencies *dependencies)
{
	return !dependencies->skeleton->bss->lost_events;
}

bool dependencies_has_submitter(struct dependencies *dependencies, uint32_t tid)
{
	const struct dependencies_bpf *skeleton = dependencies->skeleton;
	uint64_t key = tid;
	bool present;

	return !attach(dependencies, LINK_SUBMITTED, skeleton->progs.drmscope_submit) &&
	       !bpf_map_lookup_elem(bpf_map__fd(skeleton->maps.submitters), &key, &present);
}

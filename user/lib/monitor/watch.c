// SPDX-License-Identifier: MIT
/* A watch: which jobs and processes are its own, and handing those to the caller. */
#include "drmscope.h"

#include <errno.h>
#include <stdio.h>

#include "base/subtree.h"
#include "jobs/drm_sched/pins.h"
#include "jobs/drm_sched/source.h"
#include "jobs/drm_sched/stream.h"
#include "monitor/monitor.h"
#include "monitor/watch_totals.h"

struct cgroup_answer {
	uint64_t id;
	bool watched;
};

struct drmscope_watch {
	struct drmscope *monitor;
	struct counter *own_counter; /* NULL while the monitor's serves */
	uint64_t counting_since_ns;  /* tells that counter from one that replaces it */
	struct counts counts;
	bool has_stream;
	struct stream stream;
	struct spending spending;
	struct pid_view pids;
	struct cgroup_view cgroup_view;
	VEC(char *) cgroups;
	VEC(struct cgroup_answer) answers; /* by slot */
	bool out_of_memory;
	struct arena report;
};

static struct counter *counter_of(const struct drmscope_watch *watch)
{
	const struct drm_sched *sched = monitor_source_state(watch->monitor, &drm_sched_source);

	return watch->own_counter ? watch->own_counter : sched->counter;
}

static int read_counts(struct drmscope_watch *watch)
{
	int err = counter_of(watch) ? counter_read(counter_of(watch), &watch->counts) : -ESTALE;

	if (err)
		return err;
	if (!watch->counting_since_ns)
		watch->counting_since_ns = watch->counts.state.since_ns;
	return watch->counting_since_ns == watch->counts.state.since_ns ? 0 : -ESTALE;
}

/* The group can write to every pinned slot, so whoever may load a copy of their own does that. */
static int claim(struct drmscope_watch *watch)
{
	const struct counter *shared = counter_of(watch);
	const char *pin_dir = counter_pin_dir(shared);
	const struct log *log = &watch->monitor->log;
	struct unavailable why;
	int err = -ENOTSUP;

	if (counter_is_copy(shared) || (pin_dir && pins_group(pin_dir) >= 0))
		counter_open_private(log, &why, &watch->own_counter);
	if (!counter_is_copy(counter_of(watch)))
		err = stream_claim(&watch->stream, counter_of(watch));
	if (err == -EBUSY && !counter_open_private(log, &why, &watch->own_counter))
		err = stream_claim(&watch->stream, watch->own_counter);
	if (err == -ENOTSUP)
		return log_error(
			log, err,
			"only the pinned totals can be read here, not single jobs: bpf() is "
			"denied, or root has not run `drmscope attach` since an upgrade");
	if (err == -EBUSY)
		return log_error(log, err,
				 "all %d watch slots are in use; try again when one is free",
				 WATCH_SLOTS);
	return err ? log_error(log, err, "claiming a watch slot: %s", strerror(-err)) : 0;
}

static int open_watch(struct drmscope *monitor, bool has_stream, struct drmscope_watch **opened)
{
	const struct drm_sched *sched = monitor_source_state(monitor, &drm_sched_source);
	struct drmscope_watch *watch;
	int err;

	drmscope_start_counting(monitor);
	if (!sched->counter)
		return log_error(&monitor->log, -ENOTSUP, "%s", sched->absent.detail);
	watch = calloc(1, sizeof(*watch));
	if (!watch)
		return -ENOMEM;
	watch->monitor = monitor;
	watch->has_stream = has_stream;
	pid_view_init(&watch->pids);
	cgroup_view_init(&watch->cgroup_view, monitor->root, monitor->options.cgroup_root,
			 counter_namespace_root(sched->counter));
	err = has_stream ? claim(watch) : 0;
	if (!err)
		err = read_counts(watch);
	if (!err && !has_stream && watch->counts.sums_only)
		err = log_error(&monitor->log, -ENOTSUP,
				"these pins do not give a process's cgroup");
	if (err)
		drmscope_watch_close(watch);
	else
		*opened = watch;
	return err;
}

int drmscope_watch_open(struct drmscope *monitor, struct drmscope_watch **opened)
{
	return open_watch(monitor, true, opened);
}

int drmscope_watch_open_totals(struct drmscope *monitor, struct drmscope_watch **opened)
{
	return open_watch(monitor, false, opened);
}

void drmscope_watch_close(struct drmscope_watch *watch)
{
	if (!watch)
		return;
	stream_release(&watch->stream);
	counter_close(watch->own_counter);
	spending_free(&watch->spending);
	vec_for_each(path, &watch->cgroups)
		free(*path);
	vec_free(&watch->cgroups);
	vec_free(&watch->answers);
	arena_free(&watch->report);
	free(watch);
}

int drmscope_watch_add_cgroup(struct drmscope_watch *watch, const char *path)
{
	const char *base = "";
	char own[PATH_MAX], *whole;

	if (!counter_of(watch))
		return -ESTALE;
	if (!path) {
		int err = subtree_of_self(own, sizeof(own));

		if (err)
			return err;
		path = own;
		/* Cgroups then go by the host's paths, and /proc by our namespace's. */
		if (watch->monitor->options.cgroup_root)
			base = counter_namespace_root(counter_of(watch));
	}
	if (asprintf(&whole, "%s/%s", base, path) < 0)
		return -ENOMEM;
	if (!vec_append(&watch->cgroups, whole)) {
		free(whole);
		return -ENOMEM;
	}
	vec_free(&watch->answers);
	return 0;
}

static bool look_up_cgroup(struct drmscope_watch *watch, const struct cgroup_counts *cgroup)
{
	struct cgroup_name *name;
	char path[PATH_BYTES];
	bool watched = false;

	copy_text(path, sizeof(path), cgroup->path);
	name = cgroup_name_new(&watch->cgroup_view, cgroup->id, path);
	if (!name) {
		watch->out_of_memory = true;
		return false;
	}
	vec_for_each(top, &watch->cgroups)
		watched |= subtree_has(*top, cgroup_name_path(name));
	free(name);
	return watched;
}

static bool watches_cgroup(struct drmscope_watch *watch, size_t slot, uint16_t generation)
{
	const struct cgroup_counts *cgroup;
	struct cgroup_answer *answer;

	if (slot < FIXED_SLOTS || slot >= watch->answers.count)
		return false;
	cgroup = &watch->counts.cgroups[slot];
	answer = &watch->answers.items[slot];
	if (!cgroup->key || cgroup->generation != generation)
		return false;
	if (answer->id != cgroup->id)
		*answer = (struct cgroup_answer){ cgroup->id, look_up_cgroup(watch, cgroup) };
	return answer->watched;
}

static bool watches_device(const struct drmscope_watch *watch, size_t slot)
{
	return slot < watch->counts.device_count &&
	       selection_has_device(&watch->monitor->selection, watch->counts.devices[slot].name);
}

static enum membership membership_of(void *context, const struct process_counts *process)
{
	struct drmscope_watch *watch = context;

	if (process->kind != TENANT_NAMED || !watches_device(watch, process->device_slot))
		return NOT_WATCHED;
	if (watch->has_stream && stream_has_process(&watch->stream, process))
		return WATCHED_TREE;
	return watches_cgroup(watch, process->cgroup_slot, process->cgroup_generation) ?
		       WATCHED_CGROUP :
		       NOT_WATCHED;
}

int drmscope_watch_begin(struct drmscope_watch *watch)
{
	int err = read_counts(watch);

	if (!err)
		err = spending_begin(&watch->spending, &watch->counts);
	return err || !watch->has_stream ? err : stream_restart(&watch->stream, counter_of(watch));
}

int drmscope_watch_become_root(struct drmscope_watch *watch)
{
	return watch->has_stream ? stream_become_root(&watch->stream) : 0;
}

int drmscope_watch_fd(const struct drmscope_watch *watch)
{
	return watch->has_stream ? stream_fd(&watch->stream) : -1;
}

static void deliver(struct drmscope_watch *watch, const struct job_event *event,
		    drmscope_job_fn receive, void *context)
{
	const struct ring_counts *ring = &watch->counts.rings[event->ring_slot];
	size_t process_slot = event->tenant_slots[TABLE_PROCESSES];
	bool open = !spending_is_closed(&watch->spending, process_slot);
	bool of_tree = open && stream_has_job(&watch->stream, event);
	char name[COMM_BYTES], numbered[RING_NAME_BYTES];
	const struct drmscope_job job = {
		.device = ring->device,
		.ring = ring_name(numbered, &watch->counts, event->ring_slot),
		.engine = engine_name(ring->engine),
		.name = process_slot < FIXED_SLOTS ?
				tenant_kind_name(TABLE_PROCESSES, process_slot % TENANT_NAMED) :
				name,
		.context = event->key >> 32,
		.seqno = event->key,
		.queued_ns = event->queued_ns,
		.started_ns = event->started_ns,
		.done_ns = event->done_ns,
		.pid = event->pid,
		.failed = event->cause != CAUSE_NONE,
		.watched = of_tree ||
			   (open && watches_cgroup(watch, event->tenant_slots[TABLE_CGROUPS],
						   event->generations[TABLE_CGROUPS])),
		.error = cause_name(event->cause),
	};

	copy_text(name, sizeof(name), event->name);
	watch->spending.devices[ring->device_slot].streamed += of_tree;
	if (receive)
		receive(context, &job);
}

/* The events come first, so that the counts know every ring and cgroup that they name. */
int drmscope_watch_poll(struct drmscope_watch *watch, drmscope_job_fn receive, void *context)
{
	const struct counts *counts = &watch->counts;
	int err = watch->has_stream ? stream_receive(&watch->stream) : 0;

	if (!err)
		err = read_counts(watch);
	if (err)
		return err;
	if (watch->cgroups.count &&
	    !vec_extend(&watch->answers, counts->tenant_count[TABLE_CGROUPS]))
		return -ENOMEM;
	vec_for_each(event, &watch->stream.events)
		if (event->ring_slot < counts->ring_count &&
		    watches_device(watch, counts->rings[event->ring_slot].device_slot))
			deliver(watch, event, receive, context);
	err = spending_update(&watch->spending, counts, membership_of, watch);
	return watch->out_of_memory ? -ENOMEM : err;
}

void drmscope_watch_end(struct drmscope_watch *watch)
{
	spending_end(&watch->spending);
}

uint64_t drmscope_watch_pending(const struct drmscope_watch *watch)
{
	return watch->spending.pending;
}

uint64_t drmscope_watch_dropped(const struct drmscope_watch *watch)
{
	return watch->has_stream ? stream_dropped(&watch->stream) : 0;
}

int drmscope_watch_report(struct drmscope_watch *watch, const struct drmscope_record **report)
{
	struct drmscope_record *record;

	arena_reset(&watch->report);
	record = record_new(&watch->report);
	spending_report(&watch->spending, &watch->pids, record);
	*report = record;
	return watch->report.failed ? -ENOMEM : 0;
}

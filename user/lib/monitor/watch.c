// SPDX-License-Identifier: MIT
/* A watch: the stream of single jobs, and the totals of the processes that it follows. */
#include "drmscope.h"

#include <errno.h>

#include "base/subtree.h"
#include "jobs/drm_sched/dependencies.h"
#include "jobs/drm_sched/pins.h"
#include "jobs/drm_sched/source.h"
#include "jobs/drm_sched/stream.h"
#include "monitor/injection.h"
#include "monitor/watch_kfd.h"

struct drmscope_watch {
	struct drmscope *monitor;
	/* A source gives each row once, so the watch cannot share the monitor's. */
	struct job_source source;
	struct drm_sched *sched; /* its state, which has no counter if only CUDA is followed */
	struct job_env env;
	struct arena rows, report;
	struct stream stream;
	struct dependencies *dependencies; /* NULL unless they were asked for */
	struct injection *injection;	   /* may be NULL */
	uint64_t end_ns;		   /* by the kernel's clock */
	struct watch_totals totals;
	struct watch_kfd kfd;
	struct watched_card *by_slot[MAX_DEVICES]; /* NULL for a device that is not selected */
};

static void use_private_counter(struct drmscope_watch *watch)
{
	struct unavailable why;
	struct counter *own;

	if (counter_open_private(&watch->monitor->log, &why, &own))
		return;
	counter_close(watch->sched->counter);
	watch->sched->counter = own;
}

/* The group can write to every pinned slot, so whoever may load a copy of their own does that. */
static int claim(struct drmscope_watch *watch)
{
	const char *pin_dir = watch->monitor->options.pin_dir;
	const struct log *log = &watch->monitor->log;
	struct drm_sched *sched = watch->sched;
	int err;

	if (counter_is_copy(sched->counter) ||
	    (counter_pin_dir(sched->counter) && pins_group(pin_dir) >= 0))
		use_private_counter(watch);
	if (counter_is_copy(sched->counter) && pins_layout(pin_dir) < 0)
		return log_error(log, -ENOTSUP,
				 "bpf() is denied here, so single jobs cannot be followed");
	if (counter_is_copy(sched->counter))
		return log_error(log, -EPROTO,
				 "single jobs cannot be followed, since the pins in %s are %s",
				 pin_dir,
				 pins_layout(pin_dir) == RELEASED_LAYOUT ? RELEASED_ADVICE :
									   "another release's");
	err = stream_claim(&watch->stream, sched->counter);
	if (err == -EBUSY) {
		use_private_counter(watch);
		err = stream_claim(&watch->stream, sched->counter);
	}
	if (err == -EBUSY)
		return log_error(log, err,
				 "all %d watch slots are in use; try again when one is free",
				 WATCH_SLOTS);
	sched->stream = &watch->stream;
	return err ? log_error(log, err, "claiming a watch slot: %s", strerror(-err)) : 0;
}

static struct drmscope_watch *watch_new(struct drmscope *monitor)
{
	struct drmscope_watch *watch = calloc(1, sizeof(*watch));

	if (!watch || job_source_init(&watch->source, &drm_sched_source, &watch->env)) {
		free(watch);
		return NULL;
	}
	watch->monitor = monitor;
	watch->env = monitor->env;
	watch->env.arena = &watch->rows;
	watch->totals = (struct watch_totals){ .view = &monitor->view, .users = monitor->users };
	watch->sched = watch->source.state;
	return watch;
}

static int open_watch(struct drmscope *monitor, bool with_stream, struct drmscope_watch **opened)
{
	const struct drm_sched *shared = monitor_source_state(monitor, &drm_sched_source);
	struct drmscope_watch *watch;
	int err;

	drmscope_start_counting(monitor);
	if (!shared->counter)
		return log_error(&monitor->log, -ENOTSUP, "%s", shared->absent.detail);
	watch = watch_new(monitor);
	if (!watch)
		return -ENOMEM;
	watch->sched->counter = counter_share(shared->counter);
	err = with_stream ? claim(watch) : 0;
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

int drmscope_watch_inject(struct drmscope *monitor, const char *library, unsigned int flags,
			  struct drmscope_watch **watch)
{
	struct injection *injection = NULL;
	int err =
		*watch && (*watch)->injection ? -EEXIST : injection_new(library, flags, &injection);

	err = err ?: injection_add_cards(&injection->reader, monitor);
	if (!err && !*watch && !(*watch = watch_new(monitor)))
		err = -ENOMEM;
	if (err)
		injection_free(injection);
	else
		(*watch)->injection = injection;
	return err;
}

char *const *drmscope_watch_environment(const struct drmscope_watch *watch)
{
	return watch->injection && watch->injection->environment.count ?
		       watch->injection->environment.items :
		       environ;
}

void drmscope_watch_on_range(struct drmscope_watch *watch, drmscope_range_fn receive, void *context)
{
	if (!watch->injection)
		return;
	watch->injection->reader.receive_range = receive;
	watch->injection->reader.range_context = context;
}

void drmscope_watch_close(struct drmscope_watch *watch)
{
	if (!watch)
		return;
	injection_free(watch->injection);
	dependencies_close(watch->dependencies);
	stream_release(&watch->stream);
	for (size_t slot = 0; slot < MAX_DEVICES; slot++)
		job_card_free(watch->sched->cards[slot]);
	job_source_release(&watch->source);
	watch_totals_free(&watch->totals);
	watch_kfd_free(&watch->kfd);
	arena_free(&watch->rows);
	arena_free(&watch->report);
	free(watch);
}

int drmscope_watch_add_cgroup(struct drmscope_watch *watch, const char *path)
{
	char own[PATH_MAX];
	int err = path ? 0 : subtree_of_self(own, sizeof(own));
	/* With that option cgroups go by the host's paths, while /proc gives our namespace's. */
	bool of_host = !path && watch->sched->counter && watch->monitor->options.cgroup_root;

	return err   ?:
		       text_list_add(&watch->totals.cgroups,
				     of_host ? counter_namespace_root(watch->sched->counter) : "",
				     path ?: own);
}

static int read_totals(struct drmscope_watch *watch)
{
	int err;

	if (!watch->sched->counter)
		return 0;
	arena_reset(&watch->rows);
	err = drm_sched_count_all(&watch->source);
	watch->totals.table = watch->sched->counts.sums_only ? TABLE_CGROUPS : TABLE_PROCESSES;
	for (size_t slot = 0; slot < watch->sched->counts.device_count && !err; slot++) {
		const struct job_card *source = watch->sched->cards[slot];

		if (!source || !selection_has_device(&watch->monitor->selection, source->card.id))
			continue;
		watch->by_slot[slot] = watch_totals_card(&watch->totals, source->card.id);
		err = watch->by_slot[slot] ? watched_card_update(watch->by_slot[slot], source) :
					     -ENOMEM;
	}
	return err;
}

int drmscope_watch_begin(struct drmscope_watch *watch)
{
	int err = read_totals(watch);

	err = err ?: watch_kfd_begin(&watch->kfd, &watch->source, watch->monitor, &watch->totals);
	if (!err && watch->injection)
		err = injection_begin(watch->injection);
	if (err)
		return err;
	watch_totals_begin(&watch->totals);
	return watch->sched->stream ? stream_restart(&watch->stream, watch->sched->counter) : 0;
}

int drmscope_watch_become_root(struct drmscope_watch *watch)
{
	return watch->sched->stream ? stream_become_root(&watch->stream) : 0;
}

int drmscope_watch_set_root(struct drmscope_watch *watch, uint32_t pid)
{
	if (!watch->sched->stream)
		return log_error(&watch->monitor->log, -ENOTSUP,
				 "a process cannot be followed where bpf() is denied");
	if (!pid_view_is_host(&watch->monitor->view.pids))
		return log_error(
			&watch->monitor->log, -ENOTSUP,
			"a running process cannot be followed from inside a pid namespace");
	stream_set_root(&watch->stream, pid);
	return watch_kfd_set_root(&watch->kfd, pid);
}

int drmscope_watch_fd(const struct drmscope_watch *watch)
{
	return watch->sched->stream ? stream_fd(&watch->stream) : -1;
}

static bool watches_cgroup_of(const struct drmscope_watch *watch, struct watched_card *card,
			      const struct job_event *event)
{
	uint64_t id = cgroup_id_in_slot(watch->sched, event->tenant_slots[TABLE_CGROUPS],
					event->generations[TABLE_CGROUPS]);

	return id &&
	       watch_totals_has_cgroup(&watch->totals, tenants_find_cgroup(&card->tenants, id));
}

static void name_owner(const struct drmscope_watch *watch, const struct job_event *event,
		       struct drmscope_job *job)
{
	const struct proc_view *view = &watch->monitor->view;
	struct process_counts process;

	job->uid = DRMSCOPE_NO_UID;
	job->local_pid = pid_view_is_host(&view->pids) ? event->pid : 0;
	if (!event->pid ||
	    !counter_peek_process(watch->sched->counter, event->tenant_slots[TABLE_PROCESSES],
				  &process) ||
	    process.generation != event->generations[TABLE_PROCESSES])
		return;
	job->local_pid = local_pid(&view->pids, &process);
	if (!proc_view_map_uid(view, process.uid, &job->uid))
		job->uid = DRMSCOPE_NO_UID;
}

static void deliver_selected(struct drmscope_watch *watch, const struct job_event *event,
			     struct readiness ready, drmscope_job_fn receive, void *context)
{
	const struct ring_counts *ring = &watch->sched->counts.rings[event->ring_slot];
	struct watched_card *card = watch->by_slot[ring->device_slot];
	size_t process_slot = event->tenant_slots[TABLE_PROCESSES];
	bool of_tree = stream_has_job(&watch->stream, event);
	char name[COMM_BYTES], numbered[RING_NAME_BYTES];
	struct drmscope_job job = {
		.device = ring->device,
		.ring = ring_name(numbered, &watch->sched->counts, event->ring_slot),
		.engine = engine_name(ring->engine),
		.name = process_slot < FIXED_SLOTS ?
				tenant_kind_name(TABLE_PROCESSES, process_slot % TENANT_NAMED) :
				name,
		.context = event->key >> 32,
		.seqno = event->key,
		.queued_ns = event->queued_ns,
		.run_ns = event->run_ns,
		.started_ns = event->started_ns,
		.done_ns = event->done_ns,
		.pid = event->pid,
		.failed = event->cause != CAUSE_NONE,
		.watched = (!watch->totals.ended || event->queued_ns <= watch->end_ns) &&
			   (of_tree || watches_cgroup_of(watch, card, event)),
		.error = cause_name(event->cause),
		.ready_ns = ready.time_ns,
		.dependency = ready.context,
		.overlaps = ring->flags & RING_PER_QUEUE,
	};

	copy_text(name, sizeof(name), event->name);
	card->streamed += of_tree && event->done_ns && !watch->totals.ended;
	if (!receive)
		return;
	name_owner(watch, event, &job);
	receive(context, &job);
}

static void deliver(struct drmscope_watch *watch, const struct job_event *event,
		    drmscope_job_fn receive, void *context)
{
	struct readiness ready = dependencies_of(watch->dependencies, event);
	const struct counts *counts = &watch->sched->counts;

	if (event->ring_slot < counts->ring_count &&
	    watch->by_slot[counts->rings[event->ring_slot].device_slot])
		deliver_selected(watch, event, ready, receive, context);
}

/* The events are taken first, so that the counts know every ring and cgroup that they name. */
int drmscope_watch_poll(struct drmscope_watch *watch, drmscope_job_fn receive, void *context)
{
	int err = watch->sched->stream ? stream_receive(&watch->stream) : 0;

	err = err ?: dependencies_receive(watch->dependencies);
	err = err ?: read_totals(watch);
	err = err ?: watch_kfd_update(&watch->kfd, &watch->source, &watch->totals);
	vec_for_each(event, &watch->stream.events)
		if (!err)
			deliver(watch, event, receive, context);
	if (!err && watch->injection)
		err = injection_poll(watch->injection, receive, context);
	return err;
}

int drmscope_watch_outstanding(struct drmscope_watch *watch, drmscope_job_fn receive, void *context)
{
	struct job_event *events = NULL;
	ssize_t count =
		watch->sched->stream ? counter_read_outstanding(watch->sched->counter, &events) : 0;
	int err = count < 0 ? count : dependencies_receive(watch->dependencies);

	if (!err && count)
		err = read_totals(watch);
	for (int waiting = false; waiting <= true && !err; waiting++)
		for (ssize_t i = 0; i < count; i++)
			if ((events[i].started_ns == 0) == waiting)
				deliver(watch, &events[i], receive, context);
	free(events);
	return err;
}

int drmscope_watch_follow_dependencies(struct drmscope_watch *watch)
{
	if (!watch->sched->stream)
		return -ENOTSUP;
	if (watch->dependencies)
		return dependencies_are_complete(watch->dependencies) ? 0 : -ENOBUFS;
	return dependencies_open(&watch->monitor->log, &watch->dependencies);
}

bool drmscope_watch_is_submitter(struct drmscope_watch *watch, uint32_t tid)
{
	return watch->dependencies && pid_view_is_host(&watch->monitor->view.pids) &&
	       dependencies_has_submitter(watch->dependencies, tid);
}

void drmscope_watch_end(struct drmscope_watch *watch)
{
	if (watch->injection)
		injection_end(watch->injection);
	watch->totals.ended = true;
	watch->end_ns = watch->sched->counts.now_ns;
}

uint64_t drmscope_watch_pending(const struct drmscope_watch *watch)
{
	uint64_t pending = watch->injection ? injection_pending(watch->injection) : 0;

	vec_for_each(card, &watch->totals.cards)
		pending += watched_card_pending(*card);
	return pending;
}

uint64_t drmscope_watch_dropped(const struct drmscope_watch *watch)
{
	return watch->sched->stream ? stream_dropped(&watch->stream) : 0;
}

int drmscope_watch_report(struct drmscope_watch *watch, const struct drmscope_record **report)
{
	struct drmscope_record *record;

	arena_reset(&watch->report);
	*report = record = record_new(&watch->report);
	watch_totals_emit(&watch->totals, record);
	if (watch->injection)
		injection_report(watch->injection, record);
	return watch->report.failed ? -ENOMEM : 0;
}

// SPDX-License-Identifier: MIT
/*
 * Measuring a region of our own process. While the program works, a thread takes snapshots and
 * receives jobs. Before and after that the caller does the same, until earlier work has been seen.
 */
#include <errno.h>

#include "base/phases.h"
#include "jobs/drm_sched/source.h"
#include "monitor/injection.h"
#include "region/cost.h"
#include "region/cuda.h"

#define STEP_NS (100 * NS_PER_MS)
/* How long to wait for outstanding work. It exceeds the scheduler's job timeout. */
#define LAST_JOBS_NS (15 * NS_PER_SEC)
/* amdgpu's own figure for load, from which a ROCm process gets its time, is an average. */
#define DRIVER_LAG_NS (500 * NS_PER_MS)

struct drmscope_region {
	struct thread thread;
	pid_t pid;
	int64_t clock_offset_ns; /* ours is ahead of the jobs' and the phases' by this much */
	bool has_cuda;

	/* These two are guarded by the thread's lock while there is a thread. */
	struct phase_log phases;
	enum {
		THREAD_NONE,
		THREAD_RUNS,
		THREAD_ASKED_TO_END,
	} thread_state;

	/* The rest belongs to the thread while it runs. */
	struct drmscope *monitor; /* NULL once it has been given back */
	struct log callers_log;
	char error[1024]; /* the last that the monitor has logged */
	int err;

	struct drmscope_watch *watch; /* may be NULL */
	uint32_t host_pid;
	struct unavailable no_events; /* has a detail if the scheduler's events are incomplete */
	struct own_trace trace;

	region_card_list cards;
	uint64_t begin_ns, end_ns; /* each is 0 until then */
	uint64_t awaited_ns;	   /* jobs that were queued before this are being waited for */

	struct arena arena;
	VEC(const struct drmscope_record *) phase_costs;
};

/* The program's callback may not be called on the region's thread. */
static void keep_error(void *context, enum drmscope_log_level level, const char *message)
{
	struct drmscope_region *region = context;

	if (level == DRMSCOPE_LOG_ERROR)
		copy_text(region->error, sizeof(region->error), message);
}

static struct region_card *find_card(const struct drmscope_region *region, const char *id)
{
	vec_for_each(card, &region->cards)
		if (streq(card->id, id))
			return card;
	return NULL;
}

static int read_cards(struct drmscope_region *region)
{
	const struct drmscope_record *report;
	int err = drmscope_snapshot(region->monitor, &report);

	vec_for_each(card, &region->cards)
		card->gpu = NULL;
	if (err)
		return err;
	vec_for_each(item, &region->monitor->gpus) {
		struct gpu *gpu = *item;
		struct region_card *card =
			find_card(region, gpu->card.id) ?: vec_push(&region->cards);

		if (!card)
			return -ENOMEM;
		copy_text(card->id, sizeof(card->id), gpu->card.id);
		card->runs_cuda = drmscope_runs_cuda(region->monitor, card->id);
		region_card_read(card, gpu, region->begin_ns);
		if (card->runs_cuda)
			cuda_card_read(card, region->begin_ns);
		gpu->is_measured = region_card_needs_readings(card);
	}
	return 0;
}

static void receive_job(void *context, const struct drmscope_job *job)
{
	struct drmscope_region *region = context;
	uint64_t queued_ns = (job->queued_ns ?: job->started_ns) + region->clock_offset_ns;
	struct region_card *card = find_card(region, job->device);
	size_t phase;

	if (!card || (!job->label && job->pid != region->host_pid))
		return;
	card->events++;
	card->last_job += queued_ns > region->awaited_ns;
	if (!region->begin_ns || queued_ns < region->begin_ns)
		return;
	if (region->end_ns && queued_ns > region->end_ns) {
		if (job->queued_ns)
			return;
		card->has_late_jobs = true;
	}
	pthread_mutex_lock(&region->thread.lock);
	phase = phase_log_find(&region->phases, job);
	pthread_mutex_unlock(&region->thread.lock);
	if (!region_card_add_job(card, job, phase))
		region->err = -ENOMEM;
}

/* The snapshot comes first, so that each job which it counts has been received too. */
static void step(struct drmscope_region *region)
{
	int err;

	region->err = region->err ?: read_cards(region);
	if (region->err)
		return;
	err = region->watch ? drmscope_watch_poll(region->watch, receive_job, region) : 0;
	if (err)
		unavailable_set(&region->no_events, DRMSCOPE_QUERY_FAILED,
				"the jobs could not be followed throughout: %s",
				err == -ETIME ? "the process was stopped for too long" :
						strerror(-err));
	if (own_trace_read(&region->trace))
		region->err = -ENOMEM;
}

static bool has_work_left(const struct drmscope_region *region, uint64_t since_ns)
{
	bool at_end = region->end_ns;

	vec_for_each(card, &region->cards) {
		/* Earlier jobs would count in totals, but an event says when its job was queued. */
		if ((at_end || !region->watch || card->has_run_times) &&
		    region_card_has_jobs_left(card))
			return true;
		if (card->bypassed && monotonic_ns() < since_ns + DRIVER_LAG_NS)
			return true;
	}
	return at_end ? cuda_lags_at_end(&region->cards, &region->trace, since_ns) :
			cuda_lags_at_begin(&region->cards, &region->trace, since_ns);
}

/*
 * Waits until the work from before @since_ns has been counted. Other threads may go on queueing
 * jobs, and one that is queued while the totals are read is waited for twice. So the jobs to wait
 * for are chosen again from time to time.
 */
static void wait_for_work(struct drmscope_region *region, uint64_t since_ns)
{
	uint64_t waited_ns = 0, choose_ns = 0;

	for (step(region); !region->err; step(region)) {
		if (waited_ns >= choose_ns) {
			choose_ns = 2 * waited_ns + 2 * STEP_NS;
			region->awaited_ns = region->monitor->previous_ns;
			vec_for_each(card, &region->cards)
				region_card_await_jobs(card);
		}
		waited_ns = monotonic_ns() - since_ns;
		if (waited_ns >= LAST_JOBS_NS || !has_work_left(region, since_ns))
			break;
		usleep(min_u64(NS_PER_MS + waited_ns / 4, STEP_NS / 2) / NS_PER_US);
	}
}

static uint64_t phase_time_ns(const struct drmscope_region *region, uint64_t time_ns)
{
	return time_ns - region->clock_offset_ns;
}

static void run(void *context)
{
	struct drmscope_region *region = context;
	uint64_t due_ns = region->begin_ns + STEP_NS;

	while (region->thread_state == THREAD_RUNS) {
		if (thread_wait(&region->thread, due_ns))
			continue;
		due_ns = monotonic_ns() + STEP_NS;
		if (region->thread_state == THREAD_RUNS)
			phase_log_advance(&region->phases, phase_time_ns(region, monotonic_ns()));
		pthread_mutex_unlock(&region->thread.lock);
		step(region);
		pthread_mutex_lock(&region->thread.lock);
	}
	region->thread_state = THREAD_NONE;
}

/* stop_thread() waits for the thread however long that takes, so the region stays the caller's. */
static void release_nothing(void *context)
{
	(void)context;
}

/* Returns the time from which the region took no more marks. */
static uint64_t stop_thread(struct drmscope_region *region)
{
	uint64_t now_ns;

	pthread_mutex_lock(&region->thread.lock);
	now_ns = monotonic_ns();
	region->thread_state = THREAD_ASKED_TO_END;
	pthread_cond_broadcast(&region->thread.changed);
	while (region->thread_state != THREAD_NONE)
		thread_wait(&region->thread, THREAD_NO_DEADLINE);
	pthread_mutex_unlock(&region->thread.lock);
	thread_stop(&region->thread);
	return now_ns;
}

static void open_watch(struct drmscope_region *region)
{
	const struct drm_sched *sched = monitor_source_state(region->monitor, &drm_sched_source);
	int err = drmscope_watch_open(region->monitor, &region->watch);

	if (!err)
		err = drmscope_watch_begin(region->watch);
	if (!err) {
		region->host_pid = counter_reader_pid(sched->counter);
		return;
	}
	unavailable_set(&region->no_events,
			err == -ENOTSUP ? DRMSCOPE_PERMISSION_DENIED : DRMSCOPE_QUERY_FAILED, "%s",
			region->error[0] ? region->error : strerror(-err));
	region->error[0] = '\0';
	drmscope_watch_close(region->watch);
	region->watch = NULL;
}

static int open_trace(struct drmscope_region *region)
{
	struct reader *reader = &region->trace.reader;
	int err;

	vec_for_each(card, &region->cards)
		region->has_cuda |= card->runs_cuda;
	err = region->has_cuda ? own_trace_open(&region->trace) : -ENOENT;
	if (err)
		return err == -ENOENT ? 0 : err;
	reader->receive_job = receive_job;
	reader->job_context = region;
	return injection_add_cards(reader, region->monitor);
}

static int start(struct drmscope_region *region)
{
	int err = read_cards(region);

	if (err)
		return err;
	open_watch(region);
	err = open_trace(region);
	if (err)
		return err;
	if (region->has_cuda)
		cuda_synchronize();
	wait_for_work(region, monotonic_ns());
	if (region->err)
		return region->err;

	vec_for_each(card, &region->cards)
		card->events = 0;
	region->begin_ns = monotonic_ns();
	if (!phase_log_begin(&region->phases, phase_time_ns(region, region->begin_ns)))
		return -ENOMEM;
	region->thread_state = THREAD_RUNS;
	return thread_start(&region->thread, "drmscope-region", run, release_nothing, region);
}

/* Gives the monitor back. Returns @err, and logs its cause. */
static int stop(struct drmscope_region *region, int err)
{
	struct drmscope *monitor = region->monitor;
	const struct drmscope_record *report;
	bool kept_awake = false;

	drmscope_watch_close(region->watch);
	own_trace_close(&region->trace);
	monitor->view.follows_self = false;
	vec_for_each(gpu, &monitor->gpus) {
		kept_awake |= (*gpu)->is_measured;
		(*gpu)->is_measured = false;
	}
	/* A snapshot closes what would keep an idle card from suspending. */
	if (kept_awake)
		drmscope_snapshot(monitor, &report);
	monitor->log = region->callers_log;
	region->monitor = NULL;
	return err && region->error[0] ? log_error(&monitor->log, err, "%s", region->error) : err;
}

int drmscope_region_begin(struct drmscope *monitor, struct drmscope_region **begun)
{
	struct drmscope_region *region;
	int err;

	if (monitor->root[0])
		return log_error(&monitor->log, -ENOTSUP,
				 "a region cannot be measured in a sysroot");
	region = malloc(sizeof(*region));
	if (!region)
		return -ENOMEM;
	*region = (struct drmscope_region){
		.pid = getpid(),
		.clock_offset_ns = time_namespace_offset_ns("monotonic"),
		.monitor = monitor,
		.callers_log = monitor->log,
	};
	monitor->log = (struct log){ .write = keep_error, .context = region };
	monitor->view.follows_self = true;
	err = start(region);
	if (err) {
		stop(region, err);
		drmscope_region_close(region);
		return err;
	}
	*begun = region;
	return 0;
}

int drmscope_region_mark(struct drmscope_region *region, const char *name)
{
	struct phase_log *phases = &region->phases;
	int err = 0;

	if (region->pid != getpid() || !region->monitor)
		return -EINVAL;
	name = name ?: "";
	if (strlen(name) > DRMSCOPE_MARK_MAX)
		return -ENAMETOOLONG;
	if (own_trace_is_running(&region->trace) && !region->trace.has_queue_times)
		cuda_synchronize();
	pthread_mutex_lock(&region->thread.lock);
	if (phase_log_add_mark(phases, phase_time_ns(region, monotonic_ns()), name) == NO_PHASE &&
	    *name)
		err = -E2BIG;
	if (phases->out_of_memory)
		err = -ENOMEM;
	pthread_mutex_unlock(&region->thread.lock);
	return err;
}

static const struct unavailable *why_no_events(const struct drmscope_region *region,
					       const struct region_card *card)
{
	static const struct unavailable dropped = {
		DRMSCOPE_QUERY_FAILED, "jobs came faster than their events could be read"
	};

	if (region->no_events.detail[0])
		return &region->no_events;
	/* The dropped events may all have been those of other processes. */
	return drmscope_watch_dropped(region->watch) && card->events < card->gained.jobs ?
		       &dropped :
		       NULL;
}

static int conclude(struct drmscope_region *region, struct drmscope_record *cost)
{
	static const struct unavailable forgotten = {
		DRMSCOPE_QUERY_FAILED,
		"there were too many marks between the queueing of a job and its end"
	};
	uint64_t wall_ns = region->end_ns - region->begin_ns;

	cuda_conclude(&region->cards, &region->trace, region->begin_ns, region->end_ns);
	vec_for_each(card, &region->cards) {
		if (!card->runs_cuda)
			region_card_conclude(card, why_no_events(region, card), wall_ns);
		if (region->phases.has_lost_jobs) {
			card->phase_cost = (struct usage){ 0 };
			usage_fill(&card->phase_cost, COST_FIGURES, figure_absent(&forgotten));
		}
	}
	cost_emit(cost, &region->cards, WHOLE_REGION, wall_ns);
	for (size_t index = NO_PHASE + 1; index < region->phases.phases.count; index++) {
		const struct phase *phase = &region->phases.phases.items[index];
		struct drmscope_record *record = record_new(&region->arena);

		record_text(record, DRMSCOPE_NAME, NULL, phase->name);
		cost_emit(record, &region->cards, index, phase->wall_ns);
		if (!vec_append(&region->phase_costs, record))
			return -ENOMEM;
	}
	return region->arena.failed || region->phases.out_of_memory ? -ENOMEM : 0;
}

int drmscope_region_end(struct drmscope_region *region, const struct drmscope_record **cost)
{
	struct drmscope_record *record;
	int err;

	if (region->pid != getpid() || !region->monitor)
		return -EINVAL;
	if (region->has_cuda)
		cuda_synchronize();
	region->end_ns = stop_thread(region);
	phase_log_advance(&region->phases, phase_time_ns(region, region->end_ns));
	wait_for_work(region, region->end_ns);

	record = record_new(&region->arena);
	err = stop(region, region->err ?: conclude(region, record));
	if (err)
		region->phase_costs.count = 0;
	else
		*cost = record;
	return err;
}

const struct drmscope_record *drmscope_region_phase(const struct drmscope_region *region,
						    size_t index)
{
	return index < region->phase_costs.count ? region->phase_costs.items[index] : NULL;
}

void drmscope_region_close(struct drmscope_region *region)
{
	if (!region || region->pid != getpid())
		return;
	if (region->monitor) {
		stop_thread(region);
		stop(region, 0);
	}
	vec_for_each(card, &region->cards)
		region_card_free(card);
	vec_free(&region->cards);
	phase_log_free(&region->phases);
	vec_free(&region->phase_costs);
	arena_free(&region->arena);
	free(region);
}

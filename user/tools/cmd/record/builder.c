// SPDX-License-Identifier: MIT
/* Turns jobs into slices, and snapshots into counter samples and marks. */
#include "cmd/record/record.h"
#include "common/values.h"

#define NO_JOBS	 "no jobs are recorded"
#define BYPASSED "work bypasses the scheduler"

/* The first six have the names and units that rocprofiler-systems gives them. */
static const struct counter_kind counters[] = {
	{ "GFX Busy", "%", 1, DRMSCOPE_BUSY_PERCENT, true },
	{ "UMC Busy", "%", 1, DRMSCOPE_MEMORY_BUSY_PERCENT, false },
	{ "MM Busy", "%", 1, DRMSCOPE_MEDIA_BUSY_PERCENT, false },
	{ "Temperature", "deg C", 1, DRMSCOPE_TEMPERATURE_CELSIUS, false },
	{ "Current Power", "watts", 1, DRMSCOPE_POWER_WATTS, false },
	{ "Memory Usage", "megabytes", 1e6, DRMSCOPE_MEMORY_USED_BYTES, false },
	{ "Clock", "MHz", 1e6, DRMSCOPE_CLOCKS_HERTZ, false },
	{ "Block", "%", 1, DRMSCOPE_BLOCKS_PERCENT, true },
	{ "Activity", "%", 1, DRMSCOPE_ACTIVITIES_PERCENT, true },
	{ "PCIe", "MB/s", 1e6, DRMSCOPE_PCIE_BYTES_PER_SECOND, false },
	{ "NVLink", "MB/s", 1e6, DRMSCOPE_NVLINK_BYTES_PER_SECOND, false },
};

/* A mark on the track `drmscope`. */
static struct trace_event *add_note(struct builder *builder, uint64_t time_ns, const char *name,
				    const char *detail)
{
	return event_buffer_mark(&builder->buffer, &builder->tracks.notes, time_ns, name, detail);
}

static void observe_job(void *context, const struct drmscope_job *job)
{
	struct builder *builder = context;
	struct track *ring = tracks_ring(&builder->tracks, job->device, job->ring);
	struct trace_event event = {
		.kind = EVENT_JOB,
		.owner.pid = job->pid,
		.track = &ring->trace,
		.time_ns = job->done_ns,
		.job = { job->queued_ns, job->started_ns, job->context, job->seqno, job->error,
			 .label = job->label },
	};

	copy_text(event.owner.name, sizeof(event.owner.name), job->name);
	stalls_add_job(builder, ring, job, &event);
	*event_buffer_add(&builder->buffer) = event;
	builder->jobs++;
	/* The viewer colours a slice by its name alone, so a failed job needs a mark to be seen. */
	if (job->failed) {
		event_buffer_mark_job(&builder->buffer, event, job->done_ns, "failed job");
		builder->failed_jobs++;
	}
}

static void observe_range(void *context, const struct drmscope_range *range)
{
	struct builder *builder = context;

	if (range->end_ns)
		*event_buffer_add(&builder->buffer) = (struct trace_event){
			.kind = EVENT_RANGE,
			.track = range->pid ? &builder->tracks.ranges : &builder->tracks.phases,
			.time_ns = range->end_ns,
			.job = { .started_ns = range->begin_ns, .label = range->label },
		};
}

void builder_mark_gap(struct builder *builder, const char *why)
{
	if (!why)
		return;
	add_note(builder, session_now_ns(builder->session), "jobs may be missing", why);
	cli_say("jobs may be missing from the trace: %s", why);
	builder->gaps++;
}

static void observe_gap(void *context, const char *why)
{
	builder_mark_gap(context, why);
}

/* The viewer draws each sample up to the next one, so put a mean at the start of its interval. */
static void add_samples(struct builder *builder, struct card_tracks *card,
			const struct drmscope_record *device, const struct counter_kind *counter,
			uint64_t time_ns)
{
	struct trace_event event = { .kind = EVENT_SAMPLE };

	event.time_ns = counter->is_mean ? builder->snapshot_ns : time_ns;
	for (const struct drmscope_value *value = drmscope_record_get(device, counter->metric);
	     event.time_ns && value && value->metric == counter->metric; value = value->next) {
		const char *label = value->label ? value->label : "";

		event.sample = number_in(value) / counter->divisor;
		/* Most blocks are idle under any one load, so each gets a track at its first work.
		 */
		if (isnan(event.sample) ||
		    (counter->metric == DRMSCOPE_BLOCKS_PERCENT && !event.sample &&
		     !builder->options->all_blocks && !tracks_known(card, counter, label)))
			continue;
		event.track = &tracks_find(&builder->tracks, card, counter, label)->trace;
		*event_buffer_add(&builder->buffer) = event;
	}
}

static void keep_running_job(struct builder *builder, const struct card_tracks *card,
			     const struct drmscope_record *record, uint64_t time_ns)
{
	uint64_t running_ns = u64_or(record, DRMSCOPE_RUNNING_FOR_NS, 0);
	struct trace_event job = {
		.kind = EVENT_RUNNING,
		.owner.pid = u64_or(record, DRMSCOPE_OWNER_PID, 0),
		.time_ns = sub_u64(time_ns, running_ns),
		.running = { u64_or(record, DRMSCOPE_RUNNING, 0),
			     u64_or(record, DRMSCOPE_QUEUED, 0),
			     running_ns >= builder->options->hang_ns },
	};
	const char *name = text_or(record, DRMSCOPE_NAME, "unknown");
	struct track *ring = running_ns ? tracks_ring(&builder->tracks, card->id, name) : NULL;

	if (!ring)
		return;
	job.track = &ring->trace;
	copy_text(job.owner.name, sizeof(job.owner.name),
		  text_or(record, DRMSCOPE_OWNER_NAME, "unknown"));
	stalls_check_hang(builder, ring, &job, job.time_ns, time_ns);
	*vec_add(&builder->running_jobs) = job;
}

static void mark_state_changes(struct builder *builder, struct card_tracks *card,
			       const struct drmscope_record *device, uint64_t time_ns)
{
	const struct drmscope_value *jobs = drmscope_record_get(device, DRMSCOPE_JOBS);
	const char *why =
		jobs && jobs->reason != DRMSCOPE_VALID ? jobs->detail : builder->why_no_watch;
	bool suspended = streq(text_or(device, DRMSCOPE_STATE, ""), "suspended");
	bool bypassed = is_true(device, DRMSCOPE_BYPASSES_SCHEDULER);
	const struct session *session = builder->session;
	struct event_buffer *buffer = &builder->buffer;

	if (nvidia_cards_find(&session->nvidia, device) &&
	    (session->is_injected || session->nvidia.why_not_injected))
		why = session->nvidia.why_not_injected;
	/* The viewer keeps drawing the last samples, so mark where they stop being valid. */
	if (suspended != card->suspended)
		event_buffer_mark(buffer, &card->trace, time_ns,
				  suspended ? "suspended" : "resumed", NULL);
	card->suspended = suspended;

	if (!why) {
		card->why_no_jobs = NULL;
	} else if (!card->why_no_jobs) {
		card->why_no_jobs = arena_strdup(&builder->tracks.arena, why);
		event_buffer_mark(buffer, &card->trace, time_ns, NO_JOBS, card->why_no_jobs);
		cli_say("%s has counters but no jobs in the trace: %s", card->id, why);
	}
	if (bypassed && !card->bypassed && !card->why_no_jobs) {
		event_buffer_mark(buffer, &card->trace, time_ns, BYPASSED, NULL);
		if (!card->bypass_reported)
			cli_say("on %s " BYPASSED ": the counters show it, but it has no jobs",
				card->id);
		card->bypass_reported = true;
	}
	card->bypassed = bypassed;
}

static void add_device(struct builder *builder, const struct drmscope_record *device,
		       uint64_t time_ns)
{
	struct card_tracks *card = tracks_card(&builder->tracks, text_or(device, DRMSCOPE_ID, ""));

	if (!builder->snapshot_ns)
		*event_buffer_add(&builder->buffer) = (struct trace_event){ .track = &card->trace };
	card->seen_ns = time_ns;
	mark_state_changes(builder, card, device, time_ns);
	for (size_t i = 0; i < ARRAY_SIZE(counters); i++)
		add_samples(builder, card, device, &counters[i], time_ns);
	for_each_record(ring, device, DRMSCOPE_SCOPE_RING)
		keep_running_job(builder, card, ring, time_ns);
}

static void observe_snapshot(void *context, const struct session_snapshot *snapshot)
{
	struct builder *builder = context;
	uint64_t time_ns = snapshot->time_ns;
	uint64_t lost = u64_or(snapshot->report, DRMSCOPE_LOST_EVENTS, 0);

	builder->running_jobs.count = 0;
	for_each_record(device, snapshot->report, DRMSCOPE_SCOPE_DEVICE)
		add_device(builder, device, time_ns);
	vec_for_each(card, &builder->tracks.cards) {
		bool removed = (*card)->seen_ns != time_ns;

		if (removed != (*card)->removed)
			event_buffer_mark(&builder->buffer, &(*card)->trace, time_ns,
					  removed ? "removed" : "returned", NULL);
		(*card)->removed = removed;
	}
	if (builder->snapshot_ns && lost > builder->total_lost_events) {
		add_note(builder, time_ns, "lost events", NULL)->mark.count =
			lost - builder->total_lost_events;
		builder->lost_events += lost - builder->total_lost_events;
	}
	builder->total_lost_events = lost;
	builder->snapshot_ns = time_ns;
	need_memory(!builder->tracks.arena.failed);
}

void builder_init(struct builder *builder, struct session *session,
		  const struct record_options *options)
{
	const struct session_observer observer = {
		.context = builder,
		.job = observe_job,
		.range = observe_range,
		.snapshot = observe_snapshot,
		.gap = observe_gap,
	};

	*builder = (struct builder){ .session = session, .options = options };
	if (!session->watch)
		builder->why_no_watch = options->counters_only ?
						"--counters-only was given" :
						"no card had a scheduler when the recording began";
	event_buffer_init(&builder->buffer, NULL, options->max_batches);
	tracks_init(&builder->tracks, session->monitor);
	/* Reading a card's properties is slow, so do it before the recording starts. */
	for_each_record(device, session->report, DRMSCOPE_SCOPE_DEVICE)
		tracks_card(&builder->tracks, text_or(device, DRMSCOPE_ID, ""));
	session_observe(session, &observer);
}

void builder_free(struct builder *builder)
{
	vec_free(&builder->running_jobs);
	wait_log_free(&builder->waits);
	event_buffer_free(&builder->buffer);
	tracks_free(&builder->tracks);
}

uint64_t builder_dropped_jobs(const struct builder *builder)
{
	return session_dropped_jobs(builder->session) + builder->buffer.dropped_jobs;
}

void builder_mark_drops(struct builder *builder)
{
	uint64_t dropped = builder_dropped_jobs(builder);

	if (dropped > builder->marked_drops)
		add_note(builder, session_now_ns(builder->session), "dropped jobs", NULL)
			->mark.count = dropped - builder->marked_drops;
	builder->marked_drops = dropped;
}

void builder_add_cards(const struct builder *builder, struct event_buffer *to, uint64_t time_ns)
{
	vec_for_each(card, &builder->tracks.cards) {
		*event_buffer_add(to) = (struct trace_event){ .track = &(*card)->trace };
		if ((*card)->why_no_jobs)
			event_buffer_mark(to, &(*card)->trace, time_ns, NO_JOBS,
					  (*card)->why_no_jobs);
		else if ((*card)->bypassed)
			event_buffer_mark(to, &(*card)->trace, builder->snapshot_ns, BYPASSED,
					  NULL);
	}
}

void builder_add_running_jobs(const struct builder *builder, struct event_buffer *to)
{
	vec_for_each(job, &builder->running_jobs)
		*event_buffer_add(to) = *job;
}

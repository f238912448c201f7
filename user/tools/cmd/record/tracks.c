// SPDX-License-Identifier: MIT
#include "cmd/record/tracks.h"

#include <errno.h>

#define NO_JOBS	 "no jobs are recorded"
#define BYPASSED "work bypasses the scheduler"

/* The first six have the names and units that rocprofiler-systems gives them. */
static const struct counter_kind counter_kinds[] = {
	{ "GFX Busy", "%", 1, DRMSCOPE_BUSY_PERCENT, true },
	{ "UMC Busy", "%", 1, DRMSCOPE_MEMORY_BUSY_PERCENT, false },
	{ "MM Busy", "%", 1, DRMSCOPE_MEDIA_BUSY_PERCENT, false },
	{ "Temperature", "deg C", 1, DRMSCOPE_TEMPERATURE_CELSIUS, false },
	{ "Current Power", "watts", 1, DRMSCOPE_POWER_WATTS, false },
	{ "Memory Usage", "megabytes", 1e6, DRMSCOPE_MEMORY_USED_BYTES, false },
	{ "Clock", "MHz", 1e6, DRMSCOPE_CLOCKS_HERTZ, false },
	{ "Block", "%", 1, DRMSCOPE_BLOCKS_PERCENT, true },
};

void sampler_free(struct sampler *sampler)
{
	vec_free(&sampler->running);
}

static const struct drmscope_value *valid(const struct drmscope_record *record,
					  enum drmscope_metric metric)
{
	const struct drmscope_value *value = drmscope_record_get(record, metric);

	return value && value->reason == DRMSCOPE_VALID ? value : NULL;
}

static uint64_t count_of(const struct drmscope_record *record, enum drmscope_metric metric)
{
	return valid(record, metric) ? valid(record, metric)->u64 : 0;
}

static const char *text_of(const struct drmscope_record *record, enum drmscope_metric metric)
{
	return valid(record, metric) ? valid(record, metric)->text : "unknown";
}

static struct trace_event mark(const struct trace_track *track, uint64_t time_ns, const char *name,
			       const char *detail)
{
	return (struct trace_event){ .kind = EVENT_MARK,
				     .track = track,
				     .time_ns = time_ns,
				     .mark = { .name = name, .detail = detail } };
}

static void add_mark(struct event_buffer *journal, const struct catalog_card *card,
		     uint64_t time_ns, const char *name, const char *detail)
{
	struct trace_event event = mark(&card->track, time_ns, name, detail);

	event_buffer_add(journal, &event);
}

/* A counter keeps its value until the next, so a mean goes where its interval began. */
static int add_samples(struct sampler *sampler, struct catalog_card *card,
		       const struct drmscope_record *device, const struct counter_kind *kind,
		       uint64_t time_ns)
{
	const struct drmscope_metric_info *info = drmscope_metric_info(kind->metric);
	struct trace_event event = { .kind = EVENT_SAMPLE, .time_ns = time_ns };

	if (kind->of_interval && !sampler->previous_ns)
		return 0;
	if (kind->of_interval)
		event.time_ns = sampler->previous_ns;
	for (const struct drmscope_value *value = drmscope_record_get(device, kind->metric);
	     value && value->metric == kind->metric; value = value->next) {
		const struct catalog_counter *counter;

		if (value->reason != DRMSCOPE_VALID || (info->family && !value->label))
			continue;
		counter = catalog_counter(sampler->catalog, card, kind, value->label);
		if (!counter)
			return -ENOMEM;
		event.track = &counter->track;
		event.sample = (info->type == DRMSCOPE_TYPE_REAL ? value->real : value->u64) /
			       kind->divisor;
		event_buffer_add(sampler->journal, &event);
	}
	return 0;
}

static void note_hang(struct sampler *sampler, const struct catalog_card *card,
		      const struct trace_event *job, uint64_t time_ns)
{
	struct trace_event event = mark(&card->track, time_ns, "hung job", job->track->name);

	event.owner = job->owner;
	event_buffer_add(sampler->journal, &event);
	sampler->hangs++;
	progress_say(sampler->progress, "a job of %s has held %s of %s for %.1f s", job->owner.name,
		     job->track->name, card->id, (time_ns - job->time_ns) / 1e9);
}

static int add_ring(struct sampler *sampler, const struct catalog_card *card,
		    const struct drmscope_record *record, uint64_t time_ns)
{
	uint64_t running_ns = count_of(record, DRMSCOPE_RUNNING_FOR_NS);
	struct trace_event job = {
		.kind = EVENT_RUNNING,
		.owner.pid = count_of(record, DRMSCOPE_OWNER_PID),
		.time_ns = sub_u64(time_ns, running_ns),
		.running = { count_of(record, DRMSCOPE_RUNNING), count_of(record, DRMSCOPE_QUEUED),
			     running_ns >= sampler->hang_ns },
	};
	struct catalog_ring *ring;

	if (!running_ns)
		return 0;
	ring = catalog_ring(sampler->catalog, card->id, text_of(record, DRMSCOPE_NAME));
	if (!ring)
		return -ENOMEM;
	job.track = &ring->track;
	copy_text(job.owner.name, sizeof(job.owner.name), text_of(record, DRMSCOPE_OWNER_NAME));
	if (job.running.hung && (!ring->hang_seen_ns || job.time_ns > ring->hang_seen_ns)) {
		ring->hang_seen_ns = time_ns;
		note_hang(sampler, card, &job, time_ns);
	}
	return vec_append(&sampler->running, job) ? 0 : -ENOMEM;
}

static void follow_state(struct sampler *sampler, struct catalog_card *card,
			 const struct drmscope_record *device, uint64_t time_ns)
{
	const struct drmscope_value *jobs = drmscope_record_get(device, DRMSCOPE_JOBS);
	const char *why =
		jobs && jobs->reason != DRMSCOPE_VALID ? jobs->detail : sampler->why_unwatched;
	bool suspended = streq(text_of(device, DRMSCOPE_STATE), "suspended");
	bool bypassed = count_of(device, DRMSCOPE_BYPASSES_SCHEDULER);

	/* Without this mark, the viewer would seem to show that the last readings still hold. */
	if (suspended != card->suspended)
		add_mark(sampler->journal, card, time_ns, suspended ? "suspended" : "resumed",
			 NULL);
	card->suspended = suspended;

	if (!why) {
		card->why_no_jobs = NULL;
	} else if (!card->why_no_jobs) {
		card->why_no_jobs = arena_strdup(&sampler->catalog->arena, why);
		add_mark(sampler->journal, card, time_ns, NO_JOBS, card->why_no_jobs);
		progress_say(sampler->progress, "%s has counters but no jobs in the trace: %s",
			     card->id, card->why_no_jobs);
	}
	if (bypassed && !card->bypassed && !card->why_no_jobs) {
		add_mark(sampler->journal, card, time_ns, BYPASSED, NULL);
		if (!card->bypass_told)
			progress_say(sampler->progress,
				     "on %s " BYPASSED ": the counters show it, but it has no jobs",
				     card->id);
		card->bypass_told = true;
	}
	card->bypassed = bypassed;
}

static int add_device(struct sampler *sampler, const struct drmscope_record *device,
		      uint64_t time_ns)
{
	struct catalog_card *card = catalog_card(sampler->catalog, text_of(device, DRMSCOPE_ID));
	int err = 0;

	if (!card)
		return -ENOMEM;
	if (!sampler->previous_ns)
		event_buffer_add(sampler->journal, &(struct trace_event){ .track = &card->track,
									  .time_ns = time_ns });
	card->seen_ns = time_ns;
	follow_state(sampler, card, device, time_ns);
	for (size_t i = 0; i < ARRAY_SIZE(counter_kinds) && !err; i++)
		err = add_samples(sampler, card, device, &counter_kinds[i], time_ns);
	for (const struct drmscope_record *ring =
		     drmscope_record_first(device, DRMSCOPE_SCOPE_RING);
	     ring && !err; ring = drmscope_record_next(ring))
		err = add_ring(sampler, card, ring, time_ns);
	sampler->ended_jobs += count_of(device, DRMSCOPE_JOBS);
	sampler->outstanding_jobs +=
		count_of(device, DRMSCOPE_QUEUED) + count_of(device, DRMSCOPE_RUNNING);
	return err;
}

/* As for a card that sleeps, the viewer would draw the last readings on. */
static void follow_removals(struct sampler *sampler, uint64_t time_ns)
{
	vec_for_each(card, &sampler->catalog->cards) {
		bool removed = (*card)->seen_ns != time_ns;

		if (removed != (*card)->removed)
			add_mark(sampler->journal, *card, time_ns, removed ? "removed" : "returned",
				 NULL);
		(*card)->removed = removed;
	}
}

static void follow_losses(struct sampler *sampler, uint64_t lost, uint64_t time_ns)
{
	struct trace_event event = mark(&sampler->catalog->notes, time_ns, "lost events", NULL);

	event.mark.count = sampler->previous_ns ? sub_u64(lost, sampler->lost_before) : 0;
	sampler->lost_before = lost;
	sampler->lost_events += event.mark.count;
	if (event.mark.count)
		event_buffer_add(sampler->journal, &event);
}

int sampler_add(struct sampler *sampler, const struct drmscope_record *report, uint64_t time_ns)
{
	int err = 0;

	sampler->running.count = 0;
	sampler->ended_jobs = sampler->outstanding_jobs = 0;
	for (const struct drmscope_record *device =
		     drmscope_record_first(report, DRMSCOPE_SCOPE_DEVICE);
	     device && !err; device = drmscope_record_next(device))
		err = add_device(sampler, device, time_ns);
	follow_removals(sampler, time_ns);
	follow_losses(sampler, count_of(report, DRMSCOPE_LOST_EVENTS), time_ns);
	sampler->previous_ns = time_ns;
	return sampler->catalog->arena.failed ? -ENOMEM : err;
}

void sampler_introduce_cards(const struct sampler *sampler, uint64_t time_ns,
			     struct event_buffer *to)
{
	vec_for_each(card, &sampler->catalog->cards) {
		event_buffer_add(to, &(struct trace_event){ .track = &(*card)->track });
		if ((*card)->why_no_jobs)
			add_mark(to, *card, time_ns, NO_JOBS, (*card)->why_no_jobs);
		else if ((*card)->bypassed)
			add_mark(to, *card, sampler->previous_ns, BYPASSED, NULL);
	}
}

void sampler_add_running(const struct sampler *sampler, struct event_buffer *to)
{
	vec_for_each(job, &sampler->running)
		event_buffer_add(to, job);
}

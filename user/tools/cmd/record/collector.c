// SPDX-License-Identifier: MIT
#include "cmd/record/collector.h"

#include <errno.h>

#include "base/clock.h"

void collector_init(struct collector *collector, struct drmscope *monitor,
		    const struct record_settings *settings, struct progress *progress)
{
	*collector = (struct collector){
		.monitor = monitor,
		.progress = progress,
		.journal.most_batches = settings->buffer_bytes / sizeof(struct batch),
		.sampler = { .catalog = &collector->catalog,
			     .journal = &collector->journal,
			     .progress = progress,
			     .hang_ns = settings->hang_ns },
		.clock_offset_ns = time_namespace_offset_ns("monotonic"),
	};
	catalog_init(&collector->catalog, monitor);
}

void collector_free(struct collector *collector)
{
	collector_end(collector);
	html_recording_free(collector->page);
	sampler_free(&collector->sampler);
	event_buffer_free(&collector->journal);
	catalog_free(&collector->catalog);
}

uint64_t collector_now_ns(const struct collector *collector)
{
	return monotonic_ns() - collector->clock_offset_ns;
}

static bool has_jobs_to_miss(const struct drmscope_record *device)
{
	const struct drmscope_value *jobs = drmscope_record_get(device, DRMSCOPE_JOBS);

	return jobs && jobs->reason != DRMSCOPE_NO_SUCH_READING && jobs->reason != DRMSCOPE_NO_CARD;
}

int collector_open(struct collector *collector, bool with_jobs)
{
	const struct drmscope_record *report;
	int err = drmscope_snapshot(collector->monitor, &report);
	bool needed = false;

	if (err)
		return err;
	for (const struct drmscope_record *device =
		     drmscope_record_first(report, DRMSCOPE_SCOPE_DEVICE);
	     device; device = drmscope_record_next(device)) {
		const struct drmscope_value *id = drmscope_record_get(device, DRMSCOPE_ID);

		/* Reading a card's properties takes time, which is best spent before the start. */
		if (id && !catalog_card(&collector->catalog, id->text))
			return -ENOMEM;
		needed |= has_jobs_to_miss(device);
	}
	if (with_jobs && needed)
		return drmscope_watch_open(collector->monitor, &collector->watch);
	collector->sampler.why_unwatched =
		with_jobs ? "no card had a scheduler when the recording began" :
			    "--counters-only was given";
	return 0;
}

int collector_begin(struct collector *collector)
{
	return collector->watch ? drmscope_watch_begin(collector->watch) : 0;
}

void collector_end(struct collector *collector)
{
	if (collector->watch)
		collector->dropped_earlier += drmscope_watch_dropped(collector->watch);
	drmscope_watch_close(collector->watch);
	collector->watch = NULL;
}

static void take_job(void *context, const struct drmscope_job *job)
{
	struct collector *collector = context;
	const struct catalog_ring *ring = catalog_ring(&collector->catalog, job->device, job->ring);
	struct trace_event event = {
		.kind = EVENT_JOB,
		.owner.pid = job->pid,
		.time_ns = job->done_ns,
		.job = { job->queued_ns, job->started_ns, job->context, job->seqno, job->error },
	};

	if (!ring) {
		collector->err = -ENOMEM;
		return;
	}
	event.track = &ring->track;
	copy_text(event.owner.name, sizeof(event.owner.name), job->name);
	event_buffer_add(&collector->journal, &event);
	html_recording_add_job(collector->page, job);
	collector->jobs++;
	if (!job->failed)
		return;
	/* The viewer colours a slice by its name alone, so a failed one would not stand out. */
	collector->failed_jobs++;
	event.kind = EVENT_MARK;
	event.track = ring->track.card;
	event.mark.name = "failed job";
	event.mark.detail = ring->track.name;
	event.mark.count = 0;
	event_buffer_add(&collector->journal, &event);
}

static void add_note(struct collector *collector, const char *name, const char *detail,
		     uint64_t count)
{
	event_buffer_add(&collector->journal, &(struct trace_event){
						      .kind = EVENT_MARK,
						      .track = &collector->catalog.notes,
						      .time_ns = collector_now_ns(collector),
						      .mark = { name, detail, count },
					      });
}

static void note_gap(struct collector *collector, const char *why)
{
	add_note(collector, "jobs may be missing", why, 0);
	html_recording_add_note(collector->page,
				"jobs may be missing, since the recording had a gap");
	progress_say(collector->progress, "jobs may be missing from the trace: %s", why);
}

static int watch_anew(struct collector *collector)
{
	int err;

	collector_end(collector);
	err = collector_take_snapshot(collector);
	if (!err)
		err = drmscope_watch_open(collector->monitor, &collector->watch);
	return err ? err : collector_begin(collector);
}

int collector_take_jobs(struct collector *collector)
{
	int err = collector->watch ? drmscope_watch_poll(collector->watch, take_job, collector) : 0;

	if (err == -ETIME) {
		note_gap(collector, "drmscope was stopped for so long that its stream expired");
		err = drmscope_watch_poll(collector->watch, take_job, collector);
	}
	if (err == -ESTALE) {
		note_gap(collector, "the counting was detached or replaced");
		err = watch_anew(collector);
	}
	return err ? err : collector->err;
}

/*
 * A snapshot may wait for sensors long after it has read the counts, and tells when that was only
 * by the wall clock, which may be set meanwhile.
 */
int collector_take_snapshot(struct collector *collector)
{
	uint64_t before_ns = collector_now_ns(collector), waited_ns;
	const struct drmscope_record *report;
	int err = drmscope_snapshot(collector->monitor, &report);

	if (err)
		return err;
	html_recording_add_report(collector->page, report);
	waited_ns =
		sub_u64(clock_ns(CLOCK_REALTIME), drmscope_record_get(report, DRMSCOPE_TIME)->u64);
	return sampler_add(&collector->sampler, report,
			   max_u64(before_ns, sub_u64(collector_now_ns(collector), waited_ns)));
}

static uint64_t never_taken(const struct collector *collector)
{
	return collector->dropped_earlier +
	       (collector->watch ? drmscope_watch_dropped(collector->watch) : 0);
}

uint64_t collector_dropped(const struct collector *collector)
{
	return never_taken(collector) + collector->journal.dropped_jobs;
}

int collector_write_page(const struct collector *collector, const char *path)
{
	html_recording_omit_jobs(collector->page, collector->sampler.why_unwatched);
	if (collector->sampler.lost_events)
		html_recording_add_note(collector->page,
					"the kernel lost events, so jobs may be missing");
	return html_recording_write(collector->page, path, never_taken(collector));
}

void collector_mark_drops(struct collector *collector)
{
	uint64_t dropped = collector_dropped(collector);

	if (dropped == collector->dropped_marked ||
	    (collector->journal.refused && !collector->journal.urgent))
		return;
	add_note(collector, "dropped jobs", NULL, dropped - collector->dropped_marked);
	collector->dropped_marked = dropped;
}

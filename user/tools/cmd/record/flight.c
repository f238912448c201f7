// SPDX-License-Identifier: MIT
/* The flight recorder: decides when to write the recent events, and writes them. */
#include <inttypes.h>

#include "base/clock.h"
#include "cmd/record/record.h"
#include "common/file.h"
#include "common/format.h"

/* A GPU reset fails many jobs in a row, and those should share one file. */
#define MAX_QUIET_NS (10 * NS_PER_SEC)

static uint64_t now_ns(const struct flight *flight)
{
	return session_now_ns(flight->builder->session);
}

void flight_init(struct flight *flight, struct builder *builder,
		 const struct record_options *options)
{
	*flight = (struct flight){ .options = options, .builder = builder };
	flight->started_ns = now_ns(flight);
}

static void trigger(struct flight *flight, const char *cause, bool requested)
{
	if (!requested && flight->incidents >= flight->options->max_incidents)
		return;
	if (!flight->cause) {
		flight->cause = cause;
		flight->cause_ns = now_ns(flight);
	}
	flight->requested |= requested;
}

static void look_for_incidents(struct flight *flight)
{
	const struct builder *builder = flight->builder;

	if (builder->session->got_sigusr1)
		trigger(flight, "SIGUSR1", true);
	if (builder->failed_jobs > flight->seen_failures)
		trigger(flight, "a job failed", false);
	if (builder->hung_jobs > flight->seen_hangs)
		trigger(flight, "a job hung", false);
	if (builder->long_waits > flight->seen_waits)
		trigger(flight, "a job waited too long", false);
	builder->session->got_sigusr1 = false;
	flight->seen_waits = builder->long_waits;
	flight->seen_failures = builder->failed_jobs;
	flight->seen_hangs = builder->hung_jobs;
}

/*
 * The start of the period that a file would cover. While an incident waits to be written, the
 * period is extended so that it still includes the incident.
 */
static uint64_t window_start_ns(const struct flight *flight)
{
	uint64_t last_ns = flight->options->last_ns, start_ns = sub_u64(now_ns(flight), last_ns);

	if (flight->cause)
		start_ns = min_u64(start_ns, sub_u64(flight->cause_ns, last_ns / 2));
	return max_u64(start_ns, flight->started_ns);
}

static void copy_events(const struct flight *flight, uint64_t start_ns)
{
	const struct builder *builder = flight->builder;
	struct event_buffer copy;

	event_buffer_init(&copy, flight->writer, SIZE_MAX);
	builder_add_cards(builder, &copy, start_ns);
	event_buffer_mark(&copy, &builder->tracks.notes, flight->cause_ns, "incident",
			  flight->cause);
	builder_add_running_jobs(builder, &copy);
	event_buffer_copy_since(&builder->buffer, start_ns, &copy);
	event_buffer_flush(&copy);
	event_buffer_free(&copy);
	writer_end(flight->writer);
}

static void start_file(struct flight *flight)
{
	const struct record_options *options = flight->options;
	uint64_t wanted_ns = window_start_ns(flight);
	const struct writer_settings file = {
		.path = options->path,
		.start_ns = max_u64(wanted_ns, flight->builder->buffer.overwritten_ns),
		.replace = options->overwrite,
		.publish_at_end = true,
	};

	flight->written_cause = flight->cause;
	flight->written_ns = sub_u64(now_ns(flight), file.start_ns);
	flight->is_shortened = file.start_ns > wanted_ns;
	if (output_file_succeeded(file.path, writer_start(&file, &flight->writer)))
		copy_events(flight, file.start_ns);
	else
		flight->failed = true;
	if (!flight->requested) {
		flight->quiet_until_ns =
			now_ns(flight) + min_u64(options->last_ns / 2, MAX_QUIET_NS);
		if (++flight->incidents == options->max_incidents)
			cli_say("--max-incidents is reached; from now on only SIGUSR1 writes a file");
	}
	flight->cause = NULL;
	flight->requested = false;
}

static void report_finished_file(struct flight *flight)
{
	const char *remark = flight->is_shortened ? "; --buffer held no more" : "";
	struct writer_status file;

	if (!flight->writer)
		return;
	file = writer_wait(flight->writer, WRITER_DONE, 0);
	if (file.stage != WRITER_DONE)
		return;
	flight->failed |= !output_file_succeeded(flight->options->path, file.err);
	if (file.name) {
		cli_say("%s: wrote %" PRIu64 " job%s of the last %.1f s to %s%s",
			flight->written_cause, file.jobs, plural(file.jobs),
			flight->written_ns / 1e9, file.name,
			file.err ? ", which is truncated" : remark);
		flight->files++;
	}
	writer_free(flight->writer);
	flight->writer = NULL;
}

void flight_step(struct flight *flight)
{
	struct builder *builder = flight->builder;

	report_finished_file(flight);
	look_for_incidents(flight);
	if (flight->cause && !flight->writer &&
	    (flight->requested || now_ns(flight) >= flight->quiet_until_ns)) {
		/*
		 * Take a snapshot, so that the file shows the jobs that are running now. If one of
		 * them has hung, that gets no file of its own.
		 */
		session_snapshot(builder->session, RUN_DURING);
		look_for_incidents(flight);
		start_file(flight);
	}
	/* Keep one second more, since a failed job is noticed a little after its end. */
	event_buffer_forget_before(&builder->buffer, sub_u64(window_start_ns(flight), NS_PER_SEC));
}

bool flight_finish(struct flight *flight)
{
	report_finished_file(flight);
	look_for_incidents(flight);
	if (flight->cause && !flight->writer)
		start_file(flight);
	return flight->writer;
}

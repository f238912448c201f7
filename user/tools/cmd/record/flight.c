// SPDX-License-Identifier: MIT
#include "cmd/record/flight.h"

#include <inttypes.h>

#include "base/clock.h"

/* A reset fails many jobs in a row, and those are one incident. */
#define LONGEST_QUIET_NS (10 * NS_PER_SEC)

void flight_trigger(struct flight *flight, const char *cause, bool requested, uint64_t now_ns)
{
	if (!requested && flight->incidents >= flight->settings->most_incidents)
		return;
	if (!flight->cause) {
		flight->cause = cause;
		flight->cause_ns = now_ns;
	}
	flight->requested |= requested;
}

/* An incident that has had to wait for the disk is still in its file. */
static uint64_t window_start_ns(const struct flight *flight, uint64_t now_ns)
{
	uint64_t last_ns = flight->settings->last_ns, start_ns = sub_u64(now_ns, last_ns);

	if (flight->cause)
		start_ns = min_u64(start_ns, sub_u64(flight->cause_ns, last_ns / 2));
	return max_u64(start_ns, flight->started_ns);
}

/* A failed job is noticed some time after its end, hence the second to spare. */
void flight_forget(const struct flight *flight, uint64_t now_ns)
{
	event_buffer_forget_before(flight->sampler->journal,
				   sub_u64(window_start_ns(flight, now_ns), NS_PER_SEC));
}

bool flight_is_due(const struct flight *flight, uint64_t now_ns)
{
	return flight->cause && !flight->writer &&
	       (flight->requested || now_ns >= flight->quiet_ns);
}

static void fill(const struct flight *flight, uint64_t start_ns)
{
	const struct sampler *sampler = flight->sampler;
	struct event_buffer copy = { .writer = flight->writer, .urgent = true };
	struct trace_event mark = {
		.kind = EVENT_MARK,
		.track = &sampler->catalog->notes,
		.time_ns = flight->cause_ns,
		.mark = { .name = "incident", .detail = flight->cause },
	};

	sampler_introduce_cards(sampler, start_ns, &copy);
	event_buffer_add(&copy, &mark);
	sampler_add_running(sampler, &copy);
	event_buffer_copy_since(sampler->journal, start_ns, &copy);
	event_buffer_flush(&copy);
	event_buffer_free(&copy);
	writer_end(flight->writer);
}

static void fail(struct flight *flight, int err)
{
	progress_say(flight->sampler->progress, "cannot write %s: %s", flight->settings->path,
		     strerror(-err));
	flight->failed = true;
}

void flight_write(struct flight *flight, uint64_t now_ns)
{
	const struct record_settings *settings = flight->settings;
	uint64_t wanted_ns = window_start_ns(flight, now_ns);
	const struct writer_settings file = {
		.path = settings->path,
		.start_ns = max_u64(wanted_ns, flight->sampler->journal->crowded_out_ns),
		.replace = settings->overwrite,
		.when_whole = true,
	};
	int err = writer_start(&file, &flight->writer);

	if (err)
		fail(flight, err);
	else
		fill(flight, file.start_ns);
	flight->written_cause = flight->cause;
	flight->written_ns = sub_u64(now_ns, file.start_ns);
	flight->crowded = file.start_ns > wanted_ns;
	if (!flight->requested) {
		flight->quiet_ns = now_ns + min_u64(settings->last_ns / 2, LONGEST_QUIET_NS);
		if (++flight->incidents == settings->most_incidents)
			progress_say(
				flight->sampler->progress,
				"--max-incidents is reached; from now on only SIGUSR1 writes a file");
	}
	flight->cause = NULL;
	flight->requested = false;
}

void flight_collect(struct flight *flight)
{
	struct writer_status status;

	if (!flight->writer)
		return;
	status = writer_await(flight->writer, WRITER_DONE, 0);
	if (status.stage != WRITER_DONE)
		return;
	if (status.err)
		fail(flight, status.err);
	if (status.published)
		progress_say(flight->sampler->progress,
			     "%s: wrote %" PRIu64 " jobs of the last %.1f s to %s%s",
			     flight->written_cause, status.jobs, flight->written_ns / 1e9,
			     writer_file_name(flight->writer),
			     status.err	     ? ", which is cut short" :
			     flight->crowded ? "; --buffer held no more" :
					       "");
	flight->files += status.published;
	writer_free(flight->writer);
	flight->writer = NULL;
}

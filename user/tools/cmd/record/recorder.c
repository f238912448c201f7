// SPDX-License-Identifier: MIT
/* A recording's life: its start, its beat, and its end. */
#include "cmd/record/recorder.h"

#include <inttypes.h>

#include "base/clock.h"
#include "cmd/record/collector.h"
#include "cmd/record/control.h"
#include "cmd/record/flight.h"
#include "format/export.h"

#define BEAT_NS (100 * NS_PER_MS)
/* How long the jobs that are outstanding when a command ends are waited for. */
#define LAST_JOBS_NS	  (2 * NS_PER_SEC)
#define LAST_JOBS_BEAT_NS (20 * NS_PER_MS)
/* A signal ends the waiting for a file only once that has made no progress for so long. */
#define PATIENCE_NS (2 * NS_PER_SEC)

struct recorder {
	struct cli *cli;
	const struct record_settings *settings;
	struct control control;
	struct progress progress;
	struct collector collector;
	struct writer *writer; /* NULL for a flight recorder */
	struct flight flight;
	struct writer_status file;
	uint64_t started_ns;
	uint64_t next_snapshot_ns;
	uint64_t hangs;
	uint64_t failed_jobs;
	bool to_stream;
	bool committed;
	bool failed;
};

static uint64_t now_ns(const struct recorder *recorder)
{
	return collector_now_ns(&recorder->collector);
}

static void fail(struct recorder *recorder, const char *what, int err)
{
	progress_clear(&recorder->progress);
	cli_failed(recorder->cli, what, err);
	recorder->failed = true;
}

static void fail_to_write(struct recorder *recorder, const char *path, int err)
{
	progress_say(&recorder->progress, "cannot write %s: %s", path,
		     err == -ECANCELED ? "interrupted while waiting for it" : strerror(-err));
	recorder->failed = true;
}

/* The status has an error if the user would wait no longer. */
static struct writer_status await_writer(struct recorder *recorder, struct writer *writer,
					 enum writer_stage stage)
{
	uint64_t stalled_ns = monotonic_ns(), bytes = 0;

	for (;;) {
		struct writer_status status = writer_await(writer, stage, monotonic_ns() + BEAT_NS);

		if (status.stage >= stage)
			return status;
		if (status.bytes != bytes)
			stalled_ns = monotonic_ns();
		bytes = status.bytes;
		control_wait(&recorder->control, 0);
		if (recorder->control.interrupted && monotonic_ns() - stalled_ns > PATIENCE_NS) {
			status.err = -ECANCELED;
			return status;
		}
	}
}

static void open_file(struct recorder *recorder)
{
	const struct writer_settings file = {
		.path = recorder->settings->path,
		.start_ns = now_ns(recorder),
		.most_batches = recorder->collector.journal.most_batches,
		.replace = true,
	};
	int err = writer_start(&file, &recorder->writer);

	if (!err)
		err = await_writer(recorder, recorder->writer, WRITER_WRITING).err;
	if (err)
		fail_to_write(recorder, file.path, err);
	recorder->collector.journal.writer = recorder->writer;
}

static void take_snapshot(struct recorder *recorder)
{
	uint64_t interval_ns = recorder->settings->interval_ns, began_ns = now_ns(recorder);
	int err = collector_take_snapshot(&recorder->collector);

	if (err)
		fail(recorder, "taking a snapshot", err);
	recorder->next_snapshot_ns += interval_ns;
	if (recorder->next_snapshot_ns <= began_ns ||
	    recorder->next_snapshot_ns > began_ns + interval_ns)
		recorder->next_snapshot_ns = began_ns + interval_ns;
}

static void start(struct recorder *recorder)
{
	const struct record_settings *settings = recorder->settings;
	int err = collector_open(&recorder->collector, !settings->counters_only);

	if (!err && settings->html_path) {
		recorder->collector.page = html_recording_new(settings->argv);
		err = recorder->collector.page ? 0 : -ENOMEM;
	}
	if (err) {
		fail(recorder, "starting to count", err);
		return;
	}
	if (!settings->last_ns)
		open_file(recorder);
	if (recorder->failed)
		return;
	recorder->flight.started_ns = recorder->started_ns = now_ns(recorder);
	err = collector_begin(&recorder->collector);
	if (err)
		fail(recorder, "starting to watch", err);
	else
		take_snapshot(recorder);
	if (!recorder->failed && settings->argv) {
		err = control_start_command(&recorder->control, settings->argv);
		if (err)
			fail(recorder, "starting the command", err);
	}
}

/* Only now is an earlier file of the same name given up. */
static void commit(struct recorder *recorder)
{
	const struct record_settings *settings = recorder->settings;

	if (recorder->committed || (settings->argv && !control_command_began(&recorder->control)))
		return;
	recorder->committed = true;
	if (recorder->writer)
		writer_commit(recorder->writer);
	else
		progress_say(&recorder->progress,
			     "keeping the last %g s; `kill -USR1 %d` writes them to %s",
			     settings->last_ns / 1e9, getpid(), settings->path);
}

static void look_for_incidents(struct recorder *recorder)
{
	const struct collector *collector = &recorder->collector;
	struct flight *flight = &recorder->flight;

	if (recorder->control.asked_to_write)
		flight_trigger(flight, "SIGUSR1", true, now_ns(recorder));
	if (collector->failed_jobs > recorder->failed_jobs)
		flight_trigger(flight, "a job failed", false, now_ns(recorder));
	if (collector->sampler.hangs > recorder->hangs)
		flight_trigger(flight, "a job hung", false, now_ns(recorder));
	recorder->control.asked_to_write = false;
	recorder->failed_jobs = collector->failed_jobs;
	recorder->hangs = collector->sampler.hangs;
}

/* The jobs come before the snapshot, so that none that it finds running is in the trace already. */
static void beat(struct recorder *recorder, bool with_snapshot)
{
	struct collector *collector = &recorder->collector;
	struct flight *flight = &recorder->flight;
	int err = collector_take_jobs(collector);
	bool writing = false;

	if (err)
		fail(recorder, "reading the jobs", err);
	collector_mark_drops(collector);
	if (!recorder->writer) {
		flight_collect(flight);
		look_for_incidents(recorder);
		writing = flight_is_due(flight, now_ns(recorder));
	}
	if (with_snapshot || writing || now_ns(recorder) >= recorder->next_snapshot_ns)
		take_snapshot(recorder);
	if (recorder->writer) {
		event_buffer_flush(&collector->journal);
		recorder->file = writer_await(recorder->writer, WRITER_DONE, 0);
		return;
	}
	look_for_incidents(recorder);
	if (writing)
		flight_write(flight, now_ns(recorder));
	flight_forget(flight, now_ns(recorder));
}

static void draw_progress(struct recorder *recorder)
{
	const struct collector *collector = &recorder->collector;
	char line[160], files[48];

	if (recorder->writer)
		snprintf(files, sizeof(files), "%.1f MB", recorder->file.bytes / 1e6);
	else
		snprintf(files, sizeof(files), "%" PRIu64 " files", recorder->flight.files);
	snprintf(line, sizeof(line),
		 "recording: %.1f s, %" PRIu64 " jobs, %" PRIu64 " dropped, %s; Ctrl-C ends it",
		 (now_ns(recorder) - recorder->started_ns) / 1e9, collector->jobs,
		 collector_dropped(collector), files);
	progress_draw(&recorder->progress, line);
}

/* The library holds far more than a beat's jobs, so there is no need to be woken for them. */
static void pause_until(struct recorder *recorder, uint64_t until_ns)
{
	control_wait(&recorder->control, until_ns + recorder->collector.clock_offset_ns);
}

static bool can_go_on(const struct recorder *recorder)
{
	return !recorder->failed && !recorder->file.err;
}

static void follow(struct recorder *recorder)
{
	const struct record_settings *settings = recorder->settings;
	const struct control *control = &recorder->control;
	uint64_t end_ns = UINT64_MAX;

	if (settings->duration_ns)
		end_ns = recorder->started_ns + min_u64(settings->duration_ns, INT64_MAX);
	commit(recorder);
	while (can_go_on(recorder)) {
		pause_until(recorder, min_u64(min_u64(end_ns, recorder->next_snapshot_ns),
					      now_ns(recorder) + BEAT_NS));
		commit(recorder);
		if (settings->argv ? control->command.ended : control->interrupted)
			return;
		if (now_ns(recorder) >= end_ns && recorder->committed)
			return;
		beat(recorder, false);
		if (progress_is_due(&recorder->progress))
			draw_progress(recorder);
	}
}

/* Ends with a beat that has a snapshot. Others' jobs may come for ever, so it goes by numbers. */
static void take_last_jobs(struct recorder *recorder)
{
	const struct sampler *sampler = &recorder->collector.sampler;
	uint64_t end_ns = now_ns(recorder) + LAST_JOBS_NS, last_job;
	bool waiting = recorder->control.command.ended && recorder->collector.watch;

	beat(recorder, true);
	last_job = sampler->ended_jobs + sampler->outstanding_jobs;
	if (waiting)
		recorder->control.interrupted = 0;
	while (waiting && can_go_on(recorder)) {
		waiting = sampler->outstanding_jobs && sampler->ended_jobs < last_job &&
			  now_ns(recorder) < end_ns && !recorder->control.interrupted;
		/* A job may have ended between the last beat's poll and its snapshot. */
		pause_until(recorder, now_ns(recorder) + LAST_JOBS_BEAT_NS);
		beat(recorder, true);
	}
}

static void finish_file(struct recorder *recorder)
{
	struct collector *collector = &recorder->collector;
	const char *path = recorder->settings->path;
	const struct writer_status *file = &recorder->file;
	double seconds = (now_ns(recorder) - recorder->started_ns) / 1e9;

	collector->journal.urgent = true;
	collector_mark_drops(collector);
	sampler_add_running(&collector->sampler, &collector->journal);
	event_buffer_flush(&collector->journal);
	writer_end(recorder->writer);
	recorder->file = await_writer(recorder, recorder->writer, WRITER_DONE);
	if (file->err)
		fail_to_write(recorder, path, file->err);
	if (file->published)
		progress_say(&recorder->progress,
			     "wrote %" PRIu64 " jobs of %.1f s to %s (%.1f MB): %" PRIu64
			     " failed, %" PRIu64 " dropped, %" PRIu64 " events lost%s",
			     file->jobs, seconds, path, file->bytes / 1e6, collector->failed_jobs,
			     collector_dropped(collector), collector->sampler.lost_events,
			     file->err ? "; it is cut short" : "");
}

static void finish_flight(struct recorder *recorder)
{
	const struct collector *collector = &recorder->collector;
	struct flight *flight = &recorder->flight;

	while (flight->writer || flight->cause) {
		if (!flight->writer)
			flight_write(flight, now_ns(recorder));
		if (flight->writer &&
		    await_writer(recorder, flight->writer, WRITER_DONE).stage != WRITER_DONE) {
			fail_to_write(recorder, recorder->settings->path, -ECANCELED);
			return;
		}
		flight_collect(flight);
	}
	recorder->failed |= flight->failed;
	progress_say(&recorder->progress,
		     "saw %" PRIu64 " jobs and wrote %" PRIu64 " files: %" PRIu64
		     " failed, %" PRIu64 " dropped, %" PRIu64 " events lost",
		     collector->jobs, flight->files, collector->failed_jobs,
		     collector_dropped(collector), collector->sampler.lost_events);
}

static void write_page(struct recorder *recorder)
{
	const char *path = recorder->settings->html_path;
	int err = path ? collector_write_page(&recorder->collector, path) : 0;

	if (err)
		fail_to_write(recorder, path, err);
}

static void record(struct recorder *recorder)
{
	start(recorder);
	if (recorder->failed)
		return;
	follow(recorder);
	if (!recorder->committed) {
		if (recorder->file.err)
			fail_to_write(recorder, recorder->settings->path, recorder->file.err);
		return;
	}
	if (can_go_on(recorder))
		take_last_jobs(recorder);
	collector_end(&recorder->collector);
	/* A pipe's reader may be gone for good. A disk is only slow, unless the user asks again. */
	if (!recorder->to_stream)
		recorder->control.interrupted = 0;
	if (recorder->writer)
		finish_file(recorder);
	else
		finish_flight(recorder);
	write_page(recorder);
}

/* The command goes on whatever becomes of the recording. */
static int await_command(struct recorder *recorder)
{
	const struct command *command = &recorder->control.command;

	while (recorder->control.has_command && !command->ended)
		control_wait(&recorder->control, monotonic_ns() + 3600 * NS_PER_SEC);
	if (command->setup_error)
		fail(recorder, "starting the command", -command->setup_error);
	else if (command->exec_error)
		cli_say("cannot run %s: %s", recorder->settings->argv[0],
			strerror(command->exec_error));
	return recorder->failed ? STATUS_OWN_FAILURE : command->status;
}

static void check_path(struct recorder *recorder, const char *path)
{
	int err = path ? output_file_check(path) : 0;

	if (err && !recorder->failed)
		fail_to_write(recorder, path, err);
}

int recorder_run(struct cli *cli, const struct record_settings *settings)
{
	struct recorder recorder = { .cli = cli, .settings = settings };
	int status, err = control_open(&recorder.control, settings);
	struct drmscope *monitor;

	if (err)
		fail(&recorder, "catching signals", err);
	check_path(&recorder, settings->path);
	check_path(&recorder, settings->html_path);
	recorder.to_stream = output_file_is_stream(settings->path);
	recorder.failed = recorder.failed || cli_open_monitor(cli, &monitor);
	if (!recorder.failed) {
		/* A command's own output would be drawn over. */
		recorder.progress.wanted = !settings->argv && isatty(STDERR_FILENO);
		collector_init(&recorder.collector, monitor, settings, &recorder.progress);
		recorder.flight = (struct flight){ .settings = settings,
						   .sampler = &recorder.collector.sampler };
		record(&recorder);
		writer_free(recorder.writer);
		writer_free(recorder.flight.writer);
		collector_free(&recorder.collector);
		drmscope_close(monitor);
	}
	status = settings->argv ? await_command(&recorder) : recorder.failed;
	control_close(&recorder.control);
	return status;
}

// SPDX-License-Identifier: MIT
/* Runs the session of a recording, and opens and finishes its files. */
#include <inttypes.h>

#include "base/clock.h"
#include "cmd/record/record.h"
#include "common/file.h"
#include "common/format.h"
#include "common/values.h"

#define STATUS_PERIOD_NS (250 * NS_PER_MS)
#define WRITER_POLL_NS	 (100 * NS_PER_MS)
/* After a signal, we give up on a file that has made no progress for this long. */
#define STALL_NS (2 * NS_PER_SEC)

struct recorder {
	const struct record_options *options;
	struct session session;
	struct builder builder;
	struct flight flight;
	struct page page;
	struct writer *writer; /* NULL for a flight recorder */
	struct writer_status file;
	struct timer status_timer;
	uint64_t started_ns;
	bool has_status_line;
	bool follows_dependencies;
	bool failed; /* and the reason has been printed */
};

static double elapsed_seconds(const struct recorder *recorder)
{
	return (monotonic_ns() - recorder->started_ns) / 1e9;
}

static const char *size_text(char buffer[FORMAT_BYTES], const struct writer_status *file)
{
	return format_figure(buffer, DRMSCOPE_MEMORY_USED_BYTES, file->bytes);
}

static void check_write(struct recorder *recorder, int err)
{
	if (err == -ECANCELED)
		cli_say("cannot write %s: interrupted while waiting for it",
			recorder->options->path);
	else
		output_file_succeeded(recorder->options->path, err);
	recorder->failed |= err != 0;
}

/* The status has the error -ECANCELED if the user would not wait any longer. */
static struct writer_status wait_for_writer(struct recorder *recorder, struct writer *writer,
					    enum writer_stage stage)
{
	uint64_t progress_ns = monotonic_ns(), bytes = 0;

	for (;;) {
		struct writer_status status =
			writer_wait(writer, stage, monotonic_ns() + WRITER_POLL_NS);

		if (status.stage >= stage)
			return status;
		if (status.bytes != bytes)
			progress_ns = monotonic_ns();
		bytes = status.bytes;
		session_wait(&recorder->session, 0);
		if (recorder->session.interrupted && monotonic_ns() - progress_ns > STALL_NS) {
			status.err = -ECANCELED;
			return status;
		}
	}
}

static void show_status(const struct recorder *recorder)
{
	char line[160], files[FORMAT_BYTES], size[FORMAT_BYTES];

	if (recorder->writer)
		copy_text(files, sizeof(files), size_text(size, &recorder->file));
	else
		snprintf(files, sizeof(files), "%" PRIu64 " file%s", recorder->flight.files,
			 plural(recorder->flight.files));
	snprintf(line, sizeof(line),
		 "recording: %.1f s, %" PRIu64 " job%s, %" PRIu64 " dropped, %s; Ctrl-C ends it",
		 elapsed_seconds(recorder), recorder->builder.jobs, plural(recorder->builder.jobs),
		 builder_dropped_jobs(&recorder->builder), files);
	cli_status(line);
}

static void observe_step(void *context)
{
	struct recorder *recorder = context;
	struct builder *builder = &recorder->builder;

	/* The session replaces a watch whose counting was detached. */
	if (recorder->follows_dependencies && recorder->session.watch)
		recorder->follows_dependencies =
			!drmscope_watch_follow_dependencies(recorder->session.watch);
	/* While the writer is behind, more drops will follow, and one mark can cover them all. */
	if (!builder->buffer.is_backed_up)
		builder_mark_drops(builder);
	if (recorder->writer) {
		event_buffer_flush(&builder->buffer);
		recorder->file = writer_wait(recorder->writer, WRITER_DONE, 0);
	} else {
		flight_step(&recorder->flight);
	}
	if (recorder->has_status_line && timer_expired(&recorder->status_timer, monotonic_ns()))
		show_status(recorder);
}

/* A card without a scheduler has no jobs to record, so it needs no privilege. */
static void follow_jobs(struct recorder *recorder)
{
	struct session *session = &recorder->session;
	int err = session_has_scheduler(session) ? session_open_watch(session) : 0;
	const char *refusal;

	if (err)
		session_fail(session, "%s", session_strerror(session, err));
	else if (session->watch)
		recorder->follows_dependencies =
			!drmscope_watch_follow_dependencies(session->watch);
	refusal = session_inject(session);
	if (refusal)
		cli_say("only the jobs of NVIDIA's cards are recorded: %s", refusal);
}

static void open_file(struct recorder *recorder)
{
	const struct writer_settings file = {
		.path = recorder->options->path,
		.start_ns = session_now_ns(&recorder->session),
		.replace = !recorder->options->has_default_path,
	};
	int err = writer_start(&file, &recorder->writer);

	check_write(recorder,
		    err ? err : wait_for_writer(recorder, recorder->writer, WRITER_WRITING).err);
	event_buffer_init(&recorder->builder.buffer, recorder->writer,
			  recorder->options->max_batches);
}

/* Returns whether the recording, and the command if there is one, have started. */
static bool start(struct recorder *recorder)
{
	const struct record_options *options = recorder->options;
	struct session *session = &recorder->session;

	session_open(session);
	if (!session_failed(session) && !options->counters_only)
		follow_jobs(recorder);
	if (session_failed(session))
		return false;
	builder_init(&recorder->builder, session, options);
	if (options->html_path)
		page_init(&recorder->page, session, options->argv);
	session_observe(session,
			&(struct session_observer){ .context = recorder, .step = observe_step });
	if (!options->last_ns)
		open_file(recorder);
	if (recorder->failed)
		return false;
	flight_init(&recorder->flight, &recorder->builder, options);
	recorder->started_ns = monotonic_ns();
	timer_init(&recorder->status_timer, STATUS_PERIOD_NS, recorder->started_ns);
	session_start(session, options->argv);
	return !session_failed(session) &&
	       (!options->argv || command_is_running(&session->command));
}

static void record(struct recorder *recorder)
{
	const struct record_options *options = recorder->options;
	struct session *session = &recorder->session;
	uint64_t end_ns = LOOP_NO_DEADLINE;

	if (options->duration_ns)
		end_ns = recorder->started_ns + min_u64(options->duration_ns, INT64_MAX);
	/* Only now that the start has worked is an earlier file of the same name replaced. */
	if (recorder->writer)
		writer_commit(recorder->writer);
	else
		cli_say("keeping the last %g s; `kill -USR1 %d` writes them to %s",
			options->last_ns / 1e9, getpid(), options->path);
	while ((options->argv || options->pid ? session_is_running(session) :
						!session->interrupted) &&
	       !session_failed(session) && !recorder->file.err && monotonic_ns() < end_ns)
		session_step(session, end_ns);
	if (!recorder->file.err)
		session_finish(session);
	if (session->is_injected && !session_failed(session)) {
		const struct drmscope_record *totals = session_totals(session);

		builder_mark_gap(&recorder->builder,
				 nvidia_cards_why_incomplete(&session->nvidia, totals));
		if (options->html_path)
			page_add_cuda(&recorder->page, &session->nvidia, totals);
	}
	session_close_watch(session);
	/*
	 * Give up on a pipe, whose reader may never read again. Wait for a slow disk until another
	 * signal comes.
	 */
	if (!output_file_is_stream(options->path))
		session->interrupted = 0;
}

static void finish_file(struct recorder *recorder)
{
	struct builder *builder = &recorder->builder;
	double seconds = elapsed_seconds(recorder);
	char size[FORMAT_BYTES];
	struct writer_status file;

	builder->buffer.max_batches = SIZE_MAX;
	builder_mark_drops(builder);
	builder_add_running_jobs(builder, &builder->buffer);
	event_buffer_flush(&builder->buffer);
	writer_end(recorder->writer);
	file = wait_for_writer(recorder, recorder->writer, WRITER_DONE);
	check_write(recorder, file.err);
	if (file.name)
		cli_say("wrote %" PRIu64 " job%s of %.1f s to %s (%s): %" PRIu64 " failed, %" PRIu64
			" dropped, %" PRIu64 " event%s lost%s",
			file.jobs, plural(file.jobs), seconds,
			recorder->options->has_default_path ? file.name : recorder->options->path,
			size_text(size, &file), builder->failed_jobs, builder_dropped_jobs(builder),
			builder->lost_events, plural(builder->lost_events),
			file.err ? "; it is truncated" : "");
}

static void finish_flight(struct recorder *recorder)
{
	struct builder *builder = &recorder->builder;
	struct flight *flight = &recorder->flight;

	builder_mark_drops(builder);
	while (flight_finish(flight)) {
		if (wait_for_writer(recorder, flight->writer, WRITER_DONE).stage != WRITER_DONE) {
			check_write(recorder, -ECANCELED);
			return;
		}
	}
	recorder->failed |= flight->failed;
	cli_say("saw %" PRIu64 " job%s and wrote %" PRIu64 " file%s: %" PRIu64 " failed, %" PRIu64
		" dropped, %" PRIu64 " event%s lost",
		builder->jobs, plural(builder->jobs), flight->files, plural(flight->files),
		builder->failed_jobs, builder_dropped_jobs(builder), builder->lost_events,
		plural(builder->lost_events));
}

int recorder_run(struct record_options *options)
{
	const struct session_options session_options = {
		.interval_ns = options->interval_ns,
		.survivors_ns = DEFAULT_SURVIVORS_NS,
		.pid = options->pid,
		.has_command = options->argv,
		.keeps_sigusr1 = options->last_ns || !options->argv,
		.survives_gaps = true,
		.no_inject = options->no_inject,
		.queue_times = options->queue_times,
	};
	struct recorder recorder = {
		.options = options,
		/* A status line would overwrite the command's own output. */
		.has_status_line = !options->argv && isatty(STDERR_FILENO),
	};
	struct session *session = &recorder.session;
	const struct exit_info *exit = &session->command.exit;

	out_of_memory_status = options->argv ? STATUS_OWN_FAILURE : EXIT_FAILURE;
	session_init(session, &options->cli, &session_options);
	recorder.failed =
		!output_file_can_write(options->path) || !output_file_can_write(options->html_path);
	if (!recorder.failed && start(&recorder)) {
		record(&recorder);
		if (recorder.writer)
			finish_file(&recorder);
		else
			finish_flight(&recorder);
		stalls_say_longest(&recorder.builder);
		if (options->html_path)
			recorder.failed |=
				!page_save(&recorder.page, options->html_path, &recorder.builder);
	}
	if (session_failed(session))
		cli_say("%s", session->error);
	recorder.failed |= session_failed(session) && !exit->exec_error;
	writer_free(recorder.writer);
	writer_free(recorder.flight.writer);
	builder_free(&recorder.builder);
	page_free(&recorder.page);
	session_close(session);
	if (!options->argv)
		return recorder.failed ? EXIT_FAILURE : EXIT_SUCCESS;
	return recorder.failed ? STATUS_OWN_FAILURE : exit->status;
}

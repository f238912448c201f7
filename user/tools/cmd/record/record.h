/* SPDX-License-Identifier: MIT */
/*
 * The parts of `record`. The recorder runs a session. The builder observes it, and turns jobs and
 * snapshots into trace events on tracks. The flight recorder writes the recent events after an
 * incident. The page observes the session too, for --export-html.
 */
#ifndef CMD_RECORD_RECORD_H
#define CMD_RECORD_RECORD_H

#include "cmd/record/event_buffer.h"
#include "format/why.h"
#include "session/figures.h"
#include "stats/verdict.h"

struct record_options {
	struct cli cli;
	const char *path;
	const char *html_path; /* NULL for no page */
	char *const *argv;     /* NULL for no command */
	uint64_t pid;	       /* 0 for none */
	uint64_t duration_ns;  /* 0 for no limit */
	uint64_t interval_ns;
	uint64_t hang_ns;
	uint64_t wait_over_ns; /* 0 for no limit */
	bool has_default_path; /* then no file is replaced */
	bool all_blocks;
	size_t max_batches;
	bool counters_only, no_inject, queue_times;
	/* For the flight recorder: */
	uint64_t last_ns; /* 0 to write everything */
	uint64_t max_incidents;
	bool overwrite;
};

/* Records from start to end, prints any error, and returns the exit status. */
int recorder_run(struct record_options *options);

/* tracks.c: a track is created at first use, and keeps its address until the end. */

struct counter_kind {
	const char *name;
	const char *unit;
	double divisor;
	enum drmscope_metric metric;
	bool is_mean; /* over the time since the previous snapshot */
};

struct track {
	struct trace_track trace;
	const struct counter_kind *counter; /* NULL for a ring */
	const char *label;		    /* the ring's name, or the member of a family */
	const char *card_id;
	uint64_t hung_since_ns; /* the start of the ring's last job that was reported as hung */
};

struct card_tracks {
	struct trace_track trace;
	const char *id;
	unsigned int number;
	struct drmscope_device *device; /* NULL if the card was gone at first use */
	VEC(struct track *) tracks;
	/* The card's state, as last marked in the trace: */
	const char *why_no_jobs; /* NULL while its jobs are recorded */
	uint64_t seen_ns;	 /* the time of the last snapshot that had the card */
	bool removed, suspended, bypassed, bypass_reported;
};

struct tracks {
	const struct drmscope *monitor;
	struct arena arena;
	struct trace_track notes, ranges, phases;
	size_t count;
	VEC(struct card_tracks *) cards;
	struct track *latest_ring; /* nearly always the next job's ring too */
};

void tracks_init(struct tracks *tracks, const struct drmscope *monitor);
void tracks_free(struct tracks *tracks);
struct card_tracks *tracks_card(struct tracks *tracks, const char *id);
struct track *tracks_ring(struct tracks *tracks, const char *card_id, const char *name);
/* A counter of @card, or with a NULL @counter the ring named @label. */
struct track *tracks_find(struct tracks *tracks, struct card_tracks *card,
			  const struct counter_kind *counter, const char *label);
/* The same, but NULL if there is none yet. */
struct track *tracks_known(const struct card_tracks *card, const struct counter_kind *counter,
			   const char *label);

/* builder.c */

struct builder {
	struct session *session;
	struct tracks tracks;
	struct event_buffer buffer;
	const struct record_options *options;
	struct wait_log waits;
	const char *why_no_watch; /* NULL if the session has a watch */
	uint64_t jobs, failed_jobs, hung_jobs, long_waits, lost_events, gaps;
	uint64_t marked_drops;
	/* From the latest snapshot: */
	uint64_t snapshot_ns; /* 0 before the first */
	uint64_t total_lost_events;
	VEC(struct trace_event) running_jobs;
};

/* Makes @builder an observer of @session, which must be open. */
void builder_init(struct builder *builder, struct session *session,
		  const struct record_options *options);
void builder_free(struct builder *builder);
uint64_t builder_dropped_jobs(const struct builder *builder);
/* Marks and says that jobs may be missing, unless @why is NULL. */
void builder_mark_gap(struct builder *builder, const char *why);
/* Marks the jobs that were dropped since the last call. */
void builder_mark_drops(struct builder *builder);
/* For a trace that begins in the middle of the recording: adds the cards and their states. */
void builder_add_cards(const struct builder *builder, struct event_buffer *to, uint64_t time_ns);
/* For a trace that ends with the latest snapshot: adds the jobs that were still running. */
void builder_add_running_jobs(const struct builder *builder, struct event_buffer *to);

/* stalls.c */

#define STALL_TEXT_BYTES (2 * WHY_TEXT_BYTES + 16)

/* Completes the @event of a job that has ended. */
void stalls_add_job(struct builder *builder, struct track *ring, const struct drmscope_job *job,
		    struct trace_event *event);
/* Reports a job once if it has held its ring for too long by @now_ns. */
void stalls_check_hang(struct builder *builder, struct track *ring, const struct trace_event *job,
		       uint64_t started_ns, uint64_t now_ns);
/* One of the longest waits as a sentence, which is not escaped. NULL if @place is past the last. */
const char *stalls_longest_text(char text[STALL_TEXT_BYTES], const struct builder *builder,
				size_t place);
void stalls_say_longest(const struct builder *builder);

/* flight.c */

struct flight {
	const struct record_options *options;
	struct builder *builder;
	uint64_t started_ns;
	uint64_t seen_failures, seen_hangs, seen_waits;
	uint64_t quiet_until_ns; /* no failure or hang is written before this */
	uint64_t incidents;	 /* files written for failures and hangs */
	uint64_t files;
	bool failed; /* a file could not be written */
	/* The incident that is yet to be written: */
	const char *cause; /* NULL if there is none */
	uint64_t cause_ns;
	bool requested; /* by SIGUSR1, which is never delayed or refused */
	/* The one that is being written: */
	struct writer *writer; /* NULL if there is none */
	const char *written_cause;
	uint64_t written_ns;
	bool is_shortened; /* --buffer was too small for --last */
};

void flight_init(struct flight *flight, struct builder *builder,
		 const struct record_options *options);
/* Looks for incidents, starts writing one that is due, and reports on one that is written. */
void flight_step(struct flight *flight);
/* The same at the end, with no delay. Returns whether `writer` must be waited for once more. */
bool flight_finish(struct flight *flight);

/* page.c: the whole recording as a single run, in bounded memory. */

struct page {
	struct measure_result result;
	struct timeline timeline;
	struct job_totals jobs;
	struct sensor_stats sensors;
	struct figure tracing; /* valid once any card's jobs could be counted; else the reason */
};

/* Makes @page an observer of @session. @argv may be NULL. */
void page_init(struct page *page, struct session *session, char *const *argv);
/* CUDA's jobs overlap, so their sums come from the watch's @totals at the end. */
void page_add_cuda(struct page *page, struct nvidia_cards *cards,
		   const struct drmscope_record *totals);
void page_free(struct page *page);
/* Call it once. On failure it prints why. */
bool page_save(struct page *page, const char *path, const struct builder *builder);

#endif

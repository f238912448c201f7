/* SPDX-License-Identifier: MIT */
/* The data that `top` draws, and where it comes from: snapshots, /proc or a replayed file. */
#ifndef CMD_TOP_MODEL_H
#define CMD_TOP_MODEL_H

#include <stdio.h>

#include "base/util.h"
#include "common/values.h"
#include "format/card.h"
#include "session/explainer.h"
#include "stats/timeline.h"

#define LINGER_REPORTS	  10 /* for which a tenant stays in the table after it has ended */
#define ENGINE_COUNT	  7
#define CARD_NUMBER_BYTES 8

struct card {
	const struct drmscope_record *record;
	char number[CARD_NUMBER_BYTES]; /* of its DRM node; with no node, "#" and its index */
};

/* `top` uses NAN for every absent figure. */
static inline double figure_of(const struct drmscope_record *record, enum drmscope_metric metric)
{
	return number_or(record, metric, NAN);
}

/* process.c: reads command lines on a thread, since that blocks if the process is in a driver. */

struct process {
	int pid;
	uint64_t seen_ns;     /* when a report had it, by CLOCK_BOOTTIME */
	uint64_t start_ticks; /* distinguishes it from a later process with the same pid */
	char command[512];    /* may be empty */
};

struct process_reader;

/* @sysroot may be NULL. Returns 0 or -errno; close the reader in either case. */
int process_reader_open(const char *sysroot, struct process_reader **opened);
void process_reader_close(struct process_reader *reader);
/*
 * Requests the process that had @pid at @seen_ns. There is no result if it has exited,
 * or if the pid @may_be_hosts and we are in another pid namespace.
 */
void process_reader_request(struct process_reader *reader, int pid, bool may_be_hosts,
			    uint64_t seen_ns);
/* Starts on the requests. Returns a descriptor that is readable when there are results. */
int process_reader_submit(struct process_reader *reader);
/* Call it until it returns false. */
bool process_reader_take(struct process_reader *reader, struct process *process);
/* Never signals a later process that has reused the pid. Returns 0, -ESRCH or another -errno. */
int process_signal(const struct process *process, int signal);
/* A number from the text of /proc/PID/stat. The fields count from 1, as in proc(5). */
bool stat_field(const char *stat, int number, uint64_t *value);

/* details.c: what the page of one process shows. */

/* The process that the page is about. Its pid is 0 while no page is open. */
struct inspection {
	struct owner target;
	uint64_t key;	 /* of the row on which the page was opened */
	bool is_in_proc; /* /proc has confirmed the pid */
};

struct process_details {
	uint32_t pid;
	char problem[400];   /* why its jobs cannot be followed; empty if they can */
	const char *warning; /* may be NULL */
	double cpu_percent, host_bytes;
	/* Only their times may be used: what they point to belongs to the snapshots' thread. */
	struct why_report report, latest; /* since the page was opened, and in the last interval */
	char finding[WHY_TEXT_BYTES];
	size_t culprit_count, wait_count;
	char culprits[LONGEST_KEPT][WHY_TEXT_BYTES], longest_waits[LONGEST_KEPT][WHY_TEXT_BYTES];
	size_t point_count; /* one for each interval, with the longest of each; the arrays wrap */
	struct point waits[TIMELINE_REPORTS], jobs[TIMELINE_REPORTS];
};

/* A zeroed one follows no process. */
struct inspector {
	struct owner target;
	struct drmscope_watch *watch;
	struct explainer explainer;
	bool has_dependencies;
	uint64_t cpu_ticks, cpu_read_ns;
	struct process_details details;
};

/* Call it after each snapshot. It begins, goes on or stops following a process, as @wanted says. */
void inspector_update(struct inspector *inspector, const struct inspection *wanted,
		      struct drmscope *monitor, const struct drmscope_record *report);
void inspector_free(struct inspector *inspector);

/* model.c: the latest report, and what is kept of earlier ones for rates and plots. */

/* The columns of the table of tenants, from left to right. */
enum field {
	FIELD_PID,
	FIELD_USER,
	FIELD_CARD,
	FIELD_BUSY,
	FIELD_GAUGE,
	FIELD_ENGINE,
	FIELD_MEMORY = FIELD_ENGINE + ENGINE_COUNT,
	FIELD_GTT,
	FIELD_WAIT,
	FIELD_WAIT_OTHERS,
	FIELD_JOB_RATE,
	FIELD_IDLE,
	FIELD_ERRORS,
	FIELD_TIME,
	FIELD_ENERGY,
	FIELD_NAME,
	FIELD_COUNT
};

/* One process's or cgroup's use of one card. */
struct tenant {
	uint64_t key;	 /* a hash of its card and its instance */
	size_t position; /* in the report; it orders tenants that have the same key */
	enum drmscope_scope scope;
	const struct drmscope_record *record;	/* NULL if the latest report does not list it */
	const struct drmscope_record *previous; /* the record before; valid only during an update */
	bool ended; /* the process has exited, or the cgroup is removed */
	bool stuck;
	unsigned int idle_reports; /* since it ended or was last listed, and last had any work */
	int pid;		   /* 0 if it has none */
	char card[CARD_NUMBER_BYTES];
	char user[64];
	char *name;
	const char *accuracy_mark;
	bool process_requested;
	struct process *process;     /* NULL until /proc has been read */
	double figures[FIELD_COUNT]; /* NAN for those that are absent or are text */
	unsigned int engines_used;   /* a bit for each */
};

/* A zeroed model is empty. */
struct model {
	struct drmscope_record *report;
	size_t number;	      /* of the report, from 1; in a replay, its line */
	uint64_t boottime_ns; /* when a live report was taken; 0 in a replay */
	size_t loss_number;   /* of the last report in which lost_events rose, or 0 */
	VEC(struct card) cards;
	VEC(struct tenant) tenants; /* sorted by key */
	struct timeline timeline;
	struct process_details details;
};

/* Takes ownership of @report, and invalidates pointers into the model. Returns 0 or -ENOMEM. */
int model_advance(struct model *model, size_t number, struct drmscope_record *report);
/* Drops the report and the tenants, but keeps the plots. */
void model_restart(struct model *model);
void model_free(struct model *model);

/* One series of one card, valid until the next report. */
struct plot {
	const struct model *model;
	const struct time_series *series;
	double ceiling; /* the top of its scale */
	/* In place of the first two: an array that wraps, and how many points it was given. */
	const struct point *points;
	size_t count;
};

struct plot model_plot(const struct model *model, const struct drmscope_record *device,
		       enum drmscope_metric metric, double ceiling);

/* The point from @age reports ago, or NULL. */
static inline const struct point *plot_point(const struct plot *plot, size_t age)
{
	if (plot->points)
		return age < min_u64(plot->count, TIMELINE_REPORTS) ?
			       &plot->points[(plot->count - 1 - age) % TIMELINE_REPORTS] :
			       NULL;
	return timeline_point(&plot->model->timeline, plot->series,
			      sub_u64(plot->model->number, age));
}

/* tenants.c */

/* Updates the tenants from the model's report. @previous may be NULL. Returns 0 or -ENOMEM. */
int tenants_update(struct model *model, const struct drmscope_record *previous);
void tenants_clear(struct model *model);
/* Requests a tenant's command line, once. @reader is NULL in a replay. */
void tenants_request_process(struct model *model, const struct tenant *tenant,
			     struct process_reader *reader);
bool pid_may_be_hosts(const struct drmscope_record *record);
void tenants_take_processes(struct model *model, struct process_reader *reader);

static inline bool tenant_is_live(const struct tenant *tenant)
{
	return tenant->record && !tenant->ended;
}

/* snapshots.c: takes snapshots on a thread, so that keys are answered while a driver blocks. */

struct snapshots;

/* Takes ownership of @monitor. Returns 0 or -errno; close *@opened in either case. */
int snapshots_open(struct drmscope *monitor, struct snapshots **opened);
void snapshots_close(struct snapshots *snapshots);
/* Starts a snapshot. The descriptor is readable from when it is done until it is taken. */
void snapshots_request(struct snapshots *snapshots, const struct inspection *inspection);
int snapshots_fd(const struct snapshots *snapshots);
/* Waits for the requested snapshot and advances @model to it. Returns 0 or -errno. */
int snapshots_take(struct snapshots *snapshots, struct model *model);

/* replay.c: steps through saved reports, or a history. A function that fails prints why. */

struct replay;

/* Puts the first report, or a history's last, into @model. That and @path must outlive it. */
int replay_open(const char *path, bool is_history, struct model *model, struct replay **opened);
void replay_close(struct replay *replay);
bool replay_is_history(const struct replay *replay);
size_t replay_lines(const struct replay *replay);
size_t replay_bad_lines(const struct replay *replay);
/* Moves by a number of lines, and further if it lands on a bad one. It stops at either end. */
int replay_move(struct replay *replay, long lines);
/* Finds the first report from a time on, or else the last. Returns NULL, or why it has not. */
const char *replay_find_time(struct replay *replay, const char *text, size_t *line, bool *is_near);
/* Between keys, the replay fills the plots and then checks the remaining lines. */
bool replay_is_scanning(const struct replay *replay);
/* Does a few milliseconds of that. Sets *@changed if the screen needs drawing again. */
int replay_scan(struct replay *replay, bool *changed);

#endif

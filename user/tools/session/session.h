/* SPDX-License-Identifier: MIT */
/*
 * The measuring session of `run`, `gate` and `record`. It owns the monitor, the watch, the signals
 * and the command. It computes nothing itself, but gives each job and snapshot to its observers.
 *
 *	session_init(), session_open(), session_open_watch(), session_observe()
 *	for each run:
 *		session_start()
 *		while (session_is_running())
 *			session_step()
 *		session_finish()
 *	session_close()
 *
 * After the first error nothing more is measured, but the command runs on and gets its signals.
 */
#ifndef SESSION_SESSION_H
#define SESSION_SESSION_H

#include "base/clock.h"
#include "common/cli.h"
#include "common/demangle.h"
#include "common/loop.h"
#include "session/command.h"
#include "session/mark_file.h"
#include "session/members.h"
#include "session/nvidia_cards.h"

#define SESSION_MAX_OBSERVERS 4
#define DEFAULT_SURVIVORS_NS  (2 * NS_PER_SEC)

/* When a snapshot was taken, relative to the run. */
enum run_stage {
	RUN_BEFORE,
	RUN_DURING,
	RUN_END,
	RUN_AFTER /* for a driver's busy counter, which lags behind the work */
};

struct session_snapshot {
	const struct drmscope_record *report;
	enum run_stage stage;
	uint64_t time_ns; /* when the counts were read, by the clock of session_now_ns() */
	const struct nvidia_cards *nvidia; /* empty if there is no command */
};

/* Any callback may be NULL. */
struct session_observer {
	void *context;
	/* Gets every job on the selected cards. Those of the command are `watched`. */
	drmscope_job_fn job;
	/*
	 * Gets the NVTX ranges, and each marked phase as a range of pid 0 when it has ended. Their
	 * labels, like the demangled ones of jobs, last until the close.
	 */
	drmscope_range_fn range;
	void (*snapshot)(void *context, const struct session_snapshot *snapshot);
	/* Jobs may have been missed. Called only with the option `survives_gaps`. */
	void (*gap)(void *context, const char *why);
	/* Called at the end of each session_step(), and so at least ten times a second. */
	void (*step)(void *context);
};

struct session_options {
	uint64_t interval_ns;  /* between snapshots */
	uint64_t timeout_ns;   /* of each run; 0 for none */
	uint64_t survivors_ns; /* how long to go on counting processes that outlive the command */
	/* If not 0, a running process to follow in place of a command, for up to `timeout_ns`. */
	uint64_t pid;
	const char *user; /* to run the command as; may be NULL */
	bool has_command;
	bool keeps_sigusr1; /* it sets `got_sigusr1` and is not forwarded */
	bool survives_gaps; /* a watch that expired or was detached is opened again */
	bool no_inject, queue_times;
};

/* Rows for the options of a command that can inject. */
/* clang-format off */
#define INJECT_OPTIONS(options) \
	OPT_FLAG(0, "no-inject", &(options)->no_inject, \
		 "Load nothing into CUDA processes, and go by an NVIDIA card's own counter"), \
	OPT_FLAG(0, "queue-times", &(options)->queue_times, \
		 "Also measure how long CUDA kernels wait, which makes each launch slower")
/* clang-format on */

struct session {
	struct cli *cli;
	struct session_options options;
	struct drmscope *monitor;
	struct drmscope_watch *watch; /* NULL if jobs are not counted */
	bool has_only_totals;	      /* the watch has no job events and no process tree */
	bool is_injected;	      /* the watch follows CUDA's jobs */
	struct nvidia_cards nvidia;
	const struct drmscope_record *report; /* the latest snapshot */
	int marks_err;	  /* a negative errno if the command cannot send marks */
	char error[1024]; /* the first one; empty if there was none */
	/* The caller may clear these two: */
	int interrupted; /* the last signal that asked us to stop, or 0 */
	bool got_sigusr1;
	/* Of the current run: */
	struct command command; /* with the option `pid`, only its `exit` is set */
	struct phase_log phases;
	struct members members;
	struct survivors survivors; /* set by session_finish() */
	bool timed_out;
	bool had_jobs_at_exit; /* watched jobs were outstanding when the command exited */
	bool has_jobs_left;    /* and session_finish() gave up waiting for them */

	/* private: */
	struct loop loop;
	struct timer snapshot_timer;
	struct mark_file marks;
	uint64_t marks_read_ns;
	struct drmscope_range marked; /* the phase of the latest mark */
	uint64_t cpu_before_ns;
	int pid_fd; /* of the option `pid`, while that process is followed; else -1 */
	sigset_t forwarded_signals;
	struct credentials credentials;
	struct session_observer observers[SESSION_MAX_OBSERVERS];
	size_t observer_count;
	uint64_t kill_ns;      /* when the timeout sends its next signal */
	uint64_t dropped_jobs; /* by watches that are closed */
	int64_t clock_offset_ns;
	struct demangler demangler;
	bool has_run;
};

void session_init(struct session *session, struct cli *cli, const struct session_options *options);
/* Catches the signals, opens the monitor and takes a first snapshot, which no observer gets. */
void session_open(struct session *session);
/* Waits for the command, if it is still running, and frees everything. */
void session_close(struct session *session);

/* These return 0, or a negative errno for session_strerror(). */
int session_open_watch(struct session *session);
/* For where bpf() is denied: a watch that reads the pinned file `totals`. */
int session_open_totals(struct session *session);
/* Whether any selected card has a scheduler that those two could follow. */
bool session_has_scheduler(const struct session *session);
/* The same, or a driver such as i915 that gives a watch each process's total time. */
bool session_has_totals(const struct session *session);
/*
 * Call it after them. If there are a command and an NVIDIA card, it makes the watch follow CUDA
 * too, or sets `nvidia.why_not_injected`. Those cards need no privilege, so it then clears the
 * session's error, and returns that; otherwise NULL.
 */
const char *session_inject(struct session *session);
void session_close_watch(struct session *session);
void session_observe(struct session *session, const struct session_observer *observer);

/*
 * Starts counting from zero, and then starts @argv unless that is NULL. If a signal has asked us to
 * stop, the command is not started and gets the status of a death by that signal.
 */
void session_start(struct session *session, char *const *argv);
/* Whether the command runs, or the process of the option `pid` is still to be followed. */
bool session_is_running(const struct session *session);
/* Sleeps until there is work or the monotonic @deadline_ns, reads the jobs and takes a snapshot. */
void session_step(struct session *session, uint64_t deadline_ns);
/* Sleeps likewise, but only handles signals and the command's exit. */
void session_wait(struct session *session, uint64_t deadline_ns);
/* Takes a snapshot outside the regular interval. */
void session_snapshot(struct session *session, enum run_stage stage);
/* If the command has exited, waits for its survivors and its jobs. Then takes the last snapshot. */
void session_finish(struct session *session);

/* The watch's report, or NULL if there is no watch or the session has failed. */
const struct drmscope_record *session_totals(struct session *session);

/* Sets `error`, unless it is set already. */
void session_fail(struct session *session, const char *format, ...) PRINTF_LIKE(2, 3);
/* Describes the negative errno of the last library call. */
const char *session_strerror(const struct session *session, int err);

/* The kernel's CLOCK_MONOTONIC, which times the jobs. Ours differs in a time namespace. */
uint64_t session_now_ns(const struct session *session);
/* How many jobs no observer got, because they came faster than they were read. */
uint64_t session_dropped_jobs(const struct session *session);

static inline bool session_failed(const struct session *session)
{
	return session->error[0];
}

/* Whether a process in a watch's report is known to be alive. */
static inline bool process_is_alive(const struct drmscope_record *process)
{
	bool exited;

	return !drmscope_record_bool(process, DRMSCOPE_EXITED, NULL, &exited) && !exited;
}

#endif

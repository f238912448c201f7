// SPDX-License-Identifier: MIT
#include "session/session.h"

#include <assert.h>
#include <stdarg.h>

#include "common/values.h"
#include "session/session_private.h"

/* From the timeout's SIGTERM to its SIGKILL. */
#define GRACE_NS (2 * NS_PER_SEC)

#define for_each_observer(observer, session, callback)                                \
	for (const struct session_observer *observer = (session)->observers;          \
	     observer < (session)->observers + (session)->observer_count; observer++) \
		if (observer->callback)

static const int forwarded_signals[] = {
	SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM
};

void session_init(struct session *session, struct cli *cli, const struct session_options *options)
{
	*session = (struct session){
		.cli = cli,
		.options = *options,
		.loop.signal_fd = -1,
		.pid_fd = -1,
		.clock_offset_ns = time_namespace_offset_ns("monotonic"),
	};
	cli->keeps_errors = true;
}

void session_fail(struct session *session, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	if (!session_failed(session))
		vsnprintf(session->error, sizeof(session->error), format, args);
	va_end(args);
}

const char *session_strerror(const struct session *session, int err)
{
	switch (err) {
	case -ESTALE:
		return "the counting was detached or replaced";
	case -ETIME:
		return "drmscope was stopped for so long that its watch expired";
	case -EBADMSG:
		return "another process has tampered with drmscope's watch slot";
	case -ECHILD:
		return "the process that adopts the command's orphans was killed";
	default:
		return session->cli->error_shown ? session->cli->error : strerror(-err);
	}
}

void session_check(struct session *session, int err)
{
	if (err)
		session_fail(session, "the measurement is incomplete: %s",
			     session_strerror(session, err));
}

static int catch_signals(struct session *session)
{
	struct loop *loop = &session->loop;
	int err = loop_init(loop);

	if (err)
		return err;
	if (session->options.has_command) {
		for (size_t i = 0; i < ARRAY_SIZE(forwarded_signals); i++)
			loop_catch_unless_ignored(loop, forwarded_signals[i]);
		session->forwarded_signals = loop->signals;
	} else {
		loop_catch_stop_signals(loop);
	}
	if (session->options.keeps_sigusr1) {
		loop_catch(loop, SIGUSR1);
		sigdelset(&session->forwarded_signals, SIGUSR1);
	}
	return 0;
}

void session_open(struct session *session)
{
	const char *user = session->options.user;
	int err = catch_signals(session);

	need_memory(phase_log_begin(&session->phases, session_now_ns(session)));
	if (session->options.has_command) {
		session->cli->options.flags |= DRMSCOPE_MEASURES_COMMAND;
		session->marks_err = mark_file_open(&session->marks);
	}
	if (err)
		session_fail(session, "catching signals: %s", strerror(-err));
	else if (user && (err = credentials_init(&session->credentials, user)))
		session_fail(session, "--user %s: %s", user,
			     err == -ENOENT ? "there is no such user" : strerror(-err));
	else if (cli_open_monitor(session->cli, &session->monitor))
		session_fail(session, "%s", session->cli->error);
	else if ((err = drmscope_snapshot(session->monitor, &session->report)))
		session_fail(session, "reading the cards: %s", session_strerror(session, err));
	else if (session->options.has_command)
		nvidia_cards_add(&session->nvidia, session->monitor, session->report, 0);
}

void session_close(struct session *session)
{
	session_close_watch(session);
	drmscope_close(session->monitor);
	while (command_is_running(&session->command))
		session_wait(session, LOOP_NO_DEADLINE);
	command_release(&session->command);
	close_fd(&session->pid_fd);
	mark_file_close(&session->marks);
	phase_log_free(&session->phases);
	members_clear(&session->members);
	loop_close(&session->loop);
	nvidia_cards_free(&session->nvidia);
	demangler_free(&session->demangler);
	free(session->credentials.groups);
	vec_free(&session->cli->devices);
}

bool session_has_scheduler(const struct session *session)
{
	for_each_record(device, session->report, DRMSCOPE_SCOPE_DEVICE) {
		const struct drmscope_value *jobs = drmscope_record_get(device, DRMSCOPE_JOBS);

		if (jobs && jobs->reason != DRMSCOPE_NO_SUCH_READING &&
		    jobs->reason != DRMSCOPE_NO_CARD)
			return true;
	}
	return false;
}

bool session_has_totals(const struct session *session)
{
	for_each_record(device, session->report, DRMSCOPE_SCOPE_DEVICE)
		if (valid_value(device, DRMSCOPE_LOST_EVENTS))
			return true;
	return session_has_scheduler(session);
}

int session_open_watch(struct session *session)
{
	return drmscope_watch_open(session->monitor, &session->watch);
}

int session_open_totals(struct session *session)
{
	session->has_only_totals = true;
	return drmscope_watch_open_totals(session->monitor, &session->watch);
}

void session_close_watch(struct session *session)
{
	session->dropped_jobs = session_dropped_jobs(session);
	drmscope_watch_close(session->watch);
	session->watch = NULL;
}

const struct drmscope_record *session_totals(struct session *session)
{
	const struct drmscope_record *totals = NULL;

	if (session->watch && !session_failed(session))
		session_check(session, drmscope_watch_report(session->watch, &totals));
	return session_failed(session) ? NULL : totals;
}

void session_observe(struct session *session, const struct session_observer *observer)
{
	assert(session->observer_count < SESSION_MAX_OBSERVERS);
	session->observers[session->observer_count++] = *observer;
}

uint64_t session_now_ns(const struct session *session)
{
	return monotonic_ns() - session->clock_offset_ns;
}

uint64_t session_dropped_jobs(const struct session *session)
{
	return session->dropped_jobs +
	       (session->watch ? drmscope_watch_dropped(session->watch) : 0);
}

void session_end_marked_phase(struct session *session, uint64_t time_ns)
{
	session->marked.end_ns = max_u64(time_ns, session->marked.begin_ns);
	for_each_observer(observer, session, range)
		if (session->marked.label && *session->marked.label)
			observer->range(observer->context, &session->marked);
	session->marked.label = NULL;
}

static void read_marks(struct session *session)
{
	struct mark_record mark;

	session->marks_read_ns = session_now_ns(session);
	while (mark_file_read(&session->marks, &mark)) {
		size_t phase = phase_log_add_mark(&session->phases, mark.time_ns, mark.name);

		session_end_marked_phase(session, mark.time_ns);
		session->marked.label = session->phases.phases.items[phase].name;
		session->marked.begin_ns = mark.time_ns;
		/* A command that marks without a pause must not keep us here. */
		if (mark.time_ns > session->marks_read_ns)
			break;
	}
}

void session_snapshot(struct session *session, enum run_stage stage)
{
	struct session_snapshot snapshot = { .stage = stage, .time_ns = session_now_ns(session) };
	uint64_t age_ns;

	if (!session_failed(session))
		session_check(session, drmscope_snapshot(session->monitor, &session->report));
	if (session_failed(session))
		return;
	/*
	 * The snapshot may have waited for sensors after it read the counts, so use the time in the
	 * report. That is wall-clock time, which can be stepped, so limit it to the start of the
	 * call.
	 */
	age_ns = sub_u64(clock_ns(CLOCK_REALTIME), u64_or(session->report, DRMSCOPE_TIME, 0));
	snapshot.time_ns = max_u64(snapshot.time_ns, sub_u64(session_now_ns(session), age_ns));
	snapshot.report = session->report;
	snapshot.nvidia = &session->nvidia;
	read_marks(session);
	need_memory(!session->phases.out_of_memory);
	phase_log_advance(&session->phases, snapshot.time_ns);
	if (session->options.has_command)
		nvidia_cards_add(&session->nvidia, session->monitor, session->report,
				 stage == RUN_BEFORE ? 0 : session->command.reaper);
	for_each_observer(observer, session, snapshot)
		observer->snapshot(observer->context, &snapshot);
}

static void deliver_job(void *context, const struct drmscope_job *sent)
{
	struct session *session = context;
	struct drmscope_job job = *sent;

	/* A job's mark was stored before the job started, so an older job needs no new read. */
	if (job.started_ns >= session->marks_read_ns)
		read_marks(session);
	if (job.label)
		job.label = demangle(&session->demangler, job.label, job.label_index);
	for_each_observer(observer, session, job)
		observer->job(observer->context, &job);
}

void session_deliver_range(void *context, const struct drmscope_range *sent)
{
	struct session *session = context;
	struct drmscope_range range = *sent;

	range.label = demangle(&session->demangler, range.label, range.label_index);
	phase_log_add_range(&session->phases, &range);
	for_each_observer(observer, session, range)
		observer->range(observer->context, &range);
}

static int reopen_watch(struct session *session)
{
	int err;

	session_close_watch(session);
	/* The monitor finds the new pins, or loads its own programs, in a snapshot. */
	session_snapshot(session, RUN_DURING);
	err = session_open_watch(session);
	return err ? err : drmscope_watch_begin(session->watch);
}

void session_poll_jobs(struct session *session)
{
	int err;

	if (!session->watch || session_failed(session))
		return;
	err = drmscope_watch_poll(session->watch, deliver_job, session);
	if (session->options.survives_gaps && (err == -ETIME || err == -ESTALE)) {
		for_each_observer(observer, session, gap)
			observer->gap(observer->context, session_strerror(session, err));
		/* The poll that finds a watch expired also renews it. */
		err = err == -ESTALE ? reopen_watch(session) : 0;
	}
	session_check(session, err);
}

static void handle_signal(struct session *session, int signal)
{
	const struct command *command = &session->command;

	if (signal == SIGUSR1)
		session->got_sigusr1 = true;
	else if (signal != SIGUSR2)
		session->interrupted = signal;
	if (command_is_running(command) && sigismember(&session->forwarded_signals, signal) &&
	    !reaper_relay(command->reaper, signal, session->loop.sender))
		kill(command->exit.pid, signal);
}

static void enforce_timeout(struct session *session)
{
	if (!command_is_running(&session->command) || monotonic_ns() < session->kill_ns)
		return;
	kill(session->command.exit.pid, session->timed_out ? SIGKILL : SIGTERM);
	session->timed_out = true;
	session->kill_ns = monotonic_ns() + GRACE_NS;
}

static void receive_exit(struct session *session)
{
	struct exit_info *exit = &session->command.exit;

	command_receive(&session->command);
	session_check(session, -exit->setup_error);
	if (session->timed_out && !exit->status)
		exit->status = STATUS_SIGNAL + SIGTERM;
}

bool session_is_running(const struct session *session)
{
	return command_is_running(&session->command) || session->pid_fd >= 0;
}

uint64_t cpu_ns_of(pid_t pid)
{
	struct timespec used = { 0 };
	clockid_t clock;

	if (!clock_getcpuclockid(pid, &clock))
		clock_gettime(clock, &used);
	return used.tv_sec * NS_PER_SEC + used.tv_nsec;
}

void session_follow_process(struct session *session, bool has_exited)
{
	struct exit_info *exit = &session->command.exit;

	/* Its CPU time can no longer be read once its parent has reaped it. */
	exit->cpu_ns = max_u64(exit->cpu_ns, sub_u64(cpu_ns_of(exit->pid), session->cpu_before_ns));
	exit->wall_ns = monotonic_ns() - exit->started_ns;
	exit->ended = has_exited || session->interrupted || session_failed(session) ||
		      monotonic_ns() >= session->kill_ns;
	if (exit->ended)
		close_fd(&session->pid_fd);
}

/* Returns whether @fd, which may be -1, is readable. */
static bool wait_for(struct session *session, int fd, uint64_t deadline_ns)
{
	struct command *command = &session->command;
	bool running = command_is_running(command);
	struct pollfd fds[] = {
		{ .fd = fd, .events = POLLIN },
		{ .fd = running || command->has_survivors ? command->fd : -1, .events = POLLIN },
		{ .fd = session->pid_fd, .events = POLLIN },
	};
	int signal;

	if (session_is_running(session))
		deadline_ns = min_u64(deadline_ns, session->kill_ns);
	for (; (signal = loop_wait(&session->loop, fds, ARRAY_SIZE(fds), deadline_ns));
	     deadline_ns = 0)
		handle_signal(session, signal);
	if (fds[1].revents && running)
		receive_exit(session);
	else if (fds[1].revents)
		command_receive_survivors(command);
	if (session->pid_fd >= 0)
		session_follow_process(session, fds[2].revents);
	enforce_timeout(session);
	return fds[0].revents;
}

void session_wait(struct session *session, uint64_t deadline_ns)
{
	wait_for(session, -1, deadline_ns);
}

void session_step(struct session *session, uint64_t deadline_ns)
{
	struct timer *timer = &session->snapshot_timer;
	bool was_running = session_is_running(session), has_many_jobs;

	if (session_failed(session)) {
		session_wait(session, deadline_ns);
		return;
	}
	deadline_ns = min_u64(deadline_ns, min_u64(timer->due_ns, monotonic_ns() + POLL_PERIOD_NS));
	has_many_jobs = wait_for(session, session->watch ? drmscope_watch_fd(session->watch) : -1,
				 deadline_ns);
	session_poll_jobs(session);
	/* A snapshot can be slow, and must not delay session_finish(). */
	if (was_running && !session_is_running(session))
		return;
	if (monotonic_ns() >= timer->due_ns) {
		session_snapshot(session, RUN_DURING);
		timer_advance(timer, monotonic_ns());
	} else if (has_many_jobs) {
		session_wait(session, monotonic_ns() + POLL_GAP_NS);
	}
	for_each_observer(observer, session, step)
		observer->step(observer->context);
}

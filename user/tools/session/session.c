// SPDX-License-Identifier: MIT
#include "session/session.h"

#include <assert.h>
#include <stdarg.h>
#include <sys/syscall.h>

#include "common/values.h"

/* The longest and, under a flood of jobs, the shortest time between two polls of the watch. */
#define POLL_PERIOD_NS (100 * NS_PER_MS)
#define POLL_GAP_NS    NS_PER_MS
/* From the timeout's SIGTERM to its SIGKILL. */
#define GRACE_NS (2 * NS_PER_SEC)
/* How long to wait for jobs after the command's exit. It exceeds the scheduler's job timeout. */
#define LAST_JOBS_NS (15 * NS_PER_SEC)
/* The same while a descendant that has a card open is still alive. */
#define SURVIVORS_JOBS_NS NS_PER_SEC
/* Without persistence mode, NVML has to start the card first, which takes seconds. */
#define NVML_START_NS (10 * NS_PER_SEC)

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

static void check(struct session *session, int err)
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
		check(session, drmscope_watch_report(session->watch, &totals));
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

static void end_marked_phase(struct session *session, uint64_t time_ns)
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

		end_marked_phase(session, mark.time_ns);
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
		check(session, drmscope_snapshot(session->monitor, &session->report));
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

static void deliver_range(void *context, const struct drmscope_range *sent)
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

static void poll_jobs(struct session *session)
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
	check(session, err);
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
	check(session, -exit->setup_error);
	if (session->timed_out && !exit->status)
		exit->status = STATUS_SIGNAL + SIGTERM;
}

bool session_is_running(const struct session *session)
{
	return command_is_running(&session->command) || session->pid_fd >= 0;
}

static uint64_t cpu_ns_of(pid_t pid)
{
	struct timespec used = { 0 };
	clockid_t clock;

	if (!clock_getcpuclockid(pid, &clock))
		clock_gettime(clock, &used);
	return used.tv_sec * NS_PER_SEC + used.tv_nsec;
}

static void follow_process(struct session *session, bool has_exited)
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
		follow_process(session, fds[2].revents);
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
	poll_jobs(session);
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

static void snapshot_after(struct session *session, uint64_t delay_ns, enum run_stage stage)
{
	uint64_t until_ns = monotonic_ns() + delay_ns;

	while (monotonic_ns() < until_ns)
		session_wait(session, until_ns);
	session_snapshot(session, stage);
}

static void wait_for_nvml(struct session *session)
{
	uint64_t until_ns = monotonic_ns() + NVML_START_NS;

	while (nvidia_cards_are_starting(&session->nvidia) && !session_failed(session) &&
	       !session->interrupted && monotonic_ns() < until_ns)
		snapshot_after(session, POLL_PERIOD_NS, RUN_BEFORE);
}

/* Waits for the counters of NVIDIA's cards to catch up, and checks that they then stop rising. */
static void wait_for_nvidia(struct session *session, enum run_stage stage)
{
	struct nvidia_cards *cards = &session->nvidia;

	if (session_failed(session) || !nvidia_cards_lag_ns(cards))
		return;
	snapshot_after(session, nvidia_cards_lag_ns(cards), stage);
	nvidia_cards_mark(cards);
	snapshot_after(session, nvidia_cards_lag_ns(cards) / 2, stage);
	nvidia_cards_check_idle(cards);
}

static void start_command(struct session *session, char *const *argv)
{
	const struct launch launch = {
		.argv = argv,
		.envp = session->watch ? drmscope_watch_environment(session->watch) : environ,
		.credentials = &session->credentials,
		.signal_mask = &session->loop.original_mask,
		.forwarded_signals = &session->forwarded_signals,
		.watch = session->has_only_totals ? NULL : session->watch,
	};
	const struct exit_info *exit = &session->command.exit;

	command_start(&session->command, &launch);
	session->members.root = session->command.reaper;
	if (exit->setup_error == EPERM && session->options.user)
		session_fail(session, "only root can run a command as %s", session->options.user);
	else if (exit->setup_error)
		session_fail(session, "running %s: %s", argv[0],
			     session_strerror(session, -exit->setup_error));
	else if (exit->exec_error)
		session_fail(session, "cannot run %s: %s", argv[0], strerror(exit->exec_error));
}

static const char *why_no_pidfd(int error)
{
	if (error == EINVAL || error == ENOENT)
		return "that is a thread, not a process";
	return error == ESRCH ? "there is no such process" : strerror(error);
}

static void start_following(struct session *session, pid_t pid)
{
	int err;

	session->pid_fd = syscall(SYS_pidfd_open, pid, 0);
	if (session->pid_fd < 0) {
		session_fail(session, "--pid %d: %s", pid, why_no_pidfd(errno));
		return;
	}
	err = session->watch ? drmscope_watch_set_root(session->watch, pid) : 0;
	if (err)
		session_fail(session, "--pid %d: %s", pid, session_strerror(session, err));
	session->cpu_before_ns = cpu_ns_of(pid);
	session->command.exit = (struct exit_info){ .pid = pid, .started_ns = monotonic_ns() };
	follow_process(session, false);
}

void session_start(struct session *session, char *const *argv)
{
	uint64_t timeout_ns = session->options.timeout_ns;

	session->command = (struct command){ 0 };
	session->survivors = (struct survivors){ 0 };
	members_clear(&session->members);
	session->members.root = session->options.pid;
	session->timed_out = session->had_jobs_at_exit = session->has_jobs_left = false;
	/* Only the first run needs this wait. Each run ends with the same wait. */
	if (!session->has_run) {
		wait_for_nvml(session);
		wait_for_nvidia(session, RUN_BEFORE);
	}
	session->has_run = true;
	session_snapshot(session, RUN_BEFORE);
	need_memory(phase_log_begin(&session->phases, session->phases.now_ns));
	timer_init(&session->snapshot_timer, session->options.interval_ns, monotonic_ns());
	if (session->watch && !session_failed(session)) {
		drmscope_watch_on_range(session->watch, deliver_range, session);
		check(session, drmscope_watch_begin(session->watch));
	}
	session->kill_ns = timeout_ns ? monotonic_ns() + timeout_ns : LOOP_NO_DEADLINE;
	if (session->options.pid && !session_failed(session))
		start_following(session, session->options.pid);
	if (!argv || session_failed(session))
		return;
	session_wait(session, 0);
	if (session->interrupted)
		session->command.exit.status = STATUS_SIGNAL + session->interrupted;
	else
		start_command(session, argv);
}

static bool has_pending_jobs(const struct session *session)
{
	return !session_failed(session) && session->watch && drmscope_watch_pending(session->watch);
}

/* The work of descendants that outlive the command counts like its own. */
static void wait_for_survivors(struct session *session)
{
	uint64_t until_ns = monotonic_ns() + session->options.survivors_ns;
	struct command *command = &session->command;

	command_find_survivors(command, session->timed_out);
	while (command->has_survivors && !session->interrupted && !session_failed(session) &&
	       monotonic_ns() < until_ns)
		session_step(session, until_ns);
	check(session, -command->exit.setup_error);
	if (command->has_survivors)
		survivors_find(&session->survivors, command->reaper);
}

/* A signal ends the wait, but not the earlier signal that ended the command. */
static void wait_for_last_jobs(struct session *session)
{
	int earlier_signal = session->interrupted;
	uint64_t began_ns = monotonic_ns();

	session->interrupted = 0;
	session->had_jobs_at_exit = has_pending_jobs(session);
	drmscope_watch_end(session->watch);
	while (has_pending_jobs(session) && !session->interrupted) {
		uint64_t waited_ns = monotonic_ns() - began_ns;

		if (waited_ns >= LAST_JOBS_NS ||
		    (waited_ns >= SURVIVORS_JOBS_NS && session->survivors.with_card[0]))
			break;
		session_step(session, monotonic_ns() + POLL_GAP_NS +
					      min_u64(waited_ns / 16, 20 * POLL_GAP_NS));
	}
	/* A poll reads the events before the totals, so the last event may be unread. */
	poll_jobs(session);
	session->has_jobs_left = has_pending_jobs(session);
	if (!session->interrupted)
		session->interrupted = earlier_signal;
}

void session_finish(struct session *session)
{
	const struct exit_info *exit = &session->command.exit;

	if (exit->ended)
		phase_log_end(&session->phases,
			      exit->started_ns + exit->wall_ns - session->clock_offset_ns);
	if (exit->ended && session->command.reaper && !exit->setup_error)
		wait_for_survivors(session);
	poll_jobs(session);
	if (session->watch && session->command.exit.ended)
		wait_for_last_jobs(session);
	session_snapshot(session, RUN_END);
	end_marked_phase(session, session_now_ns(session));
	/* The snapshot has made Intel's drivers read the counters of the processes that live on. */
	if (session->watch && session->options.pid)
		drmscope_watch_end(session->watch);
	if (session->options.has_command || session->options.pid)
		poll_jobs(session);
	if (session->command.exit.ended)
		wait_for_nvidia(session, RUN_AFTER);
}

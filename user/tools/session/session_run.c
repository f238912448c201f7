// SPDX-License-Identifier: MIT
/* Starts one run of a session, and at its end waits for the work that it has left. */
#include <sys/syscall.h>

#include "common/values.h"
#include "session/session_private.h"

/* How long to wait for jobs after the command's exit. It exceeds the scheduler's job timeout. */
#define LAST_JOBS_NS (15 * NS_PER_SEC)
/* The same while a descendant that has a card open is still alive. */
#define SURVIVORS_JOBS_NS NS_PER_SEC
/* Without persistence mode, NVML has to start the card first, which takes seconds. */
#define NVML_START_NS (10 * NS_PER_SEC)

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
	session_follow_process(session, false);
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
		drmscope_watch_on_range(session->watch, session_deliver_range, session);
		session_check(session, drmscope_watch_begin(session->watch));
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
	session_check(session, -command->exit.setup_error);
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
	session_poll_jobs(session);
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
	session_poll_jobs(session);
	if (session->watch && session->command.exit.ended)
		wait_for_last_jobs(session);
	session_snapshot(session, RUN_END);
	session_end_marked_phase(session, session_now_ns(session));
	/* The snapshot has made Intel's drivers read the counters of the processes that live on. */
	if (session->watch && session->options.pid)
		drmscope_watch_end(session->watch);
	if (session->options.has_command || session->options.pid)
		session_poll_jobs(session);
	if (session->command.exit.ended)
		wait_for_nvidia(session, RUN_AFTER);
}

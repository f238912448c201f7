// SPDX-License-Identifier: MIT
#include "session/session.h"

#include <errno.h>
#include <math.h>
#include <poll.h>

#include "base/clock.h"
#include "session/sensor_stats.h"

#define SENSE_PERIOD_NS (100 * NS_PER_MS)
/* The least time between two polls, so that a flood of jobs does not make us spin. */
#define POLL_GAP_NS NS_PER_MS
/* From SIGTERM to SIGKILL. */
#define GRACE_NS (2 * NS_PER_SEC)
/* How long jobs may go on after the command: past a scheduler's timeout, but not for a daemon. */
#define LAST_JOBS_NS	  (15 * NS_PER_SEC)
#define SURVIVORS_JOBS_NS NS_PER_SEC
/* A driver's busy figure is an average over the recent past. */
#define COUNTER_LAG_NS NS_PER_SEC

struct session {
	struct meter *meter;
	struct command command;
	struct sensor_stats sensing;
	uint64_t next_sense_ns;
	uint64_t deadline_ns;
	bool cut_short; /* jobs were still outstanding when the waiting ended */
	bool timed_out;
	int err; /* the first; the command runs on regardless */
};

static void sense(struct session *session, enum sensing_moment moment)
{
	struct timeline *timeline = session->meter->timeline;
	const struct drmscope_record *report;

	if (!session->err)
		session->err = drmscope_snapshot(session->meter->monitor, &report);
	if (!session->err)
		session->err = sensor_stats_add(&session->sensing, report, moment);
	if (!session->err && timeline)
		session->err = moment == SENSE_BEFORE ? timeline_prepare(timeline, report) :
							timeline_add(timeline, report);
	session->next_sense_ns = monotonic_ns() + SENSE_PERIOD_NS;
}

static void count(struct session *session)
{
	struct tally *tally = session->meter->tally;

	if (tally && !session->err)
		session->err = tally->ops->poll(tally);
}

static void pause_until(uint64_t until_ns, struct pollfd *fds, size_t fd_count)
{
	struct timespec timeout = to_timespec(sub_u64(until_ns, monotonic_ns()));

	ppoll(fds, fd_count, &timeout, NULL);
}

static void enforce_timeout(struct session *session)
{
	if (session->command.ended || monotonic_ns() < session->deadline_ns)
		return;
	command_signal(&session->command, session->timed_out ? SIGKILL : SIGTERM);
	session->timed_out = true;
	session->deadline_ns = monotonic_ns() + GRACE_NS;
}

static void follow_command(struct session *session)
{
	struct meter *meter = session->meter;
	struct drmscope_watch *watch = meter->tally ? meter->tally->watch : NULL;

	while (!session->command.ended) {
		struct pollfd fds[] = {
			{ .fd = session->command.fd, .events = POLLIN },
			{ .fd = meter->launcher.signal_fd, .events = POLLIN },
			{ .fd = watch && !session->err ? drmscope_watch_fd(watch) : -1,
			  .events = POLLIN },
		};

		pause_until(min_u64(session->next_sense_ns, session->deadline_ns), fds,
			    ARRAY_SIZE(fds));
		if (fds[0].revents)
			command_receive(&session->command);
		launcher_forward_signals(&meter->launcher, &session->command);
		enforce_timeout(session);
		count(session);
		if (!session->command.ended && monotonic_ns() >= session->next_sense_ns)
			sense(session, SENSE_DURING);
		else if (fds[2].revents)
			pause_until(monotonic_ns() + POLL_GAP_NS, fds, 2);
	}
}

static void await_last_jobs(struct session *session)
{
	bool has_survivors = session->command.has_survivors;
	uint64_t began_ns = monotonic_ns();
	struct tally *tally = session->meter->tally;

	/* The last poll's events were older than its totals, and this one completes them. */
	count(session);
	tally->ops->end(tally, has_survivors);
	while (!session->err && tally->ops->has_pending(tally)) {
		uint64_t waited_ns = monotonic_ns() - began_ns;

		/* An orphan that has nothing to do with the GPU is no reason to stop waiting. */
		if (waited_ns >= LAST_JOBS_NS || (waited_ns >= SURVIVORS_JOBS_NS && has_survivors &&
						  tally->ops->has_living_user(tally))) {
			session->err = has_survivors ? 0 : -EINPROGRESS;
			session->cut_short = true;
			return;
		}
		pause_until(monotonic_ns() + POLL_GAP_NS +
				    min_u64(waited_ns / 16, 20 * POLL_GAP_NS),
			    NULL, 0);
		count(session);
		if (monotonic_ns() >= session->next_sense_ns)
			sense(session, SENSE_DURING);
	}
}

static void await_counters(struct session *session)
{
	uint64_t until_ns = monotonic_ns() + COUNTER_LAG_NS;

	while (!session->err && sensor_stats_lags(&session->sensing) &&
	       session->next_sense_ns < until_ns) {
		pause_until(session->next_sense_ns, NULL, 0);
		sense(session, SENSE_AFTER);
	}
}

/* As for a process in `stat`, this is the share of the busiest engine. */
static void add_busy(struct run *run)
{
	double busy_ns = 0;

	run->figures[BUSY] = run->figures[GPU_TIME];
	vec_for_each(card, &run->cards)
		busy_ns = fmax(busy_ns, card->gpu_time_ns);
	/* A card's time is summed over its engines. */
	if (run->busiest_engine_ns > 0)
		busy_ns = fmin(busy_ns, run->busiest_engine_ns);
	run->figures[BUSY].value = fmin(100 * busy_ns / run->figures[WALL_TIME].value, 100);
}

/* ROCm's memory management does go through the scheduler, though its work does not. */
static bool only_copies(const struct run *run)
{
	return run->engines_ns.count == 1 && streq(run->engines_ns.items[0].name, "copy");
}

static int conclude(struct session *session, struct series *series)
{
	struct tally *tally = session->meter->tally;
	struct run run = { .status = session->command.status };
	int err;

	run.figures[WALL_TIME] = figure_of(session->command.wall_ns);
	err = tally ? tally->ops->report(tally, series, &run) :
		      sensor_stats_estimate(&session->sensing, &run);
	/* Jobs may be left only by a survivor that uses the GPU, not by the command itself. */
	if (!err && session->cut_short && series->scope == SCOPE_TREE && !run.survivor)
		err = -EINPROGRESS;
	if (session->timed_out && !run.status)
		run.status = session->command.status = STATUS_SIGNAL + SIGTERM;
	sensor_stats_report(&session->sensing, &run);
	/* Work that the scheduler does not see must not read as none. */
	if (run.bypass && (!run.cards.count || only_copies(&run)))
		run.figures[GPU_TIME] = (struct figure){
			.detail = "the work bypasses the scheduler; --scope device estimates it",
		};
	add_busy(&run);
	if (!err && (series->arena.failed || !vec_append(&series->runs, run)))
		err = -ENOMEM;
	if (err)
		run_free(&run);
	return err;
}

static int start(struct session *session, char *const *argv)
{
	struct meter *meter = session->meter;
	struct tally *tally = meter->tally;

	sense(session, SENSE_BEFORE);
	if (!session->err && tally)
		session->err = tally->ops->begin(tally);
	if (session->err)
		return session->err;
	session->deadline_ns = meter->timeout_ns ? monotonic_ns() + meter->timeout_ns : UINT64_MAX;
	return command_start(&session->command, &meter->launcher, argv,
			     tally ? tally->watch : NULL);
}

void meter_run(struct meter *meter, char *const *argv, struct series *series,
	       struct exit_info *ending)
{
	struct session session = { .meter = meter, .sensing.series = series };
	const struct command *command = &session.command;

	*ending = (struct exit_info){ .setup_error = -start(&session, argv) };
	if (!ending->setup_error) {
		follow_command(&session);
		if (meter->tally)
			await_last_jobs(&session);
		sense(&session, SENSE_AT_END);
		if (!meter->tally)
			await_counters(&session);
		if (!session.err && !command->setup_error && !command->exec_error)
			session.err = conclude(&session, series);
		command_release(&session.command, session.timed_out);
		*ending = (struct exit_info){
			.status = command->status,
			.exec_error = command->exec_error,
			.setup_error = command->setup_error,
			.measure_error = -session.err,
			.timed_out = session.timed_out,
		};
	}
	sensor_stats_free(&session.sensing);
}
